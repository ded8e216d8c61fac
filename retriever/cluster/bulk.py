"""Bulk writes. OpenSearch reports a failed item inside a 200, so each item's outcome is returned."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from retriever.cluster.collection import moved_or
from retriever.cluster.connection import json_lines
from retriever.cluster.failures import is_passing, is_write_block, refusal
from retriever.cluster.handover import is_paused, watch_reindex
from retriever.cluster.index import Index
from retriever.cluster.stored import with_packed_copy
from retriever.errors import ClusterError

_REQUEST_BYTES = 5_000_000  # under the 10 MB that the smallest managed clusters take
_Request = dict[str, bytes]  # by id
_Failures = dict[str, ClusterError]


@dataclass(slots=True)
class Write:
    """`body` None deletes. `condition` holds if_seq_no and if_primary_term, or is empty to demand a new id."""

    id: str
    routing: str
    body: dict[str, Any] | None = None
    condition: dict[str, int] | None = None

    def lines(self) -> bytes:
        target = {"_id": self.id, "routing": self.routing, **(self.condition or {})}
        if self.body is None:
            return json_lines([{"delete": target}])
        return json_lines([{"create" if self.condition == {} else "index": target}, with_packed_copy(self.body)])


def bulk(index: Index, writes: Iterable[Write]) -> dict[str, ClusterError]:
    """Returns the failures by id. What the cluster was too busy for has been tried again until the deadline."""
    failures: _Failures = {}
    for request in _requests(writes):
        failures |= _write_patiently(index, request)
    return failures


def _requests(writes: Iterable[Write]) -> Iterator[_Request]:
    request: _Request = {}
    size = 0
    for write in writes:
        lines = write.lines()
        if request and size + len(lines) > _REQUEST_BYTES:
            yield request
            request, size = {}, 0
        request[write.id] = lines
        size += len(lines)
    if request:
        yield request


def _write_patiently(index: Index, request: _Request) -> _Failures:
    failures: _Failures = {}

    def attempt() -> None:
        nonlocal request
        outcome = _write_past_reindex(index, request)
        for id in request:
            failures.pop(id, None)
        failures.update(outcome)
        if request := {id: request[id] for id, error in outcome.items() if is_passing(error)}:
            raise outcome[next(iter(request))]

    try:
        index.connection.retrying(attempt)
    except ClusterError as error:
        if error not in failures.values():  # the whole request failed, so no item's outcome is known
            raise
    return failures


def _write_past_reindex(index: Index, request: _Request) -> _Failures:
    """Waits out the block that ends a reindex. Any other block is the operator's, or a full disk's."""
    failures, unexplained = _write(index, request), 0
    while blocked := {id: request[id] for id, error in failures.items() if is_write_block(error)}:
        if is_paused(index.connection, index.collection):
            for _ in watch_reindex(index.connection, index.collection):
                pass
        elif (unexplained := unexplained + 1) > 1:  # the first time, a reindex may only just have lifted it
            error = failures[next(iter(blocked))]
            raise ClusterError(
                f"The collection is read-only: free disk space, or lift its block. {error}", error.status, error.kind
            )
        failures = {id: error for id, error in failures.items() if id not in blocked} | _write(index, blocked)
    return failures


def _write(index: Index, request: _Request) -> _Failures:
    path = f"/{index.collection.write_alias}/_bulk"
    try:
        reply = index.connection.request("POST", path, b"".join(request.values()), require_alias="true")
    except ClusterError as error:
        if error.status == 413:
            return _write_in_halves(index, request)
        if is_write_block(error):
            return dict.fromkeys(request, error)
        raise moved_or(error) from None
    if len(reply.get("items", ())) != len(request):
        raise ClusterError("OpenSearch did not report on every item of a bulk write.", kind="partial")
    outcomes = (next(iter(item.values())) for item in reply["items"])
    failures = {
        id: refusal(item["error"], item["status"])
        for id, item in zip(request, outcomes, strict=True)
        if "error" in item
    }
    for failure in failures.values():
        if (moved := moved_or(failure)) is not failure:
            raise moved
    return failures


def _write_in_halves(index: Index, request: _Request) -> _Failures:
    """A proxy may take far less than OpenSearch does: nginx stops at 1 MB."""
    items = list(request.items())
    if len(items) == 1:
        advice = "It is larger than the cluster takes in one request. Raise http.max_content_length, or the proxy's."
        return {items[0][0]: ClusterError(advice, 413)}
    return _write(index, dict(items[: len(items) // 2])) | _write(index, dict(items[len(items) // 2 :]))
