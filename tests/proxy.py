"""Servers on loopback that stand in for a cluster or an endpoint, or before the real cluster to spoil its answers."""

import json
import socket
import struct
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from retriever.local.node import LocalNode
from retriever.local.paths import default_home
from retriever.settings import load_settings

RESET = None  # a handler's answer that breaks the connection


@dataclass
class Call:
    method: str
    path: str
    headers: dict
    body: bytes = field(repr=False)
    peer_certificate: dict | None = None

    def lines(self):
        return [json.loads(line) for line in self.body.splitlines()]


@contextmanager
def serving(handle, tls=None):
    """Yields the URL. `handle(call)` gives a status and JSON or bytes, or RESET."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def answer(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            headers = {name.lower(): value for name, value in self.headers.items()}
            answer = handle(Call(self.command, self.path, headers, body, tls and self.connection.getpeercert()))
            if answer is RESET:
                self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                self.close_connection = True
                return
            status, content = answer
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            with suppress(OSError):
                self.send_response(status)
                self.send_header("content-type", "text/html" if content is data else "application/json")
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_PUT = do_POST = do_DELETE = answer

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.handle_error = lambda *_: None
    if tls:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def direct_client(cluster):
    """Reaches the test cluster without the product."""
    settings = load_settings(**cluster)
    if settings.url:
        auth = (settings.user, settings.password.get_secret_value()) if settings.user else None
        return httpx.Client(base_url=settings.url[0], auth=auth, trust_env=False, timeout=60)
    access = LocalNode(settings.home or default_home()).ensure()
    return httpx.Client(base_url=access.url, auth=(access.user, access.password), trust_env=False, timeout=60)


class Proxy:
    """Notes each call and passes it on with the cluster's own credentials, unless `fault(call)` is set to answer."""

    def __init__(self, client, prefix=""):
        self.client, self.prefix = client, prefix
        self.calls = []
        self.fault = self.forward

    def __call__(self, call):
        self.calls.append(call)
        return self.fault(call) if call.path.startswith(f"{self.prefix}/") else (404, b"Not found")

    def forward(self, call):
        headers = {"content-type": "application/json"}
        reply = self.client.request(
            call.method, call.path.removeprefix(self.prefix), content=call.body, headers=headers
        )
        return reply.status_code, reply.json()

    def spoil(self, matches, answer, times=1):
        """Has `answer(call)` take the next calls that match."""
        left = iter(range(times))
        self.fault = lambda call: answer(call) if matches(call) and next(left, -1) >= 0 else self.forward(call)
