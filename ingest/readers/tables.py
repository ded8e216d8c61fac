"""Tables as text: one row a line, and cells joined by bars."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime, time

from retriever.ingest.blocks import Block
from retriever.ingest.readers.characters import one_line

MAX_SPAN = 100  # of a merged cell; files claim thousands to mean "all"

_FIGURE = re.compile(r"[-+−(]?[$€£]? ?\d[\d.,'’ :/-]*%?\)?")
_YEAR = re.compile(r"(?:19|20)\d\d")


def table_blocks(rows: Iterable[Sequence[str]], header_rows: int | None = None) -> list[Block]:
    """The table without its empty rows and columns. Unless told, a first row without figures is its header."""
    filled = [cells for row in rows if any(cells := [one_line(cell) for cell in row])]
    if not filled:
        return []
    used = {column for row in filled for column, cell in enumerate(row) if cell}
    lines = [row_text([cell for column, cell in enumerate(row) if column in used]) for row in filled]
    if header_rows is None:
        header_rows = int(len(used) > 1 and not has_figures(filled[0]))
    return [Block("\n".join(lines), "table", header_rows=header_rows if header_rows < len(lines) else 0)]


def row_text(cells: Sequence[str]) -> str:
    """An empty cell keeps its place, so that the others stay under their headers."""
    last = max((column for column, cell in enumerate(cells) if cell), default=-1)
    return " | ".join(cells[: last + 1]).strip()


def has_figures(row: Iterable[str]) -> bool:
    """Whether it holds numbers or dates. Years do not count, since they often name columns."""
    return any(_FIGURE.fullmatch(cell) and not _YEAR.fullmatch(cell) for cell in row)


def value_text(value: object) -> str:
    """A value of a spreadsheet or of JSON as a person would write it."""
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time() and not value.tzinfo:
            return value.date().isoformat()
    return str(value)


def span(declared: str | None) -> int:
    """How many rows or columns a cell covers."""
    return min(max(int(declared), 1), MAX_SPAN) if declared and declared.isdecimal() else 1
