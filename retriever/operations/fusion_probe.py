"""Decides whether a cluster's own rank fusion may be used, by comparing it with Python's on a scratch collection."""

import random
import secrets
from contextlib import closing
from dataclasses import replace
from math import isclose

from retriever.backend import Backend
from retriever.cluster import admin
from retriever.cluster.collection import delete_index, record_fusion, tested_fusion
from retriever.cluster.index import Index
from retriever.cluster.server import Version, has_plugin, supported_version
from retriever.cluster.writer import Writer
from retriever.documents import Document
from retriever.errors import ClusterError
from retriever.ingest.incoming import from_documents
from retriever.ingest.pipeline import Pipeline
from retriever.options import SearchOptions
from retriever.search.pipeline import search
from retriever.search.request import Request

_TERMS = ("pump", "invoice", "glacier")
_FILLERS = ("river", "engine", "salary", "garden", "violin", "harbour", "winter", "copper", "lesson", "bridge")


def settle_fusion(backend: Backend) -> str:
    """Records in the collection which fusion is right on this cluster. Returns which, and why."""
    connection, collection = backend.connection, backend.index().collection
    if not (version := supported_version(connection)):
        kept = "native" if collection.native_fusion else "Python"
        return f"{kept}, as recorded. It takes the right to see the cluster's version to check that"
    shards = admin.layout_of(connection, collection)["shards"]
    objection = known_objection(version, shards, bool(has_plugin(connection, "neural-search")))
    if not (objection or tested_fusion(connection, shards) or agrees_with_python(backend, version, shards)):
        objection = "this cluster's own fusion gave other results in a probe"
    if collection.native_fusion == bool(objection):
        record_fusion(connection, collection, None if objection else version)
        backend.forget()
    return f"Python, since {objection}" if objection else "native"


def known_objection(version: Version, shards: int, has_neural_search: bool) -> str | None:
    """Faults that a small probe could miss."""
    if not has_neural_search:
        return "the cluster has no neural-search plugin"
    if (3, 1) <= version < (3, 5):
        return "the hybrid query of OpenSearch 3.1 to 3.4 can drop the best k-NN hits"
    if shards > 1 and version < (3, 5):
        return "OpenSearch before 3.5 ranks each shard on its own"
    return None


def agrees_with_python(backend: Backend, version: Version, shards: int) -> bool:
    model = backend.embedder(backend.index().collection).identity
    own = {"collection": f"probe-{secrets.token_hex(4)}", "shards": shards, "replicas": 0, "model": model.name}
    scratch = Backend(backend.settings.model_copy(update=own))
    with closing(scratch.connection):
        index = scratch.index(create=True)
        try:
            with closing(Writer(index)) as writer:
                pipeline = Pipeline(writer, scratch.embedder)
                pipeline.store(from_documents(_documents()))
                pipeline.finish()
            scratch.note_write()
            native = replace(index.collection, native_fusion=True, fusion_version=version)
            return all(_agrees(scratch, replace(scratch.index(), collection=native), term) for term in _TERMS)
        finally:
            delete_index(scratch.connection, index.collection.index)


def _documents() -> list[Document]:
    """More than a leg holds. No two have the same length and count of a term, so that no leg has a tie."""
    choose = random.Random(0).choices
    texts = (" ".join([*_TERMS * count, *choose(_FILLERS, k=length)]) for count in (1, 2) for length in range(1, 33))
    return [Document(str(number), text) for number, text in enumerate(texts)]


def _agrees(backend: Backend, index: Index, question: str) -> bool:
    def scores(fusion: str) -> dict[str, float]:
        given = {"fusion": fusion, "top_k": 20, "intents": "without_intents", "min_similarity": "off", "expand": False}
        result = search(Request(question, SearchOptions.model_validate(given), index, backend))
        return {hit.document_id: hit.score for hit in result.hits}

    expected = scores("python")
    try:
        found = scores("auto")
    except (ClusterError, LookupError) as error:
        if isinstance(error, ClusterError) and error.status not in (400, 500):
            raise
        return False
    return found.keys() == expected.keys() and all(isclose(found[id], expected[id], abs_tol=1e-5) for id in found)
