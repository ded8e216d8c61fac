"""Decides which paragraphs the budget is spent on. It knows places, scores and costs, and no text."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from retriever.options import SearchOptions
from retriever.search.candidates import Candidate, Place

# What a candidate lends of its score to each step away from it.
_LENDING = 0.3
# How far apart two candidates of one cluster may lie, in paragraphs, divided by the number of clusters.
_REACH = 9

Cost = Callable[[Place], int | None]  # None where there is no paragraph, or it fails the filter


@dataclass(slots=True)
class _Cluster:
    centre: Candidate
    first: int
    last: int


def select(candidates: list[Candidate], options: SearchOptions, budget: float, cost: Cost) -> dict[Place, None]:
    """In order of merit: the hits, then each cluster's gaps and neighbours, then where evidence is most likely."""
    spending = _Spending(budget, cost)
    hits = candidates[: options.top_k]
    for hit in hits:
        if not spending.take(hit.place):
            return spending.taken  # a weaker hit, or mere context, must not take its place
    if not options.expand:
        return spending.taken
    clusters = _clusters(candidates, options)
    for cluster in clusters:
        for step in (1, -1):
            spending.take((cluster.centre.version, cluster.centre.offset + step))
    for cluster in clusters:
        spending.extend(cluster.centre.place, 1, cluster.last)
        spending.extend(cluster.centre.place, -1, cluster.first)
    _grow(clusters, candidates, options, spending)
    return spending.taken


class _Spending:
    def __init__(self, budget: float, cost: Cost) -> None:
        self.taken: dict[Place, None] = {}
        self._left, self._cost = budget, cost

    def take(self, place: Place) -> bool:
        if place in self.taken:
            return True
        cost = self._cost(place) if place[1] >= 0 else None
        if cost is None or cost > self._left:
            return False
        self._left -= cost
        self.taken[place] = None
        return True

    def extend(self, start: Place, step: int, limit: int) -> None:
        version, offset = start
        while offset != limit and self.take((version, offset + step)):
            offset += step


def _clusters(candidates: list[Candidate], options: SearchOptions) -> list[_Cluster]:
    """Those of the top documents, in the order of their centres."""
    hits = candidates[: options.top_k]
    expanded = list(dict.fromkeys(hit.version for hit in hits))[: options.expand_top_items]
    by_document: dict[str, list[_Cluster]] = {version: [] for version in expanded}
    reach, clusters = max(1, _REACH // options.clusters), []
    for hit in hits:
        if (own := by_document.get(hit.version)) is None:
            continue
        if len(own) < options.clusters:
            own.append(_Cluster(hit, hit.offset, hit.offset))
            clusters.append(own[-1])
        elif near := next((one for one in own if one.first - reach <= hit.offset <= one.last + reach), None):
            near.first, near.last = min(near.first, hit.offset), max(near.last, hit.offset)
    return clusters


def _grow(clusters: list[_Cluster], candidates: list[Candidate], options: SearchOptions, spending: _Spending) -> None:
    """Moves the clusters' edges outward, the likeliest first."""
    evidence = _evidence(candidates, {cluster.centre.version for cluster in clusters})
    farthest = 1 + options.max_tokens * _REACH // (4096 * options.clusters)
    edges = [(-1.0, at, step, cluster.centre.offset) for at, cluster in enumerate(clusters) for step in (1, -1)]
    heapify(edges)
    while edges:
        _, at, step, offset = heappop(edges)
        centre = clusters[at].centre
        if spending.take((centre.version, offset)) and (distance := abs(offset + step - centre.offset)) <= farthest:
            likelihood = max(evidence.get((centre.version, offset + step), 0), centre.score * _LENDING**2 / distance)
            heappush(edges, (-likelihood, at, step, offset + step))


def _evidence(candidates: list[Candidate], versions: set[str]) -> dict[Place, float]:
    evidence: dict[Place, float] = defaultdict(float)
    for candidate in candidates:
        if candidate.version in versions:
            for distance in range(-2, 3):
                evidence[candidate.version, candidate.offset + distance] += candidate.score * _LENDING ** abs(distance)
    return evidence


def runs(places: dict[Place, None]) -> Iterator[list[Place]]:
    """The places that touch, each run in reading order."""
    run: list[Place] = []
    for version, offset in sorted(places):
        if run and run[-1] != (version, offset - 1):
            yield run
            run = []
        run.append((version, offset))
    if run:
        yield run
