"""A folder's documents follow its files."""

import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from folders import counts, found, ids, paragraphs, write
from pdfs import make_pdf, scan

from retriever import Document, register_converter
from retriever.errors import InputError, NotFoundError
from retriever.ingest import files, folder, listing, pipeline, readers
from retriever.ingest.choices import FolderChoices, Selection


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"otter.md": paragraphs("otter", "river"), "sea/north/walrus.txt": "A walrus."})


@pytest.fixture
def opened(monkeypatch):
    """The files that were handed to a reader."""
    paths, read_files = [], folder.read_files

    def noting(tasks, timeout):
        tasks = list(tasks)
        paths.extend(task.path for task, _ in tasks)
        return read_files(tasks, timeout)

    monkeypatch.setattr(folder, "read_files", noting)
    return paths


@pytest.fixture
def converters(monkeypatch):
    monkeypatch.setattr(readers, "_converters", {})


def selected(root, **choices):
    return sorted(listing.list_folder(root, Selection(FolderChoices(**choices))).files)


def test_added_changed_moved_and_deleted_files_are_followed(retriever, docs, opened):
    assert counts(retriever.sync(docs)) == {"added": 2}
    walrus = retriever.document("docs/sea/north/walrus.txt")
    assert walrus.labels == {"file_type": ["txt"], "folder": ["sea", "sea/north"]}
    assert (walrus.source, walrus.size, walrus.created_at) == ("docs", 9, None)
    assert walrus.modified_at is not None

    opened.clear()
    assert counts(retriever.sync(docs)) == {"unchanged": 2}
    assert opened == []

    write(docs, {"otter.md": paragraphs("otter", "lake")})
    report = retriever.sync(docs)
    assert (counts(report), report.embedded) == ({"updated": 1, "unchanged": 1}, 1)

    (docs / "sea").rename(docs / "ocean")
    report = retriever.sync(docs)
    assert (counts(report), report.embedded) == ({"added": 1, "removed": 1, "unchanged": 1}, 0)

    (docs / "ocean/north/walrus.txt").unlink()
    assert counts(retriever.sync(docs)) == {"removed": 1, "unchanged": 1}
    assert [found(retriever, "walrus", mode) for mode in ("keyword", "semantic", "hybrid_rrf")] == [[], [], []]


def test_file_times_neither_hide_a_change_nor_fake_one(retriever, docs):
    file = docs / "sea/north/walrus.txt"
    os.utime(file, (1e9, 1e9))
    retriever.sync(docs)
    file.write_text("A beluga.")
    os.utime(file, (1e9, 1e9))
    assert counts(retriever.sync(docs)) == {"updated": 1, "unchanged": 1}

    version = retriever.document("docs/sea/north/walrus.txt").version
    file.chmod(0o600)
    assert counts(retriever.sync(docs)) == {"unchanged": 2}
    assert retriever.document("docs/sea/north/walrus.txt").version == version
    assert found(retriever, "beluga") == ["docs/sea/north/walrus.txt"]

    os.utime(file, (2e9, 2e9))
    report = retriever.sync(docs)
    assert (counts(report), report.embedded) == ({"unchanged": 2}, 0)
    assert retriever.document("docs/sea/north/walrus.txt").modified_at == datetime.fromtimestamp(2e9, UTC)


def test_a_file_that_fails_keeps_its_old_version_and_stops_no_other(make_retriever, docs):
    retriever = make_retriever(max_file_mb=0.1)
    retriever.sync(write(docs, {"seal.pdf": make_pdf("A seal sleeps.")}))
    broken = {"seal.pdf": b"%PDF-1.4 cut", "empty.docx": b"", "huge.txt": "a " * 60_000}
    report = retriever.sync(write(docs, broken | {"new.md": "A heron.", "tool.exe": b"MZ"}))
    reasons = {failure.name: failure.reason for failure in report.failed}
    assert (counts(report), report.skipped) == ({"added": 1, "unchanged": 2, "failed": 3}, 1)
    assert "damaged" in reasons["docs/seal.pdf"]
    assert "no text" in reasons["docs/empty.docx"]
    assert "max_file_mb" in reasons["docs/huge.txt"]
    assert found(retriever, "seal") == ["docs/seal.pdf"]


def test_an_emptied_note_loses_its_text(retriever, docs):
    retriever.sync(docs)
    report = retriever.sync(write(docs, {"otter.md": ""}))
    assert (counts(report), report.incomplete[0].reason) == ({"updated": 1, "unchanged": 1}, files.NO_TEXT)
    assert found(retriever, "otter") == []


@pytest.mark.slow
def test_a_crash_or_a_hang_costs_one_file(make_retriever, docs, converters):
    register_converter("crash", lambda data: os._exit(9))
    register_converter("hang", lambda data: time.sleep(600))
    report = make_retriever(read_timeout=8).sync(write(docs, {"a.crash": "x", "b.hang": "x"}))
    assert counts(report) == {"added": 2, "failed": 2}
    assert "crashed" in report.failed[0].reason and "8 seconds" in report.failed[1].reason


def test_a_part_not_read_is_reported_on_every_run_and_read_once_it_can_be(retriever, docs, opened, monkeypatch):
    monkeypatch.setattr(folder, "find_spec", lambda name: None)
    write(docs, {"notes.jsonl": '{"bird": "heron"}\n{"bird": \n{"bird": "crane"}\n'})
    first = retriever.sync(docs)
    opened.clear()
    second = retriever.sync(docs)
    assert [problem.name for problem in first.incomplete] == ["docs/notes.jsonl"]
    assert (second.incomplete, second.failed, opened) == (first.incomplete, [], [])

    monkeypatch.setattr(folder, "find_spec", lambda name: name)
    retriever.sync(docs)
    retriever.sync(docs)
    assert opened == ["notes.jsonl"]


def test_a_scanned_page_is_read_or_reported(retriever, tmp_path):
    report = retriever.sync(write(tmp_path, {"a.pdf": make_pdf("Typed text.", scan("The heron fishes."))}), "s")
    assert counts(report) == {"added": 1}
    assert ("heron" in retriever.text("s/a.pdf")) != any("page 2" in one.reason for one in report.incomplete)


def test_a_new_converter_reads_its_files_again(retriever, docs, converters):
    retriever.sync(docs)
    register_converter("txt", lambda data: data.decode().upper())
    assert counts(retriever.sync(docs)) == {"updated": 1, "unchanged": 1}
    assert retriever.text("docs/sea/north/walrus.txt") == "A WALRUS."


def test_failures_can_be_remembered_until_the_file_changes(retriever, docs, opened):
    first = retriever.sync(write(docs, {"bad.md": b"\0\1\2\xff" * 50}), retry_failed=False)
    opened.clear()
    assert retriever.sync(docs, retry_failed=False).failed == first.failed != []
    assert opened == []
    assert retriever.sync(docs).failed == first.failed
    assert opened == ["bad.md"]
    assert counts(retriever.sync(write(docs, {"bad.md": "Good."}), retry_failed=False)) == {"added": 1, "unchanged": 2}


def test_a_missing_or_empty_folder_prunes_nothing(retriever, docs):
    retriever.sync(docs)
    shutil.rmtree(docs)
    with pytest.raises(InputError, match="no file or folder"):
        retriever.sync(docs)
    (docs / "sea").mkdir(parents=True)
    report = retriever.sync(write(docs, {".DS_Store": "x"}))
    assert counts(report) == {"failed": 1}
    assert 'retriever delete --source "docs"' in report.failed[0].reason
    assert len(ids(retriever)) == 2


def test_an_unreadable_folder_prunes_nothing(retriever, docs, monkeypatch):
    retriever.sync(docs)
    scandir, locked = os.scandir, {str(docs / "sea")}

    def refusing(path):  # root can read any folder, whatever its mode
        if path in locked:
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    report = retriever.sync(docs)
    assert (counts(report), report.failed[0].name) == ({"unchanged": 1, "failed": 1}, "docs/sea")
    locked.add(str(docs))
    with pytest.raises(InputError, match="Permission denied"):
        retriever.sync(docs)
    assert len(ids(retriever)) == 2


def test_a_subfolder_that_is_no_longer_mounted_prunes_nothing(retriever, docs, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: path == str(docs / "sea"))
        retriever.sync(write(docs, {"sea/seal.md": "A seal."}))
        (docs / "sea/seal.md").unlink()
        assert counts(retriever.sync(docs)) == {"removed": 1, "unchanged": 2}
    shutil.rmtree(docs / "sea/north")
    report = retriever.sync(docs)
    assert (counts(report), report.failed[0].name) == ({"unchanged": 1, "failed": 1}, "docs/sea")


def test_only_what_this_root_wrote_and_this_run_covers_is_pruned(retriever, docs):
    retriever.sync(write(docs, {"keep.md": "Kept."}))
    retriever.add([Document("docs/added.md", "Added.", source="docs")])
    (docs / "otter.md").unlink()
    shutil.rmtree(docs / "sea")
    assert counts(retriever.sync(docs / "keep.md")) == {"unchanged": 1}
    assert counts(retriever.sync(docs, exclude=["sea/", "otter.md", "keep.md"])) == {}
    assert counts(retriever.sync(docs, include="*.txt")) == {"removed": 1}
    assert ids(retriever) == ["docs/added.md", "docs/keep.md", "docs/otter.md"]


def test_a_file_that_another_run_stored_meanwhile_is_not_pruned(retriever, docs):
    slow = folder.FolderSync(docs, None, None, retriever.settings, {})
    retriever.sync(write(docs, {"new/seal.md": "A seal."}))
    with retriever.writing() as writing:
        slow.run(writing)
    assert counts(writing.report) == {"unchanged": 2}


def test_hidden_files_lock_files_and_links_out_are_skipped(tmp_path):
    names = ["a.md", "B.PDF", ".env.md", ".git/x.md", ".notes/n.md", "~$a.docx", "drafts/d.md", "x/drafts/e.md"]
    root = write(tmp_path / "docs", dict.fromkeys(names, "x"))
    outside = write(tmp_path / "docs-private", {"secret.md": "x"})
    links = {"in.md": "a.md", "out.md": outside / "secret.md", "far": outside, "loop": root, "self.md": "self.md"}
    for name, target in (links | {"broken.md": "nothing"}).items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe.txt")
    assert selected(root) == ["B.PDF", "a.md", "drafts/d.md", "in.md", "x/drafts/e.md"]
    assert selected(root, include=["*.pdf", ".notes/"]) == [".notes/n.md", "B.PDF"]
    assert selected(root, include=["*.md"], exclude=["drafts"]) == ["a.md", "in.md"]
    assert selected(root, include=["./drafts"]) == ["drafts/d.md"]


def test_a_file_that_became_a_link_out_is_not_read(retriever, docs, tmp_path):
    retriever.sync(docs)
    (docs / "otter.md").unlink()
    (docs / "otter.md").symlink_to(write(tmp_path, {"secret.md": "A secret."}) / "secret.md")
    assert "link" in retriever.sync(docs).failed[0].reason
    assert "otter" in retriever.text("docs/otter.md")


def test_odd_names(retriever, tmp_path):
    names = ["a b#?%.md", "new\nline.md", '"q" [x] *.md', "报告.md", os.fsdecode(b"caf\xe9.md"), "-rf.md", "a\\b.md"]
    root = write(tmp_path / os.fsdecode(b"d\xf6cs\t"), dict.fromkeys(names, "Text."))
    assert counts(retriever.sync(root)) == {"added": 7}
    assert counts(retriever.sync(root)) == {"unchanged": 7}
    assert "d\\xf6cs/caf\\xe9.md" in ids(retriever)


def test_workers_share_a_folder(make_retriever, tmp_path):
    root = write(tmp_path / "docs", {f"{number}.md": f"Note {number}." for number in range(12)})
    retriever = make_retriever()

    def share(number):
        return make_retriever(retriever.collection).sync(root, part=(number, 3), labels={"team": "a"})

    with ThreadPoolExecutor(3) as pool:
        added = [report.added for report in pool.map(share, (1, 2, 3))]
    assert sum(added) == len(ids(retriever, "team:a")) == 12 and all(added)
    for number in range(6):
        (root / f"{number}.md").unlink()
    removed = [share(number).removed for number in (1, 2, 3)]
    assert sum(removed) == 6 > max(removed)


def test_an_interrupted_run_resumes(retriever, tmp_path, monkeypatch):
    monkeypatch.setattr(pipeline, "BATCH_DOCUMENTS", 2)
    root = write(tmp_path / "docs", {f"{number}.md": f"Note {number}." for number in range(10)})

    def interrupt(done, total):
        if done >= 7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        retriever.sync(root, on_progress=interrupt)
    heard = []
    report = retriever.sync(root, on_progress=lambda *progress: heard.append(progress))
    assert report.unchanged >= 4 and report.unchanged + report.added == 10 and report.embedded == report.added
    assert (heard[0], heard[-1]) == ((0, report.added), (report.added, report.added))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"exclud": ["a"]}, "Unknown choice exclud. Did you mean exclude"),
        ({"part": (0, 2)}, "from 1 to N"),
        ({"labels": {"a": {"b": 1}}}, "holds a dict"),
        ({"source": "a/b"}, "without a slash"),
        ({"source": " "}, "cannot name a source"),
        ({"fields": {"id": "key"}}, "text"),
        ({"path": ""}, "Give the path"),
        ({"path": "no such folder"}, "no file or folder"),
    ],
)
def test_a_refused_sync_leaves_no_collection(retriever, docs, arguments, message):
    with pytest.raises(InputError, match=message):
        retriever.sync(**{"path": docs} | arguments)
    with pytest.raises(NotFoundError, match="no collection"):
        retriever.search("otter")
