"""The progress and the outcome of a write in the terminal. Only the summary goes to standard output."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskProgressColumn, TimeElapsedColumn

from retriever.cli.display import printable
from retriever.documents import Report
from retriever.results import to_json

_LOG_SECONDS = 10


def say(message: str, style: str) -> None:
    text = printable(" ".join(message.splitlines()))
    Console(stderr=True, markup=False, emoji=False, highlight=False).print(text, style=style, soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[float, int | None], None]]:
    """It appears only when there is work. Where standard error is no terminal, it is a line now and then."""
    console = Console(stderr=True)
    columns = ("Indexing", BarColumn(), TaskProgressColumn(), MofNCompleteColumn(), "documents", TimeElapsedColumn())
    bar = Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=4)
    task = bar.add_task("", total=None, start=False)  # the clock leaves out the start of the node
    next_line = time.monotonic() + _LOG_SECONDS

    def show(done: float, total: int | None) -> None:
        nonlocal next_line
        bar.start_task(task)
        bar.update(task, completed=done, total=total)
        bar.start()
        if not console.is_terminal and time.monotonic() > next_line:
            next_line = time.monotonic() + _LOG_SECONDS
            console.print(bar.get_renderable())

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


def print_report(report: Report, as_json: bool, summary: str = "") -> None:
    print_problems(report)
    typer.echo(to_json(report) if as_json else summary or _summary(report))


def print_problems(report: Report, most: int | None = None) -> None:
    for heading, style, problems in (("Incomplete", "yellow", report.incomplete), ("Failed", "red", report.failed)):
        for problem in problems[:most]:
            say(f"{heading}: {problem.name}: {problem.reason}", style)
        if most and len(problems) > most:
            say(f"{heading}: {len(problems) - most:,} more. `retriever ingest` lists them all.", style)


def _summary(report: Report) -> str:
    counts = {"added": report.added, "updated": report.updated, "unchanged": report.unchanged}
    counts |= {"removed": report.removed, "failed": len(report.failed)}
    skipped = f" Files of other types, skipped: {report.skipped:,}." if report.skipped else ""
    listed = ", ".join(f"{count:,} {name}" for name, count in counts.items())
    return f"{listed}. Paragraphs embedded: {report.embedded:,}.{skipped}"
