"""Reads files in worker processes, so that a crash, a hang or runaway memory costs one file and not the run.

A worker is a plain subprocess that speaks pickle over its pipes. multiprocessing would run the user's script again,
or fork a process that has threads.
"""

import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from queue import Empty, SimpleQueue
from typing import Self, TypeVar

import cloudpickle
import psutil

from retriever.errors import ReadError
from retriever.ingest import readers
from retriever.ingest.isolation_worker import OUT_OF_MEMORY, serve

Result = TypeVar("Result")

_WATCH_SECONDS = 0.05


class IsolatedReader:
    """Thread-safe. Each concurrent caller gets a worker, which is started when first needed and then reused."""

    def __init__(self, timeout: float = 300, max_memory: int = 4 * 2**30) -> None:
        self._timeout = timeout
        self._max_memory = max_memory
        self._lock = threading.Lock()
        self._workers: set[_Worker] = set()
        self._idle: list[_Worker] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            workers, self._workers, self._idle = self._workers, set(), []
        for worker in workers:
            worker.stop()

    def call(self, function: Callable[..., Result], *args: object) -> Result:
        """Runs `function` with the converters registered here. Whatever goes wrong is one of the product's errors."""
        converters = {extension: _portable(convert) for extension, convert in readers.converters().items()}
        request = cloudpickle.dumps((converters, _portable(function), args))
        worker = self._take()
        try:
            reply = worker.ask(request, self._timeout, self._max_memory)
        except BaseException:
            self._discard(worker)
            raise
        self._give_back(worker)
        result, failure = pickle.loads(reply)
        if failure:
            raise failure
        return result

    def _take(self) -> "_Worker":
        with self._lock:
            while self._idle:
                if (worker := self._idle.pop()).is_alive():
                    return worker
                self._workers.remove(worker)
                worker.stop()
            worker = _Worker()
            self._workers.add(worker)
            return worker

    def _give_back(self, worker: "_Worker") -> None:
        if worker.memory() > self._max_memory / 2:  # what one file left behind must not count against the next
            self._discard(worker)
        with self._lock:
            if worker in self._workers:
                self._idle.append(worker)

    def _discard(self, worker: "_Worker") -> None:
        with self._lock:
            self._workers.discard(worker)
        worker.stop()


class _Worker:
    """A process, and the thread that waits on its pipes while the caller watches the clock."""

    def __init__(self) -> None:
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._replies: SimpleQueue[bytes | None] = SimpleQueue()
        started: SimpleQueue[subprocess.Popen[bytes] | OSError] = SimpleQueue()
        threading.Thread(target=self._relay, args=(started,), name="isolated reader", daemon=True).start()
        process = started.get()
        if isinstance(process, OSError):
            raise ReadError(f"No process could be started to read it: {process}") from process
        self._process = process

    def ask(self, request: bytes, timeout: float, max_memory: int) -> bytes:
        deadline = time.monotonic() + timeout
        self._requests.put(request)
        while time.monotonic() < deadline:
            with suppress(Empty):
                if reply := self._replies.get(timeout=_WATCH_SECONDS):
                    return reply
                self.stop()
                raise ReadError(f"The reader crashed on it (exit code {self._process.returncode}). Export it again.")
            if self.memory() > max_memory:
                raise ReadError(OUT_OF_MEMORY)
        raise ReadError(f"Reading it took more than {timeout:g} seconds. Split the file, or raise read_timeout.")

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def memory(self) -> int:
        try:
            return psutil.Process(self._process.pid).memory_info().rss
        except psutil.NoSuchProcess:
            return 0

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._requests.put(None)

    def _relay(self, started: "SimpleQueue[subprocess.Popen[bytes] | OSError]") -> None:
        # Started here, not by the caller: on Linux the worker dies with the thread that started it.
        try:
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {serve.__module__} import serve; serve()"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # Ctrl-C is the parent's to handle
            )
        except OSError as error:
            started.put(error)
            return
        started.put(process)
        assert process.stdin and process.stdout
        with suppress(OSError, EOFError, pickle.UnpicklingError), process:
            try:
                while request := self._requests.get():
                    pickle.dump(request, process.stdin)
                    process.stdin.flush()
                    self._replies.put(pickle.load(process.stdout))
            finally:
                self._replies.put(None)


def _portable(function: Callable[..., object]) -> Callable[..., object]:
    """Unpacked only when called, so that a converter that cannot travel fails its own files and no others."""
    try:
        return partial(_run_packed, cloudpickle.dumps(function))
    except (pickle.PicklingError, TypeError) as error:
        return partial(_refuse, str(error))


def _run_packed(packed: bytes, *args: object) -> object:
    return pickle.loads(packed)(*args)


def _refuse(cause: str, *_: object) -> None:
    raise ReadError(f"The converter cannot be sent to a worker process: {cause}. Define it in a module of its own.")
