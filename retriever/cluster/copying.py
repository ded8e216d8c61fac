"""Reads whole stored objects, for a reindex."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from retriever.cluster.bulk import Write
from retriever.cluster.handover import LEASE
from retriever.cluster.index import Index, hits_of
from retriever.cluster.stored import PARAGRAPHS, all_of, key_in

# Everything else is a record: a document's, or one that belongs to no document.
_NOT_RECORDS = {"terms": {"kind": ["paragraph", "original", "journal", "draft", LEASE]}}


@dataclass(slots=True)
class Head:
    """A record as a search sees it. Its `stamp` changes with every write."""

    id: str
    stamp: tuple[int, int]
    paragraph_count: int


def heads(index: Index) -> Iterator[Head]:
    query = {"bool": {"must_not": _NOT_RECORDS}}
    for hit in index.scan(query, ["key"], _source=["record.paragraph_count"], seq_no_primary_term=True):
        count = hit.get("_source", {}).get("record", {}).get("paragraph_count", 0)
        yield Head(hit["_id"], (hit["_primary_term"], hit["_seq_no"]), count)


def bodies(index: Index, ids: list[str]) -> dict[str, dict[str, Any]]:
    return {hit["_id"]: hit["_source"] for hit in hits_of(index.search({"ids": {"values": ids}}, size=len(ids)))}


def paragraphs_of(index: Index, versions: list[str], fields: list[str] | bool) -> dict[str, list[dict[str, Any]]]:
    """By version, in order."""
    found = defaultdict(list)
    for hit in index.scan(all_of(PARAGRAPHS, {"terms": {"version": versions}}), ["version", "offset"], _source=fields):
        if "vector" in hit["_source"]:
            hit["_source"]["vector"] = np.array(hit["_source"]["vector"], np.int16)  # a fifteenth of a list's memory
        found[hit["sort"][0]].append(hit["_source"])
    return found


def versions_with_original(index: Index, versions: list[str]) -> set[str]:
    query = all_of({"term": {"kind": "original"}}, {"terms": {"version": versions}})
    return {hit["sort"][0] for hit in index.scan(query, ["version"], _source=False)}


def original_of(index: Index, version: str) -> Iterator[Write]:
    """Lazily, so that one file at a time is in memory."""
    for id, body in bodies(index, [f"{version}.original"]).items():
        yield Write(id, key_in(version), body)
