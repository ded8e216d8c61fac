"""Pages of documents and of sources, with their totals. The cluster does the counting."""

from dataclasses import dataclass
from typing import Any

from retriever.cluster.catalog import current_hits
from retriever.cluster.index import Index, hits_of
from retriever.cluster.stored import RECORDS, Query, all_of, any_of, to_info, within
from retriever.documents import DocumentInfo

MAX_RANKED_DOCUMENTS = 5000


@dataclass(slots=True)
class DocumentPage:
    documents: list[DocumentInfo]
    total: int
    more: bool
    exact: bool = True  # whether the total is


@dataclass(slots=True)
class Source:
    name: str
    documents: int


@dataclass(slots=True)
class SourcePage:
    sources: list[Source]
    total: int
    more: bool


def page_of_documents(index: Index, where: Query | None, size: int, after: str | None = None) -> DocumentPage:
    """Those that pass a filter on documents, in the order of their ids."""
    paging: dict[str, Any] = {"search_after": [after]} if after else {}
    reply = index.search(
        all_of(RECORDS, where), size=size + 1, sort=["document_id"], track_total_hits=True, _source=["record"], **paging
    )
    found = [to_info(hit["_source"]["record"]) for hit in hits_of(reply)]
    return DocumentPage(found[:size], reply["hits"]["total"]["value"], len(found) > size)


def ranked_documents(index: Index, words: str | None, where: Query | None, size: int, first: int = 0) -> DocumentPage:
    """Those with a paragraph that passes `where` and has most of the words, by their best paragraph."""
    matches = [
        {"match": {"words": {"query": words, "analyzer": "question", "minimum_should_match": "2<75%"}}},
        {"match": {"words": {"query": words, "operator": "and"}}},
    ]
    hits, reply = current_hits(
        index,
        within(any_of(matches) if words else {"match_all": {}}, where),
        [],
        size=size + 1,
        collapse={"field": "key"},
        sort=["_score", "document_id"],
        aggs={"total": _distinct("key")},
        **{"from": first},
    )
    found, more = [info for info, _ in hits], len(hits) > size
    exact = not more and bool(found or not first)
    total = first + len(found) if exact else reply["aggregations"]["total"]["value"]
    return DocumentPage(found[:size], total, more, exact)


def sources(index: Index, where: Query | None, size: int, after: str | None = None) -> SourcePage:
    composite: dict[str, Any] = {"size": size + 1, "sources": [{"name": {"terms": {"field": "source"}}}]}
    if after:
        composite["after"] = {"name": after}
    aggs = {"sources": {"composite": composite}, "total": _distinct("source")}
    counts = index.search(all_of(RECORDS, where), size=0, aggs=aggs)["aggregations"]
    found = [Source(bucket["key"]["name"], bucket["doc_count"]) for bucket in counts["sources"]["buckets"]]
    return SourcePage(found[:size], counts["total"]["value"], len(found) > size)


def similar_documents(index: Index, name: str, stem: str, size: int) -> list[DocumentInfo]:
    """Those whose id, title or file name resembles `name`, whose file name without its suffix is `stem`."""
    name = name[:200]
    spelt = {"value": name, "fuzziness": 2, "rewrite": "constant_score"}
    worded = {"query": stem[:100], "fuzziness": "AUTO", "fuzzy_rewrite": "constant_score"}
    likenesses: list[Query] = [
        {"term": {"document_id": {"value": name, "case_insensitive": True, "boost": 100}}},
        {"prefix": {"document_id": {"value": name, "case_insensitive": True, "boost": 20}}},
        {"match": {"name": stem[:100]}},
        {"match": {"name": worded}},
        {"constant_score": {"filter": _containing("document_id", stem), "boost": 20}},
        {"match_all": {"boost": 0.001}},  # in a small collection, every name is compared
    ]
    if len(name.encode()) <= 120:  # Lucene gives up on longer ones
        likenesses.append({"fuzzy": {"document_id": {**spelt, "boost": 50}}})
    reply = index.search(within(any_of(likenesses), RECORDS), size=size, _source=["record"])
    return [to_info(hit["_source"]["record"]) for hit in hits_of(reply)]


def _containing(field: str, text: str) -> Query:
    literal = "".join("\\" + letter if letter in "*?\\" else letter for letter in text[-60:])
    return {"wildcard": {field: {"value": f"*{literal}*", "case_insensitive": True}}}


def _distinct(field: str) -> Query:
    return {"cardinality": {"field": field, "precision_threshold": 40_000}}
