"""A node's JVM, known by the file lock that it holds.

The kernel drops the lock when the JVM dies, so neither a crash, a reboot nor a reused pid makes a dead node look alive.
"""

import os
import signal
import time
from contextlib import suppress

from retriever.errors import NodeError
from retriever.local.files import is_locked

_SECONDS_PER_SIGNAL = 30


def terminate(pid: int, lock: int) -> None:
    for request in (signal.SIGTERM, signal.SIGKILL):
        if is_locked(lock):
            with suppress(ProcessLookupError):
                os.kill(pid, request)
        deadline = time.monotonic() + _SECONDS_PER_SIGNAL
        while is_locked(lock) and time.monotonic() < deadline:
            time.sleep(0.05)
    if is_locked(lock):
        raise NodeError(f"The local node (process {pid}) does not stop. It may be running in another container.")
