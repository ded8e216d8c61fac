"""Requests to OpenSearch, repeated under one deadline while waiting can mend what went wrong."""

import logging
import time
from collections.abc import Callable, Iterable
from typing import Any

import orjson
from opensearchpy import Transport, exceptions
from opensearchpy.serializer import Serializer
from tenacity import RetryCallState, Retrying, retry_if_exception, wait_random_exponential
from urllib3.exceptions import ConnectTimeoutError

from retriever.cluster.failures import explained, is_passing
from retriever.cluster.hosts import basic_auth, host_of, hosts_of
from retriever.cluster.wire import HostConnection, Limits
from retriever.errors import ClusterError
from retriever.settings import Settings

_CONNECT_SECONDS = 5
# An address that has never taken a connection is more likely mistyped than restarting.
_REFUSALS_AT_FIRST_CONTACT = 3
_log = logging.getLogger("retriever.cluster")


def _dumps(body: Any) -> bytes:
    return body if isinstance(body, bytes) else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


class _Json(Serializer):
    mimetype = "application/json"

    def loads(self, s: str) -> Any:
        return orjson.loads(s)

    def dumps(self, data: Any) -> bytes:
        return _dumps(data)


def json_lines(rows: Iterable[Any]) -> bytes:
    return b"".join(_dumps(row) + b"\n" for row in rows)


class Connection:
    """To the cluster that the settings name, or else to the local node, which it starts when it is down."""

    def __init__(self, settings: Settings) -> None:
        self.lost_answers = 0  # a request that was sent again after one may have been carried out twice
        self.forbidden: set[str] = set()  # optional endpoints that refused this credential, to fill no audit log
        self._settings = settings
        self._transport: Transport | None = None
        self._has_answered = False
        self._node = None
        if not settings.url:
            from retriever.local.node import LocalNode
            from retriever.local.paths import default_home

            self._node = LocalNode(settings.home or default_home())

    def request(self, method: str, path: str, body: Any = None, timeout: float | None = None, **params: Any) -> Any:
        """Every request sent through here must be safe to repeat."""
        self._open()  # starting the local node is not counted against the deadline
        deadline = time.monotonic() + (timeout or self._settings.timeout)
        refusals, before = 0, None

        def attempt() -> Any:
            nonlocal refusals, before
            transport = self._open()
            try:
                return self._send(transport, method, path, body, params, deadline - time.monotonic())
            except exceptions.TransportError as failure:
                error = explained(failure)
                if error.kind == "timeout" and before:  # the last attempt had only what time the others left
                    error.args = (f"{error} Before that: {before}",)
                before = str(error)
                if not isinstance(failure.info, ConnectTimeoutError):  # which includes a refused connection
                    self.lost_answers += is_passing(error) and error.status != 429
                elif not (self._has_answered or self._node):
                    refusals += 1
                if refusals >= _REFUSALS_AT_FIRST_CONTACT * len(transport.hosts):
                    error.kind = "unreachable"
                if self._node and error.kind == "connection":
                    self._transport = None  # the next attempt asks where the node is, and starts it if it is down
                raise error from None

        try:
            return attempt()
        except ClusterError as error:
            if not is_passing(error) or time.monotonic() >= deadline:
                raise
            _log.info("Trying a request again after: %s", error.kind or error.status)
        return self.retrying(attempt, deadline - time.monotonic())

    def retrying(self, attempt: Callable[[], Any], seconds: float | None = None) -> Any:
        limit = self._settings.timeout if seconds is None else seconds

        def out_of_time(state: RetryCallState) -> bool:
            return (state.seconds_since_start or 0) + state.upcoming_sleep >= limit

        wait = wait_random_exponential(0.1, min(5, limit / 8))
        return Retrying(retry=retry_if_exception(is_passing), wait=wait, stop=out_of_time, reraise=True)(attempt)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _send(self, transport: Transport, method: str, path: str, body: Any, params: Any, seconds: float) -> Any:
        seconds = max(seconds, 0.05)
        # A host that drops packets must leave time for the others.
        hosts = len(transport.hosts)
        limits: Any = Limits(
            min(_CONNECT_SECONDS, seconds / hosts) if hosts > 1 else seconds, time.monotonic() + seconds
        )
        try:
            reply = transport.perform_request(method, path, params, body, timeout=limits)
        except (exceptions.SerializationError, orjson.JSONDecodeError):
            reply = None
        if not isinstance(reply, dict | list):
            raise ClusterError(
                "The host answers, but not as OpenSearch does. Check the url and its path.", kind="foreign"
            )
        self._has_answered = True
        return reply

    def _open(self) -> Transport:
        if self._node:
            self._node.touch()
        if transport := self._transport:
            return transport
        if self._node:
            access = self._node.ensure()
            hosts = [host_of(access.url) | {"headers": basic_auth(access.user, access.password)}]
        else:
            hosts = hosts_of(self._settings)
        # It repeats nothing itself, but rests a host that failed; one that timed out, only under retry_on_timeout.
        self._transport = transport = Transport(
            hosts, HostConnection, serializer=_Json(), max_retries=0, retry_on_timeout=True
        )
        return transport
