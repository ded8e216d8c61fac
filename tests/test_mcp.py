"""The real MCP client, over both transports."""

import asyncio
import base64
import io
import json
import os
import subprocess
import sys
import threading
from contextlib import asynccontextmanager

import httpx
import httpx2
import numpy as np
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from pdfs import image_file, make_pdf
from PIL import Image

from retriever import Document
from retriever.results import PageImage
from retriever.server import mcp_startup
from retriever.server.keys import Keys
from retriever.server.listen import http_server, listen, url_of
from retriever.server.mcp import create_http_app, create_server
from retriever.server.mcp_results import to_result
from retriever.server.mcp_startup import Startup
from retriever.tools.reply import Reply

COMMAND = [sys.executable, "-c", "from retriever.cli import main; main()", "mcp"]
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
ACCEPT = {"accept": "application/json, text/event-stream"}


@pytest.fixture(scope="module")
def library(make_shared_retriever, tmp_path_factory):
    library = make_shared_retriever()
    folder = tmp_path_factory.mktemp("files") / "manuals"
    folder.mkdir()
    (folder / "turbine.pdf").write_bytes(make_pdf("Read this first.", "The turbine is oiled each March."))
    library.sync(folder, labels={"owner": "u2"})
    library.add([Document("private", "Zorblax oils the turbine in secret.", labels={"owner": "u1"})])
    return library


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    return Keys(tmp_path_factory.mktemp("keys") / "keys.json")


@pytest.fixture(scope="module")
def address(library, keys):
    with listen("127.0.0.1", 0) as listener:
        server = http_server(create_http_app(library, keys))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield url_of(listener) + "/mcp"
        server.should_exit = True
        thread.join()


@pytest.fixture
def environment(cluster):
    return os.environ | {f"RETRIEVER_{name.upper()}": str(value) for name, value in cluster.items()}


@asynccontextmanager
async def over_http(address, key, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, timeout=60, trust_env=False) as http,
        Client(streamable_http_client(address, http_client=http), mode=mode) as client,
    ):
        yield client


def results(connection, *calls):
    async def run():
        async with connection as client:
            return [await client.call_tool(*call) for call in calls]

    return asyncio.run(run())


def test_over_stdio_a_question_leads_to_a_cited_passage_and_its_page(library, environment):
    arguments = [*COMMAND[1:], "-c", library.collection, "--scope", "owner:u2"]

    async def run():
        async with Client(StdioServerParameters(command=COMMAND[0], args=arguments, env=environment)) as client:
            tools = (await client.list_tools()).tools
            assert len(tools) == 8 and all(tool.annotations.read_only_hint for tool in tools)
            found = await client.call_tool("search", {"query": "When is the turbine oiled?", "images": True})
            chunk_id = found.structured_content["sections"][0]["chunk_id"]
            return found, await client.call_tool("get_chunk", {"chunk_id": chunk_id})

    found, opened = asyncio.run(run())
    text, picture, *_ = found.content
    assert "Zorblax" not in text.text and 'is page 2 of "manuals/turbine.pdf"' in text.text
    assert Image.open(io.BytesIO(base64.b64decode(picture.data))).get_format_mimetype() == picture.mime_type
    assert opened.content[0].text.startswith('["manuals/turbine.pdf", page 2,')


@pytest.mark.slow
def test_stdout_holds_nothing_but_protocol_while_a_folder_is_indexed(retriever, environment, tmp_path):
    (tmp_path / "note.txt").write_text("The walrus sleeps at noon.")
    (tmp_path / "broken.pdf").write_text("not a PDF")
    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    messages = [
        {"id": 1, "method": "initialize", "params": client},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": {"name": "grep", "arguments": {"pattern": "alru"}}},
    ]
    command = [*COMMAND, "--in", str(tmp_path), "-c", retriever.collection]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment, text=True) as server:
        server.stdin.writelines(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages)
        server.stdin.flush()
        replies = [json.loads(server.stdout.readline()) for _ in range(2)]
        assert server.communicate()[0] == "" and server.returncode == 0
    assert "walrus" in replies[1]["result"]["content"][0]["text"]


def test_the_handshake_does_not_wait_for_the_start(library, monkeypatch):
    started = threading.Event()
    server = create_server(Startup(library, lambda: started.wait() and library))

    async def run():
        async with Client(server, mode="legacy") as client:
            assert (await client.list_tools()).tools
            with monkeypatch.context() as patch:
                patch.setattr(mcp_startup, "PATIENCE_SECONDS", 0)
                early = await client.call_tool("list_sources", {})
            started.set()
            return early, await client.call_tool("list_sources", {})

    early, late = asyncio.run(run())
    assert early.is_error and "Repeat this call" in early.content[0].text
    assert late.structured_content["total"] == 2


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_each_key_has_its_own_view(library, address, keys, mode):
    calls = [
        ("search", {"query": "Who oils the turbine?"}),
        ("read", {"document_id": "private"}),
        ("get_chunk", {"chunk_id": library.paragraphs("private")[0].chunk_id}),
        ("list_documents", {}),
    ]
    owner = results(over_http(address, keys.add(f"u1-{mode}", "owner:u1"), mode), *calls)
    other = results(over_http(address, keys.add(f"u2-{mode}", "owner:u2"), mode), *calls)
    assert all("private" in result.content[0].text and not result.is_error for result in owner)
    assert [result.is_error for result in other] == [False, True, True, False]
    assert other[3].structured_content["total"] == 1 and "Zorblax" not in repr(other)


def test_over_http_a_call_without_a_key_or_from_another_site_is_refused(address, keys):
    def status(**headers):
        return httpx.post(address, json=PING, headers=ACCEPT | headers, trust_env=False).status_code

    bearer = f"Bearer {keys.add('passing')}"
    assert status(authorization=bearer) == 200
    assert status(authorization=bearer, origin="https://elsewhere.example") == 403
    assert status() == status(authorization="Bearer guess") == 401
    keys.revoke("passing")
    assert status(authorization=bearer) == 401


def test_a_bad_call_is_a_result_that_a_model_can_act_on(library):
    misspelt, unserved = results(
        Client(create_server(Startup(library))), ("grep", {"patern": "x"}), ("summarize_document", {"topic": "x"})
    )
    assert misspelt.is_error and "grep takes: pattern" in misspelt.content[0].text
    assert unserved.is_error and "The tools are search" in unserved.content[0].text


def test_a_reply_stays_within_a_clients_limit_and_says_what_was_cut(make_retriever):
    paragraph = "Pump maintenance needs care: check the seal, the bearing and the valve, then note the pressure. " * 6
    retriever = make_retriever()
    retriever.add(Document(f"doc-{number}", "\n\n".join([paragraph] * 6)) for number in range(50))
    count = retriever.backend.embedder(retriever.backend.index().collection).budget_tokens
    call = ("search", {"query": "pump maintenance", "top_k": 50})
    [usual] = results(Client(create_server(Startup(retriever))), call)
    assert count(usual.content[0].text) <= 4096 and "Cut after" in usual.content[0].text
    assert usual.structured_content["cursor"]
    lavish = make_retriever(retriever.collection, max_tokens=500_000, expand_top_items=50)
    for result in (usual, *results(Client(create_server(Startup(lavish))), call)):
        assert count(result.model_dump_json()) < 25_000


def test_a_scanned_page_is_made_small_enough():
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1400, 1000), np.uint8))
    result = to_result(Reply("A page.", {}, [PageImage("scan.pdf", 1, image_file(noise))]))
    assert result.content[1].mime_type == "image/jpeg" and len(result.content[1].data) <= 200_000
