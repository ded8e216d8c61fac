"""Read a labelled set from a folder, in our layout or BEIR's."""

import gzip
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from retriever.errors import InputError
from retriever.evaluation.sets import CorpusDocument, LabelledSet, Question

RowT = TypeVar("RowT", CorpusDocument, Question)


def load_set(folder: str | Path) -> LabelledSet:
    """Read `corpus.jsonl` and `queries.jsonl`, gzipped or not, and BEIR's `qrels/` where there is one.

    Questions that have no answer in the corpus (adversarial or unlabelled ones) are left out.
    """
    folder = Path(folder).expanduser().resolve()
    documents = [_locate_file(row, folder) for row in _read_rows(_find(folder, "corpus"), CorpusDocument)]
    questions = [row for row in _read_rows(_find(folder, "queries"), Question) if row.type != "adversarial"]
    if (folder / "qrels").is_dir():
        # Not checked against the corpus: published BEIR sets judge a few documents that they do not hold.
        grades = _read_qrels(_choose_split(folder / "qrels"))
        questions = [question.model_copy(update={"relevant": grades[question.id]}) for question in questions]
    else:
        _check_evidence(questions, documents)
    questions = [question for question in questions if question.documents]
    if not questions:
        raise InputError(
            f"No question in {folder} is labelled. Give each one relevant documents, spans or pages, "
            "or list its id in qrels/test.tsv."
        )
    return LabelledSet(folder.name, documents, questions)


def _find(folder: Path, stem: str) -> Path:
    for path in (folder / f"{stem}.jsonl", folder / f"{stem}.jsonl.gz"):
        if path.is_file():
            return path
    raise InputError(f"There is no {stem}.jsonl or {stem}.jsonl.gz in {folder}. Name a labelled set's folder.")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as lines:
            yield from ((number, line) for number, line in enumerate(lines, 1) if line.strip())
    except (OSError, EOFError, zlib.error, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. It must be UTF-8 text, gzipped if named .gz.") from error


def _read_rows(path: Path, row_type: type[RowT]) -> list[RowT]:
    rows = []
    for number, line in _lines(path):
        try:
            rows.append(row_type.model_validate_json(line))
        except ValidationError as error:
            fault = error.errors()[0]
            field = ".".join(map(str, fault["loc"])) or "the row"
            raise InputError(f"{path}, line {number}: fix {field}. {fault['msg']}.") from error
    for row_id, count in Counter(row.id for row in rows).items():
        if count > 1:
            raise InputError(f"{path} has {count} rows with the id {row_id!r}. Give each row its own id.")
    return rows


def _locate_file(document: CorpusDocument, folder: Path) -> CorpusDocument:
    if document.file is None:
        return document
    path = (folder / document.file).resolve()
    if not path.is_file():
        raise InputError(f"Document {document.id!r} names {path}, which is no file. Paths start at the set's folder.")
    return document.model_copy(update={"file": path})


def _choose_split(qrels: Path) -> Path:
    for split in ("test", "dev", "train"):
        if (qrels / f"{split}.tsv").is_file():
            return qrels / f"{split}.tsv"
    tables = list(qrels.glob("*.tsv"))
    if len(tables) != 1:
        raise InputError(f"Cannot tell which judgements in {qrels} to use. Name the file test.tsv.")
    return tables[0]


def _read_qrels(path: Path) -> defaultdict[str, dict[str, int]]:
    grades: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for number, line in _lines(path):
        if line.startswith("query-id"):
            continue
        try:
            question, document, grade = line.split("\t")
            grades[question][document] = int(grade)
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: expected query-id, corpus-id and a whole score, separated by tabs."
            ) from error
    return grades


def _check_evidence(questions: list[Question], documents: list[CorpusDocument]) -> None:
    """A label that points nowhere would pass for a miss of the search."""
    texts = {document.id: document.text for document in documents}
    for question in questions:
        if unknown := sorted(name for name in question.documents if name not in texts):
            raise InputError(f"Question {question.id!r} names {unknown[0]!r}, which is not in the corpus. Fix the id.")
        for span in question.spans:
            text = texts[span.doc]
            if text is not None and span.end > len(text):
                raise InputError(
                    f"Question {question.id!r} has a span that ends at {span.end}, but {span.doc!r} has "
                    f"{len(text)} characters. Count characters, not bytes."
                )
