"""What went wrong with a request, in words that name the way out, and whether waiting can mend it."""

from typing import Any

from opensearchpy import exceptions

from retriever.errors import ClusterError

_PASSING_STATUSES = frozenset({429, 502, 503, 504})
# A node that goes down under a request is reported with status 500.
_PASSING_KINDS = frozenset(
    {"connection", "timeout", "node_closed_exception", "node_disconnected_exception", "node_not_connected_exception"}
)
_TLS_PROBLEMS = {
    ("CERTIFICATE_VERIFY_FAILED", "hostname"): (
        "The cluster's certificate was not accepted. For a private authority, set ca_file (RETRIEVER_CA_FILE). "
        "verify_certs=false turns the check off."
    ),
    (
        "WRONG_VERSION_NUMBER",
        "RECORD_LAYER_FAILURE",
        "record layer",
    ): "The host does not speak TLS. Use http:// in url.",
    ("CERTIFICATE_REQUIRED", "ALERT_BAD_CERTIFICATE", "ALERT_UNKNOWN_CA", "ALERT_CERTIFICATE", "HANDSHAKE_FAILURE"): (
        "The cluster wants a client certificate that it trusts. Check client_cert and client_key."
    ),
}


def is_passing(error: BaseException) -> bool:
    if not isinstance(error, ClusterError):
        return False
    if error.kind == "cluster_block_exception":
        return error.status == 503  # an election ends by itself; a full disk, though its status is 429, does not
    return error.status in _PASSING_STATUSES or error.kind in _PASSING_KINDS


def is_write_block(error: ClusterError) -> bool:
    return error.kind == "cluster_block_exception" and not is_passing(error)


def refusal(error: Any, status: int | None) -> ClusterError:
    """From the `error` of a reply, a bulk item or a failed shard."""
    if not isinstance(error, dict):
        return ClusterError(f"OpenSearch answered {status}: {' '.join(str(error)[:200].split())}", status)
    cause = (error.get("root_cause") or [error])[0]
    kind, reason = cause.get("type", ""), str(cause.get("reason") or cause.get("type"))[:1000]
    if "no permissions for" in reason:
        reason = f"{reason.partition(' and User')[0]}. `retriever export` writes roles with the rights needed."
    return ClusterError(f"OpenSearch answered {status or 'with an error'}: {reason}", status, kind)


def explained(error: exceptions.TransportError) -> ClusterError:
    if isinstance(error, exceptions.ConnectionError):
        return _unanswered(error)
    if error.status_code == 401:
        return ClusterError("OpenSearch did not accept the credentials. Check user and password, or token.", 401)
    status = int(error.status_code)
    if status < 400:
        return ClusterError(f"The host answered {status}, a redirect. Set url to OpenSearch's own address.", status)
    if not isinstance(error.info, dict) or not isinstance(error.info.get("error"), dict | str):
        # A proxy's own page is left out: some echo the request's headers.
        return ClusterError(f"The host answered {status}, with no explanation from OpenSearch.", status)
    return refusal(error.info["error"], status)


def _unanswered(error: exceptions.ConnectionError) -> ClusterError:
    detail = str(error.error)
    if isinstance(error, exceptions.SSLError):  # which is also how a connection lost under TLS is reported
        for signs, advice in _TLS_PROBLEMS.items():
            if any(sign in detail for sign in signs):
                return ClusterError(f"{advice} ({detail})", kind="tls")
    if isinstance(error, exceptions.ConnectionTimeout):
        return ClusterError("OpenSearch did not answer in time. Try again, or raise the timeout.", kind="timeout")
    return ClusterError(
        f"OpenSearch cannot be reached. Check that it runs, and the url with its http or https. ({detail})",
        kind="connection",
    )
