"""Current paragraphs in reading order: headings, mentions of a name, and those to summarize."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from retriever.cluster.catalog import current_hits
from retriever.cluster.index import Index
from retriever.cluster.stored import PARAGRAPH_FIELDS, Query, all_of, any_of, key_of, paragraph_id, to_paragraph
from retriever.documents import Paragraph

Position = tuple[str, int]  # a document's id, and an offset in it


@dataclass(slots=True)
class Mentions:
    paragraphs: list[Paragraph]
    entities: list[list[str]]  # of each paragraph
    total: int


def in_order(index: Index, query: Query, size: int, start: Position | None = None) -> list[Paragraph]:
    """From `start` on, by document and offset."""
    return [to_paragraph(source) for _, source in current_hits(index, query, size=size, **_order(start))[0]]


def of_document(document_id: str, *clauses: Query) -> Query:
    return {"bool": {"filter": [{"term": {"key": key_of(document_id)}}, *clauses]}}


def at_places(places: list[tuple[str, int]]) -> Query:
    """By version and offset."""
    return {"ids": {"values": [paragraph_id(*place) for place in places]}}


def headings(index: Index, document_id: str, size: int, first: int) -> list[Paragraph]:
    return in_order(index, of_document(document_id, {"range": {"level": {"gt": 0}}}), size, (document_id, first))


def first_on_page(index: Index, document_id: str, page: int) -> Paragraph | None:
    """Or on the next page that has text."""
    return next(iter(in_order(index, of_document(document_id, {"range": {"last_page": {"gte": page}}}), 1)), None)


def with_vectors(index: Index, query: Query, size: int) -> tuple[list[Paragraph], np.ndarray]:
    hits, _ = current_hits(index, query, [*PARAGRAPH_FIELDS, "vector"], size=size, **_order(None))
    return [to_paragraph(source) for _, source in hits], np.array([source["vector"] for _, source in hits], np.float32)


def at_offsets(document_id: str, offsets: list[int]) -> Query:
    return of_document(document_id, {"terms": {"offset": offsets}})


def mentions(index: Index, name: str, where: Query | None, size: int, start: Position | None) -> Mentions:
    """Of a folded name."""
    query = {"bool": {"filter": all_of({"term": {"entities": name}}, where)}}
    fields = [*PARAGRAPH_FIELDS, "entities"]
    hits, reply = current_hits(index, query, fields, size=size, track_total_hits=True, **_order(start))
    paragraphs, entities = [to_paragraph(source) for _, source in hits], [source["entities"] for _, source in hits]
    return Mentions(paragraphs, entities, reply["hits"]["total"]["value"])


def similar_entities(index: Index, name: str, where: Query | None) -> set[str]:
    """The entities of some paragraphs that have a name like this folded one."""
    name = name[:40]
    likenesses: list[Query] = [
        {"fuzzy": {"entities": {"value": name, "fuzziness": "AUTO", "rewrite": "constant_score"}}},
        {"prefix": {"entities": name}},
        {"terms": {"entities": name.split()}},
    ]
    hits, _ = current_hits(index, {"bool": {"filter": all_of(any_of(likenesses), where)}}, ["entities"], size=50)
    return {entity for _, source in hits for entity in source["entities"]}


def _order(start: Position | None) -> dict[str, Any]:
    return {"sort": ["document_id", "offset"]} | ({"search_after": [start[0], start[1] - 1]} if start else {})
