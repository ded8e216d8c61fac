"""Turns a reader's blocks into paragraphs that follow the author's own and fit the model whole."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from operator import itemgetter

from retriever.ingest.blocks import Block, Box, Piece
from retriever.ingest.cuts import Part, Run, Sizes

PARAGRAPH_CHARS = 100  # a block this long is a paragraph of its own, and a shorter one is a line
MIN_CHARS = 200  # lines that are shorter together join a neighbour
MAX_CHARS = 700  # longer text is cut, though one sentence or row stays whole while the model can read it
MAX_HEADING_CHARS = 200

_HEADING_MARKS = re.compile(r"^#{1,6}\s+|\s#+$|[\r\n][=~-]{3,}$")
_IDEOGRAPH = re.compile("[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")


def split(blocks: Iterable[Block], count_tokens: Callable[[str], int], max_tokens: int) -> list[Piece]:
    """Pieces whose gaps and texts, joined, are those of the blocks, with a table's header before each of its parts."""
    sizes = Sizes(PARAGRAPH_CHARS, MAX_CHARS, max_tokens, count_tokens)
    pieces = []
    outline: dict[int, str] = {}
    gap = ""
    for section in _sections(blocks):
        for group in _groups(section):
            run = Run(group, sizes)
            paths = [_enter(outline, block) for block in group]
            position = 0
            for part in run.parts():
                pieces.append(_piece(run, part, gap + run.text[position : part.start], paths))
                gap, position = "", part.end
            gap += run.text[position:]
    return pieces


def _sections(blocks: Iterable[Block]) -> Iterator[list[Block]]:
    """Blocks that may be joined: headings, and the text below them as far as the page goes."""
    section: list[Block] = []
    for block in blocks:
        if section and _opens_section(block, section[-1]):
            yield section
            section = []
        section.append(block)
    if section:
        yield section


def _opens_section(block: Block, above: Block) -> bool:
    new_page = block.page != (above.lines[-1][1].page if above.lines else above.page)
    if above.kind == "heading":
        return new_page and block.kind == "heading"
    return new_page or block.kind == "heading"


def _groups(section: list[Block]) -> list[list[Block]]:
    """Each paragraph with the headings and stray lines that belong to it, and each longer run of lines."""
    groups: list[list[Block]] = []
    waiting = [block for block in section if block.kind == "heading"]
    body = section[len(waiting) :]
    for are_paragraphs, alike in groupby(body, lambda block: _weight(block) >= PARAGRAPH_CHARS):
        blocks = list(alike)
        if are_paragraphs:
            groups += [waiting + blocks[:1], *([block] for block in blocks[1:])]
            waiting = []
            continue
        introduced = bool(groups) and groups[-1][-1].text.endswith((":", "："))
        lead_in = [blocks.pop()] if blocks[-1] is not body[-1] and _leads_in(blocks, introduced) else []
        if sum(map(_weight, blocks)) >= MIN_CHARS and not introduced:
            groups.append(waiting + blocks)
            waiting = []
        else:
            (groups[-1] if groups else waiting).extend(blocks)
        waiting += lead_in
    return [*groups, waiting] if waiting else groups


def _leads_in(lines: list[Block], introduced: bool) -> bool:
    """Whether the last of these lines is a caption, a question or an introduction to what follows."""
    last = lines[-1]
    if last.kind != "text":
        return False
    return last.text.endswith((":", "：", "?", "？")) or (
        len(lines) == 1 and not introduced and last.text[-1:].isalnum()
    )


def _weight(block: Block) -> int:
    """Its length, where a character of Chinese, Japanese or Korean says as much as three letters."""
    return len(block.text) + 2 * len(_IDEOGRAPH.findall(block.text, 0, PARAGRAPH_CHARS))


def _enter(outline: dict[int, str], block: Block) -> tuple[str, ...]:
    """Moves the outline on to this block, and gives the headings above it."""
    if block.kind == "heading":
        for level in [level for level in outline if level >= block.level]:
            del outline[level]
        outline[block.level] = " ".join(_HEADING_MARKS.sub("", block.text.strip()[:MAX_HEADING_CHARS]).split())
    return tuple(outline.values())


def _piece(run: Run, part: Part, gap: str, paths: list[tuple[str, ...]]) -> Piece:
    first, last = bisect_right(run.starts, part.start) - 1, bisect_left(run.starts, part.end) - 1
    pages: list[int] = []
    boxes: list[Box] = []
    for block, start in zip(run.blocks[first : last + 1], run.starts[first : last + 1], strict=True):
        low = max(bisect_right(block.lines, part.start - start, key=itemgetter(0)) - 1, 0)
        lines = [box for _, box in block.lines[low : bisect_left(block.lines, part.end - start, key=itemgetter(0))]]
        boxes += lines
        pages += [box.page for box in lines] or ([block.page] if block.page else [])
    return Piece(
        text=part.header + run.text[part.start : part.end],
        gap=gap,
        headings=paths[last],
        level=run.blocks[first].level if part.start == run.starts[first] else 0,
        page=min(pages, default=None),
        last_page=max(pages, default=None),
        boxes=_merged(boxes),
    )


def _merged(lines: list[Box]) -> list[Box]:
    """One rectangle for each stretch of lines that stand below one another."""
    boxes: list[Box] = []
    for line in lines:
        if boxes and _continues(box := boxes[-1], line):
            left, right = min(box.left, line.left), max(box.right, line.right)
            boxes[-1] = Box(box.page, left, min(box.top, line.top), right, max(box.bottom, line.bottom))
        else:
            boxes.append(line)
    return boxes


def _continues(box: Box, line: Box) -> bool:
    height = line.bottom - line.top
    in_column = line.page == box.page and line.left < box.right and box.left < line.right
    return in_column and box.top - height <= line.top <= box.bottom + 1.5 * height
