"""Headings, told from the body by their type, and nested by how prominent that is."""

import re
from itertools import takewhile
from typing import NamedTuple

from retriever.ingest.blocks import Block
from retriever.ingest.readers.pdf_paragraphs import Paragraph
from retriever.ingest.readers.pdf_spans import BULLETS

CAPTION = re.compile(r"(?:fig(?:ure|\.)|table|chart|abbildung|tabelle|[图表]) ?\d", re.IGNORECASE)
_DIVISIONS = [
    re.compile(rf"(?:{names}) (?:\d+[a-z]?|[ivx]+)\b", re.IGNORECASE)
    for names in ("note|section", "item|article", "part|chapter")
]
_NUMBERING = re.compile(r"\d{1,2}((?:\.\d{1,2})*)\.? ")
# These stand under the title of a financial statement, in the same type, and must not take its place.
_SUBTITLE = re.compile(
    r"\(.*\)$|(?:(?:\$|dollars|amounts|shares).{0,20})?in (?:thousands|[mb]illions)|unaudited$"
    r"|(?:as (?:of|at) |at )?\w+ \d\d?, \d{4}"
    r"|(?:for )?(?:the )?(?:\w+ ){0,3}(?:years?|months|weeks|quarters?|periods?) ended",
    re.IGNORECASE,
)
_MAX_LENGTH = 200
_MAX_LEVEL = 6


class Prominence(NamedTuple):
    """Compared field by field; the greater is the outer heading."""

    size: int
    division: int
    shallowness: int  # "2" is over "2.1", and that over a heading with no number
    capitals: bool
    bold: bool
    upright: bool

    @property
    def is_numbered(self) -> bool:
        return self.division > 0 or self.shallowness > -_MAX_LEVEL


def prominence(paragraph: Paragraph, text: str, body_size: float, body_is_bold: bool) -> Prominence | None:
    """None unless the paragraph is a heading."""
    if len(paragraph.lines) > 3 or len(text) > _MAX_LENGTH or not _reads_as_title(text):
        return None
    size = paragraph.size
    bold = all(line.bold for line in paragraph.lines) and not body_is_bold
    italic = all(line.italic for line in paragraph.lines)
    capitals = text.isupper() and sum(map(str.isalpha, text)) > 5
    division = max((rank for rank, pattern in enumerate(_DIVISIONS, 1) if pattern.match(text)), default=0)
    if text.endswith((".", "。")) and not (bold and (division or capitals)):
        return None
    short = len(paragraph.lines) == 1 and len(text) < 80 and not text.endswith(":")
    if size < (0.65 if bold else 0.8) * body_size or not (
        size > 1.15 * body_size or bold or (short and (capitals or italic))
    ):
        return None
    numbering = _NUMBERING.match(text)
    shallowness = -numbering[1].count(".") if numbering else -_MAX_LEVEL
    return Prominence(round(size), division, shallowness, capitals, bold, not italic)


def _reads_as_title(text: str) -> bool:
    letters = sum(map(str.isalpha, text))
    if letters < max(2, 0.4 * len(text)) or text[0] in BULLETS + "*†" or text.endswith((",", ";")):
        return False
    return not (text.partition(" ")[0].islower() or _SUBTITLE.match(text) or CAPTION.match(text) or "/s/" in text)


class Outline:
    """The headings that are open at a point of the document."""

    def __init__(self) -> None:
        self._open: list[Prominence] = []

    def level(self, heading: Prominence, block: Block, previous: Block | None) -> int:
        if heading.division == len(_DIVISIONS):  # the cover's large type heads no chapter
            self._open.clear()
        elif previous and _starts_afresh(block, previous):
            self._open[1:] = takewhile(lambda outer: outer.is_numbered, self._open[1:])
        # A heading right under its like is a subheading, or the first would head nothing.
        stacked = previous is not None and previous.kind == "heading" and self._open[-1:] == [heading]
        while not stacked and self._open and self._open[-1] <= heading:
            self._open.pop()
        self._open.append(heading)
        return min(len(self._open), _MAX_LEVEL)


def _starts_afresh(heading: Block, previous: Block) -> bool:
    """On a page of its own, as a statement or an annex is: what came before does not head it, whatever its type."""
    first, last = heading.lines[0][1], previous.lines[-1][1]
    centred = abs(first.left + first.right - 1) < 0.05 and first.left > 0.2
    return first.page > last.page and previous.kind != "heading" and (centred or last.bottom < 0.65)
