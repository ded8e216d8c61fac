"""An OpenAI-compatible endpoint on loopback. Its vectors count words, so texts that share words are close."""

import json
import re
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class MockEndpoint:
    def __init__(self, url):
        self.url = url
        self.requests = []  # path, headers, body
        self.dimension = 32
        self.reading = "A chart."
        self.status_for = lambda body: 200

    @property
    def texts(self):
        return [text for _, _, body in self.requests for text in body.get("input", []) if text != "dimension"]

    def reply(self, body):
        if "messages" in body:
            return {"choices": [{"message": {"role": "assistant", "content": self.reading}}]}
        rows = [{"index": index, "embedding": self.vector(text)} for index, text in enumerate(body["input"])]
        return {"data": rows[::-1]}  # the protocol promises no order

    def vector(self, text):
        vector = [0.01] * self.dimension
        for word in re.findall(r"\w+", text.lower()):
            vector[zlib.crc32(word.encode()) % self.dimension] += 1
        return vector


@contextmanager
def mock_endpoint():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            endpoint.requests.append((self.path, self.headers, body))
            status = endpoint.status_for(body)
            reply = json.dumps(endpoint.reply(body) if status == 200 else {"error": "refused"}).encode()
            self.send_response(status)
            self.send_header("Content-Length", str(len(reply)))
            self.end_headers()
            self.wfile.write(reply)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        endpoint = MockEndpoint(f"http://127.0.0.1:{server.server_port}/v1")
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield endpoint
        finally:
            server.shutdown()
