"""A beam search over chains of paragraphs. Each step picks one more paragraph, or stops, by a softmax."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from retriever.search.hops.features import Features
from retriever.search.hops.pool import Chain, Pool
from retriever.search.threads import meanwhile

BEAM = 4
LONGEST = 4  # paragraphs in a chain
MOST_HOPS = 2  # later steps choose among what these found
_LEAST_CHANCE = 0.03
_DISCOUNT = 0.8  # for each step
# The share of chains that start within the period or facets asked for, so that wording alone cannot outvote those.
_FAVOUR = 0.8


@dataclass(slots=True)
class Step:
    chain: Chain
    chance: float  # that the answer needs this chain
    choices: np.ndarray  # the chance that each paragraph of the pool comes next; the rest is for stopping
    features: dict[str, np.ndarray]
    stopping: dict[str, float]


def explore(pool: Pool, weights: Mapping[str, float], follow: Callable[[dict[Chain, float]], None]) -> list[Step]:
    """`follow` adds to the pool what some chains lead to."""
    features, steps = Features(pool), []
    beam: dict[Chain, float] = {(): 1.0}
    for length in range(LONGEST):
        if 0 < length <= MOST_HOPS:
            with meanwhile(partial(features.prepare, beam)):  # the model works while the cluster does
                follow(beam)
                features = Features(pool)
        else:
            features.prepare(beam)
        taken = [_step(pool, features, weights, chain, chance) for chain, chance in beam.items()]
        steps += taken
        if not (beam := _likeliest(taken)):
            break
    return steps


def relevance(pool: Pool, steps: list[Step]) -> np.ndarray:
    """For each paragraph, the chance that the right chain holds it. Of two that are sure, the earlier leads."""
    chances = np.zeros(len(pool.passages))
    for step in steps:
        chances[: len(step.choices)] += step.chance * step.choices * _DISCOUNT ** len(step.chain)
    return chances


def _step(pool: Pool, features: Features, weights: Mapping[str, float], chain: Chain, chance: float) -> Step:
    values, stopping = features.of_next(chain), features.of_stopping(chain) if chain else {}
    scores = np.array([weights[name] for name in values]) @ np.array(list(values.values()))
    scores[list(chain)] = -np.inf
    stop = sum(weights[name] * value for name, value in stopping.items()) if chain else -np.inf
    choices = _softmax(scores, stop)
    if not chain and any(favoured := [passage.favoured for passage in pool.passages]):
        choices = _FAVOUR * _softmax(np.where(favoured, scores, -np.inf), stop) + (1 - _FAVOUR) * choices
    return Step(chain, chance, choices, values, stopping)


def _softmax(scores: np.ndarray, stop: float) -> np.ndarray:
    return np.exp(scores - np.logaddexp.reduce(scores, initial=stop))


def _likeliest(steps: list[Step]) -> dict[Chain, float]:
    """The same paragraphs in another order are one chain."""
    longer = [
        (step.chance * step.choices[member], (*step.chain, int(member)))
        for step in steps
        for member in np.argsort(-step.choices)[: 2 * BEAM]
    ]
    orders: dict[frozenset[int], Chain] = {}
    chances: dict[Chain, float] = defaultdict(float)
    for chance, chain in sorted(longer, reverse=True):
        chances[orders.setdefault(frozenset(chain), chain)] += chance
    best = sorted(chances.items(), key=lambda pair: -pair[1])[:BEAM]
    return {chain: chance for chain, chance in best if chance >= _LEAST_CHANCE}
