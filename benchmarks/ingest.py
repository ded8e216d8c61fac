"""How fast each runtime of the default model ingests a set. sentence-transformers takes a GPU if there is one."""

import os
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from retriever import Retriever
from retriever.errors import InputError
from retriever.evaluation import load_set
from retriever.evaluation.indexing import text_documents


def main(
    folder: Annotated[Path, typer.Argument(help="A set that holds its texts.")],
    documents: Annotated[int | None, typer.Option(min=2, help="Only this many.")] = None,
    runtimes: Annotated[list[str] | None, typer.Option("--runtime", help="Only this model_runtime.")] = None,
) -> None:
    """Time `add`, from text to searchable."""
    dataset = load_set(folder)
    first, *rest = text_documents(replace(dataset, documents=dataset.documents[:documents]))
    for runtime in runtimes or ("auto", "sentence-transformers"):
        with Retriever(f"benchmark-ingest-{os.getpid()}", model_runtime=runtime) as retriever:
            try:
                retriever.add([first])  # loads the model and creates the index
                started = time.perf_counter()
                report = retriever.add(rest)
                seconds = time.perf_counter() - started
            finally:
                retriever.drop()
        if report.failed:
            raise InputError(f"{report.failed[0].name} was not indexed: {report.failed[0].reason}")
        print(f"{runtime}: {report.added:,} documents in {seconds:.1f} s, {report.added / seconds:.0f} a second")


if __name__ == "__main__":
    typer.run(main)
