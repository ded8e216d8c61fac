"""`--in PATH`: a command that works on one folder, which it first brings up to date."""

import hashlib
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retriever.cli.common import open_retriever
from retriever.errors import InputError

if TYPE_CHECKING:
    from retriever import Retriever

FolderFlag = Annotated[
    Path | None, typer.Option("--in", help="Bring this folder or file up to date, and use only it.", show_default=False)
]


def open_synced(folder: Path | None, collection: str | None, url: str | None, **settings: Any) -> "Retriever":
    """The collection, or with a `folder` the view of it alone, which takes no other document."""
    retriever = open_for_folder(folder, collection, url, **settings)
    return synced_view(retriever, folder, shared=True)[0] if folder else retriever


def open_for_folder(folder: Path | None, collection: str | None, url: str | None, **settings: Any) -> "Retriever":
    if collection or not folder:
        return open_retriever(collection, url, **settings)
    if url:
        raise InputError("To copy a folder into a cluster, name the collection too, with -c.")
    return open_retriever(_own_collection(folder), [], **settings)


def synced_view(retriever: "Retriever", folder: Path, shared: bool) -> tuple["Retriever", bool]:
    """The view of only that folder, in a collection that may be `shared` with others, and whether all was read."""
    from retriever.cli.ingest import sync_for_search

    scope, complete = sync_for_search(retriever, folder)
    return retriever.within(scope) if shared else retriever, complete


def _own_collection(folder: Path) -> str:
    """One for each path, so that a private folder never lands in a shared collection by accident."""
    from retriever.ingest.paths import resolved

    path = resolved(folder)
    name = re.sub(r"[^a-z0-9]+", "-", path.name.lower())[:40]
    return f"in-{name}-{hashlib.sha256(bytes(path)).hexdigest()[:10]}"
