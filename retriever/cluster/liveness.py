"""Tells whether a writer on this machine has ended, by a lock that the system frees however a process ends."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock


def _lock(name: str) -> FileLock:
    return FileLock(
        Path(tempfile.gettempdir()) / f"paragraph-retriever-writer-{name}.lock", blocking=False, thread_local=False
    )


class WriterMark:
    def __init__(self) -> None:
        self.name = secrets.token_hex(12)
        self._lock = _lock(self.name)
        with suppress(OSError):  # without the mark, leftovers wait for the grace time
            self._lock.acquire()

    def release(self) -> None:
        self._lock.release()
        with suppress(OSError):
            Path(self._lock.lock_file).unlink()


def has_ended(name: str) -> bool:
    """False where that cannot be known, as for a writer on another machine."""
    lock = _lock(name)
    try:
        if not (name.isalnum() and Path(lock.lock_file).exists()):
            return False
        with lock:
            return True
    except OSError:  # held, or another user's
        return False
