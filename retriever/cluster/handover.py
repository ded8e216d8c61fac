"""How a reindex takes a collection over from its writers, and how they take it back if it dies.

The reindex fills a successor and holds a lease in it. For its last round it marks the old index as paused and blocks
writes. A writer that meets that block waits while the lease is renewed. Otherwise it deletes the successor and lifts
the block. The switch and that deletion are each one change of aliases that needs both indices, so only one can happen.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from retriever.cluster.collection import Collection, index_behind, moved_or
from retriever.cluster.connection import Connection
from retriever.cluster.liveness import WriterMark, has_ended
from retriever.errors import ClusterError

LEASE = "lease"
LEASE_SECONDS = 30  # by the clock of whoever watches it, so that no two machines' clocks are compared
_POLL_SECONDS = 0.25
_log = logging.getLogger("retriever.cluster")


@contextmanager
def lease(connection: Connection, successor: Collection) -> Iterator[None]:
    path, ended = f"/_doc/{LEASE}", threading.Event()
    with closing(WriterMark()) as mark:

        def renew() -> None:
            body = {"kind": LEASE, "key": LEASE, "record": {"writer": mark.name}}
            connection.request("PUT", f"/{successor.write_alias}{path}", body, routing=LEASE, require_alias="true")

        def keep_renewing() -> None:
            while not ended.wait(LEASE_SECONDS / 6):
                with suppress(ClusterError):
                    renew()

        renew()
        thread = threading.Thread(target=keep_renewing, name="reindex-lease", daemon=True)
        thread.start()
        try:
            yield
        finally:
            ended.set()
            thread.join()


def watch_reindex(connection: Connection, old: Collection) -> Iterator[bool]:
    """Yields at intervals whether the lease was just renewed. Ends once the reindex has finished or been undone."""
    seen, since = None, time.monotonic()
    while successor := index_behind(connection, old.successor_alias):
        try:
            held = _lease_in(connection, successor)
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                continue
            raise
        renewed = bool(seen and held and held["_seq_no"] != seen["_seq_no"])
        seen, since = held, time.monotonic() if renewed else since
        if (held and has_ended(held["_source"]["record"]["writer"])) or time.monotonic() - since > LEASE_SECONDS:
            _log.warning("Undoing a reindex of %s that has stopped", old.index)
            abandon(connection, old, successor)
            return
        yield renewed
        time.sleep(_POLL_SECONDS)
    resume_writes(connection, old)


def _lease_in(connection: Connection, successor: str) -> dict[str, Any] | None:
    wanted = {"docs": [{"_id": LEASE, "routing": LEASE}]}
    (item,) = connection.request("POST", f"/{successor}/_mget", wanted)["docs"]
    return item if item.get("found") else None


def is_paused(connection: Connection, old: Collection) -> bool:
    return index_behind(connection, _paused_alias(old)) is not None


def pause_writes(connection: Connection, old: Collection) -> None:
    """Returns when the writes in flight have ended."""
    _change_aliases(connection, {"add": {"index": old.index, "alias": _paused_alias(old)}})
    reply = connection.request("PUT", f"/{old.index}/_block/write")
    if not (reply["acknowledged"] and all(index.get("blocked") for index in reply["indices"])):
        raise ClusterError("A shard did not confirm that its writes have ended. Check the cluster's health.")


def resume_writes(connection: Connection, old: Collection) -> None:
    """Lifts a block that a reindex set, and no other. The mark goes last, so that anyone can finish this."""
    if not is_paused(connection, old):
        return
    try:
        connection.request("PUT", f"/{old.index}/_settings", {"index.blocks.write": None})
        _change_aliases(connection, {"remove": {"index": old.index, "alias": _paused_alias(old)}})
    except ClusterError as error:
        if error.status != 404:  # another writer was faster
            raise


def switch(connection: Connection, alias: str, old: Collection, successor: Collection) -> None:
    """Moves the aliases, those that an operator added too, and deletes the old index, all in one step."""
    aliases = connection.request("GET", f"/{old.index}/_alias")[old.index]["aliases"]
    kept = {name: rules for name, rules in aliases.items() if not name.startswith(f"{old.index}.")}
    try:
        _change_aliases(
            connection,
            *({"add": {"index": successor.index, "alias": name, **rules}} for name, rules in kept.items()),
            {"remove": {"index": successor.index, "alias": old.successor_alias}},
            {"remove_index": {"index": old.index}},
        )
    except ClusterError as error:
        if index_behind(connection, alias) != successor.index:  # else only the answer was lost
            raise moved_or(error) from None


def abandon(connection: Connection, old: Collection, successor: str) -> None:
    try:
        # The `add` changes nothing. It fails if the old index is gone, for then the successor is the collection.
        _change_aliases(
            connection, {"add": {"index": old.index, "alias": old.write_alias}}, {"remove_index": {"index": successor}}
        )
    except ClusterError as error:
        if error.status != 404:
            raise
    if not index_behind(connection, old.successor_alias):  # else the block is a later reindex's
        resume_writes(connection, old)


def _paused_alias(old: Collection) -> str:
    return f"{old.index}.paused"


def _change_aliases(connection: Connection, *actions: dict[str, Any]) -> None:
    connection.request("POST", "/_aliases", {"actions": actions})
