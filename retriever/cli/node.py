"""`retriever node`: control the local OpenSearch node."""

import json
from typing import Annotated

import typer

from retriever.local.node import LocalNode
from retriever.local.paths import default_home

app = typer.Typer(help="Control the local OpenSearch node.", no_args_is_help=True)

AsJson = Annotated[bool, typer.Option("--json", help="Print the node's status as JSON.")]


def _local_node() -> LocalNode:
    from retriever.settings import load_settings

    return LocalNode(load_settings().home or default_home())


@app.command()
def start(as_json: AsJson = False) -> None:
    """Start the local node, downloading it the first time. Other commands do this on demand."""
    _local_node().ensure()
    status(as_json)


@app.command()
def stop(as_json: AsJson = False) -> None:
    """Stop the local node. Its collections are kept."""
    _local_node().stop()
    status(as_json)


@app.command()
def status(as_json: AsJson = False) -> None:
    """Show whether the local node runs, and how other clients can reach it."""
    facts = _local_node().status()
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
    elif facts["running"]:
        typer.echo("The local node is running.")
        for name in ("url", "user", "password_file", "pid", "folder"):
            typer.echo(f"{name:<15}{facts[name]}")
    elif facts["pid"]:
        typer.echo("The local node is starting or stopping.")
    else:
        typer.echo("The local node is not running. It starts on demand.")
