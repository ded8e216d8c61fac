"""Pictures of pages, for agents that can see and for highlighting."""

import hashlib
import io
from pathlib import Path

from retriever.errors import InputError, NotFoundError, ReadError
from retriever.ingest.paths import file_bytes
from retriever.ingest.readers import has_page_images
from retriever.ingest.readers.image import draw_frame, open_image, page_count
from retriever.ingest.readers.pdf_file import PDFIUM_LOCK, draw, open_page, open_pdf

_LONG_SIDE = 1400


def render_original(name: str, original: Path | bytes, file_hash: str, pages: list[int]) -> list[bytes] | None:
    """None unless `original` is the very file that was indexed."""
    try:
        data = original if isinstance(original, bytes) else file_bytes(original, original.stat().st_size)
    except (ReadError, OSError):
        return None
    if hashlib.sha256(data).hexdigest() != file_hash:
        return None
    return [render_page(name, data, page) for page in pages]


def render_page(name: str, data: bytes, page: int) -> bytes:
    """A PNG of the page, counted from 1, as a viewer shows it. A small image is not enlarged."""
    if not has_page_images(name):
        raise InputError(f"{name} has no pages to show. Only PDFs and images have.")
    if name.lower().endswith(".pdf"):
        with PDFIUM_LOCK, open_pdf(data) as document:
            _check_page(name, page, len(document))
            with open_page(document, page) as opened:
                picture = draw(opened, _LONG_SIDE)
    else:
        with open_image(data) as image:
            _check_page(name, page, page_count(image))
            picture = draw_frame(image, page, _LONG_SIDE)
    png = io.BytesIO()
    picture.save(png, "PNG", compress_level=3)
    return png.getvalue()


def _check_page(name: str, page: int, count: int) -> None:
    if not 1 <= page <= count:
        raise NotFoundError(f"{name} has no page {page}. Its pages are 1 to {count}.")
