"""The paragraphs that a precise search has read so far, and what it knows of each. Nothing here asks the cluster."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from retriever.ingest.entities import SUBJECT, subjects_of
from retriever.search.candidates import Candidate
from retriever.text import words_of

Chain = tuple[int, ...]  # positions in the pool

_OPENING = re.compile(r"[^\n]{1,100}?(?=[.:]\s|\n)")


def spaced(text: str) -> str:
    """Its words with a space on either side, so that `in` finds whole words alone."""
    plain = text.isascii() and text.islower() and text.replace(" ", "").isalnum()  # as most stored names are
    return f" {' '.join(text.split() if plain else words_of(text))} "


def products(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """rows @ others.T, a row at a time. Given all at once, BLAS starts threads that spin on long after the work."""
    return np.matvec(others, rows)


@dataclass
class Passage:
    candidate: Candidate  # with the first ranking's score, or 0 where only a hop found it
    text: str
    keywords: list[str]  # the `entities` field
    term_scores: list[float]  # BM25, for each of the question's terms
    vector: np.ndarray  # of length 1
    favoured: bool = False  # it meets intents that the caller surely meant

    @cached_property
    def wording(self) -> str:
        return spaced(self.text)

    @cached_property
    def words(self) -> list[str]:
        return list(dict.fromkeys(self.wording.split()))

    @cached_property
    def names(self) -> list[str]:
        return [name for keyword in self.keywords if "=" not in keyword and (name := spaced(keyword)).strip()]

    @cached_property
    def subjects(self) -> list[str]:
        """What it is about: its title and heading, and the name or the few words that its document opens with."""
        subjects = [f" {keyword.removeprefix(SUBJECT)} " for keyword in self.keywords if keyword.startswith(SUBJECT)]
        if self.candidate.offset == 0:
            subjects += [name for name in self.names if self.wording.startswith(name)]
            if opening := _OPENING.match(self.text):
                subjects += [f" {subject} " for subject in subjects_of([opening[0]])]
        return list(dict.fromkeys(subjects))

    @cached_property
    def names_and_subjects(self) -> list[str]:
        return list(dict.fromkeys(self.names + self.subjects))

    @cached_property
    def naming(self) -> str:
        """All its names and subjects in one text, in which a part of a name can be found too."""
        return "|".join(self.names + self.subjects)


@dataclass
class Pool:
    question: str
    terms: list[str]
    embed: Callable[[list[str]], list[np.ndarray]] | None  # with a memory; keyword mode runs no model
    passages: list[Passage] = field(default_factory=list)  # only ever added to
    _holders: dict[str, tuple[int, list[int]]] = field(default_factory=dict, init=False)  # and how many were looked at

    @cached_property
    def asked(self) -> str:
        return spaced(self.question)

    def holding(self, name: str) -> list[int]:
        """The passages that have the name, or a longer one with it."""
        seen, holders = self._holders.get(name, (0, []))
        holders = holders + [at for at, one in enumerate(self.passages[seen:], seen) if name in one.naming]
        self._holders[name] = len(self.passages), holders
        return holders

    def documents(self) -> np.ndarray:
        """For each passage, a number that stands for its document."""
        return np.unique([passage.candidate.version for passage in self.passages], return_inverse=True)[1]
