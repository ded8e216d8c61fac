"""Which legs found a hit, worked out from a native fusion's reply."""

import random

import numpy as np
import pytest

from retriever.search.attribution import attribute

DEPTH = 50
NAMES = ["keyword", "semantic", "keyword_with_intents", "semantic_with_intents", "exact"]


def fused(scores):
    """The hits as OpenSearch gives them, and the truth. `scores` has each leg's matches; ties go by their number."""
    truth, sums = {}, {}
    for name, own in scores.items():
        for rank, hit in enumerate(sorted(own, key=lambda hit: (-own[hit], hit))[:DEPTH], 1):
            truth.setdefault(hit, []).append(name)
            sums[hit] = sums.get(hit, np.float32(0)) + np.float32(1 / (10 + rank))
    order = sorted(truth, key=lambda hit: -sums[hit])
    named = [{name: own[hit] for name, own in scores.items() if hit in own and name != "semantic"} for hit in order]
    hits = [{"_score": float(sums[hit]), "matched_queries": own} for hit, own in zip(order, named, strict=True)]
    return hits, [truth[hit] for hit in order]


@pytest.mark.parametrize("seed", range(40))
def test_without_ties_every_leg_is_right(seed):
    chance, names = random.Random(seed), NAMES[: 2 + seed % 4]
    matches = {name: chance.sample(range(150), chance.choice([0, 3, 50, 140])) for name in names}
    hits, truth = fused({name: {hit: chance.random() for hit in own} for name, own in matches.items()})
    assert attribute(hits, names, "semantic", DEPTH) == (truth, set())


@pytest.mark.parametrize("seed", range(40))
def test_under_ties_a_hit_is_right_or_said_to_be_in_doubt(seed):
    chance, names = random.Random(seed), NAMES[: 2 + seed % 4]
    levels = chance.choice([3, 30, 300])
    matches = {name: chance.sample(range(150), 90) for name in names}
    hits, truth = fused({name: {hit: chance.randint(1, levels) for hit in own} for name, own in matches.items()})
    legs, doubtful = attribute(hits, names, "semantic", DEPTH)
    sure = set(range(len(hits))) - doubtful
    assert sure and [legs[at] for at in sure] == [truth[at] for at in sure]
