"""`retriever ingest`, and the sync before `retriever search --in`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, given, open_retriever
from retriever.errors import InputError, ReadError, RetrieverError

if TYPE_CHECKING:
    from retriever import Retriever
    from retriever.documents import Report

Job = Callable[..., "Report"]  # takes on_progress


def _flag(help: str, metavar: str | None = None, panel: str | None = None) -> Any:
    return typer.Option(help=help, metavar=metavar, show_default=False, rich_help_panel=panel)


def _field(help: str) -> Any:
    return _flag(help, "FIELD", "One document for each record")


def ingest(
    paths: Annotated[list[Path] | None, typer.Argument(help="Folders or files.", readable=False)] = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    source: Annotated[str | None, _flag("The source's name. Without it, the folder's.", "NAME")] = None,
    label: Annotated[list[str] | None, _flag("A label for every document. Later runs keep it.", "NAME=VALUE")] = None,
    include: Annotated[list[str] | None, _flag("Only files that match, as in .gitignore.", "PATTERN")] = None,
    exclude: Annotated[list[str] | None, _flag("No files that match.", "PATTERN")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep running, and follow changes.")] = False,
    part: Annotated[str | None, _flag("Do one of N shares, for N workers.", "I/N")] = None,
    move: Annotated[bool, typer.Option("--move", help="The source has moved to this place.")] = False,
    reset: Annotated[bool, typer.Option("--reset", help="Forget the labels and fields given before.")] = False,
    from_index: Annotated[str | None, _flag("Copy an index of the cluster. It needs -c.", "NAME")] = None,
    text_field: Annotated[list[str] | None, _field("A field with the text. It may be repeated.")] = None,
    id_field: Annotated[str | None, _field("The field with the id.")] = None,
    title_field: Annotated[str | None, _field("The field with the title.")] = None,
    date_field: Annotated[str | None, _field("The field with the date.")] = None,
    label_field: Annotated[list[str] | None, _field("A field that becomes a label. It may be repeated.")] = None,
    day_first: Annotated[
        bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.", show_default=False)
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Bring folders, files or an existing index up to date in a collection."""
    fields = given(
        {"text": text_field, "id": id_field, "title": title_field, "date": date_field, "labels": label_field}
        | {"day_first": day_first}
    )
    if fields and not text_field:
        raise InputError("Name the field that holds the text too, with --text-field.")
    if bool(paths) == (from_index is not None):
        raise InputError("Give folders or files, or else --from-index NAME.")
    if from_index and (watch or include or exclude):
        raise InputError("--watch, --include and --exclude are for folders, not for --from-index.")
    choices: dict[str, Any] = {
        "source": source,
        "labels": _labels(label),
        "part": _part(part),
        "fields": fields or None,
    }
    choices = given(choices | {"include": include, "exclude": exclude, "move": move, "reset": reset})
    retriever = open_retriever(collection, url)
    if from_index is not None:
        jobs: dict[str, Job] = {from_index: partial(retriever.sync_index, from_index, **choices)}
    else:
        from retriever.ingest.paths import resolved

        paths = [resolved(path) for path in paths or ()]  # a mistyped one shows before a long ingest, not after
        jobs = {str(path): partial(retriever.sync, path, **choices, retry_failed=not watch) for path in paths}
    if watch:
        _watch(paths or [], jobs, as_json)
    else:
        from retriever.cli.reports import print_report

        report = _run(jobs)
        print_report(report, as_json)
        raise typer.Exit(1 if report.failed else 0)


def sync_for_search(retriever: "Retriever", path: Path) -> tuple[str, bool]:
    """Syncs `path` for `search --in`. Returns the scope that covers only it, and whether every file was read."""
    from retriever.cli.reports import print_problems, progress_bar
    from retriever.ingest.folder import FolderSync
    from retriever.ingest.readers import can_read

    sync = FolderSync(path, None, None, retriever.settings, {"retry_failed": False})
    if sync.is_folder and not any(map(can_read, sync.listing.files)):
        raise InputError(f"{path} holds no file of a type that can be read, such as PDF, Word, Markdown or text.")
    with progress_bar() as on_progress, retriever.writing(on_progress) as pipeline:
        scope = sync.run(pipeline)
    report = pipeline.report
    print_problems(report, most=5)
    if not report.added + report.updated + report.unchanged and not any(retriever.within(scope).documents()):
        raise ReadError(f"Nothing in {path} could be read, so there is nothing to search.")
    return scope, not report.failed


def _run(jobs: dict[str, Job]) -> "Report":
    from retriever.cli.reports import progress_bar
    from retriever.documents import Failure, Report

    total = Report()
    for name, job in jobs.items():
        try:
            with progress_bar() as on_progress:
                total.include(job(on_progress=on_progress))
        except InputError as error:
            if len(jobs) == 1:
                raise
            total.failed.append(Failure(name, str(error)))
    return total


def _watch(paths: list[Path], jobs: dict[str, Job], as_json: bool) -> None:
    """Prints a report when something is new. After the first run, an error waits for the next one."""
    from retriever.cli.reports import print_report, say
    from retriever.ingest.watch import due

    last: Report | None = None
    for _ in due(paths):
        try:
            report = _run(jobs)
        except RetrieverError as error:
            if last is None:
                raise
            say(f"Error: {error}", "red")
            continue
        if last is None or report.added + report.updated + report.removed or report.failed != last.failed:
            print_report(report, as_json)
        if last is None:
            say("Watching for changes. Press Ctrl-C to stop.", "dim")
        last = report


def _labels(flags: list[str] | None) -> dict[str, list[str]] | None:
    labels: dict[str, list[str]] = {}
    for flag in flags or ():
        name, _, value = (side.strip() for side in flag.partition("="))
        if not (name and value):
            raise InputError(f"--label takes NAME=VALUE, such as country=CH, not {flag!r}.")
        labels.setdefault(name, []).append(value)
    return labels or None


def _part(flag: str | None) -> tuple[int, int] | None:
    if flag is None:
        return None
    try:
        number, count = map(int, flag.split("/"))
    except ValueError:
        raise InputError(f"--part takes I/N, such as 2/4, not {flag!r}.") from None
    return number, count
