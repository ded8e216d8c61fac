"""Reads the profile strings. The first stage is the plain legs, the second the legs with intents."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, field_validator

from retriever.errors import InputError
from retriever.options import suggestion, validated
from retriever.search.request import Request
from retriever.syntax import parse_profiles
from retriever.syntax.moments import resolve

_SPAN = re.compile(r"(\d{1,9}(?:\.\d+)?) ?(|d|days?|h|hours?|w|weeks?|M|months?|y|years?|m|minutes?)")
_MINUTES = {"": 1440, "d": 1440, "h": 60, "w": 10_080, "M": 43_830, "mo": 43_830, "y": 525_960, "m": 1}
_DATE_FIELDS = {"item_created_at": "created_at", "created_at": "created_at", "modified_at": "modified_at"}
# An operator's template may leave an argument outside quotes, where other characters could alter the query.
_OWN_VALUE = re.compile(r"[\w .+-]{0,200}")


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Semantic(_Arguments):
    text: str | None = Field(default=None, min_length=1)
    filter_query: str = ""
    k: int | None = Field(default=None, ge=1, le=1000)
    num_candidates: int | None = Field(default=None, ge=1, le=10_000)
    knn_boost: float = Field(default=1, ge=0, le=1000)
    similarity_threshold: float | None = Field(default=None, ge=-1, le=1)


class Recency(_Arguments):
    date_field: str = "created_at"
    origin: str = "now"
    scale: str = "730d"
    offset: str = "0d"
    decay: float = Field(default=0.3, gt=0, lt=1)
    query_score_mode: Literal["sum", "multiply"] = "multiply"
    weight: float | None = Field(default=None, ge=0, le=1000)

    @field_validator("date_field")
    @classmethod
    def _known_field(cls, value: str) -> str:
        if value.lstrip("$") not in _DATE_FIELDS:
            raise ValueError("choose item_created_at or modified_at")
        return _DATE_FIELDS[value.lstrip("$")]

    @field_validator("scale", "offset")
    @classmethod
    def _time_span(cls, value: str, info: Any) -> str:
        if not (span := _SPAN.fullmatch(value)):
            raise ValueError("give a length of time, such as 730d or 12h")
        minutes = round(float(span[1]) * _MINUTES["mo" if span[2].startswith("mo") else span[2][:1]])
        if minutes > 1000 * _MINUTES["y"] or (minutes == 0 and info.field_name == "scale"):
            raise ValueError("give between a minute and 1,000 years")
        return f"{minutes}m"


Arguments = TypeVar("Arguments", Semantic, Recency)


@dataclass(frozen=True, slots=True)
class Stage(Generic[Arguments]):
    template: str
    arguments: Arguments
    own: dict[str, str]  # the arguments that only an operator's template knows


def semantic_stage(request: Request, number: int) -> Stage[Semantic]:
    return _stage(request, number, request.options.semantic_profile, ("semantic",), Semantic)


def recency_stage(request: Request, number: int) -> Stage[Recency] | None:
    stage = _stage(request, number, request.options.recency_profile, ("recency_boost", "none"), Recency)
    return None if stage.template == "none" else stage


def origin_of(recency: Recency, request: Request) -> str:
    moment: datetime = request.now
    if recency.origin != "now":
        moment = resolve(recency.origin, 1, request.now, request.options.filter_zone)[0]
    return moment.astimezone(UTC).isoformat(timespec="seconds")


def _stage(
    request: Request, number: int, text: str, built_in: tuple[str, ...], model: type[Arguments]
) -> Stage[Arguments]:
    """A profile in the question outranks the option. The last one listed serves any later stage."""
    for inline in request.question.profiles:
        if inline.name not in ("semantic", "recency_boost"):
            raise InputError(f"A question can hold the profiles semantic and recency_boost, not {inline.name}.")
    listed = [one for one in request.question.profiles if one.name in built_in] or parse_profiles(
        text.strip() or built_in[-1]
    )
    own_names = request.index.profiles.own_names
    stages = [_checked(one.name, tuple(one.arguments.items()), built_in, own_names, model) for one in listed]
    return stages[min(number, len(stages) - 1)]


@lru_cache(maxsize=64)
def _checked(
    name: str,
    arguments: tuple[tuple[str, str], ...],
    built_in: tuple[str, ...],
    own_names: frozenset[str],
    model: type[Arguments],
) -> Stage[Arguments]:
    names = [*built_in, *sorted(own_names)]
    if name not in names:
        raise InputError(f"Unknown profile {name}.{suggestion(name, names)} Known: {', '.join(names)}.")
    own = {key: value for key, value in arguments if name in own_names and key not in model.model_fields}
    for key, value in own.items():
        if not _OWN_VALUE.fullmatch(value):
            raise InputError(f"The argument {key} of {name} may hold letters, digits, spaces and . + - alone.")
    known = {key: value for key, value in arguments if key not in own}
    return Stage(name, validated(model, known, f"{name} argument"), own)
