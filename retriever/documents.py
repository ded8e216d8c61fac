"""Documents and paragraphs as callers give and get them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import date, datetime
from typing import Any


@dataclass(slots=True)
class Document:
    """A text to add. Adding an id again replaces its document."""

    id: str
    text: str
    title: str = ""
    source: str = "default"
    created_at: datetime | date | str | None = None
    labels: Mapping[str, Any] | None = None
    modified_at: datetime | date | str | None = None


@dataclass(slots=True)
class Origin:
    """Where a synced document came from, and how to tell that it changed there."""

    root: str
    path: str
    stamp: str
    documents: int = 1  # how many that path gave
    given: dict[str, Any] | None = None  # labels and a field map for this file alone
    mount: str = ""  # the subfolder where its file system is mounted
    abilities: list[str] = field(default_factory=list)  # the converters and the OCR that there were to read it


@dataclass(slots=True)
class DocumentInfo:
    """A stored document, without its text."""

    id: str
    title: str
    source: str
    created_at: datetime | None
    modified_at: datetime | None
    labels: dict[str, list[str]]
    author: str
    size: int
    pages: int | None
    paragraph_count: int
    version: str  # changes with every write
    figure_pages: list[int] = field(repr=False)
    origin: Origin | None = field(repr=False)
    file_hash: str = field(repr=False)  # SHA-256 of the original file
    tail: str = field(repr=False)  # the white space after the last paragraph


@dataclass(slots=True)
class Paragraph:
    chunk_id: str
    document_id: str
    offset: int
    text: str
    start: int
    end: int
    page: int | None
    last_page: int | None
    heading: str  # the heading path, joined by " > "
    level: int = field(repr=False)  # of the heading that it opens with, else 0
    gap: str = field(repr=False)  # the white space before it
    tokens: int = field(repr=False)
    boxes: list[list[float]] = field(repr=False)  # page, left, top, right, bottom
    version: str = field(repr=False)


@dataclass(slots=True)
class Failure:
    name: str
    reason: str


@dataclass(slots=True)
class Report:
    """What an `add` or `sync` did. `skipped` counts files of a type that no reader takes."""

    added: int = 0
    updated: int = 0
    unchanged: int = 0
    removed: int = 0
    skipped: int = 0
    embedded: int = 0  # paragraphs
    failed: list[Failure] = field(default_factory=list)
    incomplete: list[Failure] = field(default_factory=list)  # stored without some part, such as a scanned page

    def include(self, other: "Report") -> None:
        for part in fields(self):
            setattr(self, part.name, getattr(self, part.name) + getattr(other, part.name))
