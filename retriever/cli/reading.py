"""`retriever documents`, `read`, `grep` and `summarize`."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, flags_from
from retriever.cli.folder import FolderFlag, open_synced
from retriever.options import SearchOptions

if TYPE_CHECKING:
    from retriever import Retriever

SourceFlag = Annotated[str | None, typer.Option(help="Only this source.", show_default=False)]
_GREP_PAGE = 200


@flags_from(SearchOptions, "filter", "now", "timezone")
def documents(
    query: Annotated[str | None, typer.Argument(help="Only documents that mention these words, best first.")] = None,
    source: SourceFlag = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many at most.", show_default="all")] = None,
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """List documents: name, date, length and title, with tabs between."""
    from retriever.tools.reply import counted

    retriever, own_filter = (
        open_synced(folder, collection, url, now=flags["now"], timezone=flags["timezone"]),
        flags["filter"],
    )
    found = _every(retriever, "list_documents", "documents", query=query, source_id=source, filter=own_filter)

    def line(info: dict[str, Any]) -> str:
        length = counted(info["pages"], "page") if info["pages"] else counted(info["paragraphs"], "paragraph")
        return "\t".join((_line(info["document_id"]), (info["created_at"] or "-")[:10], length, info["title"]))

    if not _print(islice(found, limit), line, as_json):
        typer.echo("No document was found.", err=True)


def read(
    name: Annotated[str, typer.Argument(help="The document's full name, as `retriever documents` lists it.")],
    offset: Annotated[int, typer.Option(min=0, help="The first paragraph, counted from 0.")] = 0,
    page: Annotated[int | None, typer.Option(min=1, help="Start at this page.", show_default=False)] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many paragraphs.", show_default="all")] = None,
    outline: Annotated[bool, typer.Option("--outline", help="Print only the headings, with their offsets.")] = False,
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
) -> None:
    """Print a document's text."""
    retriever = open_synced(folder, collection, url)
    if outline:
        headings = _every(retriever, "outline", "headings", document_id=name)
        _print(headings, lambda one: f"{one['offset']}\t{one['heading']}", as_json)
        return
    found = _every(retriever, "read", "paragraphs", document_id=name, offset=offset, page=page, limit=limit)
    _print(islice(found, limit), lambda paragraph: paragraph["content"] + "\n", as_json)


@flags_from(SearchOptions, "filter")
def grep(
    pattern: Annotated[str, typer.Argument(help="Literal text, in any case. No sign is a wildcard.")],
    source: SourceFlag = None,
    limit: Annotated[int | None, typer.Option(min=1, help="How many paragraphs at most.", show_default="all")] = None,
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Find the paragraphs that hold a text, inside words too. Exits with 1 if none does."""
    retriever, size = open_synced(folder, collection, url, **flags), min(limit or _GREP_PAGE, _GREP_PAGE)
    found = _every(retriever, "grep", "matches", pattern=pattern, source_id=source, limit=size)
    if not _print(islice(found, limit), lambda match: _line(f"{_place(match)}: {match['content']}"), as_json):
        typer.echo("No paragraph holds that text.", err=True)
        raise typer.Exit(1)


@flags_from(SearchOptions, "filter", "summary_clusters", "summary_top_n", "max_tokens")
def summarize(
    name: Annotated[str | None, typer.Argument(help="The document's full name.", show_default=False)] = None,
    topic: Annotated[str | None, typer.Option(help="Summarize this, across documents if none is named.")] = None,
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Print the opening and the most typical paragraphs of a document, or those on a topic."""
    from retriever import DocumentTools
    from retriever.errors import InputError

    if not (name or topic):
        raise InputError("Name a document, or give --topic.")
    data = DocumentTools(open_synced(folder, collection, url, **flags)).summarize_document(name, topic).data
    notes = [*data["warnings"], *["The summary was cut. Raise --max-tokens."] * data["cut"]]
    _warn(notes)
    if not _print(data["paragraphs"], lambda one: f"{_line(_place(one))}\n{one['content']}\n", as_json):
        typer.echo("Nothing was found.", err=True)


def _every(retriever: "Retriever", tool: str, items: str, **arguments: Any) -> Iterator[dict[str, Any]]:
    """A tool's items, page after page. A terminal has no budget, so nothing is counted and no model is loaded."""
    from retriever import DocumentTools

    tools = DocumentTools(retriever, count_tokens=lambda text: 0, max_tokens=1_000_000, max_documents=1000)
    data = tools.call(tool, arguments).data
    _warn(data["warnings"])
    yield from data[items]
    while data["cursor"]:
        data = tools.call(tool, {**arguments, "cursor": data["cursor"]}).data
        yield from data[items]


def _print(items: Iterable[dict[str, Any]], as_text: Callable[[dict[str, Any]], str], as_json: bool) -> bool:
    """Whether there were any."""
    from retriever.cli.display import printable
    from retriever.results import to_json

    count = 0
    for count, item in enumerate(items, 1):
        if as_json:
            sys.stdout.buffer.write((b"[" if count == 1 else b",\n") + to_json(item))
        else:
            typer.echo(printable(as_text(item)))
    if as_json:
        sys.stdout.buffer.write(b"]\n" if count else b"[]\n")
    return count > 0


def _warn(warnings: list[str]) -> None:
    from retriever.cli.display import printable

    for warning in warnings:
        typer.echo(printable(f"Warning: {warning}"), err=True)


def _place(item: dict[str, Any]) -> str:
    page = f", page {item['pages'][0]}" if item["pages"] else ""
    return f"{item['document_id']}{page}, offset {item['offset']}"


def _line(text: str) -> str:
    return re.sub(r"\s*[\t\n\r]\s*", " ", text)
