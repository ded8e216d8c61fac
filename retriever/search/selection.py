"""Decides which paragraphs the budget is spent on. It knows places, scores and costs, and no text."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from heapq import heapify, heappop, heappush

from retriever.options import SearchOptions
from retriever.search.candidates import Candidate, Place

# What a candidate lends of its score to each step away from it.
_LENDING = 0.3
# A lone cluster takes in hits this many paragraphs from its centre. Several share that by their square.
_REACH = 12


Cost = Callable[[Place], int | None]  # None where there is no paragraph, or it fails the filter


@dataclass(slots=True)
class Span:
    """The paragraphs of one section."""

    best: Candidate
    score: float
    first: int
    last: int
    grows: bool

    def beyond(self, step: int) -> Place:
        return self.best.version, self.last + 1 if step > 0 else self.first - 1

    @property
    def places(self) -> list[Place]:
        return [(self.best.version, offset) for offset in range(self.first, self.last + 1)]


def select(candidates: list[Candidate], options: SearchOptions, budget: float, cost: Cost) -> list[Span]:
    """The hits are paid for first, then the centres' neighbours and the gaps, then what is likeliest to be evidence."""
    plan = _Plan(budget, cost)
    hits = []
    for hit in candidates[: options.top_k]:
        if not plan.buy(hit.place):
            break  # a weaker hit must not take its place
        hits.append(hit)
    if not options.expand:
        return [Span(hit, hit.score, hit.offset, hit.offset, False) for hit in hits]
    evidence = _evidence(candidates, {hit.version for hit in hits})
    reach = _REACH // options.clusters**2
    expanded = list(dict.fromkeys(hit.version for hit in hits))[: options.expand_top_items]
    free_centres = Counter(dict.fromkeys(expanded, options.clusters))
    rest = [one for one in candidates[len(hits) :] if one.version in free_centres] if len(hits) == options.top_k else []
    ordered = sorted(hits[1:], key=lambda one: -evidence[one.place])
    next_best = 0.0
    for one in (*hits[:1], *ordered, *sorted(rest, key=lambda one: -evidence[one.place])):
        if one.place in plan.owned:
            continue
        if len(plan.spans) == options.top_k or not plan.buy(one.place):
            next_best = evidence[one.place]
            break
        if free_centres[one.version] > 0:
            free_centres[one.version] -= 1
            centre = plan.open(one, evidence[one.place], grows=True)
            plan.widen(centre, 1)
            plan.widen(centre, -1)
        elif not plan.join_cluster(one, reach):
            plan.open(one, evidence[one.place], grows=False)
    _grow(plan, evidence, max(reach, 1), next_best)
    return plan.spans


class _Plan:
    def __init__(self, budget: float, cost: Cost) -> None:
        self.spans: list[Span] = []
        self.owned: set[Place] = set()
        self._paid: set[Place] = set()
        self._left, self._cost = budget, cost

    def buy(self, *places: Place) -> bool:
        """All of them or none."""
        total = 0
        for place in places:
            if place not in self._paid:
                if place[1] < 0 or (cost := self._cost(place)) is None:
                    return False
                total += cost
        if total > self._left:
            return False
        self._left -= total
        self._paid.update(places)
        return True

    def open(self, best: Candidate, evidence: float, grows: bool) -> Span:
        # Scores fall strictly with the rank, so that sorting by them keeps the order.
        score = min(evidence, self.spans[-1].score - 1e-6) if self.spans else evidence
        self.owned.add(best.place)
        self.spans.append(Span(best, round(score, 6), best.offset, best.offset, grows))
        return self.spans[-1]

    def widen(self, span: Span, step: int) -> bool:
        place = span.beyond(step)
        return self._take(span, place[1], [place])

    def join_cluster(self, one: Candidate, reach: int) -> bool:
        near = (span for span in self.spans if span.grows and span.best.version == one.version)
        return any(abs(span.best.offset - one.offset) <= reach and self._stretch(span, one.offset) for span in near)

    def _stretch(self, span: Span, to: int) -> bool:
        added = [(span.best.version, offset) for offset in (*range(to, span.first), *range(span.last + 1, to + 1))]
        return self._take(span, to, added)

    def _take(self, span: Span, to: int, added: list[Place]) -> bool:
        if not (self.owned.isdisjoint(added) and self.buy(*added)):
            return False
        self.owned.update(added)
        span.first, span.last = min(span.first, to), max(span.last, to)
        return True


def _grow(plan: _Plan, evidence: dict[Place, float], reach: int, bar: float) -> None:
    """Moves the centres' edges outward, the likeliest first, while that beats the best candidate left out."""

    def edge(at: int, step: int) -> tuple[float, int, int, int]:
        span = plan.spans[at]
        place = span.beyond(step)
        return -evidence.get(place, 0), abs(place[1] - span.best.offset), at, step

    edges = [edge(at, step) for at, span in enumerate(plan.spans) if span.grows for step in (1, -1)]
    heapify(edges)
    while edges and -edges[0][0] >= bar:
        _, distance, at, step = heappop(edges)
        if distance <= reach and plan.widen(plan.spans[at], step):
            heappush(edges, edge(at, step))


def _evidence(candidates: list[Candidate], versions: set[str]) -> dict[Place, float]:
    evidence: dict[Place, float] = defaultdict(float)
    shares = [(distance, _LENDING ** abs(distance)) for distance in range(-2, 3)]
    for candidate in (one for one in candidates if one.version in versions):
        for distance, share in shares:
            evidence[candidate.version, candidate.offset + distance] += candidate.score * share
    return evidence
