"""`retriever serve`."""

from typing import Annotated

import typer

from retriever.cli.common import CollectionFlag, UrlFlag
from retriever.cli.folder import FolderFlag, open_synced


def serve(
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    host: Annotated[str, typer.Option(help="The address to listen on. 0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port. 0 takes any free one.")] = 8000,
    allow_host: Annotated[
        list[str] | None, typer.Option(help="Another name the server goes by, as behind a proxy. Can be repeated.")
    ] = None,
    max_upload_mb: Annotated[int, typer.Option(min=1, help="A larger upload is refused.")] = 100,
) -> None:
    """Serve the REST API and the web page."""
    from retriever.server.app import create_app
    from retriever.server.guard import is_loopback
    from retriever.server.keys import FIRST_KEY, Keys
    from retriever.server.listen import http_server, listen, url_of

    with open_synced(folder, collection, url) as retriever, listen(host, port) as listener:
        keys, address = Keys.of(retriever.settings), url_of(listener)
        app = create_app(retriever, keys, host, allow_host or (), max_upload_mb)
        typer.echo(f"Serving the collection {retriever.collection}. Stop with Ctrl+C.\n")
        # A browser sends the part after # to no server. The link's key is its own, and ends with this process.
        typer.echo(f"  Web page  {address}/#key={keys.add_passing('link')}")
        typer.echo(f"  REST API  {address}/docs")
        if secret := keys.add_first():
            typer.echo(
                f"  API key   {secret}\n\nThe key {FIRST_KEY} reads and writes everything. It is shown only now."
            )
        typer.echo(f"\nFor another key: retriever keys add NAME -c {retriever.collection}")
        if not is_loopback(host):
            typer.echo("Keys cross the network unencrypted. Put a proxy with TLS in front.", err=True)
        http_server(app).run([listener])
