"""Decides which gaps in a row part two cells, and which only part the pieces of one."""

import re
from collections.abc import Iterator
from itertools import pairwise

from retriever.ingest.readers.pdf_spans import BULLETS, ENUMERATOR, Row, Span, join

_OPENS_NUMBER = re.compile(r"(?:US|[ACR])?[$€£¥₹] ?\(?|\(")
_CLOSES_NUMBER = re.compile(r"\)? ?%\)?|\)|pts?|bps")
_NEXT_CURRENCY = re.compile(r"(.*[\d)%—–]) ([$€£¥₹])")
_MARKER = re.compile(rf"[*†‡§o☐☒–-]|{ENUMERATOR}|(?i:item|note|section|article) \d+[A-Z]?\.?|\d\d?(?:\.\d\d?)+\.")
_LEADER = re.compile(r"(?: ?\.){4,} ?")
_NUMBER = re.compile(r"[$€£¥₹ (+−–-]*\d[\d.,/ -]*[ )%]*|[$ ]*[—–]")
_SPACE_IN_FIGURE = re.compile(r"(?<=[\d)]) (?=[)%])|(?<=[$€£¥₹]) (?=[\d(—–])")
YEAR = re.compile(r"(?:19|20)\d\d(?: ?\(\d\))?")


def into_cells(rows: list[Row]) -> list[Row]:
    rows = [_cells(row) for row in rows]
    return [_close_word_gaps(row, rows[max(0, at - 3) : at] + rows[at + 1 : at + 4]) for at, row in enumerate(rows)]


def _cells(row: Row) -> Row:
    """Puts currency signs, brackets, footnote marks and bullets with the text that they belong to."""
    if len(row) == 1:
        return row
    cells: Row = []
    for span in _signs_apart(row):
        last = cells[-1] if cells else None
        if last is None:
            cells.append(span)
        elif _OPENS_NUMBER.fullmatch(last.text) and _NUMBER.fullmatch(span.text):
            cells[-1] = join([last, span], "")
        elif _CLOSES_NUMBER.fullmatch(span.text) and _NUMBER.fullmatch(last.text):
            cells[-1] = join([last, span], " " if span.text.isalpha() else "")
        elif abs(span.left - last.right) < 0.12 * span.size:
            cells[-1] = join([last, span], "" if span.size == last.size else None)
        elif _is_marker(last, span, opens_line=len(cells) == 1 and span is row[-1]) or _is_index(last, span):
            cells[-1] = join([last, span], " ")
        else:
            cells.append(span)
    return cells


def _is_marker(span: Span, following: Span, opens_line: bool) -> bool:
    if span.text in BULLETS:
        return True
    return opens_line and bool(_MARKER.fullmatch(span.text)) and not _NUMBER.fullmatch(following.text)


def _is_index(before: Span, span: Span) -> bool:
    """A superscript over a subscript, or a footnote mark."""
    return span.size < 0.85 * before.size and span.left < before.right + 0.3 * span.size


def _signs_apart(row: Row) -> Iterator[Span]:
    """In a tight table, a currency sign stands nearer to the figure before it than to its own."""
    for span in row:
        if "...." in span.text or ". . . ." in span.text:
            span.text = _LEADER.sub(" ", span.text).strip() or "…"
        if span is not row[-1] and span.text[-1] in "$€£¥₹" and (match := _NEXT_CURRENCY.fullmatch(span.text)):
            edge = span.right - 0.5 * span.size
            yield Span(match[1], span.left, edge - 0.3 * span.size, span.baseline, span.size, span.box)
            yield Span(match[2], edge, span.right, span.baseline, span.size, span.box)
        else:
            yield span


def _close_word_gaps(row: Row, neighbours: list[Row]) -> Row:
    """Justified text has wide spaces too, but they do not line up from row to row."""
    cells = row[:1]
    for before, span in pairwise(row):
        narrow = span.left - before.right < 1.6 * span.size
        if narrow and not _NUMBER.fullmatch(span.text) and not _lines_up(before, span, neighbours):
            cells[-1] = join([cells[-1], span])
        else:
            cells.append(span)
    return cells


def _lines_up(before: Span, after: Span, neighbours: list[Row]) -> bool:
    sharing = [
        row for row in neighbours if any(a.right < after.left and before.right < b.left for a, b in pairwise(row))
    ]
    crossing = sum(any(span.left < before.right and after.left < span.right for span in row) for row in neighbours)
    return len(sharing) > crossing or any(abs(span.left - after.left) < 0.1 for row in sharing for span in row)


def is_figure(cell: Span) -> bool:
    return bool(_NUMBER.fullmatch(cell.text)) and not YEAR.fullmatch(cell.text)


def cell_text(cell: Span) -> str:
    return _SPACE_IN_FIGURE.sub("", cell.text)
