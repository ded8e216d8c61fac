"""Puts into a cluster what `export` writes. Every name starts with the prefix, and a second run changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass

from retriever.backend import Backend
from retriever.cluster import admin
from retriever.cluster.collection import alias_of, fusion_pipeline, open_collection
from retriever.cluster.collection import install as put_stored
from retriever.cluster.connection import Connection
from retriever.cluster.server import OLDEST, has_plugin, supported_version
from retriever.errors import ClusterError
from retriever.models.identity import full_name
from retriever.operations.fusion_probe import settle_fusion
from retriever.operations.roles import Role, roles
from retriever.profiles import Stored


@dataclass(frozen=True, slots=True)
class Step:
    kind: str
    name: str
    outcome: str


def install(backend: Backend, dry_run: bool = False, all_collections: bool = False) -> Iterator[Step]:
    connection, settings = backend.connection, backend.settings
    version = supported_version(connection)
    if has_plugin(connection, "opensearch-knn") is False:
        raise ClusterError("The cluster needs the opensearch-knn plugin on every node. Nothing was changed.")
    existed = open_collection(connection, settings) is not None  # one in a newer format stops it here
    for template in backend.profiles.templates.values():
        yield Step("template", template.id, _store(connection, template, dry_run))
    if has_plugin(connection, "neural-search"):
        pipeline = fusion_pipeline(backend.profiles, version or OLDEST)
        yield Step("pipeline", pipeline.id, _store(connection, pipeline, dry_run))
    if not dry_run:
        backend.forget()
        backend.index(create=True)
    yield Step("collection", alias_of(settings), _kept(backend) if existed else _done("create", dry_run))
    for name, role in roles(settings, all_collections).items():
        yield Step("role", name, _grant(connection, name, role, dry_run))
    if not dry_run:
        yield Step("fusion", alias_of(settings), settle_fusion(backend))


def _done(verb: str, dry_run: bool) -> str:
    return f"would {verb}" if dry_run else f"{verb}d"


def _kept(backend: Backend) -> str:
    settings, collection = backend.settings, backend.index().collection
    layout = admin.layout_of(backend.connection, collection)
    other = [name for name in layout if name in settings.model_fields_set and getattr(settings, name) != layout[name]]
    if settings.model and full_name(settings.model) != collection.model.name:
        other.append("model")
    return f"kept as it is. `retriever reindex` changes its {', '.join(other)}" if other else "unchanged"


def _store(connection: Connection, stored: Stored, dry_run: bool) -> str:
    try:
        state = admin.stored_state(connection, stored)
        if state != "same" and not dry_run:
            put_stored(connection, stored)
    except ClusterError as error:
        if error.status != 403:
            raise
        raise ClusterError(f"Installing takes an administrator's credentials. {error}", 403) from None
    return "unchanged" if state == "same" else _done("create" if state == "missing" else "restore", dry_run)


def _grant(connection: Connection, name: str, role: Role, dry_run: bool) -> str:
    if has_plugin(connection, "security") is False:
        return "skipped: the cluster has no security plugin"
    try:
        state = admin.role_state(connection, name, role)
        if state == "missing" and not dry_run:
            admin.put_role(connection, name, role)
    except ClusterError as error:
        if error.status not in (400, 401, 403):
            raise
        return "skipped: this user may not manage roles. Have the roles from `retriever export` applied"
    if state == "different":  # it may have been narrowed on purpose
        return "kept, though it differs from the one that `retriever export` writes"
    return "unchanged" if state == "same" else _done("create", dry_run)
