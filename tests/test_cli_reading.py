"""`retriever documents`, `read`, `grep` and `summarize`."""

import json

import pytest
from typer.testing import CliRunner

from retriever import Document
from retriever.cli import app
from retriever.errors import NotFoundError

LONG = "\n\n".join(f"Entry {n:03} of the log is long enough to stand alone. " + "It goes on. " * 6 for n in range(230))


@pytest.fixture(scope="module")
def run(make_shared_retriever, cluster):
    library = make_shared_retriever()
    alarm = Document("alarm", "# Alarm\n\nThe bell \x1b[31mrings.", "The alarm", "site", "2024-05-01", {"floor": 2})
    library.add([alarm, Document("log", LONG)])
    environment = {f"RETRIEVER_{name.upper()}": str(value) for name, value in cluster.items()}
    return lambda *words: CliRunner().invoke(app, [*words, "-c", library.collection], env=environment)


def test_documents_are_listed_and_filtered(run):
    assert run("documents").stdout.splitlines() == [
        "alarm\t2024-05-01\t1 paragraph\tThe alarm",
        "log\t-\t230 paragraphs\t",
    ]
    for narrowing in (["--filter", "floor>1"], ["--source", "site"], ["bell"], ["--limit", "1"]):
        assert [one["document_id"] for one in json.loads(run("documents", *narrowing, "--json").stdout)] == ["alarm"]


def test_read_prints_a_whole_document_or_a_part(run):
    assert run("read", "log").stdout.split() == LONG.split()
    assert run("read", "log", "--offset", "7", "--limit", "2").stdout.count("Entry") == 2
    assert run("read", "alarm", "--outline").stdout == "0\tAlarm\n"
    error = run("read", "alrm").exception
    assert isinstance(error, NotFoundError) and 'Did you mean "alarm"' in str(error)


def test_grep_prints_every_match_and_fails_without_one(run):
    assert len(run("grep", "OF THE LOG").stdout.splitlines()) == 230
    assert run("grep", "try 12", "--limit", "3").stdout.startswith("log, offset 120: Entry 120")
    missed = run("grep", "bell", "--filter", "floor:3", "--json")
    assert (missed.exit_code, json.loads(missed.stdout)) == (1, [])


def test_summarize_takes_a_document_or_a_topic(run):
    assert len(json.loads(run("summarize", "log", "--summary-clusters", "2", "--json").stdout)) == 3
    assert "alarm, offset 0" in run("summarize", "--topic", "ringing bells").stdout


def test_a_document_cannot_command_the_terminal(run):
    for words in (["read", "alarm"], ["grep", "bell"], ["summarize", "alarm"]):
        assert "bell  [31mrings" in run(*words).stdout
