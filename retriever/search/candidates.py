"""A paragraph that a leg found, known by its place alone. Text is fetched later, and only where it is needed."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

Place = tuple[str, int]  # a document's version, and an offset in it
Legs = dict[str, tuple[int, float] | None]  # those that found it, with its rank and score in each unless fused natively


class Link(NamedTuple):
    """How a hop came to a paragraph."""

    origin: Place
    name: str  # the words of the name that both share
    chance: float


@dataclass(slots=True)
class Candidate:
    version: str
    offset: int
    tokens: int
    score: float
    legs: Legs = field(default_factory=dict)
    hop: int = 0
    link: Link | None = None
    entities: list[str] = field(default_factory=list)  # as stored; only a precise search reads them

    @property
    def place(self) -> Place:
        return self.version, self.offset


def to_candidate(hit: dict[str, Any], score: float, legs: Legs) -> Candidate:
    version, offset, tokens = hit["fields"]["place"][0].split()
    return Candidate(version, int(offset), int(tokens), score, legs)


def rescored(order: list[Candidate], first: list[Candidate]) -> list[Candidate]:
    """A new order with the first ranking's scores, place by place, since sections are tuned to how those fall."""
    return [replace(one, score=first[min(at, len(first) - 1)].score) for at, one in enumerate(order)]
