"""Tells whether a writer on this machine has ended, by a lock that the system frees however a process ends."""

import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from filelock import FileLock


def _file(name: str) -> Path:
    return Path(tempfile.gettempdir()) / f"paragraph-retriever-writer-{name}.lock"


def _lock(name: str) -> FileLock:
    return FileLock(_file(name), blocking=False, thread_local=False)


class WriterMark:
    def __init__(self) -> None:
        self.name = secrets.token_hex(12)
        self._lock = _lock(self.name)
        with suppress(OSError):  # without the mark, leftovers wait for the grace time
            self._lock.acquire()

    def release(self) -> None:
        """Lets others see that the writer has ended."""
        self._lock.release()

    def close(self) -> None:
        self.release()
        forget(self.name)


def has_ended(name: str) -> bool:
    """False where that cannot be known, as for a writer on another machine."""
    try:
        if not (name.isalnum() and _file(name).exists()):
            return False
        with _lock(name):
            return True
    except OSError:  # held, or another user's
        return False


def forget(name: str) -> None:
    """Removes the mark of a writer that has left nothing behind."""
    with suppress(OSError):
        if name.isalnum():
            _file(name).unlink()
