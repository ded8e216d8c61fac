"""Reads a PDF: its text layer where it has one, OCR where it has none, and its metadata."""

import re

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw

from retriever.errors import ReadError, missing_extra
from retriever.ingest.blocks import Content
from retriever.ingest.readers import ocr
from retriever.ingest.readers.metadata import read_date, real_title
from retriever.ingest.readers.pdf_file import PDFIUM_LOCK, draw, open_page, open_pdf
from retriever.ingest.readers.pdf_layout import figure_pages, lay_out
from retriever.ingest.readers.pdf_spans import Page
from retriever.ingest.readers.pdf_text import read_text_layer

_FIGURE_AREA = 0.04  # of the page; logos are smaller
_SCAN_AREA = 0.8
_STAMP_LENGTH = 100  # a scan may carry this much real text, such as a page number or a case number
_IDENTIFIER = re.compile(r"[\W\d]*$|[A-Za-z]:\\|\w+://|[!-~]*(?:_|\d{5})[!-~]*$")  # an accession number, a path
_JUNK_AUTHORS = {"anonymous", "unknown", "user", "admin", "administrator", "owner"}


def read_pdf(data: bytes) -> Content:
    pages: list[Page] = []
    pictures: set[int] = set()
    problems: list[str] = []
    unread_scans: list[int] = []
    with open_pdf(data) as document:
        content = _described(document)
        for number in range(1, (content.pages or 0) + 1):
            try:
                text, picture_area, unread = _read_page(document, number)
            except ReadError as error:
                problems.append(str(error))
                continue
            pages.append(text)
            pictures.update([number] if picture_area > _FIGURE_AREA else [])
            unread_scans += [number] if unread else []
    if unread_scans:
        problems.append(missing_extra(f"No text layer on {_page_list(unread_scans)}. Reading scans", "ocr"))
    content.blocks = lay_out(pages)
    if not content.blocks:
        raise ReadError(" ".join(problems[-3:]) or "The PDF has no text: its pages are blank or hold only pictures.")
    content.figure_pages = sorted(pictures | figure_pages(content.blocks))
    content.problems = problems
    return content


def _read_page(document: pdfium.PdfDocument, number: int) -> tuple[Page, float, bool]:
    """Its text, the share that pictures cover, and whether it is a scan that could not be read."""
    with open_page(document, number) as page:
        text = read_text_layer(page, number)
        area = _picture_area(page)
        length = sum(len(span.text) for rows in text for row in rows for span in row)
        is_scan = (not text or (area > _SCAN_AREA and length < _STAMP_LENGTH)) and not _is_blank(page)
        if not is_scan or not ocr.is_installed():
            return text, area, is_scan
        image = draw(page, ocr.LONG_SIDE)
    return ocr.recognise(image, number) or text, area, False


def _picture_area(page: pdfium.PdfPage) -> float:
    handle = page.raw
    objects = (raw.FPDFPage_GetObject(handle, index) for index in range(raw.FPDFPage_CountObjects(handle)))
    area = 0.0
    for item in objects:
        if raw.FPDFPageObj_GetType(item) in (raw.FPDF_PAGEOBJ_IMAGE, raw.FPDF_PAGEOBJ_FORM):
            found = pdfium.PdfObject(item, page=page)
            inside = [found] if found.type == raw.FPDF_PAGEOBJ_IMAGE else page.get_objects(form=item, level=1)
            if any(part.type == raw.FPDF_PAGEOBJ_IMAGE for part in inside):
                left, bottom, right, top = found.get_bounds()
                area += (right - left) * (top - bottom)
    width, height = page.get_size()
    return area / max(width * height, 1)


def _is_blank(page: pdfium.PdfPage) -> bool:
    """Rules and frames do not count: along a line of text, ink and paper alternate many times."""
    pixels = np.asarray(draw(page, 800).convert("L"))
    ink = np.abs(pixels - np.median(pixels)) > 30
    return bool(np.count_nonzero(np.diff(ink, axis=1), axis=1).max(initial=0) < 6)


def _page_list(numbers: list[int]) -> str:
    more = f" and {len(numbers) - 10} more" if len(numbers) > 10 else ""
    return f"page{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:10]))}{more}"


def _described(document: pdfium.PdfDocument) -> Content:
    with PDFIUM_LOCK:
        title, author, created, modified = (
            _field(document, key) for key in ("Title", "Author", "CreationDate", "ModDate")
        )
        pages = len(document)
    return Content(
        [],
        title="" if _IDENTIFIER.match(title) else real_title(title),
        author="" if author.lower() in _JUNK_AUTHORS else author,
        created_at=read_date(created),
        modified_at=read_date(modified),
        pages=pages,
    )


def _field(document: pdfium.PdfDocument, key: str) -> str:
    try:
        return " ".join(document.get_metadata_value(key).replace("\0", "").split())
    except UnicodeDecodeError:
        return ""
