"""Which paragraphs of the pool share names. A name that the question gives is no link: the legs looked for it."""

from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

import numpy as np

from retriever.search.hops.pool import Chain, Pool, products

_WORDS_BEFORE, _STEM = 5, 5


class Bridge(NamedTuple):
    strength: float
    name: str


class Strengths(NamedTuple):
    """From one paragraph to each of the pool's, between 0 and 1. The fewer documents have a name, the stronger."""

    name: np.ndarray  # both have the name
    prompted: np.ndarray  # and here it follows a word of the question: "supplied by Acme"
    in_subject: np.ndarray  # and there it is part of the subject
    subject: np.ndarray  # this one spells out the other's whole subject


class Links:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._passages, self._documents = pool, pool.passages, pool.documents()
        self._document_of: list[int] = self._documents.tolist()
        self._stems = {term[:_STEM] for term in pool.terms if term in pool.question}  # not its capitalised ones
        self._strengths: dict[int, Strengths] = {}
        self._named: dict[int, list[str]] = {}
        self.about: dict[str, list[int]] = defaultdict(list)  # by subject
        for at, passage in enumerate(self._passages):
            for subject in passage.subjects:
                self.about[subject].append(at)

    def rarity(self, members: list[int], besides: int = 0) -> float:
        return max(1, len({self._document_of[at] for at in members}) - besides) ** -0.5

    def of_chain(self, chain: Chain) -> Strengths:
        none = np.zeros((len(Strengths._fields), len(self._passages)))
        return Strengths(*np.max([none, *(np.array(self._of_one(member)) for member in chain)], axis=0))

    def onward(self, chain: Chain) -> np.ndarray:
        """Between any two paragraphs, by the names that the chain lacks."""
        fresh = self._incidence[:, ~self._incidence[list(chain)].any(axis=0)]
        return np.sqrt(np.minimum(products(fresh, fresh), 1)) * (self._documents[:, None] != self._documents)

    def bridge(self, origin: int, target: int) -> Bridge | None:
        """The name that best explains a step."""
        if self._documents[origin] == self._documents[target]:
            return None
        start = self._passages[origin]
        names = (name for name in start.names_and_subjects if name in self._passages[target].naming)
        bridges = [
            Bridge(self.rarity(self._pool.holding(name), 1), name) for name in names if name not in self._pool.asked
        ]
        bridges += [Bridge(1, name) for name in self._subjects_in(origin) if target in self.about[name]]
        return max(bridges, key=lambda bridge: (bridge.strength, len(bridge.name)), default=None)

    def _of_one(self, origin: int) -> Strengths:
        if origin not in self._strengths:
            passage, rows = self._passages[origin], np.zeros((len(Strengths._fields), len(self._passages)))
            links = Strengths(*rows)
            for name in passage.names:
                if name not in self._pool.asked:
                    holders = self._pool.holding(name)
                    strength = self.rarity(holders, 1)
                    _raise(links.name, holders, strength)
                    if self._is_prompted(name, passage.wording):
                        _raise(links.prompted, holders, strength)
                    about = [at for at in holders if any(name in one for one in self._passages[at].subjects)]
                    _raise(links.in_subject, about, strength)
            for subject in self._subjects_in(origin):
                _raise(links.subject, self.about[subject], self.rarity(self.about[subject]))
            rows[:, self._documents == self._documents[origin]] = 0
            self._strengths[origin] = links
        return self._strengths[origin]

    def _subjects_in(self, origin: int) -> list[str]:
        """Others' subjects that stand in its text as a whole name, or as several words that are part of none."""
        if origin not in self._named:
            passage = self._passages[origin]
            known = self._pool.asked + "|".join(passage.subjects)
            likely = (one for word in passage.words for one in self._subjects_by_first_word.get(word, ()))
            found = (subject for subject in likely if subject in passage.wording and subject not in known)
            self._named[origin] = [
                one for one in found if one in passage.names or (len(one.split()) > 1 and one not in passage.naming)
            ]
        return self._named[origin]

    @cached_property
    def _subjects_by_first_word(self) -> dict[str, list[str]]:
        subjects = defaultdict(list)
        for subject in self.about:
            subjects[subject.split(" ", 2)[1]].append(subject)
        return subjects

    def _is_prompted(self, name: str, wording: str) -> bool:
        before = wording[: max(0, wording.find(name))].rsplit(maxsplit=_WORDS_BEFORE)[-_WORDS_BEFORE:]
        return any(word[:_STEM] in self._stems for word in before)

    @cached_property
    def _incidence(self) -> np.ndarray:
        """Paragraphs by the whole names that several have."""
        holders = defaultdict(list)
        for at, passage in enumerate(self._passages):
            for name in passage.names_and_subjects:
                holders[name].append(at)
        shared = [members for name, members in holders.items() if len(members) > 1 and name not in self._pool.asked]
        incidence = np.zeros((len(self._passages), len(shared)), np.float32)
        columns = [column for column, members in enumerate(shared) for _ in members]
        rarities = np.array([self.rarity(members, 1) for members in shared])
        incidence[[at for members in shared for at in members], columns] = rarities[columns]
        return incidence


def _raise(row: np.ndarray, members: list[int], least: float) -> None:
    if members:
        row[members] = np.maximum(row[members], least)
