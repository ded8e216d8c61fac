"""Opening and drawing a PDF. pdfium is not thread-safe, so everything is opened, used and closed under one lock."""

import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL.Image import Image

from retriever.errors import ReadError

PDFIUM_LOCK = threading.RLock()

_CAUSES = {
    raw.FPDF_ERR_PASSWORD: "The PDF is locked with a password. Save a copy without one and add that.",
    raw.FPDF_ERR_SECURITY: "The PDF is locked by a rights management scheme. Save an unprotected copy and add that.",
}
_DAMAGED = "The file is damaged or is not a PDF. Download or export it again."


@contextmanager
def open_pdf(data: bytes) -> Iterator[pdfium.PdfDocument]:
    """The lock is free while the document is open, so that a long file holds up no other thread."""
    with PDFIUM_LOCK:
        try:
            document = pdfium.PdfDocument(data)
        except pdfium.PdfiumError as error:
            raise ReadError(_CAUSES.get(error.err_code, _DAMAGED)) from error
        document.init_forms()
    try:
        yield document
    finally:
        with PDFIUM_LOCK:
            document.close()


@contextmanager
def open_page(document: pdfium.PdfDocument, number: int) -> Iterator[pdfium.PdfPage]:
    """Holds the lock until the page, counted from 1, is closed."""
    with PDFIUM_LOCK:
        try:
            if document.formenv:
                # What was typed into a form is page text only after flattening and loading the page again.
                with closing(document[number - 1]) as page:
                    raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
            with closing(document[number - 1]) as page:
                yield page
        except pdfium.PdfiumError as error:
            raise ReadError(f"Page {number} is damaged. Download or export the file again.") from error


def draw(page: pdfium.PdfPage, long_side: int) -> Image:
    """The page as displayed, `long_side` pixels wide or high whatever its own size."""
    with closing(page.render(scale=(long_side - 0.01) / max(page.get_size()))) as bitmap:  # pdfium rounds up
        return bitmap.to_pil().convert("RGB")
