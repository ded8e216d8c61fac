"""A paragraph that a leg found, known by its place alone. Text is fetched later, and only where it is needed."""

from dataclasses import dataclass, field
from typing import Any

Place = tuple[str, int]  # a document's version, and an offset in it


@dataclass(slots=True)
class Candidate:
    version: str
    offset: int
    tokens: int
    score: float
    legs: dict[str, tuple[int, float]] = field(default_factory=dict)  # its rank and score in each leg that found it
    hop: int = 0

    @property
    def place(self) -> Place:
        return self.version, self.offset


def to_candidate(hit: dict[str, Any]) -> Candidate:
    version, offset, tokens = hit["fields"]["place"][0].split()
    return Candidate(version, int(offset), int(tokens), hit["_score"])
