"""add, upload, delete, text and paragraphs, with the faults of a cluster in the way."""

import orjson
import pytest
from folders import counts, found, ids, paragraphs
from hypothesis import given, settings
from hypothesis import strategies as st
from office import docx

from retriever import Document
from retriever.errors import InputError, NotFoundError

FRAGMENTS = [
    "\n",
    "\n\n",
    "\r\n",
    " ",
    "\t",
    "\f",
    "# Title",
    "| a | b |\n|-|-|\n",
    "```",
    "- item",
    "预算。",
    "A word. " * 40,
]
TEXTS = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=12), max_size=14).map("".join)


@pytest.fixture(scope="module")
def shared(make_shared_retriever):
    return make_shared_retriever()


@settings(max_examples=8)
@given(st.lists(TEXTS, min_size=4, max_size=8))
def test_any_text_comes_back_as_it_was_given(shared, texts):
    assert shared.add(Document(str(number), text) for number, text in enumerate(texts)).failed == []
    for number, text in enumerate(texts):
        assert shared.text(str(number)) == text
        stored = shared.paragraphs(str(number))
        assert [one.offset for one in stored] == list(range(len(stored)))
        assert all(text[one.start : one.end] == one.text for one in stored)


def test_a_shorter_version_leaves_no_tail_and_chunk_ids_outlive_edits(retriever):
    retriever.add([Document("a", paragraphs(*"abcdefgh", "zebra"))])
    before = retriever.paragraphs("a")
    report = retriever.add([Document("a", paragraphs("new", "c"))])
    after = retriever.paragraphs("a")
    assert (counts(report), report.embedded, len(before)) == ({"updated": 1}, 1, 9)
    assert after[1].chunk_id == before[2].chunk_id and after[0].chunk_id != before[0].chunk_id
    assert [found(retriever, "zebra", mode) for mode in ("keyword", "semantic", "hybrid_rrf")] == [[], [], []]
    assert counts(retriever.add([Document("a", paragraphs("new", "c"))])) == {"unchanged": 1}


def test_a_bad_document_stops_no_other_and_the_later_of_two_wins(retriever):
    bad = [Document(" ", "x"), Document("b", None), Document("c", "\ud800"), Document("d", "x", created_at="soon"), "e"]
    assert counts(retriever.add([Document("a", "One."), *bad, Document("a", "Two.")])) == {
        "added": 1,
        "updated": 1,
        "failed": 5,
    }
    assert retriever.text("a") == "Two."


def test_delete(retriever):
    assert counts(retriever.delete(["a"])) == {}
    retriever.add([Document("a", "A walrus."), Document("ab", "An otter.")])
    assert counts(retriever.delete(["a", "a", "missing"])) == {"removed": 1}
    assert ids(retriever) == ["ab"]
    with pytest.raises(NotFoundError):
        retriever.text("a")
    with pytest.raises(InputError, match="string"):
        retriever.delete([1])


def test_a_scoped_write_must_match_before_and_after(retriever):
    retriever.add([Document("theirs", "Theirs.", labels={"team": "b"})])
    team = retriever.within("team:a")
    mine = {"team": "a"}
    report = team.add([Document("mine", "Mine.", labels=mine), Document("theirs", "Taken.", labels=mine)])
    assert (counts(report), report.failed[0].name) == ({"added": 1, "failed": 1}, "theirs")
    assert counts(team.add([Document("mine", "Given away.", labels={"team": "b"})])) == {"failed": 1}
    assert counts(team.upload("a.md", b"Unlabelled.")) == {"failed": 1}
    assert counts(team.delete(["theirs", "mine"])) == {"removed": 1}
    with pytest.raises(InputError, match="cannot drop"):
        team.drop()
    assert (ids(retriever), retriever.text("theirs")) == (["theirs"], "Theirs.")


def test_upload(make_retriever):
    retriever = make_retriever(max_file_mb=0.01)
    assert counts(retriever.upload("..\\..\\notes/a.md", b"# Otters\n\nThey swim.", labels={"n": 1})) == {"added": 1}
    document = retriever.document("uploads/notes/a.md")
    assert (document.title, document.labels) == ("Otters", {"file_type": ["md"], "folder": ["notes"], "n": ["1"]})
    assert "no reader" in retriever.upload("a.exe", b"MZ").failed[0].reason
    assert "max_file_mb" in retriever.upload("notes/a.md", b"a " * 9000).failed[0].reason
    with pytest.raises(InputError, match="needs a name"):
        retriever.upload("../", b"x")
    assert found(retriever, "swim") == ["uploads/notes/a.md"]


def test_a_section_keeps_to_its_document_and_its_order(retriever):

    topics = [f"topic{number}" for number in range(9)] + ["zebra", "topic10", "topic11"]
    body = "".join(f"<p><r><t>{text}</t></r></p>" for text in paragraphs(*topics).split("\n\n"))
    retriever.upload("a.docx", docx(body))
    retriever.add([Document("a", paragraphs("ant", "walrus")), Document("b", paragraphs("bee", "cat"))])
    (section,) = retriever.search("walrus", mode="keyword", intents="without_intents").sections
    assert section.content == paragraphs("ant", "walrus")
    (section,) = retriever.search("zebra", mode="keyword", intents="without_intents").sections
    assert paragraphs("topic8", "zebra", "topic10") in section.content


def test_labels_add_no_fields_and_fix_no_type(retriever):
    many = {f"key{number}": number for number in range(1200)}
    report = retriever.add(Document(str(number), "Same.", labels={name: 1}) for number, name in enumerate(many))
    assert counts(report) == {"added": 1200}
    dues = [Document("a", "Rent.", labels={"due": "2025-02-01"}), Document("b", "Rent.", labels={"due": "soon"})]
    assert counts(retriever.add(dues)) == {"added": 2}
    assert (found(retriever, "Rent"), ids(retriever, "due:soon"), ids(retriever, "due < 2026-01-01")) == (
        ["a", "b"],
        ["b"],
        ["a"],
    )


def refuse_item(monkeypatch, retriever, word, status, times):
    """The cluster refuses, inside a 200, the paragraph that holds `word`, and never stores it."""
    connection, refusals = retriever.backend.connection, []
    request = connection.request

    def faulty(method, path, body=None, **params):
        if not path.endswith("_bulk") or word not in body or len(refusals) >= times:
            return request(method, path, body, **params)
        refusals.append(word)
        lines = body.splitlines(keepends=True)
        items = [b"".join(pair) for pair in zip(lines[::2], lines[1::2], strict=True)]
        place = next(place for place, item in enumerate(items) if word in item)
        action = orjson.loads(items.pop(place).splitlines()[0])
        reply = request(method, path, b"".join(items), **params)
        error = {"status": status, "error": {"type": "refused", "reason": "no room"}}
        reply["items"].insert(place, {name: target | error for name, target in action.items()})
        return reply | {"errors": True}

    monkeypatch.setattr(connection, "request", faulty)
    return refusals


def test_a_rejected_bulk_item_fails_its_document_alone(retriever, monkeypatch):
    retriever.add([Document("b", "An otter.")])
    refuse_item(monkeypatch, retriever, b"walrus", 400, times=9)
    report = retriever.add([Document("a", "Ant."), Document("b", paragraphs("seal", "walrus")), Document("c", "Cat.")])
    assert (counts(report), report.failed[0].name) == ({"added": 2, "failed": 1}, "b")
    assert "no room" in report.failed[0].reason
    assert (retriever.text("b"), found(retriever, "seal")) == ("An otter.", [])


def test_a_busy_bulk_item_is_sent_again(retriever, monkeypatch):
    refusals = refuse_item(monkeypatch, retriever, b"walrus", 429, times=1)
    words = ["ant", "bee", "walrus", "cat", "dog"]
    assert counts(retriever.add(Document(word, f"An animal: {word}.") for word in words)) == {"added": 5}
    hits = retriever.search("animal", mode="keyword", intents="without_intents").hits
    assert (sorted(hit.document_id for hit in hits), len(refusals)) == (sorted(words), 1)


def test_a_title_without_text_is_stored_and_reported(retriever):
    report = retriever.add([Document("stub", " \n", title="Budget"), Document("note", "The budget holds.")])
    assert (report.added, report.failed, [one.name for one in report.incomplete]) == (2, [], ["stub"])
