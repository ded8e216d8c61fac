"""Keys, the guard, and what a restricted key can learn."""

import http.client
import json
import os
import re
import subprocess
import sys

import pytest
from pdfs import make_pdf
from servers import serving
from typer.testing import CliRunner

from retriever import Document, DocumentTools, RetrieverError
from retriever.cli import app
from retriever.errors import without_places
from retriever.server.keys import Keys

HIDDEN_ID = "vault/merger.pdf"
# The scope names the hidden document, so it must not be told either.
SCOPE = f'team:open NOT $item_id:"{HIDDEN_ID}"'
TRACES = re.compile("vault|merger|zanzibar|quillon|board-only", re.IGNORECASE)
QUESTION = "What does Halden Drives plan for the pumps?"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("files")


@pytest.fixture(scope="module")
def library(make_shared_retriever, folder):
    retriever = make_shared_retriever(tool_set="all")
    (folder / "pumps.pdf").write_bytes(make_pdf("Halden Drives will service the pumps every spring and autumn."))
    retriever.sync(folder, source="plant", labels={"team": "open"})
    retriever.add([Document("maker", "Halden Drives has its seat in Tromsund.", labels={"team": "open"})])
    return retriever


@pytest.fixture(scope="module")
def served(library, tmp_path_factory):
    with serving(library, tmp_path_factory.mktemp("keys"), allowed_hosts=["search.example"], max_upload_mb=2) as served:
        yield served


def routes_of(served):
    paths = served.anonymous.get("/openapi.json").json()["paths"]
    return {
        (method.upper(), path): operation for path, methods in paths.items() for method, operation in methods.items()
    }


def calls(tools, document, source, chunk, word):
    """For each route, requests that ask for these names."""
    values = {
        **dict.fromkeys(["query", "question"], QUESTION),
        **dict.fromkeys(["document_id", "document_name"], document),
        "document_names": [document],
        "chunk_id": chunk,
        "pattern": word,
        "name": word,
    }
    search = {"query": QUESTION, "explain": True, "images": True, "strategy": "multi"}
    yield "POST", "/search", {}, {"json": search}
    yield "POST", "/search", {}, {"json": search | {"query": word, "source_ids": [source], "filter": "grade:*"}}
    yield "POST", "/search", {}, {"json": search | {"query": f"{word} pumps", "filter": "team:* OR NOT team:*"}}
    yield "POST", "/sources/{source_id}/search", {"source_id": source}, {"json": search}
    for knowledge in (source, "*"):
        yield "POST", "/dify/retrieval", {}, {"json": {"knowledge_id": knowledge, "query": QUESTION}}
    for path in ("/sources", "/documents", "/tools", "/key"):
        yield "GET", path, {}, {}
    yield "GET", "/documents", {}, {"params": {"source_id": source}}
    yield "GET", "/chunks/{chunk_id}", {"chunk_id": chunk}, {}
    for method, path in [("GET", "/documents"), ("GET", "/page-images"), ("DELETE", "/documents")]:
        yield method, path + "/{document_id}", {"document_id": document}, {}
    yield "POST", "/documents", {}, {"files": {"file": ("note.txt", b"Outside the scope.")}, "data": {"source": source}}
    for name, tool in tools.items():
        fields = tool.arguments.model_fields
        required = {field: values[field] for field in fields if fields[field].is_required()}
        yield "POST", f"/tools/{name}", {}, {"json": required}
        named = {field: value for field, value in (values | {"source_id": source}).items() if field in fields}
        yield "POST", f"/tools/{name}", {}, {"json": named}


def without_times(reply):
    return reply.status_code, re.sub(r'"ms":\{.*?\}', "", reply.text)


def test_no_route_or_tool_shows_a_trace_of_a_hidden_document(served, library, folder):
    secret = make_pdf("Halden Drives plans to sell the pumps to Quillon Holdings in Zanzibar.", title="Merger")
    labels = {"team": "open", "grade": "board-only"}
    assert library.upload("merger.pdf", secret, "vault", labels).added == 1
    chunk, client = library.paragraphs(HIDDEN_ID)[0].chunk_id, served.client(SCOPE, write=True)
    tools = DocumentTools(library).every
    innocent = list(calls(tools, "vaul/merge.pdf", "vaul", "0" * 20, "Halden Drives"))
    every = innocent + list(calls(tools, HIDDEN_ID, "vault", chunk, "Quillon Holdings"))
    operation = {("GET", path) for path in ("/health", "/ready", "/metrics")}
    assert {(method, f"/api/v1{path}") for method, path, *_ in every} | operation == routes_of(served).keys()
    assert "Zanzibar" in served.client().post("search", json={"query": QUESTION}).text

    def walk():
        return [client.request(method, path.format(**names), **options) for method, path, names, options in every]

    hidden = walk()
    told = [reply.text for reply in hidden[: len(innocent)]] + [
        client.get(served.url + path).text for _, path in operation
    ]
    assert [text for text in told if TRACES.search(text)] == []
    assert [reply.text for reply in hidden if str(folder) in reply.text or reply.status_code >= 500] == []
    # Asked for by name, it gives just what it gives once it is gone.
    assert library.delete([HIDDEN_ID]).removed == 1
    assert [*map(without_times, hidden)] == [*map(without_times, walk())]


def test_a_scoped_key_writes_only_inside_its_scope(served, library):
    client, file = served.client("team:blue", write=True), {"file": ("pumps.pdf", make_pdf("Blue's own notes."))}
    blue, before = {"labels": '{"team": "blue"}'}, library.text("plant/pumps.pdf")
    assert client.post("documents", files=file, data=blue | {"source": "plant"}).status_code == 422
    assert client.post("documents", files=file).status_code == 422
    assert client.post("documents", files=file, data=blue).json()["added"] == 1
    assert client.delete("documents/uploads/pumps.pdf").status_code == 204
    assert library.text("plant/pumps.pdf") == before


def test_every_route_but_health_and_readiness_needs_a_key(served):
    for (method, path), operation in routes_of(served).items():
        for headers in ({}, {"authorization": "Bearer"}, {"authorization": "Bearer wrong"}):
            status = served.anonymous.request(method, path, headers=headers).status_code
            assert (status != 401) == (path in ("/health", "/ready")) == (operation.get("security") == [])


def test_a_key_only_reads_unless_stated(served):
    client = served.client()
    assert client.post("documents", files={"file": ("a.txt", b"text")}).status_code == 403
    assert client.delete("documents/maker").status_code == 403


def test_a_key_is_revoked_without_a_restart(served):
    elsewhere = Keys(served.keys.path)
    client = served.client(key=elsewhere.add("leaver"))
    assert client.get("key").json()["name"] == "leaver"
    elsewhere.revoke("leaver")
    assert client.get("key").status_code == 401


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:1"}, 200),
        ({"host": "[::1]:1", "origin": "http://[::1]:1"}, 200),
        ({"host": "search.example"}, 200),
        ({"origin": "https://search.example"}, 200),
        ({"host": "other.example"}, 403),
        ({"host": "127.0.0.1.other.example"}, 403),
        ({"origin": "http://other.example"}, 403),
        ({"origin": "http://127.0.0.1:1"}, 403),
        ({"origin": "null"}, 403),
    ],
)
def test_other_hosts_and_origins_are_refused(served, headers, status):
    assert served.client().get("key", headers=headers).status_code == status


@pytest.mark.parametrize(("path", "limit"), [("search", "1 MB"), ("documents", "2 MB")])
def test_a_large_body_is_refused_before_it_is_sent(served, path, limit):
    connection = http.client.HTTPConnection(served.url.removeprefix("http://"), timeout=30)
    headers = {"authorization": f"Bearer {served.key(write=True)}", "content-length": str(10**10)}
    connection.request("POST", f"/api/v1/{path}", headers=headers)
    reply = connection.getresponse()
    assert (reply.status, limit in reply.read().decode()) == (413, True)
    connection.close()


@pytest.mark.parametrize("path", ["search", "dify/retrieval", "documents"])
def test_a_large_body_of_unstated_length_is_refused(served, path):
    start = b'--cut\r\ncontent-disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
    headers = {"content-type": "multipart/form-data; boundary=cut"}
    reply = served.client(write=True).post(path, content=iter([start, *[b"x" * 100_000] * 25]), headers=headers)
    assert reply.status_code == 413


def test_the_pages_may_load_nothing_from_elsewhere(served):
    for path in ("/", "/docs"):
        reply = served.anonymous.get(path)
        assert reply.headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        links = re.findall(r'(?:src|href)="([^"#]+)', reply.text)
        assert {served.anonymous.get(f"/{link}").status_code for link in links} == {200}


def test_messages_lose_paths_and_endpoints():
    message = "hr/a.pdf: cannot open '/srv/files/a.pdf' or ask http://llm.example:8/v1, on 1/2/2024."
    assert without_places(message) == "hr/a.pdf: cannot open '…' or ask …, on 1/2/2024."


def test_keys_are_stored_hashed_and_private_and_the_first_is_made_once(tmp_path):
    keys = Keys(tmp_path / "keys" / "a.json")
    secret = keys.add_first()
    assert keys.find(secret).write and secret not in keys.path.read_text()
    assert (keys.path.stat().st_mode & 0o777, keys.path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    keys.revoke("owner")
    assert (keys.add_first(), keys.find(secret)) == (None, None)


@pytest.mark.parametrize(("name", "scope"), [("", None), ("taken", None), ("a", ""), ("a", "team:("), ("a", "word")])
def test_a_bad_name_or_scope_makes_no_key(tmp_path, name, scope):
    keys = Keys(tmp_path / "a.json")
    keys.add("taken")
    with pytest.raises(RetrieverError):
        keys.add(name, scope)
    assert len(keys.all()) == 1


def test_the_command_adds_lists_and_revokes_the_keys_of_one_collection(tmp_path):
    def run(*arguments):
        return CliRunner().invoke(app, ["keys", *arguments], env={"RETRIEVER_HOME": str(tmp_path)}).stdout

    assert run("add", "legal", "--scope", "team:legal", "-c", "a").startswith("rk_")
    assert "reads team:legal" in run("list", "-c", "a")
    assert json.loads(run("list", "-c", "b", "--json")) == []
    run("revoke", "legal", "-c", "a")
    assert "no keys" in run("list", "-c", "a")


@pytest.mark.slow
def test_serve_shows_the_key_once_and_a_new_link_at_each_start(served, tmp_path):
    # The test's own server stands in for a cluster that refuses: signing in does not need one.
    command = [
        sys.executable,
        "-c",
        "from retriever.cli import main; main()",
        "serve",
        "--port",
        "0",
        "--url",
        served.url,
    ]
    starts = []
    for _ in range(2):
        with subprocess.Popen(
            command, env=os.environ | {"RETRIEVER_HOME": str(tmp_path)}, stdout=subprocess.PIPE
        ) as run:
            try:
                printed = ""
                while "For another key" not in printed and (line := run.stdout.readline()):
                    printed += line.decode()
                url = re.search(r"(http://127.0.0.1:\d+)/#key=rk_", printed)[1]
                starts += re.findall(r"rk_\S+", printed)
                statuses = [served.client(key=key).get(f"{url}/api/v1/key").status_code for key in starts]
            finally:
                run.terminate()
    assert statuses == [401, 200, 200]  # the first link, the API key, the second link
