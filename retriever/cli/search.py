"""`retriever search`."""

import sys
from typing import Annotated, Any

import typer

from retriever.cli.common import CollectionFlag, JsonFlag, UrlFlag, flags_from, given
from retriever.cli.folder import FolderFlag, open_for_folder, synced_view
from retriever.options import SearchOptions

_FOR_OTHER_COMMANDS = {"summary_top_n", "summary_clusters", "max_documents"}


@flags_from(
    SearchOptions, *(name for name in SearchOptions.model_fields if name not in _FOR_OTHER_COMMANDS), panel="Search"
)
def search(
    question: Annotated[str, typer.Argument(help="What you want to know, in plain words.")],
    folder: FolderFlag = None,
    collection: CollectionFlag = None,
    url: UrlFlag = None,
    as_json: JsonFlag = False,
    **flags: Any,
) -> None:
    """Find the sections that answer a question."""
    from retriever.cli.display import print_result
    from retriever.models.language import import_without_torch

    options, complete = given(flags), True
    retriever = open_for_folder(folder, collection, url)
    if retriever.options(**options).intents != "without_intents":  # a mistyped flag shows here, before a long ingest
        import_without_torch(retriever.settings.spacy_model)
    if folder:
        retriever, complete = synced_view(retriever, folder, bool(collection))
    result = retriever.search(question, **options)
    if as_json:
        sys.stdout.buffer.write(result.to_json() + b"\n")
    else:
        print_result(result)
    if not complete:
        raise typer.Exit(1)
