"""Puts together what a search returns."""

from typing import Any

from retriever.cluster import catalog
from retriever.labels import fold
from retriever.results import Hit, Intents, Result, Section, SourceHits
from retriever.search.candidates import Candidate
from retriever.search.fetch import Fetched
from retriever.search.request import Request

_MOST_SOURCES_CHECKED = 20


def report(
    request: Request, intents: Intents, candidates: list[Candidate], fetched: Fetched, sections: list[Section]
) -> Result:
    hits = candidates[: request.options.top_k]
    _warn_of_unknown_labels(request, fetched)
    _warn_of_fruitless_intents(request, intents, candidates)
    _warn_of_unknown_sources(request, fetched)
    result = Result(request.asked, [], sections, intents, stats=request.stats, warnings=request.warnings)
    for rank, hit in enumerate(hits, 1):
        found = fetched.paragraphs[hit.place]
        where = (found.chunk_id, found.document_id, found.offset)
        result.hits.append(Hit(*where, rank, hit.score, list(hit.legs), found.text, found.page, hit.hop))
    result.source_hits = _source_hits(hits, fetched)
    result.stats["requests"] = len(request.index.requests)
    if request.options.explain:
        result.explanation = _explanation(request, result, hits)
    return result


def _warn_of_fruitless_intents(request: Request, intents: Intents, candidates: list[Candidate]) -> None:
    """Each may be met by some document, and all of them by none."""
    found = (one for one in candidates if request.intents_bind or any("with_intents" in leg for leg in one.legs))
    if intents.applied and not any(found):
        outcome = " The hits ignore them." if candidates else ""
        names = ", ".join(intents.applied)
        request.warn(f"Nothing was found among the documents that meet the intents ({names}).{outcome}")


def _warn_of_unknown_labels(request: Request, fetched: Fetched) -> None:
    if not request.label_names:
        return
    unseen = request.label_names - {fold(name) for document in fetched.documents.values() for name in document.labels}
    # An agent's facet_filter must not learn what labels there are outside the configured filter.
    known = catalog.known_labels(request.index, unseen & request.filter_labels)
    known |= catalog.known_labels(request.index, unseen - request.filter_labels, request.document_filter)
    for name in sorted(unseen - known):
        request.warn(f"No document has the label {name!r}. Check its spelling.")


def _warn_of_unknown_sources(request: Request, fetched: Fetched) -> None:
    """Not of those in the settings, whose names a caller's scope may hide."""
    seen = {fold(document.source) for document in fetched.documents.values()}
    asked = set(request.options.sources or ()) - set(request.settings.sources or ())
    for name in sorted(name for name in asked if fold(name) not in seen)[:_MOST_SOURCES_CHECKED]:
        if not catalog.has_source(request.index, name):
            request.warn(f"There is no source {name!r}. Check its spelling.")


def _source_hits(hits: list[Candidate], fetched: Fetched) -> list[SourceHits]:
    sources: dict[str, SourceHits] = {}
    for hit in hits:
        document = fetched.documents[hit.version]
        source = sources.setdefault(document.source, SourceHits(document.source, document.source, 0, hit.score, None))
        source.event_hits += 1
        source.latest_event_time = max(filter(None, (source.latest_event_time, document.created_at)), default=None)
    return list(sources.values())


def _explanation(request: Request, result: Result, hits: list[Candidate]) -> dict[str, Any]:
    legs = [{name: {"rank": at[0], "score": at[1]} for name, at in hit.legs.items() if at} for hit in hits]
    return {
        "intents": result.intents,
        "requests": request.index.requests,
        "hits": [
            {"chunk_id": hit.chunk_id, "rank": hit.rank, "legs": own}
            for hit, own in zip(result.hits, legs, strict=True)
        ],
    }
