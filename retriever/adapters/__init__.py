"""Thin adapters for LangChain, LlamaIndex and Haystack. Each needs the extra of its name."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from retriever.errors import missing_extra
from retriever.results import Result, Section


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise ImportError(missing_extra("This adapter", extra)) from error


def metadata_of(section: Section, result: Result) -> dict[str, Any]:
    """All that traces a section to its source. The frameworks have no other place for a search's warnings."""
    names = ("document_id", "title", "source", "heading", "pages", "start", "end", "chunk_ids", "rank", "score")
    return {name: getattr(section, name) for name in names} | {"warnings": result.warnings}
