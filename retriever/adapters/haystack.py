"""A Haystack component."""

from typing import Any

from retriever.adapters import metadata_of, needs_extra
from retriever.core import Retriever
from retriever.errors import InputError
from retriever.results import Result

with needs_extra("haystack"):
    from haystack import Document, component, default_to_dict


@component
class ParagraphRetriever:
    """Gives one document for each section. Search options may be given here, and to each run as `options`.

    Given a collection's name in place of a retriever, it takes the rest from the settings, and can be serialized.
    """

    def __init__(self, retriever: Retriever | str, scope: str | None = None, **options: Any) -> None:
        self._collection, self._scope = retriever if isinstance(retriever, str) else None, scope
        self.retriever = (Retriever(retriever) if isinstance(retriever, str) else retriever).within(scope)
        self.retriever.options(**options)  # a mistyped option shows now
        self.options = options

    @component.output_types(documents=list[Document], warnings=list[str])
    def run(self, query: str, top_k: int | None = None, options: dict[str, Any] | None = None) -> dict[str, Any]:
        return _outputs(self.retriever.search(query, **self._options(top_k, options)))

    @component.output_types(documents=list[Document], warnings=list[str])
    async def run_async(
        self, query: str, top_k: int | None = None, options: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        return _outputs(await self.retriever.asearch(query, **self._options(top_k, options)))

    def to_dict(self) -> dict[str, Any]:
        if self._collection is None:
            # Written without its scope and callbacks it would show too much, and with its settings, their secrets.
            raise InputError("A Retriever cannot be serialized. Give ParagraphRetriever the collection's name instead.")
        return default_to_dict(self, retriever=self._collection, scope=self._scope, **self.options)

    def _options(self, top_k: int | None, options: dict[str, Any] | None) -> dict[str, Any]:
        return self.options | (options or {}) | ({} if top_k is None else {"top_k": top_k})


def _outputs(result: Result) -> dict[str, Any]:
    documents = [
        Document(
            id=section.best_chunk_id, content=section.content, score=section.score, meta=metadata_of(section, result)
        )
        for section in result.sections
    ]
    return {"documents": documents, "warnings": result.warnings}
