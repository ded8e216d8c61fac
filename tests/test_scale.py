"""What a search does differently in a large collection, on a small one that counts as large."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from retriever import Document
from retriever.cluster import lookup
from retriever.search import scale

NOW = datetime(2026, 8, 19, tzinfo=UTC)
DAYS = 700
WORDS = [f"{one}{other}" for one in ("kiln", "loom", "ferry", "valve", "orchard") for other in ("yard", "shed", "gate")]


@pytest.fixture(scope="module")
def archive(make_shared_retriever):
    """A report a day, always the same, and notes whose words and lengths vary."""
    retriever, chance = make_shared_retriever(now=NOW, intents="without_intents"), random.Random(0)
    dates = [NOW - timedelta(days=DAYS - day) for day in range(DAYS)]
    retriever.add(
        Document(f"report {date:%F}", "The backup finished without errors.", created_at=date) for date in dates
    )
    retriever.add(
        Document(f"note {n}", " ".join(chance.choices(WORDS, k=chance.randint(3, 25))), created_at=date)
        for n, date in enumerate(dates)
    )
    return retriever


@pytest.fixture
def count_as_large(monkeypatch):
    def count(shortlist=100):
        monkeypatch.setattr(scale, "LARGE", 0)
        monkeypatch.setattr(scale, "_SHORTLIST_DEPTHS", shortlist // 50)

    return count


def shortlisted(result):
    """For each leg that was sent."""
    bodies = (request["body"] for request in result.explanation["requests"])
    searches = (search for body in bodies for search in (body if isinstance(body, list) else [body]))
    return ["shortlist" in search["params"] for search in searches if "legs" in search.get("params", ())]


def test_a_collection_knows_its_size(make_retriever):
    retriever = make_retriever(shards=2)
    retriever.add(Document(str(n), "A note.") for n in range(10))
    retriever.backend.forget()
    collection = retriever.backend.index().collection
    assert (collection.shards, collection.shard_size) == (2, 10)  # a record and a paragraph for each document


@pytest.mark.parametrize("options", [{}, {"filter": "$item_created_at>2024-10-01"}, {"syntax": True}])
def test_the_shortlist_gives_the_ranking_and_scores_of_the_whole_leg(archive, count_as_large, options):
    def search(question):
        return archive.search(question, mode="keyword", top_k=50, explain=True, **options)

    questions = [" ".join(random.Random(seed).sample(WORDS, 3)) for seed in range(5)]
    whole = list(map(search, questions))
    count_as_large(shortlist=300)  # of about 600 matches
    for before, after in zip(whole, map(search, questions), strict=True):
        assert (shortlisted(before), shortlisted(after)) == ([False], [True])
        assert after.explanation["hits"] == before.explanation["hits"]


@pytest.mark.parametrize("shards", [1, 2])
@pytest.mark.parametrize(("days_apart", "stronger"), [(1, 0), (7, 12), (30, 40)])
def test_the_newest_of_more_equal_matches_than_a_shortlist_holds_wins(
    make_retriever, count_as_large, shards, days_apart, stronger
):
    retriever = make_retriever(now=NOW, intents="without_intents", mode="keyword", shards=shards)
    dates = [NOW - timedelta(days=days_apart * age) for age in range(250)]
    retriever.add(Document(f"{date:%F}", "The backup finished without errors.", created_at=date) for date in dates)
    retriever.add(Document(f"strong {n}", "Backup errors, backup errors.") for n in range(stronger))
    before = retriever.search("backup errors", top_k=50)
    count_as_large()
    after = retriever.search("backup errors", top_k=50, explain=True)
    assert shortlisted(after) == [True, False]
    assert after.hits == before.hits
    assert shards > 1 or after.hits[stronger].document_id == "2026-08-19"  # each shard has its own word statistics


@pytest.mark.parametrize("profile", ["recency_boost weight:20", "recency_boost query_score_mode:sum", "none"])
def test_only_the_default_boost_is_shortlisted(archive, count_as_large, profile):
    count_as_large()
    assert shortlisted(archive.search("kilnyard", mode="keyword", recency_profile=profile, explain=True)) == [False]


def test_an_operators_own_leg_still_binds(archive, make_shared_retriever, count_as_large, tmp_path):
    leg = '{"bool": {"must": {{> keyword}}, "must_not": {"match": {"text": "errors"}} }}'
    (tmp_path / "leg.mustache").write_text(leg)
    count_as_large(shortlist=1000)
    assert (
        make_shared_retriever(archive.collection, profiles_folder=tmp_path).search("backup", mode="keyword").hits == []
    )


@pytest.mark.parametrize("question", ["backup errors", "kilnyard loomgate ferryshed", "backup kilnyard in 2025"])
def test_an_unnamed_leg_is_told_as_a_named_one_is(archive, monkeypatch, question):
    named = archive.search(question, intents="optional")
    monkeypatch.setattr(scale, "SMALL", 0)
    assert archive.search(question, intents="optional").hits == named.hits


def test_the_legs_of_a_large_collection_run_apart_and_agree(archive, count_as_large):
    before = archive.search("kilnyard loomgate ferryshed")
    count_as_large()
    after = archive.search("kilnyard loomgate ferryshed")
    assert after.stats["fusion"] == "python"
    assert [(hit.chunk_id, hit.legs) for hit in after.hits] == [(hit.chunk_id, hit.legs) for hit in before.hits]


@pytest.mark.parametrize(("size", "candidates"), [(0, 100), (100_000, 100), (750_000, 1000), (50_000_000, 2000)])
def test_the_graph_search_widens_with_the_shard(archive, size, candidates):
    assert scale.graph_candidates(replace(archive.backend.index().collection, shard_size=size)) == candidates


def test_a_common_label_value_hides_neither_a_rare_one_nor_its_own_period(retriever, monkeypatch):
    text = "The audit found no faults."
    retriever.add(Document(f"a{n}", text, created_at="2020-03-01", labels={"office": "Zurich"}) for n in range(12))
    retriever.add([Document("z", text, created_at="2024-03-01", labels={"office": "Zurich", "vendor": "Norvane"})])
    monkeypatch.setattr(lookup, "_MOST_RECORDS", 3)
    result = retriever.search("What did the audit find for Zurich and Norvane in 2024?")
    assert result.intents.facets == {"office": ["Zurich"], "vendor": ["Norvane"]}
    assert {"date_range", "facet_filter"} <= set(result.intents.applied)
    assert (result.hits[0].document_id, result.stats["requests"]) == ("z", 4)


def test_reading_in_order_stops_at_a_full_page(archive):
    """By the index's sort, without which grep would check every match in the collection."""
    query, order = {"wildcard": {"folded": "*backup*"}}, ["document_id", "offset"]
    [shard] = archive.backend.index().search(query, size=5, sort=order, profile=True)["profile"]["shards"]
    assert 5 <= shard["searches"][0]["query"][0]["breakdown"]["next_doc_count"] < DAYS / 4
