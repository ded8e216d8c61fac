"""`retriever mcp`."""

import os
from typing import Annotated, Any

import typer

from retriever.cli.common import CollectionFlag, UrlFlag, flags_from
from retriever.cli.folder import FolderFlag, open_for_folder, synced_view
from retriever.errors import InputError
from retriever.options import SearchOptions


@flags_from(SearchOptions, "filter", "sources", "max_tokens", "images", panel="Tools")
def mcp(
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    scope: Annotated[str | None, typer.Option(help="Serve only the documents that pass this filter.")] = None,
    tool_set: Annotated[
        str | None, typer.Option(metavar="sag|wisej|all", help="Which tools to offer.", show_default="sag")
    ] = None,
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP, with keys, in place of stdio.")] = False,
    host: Annotated[str, typer.Option(help="With --http, the address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="With --http, the port. 0 takes any free one.")] = 8001,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="With --http, another name the server goes by. Can be repeated.")
    ] = None,
    **flags: Any,
) -> None:
    """Offer the read-only tools to an agent, over the Model Context Protocol."""
    from retriever.server.guard import is_loopback
    from retriever.server.keys import FIRST_KEY, Keys
    from retriever.server.listen import http_server, listen, url_of
    from retriever.server.mcp import PATH, create_http_app, serve_stdio
    from retriever.server.mcp_startup import Startup

    whole = open_for_folder(folder, collection, url, tool_set=tool_set, **flags)
    retriever = whole.within(scope)
    if folder and not folder.expanduser().exists():
        raise InputError(f"There is no folder or file {folder}. Give its whole path: a client starts servers anywhere.")
    prepare = (lambda: synced_view(whole, folder, bool(collection))[0].within(scope)) if folder else None
    if not http:
        startup = Startup(retriever, prepare)
        serve_stdio(startup)
        if not startup.finished:
            os._exit(0)  # native code that is still loading would crash an orderly exit
        return
    with listen(host, port) as listener:
        keys = Keys.of(retriever.settings)
        app = create_http_app(retriever, keys, host, allow_host or (), prepare)
        typer.echo(f"Serving the collection {retriever.collection}. Stop with Ctrl+C.\n")
        typer.echo(f"  MCP      {url_of(listener)}{PATH}")
        if secret := keys.add_first():
            typer.echo(f"  API key  {secret}\n\nThe key {FIRST_KEY} reads and writes everything. It is shown only now.")
        typer.echo(f"\nFor another key: retriever keys add NAME -c {retriever.collection}")
        if not is_loopback(host):
            typer.echo("Keys cross the network unencrypted. Put a proxy with TLS in front.", err=True)
        http_server(app).run([listener])
