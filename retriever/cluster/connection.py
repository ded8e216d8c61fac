"""Requests to OpenSearch: authentication, retries under one deadline, and errors that name their cause."""

import time
from collections.abc import Callable, Iterable
from typing import Any

import orjson
from opensearchpy import Transport, Urllib3AWSV4SignerAuth, exceptions
from tenacity import Retrying, retry_if_exception, stop_before_delay, wait_random_exponential

from retriever.errors import ClusterError
from retriever.settings import Settings

PASSING_STATUSES = frozenset({429, 502, 503, 504})


class _Json:
    mimetype = "application/json"
    loads = staticmethod(orjson.loads)

    @staticmethod
    def dumps(body: Any) -> bytes:
        return body if isinstance(body, bytes) else orjson.dumps(body, option=orjson.OPT_SERIALIZE_NUMPY)


def json_lines(rows: Iterable[Any]) -> bytes:
    return b"".join(_Json.dumps(row) + b"\n" for row in rows)


class Connection:
    """To the cluster that the settings name, or else to the local node, which it starts when it is down."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._transport: Transport | None = None
        self._node = None
        if not settings.url:
            from retriever.local.node import LocalNode
            from retriever.local.paths import default_home

            self._node = LocalNode(settings.home or default_home())

    def request(self, method: str, path: str, body: Any = None, timeout: float | None = None, **params: Any) -> Any:
        """Every request sent through here must be safe to repeat."""
        seconds = timeout or self._settings.timeout
        transport = self._open()
        deadline = time.monotonic() + seconds

        def attempt() -> Any:
            nonlocal transport
            try:
                left = max(deadline - time.monotonic(), 0.05)
                return transport.perform_request(method, path, {**params, "request_timeout": left}, body)
            except exceptions.TransportError as error:
                if self._node and isinstance(error, exceptions.ConnectionError):
                    self.close()
                    transport = self._open()
                raise _explained(error) from None

        try:
            return attempt()
        except ClusterError as error:
            if not _passing(error):
                raise
        return self.retrying(attempt, deadline - time.monotonic())

    def retrying(self, attempt: Callable[[], Any], seconds: float | None = None) -> Any:
        stop = stop_before_delay(self._settings.timeout if seconds is None else seconds)
        return Retrying(
            retry=retry_if_exception(_passing), wait=wait_random_exponential(0.1, 5), stop=stop, reraise=True
        )(attempt)

    def close(self) -> None:
        transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _open(self) -> Transport:
        if self._node:
            self._node.touch()
        if transport := self._transport:
            return transport
        from opensearchpy.client.utils import _normalize_hosts

        if self._node:
            access = self._node.ensure()
            urls, security = [access.url], {"http_auth": (access.user, access.password)}
        else:
            urls, security = self._settings.url or [], _security(self._settings)
        self._transport = transport = Transport(
            _normalize_hosts(urls), serializer=_Json(), max_retries=0, pool_maxsize=32, **security
        )
        return transport


def _security(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {"verify_certs": settings.verify_certs, "ssl_show_warn": False}
    files = {"ca_certs": settings.ca_file, "client_cert": settings.client_cert, "client_key": settings.client_key}
    options |= {name: str(path) for name, path in files.items() if path}
    if settings.user:
        options["http_auth"] = (settings.user, settings.password.get_secret_value() if settings.password else "")
    if settings.token:
        options["headers"] = {"authorization": f"Bearer {settings.token.get_secret_value()}"}
    if settings.aws_region:
        import boto3

        options["http_auth"] = Urllib3AWSV4SignerAuth(boto3.Session().get_credentials(), settings.aws_region)
    return options


def _passing(error: BaseException) -> bool:
    if not isinstance(error, ClusterError) or error.kind == "cluster_block_exception":
        return False
    return error.status in PASSING_STATUSES or error.kind == "connection"


def refusal(error: Any, status: int | None) -> ClusterError:
    """From the `error` of a reply, a bulk item or a failed shard."""
    if not isinstance(error, dict):
        return ClusterError(f"OpenSearch answered {status}: {str(error)[:200]}", status)
    cause = (error.get("root_cause") or [error])[0]
    return ClusterError(
        f"OpenSearch answered {status}: {cause.get('reason') or cause.get('type')}", status, cause.get("type", "")
    )


def _explained(error: exceptions.TransportError) -> ClusterError:
    if isinstance(error, exceptions.SSLError):
        return ClusterError(
            f"The cluster's certificate was not accepted. For a private authority, set ca_file. {error.error}",
            kind="tls",
        )
    if isinstance(error, exceptions.ConnectionError):
        return ClusterError(f"OpenSearch cannot be reached: {error.error}", kind="connection")
    if error.status_code == 401:
        return ClusterError("OpenSearch did not accept the credentials. Check user and password, or token.", 401)
    return refusal(
        error.info.get("error", error.error) if isinstance(error.info, dict) else error.error, int(error.status_code)
    )
