"""Context expansion: the choice of paragraphs as a property, and the sections on a real node."""

import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever import Document
from retriever.options import SearchOptions
from retriever.search.candidates import Candidate
from retriever.search.selection import select

TOPICS = ["walrus", "lantern", "quarry", "saffron", "trombone", "anvil", "comet", "marsh"]
PLAIN = "The committee reviewed the schedule and agreed to meet again when the figures are ready for everyone. "

options = st.fixed_dictionaries(
    {
        "top_k": st.integers(1, 50),
        "clusters": st.integers(1, 8),
        "expand_top_items": st.integers(0, 6),
        "expand": st.booleans(),
        "max_tokens": st.integers(1, 3000) | st.just(100_000),
    }
)
places = st.tuples(st.sampled_from("abcd"), st.integers(0, 40))


@settings(max_examples=300)
@given(st.lists(places, unique=True, max_size=60), st.sets(places), options, st.randoms(use_true_random=False))
def test_spans_are_disjoint_affordable_and_keep_the_stronger_hits(found, failing, given_options, chance):
    costs = {(name, at): chance.randint(1, 200) for name in "abcd" for at in range(41)}
    costs = {place: cost for place, cost in costs.items() if place in found or place not in failing}
    candidates = [Candidate(*place, costs[place], 1 / (10 + rank)) for rank, place in enumerate(found, 1)]
    chosen = SearchOptions(**given_options)

    spans = select(candidates, chosen, chosen.max_tokens, costs.get)

    taken = [place for span in spans for place in span.places]
    assert len(taken) == len(set(taken)) and len(spans) <= chosen.top_k
    assert sum(costs[place] for place in taken) <= chosen.max_tokens
    affordable = [
        at for n, at in enumerate(found[: chosen.top_k], 1) if sum(map(costs.get, found[:n])) <= chosen.max_tokens
    ]
    assert set(affordable) <= set(taken)
    assert [span.best.place for span in spans[:1]] == affordable[:1]
    assert [span.score for span in spans] == sorted((span.score for span in spans), reverse=True)


def handbook(name, marked, length=30):
    """A topic's word stands in the marked paragraphs, more often the earlier it is listed."""
    words = {at: "walrus " * (len(marked) - rank) for rank, at in enumerate(marked)}
    return Document(name, "\n\n".join(f"{name}{at}. {words.get(at, '')}{PLAIN * 2}" for at in range(length)))


@pytest.fixture(scope="module")
def library(make_shared_retriever):
    retriever = make_shared_retriever(intents="without_intents")
    chance = random.Random(1)
    for number in range(4):
        lines = (f"{' '.join(chance.choices(TOPICS[1:], k=2))} é😀 {PLAIN * chance.randint(0, 4)}" for _ in range(20))
        text = "".join(chance.choice(["\n\n", "\r\n\r\n", "\n\n\n  ", "\n\n# Part\n\n"]) + line for line in lines)
        retriever.add([Document(f"mixed{number}", text + "\n")])
    retriever.add([handbook("a", [10, 14, 19, 29, 3]), handbook("b", [0])])
    return retriever


def offsets(retriever, section):
    by_id = {paragraph.chunk_id: paragraph.offset for paragraph in retriever.paragraphs(section.document_id)}
    return [by_id[chunk_id] for chunk_id in section.chunk_ids]


def test_sections_are_exact_disjoint_slices_within_the_budget(library):
    texts = {document.id: library.text(document.id) for document in library.documents()}
    tokenizer = library.backend.embedder(library.backend.index().collection).runtime

    @settings(max_examples=60)
    @given(st.sampled_from(TOPICS), st.sampled_from(["keyword", "hybrid_rrf"]), options)
    def check(topic, mode, given_options):
        sections = library.search(f"{topic} schedule", mode=mode, **given_options).sections
        assert [section.rank for section in sections] == list(range(1, len(sections) + 1)) != []
        assert all(texts[one.document_id][one.start : one.end] == one.content for one in sections)
        covered = [(one.document_id, at) for one in sections for at in range(one.start, one.end)]
        assert len(covered) == len(set(covered))
        assert sum(tokenizer.count_tokens(one.content) for one in sections) <= given_options["max_tokens"]

    check()


def test_sections_scores_fall_with_their_rank(library):
    for topic in TOPICS:
        sections = library.search(f"{topic} schedule").sections
        assert all(one.score > after.score for one, after in pairwise(sections))


def test_each_top_hit_is_a_centre_with_its_neighbours(library):
    sections = library.search("walrus", mode="keyword", top_k=3, filter="$item_id:a").sections
    assert [offsets(library, section) for section in sections] == [[9, 10, 11], [13, 14, 15], [18, 19, 20]]


def test_fewer_clusters_give_broader_sections_with_the_gaps_filled(library):
    def widths(clusters):
        return [offsets(library, one) for one in library.search("walrus", mode="keyword", clusters=clusters).sections]

    assert set(range(3, 20)) <= set(widths(1)[0])
    assert len(widths(1)) < len(widths(5))
    assert max(map(len, widths(5))) == 3


def test_a_section_stays_in_its_document_and_stops_at_the_filter(library):
    sections = library.search("walrus", mode="keyword", clusters=5).sections
    assert all(
        word.startswith(one.document_id) for one in sections for word in one.content.split() if word[-2:-1].isdigit()
    )
    (section,) = library.search("walrus", mode="keyword", clusters=1, filter="$offset>=9 AND $offset<=10").sections
    assert offsets(library, section) == [9, 10]
    sections = library.search("walrus", mode="keyword", clusters=1, filter="$item_id:a AND NOT $offset:12").sections
    assert 12 not in [at for section in sections for at in offsets(library, section)]


def test_lower_documents_and_no_expansion_give_single_paragraphs(library):
    sections = library.search("walrus", mode="keyword", expand_top_items=1).sections
    assert [len(one.chunk_ids) for one in sections if one.document_id == "b"] == [1]
    result = library.search("walrus", mode="keyword", expand=False)
    assert [one.chunk_ids for one in result.sections] == [[hit.chunk_id] for hit in result.hits]


def test_the_budget_cuts_sections_with_a_warning_and_never_the_hits(library):
    for budget in (5, 100):
        result = library.search("walrus", mode="keyword", max_tokens=budget)
        assert len(result.hits) == 6 and len(result.sections) == 1
        assert "max_tokens" in result.warnings[0]


def test_the_tokenizer_can_be_replaced(library):
    by_character = library.within()
    by_character.count_tokens = len
    assert 600 < sum(len(one.content) for one in by_character.search("walrus", max_tokens=1000).sections) <= 1000
