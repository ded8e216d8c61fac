"""A LlamaIndex retriever."""

from typing import Any

from retriever.adapters import metadata_of, needs_extra
from retriever.core import Retriever
from retriever.results import Result

with needs_extra("llamaindex"):
    from llama_index.core.callbacks import CallbackManager
    from llama_index.core.retrievers import BaseRetriever
    from llama_index.core.schema import NodeRelationship, NodeWithScore, QueryBundle, RelatedNodeInfo, TextNode

# LlamaIndex writes all other metadata into the prompt.
_NOT_FOR_MODELS = ["source", "start", "end", "chunk_ids", "rank", "score", "warnings"]


class ParagraphRetriever(BaseRetriever):
    """Gives one node for each section. Any search option may be given."""

    def __init__(self, retriever: Retriever, callback_manager: CallbackManager | None = None, **options: Any) -> None:
        retriever.options(**options)  # a mistyped option shows now
        self.retriever, self.options = retriever, options
        super().__init__(callback_manager=callback_manager)

    def _retrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return _nodes(self.retriever.search(query_bundle.query_str, **self.options))

    async def _aretrieve(self, query_bundle: QueryBundle) -> list[NodeWithScore]:
        return _nodes(await self.retriever.asearch(query_bundle.query_str, **self.options))


def _nodes(result: Result) -> list[NodeWithScore]:
    return [
        NodeWithScore(
            score=section.score,
            node=TextNode(
                id_=section.best_chunk_id,
                text=section.content,
                start_char_idx=section.start,
                end_char_idx=section.end,
                metadata=metadata_of(section, result),
                excluded_llm_metadata_keys=_NOT_FOR_MODELS,
                excluded_embed_metadata_keys=_NOT_FOR_MODELS,
                relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id=section.document_id)},
            ),
        )
        for section in result.sections
    ]
