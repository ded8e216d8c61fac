"""Bulk writes. OpenSearch reports a failed item inside a 200, so each item's outcome is returned."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from retriever.cluster.connection import PASSING_STATUSES, json_lines, refusal
from retriever.cluster.index import Index
from retriever.errors import ClusterError, CollectionMovedError

_REQUEST_BYTES = 5_000_000  # under the 10 MB that the smallest managed clusters take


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
        return json_lines([{"create" if self.condition == {} else "index": target}, self.body])


def bulk(index: Index, writes: Iterable[Write]) -> dict[str, ClusterError]:
    """Returns the failures by id. What the cluster was too busy for has been tried again until the deadline."""
    failures: dict[str, ClusterError] = {}
    for request in _requests(writes):
        failures |= _write_patiently(index, request)
    return failures


def _requests(writes: Iterable[Write]) -> Iterator[dict[str, bytes]]:
    request: dict[str, bytes] = {}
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


def _write_patiently(index: Index, request: dict[str, bytes]) -> dict[str, ClusterError]:
    failures = _write(index, request)

    def busy() -> list[str]:
        return [id for id, error in failures.items() if error.status in PASSING_STATUSES]

    def again() -> None:
        retried = {id: request[id] for id in busy()}
        outcome = _write(index, retried)
        for id in retried:
            del failures[id]
        failures.update(outcome)
        if waiting := busy():
            raise failures[waiting[0]]

    if busy():
        with suppress(ClusterError):  # those still refused stay in `failures`
            index.connection.retrying(again)
    return failures


def _write(index: Index, request: dict[str, bytes]) -> dict[str, ClusterError]:
    path = f"/{index.collection.write_alias}/_bulk"
    reply = index.connection.request("POST", path, b"".join(request.values()), require_alias="true")
    if len(reply["items"]) != len(request):
        raise ClusterError("OpenSearch did not report on every item of a bulk write.", kind="partial")
    outcomes = (next(iter(item.values())) for item in reply["items"])
    failures = {
        id: refusal(item["error"], item["status"])
        for id, item in zip(request, outcomes, strict=True)
        if "error" in item
    }
    for error in failures.values():
        if error.kind == "index_not_found_exception":
            raise CollectionMovedError("The collection was dropped or reindexed during the write.")
        if error.kind == "cluster_block_exception":
            raise ClusterError(
                f"The collection is read-only: free disk space, or lift its block. {error}", error.status, error.kind
            )
    return failures
