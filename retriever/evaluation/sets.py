"""A labelled set: a corpus, and questions that say where their evidence lies."""

import random
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, model_validator

from retriever.errors import InputError


class Row(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)


class CorpusDocument(Row):
    id: str = Field(min_length=1, validation_alias=AliasChoices("id", "_id"))
    title: str | None = None
    text: str | None = None
    file: Path | None = None
    created_at: str | None = None
    labels: dict[str, Any] = {}

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if (self.text is None) == (self.file is None):
            raise ValueError("give either text or file")
        return self


class Span(Row):
    """Evidence as a character range of a document's text; `end` is exclusive."""

    doc: str
    start: int = Field(ge=0)
    end: int

    @model_validator(mode="after")
    def _is_not_empty(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be greater than start")
        return self


class Page(Row):
    doc: str
    page: int = Field(ge=1)


class Question(Row):
    id: str = Field(validation_alias=AliasChoices("id", "_id"))
    text: str = Field(min_length=1)
    relevant: dict[str, int] = {}
    spans: list[Span] = []
    pages: list[Page] = []
    type: str | None = None

    @property
    def documents(self) -> set[str]:
        """The ids of the documents that hold the answer."""
        graded = {document for document, grade in self.relevant.items() if grade > 0}
        return graded | {span.doc for span in self.spans} | {page.doc for page in self.pages}


@dataclass(frozen=True)
class LabelledSet:
    name: str
    documents: list[CorpusDocument]
    questions: list[Question]

    @property
    def collection(self) -> str:
        """The name of the set's own collection, and of the source that its documents are stored under."""
        return "eval-" + (re.sub(r"[^a-z0-9]+", "-", self.name.lower()).strip("-") or "set")

    def source_of(self, document: CorpusDocument) -> str:
        # A synced source has one set of labels, so each file is a source of its own.
        return f"{self.collection}.{quote(document.id, safe='')}" if document.file else self.collection

    def stored_id(self, document: CorpusDocument) -> str:
        """The id that a collection knows the document by."""
        return f"{self.source_of(document)}/{document.file.name}" if document.file else document.id

    def sample(self, limit: int | None) -> list[Question]:
        """At most `limit` questions, the same on every run; a smaller sample is part of a larger one."""
        if limit is not None and limit < 1:
            raise InputError(f"The limit is {limit}. Give 1 or more, or none to use every question.")
        return random.Random(0).sample(self.questions, len(self.questions))[:limit]
