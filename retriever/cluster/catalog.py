"""Documents and their paragraphs by id or by filter. Only the current version of a document is ever returned."""

from base64 import b64decode
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from retriever.cluster.index import PAGE_SIZE, Index, hits_of
from retriever.cluster.stored import (
    PARAGRAPH_FIELDS,
    PARAGRAPHS,
    RECORDS,
    Query,
    all_of,
    key_in,
    key_of,
    pinned,
    to_info,
    to_paragraph,
    within,
)
from retriever.documents import DocumentInfo, Paragraph
from retriever.errors import ClusterError, NotFoundError

# How often a read starts again because a writer replaced a document under it.
READ_ATTEMPTS = 12


def records(index: Index, keys: Iterable[str]) -> dict[str, DocumentInfo]:
    """By key. A document outside the scope is as absent as a missing one."""
    wanted = list(dict.fromkeys(keys))
    found = {}
    for start in range(0, len(wanted), PAGE_SIZE):
        query = all_of(RECORDS, {"ids": {"values": wanted[start : start + PAGE_SIZE]}})
        for hit in hits_of(index.search(query, size=PAGE_SIZE, _source=["record"])):
            found[hit["_id"]] = to_info(hit["_source"]["record"])
    return found


def document(index: Index, document_id: str) -> DocumentInfo:
    key = key_of(document_id)
    if info := records(index, [key]).get(key):
        return info
    raise NotFoundError(f"There is no document {document_id!r}.")


def documents(index: Index, where: Query | None) -> Iterator[DocumentInfo]:
    """Those that pass a filter on documents, in the order of their ids."""
    for hit in index.scan(all_of(RECORDS, where), ["document_id"], _source=["record"]):
        yield to_info(hit["_source"]["record"])


def documents_with_paragraph(index: Index, where: Query) -> Iterator[DocumentInfo]:
    """Those that have a paragraph that passes, in the order of their ids."""
    sources = [{name: {"terms": {"field": name}}} for name in ("document_id", "version")]
    composite: dict[str, Any] = {"size": PAGE_SIZE, "sources": sources}
    listed = None
    while True:
        reply = index.search(all_of(PARAGRAPHS, where), size=0, aggs={"versions": {"composite": composite}})
        page = reply["aggregations"]["versions"]
        passing = [(bucket["key"]["document_id"], bucket["key"]["version"]) for bucket in page["buckets"]]
        current = records(index, (key_of(document_id) for document_id, _ in passing))
        for document_id, version in passing:
            info = current.get(key_of(document_id))
            if info and info.id != listed and (info.version == version or _has_paragraph(index, info, where)):
                listed = info.id
                yield info
        if len(passing) < PAGE_SIZE:
            return
        composite = {**composite, "after": page["after_key"]}


def _has_paragraph(index: Index, info: DocumentInfo, where: Query) -> bool:
    return bool(
        hits_of(index.search(all_of(PARAGRAPHS, {"term": {"version": info.version}}, where), size=1, _source=False))
    )


def paragraphs(
    index: Index, document_id: str, first: int = 0, count: int | None = None
) -> tuple[DocumentInfo, list[Paragraph]]:
    info, sources = paragraph_objects(index, document_id, PARAGRAPH_FIELDS, first, count)
    return info, [to_paragraph(source) for source in sources]


def paragraph_objects(
    index: Index, document_id: str, fields: list[str], first: int = 0, count: int | None = None
) -> tuple[DocumentInfo, list[dict[str, Any]]]:
    """A run of one version's paragraphs, whole and in order, with the stored fields asked for."""
    for _ in range(READ_ATTEMPTS):
        info = document(index, document_id)
        end = info.paragraph_count if count is None else min(first + count, info.paragraph_count)
        query = all_of({"term": {"version": info.version}}, {"range": {"offset": {"gte": first, "lt": end}}})
        found = [hit["_source"] for hit in index.scan(query, ["offset"], key_of(document_id), _source=fields)]
        if len(found) == max(end - first, 0):
            return info, found
    raise ClusterError(f"{document_id!r} cannot be read whole: it keeps changing, or part of it is hidden or lost.")


def original(index: Index, info: DocumentInfo) -> bytes | None:
    """The file that this version was read from, if it is kept."""
    query = {"ids": {"values": [f"{info.version}.original"]}}
    hits = hits_of(index.search(query, key_of(info.id), size=1, _source=["original"]))
    return b64decode(hits[0]["_source"]["original"]) if hits else None


def current_hits(
    index: Index, query: Query, fields: list[str] = PARAGRAPH_FIELDS, **body: Any
) -> tuple[list[tuple[DocumentInfo, dict[str, Any]]], dict[str, Any]]:
    """One search for paragraphs, of current versions only: each one's document and stored fields, and the reply."""
    pins: dict[str, str | None] = {}
    for _ in range(READ_ATTEMPTS):
        reply = index.search(within(query, PARAGRAPHS, pinned(pins)), _source=[*fields, "version"], **body)
        sources = [hit["_source"] for hit in hits_of(reply)]
        expected = [*pins.items(), *((key_in(source["version"]), source["version"]) for source in sources)]
        found = records(index, (key for key, _ in expected))
        current = {key: info.version for key, info in found.items()}
        stale = {key: current.get(key) for key, version in expected if current.get(key) != version}
        if not stale:
            return [(found[key_in(source["version"])], source) for source in sources], reply
        pins |= stale
    raise ClusterError("The documents that match keep changing, or part of the index is hidden or lost. Try again.")


def chunk(index: Index, chunk_id: str) -> tuple[DocumentInfo, Paragraph]:
    for info, source in current_hits(index, {"term": {"chunk_id": chunk_id}}, size=1)[0]:
        return info, to_paragraph(source)
    raise NotFoundError(f"There is no chunk {chunk_id!r}. Its text may have changed: search again for a current id.")


def known_labels(index: Index, names: set[str], where: Query | None = None) -> set[str]:
    """Those of the folded names that some document in the scope has."""
    if not names:
        return set()
    filters = {str(place): {"term": {"label_names": name}} for place, name in enumerate(sorted(names))}
    query = all_of(RECORDS, {"terms": {"label_names": sorted(names)}}, where)
    reply = index.search(query, size=0, aggs={"names": {"filters": {"filters": filters}}})
    buckets = reply["aggregations"]["names"]["buckets"]
    return {name for place, name in enumerate(sorted(names)) if buckets[str(place)]["doc_count"]}


def chunk_vectors(index: Index, chunk_ids: list[str]) -> dict[str, np.ndarray]:
    """By chunk id, of up to a page of paragraphs."""
    reply = index.search({"terms": {"chunk_id": chunk_ids}}, size=PAGE_SIZE, _source=["chunk_id", "vector"])
    return {hit["_source"]["chunk_id"]: np.array(hit["_source"]["vector"]) for hit in hits_of(reply)}


def has_source(index: Index, source: str) -> bool:
    return bool(hits_of(index.search(all_of(RECORDS, {"term": {"source.folded": source}}), size=1, _source=False)))


def stored_vectors(index: Index, vector_keys: Iterable[str]) -> dict[str, np.ndarray]:
    """Vectors that the collection already holds. The scope is lifted: the same text has the same vector anywhere."""
    wanted = list(vector_keys)
    found: dict[str, np.ndarray] = {}
    for start in range(0, len(wanted), PAGE_SIZE):
        query = {"terms": {"vector_key": wanted[start : start + PAGE_SIZE]}}
        reply = replace(index, scope=None, requests=[]).search(
            query, size=PAGE_SIZE, collapse={"field": "vector_key"}, _source=["vector_key", "vector"]
        )
        found |= {hit["_source"]["vector_key"]: np.array(hit["_source"]["vector"], np.int16) for hit in hits_of(reply)}
    return found
