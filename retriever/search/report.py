"""Puts together what a search returns."""

from typing import Any

from retriever.cluster import catalog
from retriever.labels import fold
from retriever.results import Hit, Intents, Result, Section, SourceHits
from retriever.search.candidates import Candidate
from retriever.search.fetch import Fetched
from retriever.search.request import Request


def report(
    request: Request, intents: Intents, hits: list[Candidate], fetched: Fetched, sections: list[Section]
) -> Result:
    _warn_of_unknown_labels(request, fetched)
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


def _warn_of_unknown_labels(request: Request, fetched: Fetched) -> None:
    if not request.label_names:
        return
    unseen = request.label_names - {fold(name) for document in fetched.documents.values() for name in document.labels}
    for name in sorted(unseen - catalog.known_labels(request.index, unseen) if unseen else ()):
        request.warn(f"No document has the label {name!r}. Check its spelling.")


def _source_hits(hits: list[Candidate], fetched: Fetched) -> list[SourceHits]:
    sources: dict[str, SourceHits] = {}
    for hit in hits:
        document = fetched.documents[hit.version]
        source = sources.setdefault(document.source, SourceHits(document.source, document.source, 0, hit.score, None))
        source.event_hits += 1
        source.latest_event_time = max(filter(None, (source.latest_event_time, document.created_at)), default=None)
    return list(sources.values())


def _explanation(request: Request, result: Result, hits: list[Candidate]) -> dict[str, Any]:
    legs = [{name: {"rank": rank, "score": score} for name, (rank, score) in hit.legs.items()} for hit in hits]
    return {
        "intents": result.intents,
        "requests": request.index.requests,
        "hits": [
            {"chunk_id": hit.chunk_id, "rank": hit.rank, "legs": own}
            for hit, own in zip(result.hits, legs, strict=True)
        ],
    }
