"""Fits the weights of the precise strategy on labelled sets, and prints cross-validated scores as a Markdown table.

Searches are recorded, and the weights fitted to the recordings. Then every question is searched again, with weights
that were fitted without it.
"""

import json
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Any
from unittest.mock import patch
from zlib import crc32

import numpy as np
import typer
from hop_likelihood import NOTHING, Recording, fit, record
from quality import print_row, with_blind_titles

from retriever import Retriever
from retriever.cluster.stored import key_in, key_of
from retriever.evaluation import SCORING_OPTIONS, LabelledSet, index_set, load_set, score
from retriever.evaluation.sets import CorpusDocument, Question
from retriever.search.hops import follow
from retriever.search.hops.chains import explore
from retriever.search.hops.features import NEED_THE_MODEL
from retriever.search.hops.pool import Pool

FOLDS = 5
MEASURES = ["nDCG@10", "Recall@5", "evidence@4000"]
NAMES = list(follow.WEIGHTS["with_model"])
START = np.array([follow.WEIGHTS["with_model"][name] for name in NAMES])
# In mail and reports a paragraph often has one name that leads anywhere. The labelled sets have few such paragraphs.
HELD = {NAMES.index("only_link"): 3.0}
_LONG_DOCUMENT = 2500  # characters; in a set of such documents it matters which paragraph is found

Recordings = list[tuple[int, Recording]]  # each after its fold


def fold_of(question: str) -> int:
    return crc32(question.encode()) % FOLDS


def has_long_documents(dataset: LabelledSet) -> bool:
    return bool(np.median([len(row.text or "") for row in dataset.documents]) > _LONG_DOCUMENT)


def evidence_in(pool: Pool, question: Question, documents: dict[str, CorpusDocument], by_span: bool) -> np.ndarray:
    """A piece of evidence is a relevant document, or with `by_span` a paragraph that holds a part of a span."""
    pieces: dict[Any, int] = {}
    evidence = np.full(len(pool.passages), NOTHING)
    for at, passage in enumerate(pool.passages):
        document = documents[key_in(passage.candidate.version)]
        if document.id in question.documents and not by_span:
            evidence[at] = pieces.setdefault(document.id, len(pieces))
        elif document.id in question.documents:
            start = (document.text or "").find(passage.text)
            spans = (span for span in question.spans if span.doc == document.id)
            if any(span.start < start + len(passage.text) and start < span.end for span in spans):
                evidence[at] = pieces.setdefault(at, len(pieces))
    return evidence


def recorded_search(
    retriever: Retriever, dataset: LabelledSet, weights_by_fold: list[np.ndarray], recordings: Recordings
) -> Callable[[str], Any]:
    questions = {question.text: question for question in dataset.questions}
    documents = {key_of(dataset.stored_id(row)): row for row in dataset.documents}
    by_span = has_long_documents(dataset)

    def search(question: str) -> Any:
        def explore_and_record(pool: Pool, _: Any, follow_chains: Any) -> Any:
            steps = explore(pool, dict(zip(NAMES, weights_by_fold[fold_of(question)], strict=True)), follow_chains)
            evidence = evidence_in(pool, questions[question], documents, by_span)
            recordings.append((fold_of(question), record(steps, evidence, NAMES)))
            return steps

        with patch.object(follow, "explore", explore_and_record):
            return retriever.search(question, **SCORING_OPTIONS, strategy="precise", rerank="off")

    return search


def search_set(
    dataset: LabelledSet, weights_by_fold: list[np.ndarray], limit: int, reuse: bool, report: bool
) -> Recordings:
    recordings: Recordings = []
    with closing(Retriever(dataset.collection)) as retriever:
        if not reuse:
            index_set(retriever, dataset)
        precise = score(dataset, recorded_search(retriever, dataset, weights_by_fold, recordings), limit)
        if report:
            fast = score(dataset, partial(retriever.search, **SCORING_OPTIONS, strategy="fast", rerank="off"), limit)
            for measure in (measure for measure in MEASURES if measure in fast):
                print_row(dataset.name, fast["questions"], measure, f"{fast[measure]:.1f}", f"{precise[measure]:.1f}")
    # In long documents the weights have little say in the order, so these sets get little say in the weights.
    return recordings[::4] if has_long_documents(dataset) else recordings


def write_weights(recordings: list[Recording]) -> None:
    fitted = {
        "with_model": fit(recordings, START, HELD),
        "without_model": fit(recordings, START, HELD | {NAMES.index(name): 0 for name in NEED_THE_MODEL}),
    }
    named = {kind: dict(zip(NAMES, weights.round(2).tolist(), strict=True)) for kind, weights in fitted.items()}
    follow.WEIGHTS_FILE.write_text(json.dumps(named, indent=2) + "\n", encoding="utf-8")


def main(
    folders: Annotated[list[Path], typer.Argument(help="The sets to fit on. Mix multi-hop and single-hop ones.")],
    blind: Annotated[list[Path] | None, typer.Option(help="Also score this set with meaningless titles.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="Questions a set that are scored.")] = 300,
    first_limit: Annotated[int, typer.Option(min=FOLDS, help="Questions a set that the folds are fitted on.")] = 300,
    reuse: Annotated[bool, typer.Option(help="Take the sets' collections as they are.")] = False,
    jobs: Annotated[int, typer.Option(min=1, help="Sets that are searched at once.")] = 1,
    write: Annotated[
        bool, typer.Option(help="Fit on all questions, and replace retriever/search/hops/weights.json.")
    ] = False,
) -> None:
    """Fit the precise strategy's weights, and score them on questions that they were not fitted on."""
    datasets = [load_set(folder) for folder in folders]
    blinded = [with_blind_titles(load_set(folder)) for folder in blind or ()]
    with ProcessPoolExecutor(jobs) as workers:
        search = partial(search_set, weights_by_fold=[START] * FOLDS, limit=first_limit, reuse=reuse, report=False)
        first = list(chain.from_iterable(workers.map(search, datasets)))
        weights = [fit([one for fold, one in first if fold != held_out], START, HELD) for held_out in range(FOLDS)]

        print_row("set", "questions", "measure", "fast", "precise")
        print_row("---", "---:", "---", "---:", "---:")
        search = partial(search_set, weights_by_fold=weights, limit=limit, reuse=reuse, report=True)
        second = workers.map(search, datasets + blinded)
        recordings = [one for _, one in chain.from_iterable(islice(second, len(datasets)))]
        if write:
            write_weights(recordings)
        list(second)  # the blind sets are only scored


if __name__ == "__main__":
    typer.run(main)
