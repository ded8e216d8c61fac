"""Runs the Lark grammar, and words its failures for the person who typed the query."""

import re
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING, Any

from retriever.errors import QuerySyntaxError

if TYPE_CHECKING:
    from lark import Lark, Tree

MAX_LENGTH = 200_000

_EXPECTED = {
    "VALUE": "a value",
    "MEMBER": "a value",
    "ARGUMENT": "a value",
    "WORD": "a word or a field clause",
    "NAME": "a name",
    "RPAR": '")"',
    "RBRACE": '"}"',
    "COMMA": '","',
}
_QUOTE_ADVICE = 'Close the quote and put a space after it; write a quote inside it as \\".'
_ADVICE = dict.fromkeys('"“”„', _QUOTE_ADVICE) | {"[": "Write a range as field>=1 AND field<=5."}


def syntax_error(problem: str, column: int, advice: str) -> QuerySyntaxError:
    return QuerySyntaxError(f"{problem} at column {column}. {advice}", column)


def read_tree(text: str, start: str) -> "Tree[Any]":
    from lark import UnexpectedInput

    if len(text) > MAX_LENGTH:
        raise syntax_error("The query is too long", MAX_LENGTH + 1, f"The limit is {MAX_LENGTH:,} characters.")
    if broken := re.search("[\ud800-\udfff]", text):
        raise syntax_error("Invalid Unicode", broken.start() + 1, "Decode the query with its own encoding.")
    try:
        return _parser().parse(text, start=start)
    except UnexpectedInput as error:
        raise _explain(error, text) from None


@cache
def _parser() -> "Lark":
    """Shared by all threads: Lark keeps the state of a parse apart from the parser."""
    from lark import Lark

    grammar = files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8")
    return Lark(grammar, parser="lalr", start=["query", "profiles"])


def _explain(error: Any, text: str) -> QuerySyntaxError:
    at_end = hasattr(error, "token") and error.token.type == "$END"
    position = len(text) if at_end else error.pos_in_stream
    accepted = error.interactive_parser.accepts()
    wanted = dict.fromkeys(phrase for terminal, phrase in _EXPECTED.items() if terminal in accepted)
    fallback = "another clause or the end" if "$END" in accepted else "a colon and a value"
    expected = f"Expected {' or '.join(wanted) or fallback}."
    if at_end:
        return syntax_error("The query ends too early", position + 1, expected)
    found = text[position : position + 20].split()[0]
    return syntax_error(f"Unexpected {found!r}", position + 1, _ADVICE.get(found[0], expected))
