"""Finds the author's paragraphs, headings, fences and tables in plain text or Markdown, and changes no character."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from retriever.ingest.blocks import Block

WIDEST_WRAP = 130  # a longer line that ends a sentence was not wrapped by an editor
NARROWEST_WRAP = 40
LONGEST_HEADING = 80

_FENCE = re.compile(r"`{3,}(?=[^`]*$)|~{3,}(?=[^~]*$)")
_HASHES = re.compile(r"(#{1,6})[ \t]+\S")
_UNDERLINE = re.compile(r"={3,}|-{3,}|~{3,}")
_TABLE_RULE = re.compile(r"(?=[^|]*+\|)(?=[^-]*+-)[-|: \t]+")
_ITEM = re.compile(r"[-*+•–]\s|\d{1,3}(?:\.\d{1,3})*[.)]\s|\d{1,3}(?:\.\d{1,3})+\s+[A-Z]|\(\w{1,4}\)\s")
_TURN = re.compile(r"\[?\d{1,4}[-:/.]\d\d[-:/.\d]|\[?\d\d?:\d\d\]?\s|<\w+>\s|[A-Z][\w.'-]*(?: [A-Z0-9][\w.'-]*){0,2}: ")
_SENTENCE_END = re.compile(r"[.!?:;…。！？؟।][\"'”’»)\]」』*_]*$")
_NUMBERED = re.compile(r"(\d{1,2}(?:\.\d{1,2})*)\.?\s+(\S.*)")
_DIVISION = re.compile(r"(?i:chapter|part|section|article|appendix|annex|schedule)\s+(?:[\d.]+|[IVXLC]+|[A-Z])\b")


class _Line(NamedTuple):
    text: str
    start: int
    indent: int
    after_blank: bool


class _Unit(NamedTuple):
    lines: list[_Line]
    kind: Literal["text", "heading", "table", "code"] = "text"
    level: int = 0


def text_blocks(text: str) -> list[Block]:
    """Blocks whose gaps and texts, joined, are `text` without its trailing white space."""
    units = list(_units(list(_lines(text))))
    if not any(unit.kind == "heading" for unit in units):  # an author who marks headings marks them all
        units = [_as_plain_heading(unit, following) for unit, following in pairwise(units)] + units[-1:]
    blocks, position = [], 0
    for lines, kind, level in units:
        start, end = lines[0].start, lines[-1].start + len(lines[-1].text)
        blocks.append(Block(text[start:end], kind, text[position:start], level))
        position = end
    return blocks


def _lines(text: str) -> Iterator[_Line]:
    position, after_blank = 0, True
    for line in text.splitlines(keepends=True):
        if stripped := line.strip():
            indent = len(line) - len(line.lstrip())
            yield _Line(stripped, position + indent, indent, after_blank)
        after_blank = not stripped or line.endswith(("\u2029", "\f"))
        position += len(line)


def _units(lines: list[_Line]) -> Iterator[_Unit]:
    fences = _fences(lines)
    prose: list[_Line] = []
    index = 0
    while index < len(lines):
        marked = _Unit(lines[index : fences[index]], "code") if index in fences else _marked_unit(lines, index)
        if prose and (marked or lines[index].after_blank):
            yield from _paragraphs(prose)
            prose = []
        if marked:
            yield marked
        else:
            prose.append(lines[index])
        index += len(marked.lines) if marked else 1
    if prose:
        yield from _paragraphs(prose)


def _fences(lines: list[_Line]) -> dict[int, int]:
    """Where each closed fence starts, and the line after it."""
    fences: dict[int, int] = {}
    opened, mark = 0, ""
    for index, line in enumerate(lines):
        if mark:
            if line.text.startswith(mark) and not line.text.strip(mark[0]):
                fences[opened], mark = index + 1, ""
        elif (match := _FENCE.match(line.text)) and (line.after_blank or not _UNDERLINE.fullmatch(line.text)):
            opened, mark = index, match.group()
    return fences


def _marked_unit(lines: list[_Line], index: int) -> _Unit | None:
    """The Markdown heading or table that starts at this line."""
    line = lines[index]
    if line.indent < 4 and (hashes := _HASHES.match(line.text)) and not _is_comment(lines, index):
        return _Unit([line], "heading", len(hashes.group(1)))
    if index + 1 == len(lines) or (below := lines[index + 1]).after_blank:
        return None
    if line.after_blank and len(line.text) <= WIDEST_WRAP and _UNDERLINE.fullmatch(below.text):
        return _Unit([line, below], "heading", "=-~".index(below.text[0]) + 1)
    if "|" in line.text and _TABLE_RULE.fullmatch(below.text):
        end = index + 2
        while end < len(lines) and "|" in lines[end].text and not lines[end].after_blank:
            end += 1
        return _Unit(lines[index:end], "table")
    return None


def _is_comment(lines: list[_Line], index: int) -> bool:
    """Whether the line touches another that starts with a single hash, as comments do and titles do not."""
    pairs = pairwise(lines[max(index - 1, 0) : index + 2])
    return any(not two[1].after_blank and all(line.text[:2].rstrip() == "#" for line in two) for two in pairs)


def _paragraphs(lines: list[_Line]) -> Iterator[_Unit]:
    """Parts lines with no blank line between them where the author, not the margin, ended one."""
    first = 0
    for index in range(1, len(lines)):
        if _ends_paragraph(lines[index - 1].text, lines[index].text, lines[max(index - 4, 0) : index + 3]):
            yield _Unit(lines[first:index])
            first = index
    yield _Unit(lines[first:])


def _ends_paragraph(line: str, below: str, nearby: list[_Line]) -> bool:
    closed = bool(_SENTENCE_END.search(line[-8:]))
    width = max(len(other.text) for other in nearby)
    # Where the next word would have fitted with room to spare, the margin did not end this line.
    room_left = len(line) + len(below[:40].split()[0]) < 0.8 * width
    if _ITEM.match(below):
        return closed or room_left or below[0] in "-*•" or bool(_ITEM.match(line))
    if below[0].islower():
        return False
    if room_left or width < NARROWEST_WRAP or (_TURN.match(below) and (closed or _TURN.match(line))):
        return True
    wrapped = any(not _SENTENCE_END.search(upper.text[-8:]) and len(upper.text) > 0.7 * width for upper in nearby[:-1])
    return closed and (len(line) > WIDEST_WRAP or not wrapped)


def _as_plain_heading(unit: _Unit, following: _Unit) -> _Unit:
    level = _plain_heading_level(unit.lines[0], following) if unit.kind == "text" and len(unit.lines) == 1 else 0
    return _Unit(unit.lines, "heading", level) if level else unit


def _plain_heading_level(line: _Line, following: _Unit) -> int:
    """A short line without closing punctuation, set like a title, with prose below it. Else 0."""
    text = line.text
    if len(text) > LONGEST_HEADING or text[-1] in ".,;:!?\"”'’。" or ": " in text and not _DIVISION.match(text):
        return 0
    if sum(len(below.text) for below in following.lines) <= LONGEST_HEADING:
        return 0
    if _DIVISION.match(text):
        return 1
    if numbered := _NUMBERED.fullmatch(text):
        number, words = numbered.groups()
        in_list = not line.after_blank and not _is_title(words)
        return number.count(".") + 1 if words[0].isupper() and not in_list else 0
    if text.isupper() and text[0].isalpha() and len(text) > 3:
        return 1
    return 2 if line.after_blank and _is_title(text) else 0


def _is_title(text: str) -> bool:
    words = text.split()
    return len(words) <= 8 and text[0].isupper() and all(word[0].isupper() for word in words if len(word) > 4)
