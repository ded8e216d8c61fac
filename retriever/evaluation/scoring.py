"""Score a search function against a set's labels."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean, median
from typing import Any, NamedTuple, Protocol

from retriever.errors import InputError, missing_extra
from retriever.evaluation.sets import LabelledSet, Question

# Ten documents can take many more than ten paragraphs. The first hits are the same at any top_k.
SCORING_OPTIONS: dict[str, Any] = {"top_k": 50}
RANKING_MEASURES = {"nDCG@10": "ndcg_cut_10", "Recall@5": "recall_5"}
CHARACTER_BUDGETS = (4_000, 16_000)


class Scorable(Protocol):
    """Hits have a `document_id`; sections also have `start`, `end` and `pages`. Both are in rank order."""

    @property
    def hits(self) -> Sequence[Any]: ...

    @property
    def sections(self) -> Sequence[Any]: ...


class Passage(NamedTuple):
    document_id: str
    start: int
    end: int
    pages: Sequence[int]


def score(dataset: LabelledSet, search: Callable[[str], Scorable], limit: int | None = None) -> dict[str, float]:
    """Ask each question, or a seeded sample of `limit`, and return the measures that the labels allow.

    A measure is a percentage: the mean over the questions that have its kind of label.
    """
    questions = dataset.sample(limit)
    judge = _ranking_judge(questions)
    set_ids = {dataset.stored_id(document): document.id for document in dataset.documents if document.file}
    values: defaultdict[str, list[float]] = defaultdict(list)
    seconds = []
    for question in questions:
        started = time.perf_counter()
        result = search(question.text)
        seconds.append(time.perf_counter() - started)
        ranking = list(dict.fromkeys(set_ids.get(hit.document_id, hit.document_id) for hit in result.hits))
        passages = [
            Passage(set_ids.get(section.document_id, section.document_id), section.start, section.end, section.pages)
            for section in result.sections
        ]
        for measure, value in (judge(question, ranking) | _evidence_measures(question, passages)).items():
            values[measure].append(value)
    measures = {measure: 100 * fmean(shares) for measure, shares in values.items()}
    return {**measures, "median_ms": 1000 * median(seconds), "questions": len(questions)}


def metrics_library() -> Any:
    try:
        import pytrec_eval
    except ImportError as error:
        raise InputError(missing_extra("Scoring a labelled set", "eval")) from error
    return pytrec_eval


def _ranking_judge(questions: list[Question]) -> Callable[[Question, list[str]], dict[str, float]]:
    grades = {q.id: q.relevant for q in questions if any(grade > 0 for grade in q.relevant.values())}
    evaluator = metrics_library().RelevanceEvaluator(grades, set(RANKING_MEASURES.values()))

    def judge(question: Question, ranking: list[str]) -> dict[str, float]:
        if question.id not in grades:
            return {}
        if not ranking:
            return dict.fromkeys(RANKING_MEASURES, 0.0)
        run = {document: -float(rank) for rank, document in enumerate(ranking)}
        judged = evaluator.evaluate({question.id: run})[question.id]
        return {measure: judged[trec_name] for measure, trec_name in RANKING_MEASURES.items()}

    return judge


def _evidence_measures(question: Question, passages: list[Passage]) -> dict[str, float]:
    measures = {}
    if question.spans:
        evidence = [(span.doc, span.start, span.end) for span in question.spans]
        for budget in CHARACTER_BUDGETS:
            read = _first_characters(passages, budget)
            shared = _length(evidence) + _length(read) - _length(evidence + read)
            measures[f"evidence@{budget}"] = shared / _length(evidence)
    if question.pages:
        shown = {(passage.document_id, page) for passage in passages for page in passage.pages or ()}
        measures["evidence_page"] = float(any((page.doc, page.page) in shown for page in question.pages))
    return measures


def _first_characters(passages: list[Passage], budget: int) -> list[tuple[str, int, int]]:
    ranges = []
    for passage in passages:
        taken = min(passage.end - passage.start, budget)
        ranges.append((passage.document_id, passage.start, passage.start + taken))
        budget -= taken
    return ranges


def _length(ranges: Iterable[tuple[str, int, int]]) -> int:
    """The number of characters in the union of (document, start, end) ranges."""
    counted_to: defaultdict[str, int] = defaultdict(int)
    total = 0
    for document, start, end in sorted(ranges):
        total += max(0, end - max(start, counted_to[document]))
        counted_to[document] = max(end, counted_to[document])
    return total
