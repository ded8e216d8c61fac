"""Page images from a document's original: the file where it was synced from, else the copy kept in the cluster."""

import os
from functools import cache
from pathlib import Path

from retriever.cluster import catalog
from retriever.cluster.index import Index
from retriever.documents import DocumentInfo
from retriever.errors import InputError, NotFoundError
from retriever.ingest.isolation import IsolatedReader
from retriever.ingest.paths import on_disk
from retriever.ingest.readers import has_page_images
from retriever.search.render import render_original
from retriever.settings import Settings

_RENDER_SECONDS = 60


@cache
def _renderer() -> IsolatedReader:
    """One for the process. A page that crashes or stalls pdfium must not take a server with it."""
    return IsolatedReader(_RENDER_SECONDS)


def has_pages(document: DocumentInfo) -> bool:
    return bool(document.file_hash and document.pages) and has_page_images(document.id)


def page_images(index: Index, settings: Settings, document: DocumentInfo, pages: list[int]) -> list[bytes]:
    if not has_pages(document):
        raise NotFoundError(f"{document.id} has no page images. Only PDFs and images have.")
    for page in pages:
        if isinstance(page, bool) or not isinstance(page, int):
            raise InputError(f"A page is a whole number from 1, not {page!r}.")
        if not 1 <= page <= (document.pages or 0):
            raise NotFoundError(f"{document.id} has no page {page}. Its pages are 1 to {document.pages}.")

    def render(original: Path | bytes | None) -> list[bytes] | None:
        if original is None:
            return None
        return _renderer().call(render_original, document.id, original, document.file_hash, pages)

    if images := render(_file_of(document, settings)) or render(catalog.original(index, document)):
        return images
    raise NotFoundError(
        f"The pages of {document.id} cannot be shown: its file is changed or out of reach, and no copy is kept. "
        "Ingest it again, with keep_originals_mb set if the file is not on this machine."
    )


def _file_of(document: DocumentInfo, settings: Settings) -> Path | None:
    """Whoever can write to the cluster chooses this path. So nothing is shown of a file unless the record has its
    size and SHA-256, and a file that is missing looks the same as one that differs."""
    if document.origin is None or document.size > settings.max_file_mb * 2**20:
        return None
    named = os.path.normpath(os.path.join(document.origin.root, document.origin.path))
    folders = [folder.expanduser() for folder in settings.original_folders or ()]
    if named.startswith("\\\\") and not any(Path(named).is_relative_to(folder) for folder in folders):
        return None  # Windows would sign in to that host
    try:
        path = on_disk(named).resolve()
        allowed = settings.original_folders is None or any(path.is_relative_to(one.resolve()) for one in folders)
        return path if allowed and path.is_file() and path.stat().st_size == document.size else None
    except (OSError, ValueError, RuntimeError):
        return None
