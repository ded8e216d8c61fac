"""The connection to one host that opensearch-py's transport sends through.

Its own adds 0.7 ms to a request, a tenth of a search in all. It also has no deadline for a reply that trickles in,
and logs bodies, which hold documents. Here urllib3 opens the socket and httptools reads the reply.
"""

import logging
import os
import socket
import ssl
import time
import warnings
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import httptools
import orjson
from opensearchpy import Connection, exceptions
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.exceptions import HTTPError, InsecureRequestWarning

_MOST_IDLE = 32
_READ_BYTES = 65_536
_PATH_SIGNS = "/%,*:!$&'()+;=@"
_log = logging.getLogger("retriever.cluster")

Signer = Callable[[str, str, bytes | None], Mapping[str, str]]


class Limits(NamedTuple):
    connect_seconds: float
    deadline: float  # of the whole exchange, on the monotonic clock

    def left(self) -> float:
        if (seconds := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return seconds


class _Reply:
    """The parser calls the methods that begin with on_."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []
        self.status = 0
        self.is_whole = self.is_framed = self.keeps_alive = False

    def read(self, sock: socket.socket, limits: Limits) -> None:
        self._parser = httptools.HttpResponseParser(self)
        try:
            while not self.is_whole:
                sock.settimeout(limits.left())
                if received := sock.recv(_READ_BYTES):
                    self._parser.feed_data(received)
                elif self.status < 200 or self.is_framed:
                    raise ConnectionResetError("The host closed the connection before it had answered.")
                else:
                    self.is_whole = True
        except httptools.HttpParserCallbackError as error:  # Ctrl-C, if it comes during a callback
            raise error.__context__ or error from None
        finally:
            del self._parser  # or the cycle would keep the body in memory

    def on_header(self, name: bytes, _: bytes) -> None:
        self.is_framed |= name.lower() in (b"content-length", b"transfer-encoding")

    def on_headers_complete(self) -> None:
        self.status = self._parser.get_status_code()

    def on_body(self, part: bytes) -> None:
        self.parts.append(part)

    def on_message_complete(self) -> None:
        self.is_whole, self.keeps_alive = self.status >= 200, self._parser.should_keep_alive()


class HostConnection(Connection):
    def __init__(self, ssl_context: ssl.SSLContext | None = None, http_auth: Signer | None = None, **host: Any) -> None:
        super().__init__(**host)
        self._tls, self._sign = ssl_context, http_auth
        self._idle: deque[HTTPConnection] = deque()
        self._process = os.getpid()
        # As a signature for AWS has it: without the scheme's own port.
        authority = self.host.partition("://")[2].removesuffix(":443" if self.use_ssl else ":80")
        self.headers |= {"host": authority, "accept-encoding": "identity"}

    def perform_request(
        self,
        method: str,
        url: str,
        params: Mapping[str, Any] | None = None,
        body: bytes | None = None,
        timeout: Any = None,
        ignore: Any = (),
        headers: Mapping[str, str] | None = None,
    ) -> tuple[int, dict[str, str], bytes]:
        """`timeout` holds the Limits."""
        target = quote(self.url_prefix + url, safe=_PATH_SIGNS) + (f"?{urlencode(params)}" if params else "")
        try:
            signed = self._sign(method, self.host + target, body) if self._sign else {}
        except Exception as error:  # such as credentials that could not be refreshed
            raise _unanswered(error) from None
        fields = self.headers | {name.lower(): value for name, value in {**(headers or {}), **signed}.items()}
        fields["content-length"] = str(len(body or b""))
        lines = (f"{method} {target} HTTP/1.1", *(f"{name}: {value}" for name, value in fields.items()), "", "")
        started, reply = time.monotonic(), _Reply()
        try:
            self._exchange("\r\n".join(lines).encode() + (body or b""), reply, timeout)
        except (OSError, HTTPError, httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            raise _unanswered(error) from None
        finally:
            seconds = time.monotonic() - started
            _log.debug("%s %s%s: %s in %.3f s", method, self.host, target, reply.status or "no answer", seconds)
        content = b"".join(reply.parts)
        if reply.status >= 300:
            explanation = None
            with suppress(orjson.JSONDecodeError):
                explanation = orjson.loads(content)
            raise exceptions.TransportError(reply.status, "refused", explanation)
        return reply.status, {}, content

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _exchange(self, message: bytes, reply: _Reply, limits: Limits) -> None:
        link = self._idle_link() or self._new_link(limits)
        try:
            if not link.sock:
                link.connect()
                if self.use_ssl and not link.is_verified:
                    warning = f"Unverified HTTPS to {self.hostname}. Set ca_file in place of verify_certs=false."
                    warnings.warn(warning, InsecureRequestWarning, stacklevel=1)
            sock: Any = link.sock
            sock.settimeout(limits.left())
            # A host may refuse a large body before it has it all.
            with suppress(BrokenPipeError, ConnectionResetError, ssl.SSLEOFError):
                sock.sendall(message)
            reply.read(sock, limits)
        finally:
            if reply.is_whole and reply.keeps_alive and len(self._idle) < _MOST_IDLE:
                self._idle.append(link)
            else:
                link.close()

    def _idle_link(self) -> HTTPConnection | None:
        if self._process != os.getpid():  # after a fork, parent and child would read each other's replies
            self.close()
            self._process = os.getpid()
        with suppress(IndexError):
            while not (link := self._idle.pop()).is_connected:
                link.close()
            return link
        return None

    def _new_link(self, limits: Limits) -> HTTPConnection:
        if self.use_ssl:
            return HTTPSConnection(self.hostname, self.port, timeout=limits.connect_seconds, ssl_context=self._tls)
        return HTTPConnection(self.hostname, self.port, timeout=limits.connect_seconds)


def _unanswered(error: Exception) -> exceptions.ConnectionError:
    if isinstance(error, ssl.SSLError):
        return exceptions.SSLError("N/A", str(error), error)
    if isinstance(error, TimeoutError):
        return exceptions.ConnectionTimeout("TIMEOUT", str(error), error)
    return exceptions.ConnectionError("N/A", str(error), error)
