"""Tables, found by the gaps that their rows share. Ruled or not, they come out with one row a line."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode

from retriever.ingest.readers.pdf_cells import YEAR, cell_text, into_cells, is_figure
from retriever.ingest.readers.pdf_spans import Row, Span, enclose, join

_UNFINISHED = re.compile(r"(?:[,&/-]|\b(?:and|or|of|to|for|in|on|from|by|the|at|with))$")
_MAX_LABEL_ROWS = 5  # lines of a single cell in a row, such as "Current assets:"
_MAX_HEADER_ROWS = 7


@dataclass(slots=True)
class Table:
    rows: list[Span]  # each with its cells joined
    header_rows: int
    columns: int


def find_tables(rows: list[Row]) -> Iterator[Table | Span]:
    """A region's tables, and its other rows as lines, in order."""
    rows = into_cells(rows)
    done = at = 0
    while at < len(rows):
        end = _table_end(rows, at) if len(rows[at]) > 1 else at + 1
        if sum(len(row) > 1 for row in rows[at:end]) > 1 or sum(map(is_figure, rows[at])) > 1:
            start = _table_start(rows, at, end, done)
            yield from map(join, rows[done:start])
            yield _table(rows[start:end])
            done = end
        at = end
    yield from map(join, rows[done:])


def _has_figures(row: Row) -> bool:
    return any(map(is_figure, row[1:]))


def _distance(above: Row, below: Row) -> float:
    """In font sizes."""
    return (below[0].baseline - above[0].baseline) / below[0].size


def _table_end(rows: list[Row], start: int) -> int:
    end = start + 1
    for at in range(end, len(rows)):
        row, last = rows[at], rows[end - 1]
        if _distance(rows[at - 1], row) > 4.5 or at - end > _MAX_LABEL_ROWS:
            break
        if len(row) > 1:
            if at > start + 1 and _distance(rows[at - 1], row) > 2.5 and _is_new_header(row, last):
                break
            end = at + 1
        elif len(last) > 1 and _is_prose(row[0], last):
            break
        elif at == end and _wraps(last, row, rows[start][0].left):
            end = at + 1
        elif len(last) == 1 and _is_prose(row[0], max(rows[max(start, end - 12) : end], key=len)):
            break
    return end


def _is_new_header(row: Row, last: Row) -> bool:
    return _has_figures(last) and not _has_figures(row) and row[0].left > last[0].right


def _is_prose(line: Span, row: Row) -> bool:
    """Whether it runs from the first column across the others."""
    if len(row) < 2 or line.left > row[0].right:
        return False
    return (
        line.right > (row[1].right if row[1].text[-1].isdigit() or is_figure(row[1]) else row[1].left)
        and len(line.text) > 30
    )


def _table_start(rows: list[Row], first: int, end: int, limit: int) -> int:
    """Takes in the heads that stand alone over the figures, such as "Year ended June 30"."""
    labels_end = min(row[0].right for row in rows[first:end])
    left, right = min(row[0].left for row in rows[first:end]), max(row[-1].right for row in rows[first:end])
    start = first
    while start > max(limit, first - 4) and _distance(rows[start - 1], rows[start]) < 2.2:
        line = join(rows[start - 1])
        if line.left < labels_end or line.left + line.right < left + right + 0.1 * (right - left):  # a centred title
            break
        start -= 1
    return start


def _wraps(above: Row, row: Row, table_left: float) -> bool:
    """Whether `row` only holds the next line of cells in the row above."""
    if any(map(is_figure, row)) or (row[0].baseline - above[0].baseline) > 1.45 * row[0].size:
        return False
    over = [[cell for cell in above if cell.overlaps(span)] for span in row]
    if any(len(cells) != 1 or is_figure(cells[0]) for cells in over):
        return False
    if row[0].left > table_left + 3 * row[0].size and over[0][0] is not above[0]:
        return True
    if len(above) == 1:
        return _continues(above[0], row[0]) or above[0].left > table_left + 3 * row[0].size
    all_run_on = all(span.text[0].islower() for span in row[1:]) and not above[0].text[0].islower()
    return _continues(over[0][0], row[0]) and (len(row) < len(above) or all_run_on)


def _continues(above: Span, below: Span) -> bool:
    return not above.text.endswith(":") and (below.text[0].islower() or bool(_UNFINISHED.search(above.text)))


def _stack(above: Row, below: Row) -> Row:
    """One row from two printed lines, with the cells that stand over each other joined."""
    cells = list(above)
    for span in below:
        at = next((at for at, cell in enumerate(above) if cell.overlaps(span)), None)
        if at is None:
            cells.append(span)
        else:
            cells[at] = join([cells[at], span], "" if re.search(r"\w-$", cells[at].text) else None)
    cells.sort(key=lambda cell: cell.left)
    for cell in cells:
        cell.baseline = below[0].baseline
    return cells


def _table(rows: list[Row]) -> Table:
    count = _header_rows(rows)
    header: list[Row] = []
    for row in rows[:count]:
        if header and _heads_same_columns(header[-1], row):
            header[-1] = _stack(header[-1], row)
        else:
            header.append(row)
    body: list[Row] = []
    left = min(row[0].left for row in rows)
    for row in rows[count:]:
        if body and (_wraps(body[-1], row, left) or _ends_label(body[-1], row)):
            body[-1] = _stack(body[-1], row)
        else:
            body.append(row)
    edges = _column_edges(body)
    return Table(
        [_line(row, edges) for row in header + body], len(header), mode(len(row) for row in rows if len(row) > 1)
    )


def _ends_label(above: Row, row: Row) -> bool:
    """A long label is printed over several lines, with the figures on the last."""
    if len(above) > 1 or _distance(above, row) > 1.45:
        return False
    if is_figure(row[0]):
        return above[0].right < row[0].left
    return above[0].overlaps(row[0]) and _continues(above[0], row[0])


def _header_rows(rows: list[Row]) -> int:
    """The rows above the first figures. In a table of words, those in bold."""
    first = next((at for at, row in enumerate(rows) if _has_figures(row) or is_figure(row[0])), len(rows))
    bold = next((at for at, row in enumerate(rows) if not all(cell.bold for cell in row)), 0)
    if first > min(_MAX_HEADER_ROWS, len(rows) - 1):
        first = bold if bold <= _MAX_HEADER_ROWS else 0
    figures = rows[first][:2][-1].left
    while first and len(rows[first - 1]) == 1 and rows[first - 1][0].right < figures:
        first -= 1  # a label such as "Assets"
    return first


def _heads_same_columns(above: Row, below: Row) -> bool:
    """False if a head spans several of those below it."""
    for cell in above:
        under = [span for span in below if span.overlaps(cell)]
        if len(under) > 1:
            return False
        if under and len(above) != len(below) and not _aligned(cell, under[0]):
            return False
        is_between = below[0].right < cell.left and cell.right < below[-1].left and len(above) < len(below)
        if not under and (is_between or YEAR.fullmatch(cell.text)):
            return False
    return _distance(above, below) < 1.7 and all(sum(cell.overlaps(span) for cell in above) < 2 for span in below)


def _aligned(a: Span, b: Span) -> bool:
    return (
        min(abs(a.left - b.left), abs(a.right - b.right), abs(a.left + a.right - b.left - b.right) / 2) < 0.6 * a.size
    )


def _column_edges(rows: list[Row]) -> list[float]:
    """Between the columns of the fullest rows."""
    most = max(map(len, rows))
    columns = zip(*(row for row in rows if len(row) == most), strict=True)
    extents = [(min(cell.left for cell in column), max(cell.right for cell in column)) for column in columns]
    return sorted((right + left) / 2 for (_, right), (left, _) in pairwise(extents))


def _line(row: Row, edges: list[float]) -> Span:
    """Empty cells keep their place, so that a figure stays under its head."""
    texts = [cell_text(cell) for cell in row]
    places = [bisect_right(edges, (cell.left + cell.right) / 2) for cell in row]
    if len(row) > 1 and len(set(places)) == len(row):
        placed = dict(zip(places, texts, strict=True))
        texts = [placed.get(place, "") for place in range(max(places) + 1)]
    first = row[0]
    box = enclose(cell.box for cell in row)
    return Span(" ".join(" | ".join(texts).split()), first.left, row[-1].right, first.baseline, first.size, box)
