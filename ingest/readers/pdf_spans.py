"""Printed text with its place: what both a PDF's text layer and OCR give to the layout stages."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from retriever.ingest.blocks import Box

UNSPACED = re.compile("[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uff9f]")  # Thai, Chinese, Japanese
BULLETS = "•◦▪▫■□●○‣⁃∙·◆◇♦➢➤►▶✓✔❖"
ENUMERATOR = r"(?:\(?(?:\d{1,2}|[a-zA-Z]|[ivx]{2,4})[.)]|\[\d{1,3}\])"


@dataclass(slots=True)
class Span:
    """Text on one baseline with no wide gap in it: a line of a column, or a table's cell.

    `left`, `right` and `baseline` are turned and mirrored so that text always runs rightwards and lines downwards.
    """

    text: str
    left: float
    right: float
    baseline: float
    size: float
    box: Box
    order: int = 0  # in which the file stores it
    bold: bool = False
    italic: bool = False

    def overlaps(self, other: "Span") -> bool:
        return self.left < other.right and other.left < self.right


Row = list[Span]  # side by side, in reading order
Page = list[list[Row]]  # one list for each direction of writing, the main one first


def enclose(boxes: Iterable[Box]) -> Box:
    pages, lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(pages[0], min(lefts), min(tops), max(rights), max(bottoms))


def space_between(before: str, after: str) -> str:
    ends = before[-1] + after[0]
    return "" if UNSPACED.search(ends) and not any(map(str.isalnum, UNSPACED.sub("", ends))) else " "


def join(spans: Sequence[Span], separator: str | None = None) -> Span:
    """One span in the style of the longest."""
    if len(spans) == 1:
        return spans[0]
    main = max(spans, key=lambda span: len(span.text))
    text = spans[0].text
    for span in spans[1:]:
        text += (space_between(text, span.text) if separator is None else separator) + span.text
    left, right = min(span.left for span in spans), max(span.right for span in spans)
    box = enclose(span.box for span in spans)
    return Span(text, left, right, main.baseline, main.size, box, main.order, main.bold, main.italic)


def into_rows(spans: Iterable[Span]) -> list[Row]:
    """Groups by baseline, top to bottom. A raised footnote mark stays with its line."""
    rows: list[Row] = []
    anchor: Span | None = None
    for span in sorted(spans, key=lambda span: span.baseline):
        if anchor and span.baseline - anchor.baseline < _same_row_distance(span, anchor):
            rows[-1].append(span)
            anchor = span if span.size > 1.1 * anchor.size else anchor
        else:
            rows.append([span])
            anchor = span
    return [sorted(row, key=lambda span: span.left) for row in rows]


def _same_row_distance(a: Span, b: Span) -> float:
    smaller, larger = sorted((a.size, b.size))
    return 0.55 * min(larger, 1.5 * smaller)


def usual_size(spans: Iterable[Span]) -> float:
    """The size that most characters have."""
    characters: Counter[float] = Counter()
    for span in spans:
        characters[span.size] += len(span.text)
    return max(characters, key=characters.__getitem__, default=0.0)
