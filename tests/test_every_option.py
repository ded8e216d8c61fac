"""Each search option changes a result, and an option without a case here fails."""

from typing import NamedTuple

import chained
import pytest
from pdfs import make_pdf

from retriever import Document, DocumentTools
from retriever.options import SearchOptions

NOW = "2025-06-15T12:00:00Z"
TOPICS = "gears valves belts ropes hooks brakes lamps horns seats doors fuses tyres".split()  # noqa: SIM905
MANUAL = "\n\n".join(
    f"Chapter {number} tells how the {topic} are looked after, at such a length that it is a paragraph of its own. "
    + ("The winch is greased. " * (4 - number // 4) if number % 4 == 1 else "Nothing else is said.")
    for number, topic in enumerate(TOPICS)
)
MINUTES = [
    Document(name, f"The crane was inspected by {firm}.", source="minutes", created_at=date, labels={"site": site})
    for name, firm, date, site in [
        ("winter", "Zenith", "2023-12-31T23:30:00Z", "Basel"),
        ("summer", "Apex", "2024-08-01", "Geneva"),
        ("spring", "Nadir", "2025-05-01", "Geneva"),
    ]
]
STRICT = {"intents": "only_with_intents", "mode": "keyword"}


def hits(retriever, question, options):
    return [hit.chunk_id for hit in retriever.search(question, **options).hits]


def sections(retriever, question, options):
    return [section.content for section in retriever.search(question, **options).sections]


def pages(retriever, question, options):
    return [image.page for image in retriever.search(question, **options).images]


def explanation(retriever, question, options):
    return retriever.search(question, **options).explanation


def fusion(retriever, question, options):
    return retriever.search(question, **options).stats["fusion"]


def summary(retriever, topic, options):
    return DocumentTools(retriever, **options).summarize_document("manual", topic).data["paragraphs"]


def listing(retriever, words, options):
    return DocumentTools(retriever, **options).list_documents(query=words).data["documents"]


class Case(NamedTuple):
    value: object
    question: str = "crane"
    shown_by: object = hits
    beside: dict = {}  # the other options of both calls


def longest_last(question, texts):
    return [-len(text) for text in texts]


CASES = {
    "filter": Case("site:Basel"),
    "sources": Case(["minutes"], "inspected winch"),
    "mode": Case("keyword", "hoisting machine checks"),
    "strategy": Case("precise", chained.WHERE_BASED),
    "top_k": Case(1),
    "intents": Case("only_with_intents", "crane in 2024"),
    "intent_filters": Case(["main_entity_phrase"], "crane in 2024", beside=STRICT),
    "main_entity": Case("Zenith", beside=STRICT),
    "key_terms": Case(["Apex"], beside=STRICT),
    "date_range": Case("2024", beside=STRICT),
    "facet_filter": Case("site:Basel", beside=STRICT),
    "expand": Case(False, "winch", sections, {"mode": "keyword"}),
    "clusters": Case(1, "winch", sections, {"mode": "keyword"}),
    "expand_top_items": Case(0, "winch", sections, {"mode": "keyword"}),
    "max_tokens": Case(60, "winch", sections),
    "min_similarity": Case(0.99, beside={"mode": "semantic"}),
    "rerank": Case(longest_last, "winch"),
    "semantic_profile": Case("semantic k:1", beside={"mode": "semantic"}),
    "recency_profile": Case("recency_boost origin:2023-12-31 scale:30d", beside={"mode": "keyword"}),
    "fusion": Case("python", shown_by=fusion, beside={"intents": "without_intents"}),
    "images": Case(True, "otter", pages),
    "image_pages": Case(1, "otter", pages, {"images": True}),
    "summary_top_n": Case(1, "winch", summary),
    "summary_clusters": Case(1, None, summary),
    "max_documents": Case(1, shown_by=listing),
    "now": Case("2024-06-15T12:00:00Z", "crane last year", beside=STRICT),
    "timezone": Case("Asia/Tokyo", beside={"filter": "$item_created_at:2024"}),
    "fiscal_year_start": Case(7, "crane in FY2024", beside=STRICT),
    "recent_days": Case(400, "crane recently", beside=STRICT),
    "syntax": Case(True, "crane -Zenith"),
    "explain": Case(True, shown_by=explanation),
}


@pytest.fixture(scope="module")
def library(make_shared_retriever):
    retriever = make_shared_retriever()
    retriever.add([Document("manual", MANUAL), *MINUTES, *chained.documents()])
    with make_shared_retriever(retriever.collection, keep_originals_mb=1) as keeping:
        keeping.upload("otters.pdf", make_pdf("The otter swims.", "The otter sleeps."))
    return retriever


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=pytest.mark.full_cluster) if name == "fusion" else name
        for name in SearchOptions.model_fields
    ],
)
def test_an_option_changes_a_result(library, name):
    value, question, shown_by, beside = CASES[name]
    plain = {"now": NOW, "timezone": "UTC"} | beside
    before = shown_by(library, question, plain)
    assert shown_by(library, question, plain) == before
    assert shown_by(library, question, plain | {name: value}) != before
