"""Chooses where to cut a run of blocks that is too long for one paragraph."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from math import ceil
from typing import NamedTuple
from zlib import crc32

from retriever.ingest.blocks import Block

_ABBREVIATIONS = (
    "[A-Za-z]", "Mr|Ms|Dr|St|No|Nr|Co|Jr|Sr|vs|al|cf|ca|pp|Eq", "Mrs|Fig|Art|Abs|Sec|Inc|Ltd|Vol|bzw", "Prof|Corp",
)  # fmt: skip
_STOP = (
    r"[.!?…؟।۔]"
    + "".join(rf"(?<!\b(?:{same_length})\.)" for same_length in _ABBREVIATIONS)
    + r"(?<!^\d\.)(?<!^\d\d\.)(?:[\"'”’»)\]*_]|\[\d+\])*+\s++"
)
SENTENCE_BREAK = re.compile(rf"{_STOP}(?![a-zß-öø-ÿа-я])|[。！？]++[」』”’）]*+\s*+", re.MULTILINE)
_CLAUSE = re.compile(rf"{_STOP}|;\s+|；", re.MULTILINE)
_LINE = re.compile(r"[\n\r\u2028]\s*")
_WORD = re.compile(r"\s+|[，、]")
_SPACES = re.compile(r"\s*")


@dataclass(frozen=True, slots=True)
class Sizes:
    shortest: int  # characters that a cut leaves on each side, where it can
    longest: int  # characters aimed at; one sentence or row may take twice as many
    max_tokens: int
    count_tokens: Callable[[str], int]


class Part(NamedTuple):
    start: int
    end: int
    header: str = ""  # of the table that it continues


class Run:
    """Blocks that belong together, as one text."""

    def __init__(self, blocks: list[Block], sizes: Sizes) -> None:
        self.blocks, self.sizes = blocks, sizes
        self.text = "".join(block.gap + block.text for block in blocks)
        self.starts: list[int] = []
        self._rows: list[int] = []  # where a row of a table or a line of code is over
        self._headers: dict[int, str] = {}  # by the start of each row that continues a table
        position = 0
        for block in blocks:
            position += len(block.gap)
            self.starts.append(position)
            if block.kind in ("table", "code"):
                self._note_rows(block, position)
            position += len(block.text)
        self._joints = sorted({*self.starts[1:], *self._rows})
        self._body = next((at for at, block in zip(self.starts, blocks, strict=True) if block.kind != "heading"), 0)

    def parts(self) -> Iterator[Part]:
        for start, end in pairwise(sorted({0, *self._anchors(), *self._page_cuts(), len(self.text)})):
            while (start := self._skip_space(start)) < end:
                part = self._next_part(start, end)
                yield part
                start = part.end

    def _note_rows(self, block: Block, position: int) -> None:
        rows = [match.end() for match in _LINE.finditer(block.text)]
        if 0 < block.header_rows <= len(rows):
            header = block.text[: rows[block.header_rows - 1]].strip() + "\n"
            rows = rows[block.header_rows :]
            if len(header) <= self.sizes.longest and self.sizes.count_tokens(header) <= self.sizes.max_tokens * 0.6:
                self._headers.update((position + row, header) for row in rows)
        self._rows += [position + row for row in [*rows, len(block.text)]]

    def _anchors(self) -> Iterator[int]:
        """Cuts in a very long run that only the text nearby decides, so that an edit moves no cut far from it."""
        text, reach = self.text, self.sizes.longest
        if len(text) < 4 * reach:
            return
        strength = dict.fromkeys(self._matches(_LINE, 0, len(text)), 0)
        strength.update(dict.fromkeys(self._matches(SENTENCE_BREAK, 0, len(text)), 1))
        strength.update(dict.fromkeys(self._joints, 2))
        places = sorted(strength)
        ranks = [(strength[at], crc32(text[max(at - 40, 0) : at + 40].encode(errors="replace"))) for at in places]
        for index, at in enumerate(places):
            if reach <= at <= len(text) - reach and at != self._body:
                rivals = range(bisect_left(places, at - reach), bisect_right(places, at + reach))
                if all(ranks[rival] < ranks[index] for rival in rivals if rival != index):
                    yield at

    def _page_cuts(self) -> Iterator[int]:
        """The first end of a sentence or row after each page break inside a block."""
        margin = self.sizes.shortest // 2
        for block, start in zip(self.blocks, self.starts, strict=True):
            for (_, above), (offset, below) in pairwise(block.lines):
                if above.page != below.page:
                    low = max(start + offset, start + margin)
                    high = min(start + len(block.text) - margin, low + self.sizes.longest)
                    if block.kind == "text":
                        yield from [at for at in self._matches(SENTENCE_BREAK, max(low - 8, 0), high) if at >= low][:1]
                    else:
                        yield from _between(self._rows, low, high)[:1]

    def _next_part(self, start: int, end: int) -> Part:
        header = self._headers.get(start, "")
        part = self._fit(start, end, header)
        if header and (part is None or not _between(self._rows, part.end, self._skip_space(part.end))):
            bare = self._fit(start, end, "")  # a whole row matters more than its header
            if bare and _between(self._rows, bare.end, self._skip_space(bare.end)):
                part = bare
        return part or Part(start, start + 1)

    def _fit(self, start: int, end: int, header: str) -> Part | None:
        """Cuts by characters, and again with less room while the tokens are too many."""
        room = 2 * self.sizes.longest
        while room > 0:
            text = self.text[start : self._choose(start, end, room)].rstrip()
            tokens = self.sizes.count_tokens(header + text)
            if tokens <= self.sizes.max_tokens:
                return Part(start, start + len(text), header)
            room = min(len(text) - 1, len(text) * self.sizes.max_tokens // tokens)
        return None

    def _choose(self, start: int, end: int, room: int) -> int:
        heading = self._body - start if 0 < self._body - start <= room * 0.8 else 0
        size = min(self.sizes.longest + heading, room)
        if end - start <= size:
            return end
        target = start + (end - start) // ceil((end - start) / size)
        margin = min(self.sizes.shortest, (size - heading) // 3)
        low, high, last = start + heading + max(margin, 1), min(start + size, end - margin), min(start + room, end)

        def choices() -> Iterator[list[int]]:
            yield _between(self._joints, low, high)
            yield _between(self._rows, start + 1, last)
            yield self._sentences(low, high)
            yield self._sentences(low, last) + _between(self._joints, low, last) + ([end] if end == last else [])
            for pattern in (_CLAUSE, _LINE, _WORD):
                yield self._matches(pattern, low, high)
            yield self._matches(_WORD, start + 1, last)

        return min(next(filter(None, choices()), [target]), key=lambda at: abs(at - target))

    def _sentences(self, low: int, high: int) -> list[int]:
        # Searched a little further, since the word after a full stop tells whether it ends a sentence.
        return [at for at in self._matches(SENTENCE_BREAK, low, high + 2) if at <= high]

    def _matches(self, pattern: re.Pattern[str], low: int, high: int) -> list[int]:
        return [match.end() for match in pattern.finditer(self.text, low, high)]

    def _skip_space(self, position: int) -> int:
        spaces = _SPACES.match(self.text, position)
        return spaces.end() if spaces else position


def _between(places: list[int], low: int, high: int) -> list[int]:
    return places[bisect_left(places, low) : bisect_right(places, high)]
