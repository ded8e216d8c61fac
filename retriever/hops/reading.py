"""Brings paragraphs into the pool: one request for the first ranking's best, and one for each hop."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import regex

from retriever.cluster.stored import Query, all_of
from retriever.hops.pool import Chain, Passage, Pool, spaced
from retriever.ingest.entities import MAX_SUBJECT_WORDS, SUBJECT
from retriever.mappings import question_words
from retriever.search.candidates import Candidate, Place
from retriever.search.request import Request
from retriever.text import words_of

SEEDS, _NAMED_IN_QUESTION, HOP_SIZE = 30, 6, 40
# OpenSearch takes 1,024 clauses in a query.
_MOST_TERMS, _MOST_NAMES, _MOST_SUBJECTS = 32, 40, 400
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_TERM = regex.compile(rf"[{_UNSPACED}]{{1,2}}|[^{_UNSPACED}]+")
_WORD = regex.compile(r"[\p{L}\p{N}]+")


def terms_of(question: str) -> list[str]:
    terms = (term for word in words_of(question) if word not in question_words() for term in _TERM.findall(word))
    return list(dict.fromkeys(terms))[:_MOST_TERMS]


class Reader:
    def __init__(self, request: Request, ranked: list[Candidate], required: Query | None) -> None:
        self._request, self._ranked = request, {candidate.place: candidate for candidate in ranked}
        self._filter = all_of(request.filter, required)
        words = request.question.words
        embed = None if request.options.mode == "keyword" else lambda text: _unit(request.vector(text))
        self.pool = Pool(words, terms_of(words), embed)
        self._hop = 0

    def start(self) -> None:
        seeds = list(self._ranked)[:SEEDS]
        question = self.pool.question
        named = {"boost": 1, "names": [], "subjects": _subjects_in(question), "missing": " ".join(self.pool.terms)}
        self._read(seeds, [named], len(seeds) + _NAMED_IN_QUESTION)

    def follow(self, chains: dict[Chain, float]) -> None:
        self._hop += 1
        best = max(chains.values())
        self._read([], [self._leads(members, chance / best) for members, chance in chains.items()], HOP_SIZE)

    def _leads(self, members: Chain, share: float) -> dict[str, Any]:
        passages = [self.pool.passages[member] for member in reversed(members)]
        asked = self.pool.asked
        own = (
            name
            for passage in passages
            for name in (*map(str.strip, passage.subjects), *passage.keywords)
            if "=" not in name
        )
        subjects = (subject for passage in passages for subject in _subjects_in(passage.text))
        covered = np.max([passage.term_scores for passage in passages], axis=0)
        return {
            "boost": round(share**0.1, 3),
            "names": [name for name in dict.fromkeys(own) if spaced(name) not in asked][:_MOST_NAMES],
            "subjects": [one for one in dict.fromkeys(subjects) if f" {one[len(SUBJECT) :]} " not in asked][
                :_MOST_SUBJECTS
            ],
            "missing": " ".join(term for term, score in zip(self.pool.terms, covered, strict=True) if not score),
        }

    def _read(self, wanted: list[Place], chains: list[dict[str, Any]], size: int) -> None:
        params = {
            "size": size,
            "wanted": [_id(place) for place in wanted],
            "known": [_id(passage.candidate.place) for passage in self.pool.passages],
            "chains": chains,
            "terms": self.pool.terms,
            "has_filter": bool(self._filter),
            "filter": self._filter,
        }
        self.pool.passages += map(self._passage, self._request.index.run_template("hop", params))

    def _passage(self, hit: dict[str, Any]) -> Passage:
        source, scores = hit["_source"], hit.get("matched_queries", {})
        version, offset, tokens = source["place"].split()
        found = Candidate(version, int(offset), int(tokens), 0, hop=self._hop)
        candidate = self._ranked.get(found.place, found)
        term_scores = [scores.get(term, 0.0) for term in self.pool.terms]
        return Passage(candidate, source["text"], source.get("entities", []), term_scores, _unit(source["vector"]))


def _id(place: Place) -> str:
    return "{}.{}".format(*place)


def _unit(values: Any) -> np.ndarray:
    vector = np.asarray(values, dtype=np.float32)
    return vector / np.linalg.norm(vector)


def _subjects_in(text: str) -> list[str]:
    return list(dict.fromkeys(SUBJECT + " ".join(words_of(" ".join(run))) for run in _title_like(text)))[
        :_MOST_SUBJECTS
    ]


def _title_like(text: str) -> Iterator[list[str]]:
    """Runs that could be a title, such as "Of Mice and Men": capitals or digits at both ends, and few words without."""
    words = _WORD.findall(text)
    marked = [at for at, word in enumerate(words) if not word[0].islower()]
    for first, start in enumerate(marked):
        previous = start
        for end in marked[first : first + MAX_SUBJECT_WORDS]:
            if end - previous > 3 or end - start >= MAX_SUBJECT_WORDS:
                break
            previous = end
            yield words[start : end + 1]
