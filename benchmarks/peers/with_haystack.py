"""Haystack: OpenSearchHybridRetriever, then SentenceWindowRetriever."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from hashlib import sha256
from statistics import fmean
from types import SimpleNamespace
from typing import Any

from haystack import Document, component
from haystack.components.converters import PyPDFToDocument
from haystack.components.preprocessors import DocumentSplitter
from haystack.components.retrievers import SentenceWindowRetriever
from haystack.document_stores.types import DuplicatePolicy
from haystack_integrations.components.embedders.sentence_transformers import (
    SentenceTransformersDocumentEmbedder,
    SentenceTransformersTextEmbedder,
)
from haystack_integrations.components.retrievers.opensearch import OpenSearchHybridRetriever
from haystack_integrations.document_stores.opensearch import OpenSearchDocumentStore
from opensearchpy import helpers

from peers.cluster import build_once, built_from, client, credentials, node
from retriever.evaluation import CorpusDocument, LabelledSet
from retriever.evaluation.scoring import CHARACTER_BUDGETS
from retriever.models.identity import DEFAULT_MODEL, known_prefixes
from retriever.models.runtimes import Runtime, local_runtime

LONG_DOCUMENT_BYTES = 2500
WRITE_BATCH = 1000


def int8_runtime() -> Runtime:
    return local_runtime(DEFAULT_MODEL, None, onnx=True)


@component
class Int8TextEmbedder:
    """Our int8 model in Haystack, to tell how much of a gap is the model."""

    @component.output_types(embedding=list[float])
    def run(self, text: str) -> dict[str, Any]:
        [vector] = int8_runtime().encode([text])
        return {"embedding": vector.tolist()}


@component
class Int8DocumentEmbedder:
    @component.output_types(documents=list[Document])
    def run(self, documents: list[Document]) -> dict[str, Any]:
        def embed(document: Document) -> Document:
            [vector] = int8_runtime().encode([f"{document.meta['title']}\n{document.content}"])
            return replace(document, embedding=vector.tolist())

        with ThreadPoolExecutor(int8_runtime().workers) as pool:
            return {"documents": list(pool.map(embed, documents))}


def text_embedder(model: str) -> SentenceTransformersTextEmbedder:
    return SentenceTransformersTextEmbedder(model=model, prefix=known_prefixes(model)[0], progress_bar=False)


def document_embedder(model: str) -> SentenceTransformersDocumentEmbedder:
    prefix = known_prefixes(model)[1]
    return SentenceTransformersDocumentEmbedder(
        model=model, prefix=prefix, meta_fields_to_embed=["title"], progress_bar=False
    )


@cache
def dimension(model: str) -> int:
    return len(text_embedder(model).run("dimension")["embedding"])


class HaystackIndex:
    """Chunks of `words` words, with the title in both legs."""

    def __init__(self, name: str, model: str = DEFAULT_MODEL, words: int = 200, int8: bool = False) -> None:
        self.name = name
        self.model = model
        self.words = words
        self.int8 = int8
        method = {"name": "hnsw", "engine": "lucene", "space_type": "cosinesimil"}
        mappings = {
            "properties": {
                "embedding": {"type": "knn_vector", "dimension": dimension(model), "method": method},
                "content": {"type": "text"},
                "title": {"type": "keyword", "copy_to": "content"},
            },
            "dynamic_templates": [{"strings": {"match_mapping_type": "string", "mapping": {"type": "keyword"}}}],
        }
        self.store = OpenSearchDocumentStore(
            hosts=node().url, http_auth=credentials(), index=name, mappings=mappings, timeout=300
        )

    def add(self, rows: Iterable[CorpusDocument]) -> None:
        splitter = DocumentSplitter(split_by="word", split_length=self.words)
        embedder = Int8DocumentEmbedder() if self.int8 else document_embedder(self.model)
        chunks = splitter.run([_as_document(row) for row in rows])["documents"]
        for start in range(0, len(chunks), WRITE_BATCH):
            embedded = embedder.run(chunks[start : start + WRITE_BATCH])["documents"]
            self.store.write_documents(embedded, policy=DuplicatePolicy.OVERWRITE)

    def copy_once(self, name: str, fill: Callable[[list[tuple[str, list[float]]]], None]) -> None:
        """Have `fill` write these texts and vectors to the index `name`, which spares a peer embedding them again."""

        def copy() -> None:
            chunks = (hit["_source"] for hit in helpers.scan(client(), index=self.name))
            fill([(f"{chunk['title']}\n{chunk['content']}", chunk["embedding"]) for chunk in chunks])

        build_once(name, f"copy of {built_from(self.name)}", copy)

    def searcher(self, depth: int = 10, top_k: int = 10, window: int = 0) -> Callable[[str], dict[str, list[Document]]]:
        """A function from a question to its `hits`, and their `context` of `window` chunks on either side."""
        hybrid = OpenSearchHybridRetriever(
            self.store,
            embedder=Int8TextEmbedder() if self.int8 else text_embedder(self.model),
            top_k_bm25=depth,
            top_k_embedding=depth,
            top_k=top_k,
        )
        hybrid.warm_up()
        surrounding = SentenceWindowRetriever(self.store, window_size=window) if window else None

        def search(question: str) -> dict[str, list[Document]]:
            hits = hybrid.run(query=question)["documents"]
            return {"hits": hits, "context": surrounding.run(hits)["context_documents"] if surrounding else hits}

        return search


def _as_document(row: CorpusDocument) -> Document:
    text = PyPDFToDocument().run([row.file])["documents"][0].content if row.file else row.text
    return Document(id=row.id, content=text, meta={"title": row.title or ""})


def has_long_documents(dataset: LabelledSet) -> bool:
    sizes = (row.file.stat().st_size if row.file else len((row.text or "").encode()) for row in dataset.documents)
    return fmean(sizes) > LONG_DOCUMENT_BYTES


def index_of(dataset: LabelledSet, model: str = DEFAULT_MODEL, int8: bool = False) -> HaystackIndex:
    """The set's index, built on first use. Long documents get small chunks, as they will be read with a window."""
    name = f"haystack-{dataset.collection}{'-int8' * int8}"
    index = HaystackIndex(name, model, 80 if has_long_documents(dataset) else 200, int8)
    rows = [(row.id, row.title, row.text, row.file and row.file.name) for row in dataset.documents]
    fingerprint = sha256(repr((model, index.words, rows)).encode()).hexdigest()
    build_once(index.name, fingerprint, lambda: index.add(dataset.documents))
    return index


def scorable_search(dataset: LabelledSet, model: str, int8: bool) -> Callable[[str], SimpleNamespace]:
    """Haystack at our depth and budget, with results in the shape that `score` reads."""
    search = index_of(dataset, model, int8).searcher(depth=50, top_k=50, window=int(has_long_documents(dataset)))

    def scorable(question: str) -> SimpleNamespace:
        found = search(question)
        sections, room = [], max(CHARACTER_BUDGETS)
        # Windows overlap. A chunk is charged to the budget once.
        for chunk in {chunk.id: chunk for chunk in found["context"]}.values():
            if room > 0:
                sections.append(_as_section(chunk))
                room -= len(chunk.content)
        return SimpleNamespace(hits=[_as_section(hit) for hit in found["hits"]], sections=sections)

    return scorable


def _as_section(chunk: Document) -> SimpleNamespace:
    start, page = chunk.meta["split_idx_start"], chunk.meta["page_number"]
    pages = range(page, page + chunk.content.strip("\f").count("\f") + 1)
    return SimpleNamespace(
        document_id=chunk.meta["source_id"], start=start, end=start + len(chunk.content), pages=pages
    )
