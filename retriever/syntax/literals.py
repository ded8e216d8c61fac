"""One word, value or quoted text, with its escapes and its `*`, `~` and `^` marks."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from retriever.errors import QuerySyntaxError
from retriever.syntax.grammar import syntax_error

if TYPE_CHECKING:
    from lark import Token

MAX_BOOST = 1_000
DEFAULT_DISTANCE = 2

# A backslash before a letter stays, so that CORP\admins needs no escape.
_ESCAPE = re.compile(r"\\(\W)")
_MARKS = re.compile(r"(?P<star>\*)?(?:~(?P<distance>[0-9]{0,4}))?(?:\^(?P<boost>[0-9]{0,9}\.?[0-9]{1,9}))?\Z")


@dataclass(frozen=True)
class Literal:
    text: str
    column: int
    quoted: bool
    prefix: bool
    distance: int | None
    boost: float

    def error(self, problem: str, advice: str) -> QuerySyntaxError:
        return syntax_error(problem, self.column, advice)

    @property
    def shown(self) -> str:
        return repr(self.text[:40])


def quote(value: object) -> str:
    """`value` as a literal for a filter: a label's name, its value, or a phrase."""
    return '"' + str(value).replace("\\", "\\\\").replace('"', '\\"') + '"'


def column_of(token: "Token") -> int:
    return (token.start_pos or 0) + 1


def read_literal(token: "Token") -> Literal:
    column, quoted = column_of(token), token.type == "QUOTED"
    unescaped = _ESCAPE.sub("__", token)
    marks = _MARKS.search(unescaped)
    assert marks, "every mark is optional"
    body = token[: marks.start()]
    if quoted and body[-1] not in '"“”':
        raise syntax_error("Unreadable mark after the quote", column, 'Write "near by"~3 or "a phrase"^2.')
    if not quoted and "*" in unescaped[: marks.start()]:
        raise syntax_error("A * inside a word", column, "Only the end can be open, as in pre*. Quote a literal *.")
    if not body and not marks["star"]:
        raise syntax_error(f"Unexpected {token[:20]!r}", column, "Put it straight after a word, as in word~1.")
    if marks["star"] and marks["distance"] is not None:
        raise syntax_error("Both * and ~", column, "Use one of them.")
    return Literal(
        text=_ESCAPE.sub(r"\1", body[1:-1] if quoted else body),
        column=column,
        quoted=quoted,
        prefix=bool(marks["star"]),
        distance=None if marks["distance"] is None else int(marks["distance"] or DEFAULT_DISTANCE),
        boost=read_boost(marks["boost"] or "1", column),
    )


def read_boost(number: str, column: int) -> float:
    if not re.fullmatch(r"[0-9]*\.?[0-9]+", number[:20]) or len(number) > 20 or float(number) > MAX_BOOST:
        raise syntax_error("Unreadable boost", column, f"Expected a number from 0 to {MAX_BOOST:,} after ^.")
    return float(number)
