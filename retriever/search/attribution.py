"""Tells which legs found each hit of a native fusion, whose reply holds only the fused score.

A named leg reports its own score for each hit, but OpenSearch runs it a second time to do so. So the costliest leg
goes unnamed: it found the hits whose fused score is more than the named legs account for.
"""

from bisect import bisect_left, bisect_right
from functools import cache, reduce
from math import prod
from typing import Any

import numpy as np

from retriever.profiles import RANK_CONSTANT

_ROUNDING = 1e-7  # OpenSearch sums in single precision
_MOST_SUMS = 20_000

Ranks = tuple[int, int]  # the best and the worst that a hit may have in a leg, which differ where scores tie


def finders(hits: list[dict[str, Any]], names: list[str], unnamed: str, depth: int) -> list[list[str]]:
    """For each hit, those of `names` that found it."""
    shares = _shares(depth)
    margin = shares[depth] / 2
    scores = [hit.get("matched_queries", {}) for hit in hits]
    ordered = {name: sorted(-own[name] for own in scores if name in own) for name in names}
    found = []
    for hit, own in zip(hits, scores, strict=True):
        ranks: dict[str, Ranks] = {}
        most = least = 0.0
        is_cut = False
        for name, own_score in own.items():
            # A named leg scores whatever it matches, also below its depth.
            if name in ordered and (best := bisect_left(ordered[name], -own_score) + 1) <= depth:
                worst = min(bisect_right(ordered[name], -own_score), depth + 1)
                ranks[name] = best, worst
                most, least, is_cut = most + shares[best], least + shares[worst], is_cut or worst > depth
        score = hit["_score"]
        legs = [*ranks, unnamed] if score - margin > most else [*ranks]
        if is_cut or least < score - margin <= most:
            legs = _by_exact_sum(score, {**ranks, unnamed: (1, depth + 1)}, depth) or legs
        found.append(sorted(legs, key=names.index) if len(legs) > 1 else legs)
    return found


@cache
def _shares(depth: int) -> list[float]:
    """What each rank adds to the fused score. The one past the depth adds nothing."""
    return [*(1 / (RANK_CONSTANT + rank) for rank in range(depth + 1)), 0]


def _by_exact_sum(score: float, ranks: dict[str, Ranks], depth: int) -> list[str]:
    """Where ties leave a doubt: the fewest legs whose possible ranks add up to the score."""
    choices = [_shares(depth)[best : worst + 1] for best, worst in ranks.values()]
    if prod(map(len, choices)) > _MOST_SUMS:
        return []
    fits = np.argwhere(abs(reduce(np.add.outer, map(np.array, choices)) - score) < _ROUNDING).tolist()
    ways = ([name for name, own, at in zip(ranks, choices, fit, strict=True) if own[at]] for fit in fits)
    return min(ways, key=len, default=[])
