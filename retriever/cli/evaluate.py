"""`retriever eval`: score search options on labelled questions."""

import json
import re
from collections import Counter
from contextlib import closing, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from retriever.errors import InputError

if TYPE_CHECKING:
    from retriever import Retriever
    from retriever.evaluation import LabelledSet
    from retriever.results import Result

SHOWN_WARNINGS = 3


@dataclass
class Run:
    options: dict[str, Any]
    scores: dict[str, float]
    warnings: dict[str, int]  # how many questions brought each


def evaluate(
    folder: Annotated[Path, typer.Argument(help="Holds corpus.jsonl and queries.jsonl, in our layout or BEIR's.")],
    options: Annotated[str, typer.Option(help="Search options, as 'name=value,…' or a JSON object.")] = "",
    against: Annotated[str | None, typer.Option(help="Other options to compare with. '' is the defaults.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Ask a seeded sample of this many questions.")] = None,
    collection: Annotated[
        str | None, typer.Option("--collection", "-c", help="Index and search here, not in the set's own collection.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score search options on labelled questions, or compare two configurations."""
    from retriever import Retriever
    from retriever.evaluation import SCORING_OPTIONS, index_set, load_set
    from retriever.evaluation.scoring import metrics_library

    metrics_library()  # so that a missing extra shows before the indexing, not after
    configurations = [SCORING_OPTIONS | parse_options(text) for text in (options, against) if text is not None]
    dataset = load_set(folder)
    with closing(Retriever(collection=collection or dataset.collection)) as retriever:
        typer.echo(f"Indexing {len(dataset.documents):,} documents in the collection {retriever.collection}.", err=True)
        index_set(retriever, dataset)
        runs = [_run(retriever, dataset, configuration, limit) for configuration in configurations]
    if as_json:
        report = {"set": dataset.name, "collection": retriever.collection, "runs": [asdict(run) for run in runs]}
        typer.echo(json.dumps(report, indent=2))
    else:
        _print_runs(runs)


def parse_options(text: str) -> dict[str, Any]:
    """Read and check `name=value,…` or a JSON object. A comma parts two options only where `name=` follows it."""
    from retriever.options import SearchOptions, validated

    if text.lstrip().startswith("{"):
        try:
            options = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"The options are not valid JSON: {error}.") from None
    else:
        options = dict(_parse_option(pair) for pair in re.split(r",(?=\s*\w+\s*=)", text) if pair.strip())
    checked = validated(SearchOptions, options)
    return checked.model_dump(mode="json", include=set(options))


def _parse_option(pair: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in pair.partition("="))
    if not equals:
        raise InputError(f"Cannot read the option {name!r}. Write name=value, as in strategy=precise,top_k=20.")
    # The options' own types read numbers and switches. Quotes stay, as they make a phrase in a filter.
    if value.startswith(("[", "{")) or value in ("null", "true", "false"):
        with suppress(ValueError, RecursionError):
            return name, json.loads(value)
    return name, value


def _run(retriever: "Retriever", dataset: "LabelledSet", options: dict[str, Any], limit: int | None) -> Run:
    from retriever.evaluation import score

    warnings: Counter[str] = Counter()

    def search(question: str) -> "Result":
        result = retriever.search(question, **options)
        warnings.update(set(result.warnings))
        return result

    scores = score(dataset, search, limit)
    return Run(options, scores, dict(warnings.most_common()))


def _print_runs(runs: list[Run]) -> None:
    from rich.console import Console
    from rich.table import Table

    first = runs[0].scores
    table = Table("measure", caption=f"{first['questions']} questions", box=None)
    for run in runs:
        table.add_column("\n".join(f"{name}={value}" for name, value in run.options.items()), justify="right")
    if len(runs) == 2:
        table.add_column("difference", justify="right")
    for measure in (name for name in first if name != "questions"):
        cells = [f"{run.scores[measure]:.1f}" for run in runs]
        table.add_row(measure, *cells, *(f"{other.scores[measure] - first[measure]:+.1f}" for other in runs[1:]))
    Console(markup=False, emoji=False).print(table)
    for flag, run in zip(("--options", "--against"), runs, strict=False):
        for warning, count in list(run.warnings.items())[:SHOWN_WARNINGS]:
            typer.echo(f"Warning on {count} of the questions with {flag}: {warning}", err=True)
