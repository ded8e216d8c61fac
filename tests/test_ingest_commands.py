"""retriever ingest, retriever delete and retriever search --in."""

import json
import os
import signal
import subprocess
import sys

import pytest
from folders import ids, write

from retriever.cli import main


@pytest.fixture
def docs(tmp_path):
    return write(tmp_path / "docs", {"otter.md": "An otter swims.", "sea/walrus.txt": "A walrus swims."})


@pytest.fixture
def run(retriever, cluster, monkeypatch, capsys):
    """Runs a command on the test's collection, and returns its exit code, output and messages."""
    for name, value in cluster.items():
        monkeypatch.setenv(f"RETRIEVER_{name.upper()}", str(value))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["retriever", *map(str, arguments), "-c", retriever.collection])
        with pytest.raises(SystemExit) as ending:
            main()
        return ending.value.code, *capsys.readouterr()

    return run


def test_ingest_reports_each_failure_and_goes_on(run, retriever, docs):
    write(docs, {"bad\x1b[2J.md": b"\0\1\2\xff" * 50, "drafts/x.md": "Draft."})
    code, output, messages = run("ingest", docs, "--label", "team=a", "--label", "team=b=c", "--exclude", "drafts")
    assert (code, output) == (1, "2 added, 0 updated, 0 unchanged, 0 removed, 1 failed. Paragraphs embedded: 2.\n")
    assert "3/3" in messages and "\nFailed: docs/bad [2J.md: " in messages
    assert len(ids(retriever, 'team:a team:"b=c"')) == 2
    code, output, messages = run("ingest", docs, "--include", "*.txt", "--json")
    assert (code, json.loads(output)["unchanged"], messages) == (0, 1, "")


def test_ingest_maps_fields(run, retriever, tmp_path):
    write(tmp_path, {"t.csv": "key,name,body,day,state\nA,Crane,It stalls.,01/02/2024,open\n"})
    flags = "--id-field key --title-field name --text-field body --date-field day --label-field state --day-first"
    assert run("ingest", tmp_path / "t.csv", "--source", "t", *flags.split())[0] == 0
    document = retriever.document("t/A")
    assert (document.title, document.created_at.month, document.labels["state"]) == ("Crane", 2, ["open"])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--label", "team"], "NAME=VALUE"),
        (["--part", "2"], "I/N"),
        (["--part", "3/2"], "from 1 to N"),
        (["--id-field", "key"], "--text-field"),
        (["--from-index", "tickets"], "or else"),
        (["missing"], "no file or folder missing"),
    ],
)
def test_a_wrong_flag_is_explained(run, docs, flags, message):
    code, _, messages = run("ingest", docs, *flags)
    assert code == 2 and message in messages


def test_delete(run, retriever, docs):
    retriever.sync(write(docs, {"a.md": "A.", "b.md": "B."}))
    assert run("delete", "docs/a.md")[:2] == (0, "1 removed.\n")
    code, _, messages = run("delete", "docs/a.md")
    assert code == 1 and "no such document" in messages
    assert run("delete", "--filter", " ")[0] == 2
    assert run("delete", "--filter", "folder:sea", "--yes")[:2] == (0, "1 removed.\n")
    assert run("delete", "--source", "docs")[:2] == (0, "2 removed.\n")
    assert run("delete", "--all", "--yes")[0] == 0
    assert "no collection" in run("delete", "docs/b.md")[2]


def test_search_in_covers_only_its_path_and_is_quiet_the_second_time(run, retriever, docs):
    def search(path):
        code, output, messages = run("search", "swims", "--in", path, "--json", "--intents", "without_intents")
        return code, sorted(hit["document_id"] for hit in json.loads(output)["hits"]), messages

    retriever.upload("seal.md", b"A seal swims.")
    assert search(docs)[:2] == (0, ["docs/otter.md", "docs/sea/walrus.txt"])
    assert search(docs) == (0, ["docs/otter.md", "docs/sea/walrus.txt"], "")
    assert search(docs / "sea/walrus.txt") == (0, ["docs/sea/walrus.txt"], "")


def test_search_in_says_when_nothing_can_be_read(run, tmp_path):
    code, _, messages = run("search", "x", "--in", write(tmp_path, {"tool.exe": "x"}))
    assert code == 2 and "holds no file of a type" in messages
    code, _, messages = run("search", "x", "--in", write(tmp_path, {"bad.md": b"\0\1\2\xff" * 50}))
    assert code == 1 and "bad.md" in messages and "nothing to search" in messages


@pytest.mark.slow
def test_watch_follows_changes(run, retriever, docs):
    command = [sys.executable, "-c", "from retriever.cli import main; main()", "ingest", docs, "--watch", "--json"]
    with subprocess.Popen([*command, "-c", retriever.collection], stdout=subprocess.PIPE) as watcher:
        try:
            assert json.loads(watcher.stdout.readline())["added"] == 2
            write(docs, {"new/seal.md": "A seal."})
            assert json.loads(watcher.stdout.readline())["added"] == 1
            write(docs, {os.fsdecode(b"caf\xe9.md"): "A name that is not UTF-8."})
            assert json.loads(watcher.stdout.readline())["added"] == 1
            (docs / "otter.md").unlink()
            assert json.loads(watcher.stdout.readline())["removed"] == 1
            watcher.send_signal(signal.SIGINT)
            assert watcher.wait(60) == 130
        finally:
            watcher.kill()
    assert ids(retriever) == ["docs/caf\\xe9.md", "docs/new/seal.md", "docs/sea/walrus.txt"]
