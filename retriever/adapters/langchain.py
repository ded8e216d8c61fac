"""A LangChain retriever."""

from asyncio import to_thread
from typing import Any

from retriever.adapters import metadata_of, needs_extra
from retriever.core import Retriever

with needs_extra("langchain"):
    from langchain_core.documents import Document
    from langchain_core.retrievers import BaseRetriever


class ParagraphRetriever(BaseRetriever):
    """Gives one document for each section. Search options may be given here, and to each `invoke`."""

    retriever: Retriever
    options: dict[str, Any]

    def __init__(self, retriever: Retriever, **options: Any) -> None:
        own = {name: options.pop(name) for name in BaseRetriever.model_fields if name in options}
        retriever.options(**options)  # a mistyped option shows now
        super().__init__(retriever=retriever, options=options, **own)

    def _get_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        options.pop("verbose", None)  # LangChain's own, which it passes on
        result = self.retriever.search(query, **self.options | options)
        return [
            Document(section.content, id=section.best_chunk_id, metadata=metadata_of(section, result))
            for section in result.sections
        ]

    async def _aget_relevant_documents(self, query: str, *, run_manager: Any, **options: Any) -> list[Document]:
        return await to_thread(self._get_relevant_documents, query, run_manager=run_manager, **options)
