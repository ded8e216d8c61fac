"""Creates, opens and drops a collection: an alias over one generation of an index.

What a collection is (format, model, language) stands in the mapping of its `collection` field. That appears together
with the index, and the `read` privilege shows it even under document-level security. Whether the cluster
fuses natively can change later, so it stands in the `meta` of the `kind` field, which can be updated.
"""

import json
import secrets
from dataclasses import asdict, dataclass
from typing import Any

from retriever.cluster.connection import Connection
from retriever.errors import ClusterError
from retriever.mappings import index_definition
from retriever.models.identity import ModelIdentity
from retriever.profiles import Profiles, Stored
from retriever.settings import Settings

FORMAT = 1


@dataclass(frozen=True, slots=True)
class Collection:
    # Reads name this generation, so that a reindex or a drop shows as an error and never as another model's vectors.
    index: str
    model: ModelIdentity
    language: str
    native_fusion: bool
    restricted: bool  # the credential is under document-level security

    @property
    def write_alias(self) -> str:
        """Writes require this alias, since a write to a deleted index's own name would create it anew."""
        return f"{self.index}.writes"


def alias_of(settings: Settings) -> str:
    return f"{settings.prefix}-{settings.collection}"


def open_collection(connection: Connection, settings: Settings) -> Collection | None:
    alias = alias_of(settings)
    try:
        found = connection.request("GET", f"/{alias}/_mapping/field/collection,kind")
    except ClusterError as error:
        if error.kind == "index_not_found_exception":
            return None
        raise
    try:
        ((index, mappings),) = found.items()
        field = mappings["mappings"]["collection"]["mapping"]["collection"]
        description = json.loads(field["value"])
        stored_format = description["format"]
    except (KeyError, ValueError, TypeError, AttributeError):
        raise ClusterError(
            f"{alias} exists in the cluster, but is not a collection. Choose another name or prefix."
        ) from None
    if stored_format > FORMAT:
        raise ClusterError(
            f"The collection {settings.collection} has format {stored_format}, and this release knows format {FORMAT}. "
            "Upgrade paragraph-retriever. Nothing was changed."
        )
    native = mappings["mappings"]["kind"]["mapping"]["kind"].get("meta", {}).get("fusion") == "native"
    model = ModelIdentity(**description["model"])
    return Collection(index, model, description["language"], native, _is_restricted(connection, index))


def _is_restricted(connection: Connection, index: str) -> bool:
    """No API tells a reader whether document-level security binds it, but the plugin refuses to profile then."""
    try:
        connection.request(
            "POST", f"/{index}/_search", {"size": 0, "profile": True, "query": {"match_none": {}}}, filter_path="took"
        )
    except ClusterError as error:
        if "DLS" in str(error):
            return True
        raise
    return False


def new_definition(settings: Settings, model: ModelIdentity, native_fusion: bool) -> dict[str, Any]:
    description = json.dumps({"format": FORMAT, "model": asdict(model), "language": settings.language})
    definition = index_definition(settings, model.dimension, description)
    definition["mappings"]["properties"]["kind"]["meta"] = {"fusion": "native" if native_fusion else "python"}
    return definition


def create_collection(connection: Connection, settings: Settings, profiles: Profiles, model: ModelIdentity) -> None:
    native = _fuses_natively(connection, settings.shards)
    for stored in (*profiles.templates.values(), *([profiles.pipeline] if native else [])):
        install(connection, stored)
    alias = alias_of(settings)
    index = f"{alias}.{secrets.token_hex(4)}"
    # An alias has one write index at most, so of two racing creators exactly one succeeds.
    aliases = {alias: {"is_write_index": True}, f"{index}.writes": {}}
    try:
        connection.request("PUT", f"/{index}", {**new_definition(settings, model, native), "aliases": aliases})
    except ClusterError:
        if open_collection(connection, settings) is None:
            raise


def _fuses_natively(connection: Connection, shards: int) -> bool:
    version = connection.request("GET", "/")["version"]["number"]
    plugins = {row["component"] for row in connection.request("GET", "/_cat/plugins", format="json")}
    return version.startswith("2.19.") and shards == 1 and any("neural-search" in name for name in plugins)


def install(connection: Connection, stored: Stored) -> None:
    connection.request("PUT", stored.path, stored.body)


def drop_collection(connection: Connection, collection: Collection) -> None:
    connection.request("DELETE", f"/{collection.index}", ignore_unavailable="true")
