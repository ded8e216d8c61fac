"""Printed lines into the author's paragraphs, also across columns and pages."""

import re
import string
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

from retriever.ingest.blocks import Block
from retriever.ingest.readers.pdf_spans import BULLETS, ENUMERATOR, UNSPACED, Span, space_between

_SENTENCE_END = re.compile(r"[.!?:;。！？：；؟][\"'”’)\]]*\d{0,2}$")
_ITEM = re.compile(rf"(?:{ENUMERATOR}|[–*-]) ")
_BROKEN_WORD = re.compile(r"(\w*)[-‐\xad]$")
_WORD = re.compile(r"\w*")
_PUNCTUATION = string.punctuation + "“”‘’"


@dataclass(slots=True)
class Paragraph:
    lines: list[Span]
    left: float  # of the column that it ends in
    right: float

    @property
    def size(self) -> float:
        return max(self.lines, key=lambda line: len(line.text)).size


def ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-8:]))


def line_spacing(lines: Iterable[Span]) -> float | None:
    """The usual distance between the lines of a paragraph, in font sizes."""
    distances = [
        distance
        for above, below in pairwise(lines)
        if len(above.text) > 20 and not below.text[0].isupper() and not ends_sentence(above.text)
        if 0.8 < (distance := (below.baseline - above.baseline) / below.size) < 3
    ]
    return median(distances) if len(distances) > 1 else None


def into_paragraphs(lines: list[Span], left: float, right: float, spacing: float) -> Iterator[Paragraph]:
    paragraph = Paragraph(lines[:1], left, right)
    for line, following in zip(lines[1:], [*lines[2:], None], strict=False):
        if _starts_paragraph(paragraph, line, following, spacing):
            yield paragraph
            paragraph = Paragraph([], left, right)
        paragraph.lines.append(line)
    yield paragraph


def _starts_paragraph(paragraph: Paragraph, line: Span, following: Span | None, spacing: float) -> bool:
    last = paragraph.lines[-1]
    size = max(last.size, line.size)
    distance = (line.baseline - last.baseline) / size
    ended = ends_sentence(last.text)
    if abs(last.size - line.size) > 0.12 * size or line.text[0] in BULLETS or not last.overlaps(line):
        return True
    if line.text[0].islower() and not ended and not _ITEM.match(line.text):
        return distance > max(spacing + 0.8, 2.2)
    if distance > spacing + 0.3:
        return True
    is_title = last.size == line.size and last.bold and line.bold
    if is_title and not ended and _is_centred_under(last, line):
        return line.text.startswith("(") or last.text.isupper() != line.text.isupper()
    nearby = [*paragraph.lines[-3:], line, following or line]
    right = paragraph.right if ended or _is_short(paragraph, last) else max(span.right for span in nearby)
    if _would_have_fitted(last, line, right) or (
        last.bold != line.bold and (ended or len(paragraph.lines) == 1 and last.bold)
    ):
        return True
    if _ITEM.match(line.text):
        return ended or line.left < last.left - 0.5 * size or bool(_ITEM.match(paragraph.lines[0].text))
    # A first line is indented or, as in a list of references, hangs out.
    return ended and len(paragraph.lines) > 1 and abs(line.left - last.left) > 0.7 * size


def _is_centred_under(above: Span, below: Span) -> bool:
    return abs(above.left + above.right - below.left - below.right) < above.size < abs(above.left - below.left)


def _is_short(paragraph: Paragraph, line: Span) -> bool:
    return line.right - line.left < 0.4 * (paragraph.right - paragraph.left)


def _would_have_fitted(last: Span, line: Span, right: float) -> bool:
    """A line that had room for the next word was ended on purpose."""
    word = 1 if UNSPACED.match(line.text) else len(line.text.partition(" ")[0])
    return right - last.right > (word + 1) * (line.right - line.left) / len(line.text) + 2 * line.size


def carries_on(paragraph: Paragraph, following: Paragraph) -> bool:
    """Whether the text at the top of a column or page is the rest of `paragraph`."""
    last, line = paragraph.lines[-1], following.lines[0]
    if ends_sentence(last.text) or line.text[0] in BULLETS or _ITEM.match(line.text):
        return False
    if abs(last.size - line.size) > 0.05 * line.size or last.bold != line.bold:
        return False
    if line.text[0].islower():
        return not _is_short(paragraph, last) or len(paragraph.lines) > 1
    is_prose = len(paragraph.lines) > 1 or len(last.text) > 70
    return (
        is_prose
        and not _would_have_fitted(last, line, paragraph.right)
        and (len(following.lines) > 1 or ends_sentence(line.text))
    )


def vocabulary(lines: Iterable[Span]) -> set[str]:
    """The words that a document prints unbroken."""
    words: set[str] = set()
    broken = False
    for line in lines:
        starts_broken, broken = broken, line.text[-1] in "-‐\xad"
        words.update(line.text.lower().split()[starts_broken : -1 if broken else None])
    return {word.strip(_PUNCTUATION) for word in words}


def paragraph_block(paragraph: Paragraph, words: set[str]) -> Block:
    parts: list[str] = []
    lines = []
    offset = 0
    for line, following in zip(paragraph.lines, [*paragraph.lines[1:], None], strict=True):
        parts.append(_with_ending(line.text, following.text, words) if following else line.text)
        lines.append((offset, line.box))
        offset += len(parts[-1])
    return Block("".join(parts), page=lines[0][1].page, lines=lines)


def _with_ending(text: str, following: str, words: set[str]) -> str:
    """A line as it joins the next. The document's own words tell "long-term" from "ef-ficient"."""
    broken = _BROKEN_WORD.search(text[-40:]) if text[-1] in "-‐\xad" else None
    if not broken or not broken[1]:
        return text + space_between(text, following)
    head, tail = broken[1].lower(), _WORD.findall(following)[0].lower()
    if text[-1] == "\xad" or (head.isalpha() and head + tail in words and f"{head}-{tail}" not in words):
        return text[:-1]
    if tail in ("and", "or", "und", "oder"):  # "short- and long-term"
        return text + " "
    is_compound = f"{head}-{tail}" in words or (head in words and tail in words and len(head) > 2)
    return text if is_compound or not following[0].islower() or not head.isalpha() else text[:-1]
