"""Tells which legs found each hit of a native fusion, whose reply holds only the fused score.

A named leg reports its own score for each hit, but OpenSearch runs it a second time to do so. So the costliest leg
may go unnamed: it found the hits whose fused score is more than the named legs account for.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import Any, NamedTuple

from retriever.profiles import RANK_CONSTANT


class Attribution(NamedTuple):
    legs: list[list[str]]  # for each hit
    doubtful: set[int]  # the positions of hits where a tie in a named leg hides what the unnamed one added


def attribute(hits: list[dict[str, Any]], names: list[str], unnamed: str | None, depth: int) -> Attribution:
    legs: list[list[str]] = [[] for _ in hits]
    most, least = [0.0] * len(hits), [0.0] * len(hits)  # what the named legs add to a hit's score
    doubtful: set[int] = set()
    for name in names:
        # A named leg scores whatever it matches, also below its depth.
        for best, tied in _ties(hits, name, depth):
            worst = best + len(tied) - 1
            if worst > depth:
                doubtful.update(tied)
            for at in tied[: depth - best + 1]:
                legs[at].append(name)
                most[at] += 1 / (RANK_CONSTANT + best)
                least[at] += 1 / (RANK_CONSTANT + worst)
    if not unnamed:
        return Attribution(legs, set())
    margin = 0.5 / (RANK_CONSTANT + depth)  # half of the least that a leg adds
    for at, hit in enumerate(hits):
        if hit["_score"] - margin > most[at]:
            legs[at] = [name for name in names if name == unnamed or name in legs[at]]
        elif hit["_score"] - margin > least[at]:
            doubtful.add(at)
    return Attribution(legs, doubtful)


def _ties(hits: list[dict[str, Any]], name: str, depth: int) -> Iterator[tuple[int, list[int]]]:
    """The positions of the hits that share each of a leg's scores, and their best rank, down to the depth."""
    scores = {at: own[name] for at, hit in enumerate(hits) if name in (own := hit.get("matched_queries", ()))}
    rank = 1
    for _, group in groupby(sorted(scores, key=scores.__getitem__, reverse=True), scores.__getitem__):
        if rank > depth:
            return
        yield rank, (tied := list(group))
        rank += len(tied)
