"""Retrieval quality on labelled sets, beside Haystack run the same way. Prints a Markdown table."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any

import typer

from retriever.evaluation import SCORING_OPTIONS, LabelledSet, index_set, load_set, score
from retriever.models.identity import DEFAULT_MODEL

OURS = {"fast": {}, "precise": {"strategy": "precise"}, "without_intents": {"intents": "without_intents"}}
SYSTEMS = [*OURS, "haystack", "haystack_int8"]
COLUMNS = ["nDCG@10", "Recall@5", "evidence@4000", "evidence@16000", "evidence_page", "median_ms"]


def with_blind_titles(dataset: LabelledSet) -> LabelledSet:
    """The set as a folder of files would hold it: each title opens its text, and the name says nothing."""
    openings = {row.id: f"{row.title}\n" for row in dataset.documents if row.title and row.text is not None}
    documents = [
        row.model_copy(update={"title": _file_name(row.id), "text": openings[row.id] + (row.text or "")})
        if row.id in openings
        else row
        for row in dataset.documents
    ]
    questions = []
    for question in dataset.questions:
        shifts = [(span, len(openings.get(span.doc, ""))) for span in question.spans]
        spans = [span.model_copy(update={"start": span.start + by, "end": span.end + by}) for span, by in shifts]
        questions.append(question.model_copy(update={"spans": spans}))
    return LabelledSet(f"{dataset.name}-blind", documents, questions)


def _file_name(document_id: str) -> str:
    return f"scan_{sha256(document_id.encode()).hexdigest()[:8]}.txt"


def searches(dataset: LabelledSet, systems: list[str], model: str) -> Iterator[tuple[str, Callable[[str], Any]]]:
    if ours := [system for system in systems if system in OURS]:
        from retriever import Retriever

        with closing(Retriever(collection=dataset.collection, model=model)) as retriever:
            index_set(retriever, dataset)
            for system in ours:
                yield system, partial(retriever.search, **SCORING_OPTIONS, **OURS[system])
    for system in (system for system in systems if system not in OURS):
        from peers.with_haystack import scorable_search

        yield system, scorable_search(dataset, model, int8=system == "haystack_int8")


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main(
    folders: Annotated[list[Path], typer.Argument(help="The labelled sets.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Run only this one of {', '.join(SYSTEMS)}.")] = None,
    model: Annotated[str, typer.Option(help="The embedding model, for both sides.")] = DEFAULT_MODEL,
    blind_titles: Annotated[bool, typer.Option(help="Move titles into the text; name documents like scans.")] = False,
    limit: Annotated[int | None, typer.Option(min=1, help="A seeded sample of this many questions a set.")] = None,
) -> None:
    """Score our configurations and Haystack on each set. Indexes are kept, and reused by the next run."""
    if not set(only or ()) <= set(SYSTEMS):
        raise typer.BadParameter(f"choose from {', '.join(SYSTEMS)}", param_hint="--only")
    datasets = [load_set(folder) for folder in folders]
    print_row("set", "system", "questions", *COLUMNS)
    print_row("---", "---", *["---:"] * (len(COLUMNS) + 1))
    for dataset in datasets:
        if blind_titles:
            dataset = with_blind_titles(dataset)
        if model != DEFAULT_MODEL:
            dataset = replace(dataset, name=f"{dataset.name}-{Path(model).name}")
        for system, search in searches(dataset, only or SYSTEMS[:-1], model):
            scores = score(dataset, search, limit)
            cells = (f"{scores[column]:.1f}" if column in scores else "" for column in COLUMNS)
            print_row(dataset.name, system, scores["questions"], *cells)


if __name__ == "__main__":
    typer.run(main)
