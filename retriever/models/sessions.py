"""Runs an ONNX model. Calls that overlap have a core each, and one that comes alone borrows a second."""

import ctypes
import os
import sys
from contextlib import suppress
from pathlib import Path
from threading import Lock

import numpy as np
import onnxruntime

Inputs = dict[str, np.ndarray]
# A second session takes about 40 ms to open and saves one a call, so a single command does without.
LONE_CALLS_BEFORE_HELP = 40


class Sessions:
    def __init__(self, model: Path | bytes) -> None:
        self._model = model
        self._plain = _session(model, threads=1)
        self._helped: _Helped | None = None
        self._lone_calls = 0
        self._running: list[None] = []  # one entry a call, since a list grows and shrinks atomically
        self._lock = Lock()
        release = self._lock.release
        os.register_at_fork(before=self._close_helped, after_in_parent=release, after_in_child=release)

    def run(self, inputs: Inputs) -> np.ndarray:
        self._running.append(None)
        try:
            if len(self._running) == 1:
                with self._lock:
                    self._count_lone_call()
                    if self._helped:
                        return self._helped.run(inputs)
            return self._plain.run(None, inputs)[0]
        finally:
            self._running.pop()

    def _count_lone_call(self) -> None:
        self._lone_calls += 1
        if self._lone_calls == LONE_CALLS_BEFORE_HELP and sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1:
            with suppress(Exception):  # the cache may have been emptied since, which must fail no search
                self._helped = _Helped(self._model)

    def _close_helped(self) -> None:
        """A forked child would hang on exit, waiting for a helper thread that it does not have."""
        self._lock.acquire()
        self._helped, self._lone_calls = None, 0


class _Helped:
    """After a pause, Linux in a virtual machine wakes the helper on the caller's own core, which is worse than no help.

    So each call first bars the helper from that core."""

    def __init__(self, model: Path | bytes) -> None:
        self._current_core = ctypes.CDLL(None).sched_getcpu
        before = _thread_ids()
        self._session = _session(model, threads=2)
        [self._helper] = _thread_ids() - before  # fails if another thread has started too, so as not to move that one

    def run(self, inputs: Inputs) -> np.ndarray:
        with suppress(OSError):  # if the caller has since been confined to one core
            os.sched_setaffinity(self._helper, os.sched_getaffinity(0) - {self._current_core()})
        return self._session.run(None, inputs)[0]


def _thread_ids() -> set[int]:
    return set(map(int, os.listdir("/proc/self/task")))


def _session(model: Path | bytes, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.inter_op_num_threads = threads, 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # the node needs the core too
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
