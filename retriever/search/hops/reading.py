"""Brings paragraphs into the pool: one request for the first ranking's best, and one for each hop."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np
import regex

from retriever.cluster.stored import Query, all_of, paragraph_id
from retriever.ingest.entities import MAX_SUBJECT_WORDS, SUBJECT
from retriever.mappings import question_words
from retriever.profiles import filter_params
from retriever.search.candidates import Candidate, Place
from retriever.search.hops.pool import Chain, Passage, Pool, spaced
from retriever.search.request import Request
from retriever.text import words_of

SEEDS, HOP_SIZE = 30, 40
_SUBJECTS_ASKED_FOR = 6
# OpenSearch takes 1,024 clauses in a query. Each term and name is one, for each chain.
_MOST_TERMS, _MOST_NAMES, _MOST_SUBJECTS = 32, 40, 400
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_TERM = regex.compile(rf"[{_UNSPACED}]{{1,2}}|[^{_UNSPACED}]+")
_WORD = regex.compile(r"[\p{L}\p{N}]+")


class Reader:
    def __init__(self, request: Request, ranked: list[Candidate], required: Query | None, favour_intents: bool) -> None:
        self._request, self._ranked = request, {candidate.place: candidate for candidate in ranked}
        self._filter, self._favour_intents = all_of(request.filter, required), favour_intents
        question = request.question.words
        embed = None if request.options.mode == "keyword" else lambda texts: list(map(_unit, request.vectors(texts)))
        self.pool = Pool(question, _terms_of(question), embed)
        self._subjects_in = cache(_possible_subjects)
        self._hop = 0

    def start(self) -> None:
        """Also reads what is about something that the question names, which the legs may have missed."""
        seeds, pool = list(self._ranked)[:SEEDS], self.pool
        subjects = [SUBJECT + subject for subject in _possible_subjects(pool.question)]
        leads = {"boost": 1, "names": [], "subjects": subjects[:_MOST_SUBJECTS], "missing": " ".join(pool.terms)}
        self._read(seeds, [leads], len(seeds) + _SUBJECTS_ASKED_FOR)

    def follow(self, chains: dict[Chain, float]) -> None:
        self._hop += 1
        best = max(chains.values())
        self._read([], [self._leads(chain, chance / best) for chain, chance in chains.items()], HOP_SIZE)

    def _leads(self, chain: Chain, share: float) -> dict[str, Any]:
        pool = self.pool
        passages = [pool.passages[member] for member in reversed(chain)]
        names = dict.fromkeys(name for one in passages for name in (*map(str.strip, one.subjects), *one.keywords))
        subjects = dict.fromkeys(subject for one in passages for subject in self._subjects_in(one.text))
        covered = np.max([passage.term_scores for passage in passages], axis=0)
        return {
            "boost": round(share**0.1, 3),  # the chains share the hits, and a likelier one gets a few more
            "names": [name for name in names if "=" not in name and spaced(name) not in pool.asked][:_MOST_NAMES],
            "subjects": [SUBJECT + one for one in subjects if f" {one} " not in pool.asked][:_MOST_SUBJECTS],
            "missing": " ".join(term for term, score in zip(pool.terms, covered, strict=True) if not score),
        }

    def _read(self, wanted: list[Place], chains: list[dict[str, Any]], size: int) -> None:
        params = {
            "size": size,
            "wanted": [paragraph_id(*place) for place in wanted],
            "known": [paragraph_id(*passage.candidate.place) for passage in self.pool.passages],
            "chains": chains,
            "terms": self.pool.terms,
            **filter_params(self._filter),
        }
        self.pool.passages += map(self._passage, self._request.index.run_template("hop", params))

    def _passage(self, hit: dict[str, Any]) -> Passage:
        source, scores = hit["_source"], hit.get("matched_queries", {})
        version, offset, tokens = source["place"].split()
        found = Candidate(version, int(offset), int(tokens), 0, hop=self._hop)
        candidate = self._ranked.get(found.place, found)
        return Passage(
            candidate,
            source["text"],
            source.get("entities", []),
            [scores.get(term, 0.0) for term in self.pool.terms],
            _unit(source["vector"]),
            self._favour_intents and any(leg.endswith("_with_intents") for leg in candidate.legs),
        )


def _unit(values: Any) -> np.ndarray:
    vector = np.asarray(values, dtype=np.float32)
    return vector / np.sqrt(vector @ vector)


def _terms_of(question: str) -> list[str]:
    terms = (term for word in words_of(question) if word not in question_words() for term in _TERM.findall(word))
    return list(dict.fromkeys(terms))[:_MOST_TERMS]


def _possible_subjects(text: str) -> list[str]:
    return list(dict.fromkeys(_title_like(_WORD.findall(text))))


def _title_like(words: list[str]) -> Iterator[str]:
    """Runs such as "Of Mice and Men": capitals or digits at both ends, and at most two words in a row without."""
    marked = [at for at, word in enumerate(words) if not word[0].islower()]
    folded = [spaced(word).strip() for word in words]
    for first, start in enumerate(marked):
        previous = start
        for end in marked[first : first + MAX_SUBJECT_WORDS]:
            if end - previous > 3 or end - start >= MAX_SUBJECT_WORDS:
                break
            previous = end
            yield " ".join(folded[start : end + 1])
