"""What a tool returns, and the wording that all tools share."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from retriever.documents import Paragraph
from retriever.errors import without_places
from retriever.results import BudgetWarning, PageImage

_LONGEST_HEADING = 100
# An agent can change neither the threshold nor the configured filter, and need not know that there is one.
_NOT_FOR_AGENTS = re.compile(r"that passes the filter | Lower min_similarity.*")


@dataclass(slots=True)
class Reply:
    """`text` is for a model, and fits max_tokens. `data` holds the same for a program, ready for JSON."""

    text: str
    data: dict[str, Any]
    images: list[PageImage] = field(default_factory=list)
    is_error: bool = False

    def __str__(self) -> str:
        return self.text


@dataclass(slots=True)
class Entry:
    """One item of a reply. Only its body is ever cut."""

    position: str  # a call that starts here gives this entry first
    caption: str
    data: dict[str, Any]
    body: str | None = None

    def __str__(self) -> str:
        return f"{self.caption}\n{self.body}\n" if self.body else self.caption


def quoted(text: str) -> str:
    """As a model must write it in its next call. No name can pass for a line of the reply."""
    return json.dumps(text, ensure_ascii=False)


def shortened(text: str, length: int = _LONGEST_HEADING) -> str:
    line = " ".join(text.split())
    return line if len(line) <= length else line[: length - 1] + "…"


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_notes(warnings: list[str]) -> list[str]:
    """A search's warnings, without advice that an agent cannot follow. For the budget, a reply has its cursor."""
    kept = (warning for warning in warnings if not isinstance(warning, BudgetWarning))
    return [without_places(_NOT_FOR_AGENTS.sub("", warning)) for warning in kept]


def pages_of(paragraph: Paragraph) -> list[int]:
    return list(range(paragraph.page, (paragraph.last_page or paragraph.page) + 1)) if paragraph.page else []


def citation(name: str | None, pages: Sequence[int], offset: int, chunk_id: str, heading: str = "") -> str:
    """Without a name where the whole reply is about one document."""
    parts = (
        quoted(name) if name else "",
        (f"page {pages[0]}" if len(pages) == 1 else f"pages {pages[0]}-{pages[-1]}") if pages else "",
        f"offset {offset}, chunk {chunk_id}",
    )
    return f"[{', '.join(filter(None, parts))}] {shortened(heading)}".rstrip()


def paragraph_entry(position: object, paragraph: Paragraph, named: bool = True, heading: bool = True) -> Entry:
    pages = pages_of(paragraph)
    caption = citation(
        paragraph.document_id if named else None,
        pages,
        paragraph.offset,
        paragraph.chunk_id,
        paragraph.heading if heading else "",
    )
    data = {
        "document_id": paragraph.document_id,
        "chunk_id": paragraph.chunk_id,
        "offset": paragraph.offset,
        "pages": pages,
        "heading": paragraph.heading,
        "start": paragraph.start,
    }
    return Entry(str(position), caption, data, paragraph.text)
