"""Fits a reply into max_tokens, and gives the cursor that leads to the rest."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from retriever.errors import InputError
from retriever.tools.reply import Entry, Reply, quoted

_CURSOR = re.compile(r"(?:(\d{1,9})\+)?@(.*)", re.DOTALL | re.ASCII)
_BAD_CURSOR = "Bad argument cursor. Pass it just as the last reply of this tool gave it, or leave it out."


@dataclass(frozen=True, slots=True)
class Start:
    """Where a page begins: at an entry, and so many characters into its body."""

    position: str = ""
    skip: int = 0

    @classmethod
    def of(cls, cursor: str | None) -> "Start":
        if not cursor:
            return cls()
        if not (parts := _CURSOR.fullmatch(cursor)):
            raise InputError(_BAD_CURSOR)
        return cls(parts[2], int(parts[1] or 0))

    def __str__(self) -> str:
        return f"{self.skip}+@{self.position}" if self.skip else f"@{self.position}"

    @property
    def number(self) -> int:
        return _number(self.position or "0")

    @property
    def paragraph(self) -> tuple[str, int] | None:
        offset, _, document_id = self.position.partition(":")
        return (document_id, _number(offset)) if self.position else None


def paragraph_position(document_id: str, offset: int) -> str:
    return f"{offset}:{document_id}"


def _number(text: str) -> int:
    if not re.fullmatch("[0-9]{1,9}", text):
        raise InputError(_BAD_CURSOR)
    return int(text)


@dataclass(frozen=True, slots=True)
class Budget:
    tokens: int
    count: Callable[[str], int]

    def fits(self, text: str) -> bool:
        return self.count(text) <= self.tokens

    def clipped(self, text: str) -> str:
        return text[: longest(len(text), lambda length: self.fits(text[:length]))]


def longest(most: int, fits: Callable[[int], bool]) -> int:
    """The greatest length up to `most` that fits, or 0. It never tries one much longer than the answer."""
    ceiling = 256
    while ceiling < most and fits(ceiling):
        ceiling *= 2
    return bisect_left(range(1, min(ceiling, most) + 1), True, key=lambda length: not fits(length))


@dataclass(slots=True)
class Page:
    """All that a tool has to say, before the budget is applied."""

    head: str
    name: str  # of the entries, in the data
    entries: Sequence[Entry]
    more: str | None = None  # the position after the last entry, unless that is the end
    data: dict[str, Any] = field(default_factory=dict)
    warnings: Sequence[str] = ()

    def fitted(self, budget: Budget, start: Start) -> Reply:
        entries = list(self.entries)
        if entries and start.skip:
            entries[0] = _part(entries[0], start.skip, None)
        for shown in range(_affordable(entries, budget), 0 if entries else -1, -1):
            cut = shown < len(entries)
            reply = self.reply(entries[:shown], Start(entries[shown].position) if cut else None)
            if budget.fits(reply.text):
                return reply
        if entries and (reply := self._opening(entries[0], budget, start.skip)):  # type: ignore[assignment]
            return reply
        if self.warnings:
            return replace(self, head=f"{self.head} Warnings were cut.", warnings=()).fitted(budget, start)
        if self.head and entries:
            return replace(self, head="").fitted(budget, start)
        text = budget.clipped(
            f"Cut: max_tokens ({budget.tokens}) is too small for this reply. Ask the user to raise it."
        )
        return Reply(text, {**self.data, self.name: [], "warnings": [], "cut": True, "cursor": None})

    def reply(self, entries: Sequence[Entry], cut_at: Start | None = None) -> Reply:
        """With these entries, whatever they cost."""
        rest = cut_at or (None if self.more is None else Start(self.more))
        lines = [self.head, *(f"Note: {warning}" for warning in self.warnings), *map(str, entries)]
        if rest:
            reason = f"Cut {'inside' if rest.skip else 'after'} item {len(entries)} to fit max_tokens" if cut_at else ""
            lines.append(f"{reason or 'There is more'}. For the rest, repeat the call with cursor={quoted(str(rest))}.")
        listed = [entry.data if entry.body is None else {**entry.data, "content": entry.body} for entry in entries]
        paging = {"warnings": list(self.warnings), "cut": bool(cut_at), "cursor": rest and str(rest)}
        return Reply("\n".join(filter(None, lines)).rstrip("\n"), {**self.data, self.name: listed, **paging})

    def _opening(self, entry: Entry, budget: Budget, skipped: int) -> Reply | None:
        """As much as fits of an entry that is too long by itself."""

        def opening(length: int) -> Reply:
            return self.reply([_part(entry, 0, length)], Start(entry.position, skipped + length))

        length = longest(len(entry.body or "") - 1, lambda length: budget.fits(opening(length).text))
        return opening(length) if length else None


def _affordable(entries: list[Entry], budget: Budget) -> int:
    left = budget.tokens
    for shown, entry in enumerate(entries):
        left -= budget.count(f"{entry}\n")
        if left < 0:
            return shown
    return len(entries)


def _part(entry: Entry, start: int, end: int | None) -> Entry:
    """Its data loses what only the whole may hold, since that can be of any size."""
    data = {name: value for name, value in entry.data.items() if name not in ("end", "labels")}
    if "start" in data:
        data["start"] += start
    return replace(entry, body=entry.body and entry.body[start:end], data=data)
