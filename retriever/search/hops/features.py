"""What speaks for a paragraph as the next of a chain, or for stopping. weights.json has a weight for each name here.

Everything is measured against the pool, so that it means the same with any model and in a collection of any size.
"""

from collections.abc import Iterable
from itertools import compress, pairwise

import numpy as np

from retriever.ingest.entities import find_names
from retriever.mappings import question_words
from retriever.search.hops.links import Links
from retriever.search.hops.pool import Chain, Pool, products, spaced

NEED_THE_MODEL = ("meaning", "stop_meaning")
_BEST_HITS, _TOP_HITS = 3, 10
_MOST_PHRASES = 40
_LONGEST_REST = 64  # words


class Features:
    def __init__(self, pool: Pool) -> None:
        self._pool, self._links, passages = pool, Links(pool), pool.passages
        scores = np.array([passage.term_scores for passage in passages]).reshape(len(passages), len(pool.terms))
        self._scores = scores / (scores.max(axis=0).sum() or 1)
        self._holds, self._term_weights = self._scores > 0, self._scores.max(axis=0)
        self._vectors = np.array([passage.vector for passage in passages])
        alike = products(self._vectors, self._vectors)
        self._alike = (alike - alike.mean()) / (1.001 - alike.mean())

        documents, offsets = pool.documents(), np.array([passage.candidate.offset for passage in passages])
        self._opens = offsets == 0
        adjacent = (documents[:, None] == documents) & (abs(offsets[:, None] - offsets) == 1)
        ranked = np.array([passage.candidate.score for passage in passages])
        self._ranked = ranked / (ranked.max() or 1)
        self._best = np.argsort(-ranked, kind="stable")[:_TOP_HITS]
        self._neighbours_ranked = adjacent @ self._ranked
        self._document_ranked = np.log1p(np.bincount(documents, self._ranked)[documents] - self._ranked)
        # High where the top hits lie in few documents. Such a question is about those, and seldom needs a hop.
        self._focus = 1 - len(set(documents[self._best])) / len(self._best)

        self._subject_terms, self._subject_asked = self._subjects_asked_for()
        names = list(dict.fromkeys(spaced(name.text) for name in find_names(pool.question)))[:_MOST_PHRASES]
        self._names = _by_rarity(_table(names, (passage.naming + passage.wording for passage in passages)))
        self._pairs = self._word_pairs()

    def prepare(self, chains: Iterable[Chain]) -> None:
        """So that an embedding endpoint gets one call for a step, not one for each chain."""
        if self._pool.embed:
            self._pool.embed([self._rest(chain) for chain in chains])

    def of_next(self, chain: Chain) -> dict[str, np.ndarray]:
        members, first, links = list(chain), not chain, self._links.of_chain(chain)
        missing = ~self._holds[members].any(axis=0)
        weights = self._term_weights * missing
        coverage, gain = self._holds @ weights / (weights.sum() + 0.05), _beyond(self._scores, members)
        # Likeness counts for a paragraph, but little against it: the next step is often on another topic.
        alike = self._alike[members].max(axis=0, initial=0)
        still_missing = products((~self._holds & missing).astype(float), self._scores)
        return {
            "rank": self._ranked * first,
            "rank_in_focus": np.log(self._ranked + 0.05) * self._focus * (1 - links.name),
            "document_rank": self._document_ranked,
            "document_rank_in_focus": self._document_ranked * self._focus,
            "neighbours_rank": self._neighbours_ranked,
            "meaning": np.maximum(self._meaning(chain), -1),
            "like_best_hits": np.maximum(self._alike[self._best[:_BEST_HITS]].mean(axis=0), 0) * (not first),
            "bm25_gained": gain / (gain.max() or 1),
            "coverage": coverage * first,
            "coverage_in_focus": coverage * self._focus,
            "coverage_if_linked": coverage * (links.name + links.subject > 0),
            "word_pairs": _beyond(self._pairs, members),
            "name_asked_for": _beyond(self._names, members),
            "subject_asked_for": self._subject_asked * (_beyond(self._subject_terms, members) > 0),
            "shared_name": links.name,
            "only_link": links.name**2 / max(1, links.name @ links.name),
            "shared_name_prompted": links.prompted,
            "shared_name_in_subject": links.in_subject,
            "subject_named_by_chain": links.subject * self._opens,
            "leads_on": (self._links.onward(chain) * still_missing).max(axis=1),
            "like_chain": alike,
            "repeats_chain": np.maximum(alike - 0.45, 0),
        }

    def of_stopping(self, chain: Chain) -> dict[str, float]:
        members = list(chain)
        return {
            "stop": 1,
            "stop_after_two": len(chain) > 1,
            "stop_words_missing": np.log1p((~self._holds[members].any(axis=0)).sum()),
            "stop_meaning": self._meaning(())[members].max(),
        }

    def _meaning(self, chain: Chain) -> np.ndarray:
        """Similarity to the rest of the question, in standard deviations."""
        if not self._pool.embed:
            return np.zeros(len(self._vectors))
        cosines = self._vectors @ self._pool.embed([self._rest(chain)])[0]
        return (cosines - cosines.mean()) / (cosines.std() + 0.01)

    def _rest(self, chain: Chain) -> str:
        """The question without the words that the chain has."""
        covered = set(compress(self._pool.terms, self._holds[list(chain)].any(axis=0)))
        rest = [word for word in self._pool.asked.split() if word not in covered]
        return " ".join(rest[:_LONGEST_REST]) if covered and rest else self._pool.question

    def _subjects_asked_for(self) -> tuple[np.ndarray, np.ndarray]:
        """For paragraphs whose subject the question names: which of its terms that takes, and how telling it is."""
        pool, about = self._pool, self._links.about
        terms, telling = np.zeros(self._scores.shape), np.zeros(len(self._scores))
        named = [subject for subject in about if subject in pool.asked]
        for subject in sorted(named, key=len):
            if not any(subject in longer and subject != longer for longer in named):
                terms[about[subject]] = [f" {term} " in subject for term in pool.terms]
                in_lower_case = subject.split()[-1] in pool.question.split()
                telling[about[subject]] = self._links.rarity(about[subject]) * (0.3 if in_lower_case else 1)
        return terms, telling

    def _word_pairs(self) -> np.ndarray:
        """Where two words follow each other as in the question. The second may have another ending."""
        weights = dict(zip(self._pool.terms, self._term_weights, strict=True))
        pairs = [pair for pair in pairwise(self._pool.asked.split()) if not question_words().issuperset(pair)]
        del pairs[_MOST_PHRASES:]
        found = _table([f" {one} {other[:5]}" for one, other in pairs], (one.wording for one in self._pool.passages))
        return _by_rarity(found) * [weights.get(one, 0) + weights.get(other, 0) for one, other in pairs]


def _table(parts: list[str], texts: Iterable[str]) -> np.ndarray:
    return np.array([[part in text for part in parts] for text in texts], float)


def _by_rarity(table: np.ndarray) -> np.ndarray:
    return table / np.sqrt(np.maximum(table.sum(axis=0), 1))


def _beyond(table: np.ndarray, members: list[int]) -> np.ndarray:
    """What each row adds to the best of the chain's rows."""
    return np.maximum(table - table[members].max(axis=0, initial=0), 0).sum(axis=1)
