"""LangChain: OpenSearchVectorSearch with `hybrid_search`."""

from collections.abc import Callable

from langchain_community.vectorstores import OpenSearchVectorSearch
from langchain_huggingface import HuggingFaceEmbeddings

from peers.cluster import credentials, hybrid_pipeline, node
from peers.with_haystack import HaystackIndex


def searcher(source: HaystackIndex, top_k: int = 10) -> Callable[[str], object]:
    """Searches a copy of Haystack's chunks and vectors, in LangChain's own layout."""
    name = source.name.replace("haystack", "langchain", 1)
    embeddings = HuggingFaceEmbeddings(model_name=source.model)
    store = OpenSearchVectorSearch(node().url, name, embeddings, http_auth=credentials(), engine="lucene", timeout=300)

    def fill(chunks: list[tuple[str, list[float]]]) -> None:
        store.add_embeddings(chunks, bulk_size=len(chunks))

    source.copy_once(name, fill)
    pipeline = hybrid_pipeline()
    return lambda question: store.similarity_search(
        question, k=top_k, search_type="hybrid_search", query_text=question, search_pipeline=pipeline
    )
