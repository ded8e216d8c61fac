"""Runs the REST server on a free loopback port, with keys of its own."""

import threading
import uuid
from contextlib import contextmanager

import httpx

from retriever.server.app import create_app
from retriever.server.keys import Keys
from retriever.server.listen import http_server, listen, url_of


class Served:
    def __init__(self, url, keys):
        self.url, self.keys = url, keys
        self.anonymous = httpx.Client(base_url=url, timeout=120, trust_env=False)
        self.clients = [self.anonymous]

    def key(self, scope=None, write=False):
        return self.keys.add(f"key-{uuid.uuid4().hex}", scope, write)

    def client(self, scope=None, write=False, key=None):
        """Its relative paths start at /api/v1."""
        headers = {"authorization": f"Bearer {key or self.key(scope, write)}"}
        self.clients.append(httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=120, trust_env=False))
        return self.clients[-1]


@contextmanager
def serving(retriever, folder, **options):
    with listen("127.0.0.1", 0) as listener:
        served = Served(url_of(listener), Keys(folder / "keys.json"))
        server = http_server(create_app(retriever, served.keys, **options))
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            yield served
        finally:
            for client in served.clients:
                client.close()
            server.should_exit = True
            thread.join()
