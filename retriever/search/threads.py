"""Work that runs beside a search."""

from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Outcome = TypeVar("Outcome")


def in_background(job: Callable[[], Outcome]) -> Future[Outcome]:
    """On a daemon thread of its own. A pool would hang in a forked process, and hold up Ctrl-C while a job hangs."""
    outcome: Future[Outcome] = Future()

    def run() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=copy_context().run, args=(run,), daemon=True).start()
    return outcome
