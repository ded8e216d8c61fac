import gzip
import json
import math
import sys
import uuid
from dataclasses import replace
from types import SimpleNamespace

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from retriever import Document, Retriever
from retriever.cli.evaluate import evaluate, parse_options
from retriever.errors import InputError, ReadError
from retriever.evaluation import CorpusDocument, LabelledSet, Question, index_set, load_set, score

CORPUS = [
    {"id": "bees", "title": "Hives", "text": "Worker bees fan their wings to cool the hive in summer."},
    {"id": "tides", "title": "Coasts", "text": "Spring tides come when the sun and the moon pull in line."},
    {"id": "bread", "title": "Baking", "text": "Sourdough rises because wild yeast ferments the flour."},
]
QUESTIONS = [
    {"id": "q1", "text": "How do bees cool the hive?", "relevant": {"bees": 1}},
    {
        "id": "q2",
        "text": "Why does sourdough rise?",
        "relevant": {"bread": 1},
        "spans": [{"doc": "bread", "start": 24, "end": 53}],
    },
]


def write_set(folder, corpus=CORPUS, questions=QUESTIONS, suffix=".jsonl"):
    folder.mkdir(exist_ok=True)
    for stem, rows in (("corpus", corpus), ("queries", questions)):
        data = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows).encode()
        (folder / f"{stem}{suffix}").write_bytes(gzip.compress(data) if suffix.endswith(".gz") else data)
    return folder


def write_beir(folder, **splits):
    corpus = [{"_id": row["id"], "title": "", "text": row["text"], "metadata": {}} for row in CORPUS]
    write_set(folder, corpus, [{"_id": 1, "text": "bees"}, {"_id": 2, "text": "tides"}])
    (folder / "qrels").mkdir()
    for split, lines in splits.items():
        (folder / "qrels" / f"{split}.tsv").write_text("query-id\tcorpus-id\tscore\n" + lines)
    return folder


def result(hits=(), sections=()):
    return SimpleNamespace(
        hits=[SimpleNamespace(document_id=name) for name in hits],
        sections=[
            SimpleNamespace(document_id=name, start=start, end=end, pages=pages)
            for name, start, end, *pages in sections
        ],
    )


def score_one(found, **labels):
    return score(LabelledSet("one", [], [Question(id="q", text="?", **labels)]), lambda _: found)


@pytest.mark.parametrize("suffix", [".jsonl", ".jsonl.gz"])
def test_a_set_loads_without_its_unanswerable_questions(tmp_path, suffix):
    unanswerable = [
        {"id": "q3", "text": "Who?", "relevant": {"bees": 1}, "type": "adversarial"},
        {"id": "q4", "text": "When?", "relevant": {"bees": 0}},
    ]
    corpus = [*CORPUS, {"id": 7, "text": "one\u2028line"}]
    dataset = load_set(write_set(tmp_path / "My Set.v2", corpus, QUESTIONS + unanswerable, suffix))
    assert [question.id for question in dataset.questions] == ["q1", "q2"]
    assert [document.id for document in dataset.documents] == ["bees", "tides", "bread", "7"]
    assert dataset.collection == "eval-my-set-v2"


def test_beir_uses_the_test_split_and_its_questions_only(tmp_path):
    dataset = load_set(write_beir(tmp_path, train="1\tbees\t1\n", test="2\ttides\t2\n2\tbread\t0\n"))
    assert [(question.text, question.relevant) for question in dataset.questions] == [
        ("tides", {"tides": 2, "bread": 0})
    ]


@pytest.mark.parametrize(
    ("splits", "message"),
    [({"test": "1 bees 1\n"}, "line 2"), ({"a": "", "b": ""}, "test.tsv"), ({"test": "9\tbees\t1\n"}, "No question")],
)
def test_bad_beir_judgements_are_refused(tmp_path, splits, message):
    with pytest.raises(InputError, match=message):
        load_set(write_beir(tmp_path, **splits))


@pytest.mark.parametrize(
    ("corpus", "labels", "message"),
    [
        ([{"text": "x"}], {}, "corpus.jsonl, line 1: fix id"),
        ([{"id": "bees"}], {}, "either text or file"),
        ([{"id": "bees", "file": "gone.pdf"}], {}, "gone.pdf, which is no file"),
        (CORPUS + CORPUS[:1], {}, "2 rows with the id 'bees'"),
        (CORPUS, {}, "No question"),
        (CORPUS, {"relevant": ["bees"]}, "queries.jsonl, line 1: fix relevant"),
        (CORPUS, {"relevant": {"wasps": 1}}, "'wasps', which is not in the corpus"),
        (CORPUS, {"spans": [{"doc": "bees", "start": 5, "end": 5}]}, "greater than start"),
        (CORPUS, {"spans": [{"doc": "bees", "start": 0, "end": 999}]}, "ends at 999"),
        (CORPUS, {"pages": [{"doc": "bees", "page": 0}]}, "fix pages.0.page"),
    ],
)
def test_a_faulty_set_is_refused_with_its_cause(tmp_path, corpus, labels, message):
    with pytest.raises(InputError, match=message):
        load_set(write_set(tmp_path, corpus, [{"id": "q", "text": "?", **labels}]))


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("other.jsonl", b"", "no corpus.jsonl"),
        ("corpus.jsonl", b"\n{", "line 2"),
        ("corpus.jsonl", b"\xff\xfe", "UTF-8"),
        ("corpus.jsonl.gz", b"plain", "Cannot read"),
        ("corpus.jsonl.gz", gzip.compress(b"{}", mtime=0)[:-6], "Cannot read"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, data, message):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_set(tmp_path)


def test_documents_rank_by_their_first_hit():
    scores = score_one(result("xxxayxzwb"), relevant={"a": 2, "b": 1})
    assert scores["Recall@5"] == 50
    ideal = 2 + 1 / math.log2(3)
    assert scores["nDCG@10"] == pytest.approx(100 * (2 / math.log2(3) + 1 / math.log2(7)) / ideal)


def test_a_question_without_results_counts_as_zero():
    labels = {"relevant": {"a": 1}, "spans": [{"doc": "a", "start": 0, "end": 9}], "pages": [{"doc": "a", "page": 1}]}
    dataset = LabelledSet("two", [], [Question(id=text, text=text, **labels) for text in ("found", "lost")])
    scores = score(dataset, lambda text: result("a", [("a", 0, 9, 1)]) if text == "found" else result())
    assert scores.pop("median_ms") >= 0
    assert scores.pop("questions") == 2
    assert scores == dict.fromkeys(["nDCG@10", "Recall@5", "evidence@4000", "evidence@16000", "evidence_page"], 50)


@pytest.mark.parametrize(("section", "share"), [(("a", 0, 9, 2, 3), 100), (("a", 0, 9, 2), 0), (("b", 0, 9, 3), 0)])
def test_pages_alone_give_only_the_page_measure(section, share):
    scores = score_one(result(sections=[section]), pages=[{"doc": "a", "page": 3}])
    assert set(scores) == {"evidence_page", "median_ms", "questions"}
    assert scores["evidence_page"] == share


ranges = st.builds(
    lambda name, start, length: (name, start, start + length),
    st.sampled_from("ab"),
    st.integers(0, 5000),
    st.integers(1, 6000),
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(ranges, min_size=1, max_size=3), st.lists(ranges, max_size=6))
def test_evidence_recall_equals_counting_characters(spans, sections):
    def characters(some):
        return [(name, place) for name, start, end in some for place in range(start, end)]

    labels = [{"doc": name, "start": start, "end": end} for name, start, end in spans]
    scores = score_one(result(sections=sections), spans=labels)
    evidence = set(characters(spans))
    for budget in (4000, 16000):
        found = evidence & set(characters(sections)[:budget])
        assert scores[f"evidence@{budget}"] == pytest.approx(100 * len(found) / len(evidence))


def test_a_limit_takes_the_same_sample_each_time():
    dataset = LabelledSet("many", [], [Question(id=n, text=str(n), relevant={"a": 1}) for n in range(100)])
    assert dataset.sample(10) == dataset.sample(30)[:10] != dataset.questions[:10]
    assert score(dataset, lambda _: result(), limit=10)["questions"] == 10
    assert score(dataset, lambda _: result(), limit=500)["questions"] == 100
    with pytest.raises(InputError, match="1 or more"):
        dataset.sample(0)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pytrec_eval", None)
    with pytest.raises(InputError, match="eval extra"):
        score_one(result(), relevant={"a": 1})


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", {}),
        ("strategy=precise, top_k=5,expand=false", {"strategy": "precise", "top_k": 5, "expand": False}),
        ('filter=city:"Bern, CH" size>=3,mode=keyword', {"filter": 'city:"Bern, CH" size>=3', "mode": "keyword"}),
        ('filter="two words",main_entity=1984', {"filter": '"two words"', "main_entity": "1984"}),
        ('sources=["a","b"],min_similarity=0.1', {"sources": ["a", "b"], "min_similarity": 0.1}),
        ('{"top_k": 3}', {"top_k": 3}),
    ],
)
def test_options_are_read(text, options):
    assert parse_options(text) == options


@pytest.mark.parametrize(
    ("text", "message"), [("precise", "name=value"), ("{top_k", "JSON"), ("topk=3", "top_k"), ("top_k=0", "top_k")]
)
def test_bad_options_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_options(text)


@pytest.fixture
def folder(tmp_path):
    return write_set(tmp_path / uuid.uuid4().hex)


@pytest.fixture
def own(folder):
    """The collection of the set in `folder`."""
    retriever = Retriever(collection=f"eval-{folder.name}")
    yield retriever
    retriever.drop()
    retriever.close()


def test_files_keep_their_labels_and_are_scored_by_the_sets_ids(folder, own):
    corpus = []
    for row in CORPUS:
        (folder / row["id"]).mkdir()
        (folder / row["id"] / "notes.txt").write_text(row["text"])
        corpus.append({"id": row["id"], "file": f"{row['id']}/notes.txt", "labels": {"topic": [row["title"]]}})
    dataset = load_set(write_set(folder, corpus))
    index_set(own, dataset)
    assert sorted(document.labels["topic"] for document in own.documents()) == [["Baking"], ["Coasts"], ["Hives"]]
    scores = score(dataset, own.search)
    assert (scores["nDCG@10"], scores["evidence@4000"]) == (100, 100)


def test_indexing_follows_the_set_and_spares_other_documents(folder, own):
    own.add([Document(id="mine", text="My own notes on gardening.")])
    dataset = load_set(folder)
    index_set(own, dataset)
    index_set(own, replace(dataset, documents=dataset.documents[:1]))
    assert sorted(document.id for document in own.documents()) == ["bees", "mine"]
    with pytest.raises(InputError, match="would replace"):
        index_set(own, replace(dataset, documents=[CorpusDocument(id="mine", text="Other words.")]))
    assert own.text("mine") == "My own notes on gardening."


@pytest.mark.parametrize("name", ["broken.pdf", "unknown.xyz"])
def test_a_document_that_cannot_be_indexed_stops_the_run(folder, own, name):
    (folder / name).write_bytes(b"\x00\x01 nothing readable")
    with pytest.raises(ReadError, match=name):
        index_set(own, load_set(write_set(folder, [*CORPUS, {"id": "bad", "file": name}])))


def test_the_command_compares_two_configurations(folder, own):
    app = typer.Typer()
    app.command()(evaluate)
    arguments = [str(folder), "--options", "mode=keyword", "--against", "filter=$title:Hives"]

    report = json.loads(CliRunner().invoke(app, [*arguments, "--json"], catch_exceptions=False).stdout)
    assert report["collection"] == own.collection
    assert report["runs"][0]["options"] == {"top_k": 50, "mode": "keyword"}
    assert [run["scores"]["Recall@5"] for run in report["runs"]] == [100, 50]

    table = CliRunner().invoke(app, arguments, catch_exceptions=False).stdout
    assert ["Recall@5", "100.0", "50.0", "-50.0"] in [line.split() for line in table.splitlines()]
