"""Spreadsheets: CSV, TSV and Excel files."""

import csv
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import groupby, islice
from typing import Any

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import clean, decode, one_line
from retriever.ingest.readers.failures import ONLY_PICTURES
from retriever.ingest.readers.package import Package
from retriever.ingest.readers.tables import has_figures, table_blocks, value_text

MAX_CELLS = 20_000_000  # empty ones count: a stray value in the last row and column spans billions
HEADER_WITHIN_ROWS = 50
LONGEST_TITLE = 200

Rows = list[list[str]]

_SEPARATOR_LINE = re.compile(r"\"?sep=(.)\"?\n")
_UNCALCULATED = re.compile(rb"<c (?![^>]*t=\"str\")[^>]*><f>[^<]*</f>(?:<v ?/>|<v></v>)?</c>")

# The default of 128 KB is less than the text of many a record. It can only be set for the whole process.
csv.field_size_limit(2**31 - 1)
# openpyxl warns of styles and extensions that it would lose in saving, which is never done here.
warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")


def read_csv(data: bytes) -> Content:
    return Content(_sheet_blocks(csv_rows(data)))


def read_xlsx(data: bytes) -> Content:
    package = Package(data)
    content = package.office_content([])
    for name, rows in xlsx_sheets(data):
        if blocks := _sheet_blocks(rows):
            content.blocks += [Block(one_line(name) or "Sheet", "heading", level=1), *blocks]
    sheets = (package.read(name) for name in package.names if re.fullmatch(r"xl/worksheets/[^/]+\.xml", name))
    if any(map(_UNCALCULATED.search, sheets)):
        content.problems.append("Some formulas have no stored result. Open the file in Excel and save it again.")
    if not content.blocks and package.holds("xl/media/"):
        raise ReadError(ONLY_PICTURES)
    return content


def csv_rows(data: bytes) -> Rows:
    text = decode(data)
    if declared := _SEPARATOR_LINE.match(text):
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max("\t;,|", key=lambda candidate: _regularity(text[:100_000], candidate))
    rows: Rows = []
    try:
        for row in csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True):
            rows.append(row)
    except csv.Error as error:
        if delimiter != "\t":
            raise ReadError(
                f'Row {len(rows) + 1} has a stray quotation mark ({error}). Inside a quoted value, write it as "".'
            ) from None
        rows = [line.split("\t") for line in text.split("\n")]  # many programs write tabs and quote nothing
    return [[cell.strip() for cell in row] for row in rows]


def xlsx_sheets(data: bytes) -> Iterator[tuple[str, Rows]]:
    from openpyxl import load_workbook

    Package(data)  # refuses locked and oversized files
    cells = 0
    for sheet in load_workbook(BytesIO(data), read_only=True, data_only=True, keep_links=False).worksheets:
        sheet.reset_dimensions()  # many programs state them wrongly
        rows = []
        for row in sheet.iter_rows():
            cells += len(row) or 1
            if cells > MAX_CELLS:
                raise ReadError(f"The workbook spans more than {MAX_CELLS:,} cells. Split it, or clear unused ranges.")
            rows.append([_cell_text(cell) for cell in row])
        yield sheet.title, rows


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows this delimiter parts into the same number of cells."""
    rows = islice(csv.reader(StringIO(text), delimiter=delimiter, skipinitialspace=True), HEADER_WITHIN_ROWS)
    return max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if type(value) in (int, float):
        shown = cell.number_format or ""
        if "%" in re.sub(r'"[^"]*"|[\\_].', "", shown):
            return f"{value_text(value * 100.0)}%"
        if len(shown) > 1 and not shown.strip("0"):  # postcodes and article numbers
            return value_text(value).zfill(len(shown))
    return clean(value_text(value)).strip()


def _sheet_blocks(rows: Rows) -> list[Block]:
    """Each table of a sheet under its own header. The titles above it are its heading, so every part has them."""
    blocks = []
    for table in _tables(rows):
        top = _header_index(table)
        if titles := one_line(" – ".join(cell for row in table[:top] for cell in row if cell)):
            blocks.append(Block(titles, "heading", level=2) if len(titles) <= LONGEST_TITLE else Block(titles))
        header, *below = table[top : top + 3]
        stacked = len(below) == 2 and _filled(below[0]) > _filled(header) and _is_header(*below)
        blocks += table_blocks(table[top:], 2 if stacked else None)
    return blocks


def _tables(rows: Rows) -> list[Rows]:
    """An empty row ends a table only where figures stand above it and a new header follows."""
    bands = [list(band) for filled, band in groupby(rows, any) if filled]
    tables: list[Rows] = []
    with_figures = False
    for index, band in enumerate(bands):
        ahead = [row for later in bands[index : index + 4] for row in later[:HEADER_WITHIN_ROWS]]
        top = _header_index(ahead)
        above = [row for row in ahead[:top] if has_figures(row)]
        if not tables or (with_figures and not above and top + 1 < len(ahead) and _is_header(*ahead[top : top + 2])):
            tables.append([])
            with_figures = False
        tables[-1] += band
        with_figures = with_figures or has_figures(band[-1])
    return tables


def _is_header(row: list[str], below: list[str]) -> bool:
    return _filled(row) > 1 and not has_figures(row) and has_figures(below)


def _header_index(rows: Rows) -> int:
    """The first row that is about as wide as the table."""
    widths = [_filled(row) for row in rows[:HEADER_WITHIN_ROWS]]
    return next(index for index, width in enumerate(widths) if width > max(widths) / 2)


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))
