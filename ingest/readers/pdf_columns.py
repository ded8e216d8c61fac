"""Reading order: finds the gutters between columns of running text, and leaves those of tables alone."""

from collections import Counter
from collections.abc import Iterator
from itertools import groupby, pairwise

from retriever.ingest.readers.pdf_spans import BULLETS, UNSPACED, Row, Span, into_rows

_GUTTERS_TRIED = 5
_MAX_NESTING = 12


def split_columns(rows: list[Row], nesting: int = 0) -> list[list[Row]]:
    """The page's regions in reading order. Each is read from top to bottom."""
    found = max(_bands(rows), default=None) if nesting < _MAX_NESTING else None
    if found is None:
        return [rows] if rows else []
    _, start, end, gutter = found
    left, right = _sides(rows[start:end], gutter)
    parts = (rows[:start], into_rows(left), into_rows(right), rows[end:])
    return [region for part in parts for region in split_columns(part, nesting + 1)]


def _bands(rows: list[Row]) -> Iterator[tuple[int, int, int, float]]:
    """Each run of rows that a gutter parts into columns: its height, start, end and the gutter."""
    lines = [span for row in rows for span in row if _is_long(span)]
    if len(lines) < 4:
        return
    first_end, last_start = min(line.right for line in lines), max(line.left for line in lines)
    edges = Counter(round(edge) for line in lines for edge in (line.left - 3, line.right + 3))
    for gutter in [edge for edge, _ in edges.most_common() if first_end < edge < last_start][:_GUTTERS_TRIED]:
        start = 0
        crossings = [any(span.left < gutter < span.right for span in row) for row in rows]
        for crossed, run in groupby(crossings):
            end = start + len(list(run))
            if not crossed and end - start > 2 and _are_columns(rows[start:end], gutter):
                yield end - start, start, end, gutter
            start = end


def _sides(rows: list[Row], gutter: float) -> tuple[list[Span], list[Span]]:
    spans = [span for row in rows for span in row]
    return [span for span in spans if span.left < gutter], [span for span in spans if span.left >= gutter]


def _are_columns(rows: list[Row], gutter: float) -> bool:
    """Files mostly store columns one after the other and tables row by row; otherwise the text must prove it."""
    left, right = _sides(rows, gutter)
    flows = [sum(_is_long(span) and _runs_on(span) for span in side) for side in (left, right)]
    if not any(flows) or not all(any(map(_is_long, side)) for side in (left, right)):
        return False
    stored = sorted(left + right, key=lambda span: span.order)
    switches = sum((a.left < gutter) != (b.left < gutter) for a, b in pairwise(stored))
    if switches <= 2 + len(rows) // 15:
        return min(flows) >= 1 or max(flows) >= 0.3 * len(rows)
    return all(flow >= max(2, 0.4 * len(side)) for flow, side in zip(flows, (left, right), strict=True)) and (
        switches > len(rows) or sum(len(row) > 1 for row in rows) < len(rows) / 2 or min(flows) > 0.6 * len(rows)
    )


def _is_long(span: Span) -> bool:
    if UNSPACED.match(span.text):
        return len(span.text) >= 12
    return len(span.text) >= 20 and span.text.count(" ") >= 2


def _runs_on(span: Span) -> bool:
    """Whether it starts as no table cell does: in the middle of a sentence, or with a bullet."""
    first = span.text[0]
    return first in BULLETS or (first.isalpha() and not first.isupper())
