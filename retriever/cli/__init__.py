"""The `retriever` command. A command imports what it needs when it runs, so that --help is instant."""

import atexit
import gc
import sys
from typing import Annotated

import typer

from retriever.cli import delete, evaluate, ingest, keys, mcp, node, operations, reading, search, serve
from retriever.errors import InputError, RetrieverError

app = typer.Typer(
    help="Search your documents by paragraph, in your own OpenSearch.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
app.command()(search.search)
app.command()(ingest.ingest)
app.command()(operations.collections)
app.command()(reading.documents)
app.command()(reading.read)
app.command()(reading.grep)
app.command()(reading.summarize)
app.command()(delete.delete)
app.command()(mcp.mcp)
app.command("eval")(evaluate.evaluate)
app.command()(serve.serve)
app.command()(operations.install)
app.command()(operations.export)
app.command()(operations.doctor)
app.command()(operations.reindex)
app.add_typer(keys.app, name="keys")
app.add_typer(node.app, name="node")


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"paragraph-retriever {version('paragraph-retriever')}")
        raise typer.Exit


@app.callback()
def _flags(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    # Imports make many objects and no garbage. Looking through them, then and at exit, only slows a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    try:
        app()
    except RetrieverError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(2 if isinstance(error, InputError) else 1)
