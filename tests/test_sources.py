"""A source keeps its root, labels and field map, and a scope binds what a sync does."""

import json

import pytest
from folders import counts, found, ids, write

from retriever.errors import InputError

FIELDS = {"id": "key", "text": "body", "labels": ["state"]}


@pytest.fixture
def docs(tmp_path):
    claims = "---\nTeam: own\nFolder: public\ntopic: fish\n---\nAn otter."
    return write(tmp_path / "one/docs", {"otter.md": claims, "sea/walrus.md": "A walrus."})


@pytest.fixture
def other_docs(tmp_path):
    return write(tmp_path / "two/docs", {"heron.md": "A heron.", "otter.md": "Another otter."})


def records(**bodies):
    return "\n".join(json.dumps({"key": key, "body": body, "state": "open"}) for key, body in bodies.items())


def test_labels_override_a_files_own_and_are_kept_when_omitted(retriever, docs):
    retriever.sync(docs, labels={"team": "a"})
    assert retriever.document("docs/otter.md").labels == {"topic": ["fish"], "file_type": ["md"], "team": ["a"]}
    assert counts(retriever.sync(write(docs, {"new.md": "New."}))) == {"added": 1, "unchanged": 2}
    assert len(ids(retriever, "team:a")) == 3

    report = retriever.sync(docs, labels={"team": "b"})
    assert (counts(report), report.embedded) == ({"updated": 3}, 0)
    assert ids(retriever, "team:a") == []
    retriever.sync(docs, labels={})
    assert ids(retriever, "team:*") == ["docs/otter.md"]


def test_another_root_is_refused_until_it_is_renamed_or_moved(retriever, docs, other_docs):
    retriever.sync(docs, labels={"team": "a"})
    for path in (other_docs, other_docs / "heron.md"):
        with pytest.raises(InputError, match="--source NAME.*--move"):
            retriever.sync(path)
    with pytest.raises(InputError, match="ignore case"):
        retriever.sync(other_docs, "Docs")
    assert counts(retriever.sync(other_docs, "birds")) == {"added": 2}

    moved = docs.rename(docs.with_name("moved"))
    (moved / "sea/walrus.md").unlink()
    report = retriever.sync(moved, "docs", move=True)
    assert (counts(report), report.embedded) == ({"unchanged": 1, "removed": 1}, 0)
    assert retriever.document("docs/otter.md").origin.root == str(moved)
    assert ids(retriever, "team:a") == ["docs/otter.md"]

    assert retriever.delete_source("docs").removed == 1
    assert counts(retriever.sync(other_docs)) == {"added": 2}
    assert ids(retriever, "team:a") == []


def test_a_file_and_then_its_folder(retriever, docs):
    assert counts(retriever.sync(docs / "otter.md", labels={"access": "hr"})) == {"added": 1}
    assert counts(retriever.sync(docs / "otter.md")) == {"unchanged": 1}
    assert counts(retriever.sync(docs)) == {"added": 1, "unchanged": 1}
    assert ids(retriever, "access:hr") == ["docs/otter.md"]
    retriever.sync(docs, labels={"access": "all"})
    assert counts(retriever.sync(docs)) == {"unchanged": 2}
    assert len(ids(retriever, "access:all")) == 2


def test_a_file_in_a_synced_folder_is_that_folders_document(retriever, docs):
    retriever.sync(docs, "zoo", labels={"access": "hr"})
    write(docs, {"sea/seal.md": "A seal.", "tool.exe": "x"})
    assert counts(retriever.sync(docs / "sea/seal.md", labels={"topic": "ice"})) == {"added": 1}
    assert ids(retriever, "access:hr topic:ice folder:sea") == ["zoo/sea/seal.md"]
    assert counts(retriever.sync(docs)) == {"added": 3}  # a folder is always called by its own name
    with pytest.raises(InputError, match="Name one"):
        retriever.sync(docs / "otter.md")
    assert "no reader" in retriever.sync(docs / "tool.exe", "zoo").failed[0].reason


def test_a_scoped_sync_keeps_to_its_scope(retriever, docs):
    team = retriever.within("team:a")
    assert counts(team.sync(docs, labels={"team": "b"})) == {"failed": 2}
    assert counts(team.sync(docs, labels={"team": "a"})) == {"added": 2}
    (docs / "sea/walrus.md").unlink()
    assert counts(team.sync(docs)) == {"unchanged": 1, "removed": 1}
    with pytest.raises(InputError, match="cannot change"):
        team.sync(docs, labels={"team": ["a", "b"]})


def test_a_scoped_sync_neither_sees_nor_harms_a_hidden_source(retriever, docs, other_docs):
    retriever.sync(docs, labels={"team": "a"})
    outsider = retriever.within("NOT team:a")
    report = outsider.sync(other_docs, move=True)
    assert counts(report) == {"added": 1, "failed": 1} and str(docs) not in str(report)
    (docs / "sea/walrus.md").unlink()
    assert counts(outsider.sync(write(docs, {"new.md": "New."}))) == {"failed": 2}
    assert outsider.delete_source("docs").removed == 1
    assert counts(retriever.sync(docs)) == {"added": 1, "unchanged": 1, "removed": 1}
    assert len(ids(retriever, "team:a")) == 2


def test_records_follow_their_file(retriever, tmp_path):
    root = write(tmp_path / "t", {"a.jsonl": records(A="An otter.", B="A walrus.", C="A seal."), "n.md": "A note."})
    assert counts(retriever.sync(root, fields=FIELDS)) == {"added": 4}
    assert ids(retriever, "state:open file_type:jsonl") == ["t/A", "t/B", "t/C"]
    assert counts(retriever.sync(root)) == {"unchanged": 4}

    write(root, {"a.jsonl": records(A="An otter."), "b.jsonl": records(B="A walrus.", D="A heron.")})
    report = retriever.sync(root)
    assert (counts(report), report.embedded) == ({"added": 1, "unchanged": 3, "removed": 1}, 1)
    (root / "a.jsonl").unlink()
    retriever.delete(["t/D"])
    assert counts(retriever.sync(root)) == {"added": 1, "unchanged": 2, "removed": 1}

    retriever.sync(root, reset=True)
    assert ids(retriever) == ["t/b.jsonl", "t/n.md"]


def test_records_that_fail_keep_their_documents(retriever, tmp_path):
    root = write(tmp_path / "t", {"a.jsonl": records(A="An otter.", B="A walrus.")})
    retriever.sync(root, fields=FIELDS)
    write(root, {"a.jsonl": records(A="An otter.") + '\n{"key": "B", ', "b.jsonl": records(A="An impostor.")})
    for _ in range(2):
        report = retriever.sync(root)
        assert counts(report) == {"unchanged": 1, "failed": 2}
        assert "Line 2" in report.failed[0].reason and "taken by a.jsonl" in report.failed[1].reason
    (root / "b.jsonl").unlink()
    assert counts(retriever.sync(write(root, {"a.jsonl": ""}))) == {"failed": 1}
    assert (found(retriever, "walrus"), found(retriever, "otter")) == (["t/B"], ["t/A"])


def test_each_file_can_have_a_field_map_of_its_own(retriever, tmp_path):
    root = write(tmp_path / "t", {"a.jsonl": records(A="An otter."), "b.csv": "name,note\nx,A seal.\ny,A heron.\n"})
    retriever.sync(root / "a.jsonl", fields=FIELDS)
    retriever.sync(root / "b.csv", fields={"text": "note"})
    assert counts(retriever.sync(root)) == {"unchanged": 3}
    assert counts(retriever.sync(write(root, {"b.csv": "name,note\nx,A seal.\n"}) / "b.csv"))["removed"] == 1
    assert ids(retriever) == ["t/A", "t/b.csv#1"]
