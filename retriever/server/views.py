"""The collection as each key sees it, inside whatever the operator's `filter` and `sources` settings allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from retriever.cluster import catalog
from retriever.core import Retriever
from retriever.errors import InputError, NotFoundError
from retriever.syntax import conditions, negated_labels, paragraph_level, parse, quote

Answer = TypeVar("Answer")


class Views:
    def __init__(self, retriever: Retriever) -> None:
        settings, node = retriever.settings, parse(retriever.settings.filter or "")
        self.widest = view = retriever.within(None if settings.sources is None else sources_filter(settings.sources))
        # What the filter asks of documents joins the scope, which binds every route. The rest can only bind a search.
        on_documents = conditions(node, on_paragraphs=False)
        view.scope = replace(view.scope, filters=(*view.scope.filters, *on_documents))
        declared = [*settings.declared_labels, *(name for part in on_documents for name in negated_labels(part))]
        view.settings = settings.model_copy(update={"declared_labels": declared})  # a filter may negate any label
        self._paragraph_filter = settings.filter if paragraph_level(node) else None
        self.of: Callable[[str | None], Retriever] = lru_cache(maxsize=4096)(self.widest.within)

    def confined(self, options: dict[str, Any]) -> dict[str, Any]:
        """A caller's search options, so changed that they cannot widen the operator's filter."""
        if not self._paragraph_filter:
            return options
        if shifting := options.keys() & {"now", "timezone"}:
            raise InputError(f"This server has a filter of its own, so a request cannot set {min(shifting)}.")
        own = options.get("filter", "")
        if not isinstance(own, str):
            return options  # to be refused with the other bad options
        # Read alone first, so that it cannot close the bracket and its errors name its own columns.
        return options | {
            "filter": f"({self._paragraph_filter} ) AND ({own} )" if parse(own) else self._paragraph_filter
        }


def sources_filter(sources: list[str]) -> str:
    return f"datasource_name:({' OR '.join(map(quote, sources))})" if sources else "NOT datasource_name:*"


def or_empty(view: Retriever, read: Callable[[], Answer], empty: Callable[[], Answer]) -> Answer:
    """A collection that nobody has filled yet reads as an empty one."""
    try:
        return read()
    except NotFoundError:
        if collection_exists(view):
            raise
        return empty()


def collection_exists(view: Retriever) -> bool:
    try:
        view.backend.index()
    except NotFoundError:
        return False
    return True


def has_source(view: Retriever, source: str) -> bool:
    return view.read(lambda index: catalog.has_source(index, source))
