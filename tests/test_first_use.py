"""A newcomer's first commands, and their mistakes."""

import json
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from folders import write
from typer.testing import CliRunner

from retriever import Document, Retriever
from retriever.cli import app
from retriever.errors import InputError
from retriever.ingest.readers import can_read, extension_of


@pytest.fixture
def run(cluster):
    environment = {f"RETRIEVER_{name.upper()}": str(value) for name, value in cluster.items()}
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), env=environment).stdout


def test_the_readmes_first_command_needs_no_extra():
    """It searches docs/, where a picture would fail for want of OCR."""
    files = (Path(__file__).parents[1] / "docs").rglob("*")
    assert {extension_of(file.name) for file in files if can_read(file.name)} == {"md"}


def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """With telemetry on, it stores a device id and a queue of events in the home folder."""
    subprocess.run([sys.executable, "-c", "import retriever, onnxruntime"], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []


def test_the_version_is_shown(run):
    assert run("--version").split() == ["paragraph-retriever", version("paragraph-retriever")]


@pytest.mark.full_cluster
def test_collections_are_listed(run, retriever):
    retriever.add([Document("a", "A crane.")])
    names = json.loads(run("collections", "--json"))
    assert retriever.collection in names and not any("." in name for name in names)


def test_reading_commands_see_only_the_folder_given(run, retriever, tmp_path):
    retriever.add([Document("other", "Another crane.")])
    where = ("--in", write(tmp_path / "notes", {"a.md": "The crane is red."}), "-c", retriever.collection)
    assert run("grep", "crane", *where) == "notes/a.md, offset 0: The crane is red.\n"
    assert [one["document_id"] for one in json.loads(run("documents", "--json", *where))] == ["notes/a.md"]


def test_a_mistyped_source_brings_a_warning(retriever):
    retriever.add([Document("a", "A crane.", source="yard"), Document("b", "A desk.", source="office")])
    result = retriever.search("crane", sources=["Yard", "office", "yrad"], mode="keyword", intents="without_intents")
    assert result.warnings == ["There is no source 'yrad'. Check its spelling."]


def test_a_mistyped_variable_is_refused_and_anothers_is_not(monkeypatch):
    monkeypatch.setenv("RETRIEVER_SERVICE_HOST", "set by Kubernetes")
    assert Retriever("handbook").collection == "handbook"
    monkeypatch.setenv("RETRIEVER_SCOPES", "team:legal")
    with pytest.raises(InputError, match="Did you mean RETRIEVER_SCOPE?"):
        Retriever("handbook")


def test_a_bad_collection_name_is_explained_in_words():
    with pytest.raises(InputError, match="a letter or digit"):
        Retriever("My.Docs")
