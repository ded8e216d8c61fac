"""The precise strategy: from the first ranking, follow names to the paragraphs that answer the rest of the question."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from retriever.results import Intents
from retriever.search.candidates import Candidate, Link, rescored
from retriever.search.hops.chains import BEAM, Step, explore, relevance
from retriever.search.hops.links import Links
from retriever.search.hops.pool import Pool
from retriever.search.hops.reading import Reader
from retriever.search.legs import Narrowing
from retriever.search.request import Request

WEIGHTS_FILE = Path(__file__).with_name("weights.json")
WEIGHTS: dict[str, dict[str, float]] = json.loads(WEIGHTS_FILE.read_text(encoding="utf-8"))

_LEAST_CHANCE = 0.005  # for a paragraph that no leg found
_LEAST_LINK = 0.05  # below this a shared name is a coincidence, if a leg found the paragraph anyway
_DEEP_OFFSET, _TOP_HITS = 3, 10
_TRUST_BY_DEEP_HITS = {0.2: 0.02, 0.5: 0.85}  # by their share of the top hits, and linear in between


def follow_names(request: Request, intents: Intents, narrowing: Narrowing, ranked: list[Candidate]) -> list[Candidate]:
    if not (ranked and request.question.words):
        return ranked
    options = request.options
    # A detected name or term is a guess, which the features judge better.
    meant = bool({"date_range", "facet_filter"} & set(intents.applied) or options.main_entity or options.key_terms)
    reader = Reader(request, ranked, narrowing.filter if request.intents_bind else None, favour_intents=meant)
    reader.start()
    if not reader.pool.passages:  # replaced since they were ranked, which the fetch will notice
        return ranked
    steps = explore(reader.pool, WEIGHTS["with_model" if reader.pool.embed else "without_model"], reader.follow)
    return _reordered(ranked, reader.pool, steps)


def _reordered(ranked: list[Candidate], pool: Pool, steps: list[Step]) -> list[Candidate]:
    chances, read = relevance(pool, steps), _with_links(pool, steps)
    merit = _merit(ranked, read, chances)
    order = [at for at in np.argsort(-merit, kind="stable") if read[at].score or chances[at] >= _LEAST_CHANCE]
    for rank, at in enumerate(order, 1):
        if read[at].link or not read[at].score:
            read[at].legs = read[at].legs | {"hop": (rank, float(chances[at]))}
    known = {one.place for one in read}
    return rescored([*(read[at] for at in order), *(one for one in ranked if one.place not in known)], ranked)


def _merit(ranked: list[Candidate], read: list[Candidate], chances: np.ndarray) -> np.ndarray:
    """The model is better at choosing among documents, and the first ranking at finding the place inside a long one.

    So the deeper the top hits lie in their documents, the more their order stands. What a name led to joins it.
    """
    first = np.array([one.score for one in read]) / ranked[0].score
    joined = np.maximum(first, [chance**0.5 if one.link else 0 for one, chance in zip(read, chances, strict=True)])
    deep = np.mean([one.offset >= _DEEP_OFFSET for one in ranked[:_TOP_HITS]])
    trust = np.interp(deep, list(_TRUST_BY_DEEP_HITS), list(_TRUST_BY_DEEP_HITS.values()))
    return trust * joined + (1 - trust) * chances


def _with_links(pool: Pool, steps: list[Step]) -> list[Candidate]:
    """The pool's candidates. One that chains reach more often than they start from it says which name led there."""
    read = [replace(passage.candidate, entities=passage.keywords) for passage in pool.passages]
    shares = np.array([np.pad(step.chance * step.choices, (0, len(read) - len(step.choices))) for step in steps])
    # Where in a chain a paragraph stands on average. Links run from earlier to later, and so never in a circle.
    position = np.array([len(step.chain) for step in steps]) @ shares / (shares.sum(axis=0) + 1e-12)
    origins = sorted({member for step in steps for member in step.chain})
    after = np.array([[origin in step.chain for step in steps] for origin in origins]).reshape(-1, len(steps)) @ shares
    least = np.array([_LEAST_LINK if one.score else _LEAST_CHANCE / BEAM for one in read])
    likely = (after >= np.maximum(least, shares[0])) & (position[origins, None] < position)
    links = Links(pool)
    for target in sorted(np.flatnonzero(likely.any(axis=0)).tolist(), key=position.__getitem__):
        options = []
        for row in np.flatnonzero(likely[:, target]):
            origin, chance = origins[row], float(after[row, target])
            if bridge := links.bridge(origin, target):
                options.append((chance * bridge.strength, origin, Link(read[origin].place, bridge.name, chance)))
        if options:
            _, origin, read[target].link = max(options)
            read[target].hop = read[origin].hop + 1
    return read
