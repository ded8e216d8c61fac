"""Reads the profile strings. The first stage is the plain legs, the second the legs with intents."""

import re
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from retriever.errors import InputError
from retriever.options import suggestion, validated
from retriever.search.request import Request
from retriever.syntax import Profile, parse_profiles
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
    num_candidates: int = Field(default=100, ge=1, le=10_000)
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


def semantic_stage(request: Request, stage: int) -> tuple[str, Semantic, dict[str, str]]:
    """The template's name, the arguments that we know, and those that only an operator's template does."""
    profile = _profile(request, "semantic", request.options.semantic_profile, stage)
    known, own = _split_arguments(request, profile, Semantic)
    return profile.name, validated(Semantic, known, "semantic argument"), own


def recency_stage(request: Request, stage: int) -> tuple[str, Recency, dict[str, str]] | None:
    profile = _profile(request, "recency_boost", request.options.recency_profile, stage)
    if profile.name == "none":
        return None
    known, own = _split_arguments(request, profile, Recency)
    return profile.name, validated(Recency, known, "recency argument"), own


def origin_of(recency: Recency, request: Request) -> str:
    moment: datetime = request.now
    if recency.origin != "now":
        moment = resolve(recency.origin, 1, request.now, request.options.filter_zone)[0]
    return moment.astimezone(UTC).isoformat(timespec="seconds")


def _profile(request: Request, built_in: str, text: str, stage: int) -> Profile:
    """A profile in the question outranks the option. The last one listed serves any later stage."""
    for inline in request.question.profiles:
        if inline.name not in ("semantic", "recency_boost"):
            raise InputError(f"A question can hold the profiles semantic and recency_boost, not {inline.name}.")
    is_recency = built_in != "semantic"
    listed = [one for one in request.question.profiles if one.name == built_in] or parse_profiles(text)
    if not listed:
        return Profile("none" if is_recency else built_in, {})
    names = [built_in, *sorted(request.index.profiles.own_names), *(["none"] if is_recency else [])]
    for profile in listed:
        if profile.name not in names:
            raise InputError(
                f"Unknown profile {profile.name}.{suggestion(profile.name, names)} Known: {', '.join(names)}."
            )
    return listed[min(stage, len(listed) - 1)]


def _split_arguments(
    request: Request, profile: Profile, model: type[BaseModel]
) -> tuple[dict[str, str], dict[str, str]]:
    if profile.name not in request.index.profiles.own_names:
        return profile.arguments, {}
    own = {name: value for name, value in profile.arguments.items() if name not in model.model_fields}
    for name, value in own.items():
        if not _OWN_VALUE.fullmatch(value):
            raise InputError(f"The argument {name} of {profile.name} may hold letters, digits, spaces and . + - alone.")
    return {name: value for name, value in profile.arguments.items() if name not in own}, own
