"""The work that the speed benchmark times. Each row builds what it needs on first use."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import cycle, islice
from pathlib import Path

from peers import with_haystack
from peers.cluster import credentials, drop_index, node
from peers.with_haystack import HaystackIndex
from scaling import multiply, stored_documents
from timing import Comparison, Contestants, in_blocks, race

from retriever import Retriever
from retriever.errors import InputError
from retriever.evaluation import CorpusDocument, LabelledSet, index_set
from retriever.evaluation.indexing import text_documents

WINDOW = 2
CLIENTS = 8
QUESTIONS_A_TURN = 10
INGEST_TURNS = 3
PROCESS_RUNS = 3


@dataclass
class Bench:
    dataset: LabelledSet
    unasked: Iterator[str]
    questions: int
    warm_up_seconds: float
    ingest_documents: int
    scale: int
    retriever_command: str

    @cached_property
    def ours(self) -> Retriever:
        retriever = Retriever(collection=self.dataset.collection)
        index_set(retriever, self.dataset)
        return retriever

    @cached_property
    def haystack(self) -> HaystackIndex:
        return with_haystack.index_of(self.dataset)

    @cached_property
    def _openings(self) -> Iterator[str]:
        """Warm-up questions: the first words of documents, which saves the real questions for the clock."""
        return cycle(dict.fromkeys(" ".join((row.text or row.id).split()[:15]) for row in self.dataset.documents))

    def take(self, count: int) -> list[str]:
        questions = list(islice(self.unasked, count))
        if len(questions) < count:
            raise InputError("The questions ran out, and none may repeat. Name more sets, or lower --questions.")
        return questions

    def warm_up(self, contestants: Contestants, seconds: float) -> None:
        """The node's JVM compiles as it runs, and takes a thousand searches or so to reach its pace."""
        for search in contestants.values():
            search(next(self._openings))  # which loads its models
            until = time.monotonic() + seconds
            while time.monotonic() < until:
                search(next(self._openings))

    def compare(self, title: str, contestants: Contestants) -> Comparison:
        self.warm_up(contestants, self.warm_up_seconds)
        return Comparison(title, race(contestants, in_blocks(self.take(self.questions), QUESTIONS_A_TURN)))

    def against_haystack(self, options: dict[str, object], depth: int, window: int) -> Contestants:
        int8 = HaystackIndex(self.haystack.name, int8=True)
        return {
            "retriever": partial(self.ours.search, **options),
            "Haystack": self.haystack.searcher(depth, window=window),
            "Haystack, int8": int8.searcher(depth, window=window),
        }


def expansion(bench: Bench) -> Comparison:
    contestants = bench.against_haystack({"intents": "without_intents"}, depth=50, window=WINDOW)
    return bench.compare("Hybrid with expansion, no intents, 50 a leg", contestants)


def defaults(bench: Bench) -> Comparison:
    contestants = bench.against_haystack({}, depth=10, window=WINDOW)
    return bench.compare("Each one's defaults: ours with intents, Haystack's with its window", contestants)


def hybrid(bench: Bench) -> Comparison:
    from peers import with_langchain, with_llamaindex

    peers = {
        "LlamaIndex": with_llamaindex.searcher(bench.haystack),
        "LangChain": with_langchain.searcher(bench.haystack),
    }
    contestants = bench.against_haystack({"intents": "without_intents", "expand": False}, depth=10, window=0)
    return bench.compare("Hybrid without expansion or intents", contestants | peers)


def clients(bench: Bench) -> Comparison:
    contestants = bench.against_haystack({"intents": "without_intents"}, depth=50, window=WINDOW)
    bench.warm_up(contestants, bench.warm_up_seconds / 5)
    questions = bench.take(2 * bench.questions)
    timings = race(contestants, in_blocks(questions, bench.questions), CLIENTS)
    return Comparison(f"Hybrid with expansion, no intents, {CLIENTS} clients", timings, (len(questions), "searches"))


def ingest(bench: Bench) -> Comparison:
    first, *rows = bench.dataset.documents[: bench.ingest_documents + 1]
    scratch = f"benchmark-ingest-{os.getpid()}"
    peers = {"Haystack": HaystackIndex(scratch), "Haystack, int8": HaystackIndex(f"{scratch}-int8", int8=True)}
    with closing(Retriever(collection=scratch)) as retriever:

        def add(batch: Sequence[CorpusDocument]) -> None:
            if failed := retriever.add(text_documents(replace(bench.dataset, documents=list(batch)))).failed:
                raise InputError(f"{failed[0].name} was not indexed: {failed[0].reason}")

        contestants: Contestants = {"retriever": add} | {name: index.add for name, index in peers.items()}
        try:
            race(contestants, [[[first]]])  # loads the models and creates the indexes
            timings = race(contestants, [[batch] for batch in in_blocks(rows, -(-len(rows) // INGEST_TURNS))])
        finally:
            retriever.drop()
            for index in peers.values():
                drop_index(index.name)
    return Comparison(f"Ingest, text to searchable, in {INGEST_TURNS} calls", timings, (len(rows), "documents"))


def scale(bench: Bench) -> Comparison:
    with Retriever(f"{bench.dataset.collection}-x{bench.scale}") as large:
        multiply(stored_documents(bench.ours), bench.scale, large)
        contestants: Contestants = {"retriever": bench.ours.search, f"retriever, {bench.scale} times": large.search}
        return bench.compare(f"Our defaults at {bench.scale} times the paragraphs (perturbed vectors)", contestants)


def precise(bench: Bench) -> Comparison:
    search = bench.ours.search
    contestants: Contestants = {"retriever": search, "retriever, precise": partial(search, strategy="precise")}
    return bench.compare("Our defaults, fast and precise", contestants)


def process(bench: Bench) -> Comparison:
    user, password = credentials()
    # Offline, or Haystack's time would include asking the hub about a model that it already has.
    environment = os.environ | {"OPENSEARCH_USERNAME": user, "OPENSEARCH_PASSWORD": password, "HF_HUB_OFFLINE": "1"}
    script = str(Path(__file__).with_name("haystack_script.py"))
    ours = [*shlex.split(bench.retriever_command), "search", "-c", bench.ours.collection, "--"]
    haystack = [sys.executable, script, node().url, bench.haystack.name, bench.haystack.model]

    def run(command: list[str], question: str) -> None:
        finished = subprocess.run([*command, question], env=environment, capture_output=True, text=True)
        if finished.returncode:
            raise InputError(f"{shlex.join(command)} failed:\n{finished.stderr}")

    contestants: Contestants = {"retriever": partial(run, ours), "Haystack": partial(run, haystack)}
    bench.warm_up(contestants, 0)
    return Comparison("A whole process, with the node up", race(contestants, in_blocks(bench.take(PROCESS_RUNS), 1)))


ROWS = {row.__name__: row for row in (expansion, defaults, hybrid, clients, ingest, scale, precise, process)}
