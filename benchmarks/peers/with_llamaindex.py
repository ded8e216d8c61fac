"""LlamaIndex: OpensearchVectorStore in hybrid mode."""

from collections.abc import Callable

from llama_index.core import VectorStoreIndex
from llama_index.core.schema import TextNode
from llama_index.embeddings.huggingface import HuggingFaceEmbedding
from llama_index.vector_stores.opensearch import OpensearchVectorClient, OpensearchVectorStore

from peers.cluster import credentials, hybrid_pipeline, node
from peers.with_haystack import HaystackIndex, dimension


def searcher(source: HaystackIndex, top_k: int = 10) -> Callable[[str], object]:
    """Searches a copy of Haystack's chunks and vectors, in LlamaIndex's own layout."""
    name = source.name.replace("haystack", "llamaindex", 1)
    client = OpensearchVectorClient(
        node().url,
        name,
        dimension(source.model),
        engine="lucene",
        search_pipeline=hybrid_pipeline(),
        http_auth=credentials(),
        timeout=300,
    )
    store = OpensearchVectorStore(client)

    def fill(chunks: list[tuple[str, list[float]]]) -> None:
        store.add([TextNode(text=text, embedding=vector) for text, vector in chunks])

    source.copy_once(name, fill)
    index = VectorStoreIndex.from_vector_store(store, embed_model=HuggingFaceEmbedding(model_name=source.model))
    return index.as_retriever(vector_store_query_mode="hybrid", similarity_top_k=top_k).retrieve
