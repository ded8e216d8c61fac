"""`retriever delete`."""

from typing import Annotated

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, open_retriever
from retriever.errors import InputError, NotFoundError


def delete(
    ids: Annotated[list[str] | None, typer.Argument(help="The documents' ids.", show_default=False)] = None,
    source: Annotated[str | None, typer.Option(help="Every document of this source, and its name.")] = None,
    filter: Annotated[str | None, typer.Option(help="Every document that passes this filter.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="The whole collection.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask before --filter or --all.")] = False,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Delete documents, a source or a collection. No file is touched, so the next ingest brings them back."""
    from retriever.cli.reports import print_report
    from retriever.documents import Failure, Report

    if sum(map(bool, (ids, source, (filter or "").strip(), everything))) != 1:
        raise InputError("Give one of these: ids, --source NAME, --filter FILTER, --all.")
    retriever = open_retriever(collection, url)
    retriever.read(lambda index: index)  # a mistyped collection is an error
    if everything:
        from retriever.cluster.listing import page_of_documents

        count = retriever.read(lambda index: page_of_documents(index, None, 1)).total
        _confirm(f"Delete the collection {retriever.collection} with its {count:,} documents?", yes)
        retriever.drop()
        report = Report(removed=count)
    elif source:
        report = retriever.delete_source(source)
        if not report.removed and not report.failed:
            raise NotFoundError(f"No document has the source {source!r}. The name is free.")
    else:
        wanted = set(ids or (document.id for document in retriever.documents(filter)))
        _confirm(f"Delete {len(wanted):,} documents?", yes or bool(ids) or not wanted)
        report = retriever.delete(sorted(wanted))
        if ids and (missing := len(wanted) - report.removed - len(report.failed)):
            reason = "There is no such document. `retriever documents` lists the ids."
            report.failed.append(Failure(ids[0] if len(wanted) == 1 else f"{missing} of the ids", reason))
    print_report(report, as_json, f"{report.removed:,} removed.")
    raise typer.Exit(1 if report.failed else 0)


def _confirm(question: str, yes: bool) -> None:
    if not yes:
        typer.confirm(question, abort=True, err=True)
