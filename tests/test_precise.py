import chained
import pytest
from chained import RECALLED, WHERE_BASED, WHO_APPROVED

from retriever import Document
from retriever.cluster.index import Index


@pytest.fixture(scope="module")
def office(make_shared_retriever):
    retriever = make_shared_retriever(strategy="precise")
    retriever.add(chained.documents())
    return retriever


def ids(result):
    return [hit.document_id for hit in result.hits]


@pytest.mark.parametrize("mode", ["hybrid_rrf", "keyword", "semantic"])
@pytest.mark.parametrize(
    ("question", "first", "second"),
    [(WHERE_BASED, "falcon", "brandvold"), (WHO_APPROVED, "orion", "ingrid"), (RECALLED, "outage", "recall")],
)
def test_a_company_a_person_or_a_part_number_is_followed(office, mode, question, first, second):
    assert second not in ids(office.search(question, mode=mode, top_k=3, strategy="fast"))
    hops = {hit.document_id: hit.hop for hit in office.search(question, mode=mode, top_k=3).hits}
    assert (hops.get(first), hops.get(second)) == (0, 1)


def test_the_result_says_how_it_got_there(office):
    result = office.search(WHERE_BASED, top_k=3)
    entities = {entity.name: entity for entity in result.entities}
    bridge = entities["Brandvold Hydraulik GmbH"]
    assert (bridge.type, bridge.hop, bridge.heat, entities["Project Falcon"].hop) == ("org", 1, 2, 0)
    gives, takes = result.events[:2]
    assert (gives.document_id, gives.summary) == (
        "falcon",
        "The cooling pumps are supplied by Brandvold Hydraulik GmbH.",
    )
    assert (takes.document_id, takes.source_id, takes.hop) == ("brandvold", "archive", 1)
    assert result.hits[takes.rank - 1].chunk_id == takes.chunk_id
    assert "hop" in result.hits[takes.rank - 1].legs
    ends = [(relation.source_id, relation.target_id) for relation in result.relations]
    assert ends[:2] == [(gives.id, bridge.id), (bridge.id, takes.id)]
    assert {end for pair in ends for end in pair} <= {node.id for node in (*result.entities, *result.events)}


def test_a_chain_of_three(retriever):
    mayor = Document("mayor", "Since the last election, Kassel has had Petra Lindqvist as its mayor.", "scan_9.pdf")
    retriever.add([*chained.documents(), mayor])
    question = "Who is the mayor of the town where the supplier of the cooling pumps for Project Falcon has its seat?"
    hops = {hit.document_id: hit.hop for hit in retriever.search(question, strategy="precise", top_k=4).hits}
    assert [hops.get(name) for name in ("falcon", "brandvold", "mayor")] == [0, 1, 2]


def test_scores_fall_and_the_top_does_not_depend_on_top_k(office):
    few, many = office.search(WHO_APPROVED, top_k=3), office.search(WHO_APPROVED, top_k=30)
    scores = [hit.score for hit in many.hits]
    assert ids(few) == ids(many)[:3]
    assert scores == sorted(scores, reverse=True)
    assert len(set(ids(many))) == len(many.hits)


@pytest.mark.parametrize(
    ("view", "options"),
    [
        ({}, {"filter": "NOT team:brandvold"}),
        ({}, {"sources": ["mail"]}),
        ({}, {"facet_filter": "NOT team:brandvold", "intents": "only_with_intents", "intent_filters": "facet_filter"}),
        ({"scope": "datasource_name:mail"}, {}),
        ({"allow": lambda document: document.id != "brandvold"}, {}),
    ],
)
def test_no_hop_leaves_the_filter_or_the_scope(office, view, options):
    result = office.within(**view).search(WHERE_BASED, top_k=50, explain=True, **options)
    assert ids(result)[0] == "falcon"
    assert "brandvold" not in ids(result)
    assert b"kassel" not in result.to_json().lower()


def test_a_hop_is_one_request_to_a_stored_template(office):
    fast, precise = (
        office.search(WHERE_BASED, strategy=strategy, explain=True).explanation["requests"]
        for strategy in ("fast", "precise")
    )
    hops = [
        request
        for request in precise
        if request["path"].endswith("/_search/template") and "-hop-" in request["body"]["id"]
    ]
    assert 2 <= len(hops) == len(precise) - len(fast) <= 3
    assert all(request["path"].endswith("/template") for request in precise)


def test_a_document_replaced_during_the_hops_is_not_quoted(retriever, monkeypatch):
    retriever.add(chained.documents())
    run_template, pending = Index.run_template, [Document("brandvold", "Brandvold Hydraulik GmbH has moved to Bremen.")]

    def replace_before_fetching(index, name, params):
        if name == "expansion" and pending:
            retriever.add([pending.pop()])
        return run_template(index, name, params)

    monkeypatch.setattr(Index, "run_template", replace_before_fetching)
    said = retriever.search(WHERE_BASED, strategy="precise").to_json()
    assert b"Bremen" in said
    assert b"Kassel" not in said


@pytest.mark.parametrize(
    ("question", "best"),
    [("RX-2291 solder", "recall"), ("Who approved the Orion budget?", "orion"), ("Kassel", "brandvold")],
)
def test_a_single_step_question_keeps_its_best_hit(office, question, best):
    assert ids(office.search(question))[0] == best


@pytest.mark.parametrize(
    "question",
    [
        "who is it",
        '"}} {{#x}} \\ Falcon',
        "?!",
        "冷却泵的供应商在哪里" * 20,
        " ".join(f"Name{number} Falcon" for number in range(200)),
    ],
    ids=["stop words", "template", "signs", "chinese", "long"],
)
def test_odd_questions_find_at_least_what_fast_finds(office, question):
    fast = office.search(question, strategy="fast", top_k=50)
    assert set(ids(fast)) <= set(ids(office.search(question, top_k=50)))


def test_nothing_to_start_from(office):
    assert office.search("zzyzx", mode="keyword").hits == []
    assert ids(office.search("", filter="team:orion")) == ["orion"]


def test_names_with_quotes_and_backslashes_stay_text(retriever):
    texts = ["The rig is run by O'Neil \"}} \\ {{x}} & Sons.", "O'Neil lives in Cork."]
    retriever.add(Document(str(number), text, 'a "title" \\') for number, text in enumerate(texts))
    assert set(ids(retriever.search("Where does the operator of the rig live?", strategy="precise"))) == {"0", "1"}


def test_a_period_outweighs_closer_wording(retriever):
    retriever.add(
        [
            Document("old", "The revenue of the pump business was 4 million.", created_at="2021-06-01"),
            Document("asked", "Pumps brought revenue of 5 million.", created_at="2023-06-01"),
            *chained.documents(),
        ]
    )
    question = "What was the revenue of the pump business in 2023?"
    assert [ids(retriever.search(question, strategy=one))[0] for one in ("fast", "precise")] == ["asked", "asked"]


def test_the_newer_of_two_equal_texts_comes_first(retriever):
    text = "The canteen opens at noon."
    retriever.add(Document(str(year), text, created_at=f"{year}-01-01") for year in (2019, 2025, 2022))
    result = retriever.search("When does the canteen open?", strategy="precise", now="2025-06-01T00:00:00Z")
    assert ids(result) == ["2025", "2022", "2019"]


def test_an_exact_code_beats_its_lookalikes(retriever):
    codes = ("KX-4471", "KX-4417", "KY-4417", "KX-4417-B")
    retriever.add(Document(code, f"The valve {code} is rated for ten bar.") for code in codes)
    assert ids(retriever.search("KX-4417 rating", strategy="precise"))[0] == "KX-4417"


def test_a_hop_leads_out_of_a_long_document(retriever):
    topics = ("payment", "delivery", "warranty", "liability", "inspection", "termination", "insurance", "disputes")
    clause = (
        "{}: the terms of {} for the cooling pumps of Project Falcon are agreed in writing between the buyer and the "
        "supplier, and apply for as long as the project runs, unless both sides agree on something else in good time."
    )
    clauses = [clause.format(topic.title(), topic) for topic in topics]
    party = (
        "The supplier of the cooling pumps for Project Falcon is Brandvold Hydraulik GmbH, which delivers them under "
        "the terms below and has accepted these terms by signing this contract on the day that is written at its end."
    )
    others = [document for document in chained.documents() if document.id in ("brandvold", "ingrid", "recall")]
    retriever.add([Document("contract", "\n\n".join([party, *clauses]), "scan_1.pdf"), *others])
    assert "brandvold" not in ids(retriever.search(WHERE_BASED, top_k=5))
    assert "brandvold" in ids(retriever.search(WHERE_BASED, top_k=5, strategy="precise"))
