"""Runs the legs and fuses their ranks: inside OpenSearch wherever that is right, here otherwise."""

from typing import Any

from retriever.errors import ClusterError
from retriever.profiles import RANK_CONSTANT
from retriever.search.candidates import Candidate, Place, to_candidate
from retriever.search.legs import Leg
from retriever.search.request import Request

_MOST_NATIVE_LEGS = 5


def rank(request: Request, legs: list[Leg]) -> list[Candidate]:
    """Every candidate of every leg, best first."""
    where = request.filter
    shared = {"has_filter": bool(where), "filter": where}
    candidates = _fuse_natively(request, legs, shared) if _fuses_natively(request, legs) else None
    request.stats["fusion"] = "native" if candidates is not None else "python" if len(legs) > 1 else "none"
    if candidates is None:
        candidates = _fuse_here(request, legs, shared)
    _warn_of_threshold(request, legs, candidates)
    # OpenSearch sums in single precision, so only rounded scores tie alike in both.
    return sorted(candidates, key=lambda one: (-one.score, one.version, one.offset))


def _fuses_natively(request: Request, legs: list[Leg]) -> bool:
    collection, options = request.index.collection, request.options
    alike = all(leg.weight == 1 and leg.depth == legs[0].depth for leg in legs)
    wanted = options.fusion == "auto" and not options.explain and 1 < len(legs) <= _MOST_NATIVE_LEGS
    return wanted and alike and collection.native_fusion and not collection.restricted


def _fuse_natively(request: Request, legs: list[Leg], shared: dict[str, Any]) -> list[Candidate] | None:
    """None if the legs together have more clauses than one request may."""
    depth = legs[0].depth
    listed = [{**leg.params, "follows": place > 0} for place, leg in enumerate(legs)]
    params = {**shared, "named": True, "legs": listed, "depth": depth, "size": depth * len(legs)}
    try:
        hits = request.index.run_template("hybrid", params)
    except ClusterError as error:
        if "maxClauseCount" in str(error):
            return None
        raise
    candidates = [to_candidate(hit) for hit in hits]
    for leg in legs:
        # A named leg scores whatever it matches, also below its depth.
        scores = [
            (hit["matched_queries"][leg.name], at)
            for at, hit in enumerate(hits)
            if leg.name in hit.get("matched_queries", ())
        ]
        for place, (score, at) in enumerate(sorted(scores, key=lambda pair: -pair[0])[:depth], 1):
            candidates[at].legs[leg.name] = (place, score)
    for candidate in candidates:
        candidate.score = round(candidate.score, 6)
    return candidates


def _fuse_here(request: Request, legs: list[Leg], shared: dict[str, Any]) -> list[Candidate]:
    lists = request.index.run_templates(
        "single", [{**shared, "legs": [leg.params], "depth": leg.depth} for leg in legs]
    )
    fused: dict[Place, Candidate] = {}
    weights = {leg.name: leg.weight for leg in legs}
    for leg, hits in zip(legs, lists, strict=True):
        for place, found in enumerate(map(to_candidate, hits), 1):
            fused.setdefault(found.place, found).legs[leg.name] = (place, found.score)
    for candidate in fused.values():
        shares = (weights[name] / (RANK_CONSTANT + place) for name, (place, _) in candidate.legs.items())
        candidate.score = round(sum(shares), 6)
    return [candidate for candidate in fused.values() if candidate.score]


def _warn_of_threshold(request: Request, legs: list[Leg], candidates: list[Candidate]) -> None:
    leg = next((leg for leg in legs if leg.threshold > 0), None)
    if leg and not any(leg.name in candidate.legs for candidate in candidates):
        which = "that passes the filter " if request.is_filtered else ""
        advice = "Lower min_similarity" + (", or loosen the filter." if which else " to see the nearest.")
        request.warn(f"No paragraph {which}reached the least similarity of {leg.threshold:g}. {advice}")
