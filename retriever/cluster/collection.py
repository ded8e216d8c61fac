"""Creates, opens and drops a collection: an alias over one generation of an index.

What a collection is (format, model, language) stands in the mapping of its `collection` field. That appears together
with the index, and the `read` privilege shows it even under document-level security. Whether the cluster
fuses natively can change later, so it stands in the `meta` of the `kind` field, which can be updated.
"""

import json
import logging
import secrets
import time
from dataclasses import asdict, dataclass, field
from typing import Any

from retriever.cluster.connection import Connection
from retriever.cluster.server import OLDEST, Version, has_plugin, supported_version
from retriever.errors import ClusterError, CollectionMovedError
from retriever.mappings import index_definition
from retriever.models.identity import ModelIdentity
from retriever.profiles import Profiles, Stored
from retriever.settings import Settings

FORMAT = 1
_MAPPING_ATTEMPTS = 15
_log = logging.getLogger("retriever.cluster")


@dataclass(frozen=True, slots=True)
class Collection:
    # Reads name this generation, so that a reindex or a drop shows as an error and never as another model's vectors.
    index: str
    model: ModelIdentity
    language: str
    native_fusion: bool
    restricted: bool  # the credential is under document-level security
    fusion_version: Version = OLDEST  # of OpenSearch, on which native fusion was found right
    lineage: str = ""  # the first generation's name: a reindex keeps it, and a drop does not
    # When it was opened. A restricted credential is told neither.
    shards: int = field(default=1, compare=False)
    shard_size: int = field(default=0, compare=False)  # in objects

    @property
    def write_alias(self) -> str:
        """Writes require this alias, since a write to a deleted index's own name would create it anew."""
        return f"{self.index}.writes"

    @property
    def successor_alias(self) -> str:
        """Names the generation that a reindex is filling."""
        return f"{self.index}.next"


def alias_of(settings: Settings) -> str:
    return f"{settings.prefix}-{settings.collection}"


def new_generation(settings: Settings) -> str:
    return f"{alias_of(settings)}.{secrets.token_hex(4)}"


def open_collection(connection: Connection, settings: Settings) -> Collection | None:
    version = supported_version(connection)
    while found := _fields(connection, alias_of(settings)):
        index, description, meta = _described(found, settings)
        major, minor = map(int, meta.get("checked_on", "2.19").split("."))
        try:
            size = _size(connection, index)
        except CollectionMovedError:
            continue
        # After an upgrade the old pipeline may be misread without a word, until `retriever doctor` has probed again.
        native = meta.get("fusion") == "native" and version in (None, (major, minor))
        model, lineage = ModelIdentity(**description["model"]), description.get("lineage") or index
        return Collection(index, model, description["language"], native, not size, (major, minor), lineage, *size or ())
    return None


def index_behind(connection: Connection, alias: str) -> str | None:
    return next(iter(_fields(connection, alias) or ()), None)


def _fields(connection: Connection, alias: str) -> dict[str, Any] | None:
    for attempt in range(_MAPPING_ATTEMPTS):
        time.sleep(attempt / 10)
        try:
            # It answers with nothing, or a bare 404, when a reindex deletes the index just after the alias was
            # resolved, and while the shards of an index that another writer has just created are starting.
            if found := connection.request("GET", f"/{alias}/_mapping/field/collection,kind"):
                return found
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                return None
            if error.status != 404:
                raise
    raise ClusterError(f"The mapping of {alias} cannot be read. Check the cluster's health.")


def _described(found: dict[str, Any], settings: Settings) -> tuple[str, dict[str, Any], dict[str, str]]:
    try:
        ((index, fields),) = found.items()
        description = json.loads(fields["mappings"]["collection"]["mapping"]["collection"]["value"])
        if description["format"] <= FORMAT:
            return index, description, fields["mappings"]["kind"]["mapping"]["kind"].get("meta", {})
    except (KeyError, ValueError, TypeError, AttributeError):
        raise ClusterError(
            f"{alias_of(settings)} exists in the cluster, but is not a collection. Choose another name or prefix."
        ) from None
    raise ClusterError(
        f"The collection {settings.collection} has format {description['format']}, and this release knows format "
        f"{FORMAT}. Upgrade paragraph-retriever. Nothing was changed."
    )


def is_restricted(connection: Connection, index: str) -> bool:
    return _size(connection, index) is None


def _size(connection: Connection, index: str) -> tuple[int, int] | None:
    """The shards and the objects in each, or None under document-level security.

    No API tells a reader whether that binds it, but the plugin refuses to profile then."""
    probe = {"size": 0, "profile": True, "track_total_hits": True}
    try:
        reply = connection.request("POST", f"/{index}/_search", probe, filter_path="hits.total,_shards.total")
    except ClusterError as error:
        if "DLS" in str(error):
            return None
        raise moved_or(error) from None
    shards = reply["_shards"]["total"]
    return shards, reply.get("hits", {}).get("total", {}).get("value", 0) // shards


def moved_or(error: ClusterError) -> ClusterError:
    if error.kind == "index_not_found_exception":
        return CollectionMovedError("The collection was dropped or reindexed during the call. Try again.")
    return error


def new_definition(
    settings: Settings, model: ModelIdentity, native_on: Version | None, lineage: str = ""
) -> dict[str, Any]:
    description = {"format": FORMAT, "model": asdict(model), "language": settings.language, "lineage": lineage}
    definition = index_definition(settings, model.dimension, json.dumps(description))
    definition["mappings"]["properties"]["kind"]["meta"] = _fusion_meta(native_on)
    return definition


def first_aliases(settings: Settings, index: str) -> dict[str, Any]:
    # An alias has one write index at most, so of two racing creators exactly one succeeds.
    return {alias_of(settings): {"is_write_index": True}, f"{index}.writes": {}}


def _fusion_meta(native_on: Version | None) -> dict[str, str]:
    return {"fusion": "native", "checked_on": "{}.{}".format(*native_on)} if native_on else {"fusion": "python"}


def record_fusion(connection: Connection, collection: Collection, native_on: Version | None) -> None:
    found = connection.request("GET", f"/{collection.index}/_mapping/field/kind")
    kind = found[collection.index]["mappings"]["kind"]["mapping"]["kind"] | {"meta": _fusion_meta(native_on)}
    connection.request("PUT", f"/{collection.index}/_mapping", {"properties": {"kind": kind}})


def fusion_pipeline(profiles: Profiles, version: Version) -> Stored:
    """From 3.1 the rank constant stands one level higher, and is passed over where it used to stand."""
    pipeline = profiles.pipeline
    if version < (3, 1):
        return pipeline
    body = json.loads(json.dumps(pipeline.body))
    combination = body["phase_results_processors"][0]["score-ranker-processor"]["combination"]
    combination |= combination.pop("parameters")
    return Stored(pipeline.name, pipeline.prefix, pipeline.folder, body)


def tested_fusion(connection: Connection, shards: int) -> Version | None:
    """The version, if it is the one where native fusion is known to be right without a probe."""
    tested = shards == 1 and supported_version(connection) == OLDEST and has_plugin(connection, "neural-search")
    return OLDEST if tested else None


def create_collection(connection: Connection, settings: Settings, profiles: Profiles, model: ModelIdentity) -> None:
    native_on = tested_fusion(connection, settings.shards)
    definition = new_definition(settings, model, native_on)
    try:
        for stored in (*profiles.templates.values(), *([profiles.pipeline] if native_on else [])):
            install(connection, stored)
    except ClusterError as error:
        if error.status != 403:  # a least-privilege writer relies on `retriever install`, and a search will say so
            raise
        definition = new_definition(settings, model, None)
    index = new_generation(settings)
    try:
        create_index(connection, index, definition | {"aliases": first_aliases(settings, index)})
    except ClusterError:
        if open_collection(connection, settings) is None:
            raise


def create_index(connection: Connection, index: str, definition: dict[str, Any]) -> None:
    try:
        connection.request("PUT", f"/{index}", definition)
    except ClusterError as error:
        if error.kind == "resource_already_exists_exception":
            return  # the name is this call's own, so only the first answer was lost
        if "index.knn" in str(error) or "knn_vector" in str(error):
            raise ClusterError(f"The cluster needs the opensearch-knn plugin on every node. {error}") from None
        if error.status == 403:
            raise ClusterError(f"{error} Or have an operator run `retriever install`.", 403, error.kind) from None
        raise
    _log.info("Created the index %s", index)


def install(connection: Connection, stored: Stored) -> None:
    connection.request("PUT", stored.path, stored.body)


def delete_index(connection: Connection, index: str) -> None:
    connection.request("DELETE", f"/{index}", ignore_unavailable="true")
    _log.info("Deleted the index %s", index)


def drop_collection(connection: Connection, collection: Collection) -> None:
    if successor := index_behind(connection, collection.successor_alias):
        delete_index(connection, successor)
    delete_index(connection, collection.index)
