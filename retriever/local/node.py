"""The local OpenSearch node: started on demand, reused by later commands, stopped when idle."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from retriever.errors import NodeError
from retriever.local.files import is_locked, locked, write_private
from retriever.local.process import terminate

USER = "retriever"
_SECONDS_BETWEEN_TOUCHES = 1


@dataclass(frozen=True)
class NodeAccess:
    url: str
    user: str
    password: str = field(repr=False)
    password_file: Path


class LocalNode:
    """The node whose data belongs to `home`. Any number of threads and processes may share it."""

    def __init__(self, home: Path) -> None:
        self.home = Path(home).expanduser().absolute()
        self.folder = self.home / "node"
        self.password_file = self.home / "password"
        self.process_lock = self.home / "process.lock"
        self.control_lock = self.home / "control.lock"
        self.last_use_file = self.home / "last-use"
        self._state_file = self.home / "state.json"
        self._next_touch = 0.0

    def ensure(self) -> NodeAccess:
        """How to reach the node, which is first downloaded and started if need be."""
        self.touch()
        try:
            return self.access() or self._start()
        except OSError as error:
            raise NodeError(
                f"The local node cannot start: {error}. RETRIEVER_HOME and RETRIEVER_CACHE must name "
                "writable folders on a disk with 2 GB free, and the cache must allow programs to run."
            ) from error

    def access(self) -> NodeAccess | None:
        """How to reach the node, if it is up."""
        state = self._read_state()
        if not (state.get("ready") and self._is_alive() and self.password_file.exists()):
            return None
        return NodeAccess(state["url"], USER, self.password_file.read_text().strip(), self.password_file)

    def touch(self) -> None:
        """Put off the idle stop. Cheap enough to call before every request."""
        if (now := time.monotonic()) >= self._next_touch:
            self._next_touch = now + _SECONDS_BETWEEN_TOUCHES
            with suppress(OSError):
                self.last_use_file.touch()

    def stop(self) -> None:
        """Stop the node if it runs. Its data stays."""
        if not self.process_lock.exists():
            return
        with locked(self.control_lock), self._watch_process() as lock:
            if not is_locked(lock):
                return
            if not (pid := self._read_state().get("pid")):
                raise NodeError(f"The local node's pid is lost. End the java process that holds {self.process_lock}.")
            self._update_state(ready=False)
            terminate(pid, lock)

    def status(self) -> dict[str, Any]:
        access = self.access()
        return {
            "running": access is not None,
            "url": access.url if access else None,
            "user": USER,
            "password_file": str(self.password_file),
            "pid": self._read_state().get("pid") if self._is_alive() else None,
            "home": str(self.home),
            "folder": str(self.folder.resolve()),
        }

    def _start(self) -> NodeAccess:
        from retriever.local import startup
        from retriever.local.readiness import wait_until_ready

        self.home.mkdir(parents=True, exist_ok=True)
        with locked(self.control_lock):
            if access := self.access():
                return access
            self._update_state(ready=False)
            password = startup.read_or_create_password(self.password_file)
            # It is alive but not ready when an earlier command was interrupted while it waited.
            if not self._is_alive():
                self._update_state(pid=None)
                last_url, login = self._read_state().get("url"), (USER, password)
                startup.spawn(self.folder, self.process_lock, login, last_url, lambda pid: self._update_state(pid=pid))
            url = wait_until_ready(self.folder.resolve(), self._is_alive, (USER, password))
            self._update_state(url=url, ready=True)
            self.last_use_file.touch()
            return NodeAccess(url, USER, password, self.password_file)

    @contextmanager
    def _watch_process(self) -> Iterator[int]:
        descriptor = os.open(self.process_lock, os.O_RDONLY)
        try:
            yield descriptor
        finally:
            os.close(descriptor)

    def _is_alive(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError), self._watch_process() as lock:
            return is_locked(lock)
        return False

    def _read_state(self) -> dict[str, Any]:
        try:
            return json.loads(self._state_file.read_bytes())
        except (FileNotFoundError, NotADirectoryError, ValueError):
            return {}

    def _update_state(self, **changes: object) -> None:
        write_private(self._state_file, json.dumps(self._read_state() | changes))
