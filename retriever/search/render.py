"""Pictures of pages, for agents that can see and for highlighting."""

import io
from pathlib import PurePath

from retriever.errors import InputError, NotFoundError
from retriever.ingest.readers.image import IMAGE_SUFFIXES, draw_frame, open_image, page_count
from retriever.ingest.readers.pdf_file import PDFIUM_LOCK, draw, open_page, open_pdf

_LONG_SIDE = 1400


def can_render(name: str) -> bool:
    return PurePath(name).suffix.lower() in (".pdf", *IMAGE_SUFFIXES)


def render_page(name: str, data: bytes, page: int) -> bytes:
    """A PNG of the page, counted from 1, as a viewer shows it. A small image is not enlarged."""
    if not can_render(name):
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
