"""Documents and sources by name. A near miss gets suggestions, drawn only from what the caller may see."""

from collections.abc import Callable, Iterable
from difflib import SequenceMatcher
from pathlib import PurePosixPath

from retriever.cluster import catalog, listing
from retriever.cluster.index import Index
from retriever.documents import DocumentInfo
from retriever.errors import NotFoundError
from retriever.labels import fold
from retriever.tools.reply import quoted, shortened

_CANDIDATES, _SOURCES_COMPARED, _SUGGESTIONS = 100, 1000, 3
_LEAST_LIKENESS, _LIKENESS_OF_A_PART = 0.6, 0.8
_COMPARED_CHARS = 200


def find_document(index: Index, name: str) -> DocumentInfo:
    try:
        return catalog.document(index, name)
    except NotFoundError:
        raise NotFoundError(no_such_document(index, name)) from None


def no_such_document(index: Index, name: str) -> str:
    path = name.strip().replace("\\", "/")
    stem = PurePosixPath(path).stem or path
    similar = {info.id: info for info in listing.similar_documents(index, path, stem, _CANDIDATES)} if path else {}

    def closeness(known: str) -> float:
        by_part = max(likeness(stem, PurePosixPath(known).stem), likeness(path, similar[known].title))
        return max(likeness(path, known), 0.95 * by_part)

    advice = did_you_mean(similar, closeness) or "Give its full name, as a search or a listing shows it."
    return f"There is no document {quoted(shortened(name, _COMPARED_CHARS))}. {advice}"


def check_source(index: Index, name: str) -> None:
    if catalog.has_source(index, name):
        return
    known = [source.name for source in listing.sources(index, None, _SOURCES_COMPARED).sources]
    advice = did_you_mean(known, lambda other: likeness(name, other)) or "Leave it out to look in all of them."
    raise NotFoundError(f"There is no source {quoted(shortened(name))}. {advice}")


def likeness(given: str, known: str) -> float:
    given, known = fold(given[-_COMPARED_CHARS:]), fold(known[-_COMPARED_CHARS:])
    return max(SequenceMatcher(None, given, known).ratio(), _LIKENESS_OF_A_PART * (len(given) > 2 and given in known))


def did_you_mean(known: Iterable[str], closeness: Callable[[str], float]) -> str:
    ranked = sorted((-closeness(name), name) for name in known)[:_SUGGESTIONS]
    near = [quoted(name) for score, name in ranked if -score >= _LEAST_LIKENESS]
    return f"Did you mean {' or '.join(near)}?" if near else ""
