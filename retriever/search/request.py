"""One search as it passes through the stages: what was asked, and what there is to report."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from retriever.backend import Backend
from retriever.cluster.index import Index
from retriever.cluster.stored import Query, all_of, pinned
from retriever.errors import InputError
from retriever.models.embedder import Embedder
from retriever.options import MAX_QUESTION_CHARS, SearchOptions
from retriever.syntax import Node, Question, conditions, label_names, parse, parse_question, translate

Inputs = ParamSpec("Inputs")
Output = TypeVar("Output")


class Request:
    def __init__(
        self,
        question: str,
        options: SearchOptions,
        index: Index,
        backend: Backend,
        count_tokens: Callable[[str], int] | None = None,
    ) -> None:
        self.asked = _checked(question)
        self.question = parse_question(self.asked) if options.syntax else Question(self.asked.strip(), None, [])
        self.options, self.index, self.settings = options, index, backend.settings
        self.own_tokenizer = count_tokens
        self.now = options.moment()
        self.warnings: list[str] = []
        self.stats: dict[str, Any] = {"ms": {}, "fusion": "none"}
        self.label_names: set[str] = set()  # all that the filters name
        self.pins: dict[str, str | None] = {}  # by key, the one version of a changing document that may be found
        self._backend = backend
        self._vectors: dict[str, np.ndarray] = {}
        sources = None if options.sources is None else {"terms": {"source.folded": options.sources}}
        nodes = (parse(options.filter or ""), self.question.filter)
        self._filter = all_of(*map(self.as_filter, nodes), sources)
        # The part that a document's record can answer too.
        on_documents = (part for node in nodes for part in conditions(node, on_paragraphs=False))
        self.document_filter = all_of(*map(self.as_filter, on_documents), sources)
        self.filter_labels = frozenset(self.label_names)  # without those of the intents and profiles
        # With no words to rank by, "optional" would list everything.
        self.intents_bind = options.intents == "only_with_intents" or not self.question.words
        enabled = () if options.intents == "without_intents" else options.intent_filters
        selecting = any(getattr(options, name) for name in ("facet_filter", "date_range") if name in enabled)
        if not (self.question.words or self._filter or selecting):
            raise InputError("The question is empty. Give words to look for, or a filter.")

    def as_filter(self, node: Node | None) -> Query | None:
        self.label_names |= label_names(node)
        return translate(node, self.now, self.options.filter_zone) if node else None

    def narrow(self, clause: Query | None) -> None:
        self._filter = all_of(self._filter, clause)

    @property
    def filter(self) -> Query | None:
        """The scope and the caller's filter. It belongs inside every leg, hop and window."""
        return all_of(self.index.scope, self._filter, pinned(self.pins))

    @property
    def is_filtered(self) -> bool:
        """By the caller, whatever the scope."""
        return self._filter is not None

    @cached_property
    def embedder(self) -> Embedder:
        return self._backend.embedder(self.index.collection)

    def vector(self, text: str) -> np.ndarray:
        return self.vectors([text])[0]

    def vectors(self, texts: list[str]) -> list[np.ndarray]:
        if new := [text for text in dict.fromkeys(texts) if text not in self._vectors]:
            self._vectors.update(zip(new, self.embedder.questions(new), strict=True))
        return [self._vectors[text] for text in texts]

    def count_tokens(self, text: str) -> int:
        return (self.own_tokenizer or self.embedder.budget_tokens)(text)

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def run(
        self,
        name: str,
        stage: Callable[Concatenate["Request", Inputs], Output],
        *inputs: Inputs.args,
        **named: Inputs.kwargs,
    ) -> Output:
        with self.timed(name):
            return stage(self, *inputs, **named)

    @contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        started = time.perf_counter()
        yield
        self.stats["ms"][stage] = round(self.stats["ms"].get(stage, 0) + 1000 * (time.perf_counter() - started), 2)


def _checked(question: str) -> str:
    if not isinstance(question, str):
        raise InputError(f"The question must be a string, not {type(question).__name__}.")
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(f"The question is longer than the limit of {MAX_QUESTION_CHARS:,} characters. Shorten it.")
    return question.encode(errors="replace").decode()  # a lone surrogate is no reason to refuse a question
