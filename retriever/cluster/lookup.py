"""Asks, in one request and within the caller's filter, which documents meet the intents."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from retriever.cluster.index import Index
from retriever.cluster.stored import PARAGRAPHS, Query, all_of

MOST_DOCUMENTS = 500
MOST_PARAGRAPHS = 5000
_MOST_RECORDS = 5000
_OPENING_PARAGRAPHS = 2


@dataclass(slots=True)  # a search makes up to thousands, and frozen ones take longer
class Mention:
    count: int
    first: int  # the offset of the first paragraph that has the phrase, or -1 for the title
    size: int  # of the document
    in_period: bool

    @property
    def in_title(self) -> bool:
        return self.first < 0

    @property
    def opens(self) -> bool:
        return self.first < _OPENING_PARAGRAPHS


@dataclass(frozen=True, slots=True)
class Mentions:
    by_key: dict[str, Mention]
    capped: bool


@dataclass(slots=True)
class Findings:
    phrases: dict[str, Mentions] = field(default_factory=dict)
    labels: list[tuple[str, list[str]]] = field(default_factory=list)  # of documents that have a value asked for
    values_in_period: set[str] = field(default_factory=set)
    met: set[str] = field(default_factory=set)  # the names of the probes that some paragraph passes


def look_up(
    index: Index,
    where: Query | None,
    phrases: list[str],
    runs: Iterable[str],
    probes: dict[str, Query],
    period: Query | None,
) -> Findings:
    """`runs` are possible label values."""
    searches: list[dict[str, Any]] = [
        {"phrase": text, "most_documents": MOST_DOCUMENTS, "most_paragraphs": MOST_PARAGRAPHS} for text in phrases
    ]
    searches += [{"probe": True, "clause": all_of(PARAGRAPHS, clause)} for clause in probes.values()]
    searches += [_label_search(values)] if (values := set(runs)) else []
    shared = {"scope": index.scoped(where), "dated": bool(period), "period": period}
    replies = iter(index.template_replies("lookup", [shared | search for search in searches]) if searches else ())
    findings = Findings({text: _mentions(next(replies)) for text in phrases})
    findings.met = {name for name in probes if _buckets(next(replies))}
    if values:
        _find_labels(findings, index, shared, values, next(replies))
    return findings


def _label_search(values: set[str]) -> dict[str, Any]:
    return {"facets": True, "runs": sorted(values), "most_records": _MOST_RECORDS}


def _find_labels(
    findings: Findings, index: Index, shared: dict[str, Any], values: set[str], reply: dict[str, Any]
) -> None:
    """A value that most documents have, such as pdf, uses up the cap. What that left open is then asked without it."""
    buckets = _buckets(reply)
    examples = (hit for bucket in buckets for hit in bucket["examples"]["hits"]["hits"])
    findings.labels += [label for hit in examples for label in hit["_source"]["record"]["labels"]]
    findings.values_in_period |= {bucket["key"] for bucket in buckets if _in_period(bucket)}
    if not (reply.get("terminated_early") and buckets):
        return
    rest = values - {bucket["key"] for bucket in buckets}
    unsure = [bucket["key"] for bucket in buckets if not _in_period(bucket)]
    searches = [{"probe": True, "clause": all_of({"term": {"facets": one}}, shared["period"])} for one in unsure]
    searches += [_label_search(rest)] if rest else []
    replies = iter(index.template_replies("lookup", [shared | search for search in searches]))
    findings.values_in_period |= {one for one in unsure if _buckets(next(replies))}
    if rest:
        _find_labels(findings, index, shared, rest, next(replies))


def _buckets(reply: dict[str, Any]) -> list[dict[str, Any]]:
    return reply["aggregations"]["found"].get("buckets", [])


def _in_period(bucket: dict[str, Any]) -> bool:
    return "period" not in bucket or bucket["period"]["doc_count"] > 0


def _mentions(reply: dict[str, Any]) -> Mentions:
    by_key = {
        one["key"]: Mention(one["doc_count"], int(one["first"]["value"]), int(one["size"]["value"]), _in_period(one))
        for one in _buckets(reply)
        if one["size"]["value"]  # a title with no text has no paragraph to offer
    }
    return Mentions(
        by_key, reply.get("terminated_early", False) or reply["aggregations"]["found"]["sum_other_doc_count"] > 0
    )
