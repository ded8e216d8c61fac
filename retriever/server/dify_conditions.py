"""Dify's `metadata_condition` as a filter on labels."""

import re
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from retriever.cluster.stored import Query, all_of, any_of
from retriever.errors import InputError, QuerySyntaxError
from retriever.labels import MAX_NAME_LENGTH, label_term
from retriever.options import Texts
from retriever.syntax import parse, quote, translate

_NEGATIONS = {"not contains": "contains", "is not": "is", "not in": "in", "≠": "=", "empty": "not empty"}
_COMPARISONS = {">": ">", "<": "<", "≥": ">=", "≤": "<=", "before": "<", "after": ">"}
_BUILT_IN = re.compile(r"\$\w+|datasource_name")
_LONGEST_PART = 200


class Condition(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    name: Texts | str = Field(min_length=1, description="A label. Of several, any may match.")
    comparison_operator: Literal[
        "contains", "not contains", "start with", "end with", "is", "is not", "in", "not in", "empty", "not empty",
        "=", "≠", ">", "<", "≥", "≤", "before", "after",
    ]  # fmt: skip
    value: str | int | float | list[str] | None = None


class MetadataCondition(BaseModel):
    model_config = ConfigDict(extra="forbid")

    logical_operator: Literal["and", "or"] | None = "and"
    conditions: list[Condition] | None = Field(default=None, max_length=50)

    def as_filter(self) -> Query | None:
        clauses = [_clause(condition) for condition in self.conditions or ()]
        return any_of(clauses) if clauses and self.logical_operator == "or" else all_of(*clauses)


def _clause(condition: Condition) -> Query:
    given = condition.comparison_operator
    operator = _NEGATIONS.get(given, given)
    names = [condition.name] if isinstance(condition.name, str) else condition.name
    if len(names) > 4 or any(len(name) > MAX_NAME_LENGTH for name in names):
        raise InputError(f"A condition takes up to 4 names of up to {MAX_NAME_LENGTH} characters.")
    try:
        values = [] if operator == "not empty" else _values(operator, condition.value)
        clause = any_of(_test(name, operator, values) for name in names)
    except QuerySyntaxError as error:
        raise InputError(f"The condition {names[0]!r} {given} {condition.value!r} is no filter. {error}") from None
    return {"bool": {"must_not": clause}} if given in _NEGATIONS else clause


def _values(operator: str, value: str | float | list[str] | None) -> list[str]:
    if value is None or value == "" or value == []:
        raise InputError("A condition needs a value, unless it is `empty` or `not empty`.")
    if isinstance(value, list):
        if operator not in ("in", "is") and len(value) > 1:
            raise InputError("Only `in`, `not in`, `is` and `is not` take a list of values.")
        return value
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")] if operator == "in" else [value]
    if operator not in ("before", "after"):
        return [str(value)]
    try:
        return [datetime.fromtimestamp(value, UTC).isoformat()]
    except (ValueError, OverflowError, OSError):
        raise InputError(f"{value} is not a time in seconds since 1970.") from None


def _test(name: str, operator: str, values: list[str]) -> Query:
    if operator in ("contains", "end with"):
        return _part_of_value(name, values[0], "*" * (operator == "contains"))
    field, literals = name if _BUILT_IN.fullmatch(name) else quote(name), [quote(value) for value in values]
    if operator == "not empty":
        text = f"{field}:*"
    elif operator == "start with":
        text = f"{field}:{literals[0]}*"
    elif operator == "=":  # as numbers, so that 10 equals 10.0
        text = f"{field}>={literals[0]} {field}<={literals[0]}"
    elif operator in _COMPARISONS:
        text = f"{field}{_COMPARISONS[operator]}{literals[0]}"
    else:
        text = f"{field}:({' OR '.join(literals)})"
    return translate(parse(text), datetime.now(UTC), UTC)


def _part_of_value(name: str, part: str, ending: str) -> Query:
    """The query syntax has no open start, but here the label's name bounds the terms that must be tried."""
    prefix = label_term(name, "")
    folded = label_term(name, part).removeprefix(prefix)
    if _BUILT_IN.fullmatch(name) or len(folded.encode()) > _LONGEST_PART:
        raise InputError(f"`contains` and `end with` test labels, for a part of up to {_LONGEST_PART} bytes.")
    start, middle = (re.sub(r"[*?\\]", r"\\\g<0>", text) for text in (prefix, folded))
    return {"wildcard": {"labels": f"{start}*{middle}{ending}"}}
