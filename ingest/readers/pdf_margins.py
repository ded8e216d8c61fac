"""Running headers, footers and page numbers: rows at a page's edge, set apart, that come back on other pages."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator

from retriever.ingest.readers.pdf_spans import Row, join

_DEPTH = 3  # rows from the edge
_MARGIN = 0.12  # of the page
_NUMBER = re.compile(r"(?<![\d.,])\d{1,4}(?![\d]|[.,]\d)")
_PAGE_NUMBER = re.compile(r"[-–— ]*(?:page )?(?:[a-z]-)?(?:\d{1,3}|[ivx]{1,5})(?: ?(?:of|/) ?\d{1,4})?[-–— ]*", re.I)


def strip_margins(pages: list[list[Row]], body_size: float) -> list[list[Row]]:
    seen: dict[Hashable, list[int]] = defaultdict(list)
    for index, rows in enumerate(pages):
        for at_top, edge in ((True, rows[:_DEPTH]), (False, rows[-_DEPTH:])):
            for key in {key for row in edge for key in _keys(row, index, at_top, body_size)}:
                seen[key].append(index)
    # What heads only a few pages names their section, so its first appearance is kept.
    throughout = {key for key, found in seen.items() if len(found) >= max(2, 0.4 * len(pages))}
    repeats = {(key, index) for key, found in seen.items() for index in _repeats(found)}

    def running_rows(rows: list[Row], index: int, at_top: bool) -> int:
        count = 0
        for depth, row in enumerate(rows[:_DEPTH], 1):
            keys = _keys(row, index, at_top, body_size)
            is_number = depth == 1 and _is_page_number(row, at_top, body_size)
            if not is_number and not any(key in throughout or (key, index) in repeats for key in keys):
                break
            if is_number if depth == len(rows) else _set_apart(row, rows[depth], 1.3 if is_number else 1.7):
                count = depth
        return count

    stripped = []
    for index, rows in enumerate(pages):
        rows = rows[running_rows(rows, index, at_top=True) :]
        stripped.append(rows[: len(rows) - running_rows(rows[::-1], index, at_top=False)])
    return stripped


def _keys(row: Row, index: int, at_top: bool, body_size: float) -> Iterator[Hashable]:
    """What stays the same from page to page: the text, or the text with one number that counts the pages."""
    line = join(row)
    if len(row) > 3 or line.size > 1.3 * body_size or line.text.startswith("("):  # column heads, titles, units
        return
    in_margin = _in_margin(row)
    if in_margin:
        yield at_top, line.size, line.text
    if (in_margin and line.size <= 1.1 * body_size) or (not at_top and _PAGE_NUMBER.fullmatch(row[-1].text)):
        for number in _NUMBER.finditer(line.text):
            yield at_top, line.size, line.text[: number.start()], int(number[0]) - index, line.text[number.end() :]


def _repeats(pages: list[int]) -> list[int]:
    """Those that follow closely on another, given three or more. Facing pages often have different headers."""
    return [page for before, page in zip(pages, pages[1:], strict=False) if page - before <= 2 and len(pages) > 2]


def _in_margin(row: Row) -> bool:
    box = row[0].box
    return box.top < _MARGIN or box.bottom > 1 - _MARGIN


def _is_page_number(row: Row, at_top: bool, body_size: float) -> bool:
    alone = (
        len(row) == 1 and row[0].size <= 1.3 * body_size and (_in_margin(row) or (not at_top and row[0].box.left > 0.4))
    )
    return alone and bool(_PAGE_NUMBER.fullmatch(row[0].text))


def _set_apart(row: Row, inner: Row, lines: float) -> bool:
    return abs(row[0].baseline - inner[0].baseline) > lines * row[0].size
