"""Times every kind of call on a small collection and on one of a million paragraphs. Prints a Markdown table."""

import itertools
import random
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import fmean
from typing import Annotated, Any

import typer
from scaling import Stored, copy_of, multiply, stored_documents
from timing import in_blocks, race

from retriever import DocumentTools, Retriever
from retriever.cluster.bulk import bulk
from retriever.cluster.index import Index, hits_of
from retriever.cluster.stored import PARAGRAPHS
from retriever.evaluation import index_set, load_set

LONG_DOCUMENT = "long"
LONG_PARAGRAPHS = 7000  # of a 1,000-page annual report
RECALL_QUESTIONS = 50
WARM_UP_SEARCHES = 1000


def add_long_document(retriever: Retriever, documents: list[Stored]) -> None:
    if not next(retriever.documents(f"$item_id:{LONG_DOCUMENT}"), None):
        paragraphs = [one for _, own in documents for one in own][-LONG_PARAGRAPHS:]
        with retriever.writing() as pipeline:
            for error in bulk(
                pipeline.writer.index, copy_of((documents[-1][0], paragraphs), LONG_DOCUMENT, 0)
            ).values():
                raise error


def calls(retriever: Retriever, copies: int, narrow: str, folder: Path) -> dict[str, Callable[[str], Any]]:
    tools, edits = DocumentTools(retriever), itertools.count()

    def sync_one_file(question: str) -> None:
        (folder / "note.txt").write_text(f"{question} {next(edits)}")
        assert not retriever.sync(folder / "note.txt", source="notes", move=True).failed

    def list_sources(_: str) -> None:
        index = retriever.backend.index()
        index.connection.request("POST", f"/{index.collection.index}/_cache/clear", request="true")
        tools.list_sources()

    return {
        "search": retriever.search,
        "search without intents": lambda question: retriever.search(question, intents="without_intents"),
        "search, a filter that half pass": lambda question: retriever.search(question, filter=f"copy<{copies / 2}"),
        "search, a filter that one report passes": lambda question: retriever.search(question, filter=narrow),
        "precise search": lambda question: retriever.search(question, strategy="precise"),
        "grep": lambda question: tools.grep(pattern=max(question.split(), key=len)[1:]),
        "list a page of documents": lambda _: tools.list_documents(),
        "list the documents with a word": lambda question: tools.list_documents(query=max(question.split(), key=len)),
        "list the sources": list_sources,
        "summarize 1,000 pages": lambda _: tools.summarize_document(document_name=LONG_DOCUMENT),
        "sync one changed file": sync_one_file,
    }


def recall(retriever: Retriever, questions: list[str]) -> float:
    """The share of the 10 truly nearest paragraphs that the semantic leg's graph search finds."""

    def share(index: Index, question: str) -> float:
        vector = retriever.backend.embedder(index.collection).question(question)
        params = {"field": "vector", "space_type": "cosinesimil", "query_value": vector}
        exact = {
            "script_score": {"query": PARAGRAPHS, "script": {"lang": "knn", "source": "knn_score", "params": params}}
        }
        nearest = {hit["_source"]["chunk_id"] for hit in hits_of(index.search(exact, size=10, _source=["chunk_id"]))}
        plain = {"intents": "without_intents", "recency_profile": "none", "min_similarity": "off"}
        return len(nearest & {hit.chunk_id for hit in retriever.search(question, mode="semantic", **plain).hits}) / 10

    return fmean(retriever.read(lambda index, asked=question: share(index, asked)) for question in questions)


def describe(retriever: Retriever, questions: list[str]) -> str:
    index = retriever.read(lambda index: index)
    path = f"/{index.collection.index}"
    paragraphs = index.connection.request("POST", f"{path}/_count", {"query": PARAGRAPHS})["count"]
    stats = index.connection.request("GET", f"{path}/_stats/store,segments")["_all"]["primaries"]
    return (
        f"{paragraphs:,} paragraphs in {stats['segments']['count']} segments, "
        f"{stats['store']['size_in_bytes'] / paragraphs:,.0f} bytes each, recall {recall(retriever, questions):.3f}"
    )


def main(
    folders: Annotated[list[Path], typer.Argument(help="The sets to copy. The last should hold long documents.")],
    paragraphs: Annotated[int, typer.Option(help="The least size of the large collection.")] = 1_000_000,
    rounds: Annotated[int, typer.Option(help="Timed calls of each kind, after as many to warm up.")] = 20,
    merge: Annotated[bool, typer.Option(help="Merge the segments after loading, as a large ingest does.")] = True,
) -> None:
    """Both collections are kept, and reused by the next run. Give the node a heap of 4 GB."""
    documents, questions = [], []
    for dataset in map(load_set, folders):
        with Retriever(dataset.collection) as original:
            index_set(original, dataset)
            documents += stored_documents(original)
        questions += [question.text for question in dataset.questions]
    narrow = f'$item_id:"0/{documents[-1][0]["document_id"]}"'
    copies = {"small": 1, "million": -(-paragraphs // sum(len(own) for _, own in documents))}
    retrievers = {name: Retriever(name, timeout=900) for name in copies}
    for name, retriever in retrievers.items():
        multiply(documents, copies[name], retriever, merge)
        add_long_document(retriever, documents)
        print(f"{name}: {describe(retriever, questions[:RECALL_QUESTIONS])}", flush=True)
    print("\n| call | small, median ms | million, median ms | million, p95 ms |\n| --- | ---: | ---: | ---: |")
    unasked = itertools.cycle(random.Random(0).sample(questions, len(questions)))
    openings = [" ".join(own[0]["text"].split()[:15]) for _, own in documents[:WARM_UP_SEARCHES] if own]
    race({name: retriever.search for name, retriever in retrievers.items()}, [openings])
    with tempfile.TemporaryDirectory() as folder:
        by_size = {name: calls(retriever, copies[name], narrow, Path(folder)) for name, retriever in retrievers.items()}
        for kind in by_size["small"]:
            contestants = {name: own[kind] for name, own in by_size.items()}
            for _ in ("to warm up", "timed"):
                timings = race(contestants, in_blocks(list(itertools.islice(unasked, rounds)), 5))
            small, large = timings.values()
            figures = (small.percentile_ms(50), large.percentile_ms(50), large.percentile_ms(95))
            print(f"| {kind} |", *(f"{figure:.0f} |" for figure in figures), flush=True)


if __name__ == "__main__":
    typer.run(main)
