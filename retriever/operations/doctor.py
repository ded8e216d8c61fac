"""Checks a cluster and a collection with the caller's own credential, and says how to mend what is wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from retriever.backend import Backend
from retriever.cluster import admin
from retriever.cluster.collection import FORMAT, fusion_pipeline, index_behind, open_collection
from retriever.cluster.handover import is_paused
from retriever.cluster.server import has_plugin, supported_version
from retriever.errors import ClusterError, RetrieverError
from retriever.models.embedder import Embedder
from retriever.operations.fusion_probe import settle_fusion
from retriever.profiles import Stored

_UNKNOWN = "not known: this credential may not ask, and need not"


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    ok: bool
    text: str


def examine(backend: Backend) -> Iterator[Finding]:
    """A check that depends on one that failed is left out."""
    backend.forget()
    yield (version := _run("version", _version, backend))
    if not version.ok:
        return
    yield _run("plugins", _plugins, backend)
    yield (collection := _run("collection", _collection, backend))
    if not collection.ok:
        return
    if not open_collection(backend.connection, backend.settings):
        yield _run("model", lambda _: str(Embedder(backend.settings).identity), backend)
        return
    yield _run("rights", _rights, backend)
    yield (model := _run("model", _model, backend))
    if model.ok:
        yield _run("fusion", _fusion, backend)
    yield _run("templates", _templates, backend)
    yield _run("writes", _writes, backend)


def _run(subject: str, check: Callable[[Backend], str], backend: Backend) -> Finding:
    try:
        return Finding(subject, True, check(backend))
    except RetrieverError as error:
        return Finding(subject, False, str(error))


def _version(backend: Backend) -> str:
    version = supported_version(backend.connection)
    return "OpenSearch {}.{}".format(*version) if version else _UNKNOWN


def _plugins(backend: Backend) -> str:
    found = {name: has_plugin(backend.connection, name) for name in ("opensearch-knn", "neural-search", "security")}
    if found["opensearch-knn"] is None:
        return _UNKNOWN
    if not found["opensearch-knn"]:
        raise ClusterError("k-NN is missing. Run `opensearch-plugin install opensearch-knn` on every node.")
    return ", ".join(name if present else f"no {name} (optional)" for name, present in found.items())


def _collection(backend: Backend) -> str:
    if collection := open_collection(backend.connection, backend.settings):
        return f"{collection.index}, format {FORMAT}, {collection.language}"
    return f"there is no {backend.settings.collection!r} yet. `retriever install` or the first ingest creates it"


def _rights(backend: Backend) -> str:
    index = backend.index()
    rights = "read and write" if admin.may_write(index) else "read only. Writing takes the writer role"
    if index.collection.restricted:
        return f"{rights}. Document-level security applies, so vectors are scored exactly"
    return rights


def _model(backend: Backend) -> str:
    embedder = backend.embedder(backend.index().collection)
    embedder.question("Does the model run?")
    return str(embedder.identity)


def _fusion(backend: Backend) -> str:
    try:
        return settle_fusion(backend)
    except ClusterError as error:
        if error.status != 403:
            raise
        return "as recorded. Run `retriever doctor` as an administrator to check it"


def _templates(backend: Backend) -> str:
    collection = backend.index().collection
    needed = list(backend.profiles.templates.values())
    if collection.native_fusion:
        needed.append(fusion_pipeline(backend.profiles, collection.fusion_version))
    if wrong := [stored.id for stored in needed if not _is_installed(backend, stored)]:
        raise ClusterError(f"Missing or altered: {', '.join(wrong)}. Have an operator run `retriever install`.")
    return f"all {len(needed)} are installed"


def _is_installed(backend: Backend, stored: Stored) -> bool:
    try:
        return admin.stored_state(backend.connection, stored) == "same"
    except ClusterError as error:
        if error.status != 403:
            raise
        return admin.can_run(backend.index(), stored)


def _writes(backend: Backend) -> str:
    connection, collection = backend.connection, backend.index().collection
    if (successor := index_behind(connection, collection.successor_alias)) or is_paused(connection, collection):
        return f"a reindex into {successor} is under way. If it was killed, the next reindex or drop clears it away"
    try:
        blocks = admin.blocks_on(connection, collection)
    except ClusterError as error:
        if error.status != 403:
            raise
        return _UNKNOWN
    if blocks:
        raise ClusterError(f"The collection is read-only. Free disk space, or set {' and '.join(blocks)} to null.")
    return "not blocked"
