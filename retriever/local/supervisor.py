"""A small detached process that stops one node when it has been idle, or when its home has been deleted."""

import base64
import os
import sys
import time
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from urllib.parse import urlsplit

from retriever.local.files import is_locked, locked
from retriever.local.node import LocalNode, NodeAccess
from retriever.local.process import terminate

_POLL_SECONDS = 2
_WORK_COUNTERS = (
    "/_nodes/_local/stats/indices/search,indexing,get"
    "?filter_path=nodes.*.indices.search.query_total,**.index_total,**.get.total"
)


def supervise(node: LocalNode, pid: int, idle_seconds: int) -> None:
    lock = os.open(node.process_lock, os.O_RDONLY)
    work, next_count = None, 0.0
    while is_locked(lock):
        if not _is_same_file(node.process_lock, lock):
            terminate(pid, lock)
            return
        # Other clients never call `touch`, but their searches and writes move the node's counters.
        if time.monotonic() >= next_count and (access := node.access()):
            next_count = time.monotonic() + idle_seconds / 10
            work, earlier = _count_work(access), work
            if earlier is not None and work != earlier:
                node.touch()
        if _is_idle(node, idle_seconds):
            with locked(node.control_lock):  # waits out a slow start, which is not idleness
                still_idle = _is_idle(node, idle_seconds) and is_locked(lock)
            if still_idle:
                node.stop()
        time.sleep(_POLL_SECONDS)


def _is_same_file(path: Path, descriptor: int) -> bool:
    return path.exists() and os.path.samestat(path.stat(), os.fstat(descriptor))


def _is_idle(node: LocalNode, idle_seconds: int) -> bool:
    if not node.last_use_file.exists():
        node.touch()
        return False
    return time.time() - node.last_use_file.stat().st_mtime > idle_seconds


def _count_work(access: NodeAccess) -> bytes | None:
    credentials = base64.b64encode(f"{access.user}:{access.password}".encode()).decode()
    try:
        with closing(HTTPConnection(urlsplit(access.url).netloc, timeout=10)) as connection:
            connection.request("GET", _WORK_COUNTERS, headers={"Authorization": f"Basic {credentials}"})
            return connection.getresponse().read()
    except (OSError, HTTPException):
        return None


if __name__ == "__main__":
    home, pid, idle_seconds = sys.argv[1:]
    supervise(LocalNode(Path(home)), int(pid), int(idle_seconds))
