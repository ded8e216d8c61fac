"""What REST and MCP add to the library's search time, on one collection. Prints a Markdown table.

The servers are processes of their own, as a user starts them. No contestant sees a question twice.
"""

import random
import re
import secrets
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection
from os import environ
from pathlib import Path
from typing import Annotated, Any

import httpx2
import orjson
import typer
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from timing import TABLE_HEAD, Comparison, Contestants, in_blocks, race, table_rows

from retriever import Retriever
from retriever.evaluation import index_set, load_set
from retriever.server.keys import Keys

COMMAND = [sys.executable, "-c", "from retriever.cli import main; main()"]
PROTOCOL = "2025-06-18"
Ask = Callable[[str], object]


@contextmanager
def started(*arguments: str) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([*COMMAND, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:
        try:
            yield server
        finally:
            server.terminate()


def port_of(server: subprocess.Popen[bytes]) -> int:
    return next(int(found[1]) for line in server.stdout or () if (found := re.search(rb"http://[\d.]+:(\d+)", line)))


def tool_call(question: str) -> dict[str, Any]:
    return {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "search", "arguments": {"query": question}},
    }


def succeeded(reply: dict[str, Any]) -> None:
    if "sections" not in reply.get("result", {}).get("structuredContent", reply):
        raise RuntimeError(f"A search failed: {reply}")


def over_http(port: int, key: str, path: str, body: Callable[[str], object]) -> Ask:
    connection = HTTPConnection("127.0.0.1", port)
    headers = {
        "authorization": f"Bearer {key}",
        "content-type": "application/json",
        "accept": "application/json, text/event-stream",
        "mcp-protocol-version": PROTOCOL,
    }

    def ask(question: str) -> None:
        try:
            connection.request("POST", path, orjson.dumps(body(question)), headers)
            reply = connection.getresponse()
        except ConnectionError:  # the server closes a connection that was idle during the others' turns
            connection.close()
            connection.request("POST", path, orjson.dumps(body(question)), headers)
            reply = connection.getresponse()
        succeeded(orjson.loads(reply.read()))

    return ask


def over_stdio(server: subprocess.Popen[bytes]) -> Ask:
    def exchange(message: dict[str, Any]) -> Any:
        assert server.stdin and server.stdout
        server.stdin.write(orjson.dumps({"jsonrpc": "2.0", **message}) + b"\n")
        server.stdin.flush()
        return orjson.loads(server.stdout.readline()) if "id" in message else None

    hello = {"protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}
    exchange({"id": 0, "method": "initialize", "params": hello})
    exchange({"method": "notifications/initialized"})
    return lambda question: succeeded(exchange(tool_call(question)))


def by_sdk(stack: ExitStack, transport: Any) -> Ask:
    portal = stack.enter_context(start_blocking_portal())
    client = stack.enter_context(portal.wrap_async_context_manager(Client(transport)))
    return lambda question: succeeded(
        portal.call(client.call_tool, "search", {"query": question}).structured_content or {}
    )


def contestants(stack: ExitStack, retriever: Retriever, sdk: bool) -> Contestants:
    keys, name, named = Keys.of(retriever.settings), f"benchmark-{secrets.token_hex(4)}", ("-c", retriever.collection)
    key = keys.add(name)
    stack.callback(keys.revoke, name)
    rest, mcp = (
        port_of(stack.enter_context(started(*command, *named, "--port", "0")))
        for command in (["serve"], ["mcp", "--http"])
    )
    if sdk:
        http = httpx2.AsyncClient(headers={"authorization": f"Bearer {key}"}, timeout=60, trust_env=False)
        launch = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp", *named], env=dict(environ))
        on_stdio = by_sdk(stack, launch)
        on_http = by_sdk(stack, streamable_http_client(f"http://127.0.0.1:{mcp}/mcp", http_client=http))
    else:
        on_stdio = over_stdio(stack.enter_context(started("mcp", *named)))
        on_http = over_http(mcp, key, "/mcp", tool_call)
    return {
        "library": retriever.search,
        "REST": over_http(rest, key, "/api/v1/search", lambda question: {"query": question}),
        "MCP, stdio": on_stdio,
        "MCP, HTTP": on_http,
    }


def main(
    folder: Annotated[Path, typer.Argument(help="A labelled set, which gives the corpus and the questions.")],
    questions: Annotated[int, typer.Option(min=1, help="Timed questions, after half as many to warm up.")] = 200,
    sdk: Annotated[bool, typer.Option(help="Call MCP with the SDK's client, whose own time then counts too.")] = False,
    index: Annotated[bool, typer.Option(help="First bring the set's collection up to date.")] = True,
) -> None:
    """Time a default search through each interface, in turns."""
    dataset = load_set(folder)
    unasked = sorted({question.text for question in dataset.questions})
    random.Random(0).shuffle(unasked)
    timed, warming = unasked[:questions], unasked[questions:][: questions // 2 + 1]
    if not warming:
        raise typer.BadParameter(f"the set has only {len(unasked)} questions", param_hint="--questions")
    with closing(Retriever(dataset.collection)) as retriever, ExitStack() as stack:
        if index:
            index_set(retriever, dataset)
        interfaces = contestants(stack, retriever, sdk)
        race(interfaces, in_blocks(warming, 5))
        print(TABLE_HEAD, table_rows(Comparison("search", race(interfaces, in_blocks(timed, 5)))), sep="\n")


if __name__ == "__main__":
    typer.run(main)
