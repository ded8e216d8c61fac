"""What every HTTP request passes first, for REST and MCP alike: Host, Origin, key and the size of its body."""

import ipaddress
import logging
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from retriever.errors import RetrieverError
from retriever.server.keys import Key, Keys

LOOPBACK = "127.0.0.1"
MAX_BODY_BYTES = 1_000_000

logger = logging.getLogger(__name__)


class Refusal(Exception):
    def __init__(self, status: int, detail: str) -> None:
        super().__init__(detail)
        self.status = status

    def reply(self) -> JSONResponse:
        challenge = {"www-authenticate": "Bearer"} if self.status == 401 else None
        return JSONResponse({"detail": str(self)}, self.status, challenge)


def key_of_request(scope: Scope) -> Key:
    """The key that the guard accepted."""
    return scope["retriever.key"]


def require_writer(scope: Scope) -> None:
    if not key_of_request(scope).write:
        raise Refusal(403, "This key only reads. Make one that writes with `retriever keys add NAME --write`.")


class Guard:
    """`host` is the address the server listens on. `allowed_hosts` are other names it goes by, as behind a proxy."""

    def __init__(
        self,
        app: ASGIApp,
        keys: Keys,
        host: str = LOOPBACK,
        allowed_hosts: Iterable[str] = (),
        is_public: Callable[[Scope], bool] = lambda scope: False,
        body_limit: Callable[[Scope], int] = lambda scope: MAX_BODY_BYTES,
    ) -> None:
        self.app, self._keys, self._is_public, self._body_limit = app, keys, is_public, body_limit
        self._names = {_host_name(name) for name in allowed_hosts} - {""}
        # A server on the network cannot know its own names unless it is told them.
        self._any_host = not (self._names or is_loopback(host))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        if scope["type"] != "http":
            return await send({"type": "websocket.close"})
        headers = Headers(scope=scope)
        try:
            self._check_address(headers)
            if not self._is_public(scope):
                scope["retriever.key"] = self._key(headers)
            limit, length = self._body_limit(scope), headers.get("content-length", "")
            if length.isdecimal() and int(length) > limit:
                raise _too_large(limit)
        except Refusal as refusal:
            return await refusal.reply()(scope, receive, send)
        if length.isdecimal() and "transfer-encoding" not in headers:
            return await self.app(scope, receive, send)
        return await self._run_counting(scope, receive, send, limit)

    def _check_address(self, headers: Headers) -> None:
        """Keeps out other sites' scripts, also when their name has been pointed at this machine."""
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _host_name(host)
        if not (self._any_host or name in self._names or is_loopback(name)):
            raise Refusal(403, "The server does not go by this host name. Start it with --allow-host NAME.")
        if origin is not None and origin.partition("://")[2] != host and _host_name(origin) not in self._names:
            raise Refusal(403, "Pages of another origin may not call this server. Start it with --allow-host NAME.")

    def _key(self, headers: Headers) -> Key:
        scheme, _, secret = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer":
            raise Refusal(401, "A key is needed. Send the header `Authorization: Bearer KEY`.")
        try:
            key = self._keys.find(secret.strip())
        except (RetrieverError, OSError) as error:
            logger.error("%s", error)
            raise Refusal(503, "The server cannot read its keys. Its log has the cause.") from None
        if key is None:
            raise Refusal(401, "This key is unknown or revoked. Make one with `retriever keys add NAME -c COLLECTION`.")
        return key

    async def _run_counting(self, scope: Scope, receive: Receive, send: Send, limit: int) -> None:
        """For a body of unstated length. Past the limit the caller is refused, and the app sees it hang up."""
        received, replying = 0, False

        async def counting_receive() -> Message:
            nonlocal received
            if received <= limit:
                message = await receive()
                received += len(message.get("body", b""))
                if received <= limit:
                    return message
                if not replying:
                    await _too_large(limit).reply()(scope, receive, send)
            return {"type": "http.disconnect"}

        async def send_unless_refused(message: Message) -> None:
            nonlocal replying
            if received <= limit:
                replying = True
                await send(message)

        try:
            await self.app(scope, counting_receive, send_unless_refused)
        except ClientDisconnect:
            return


def is_loopback(name: str) -> bool:
    try:
        return name in ("localhost", LOOPBACK) or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def _host_name(address: str) -> str:
    try:
        return urlsplit(address if "//" in address else f"//{address}").hostname or ""
    except ValueError:
        return ""


def _too_large(limit: int) -> Refusal:
    return Refusal(413, f"The request's body is larger than the limit of {round(limit / 1e6):,} MB.")
