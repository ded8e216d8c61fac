"""A field, an operator and a literal become one checked clause."""

import re
from datetime import UTC, datetime
from difflib import get_close_matches

from retriever.labels import MAX_NAME_LENGTH, fold, label_term, read_number
from retriever.syntax.literals import Literal
from retriever.syntax.moments import resolve
from retriever.syntax.tree import Builtin, Comparison, Entity, Exists, Field, Leaf, OneOf, Prefix, Text

MAX_EDITS = 2
MAX_PHRASE_LENGTH = 4_000
MAX_PREFIX_BYTES = 900  # Lucene refuses a prefix of 1,000.

_DOLLAR_FIELDS = [builtin.value for builtin in Builtin if builtin.value.startswith("$")]
_TEXTS = {Builtin.WORDS, Builtin.TITLE, Builtin.BODY}
_DATES = {Builtin.CREATED, Builtin.MODIFIED}
_LARGEST_COUNT: dict[Field, int] = {Builtin.OFFSET: 2**31 - 1, Builtin.PAGE: 2**31 - 1, Builtin.SIZE: 2**63 - 1}
_ANY_NOW = datetime(2000, 1, 1, tzinfo=UTC)


def read_field(name: Literal) -> Field:
    """A quoted name that starts with $ is a label's."""
    folded = fold(name.text)
    if not folded or name.prefix or name.distance is not None or len(folded) > MAX_NAME_LENGTH:
        raise name.error(f"{name.shown} is no field name", f"Expected 1 to {MAX_NAME_LENGTH} characters and no * or ~.")
    if folded == Builtin.SOURCE.value:
        return Builtin.SOURCE
    if name.quoted:
        return folded
    if folded.startswith("!"):
        raise name.error("Unexpected '!'", "Write NOT to negate a clause.")
    if not folded.startswith("$"):
        return folded
    if folded in _DOLLAR_FIELDS:
        return Builtin(folded)
    near = get_close_matches(folded, [*_DOLLAR_FIELDS, Builtin.SOURCE.value], n=1)
    advice = f"Did you mean {near[0]}?" if near else f"The fields are {', '.join(_DOLLAR_FIELDS)}; a label has no $."
    raise name.error(f"Unknown field {name.text}", advice)


def read_clause(field: Field, operator: str, value: Literal) -> Leaf:
    if operator != ":":
        return _comparison(field, operator, value)
    if value.prefix and not value.text.strip():
        return Exists(field)
    _check_prefix(field, value)
    if isinstance(field, Builtin) and field in _TEXTS:
        return _text(field, value)
    if field in _DATES or field in _LARGEST_COUNT:
        return _comparison(field, operator, value)
    _check_whole_value(value)
    return Prefix(field, value.text) if value.prefix else OneOf(field, (value.text,))


def read_entity(key: str, operator: str, value: Literal) -> Entity:
    _check_whole_value(value)
    _check_prefix(Builtin.ENTITY, value)
    if operator != ":" or (key == "type" and value.prefix):
        raise value.error(f"Unexpected {value.shown}", 'An entity takes name:"x", name:pre* and type:x.')
    return Entity(types=(value.text,)) if key == "type" else Entity(name=value.text, prefix=value.prefix)


def _text(field: Builtin, value: Literal) -> Text:
    distance = value.distance or 0
    if len(value.text) > MAX_PHRASE_LENGTH:
        raise value.error("The phrase is too long", f"The limit is {MAX_PHRASE_LENGTH:,} characters.")
    if not value.quoted and distance > MAX_EDITS:
        raise value.error(f"Too many edits for {value.shown}", f"Expected ~1 or ~{MAX_EDITS}.")
    if not value.quoted and re.search(r"~[\d.]|\^", value.text):
        raise value.error(f"Unreadable mark in {value.shown}", "Write word~1 or word^2, or put the word in quotes.")
    return Text(field, value.text, value.quoted, value.prefix, distance, value.boost)


def _check_prefix(field: Field, value: Literal) -> None:
    name = field if isinstance(field, str) else ""
    if value.prefix and len(label_term(name, value.text).encode()) > MAX_PREFIX_BYTES:
        raise value.error("The prefix is too long", f"The limit is {MAX_PREFIX_BYTES} bytes, with the label's name.")


def _check_whole_value(value: Literal) -> None:
    """Refuses other languages' habits, which would match nothing and say nothing."""
    if value.distance is not None:
        raise value.error(f"A ~ after {value.shown}", "This field matches whole values. Quote a literal ~.")
    if not value.quoted and value.text.startswith(("'", "‘")):
        raise value.error("A single quote", 'Put a value in double quotes, as in label:"two words".')
    if not value.quoted and value.text.endswith(","):
        raise value.error(f"A comma ends {value.shown}", "List values as label:(a OR b), or quote the value.")


def _comparison(field: Field, operator: str, value: Literal) -> Comparison:
    text = value.text.strip()
    number = read_number(text)
    if value.prefix or value.distance is not None:
        raise value.error(f"A * or ~ after {value.shown}", "Expected a number or a date alone.")
    if largest := _LARGEST_COUNT.get(field):
        if number is None or abs(number) > largest or number != int(number):
            raise value.error(f"Unexpected {value.shown}", f"Expected a whole number up to {largest:,}.")
        return Comparison(field, operator, number)
    if isinstance(field, str):
        if number is not None:
            return Comparison(field, operator, number)
        if not re.match(r"(?i)now|\d{4}-", text):
            raise value.error(f"Cannot compare with {value.shown}", "Expected a number or a date such as 2024-03-31.")
    elif field not in _DATES:
        raise value.error(f"{field.value} cannot be compared", f"Use a colon in place of {operator}.")
    resolve(text, value.column, _ANY_NOW, UTC)  # A bad date fails now, not at the first search.
    return Comparison(field, operator, text, value.column)
