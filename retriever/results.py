"""What a search returns."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import orjson


class BudgetWarning(str):
    """A warning that max_tokens cut the sections. A front that pages its replies has no use for it."""


@dataclass(slots=True)
class Hit:
    chunk_id: str
    document_id: str
    offset: int
    rank: int
    score: float
    legs: list[str]
    text: str
    page: int | None
    hop: int = 0  # the step of a precise search that found it


@dataclass(slots=True)
class Section:
    document_id: str
    title: str
    source: str
    heading: str
    content: str
    start: int
    end: int
    pages: list[int]
    chunk_ids: list[str]
    rank: int
    score: float
    best_chunk_id: str  # the paragraph that earned the section its rank
    offset: int  # of its first paragraph
    tokens: int  # at most, by the default tokenizer


@dataclass(slots=True)
class DateRange:
    start: datetime | None
    end: datetime | None  # exclusive


@dataclass(slots=True)
class Intents:
    """What was detected or given. `applied` names the intents that shaped the search."""

    date_range: DateRange | None = None
    main_entity: str | None = None
    key_terms: list[str] = field(default_factory=list)
    facets: dict[str, list[str]] = field(default_factory=dict)
    applied: list[str] = field(default_factory=list)


@dataclass(slots=True)
class Entity:
    id: str
    name: str
    type: str
    description: str
    heat: int  # how many of the hits mention it
    hop: int


@dataclass(slots=True)
class Event:
    """The sentence that links one step of a precise search to the next."""

    id: str
    title: str
    summary: str
    rank: int
    score: float
    chunk_id: str
    document_id: str
    source_id: str
    source_name: str
    hop: int


@dataclass(slots=True)
class Relation:
    source_id: str
    source_kind: str
    target_id: str
    target_kind: str
    kind: str
    weight: float
    description: str
    hop: int


@dataclass(slots=True)
class SourceHits:
    source_id: str
    source_name: str
    event_hits: int
    max_score: float
    latest_event_time: datetime | None


@dataclass(slots=True)
class PageImage:
    document_id: str
    page: int
    png: bytes = field(repr=False)
    model_reading: str | None = None  # written by a vision model, not by the document's author
    model: str | None = None


@dataclass(slots=True)
class Result:
    question: str
    hits: list[Hit]
    sections: list[Section]
    intents: Intents
    source_hits: list[SourceHits] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    entities: list[Entity] = field(default_factory=list)
    relations: list[Relation] = field(default_factory=list)
    images: list[PageImage] = field(default_factory=list)
    stats: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    explanation: dict[str, Any] | None = None

    def to_json(self) -> bytes:
        return to_json(self)


def to_json(value: Any) -> bytes:
    """Any of the product's dataclasses as JSON, with images in Base64."""
    from base64 import b64encode

    return orjson.dumps(value, default=lambda data: b64encode(data).decode())
