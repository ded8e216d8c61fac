"""`retriever keys`: the keys that a collection's REST and MCP servers accept."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, given

if TYPE_CHECKING:
    from retriever.server.keys import Keys

app = typer.Typer(help="Manage the keys of a collection's servers. Changes need no restart.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="Whose key it is.")]


def _keys(collection: str | None) -> "Keys":
    from retriever.server.keys import Keys
    from retriever.settings import load_settings

    return Keys.of(load_settings(**given({"collection": collection})))


@app.command()
def add(
    name: Name,
    scope: Annotated[str | None, typer.Option(help="A filter on documents, such as team:legal. Else all.")] = None,
    write: Annotated[bool, typer.Option("--write", help="Let it upload and delete, within its scope.")] = False,
    collection: CollectionFlag = None,
) -> None:
    """Make a key and print it. It cannot be shown again."""
    typer.echo(_keys(collection).add(name, scope, write))


@app.command("list")
def list_keys(collection: CollectionFlag = None, as_json: JsonFlag = False) -> None:
    """Show each key's name, rights and scope."""
    keys = _keys(collection).all()
    if as_json:
        typer.echo(json.dumps([asdict(key) for key in keys], indent=2))
        return
    width = max((len(key.name) for key in keys), default=0)
    for key in keys:
        rights = "reads and writes" if key.write else "reads"
        typer.echo(f"{key.name:<{width}}  {key.created_at[:10]}  {rights} {key.scope or 'all documents'}")
    if not keys:
        typer.echo("This collection has no keys. Make one with `retriever keys add NAME`.")


@app.command()
def revoke(name: Name, collection: CollectionFlag = None) -> None:
    """End a key. Running servers refuse it from the next request."""
    _keys(collection).revoke(name)
    typer.echo(f"The key {name} is revoked.")
