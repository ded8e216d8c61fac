"""The examples in the docs run, in order, as a reader would follow them.

Of a page in PAGES this runs every Python block, every `retriever` line of a shell block, and every MCP client
configuration. They find a sample folder at ./handbook, ./docs and under /path/to/, and get collections of their own.
A comment on the line above a block changes that: `<!-- not run: why -->`, or `<!-- extras -->` if it needs them.
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from pdfs import make_pdf

from retriever.cli.folder import open_for_folder

PAGES = [
    "README.md",
    "docs/search.md",
    "docs/precise.md",
    "docs/reranking.md",
    "docs/agents.md",
    "docs/images.md",
    "docs/ingest.md",
    "docs/rest.md",
    "docs/web-page.md",
]
ROOT = Path(__file__).parents[1]
FOLDERS = ["handbook", "docs"]
QUESTION, ANSWER = "How long is parental leave?", "sixteen weeks"

BLOCK = re.compile(
    r"^(?:<!-- (?P<mark>not run|extras)\b[^\n]*-->\n)?```(?P<language>\w*)\n(?P<code>.*?)^```", re.M | re.S
)
COLLECTION = re.compile(r"""((?:(?<= )-c |--collection |"-c", "|Retriever\((?:collection=)?"))([a-z][\w-]*)""")
# These never end, or would disturb the node that the tests share.
COMMAND = re.compile(r"^(?:\$ )?(retriever (?!serve|mcp|node (?:start|stop)).*)", re.M)


def blocks(page, marks):
    found = BLOCK.finditer((ROOT / page).read_text())
    return [(block["language"], block["code"]) for block in found if block["mark"] in marks]


@pytest.fixture
def as_written_here(tmp_path, monkeypatch, cluster, make_retriever):
    """Sets the scene, and gives a function that fits an example to it."""
    for name in FOLDERS:
        (tmp_path / name).mkdir()
        pages = (
            "Staff have 25 days of annual leave.",
            f"Parental leave lasts {ANSWER}, and can be taken in two parts.",
        )
        (tmp_path / name / "leave.pdf").write_bytes(make_pdf(*pages, title="Leave"))
        (tmp_path / name / "travel.md").write_text("# Travel\n\nBook trains through the office. Flights need approval.")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("HAYSTACK_TELEMETRY_ENABLED", "False")
    for name, value in {**cluster, "collection": make_retriever().collection}.items():
        monkeypatch.setenv(f"RETRIEVER_{name.upper()}", str(value))
    own, examples = f"test-{uuid.uuid4().hex[:12]}-", []

    def fitted(code):
        examples.append(code)
        code = COLLECTION.sub(lambda named: named[1] + make_retriever(own + named[2]).collection, code)
        return code.replace("/path/to/", f"{tmp_path}/")

    yield fitted
    if any("--in" in code for code in examples):
        for name in FOLDERS:
            open_for_folder(tmp_path / name, None, None).drop()


async def ask_over_mcp(server):
    parameters = StdioServerParameters(command=server["command"], args=server["args"], env=dict(os.environ))
    async with Client(parameters) as client:
        return (await client.call_tool("search", {"query": QUESTION})).content[0].text


def follow(examples, fitted):
    names = {}
    for language, written in examples:
        code = fitted(written)
        if language == "python":
            exec(code, names)
        elif language in ("sh", "bash", "console"):
            for command in COMMAND.findall(code.replace("\\\n", " ")):
                ran = subprocess.run(command, shell=True, capture_output=True, text=True)
                assert ran.returncode == 0, f"{command}\n{ran.stderr}"
        elif language == "json" and "mcpServers" in code:
            for server in json.loads(code)["mcpServers"].values():
                reply = asyncio.run(ask_over_mcp(server))
                assert ANSWER in reply and re.search(r'leave\.pdf", pages? [12].*chunk \w+', reply)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES)
def test_examples(page, as_written_here):
    assert (examples := blocks(page, {None}))
    follow(examples, as_written_here)


@pytest.mark.extras
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, {"extras"})])
def test_examples_that_need_extras(page, as_written_here):
    """After the Python blocks and the ingest that they build on."""
    examples = blocks(page, {None, "extras"})
    follow([one for one in examples if one[0] == "python" or "retriever ingest" in one[1]], as_written_here)
