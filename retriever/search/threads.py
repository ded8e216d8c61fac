"""Work that runs beside a search."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from contextvars import copy_context
from threading import Thread
from typing import TypeVar

Outcome = TypeVar("Outcome")
_SECONDS_AFTER_INTERRUPT = 1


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


@contextmanager
def meanwhile(job: Callable[[], object]) -> Iterator[None]:
    """Runs `job` during the block. It waits after a failure too: a process that exits while the model runs aborts."""
    outcome = in_background(job)
    try:
        yield
        outcome.result()
    except BaseException as error:
        wait([outcome], None if isinstance(error, Exception) else _SECONDS_AFTER_INTERRUPT)
        raise
