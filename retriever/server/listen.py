"""Puts an ASGI app on a port."""

import socket

import uvicorn
from starlette.types import ASGIApp

from retriever.errors import InputError


def listen(host: str, port: int) -> socket.socket:
    """Takes the port at once, so that a taken one is told before anything else happens. Port 0 is any free one."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        # asyncio turns off Nagle's delay only where the socket names its protocol.
        return socket.socket(family, kind, protocol, socket.create_server(address, family=family).detach())
    except (OSError, OverflowError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Choose another --host or --port.") from None


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def http_server(app: ASGIApp) -> uvicorn.Server:
    """Run it with `.run([listener])`. It keeps no access log, since addresses hold the names of documents."""
    config = uvicorn.Config(
        app, log_level="warning", access_log=False, server_header=False, ws="none", timeout_graceful_shutdown=10
    )
    return uvicorn.Server(config)
