"""Our speed beside Haystack, LlamaIndex and LangChain, on the same node, model and data. Prints a Markdown table."""

import random
from pathlib import Path
from typing import Annotated

import typer
from speed_rows import ROWS, Bench
from timing import TABLE_HEAD, draw_chart, table_rows

from retriever.evaluation import load_set


def main(
    folders: Annotated[list[Path], typer.Argument(help="The first set gives the corpus; all give questions.")],
    only: Annotated[list[str] | None, typer.Option(help=f"Run only this one of {', '.join(ROWS)}.")] = None,
    questions: Annotated[int, typer.Option(min=1, help="Timed questions a row.")] = 100,
    warm_up: Annotated[float, typer.Option(min=0, help="Seconds for each contestant before a row.")] = 25,
    ingest_documents: Annotated[int, typer.Option(min=1, help="The size of the ingest row.")] = 1500,
    scale: Annotated[int, typer.Option(min=2, help="Copies of the corpus in the scale row.")] = 10,
    retriever_command: Annotated[str, typer.Option(help="Ours in the process row: a base install's.")] = "retriever",
    chart: Annotated[Path | None, typer.Option(help="Draw the ratios in this SVG file.")] = None,
) -> None:
    """Time every row. The search indexes are built by the first run and reused by the next."""
    if not set(only or ()) <= set(ROWS):
        raise typer.BadParameter(f"choose from {', '.join(ROWS)}", param_hint="--only")
    datasets = [load_set(folder) for folder in folders]
    if any(row.file for row in datasets[0].documents):
        raise typer.BadParameter("the first set must hold its texts, not name files")
    unasked = sorted({question.text for dataset in datasets for question in dataset.questions})
    random.Random(0).shuffle(unasked)
    bench = Bench(datasets[0], iter(unasked), questions, warm_up, ingest_documents, scale, retriever_command)
    comparisons = []
    print(TABLE_HEAD)
    for name in only or ROWS:
        comparisons.append(ROWS[name](bench))
        print(table_rows(comparisons[-1]), flush=True)
    if chart:
        draw_chart(comparisons, chart)


if __name__ == "__main__":
    typer.run(main)
