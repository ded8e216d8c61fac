"""What every reader yields, and what the splitter makes of it."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple


class Box(NamedTuple):
    """A rectangle on a page as it is displayed, in fractions of its size from the top left corner."""

    page: int
    left: float
    top: float
    right: float
    bottom: float


@dataclass(slots=True)
class Block:
    """One of the author's own units. A document's text is its blocks' gaps and texts, joined."""

    text: str
    kind: Literal["text", "heading", "table", "code"] = "text"
    gap: str = "\n\n"  # the white space before it
    level: int = 0  # of a heading, from 1
    header_rows: int = 0  # a table has one row a line; this many lines are repeated with each part
    page: int | None = None  # where it starts, from 1
    lines: list[tuple[int, Box]] = field(default_factory=list)  # each printed line's offset in `text`, and its place


@dataclass(slots=True)
class Content:
    """All that a reader found in one file."""

    blocks: list[Block]
    title: str = ""
    author: str = ""
    created_at: datetime | None = None
    modified_at: datetime | None = None
    pages: int | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)
    figure_pages: list[int] = field(default_factory=list)  # pages with a figure or a table
    problems: list[str] = field(default_factory=list)  # parts that were not read, such as a scanned page


@dataclass(slots=True)
class Piece:
    """A paragraph as the splitter cuts it. It starts where the gaps and texts before it end."""

    text: str
    gap: str
    headings: tuple[str, ...] = ()  # outermost first
    level: int = 0  # of the heading that it opens with, else 0
    page: int | None = None
    last_page: int | None = None
    boxes: list[Box] = field(default_factory=list)
