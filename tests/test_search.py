"""Legs, fusion, filters and scopes on a real node."""

import asyncio
import json
import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from retriever import Document, QuerySyntaxError
from retriever.errors import InputError, NotFoundError
from retriever.search.request import Request
from retriever.settings import load_settings

MODES = ["keyword", "semantic", "hybrid_rrf"]
SUBJECTS = ["pump", "valve", "boiler", "ferry", "orchard", "violin", "glacier", "ledger", "harbour", "kiln", "loom"]
ACTIONS = ["inspected", "repaired", "painted", "measured", "sold", "cleaned", "insured", "moved", "sketched"]
PEOPLE = ["the night crew", "an apprentice", "the owner", "two surveyors", "a contractor", "the council"]


def ids(result):
    return list(dict.fromkeys(hit.document_id for hit in result.hits))


def notes(count, seed=0):
    chance = random.Random(seed)
    sentence = lambda: f"The {chance.choice(SUBJECTS)} was {chance.choice(ACTIONS)} by {chance.choice(PEOPLE)}."  # noqa: E731
    return [Document(f"n{n}", " ".join(sentence() for _ in range(1 + n % 9)) + " So." * (n // 9)) for n in range(count)]


@pytest.fixture(scope="module")
def office(make_shared_retriever):
    retriever = make_shared_retriever()
    report = retriever.add(
        [
            Document("hr", "Annual leave is 25 days for all staff.", source="People", labels={"tag": "hr"}),
            Document("it", "Leave the server running overnight.", source="tech", labels={"tag": "it"}),
            Document("car", "Car repair takes two days at the garage.", labels={"tag": "x"}),
            Document("cake", "The cake needs flour and sugar.", labels={"tag": "x"}),
            Document("reset", "Reset password"),
            Document("path", "The database is configured in etc/app/db.yml on each host."),
            Document("near-path", "The app has a db. Keep yml files etc. The app db yml etc are listed."),
            Document("mail", "Write to help.desk@example.org with questions."),
            Document("cpp", "The C++ guide covers templates."),
            Document("c", "The C guide covers pointers."),
            Document("zh", "明年的预算已经批准"),
            Document("ja", "来年の出張計画は承認されました"),
            Document("accents", "The café in Zürich was renovating its terraces."),
            Document("band", "The Who played on."),
            *(Document(f"KX-{n}", f"Part KX-{n} is a steel bracket for the conveyor.") for n in range(4400, 4450)),
        ]
    )
    assert not report.failed
    return retriever


@pytest.fixture(scope="module")
def hundred(make_shared_retriever):
    retriever = make_shared_retriever()
    retriever.add(notes(100))
    return retriever


@pytest.mark.parametrize("mode", MODES)
def test_a_filter_binds_every_leg(office, mode):
    assert ids(office.search("annual leave", filter="tag:hr", mode=mode)) == ["hr"]
    assert ids(office.search("annual leave", filter="tag:nothing", mode=mode)) == []


def test_a_filter_keeps_the_vector_leg(office):
    result = office.search("automobile", filter="tag:x")
    assert ids(result)[0] == "car"
    assert result.hits[0].legs == ["semantic"]


def test_a_misspelt_option_is_an_error(office):
    with pytest.raises(InputError, match="Did you mean filter"):
        office.search("leave", filtr="tag:hr")


def test_the_threshold_is_a_cosine(office):
    result = office.search("reset password", min_similarity=0.5)
    assert ids(result) == ["reset"]
    assert not result.warnings


def test_a_threshold_that_leaves_nothing_warns(office):
    result = office.search("medieval falconry", mode="semantic", min_similarity=0.9)
    assert result.hits == result.sections == []
    assert "min_similarity" in result.warnings[0]


def test_sources_ignore_case_and_none_given_is_nothing(office):
    assert ids(office.search("leave", sources=["people"])) == ["hr"]
    assert ids(office.search("leave", sources=[])) == []


@pytest.mark.parametrize("mode", ["keyword", "hybrid_rrf"])
@pytest.mark.parametrize(
    ("question", "expected"),
    [
        *((f"KX-{n}", f"KX-{n}") for n in (4400, 4417, 4441, 4449)),
        ("4417", "KX-4417"),
        ("kx-4423", "KX-4423"),
        ("What is the KX-4431 made of, and which machine on the shop floor does the steel bracket fit?", "KX-4431"),
        ("etc/app/db.yml", "path"),
        ("help.desk@example.org", "mail"),
        ("C++ guide", "cpp"),
        ("预算", "zh"),
        ("出張", "ja"),
        ("cafe zurich renovated terrace", "accents"),
        ("The Who", "band"),
    ],
)
def test_the_exact_form_ranks_first(office, mode, question, expected):
    assert ids(office.search(question, mode=mode))[0] == expected


@pytest.mark.parametrize("question", ["C++ (guide", '"guide', "?", '\\"}} {{#x}}', "a\x00b\ud800", "AND", "tag:", "*"])
def test_a_question_is_never_syntax(office, question):
    assert office.search(question, filter="tag:hr", min_similarity="off").hits[0].document_id == "hr"


def test_with_syntax_fields_filter_and_words_rank(office):
    assert ids(office.search("leave tag:it", syntax=True)) == ["it"]
    assert ids(office.search("tag:x", syntax=True)) in (["car", "cake"], ["cake", "car"])
    with pytest.raises(QuerySyntaxError):
        office.search("C++ (guide", syntax=True)


@pytest.mark.parametrize("question", ["", "  ", "x" * 4001, None])
def test_an_unusable_question_is_refused(office, question):
    with pytest.raises(InputError):
        office.search(question)


@pytest.mark.parametrize(
    "padding", ["the " * 990, "".join(map(chr, range(0x5000, 0x5F00))), " ".join(f"z{n}" for n in range(800))], ids=len
)
def test_a_question_at_the_limit_is_answered(office, padding):
    assert "hr" in ids(office.search(f"annual leave {padding}"))


@pytest.mark.parametrize("period", ["2023", "FY2023", "2023-03-31", "2023Q4"])
def test_a_period_is_no_identifier(retriever, period):
    retriever.add([Document("a", f"Revenue rose in {period}.")])
    assert "exact" not in retriever.search(f"revenue {period}").hits[0].legs


def test_an_unknown_label_warns(office):
    assert office.search("leave", filter="tga:hr", mode="keyword").warnings == [
        "No document has the label 'tga'. Check its spelling."
    ]
    assert office.search("leave", filter="tag:none", mode="keyword").warnings == []


def test_a_missing_collection_is_an_error(retriever):
    with pytest.raises(NotFoundError, match="no collection"):
        retriever.search("anything")
    assert list(retriever.documents()) == []


def test_german_compounds_are_found_by_their_parts(make_retriever):
    german = make_retriever(language="german")
    german.add([Document("a", "Die Reisekostenabrechnung ist fällig."), Document("b", "Die Häuser sind alt.")])
    assert ids(german.search("Abrechnung", mode="keyword")) == ["a"]
    assert ids(german.search("Haus", mode="keyword")) == ["b"]


def test_a_search_takes_two_requests_and_explains_them(office):
    result = office.search("annual leave", intents="without_intents", explain=True)
    assert result.stats["requests"] == len(result.explanation["requests"]) == 2
    legs = result.explanation["hits"][0]["legs"]
    assert legs["keyword"]["rank"] == legs["semantic"]["rank"] == 1
    assert json.loads(result.to_json())["hits"][0]["document_id"] == "hr"


def test_asearch_gives_the_same(office):
    assert asyncio.run(office.asearch("annual leave")).hits == office.search("annual leave").hits


def test_the_top_three_start_the_top_ten(hundred):
    for subject in SUBJECTS:
        question = f"who repaired the {subject}"
        assert hundred.search(question, top_k=3).hits == hundred.search(question, top_k=10).hits[:3]


@pytest.mark.parametrize("intents", ["without_intents", "optional"])
def test_native_and_python_fusion_agree(hundred, intents):
    native_here = hundred.backend.index().collection.native_fusion
    for subject, action in zip(SUBJECTS, ACTIONS, strict=False):
        question = f"which {subject} did the owner have {action}"
        usual, python = (hundred.search(question, intents=intents, fusion=way) for way in ("auto", "python"))
        assert (usual.stats["fusion"], python.stats["fusion"]) == ("native" if native_here else "python", "python")
        assert [(hit.chunk_id, hit.legs) for hit in usual.hits] == [(hit.chunk_id, hit.legs) for hit in python.hits]
        assert [hit.score for hit in usual.hits] == pytest.approx([hit.score for hit in python.hits], abs=2e-6)


@pytest.mark.parametrize("options", [{"sources": ["a\ud800"]}, {"facet_filter": {"a": ["\ud800"]}}])
def test_broken_unicode_in_a_list_is_refused_by_name(hundred, options):
    with pytest.raises(InputError, match=f"Bad option {next(iter(options))}"):
        hundred.search("pump", **options)


def test_a_failed_search_leaves_no_model_running(hundred, monkeypatch):
    """A process that exited under it would abort."""
    finished = []
    monkeypatch.setattr(Request, "vector", lambda *_: finished.append(time.sleep(0.3)))
    with pytest.raises(InputError):
        hundred.search("pump", intents="optional", date_range="2020-01-01/2019-01-01")
    assert finished


def test_three_shards_get_the_fusion_of_their_whole_legs(make_retriever):
    sharded = make_retriever(shards=3)
    sharded.add(notes(100))
    question, plain = "which boiler did the owner have repaired", {"intents": "without_intents", "top_k": 50}
    expected = {}
    for mode in ("keyword", "semantic"):
        for hit in sharded.search(question, mode=mode, **plain).hits:
            expected[hit.chunk_id] = expected.get(hit.chunk_id, 0) + 1 / (10 + hit.rank)
    hits = sharded.search(question, **plain).hits
    assert [hit.score for hit in hits] == pytest.approx(sorted(expected.values(), reverse=True)[:50], abs=2e-6)
    assert [hit.score for hit in hits] == pytest.approx([expected[hit.chunk_id] for hit in hits], abs=2e-6)


def test_three_of_five_thousand_paragraphs_pass(retriever):
    # Seventy distinct paragraphs, so that the model has little to do.
    filler = [f"Pump {n} moves water through the cooling circuit. " * 5 for n in range(70)]
    retriever.add(Document(f"a{n}", "\n\n".join(filler[n % 20 :][:50]), labels={"room": "A"}) for n in range(100))
    far = ["Violins are glued; a pump is no help.", "Her pump shoes suit the dress.", "Pump up the jam, he sang."]
    retriever.add(Document(f"b{n}", text, labels={"room": "B"}) for n, text in enumerate(far))
    assert sum(document.paragraph_count for document in retriever.documents()) == 5003
    for mode in MODES:
        options = {"mode": mode, "min_similarity": "off", "top_k": 3}
        assert sorted(ids(retriever.search("water pump", filter="room:B", **options))) == ["b0", "b1", "b2"]
        assert sorted(ids(retriever.within("room:B").search("water pump", **options))) == ["b0", "b1", "b2"]
        assert retriever.search("water pump", filter="room:C", **options).sections == []


@pytest.mark.parametrize("escape", ["tag:it", "tag:hr OR tag:it", "NOT tag:hr", "tag:*"])
def test_no_filter_widens_a_scope(office, escape):
    scoped = office.within("tag:hr")
    assert set(ids(scoped.search("leave the server", filter=escape))) <= {"hr"}
    assert set(ids(scoped.search("leave the server", facet_filter=escape))) == {"hr"}
    assert {document.id for document in scoped.documents(escape)} <= {"hr"}


def test_a_hidden_document_is_a_missing_one(office):
    for view in (office.within("tag:hr"), office.within(allow=lambda document: document.id == "hr")):
        assert [document.id for document in view.documents()] == ["hr"]
        for read in (view.text, view.paragraphs, view.document):
            with pytest.raises(NotFoundError, match="There is no document 'it'"):
                read("it")
        with pytest.raises(InputError):
            view.drop()


def test_a_scope_cannot_open_by_mistake(office, make_shared_retriever):
    with pytest.raises(InputError, match="declared_labels"):
        office.within("NOT secert:yes").search("leave")
    assert (
        make_shared_retriever(office.collection, scope="NOT secret:yes", declared_labels=["Secret"])
        .search("leave")
        .hits
    )
    for scope in ("", "$offset < 3", "leave"):
        with pytest.raises(QuerySyntaxError):
            office.within(scope)


def test_a_variable_that_came_out_empty_does_not_lift_the_scope(monkeypatch):
    monkeypatch.setenv("RETRIEVER_SCOPE", "")
    with pytest.raises(InputError, match="RETRIEVER_SCOPE is empty"):
        load_settings()


def test_a_synonym_rule_in_a_variable_stays_whole(monkeypatch):
    monkeypatch.setenv("RETRIEVER_SYNONYMS", "car, automobile")
    assert load_settings().synonyms == ["car, automobile"]


def test_now_does_not_shift_a_scope(retriever):
    today = datetime.now(UTC)
    retriever.add(
        [Document("new", "Budget notes.", created_at=today), Document("old", "Budget.", created_at="2001-01-05")]
    )
    scoped = retriever.within("$item_created_at >= now-7d")
    assert ids(scoped.search("budget", now=datetime(2001, 1, 6))) == ["new"]
    assert [document.id for document in scoped.documents(now=today - timedelta(days=9000))] == ["new"]
