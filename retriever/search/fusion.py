"""Runs the legs and fuses their ranks: inside OpenSearch wherever that is right, here otherwise."""

from typing import Any

from retriever.errors import ClusterError
from retriever.profiles import RANK_CONSTANT, filter_params
from retriever.search.attribution import attribute
from retriever.search.candidates import Candidate, Place, to_candidate
from retriever.search.legs import Leg
from retriever.search.request import Request
from retriever.search.scale import is_large, is_small, proven, shortlist_params

_MOST_NATIVE_LEGS = 5


def rank(request: Request, legs: list[Leg]) -> list[Candidate]:
    """Every candidate of every leg, best first."""
    shared = filter_params(request.filter)
    candidates = _fuse_natively(request, legs, shared) if _fuses_natively(request, legs) else None
    request.stats["fusion"] = "native" if candidates is not None else "python" if len(legs) > 1 else "none"
    if candidates is None:
        candidates = _fuse_here(request, legs, shared)
    _warn_of_threshold(request, legs, candidates)
    return sorted(candidates, key=lambda one: (-one.score, one.version, one.offset))


def _fuses_natively(request: Request, legs: list[Leg]) -> bool:
    collection, options = request.index.collection, request.options
    alike = all(leg.weight == 1 and leg.depth == legs[0].depth for leg in legs)
    wanted = options.fusion == "auto" and not options.explain and 1 < len(legs) <= _MOST_NATIVE_LEGS
    # A hybrid query scores every keyword match, where a leg on its own skips the weak ones.
    return wanted and alike and collection.native_fusion and not collection.restricted and not is_large(collection)


def _fuse_natively(request: Request, legs: list[Leg], shared: dict[str, Any]) -> list[Candidate] | None:
    """None if the legs together have more clauses than one request may."""
    semantic = next((leg.name for leg in legs if leg.name.startswith("semantic")), None)
    try:
        candidates = _run_hybrid(request, legs, shared, None if is_small(request.index.collection) else semantic)
    except ClusterError as error:
        if "maxClauseCount" in str(error):
            return None
        raise
    if semantic and sum(semantic in one.legs for one in candidates) < legs[0].depth:
        request.index.check_short_leg()
    return candidates


def _run_hybrid(request: Request, legs: list[Leg], shared: dict[str, Any], unnamed: str | None) -> list[Candidate]:
    depth = legs[0].depth
    listed = [{**leg.params, "follows": place > 0, "named": leg.name != unnamed} for place, leg in enumerate(legs)]
    hits = request.index.run_template("hybrid", {**shared, "legs": listed, "depth": depth, "size": depth * len(legs)})
    found = attribute(hits, [leg.name for leg in legs], unnamed, depth)
    if any(at < request.options.top_k for at in found.doubtful):
        return _run_hybrid(request, legs, shared, None)
    return [
        to_candidate(hit, _rounded(hit["_score"]), dict.fromkeys(names))
        for hit, names in zip(hits, found.legs, strict=True)
    ]


def _ranked_lists(request: Request, legs: list[Leg], shared: dict[str, Any]) -> list[list[dict[str, Any]]]:
    index = request.index
    whole = [{**shared, "legs": [leg.params], "depth": leg.depth} for leg in legs]
    searches = [
        search | shortlist_params(index.collection, leg.depth) if leg.most_boost else search
        for leg, search in zip(legs, whole, strict=True)
    ]
    lists = index.run_templates("single", searches)
    for at, leg in enumerate(legs):
        if leg.most_boost:
            best = proven(lists[at], leg.depth, leg.most_boost)
            lists[at] = index.run_template("single", whole[at]) if best is None else best
    return lists


def _fuse_here(request: Request, legs: list[Leg], shared: dict[str, Any]) -> list[Candidate]:
    fused: dict[Place, Candidate] = {}
    for leg, hits in zip(legs, _ranked_lists(request, legs, shared), strict=True):
        for place, hit in enumerate(hits, 1):
            found = to_candidate(hit, 0, {})
            candidate = fused.setdefault(found.place, found)
            candidate.legs[leg.name] = (place, hit["_score"])
            candidate.score += leg.weight / (RANK_CONSTANT + place)
    for candidate in fused.values():
        candidate.score = _rounded(candidate.score)
    return [candidate for candidate in fused.values() if candidate.score]


def _rounded(score: float) -> float:
    """OpenSearch sums in single precision, so only rounded scores tie alike in both. round(score, 6) is slower."""
    return round(score * 1e6) / 1e6


def _warn_of_threshold(request: Request, legs: list[Leg], candidates: list[Candidate]) -> None:
    leg = next((leg for leg in legs if leg.threshold > 0), None)
    if leg and not any(leg.name in candidate.legs for candidate in candidates):
        which = "that passes the filter " if request.is_filtered else ""
        advice = "Lower min_similarity" + (", or loosen the filter." if which else " to see the nearest.")
        request.warn(f"No paragraph {which}reached the least similarity of {leg.threshold:g}. {advice}")
