"""opensearch-py's connection to one host, with a deadline for the whole reply and a log that holds no document."""

import http.client
import io
import logging
import socket
import time
from typing import Any

from opensearchpy import Urllib3HttpConnection

_log = logging.getLogger("retriever.cluster")


class _DeadlineReader(io.RawIOBase):
    """A socket's timeout starts anew with each byte, so a reply that trickles in would never reach it."""

    def __init__(self, stream: Any, sock: socket.socket) -> None:
        self._stream, self._socket = stream, sock
        self._deadline = time.monotonic() + (sock.gettimeout() or 0)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int | None:
        if (left := self._deadline - time.monotonic()) <= 0:
            raise TimeoutError
        self._socket.settimeout(left)
        return self._stream.readinto(buffer)

    def close(self) -> None:
        self._stream.close()
        super().close()


class _TimelyResponse(http.client.HTTPResponse):
    def __init__(self, sock: socket.socket, *arguments: Any, **options: Any) -> None:
        super().__init__(sock, *arguments, **options)
        self.fp = io.BufferedReader(_DeadlineReader(self.fp.detach(), sock))


class QuietConnection(Urllib3HttpConnection):
    """opensearch-py logs whole bodies, which hold documents, and warns of every 404. This logs one line, no body."""

    def _create_urllib3_pool(self) -> None:
        super()._create_urllib3_pool()
        pool: Any = self.pool
        pool.ConnectionCls = type(
            pool.ConnectionCls.__name__, (pool.ConnectionCls,), {"response_class": _TimelyResponse}
        )

    def log_request_success(self, method: str, full_url: str, path: str, body: Any, *outcome: Any) -> None:
        status, _, seconds = outcome
        _log.debug("%s %s: %s in %.3f s", method, full_url, status, seconds)

    def log_request_fail(self, method: str, full_url: str, path: str, body: Any, *outcome: Any, **_: Any) -> None:
        seconds, status, *_rest = (*outcome, "no answer")
        _log.debug("%s %s: %s in %.3f s", method, full_url, status, seconds)
