"""Recency, the profile strings, and an operator's own templates."""

from datetime import UTC, datetime

import pytest

from retriever import Document
from retriever.errors import InputError

NOW = datetime(2026, 8, 19, tzinfo=UTC)
MODES = ["keyword", "semantic", "hybrid_rrf"]
POLICY = "Staff may claim travel costs for trains and hotels within {} days."


@pytest.fixture(scope="module")
def policies(make_shared_retriever):
    retriever = make_shared_retriever(now=NOW, intents="without_intents")
    dates = {"2012": "2012-01-01", "undated": None, "2026": "2026-07-01", "2015": "2015-01-01", "2024": "2024-01-01"}
    retriever.add(
        Document(name, POLICY.format(30), created_at=date, labels={"set": "same"}) for name, date in dates.items()
    )
    retriever.add(
        [
            Document("old", "Reset the router by holding its button for ten seconds.", created_at="2009-01-01"),
            Document("new", "The router in the hall was moved to a shelf by the window.", created_at="2026-08-18"),
        ]
    )
    return retriever


def order(retriever, question="claim travel costs", **options):
    return [hit.document_id for hit in retriever.search(question, **options).hits]


@pytest.mark.parametrize("mode", MODES)
def test_of_equal_passages_the_newer_wins_and_no_date_is_no_advantage(policies, mode):
    assert order(policies, mode=mode, filter="set:same") == ["2026", "2024", "2015", "2012", "undated"]


@pytest.mark.parametrize("mode", MODES)
def test_a_clearly_better_old_passage_still_wins(policies, mode):
    assert order(policies, "how do I reset the router", mode=mode)[0] == "old"


@pytest.mark.parametrize("years", [(2016, 2020), (2019, 2024), (2024, 2026)])
def test_of_near_equal_passages_the_newer_wins(retriever, years):
    texts = (POLICY.format(30), POLICY.format(45).replace("may", "can"))
    for older, newer in (texts, texts[::-1]):
        retriever.add(
            [Document("a", older, created_at=f"{years[0]}-03-01"), Document("b", newer, created_at=f"{years[1]}-03-01")]
        )
        assert order(retriever, "when must I claim travel costs", now=NOW) == ["b", "a"]


def test_recency_takes_its_arguments(policies):
    assert order(policies, recency_profile='recency_boost origin:"2015-02-01" scale:90d decay:0.1')[0] == "2015"
    assert order(policies, "travel profile:{ recency_boost origin:2012-01-01 }", syntax=True)[0] == "2012"
    assert order(policies, "reset the router", mode="keyword", recency_profile="recency_boost weight:20")[0] == "new"

    def scores(profile):
        result = policies.search("travel costs", mode="keyword", explain=True, recency_profile=profile)
        return {hit["legs"]["keyword"]["score"] for hit in result.explanation["hits"]}

    assert len(scores("none")) == len(scores("recency_boost date_field:modified_at")) == 1
    assert min(scores("recency_boost query_score_mode:sum")) == pytest.approx(min(scores("none")) + 1)


def test_asking_for_the_latest_strengthens_recency(policies):
    def lead(question):
        options = {"intents": "optional", "intent_filters": ["date_range"], "mode": "keyword", "explain": True}
        scores = [hit["legs"]["keyword"]["score"] for hit in policies.search(question, **options).explanation["hits"]]
        return max(scores) / min(scores)

    assert lead("latest travel costs") > lead("travel costs") + 0.2


def test_semantic_takes_its_arguments(policies):
    semantic = {"mode": "semantic", "top_k": 20}
    assert len(order(policies, semantic_profile="semantic k:2 num_candidates:10", **semantic)) == 2
    assert order(policies, semantic_profile='semantic text:"router reset"', **semantic)[0] == "old"
    assert order(policies, semantic_profile='semantic filter_query:"$item_id:2015"', **semantic) == ["2015"]
    assert order(policies, semantic_profile="semantic similarity_threshold:0.99", **semantic) == []
    assert order(policies, semantic_profile='semantic text:"router reset" knn_boost:5')[0] == "old"
    assert order(policies, semantic_profile='semantic text:"router reset" knn_boost:0.2')[0] == "2026"


def test_each_stage_has_its_own_profile(policies):
    staged = {"intents": "optional", "facet_filter": "set:same", "semantic_profile": "semantic k:1, semantic k:3"}
    legs = [leg for hit in policies.search("claim travel costs", **staged).hits for leg in hit.legs]
    assert (legs.count("semantic"), legs.count("semantic_with_intents")) == (1, 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"semantic_profile": "semantik"}, "Did you mean semantic"),
        ({"semantic_profile": "semantic num_candidate:5"}, "Did you mean num_candidates"),
        ({"recency_profile": "recency_boost decay:2"}, "decay"),
        ({"recency_profile": 'recency_boost scale:"1d\\"}}"'}, "scale"),
        ({"recency_profile": "recency_boost, recency_boost date_field:title"}, "item_created_at"),
    ],
)
def test_a_bad_profile_names_its_fault(policies, options, message):
    with pytest.raises(InputError, match=message):
        policies.search("travel", **options)


def test_an_operator_names_a_template_of_their_own(policies, make_shared_retriever, tmp_path):
    (tmp_path / "favour.mustache").write_text('{"filter": {"term": {"document_id": "{{id}}"}}, "weight": {{factor}} }')
    own = make_shared_retriever(policies.collection, profiles_folder=tmp_path)
    assert order(own, recency_profile="favour id:undated factor:2")[0] == "undated"
    with pytest.raises(InputError, match="factor"):
        own.search("travel", recency_profile='favour id:x factor:"1},{\\"weight\\":2"')
