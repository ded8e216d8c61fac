"""`retriever search`."""

import hashlib
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, flags_from, given, open_retriever
from retriever.errors import InputError
from retriever.options import SearchOptions

_FOR_OTHER_COMMANDS = {"summary_top_n", "summary_clusters", "max_documents"}


@flags_from(
    SearchOptions, *(name for name in SearchOptions.model_fields if name not in _FOR_OTHER_COMMANDS), panel="Search"
)
def search(
    question: Annotated[str, typer.Argument(help="What you want to know, in plain words.")],
    folder: Annotated[
        Path | None, typer.Option("--in", help="Bring this folder or file up to date, and search only it.")
    ] = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Find the sections that answer a question."""
    from retriever.cli.display import print_result

    options, complete = given(flags), True
    if folder and not collection:
        if url:
            raise InputError("To copy a folder into a cluster, name the collection too, with -c.")
        retriever = open_retriever(_own_collection(folder), [])
    else:
        retriever = open_retriever(collection, url)
    retriever.options(**options)  # a mistyped flag shows before a long ingest, not after
    if folder:
        from retriever.cli.ingest import sync_for_search

        scope, complete = sync_for_search(retriever, folder)
        retriever = retriever.within(scope) if collection else retriever
    result = retriever.search(question, **options)
    if as_json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
    else:
        print_result(result)
    if not complete:
        raise typer.Exit(1)


def _own_collection(folder: Path) -> str:
    """One for each path, so that a private folder never lands in a shared collection by accident."""
    path = folder.expanduser().resolve()
    name = re.sub(r"[^a-z0-9]+", "-", path.name.lower())[:40]
    return f"in-{name}-{hashlib.sha256(bytes(path)).hexdigest()[:10]}"
