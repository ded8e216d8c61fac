"""What one call of a tool may see and spend."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from retriever.cluster.index import Index
from retriever.cluster.stored import Query, all_of
from retriever.core import Retriever
from retriever.options import SearchOptions
from retriever.syntax import conditions, parse, quote, translate
from retriever.tools.names import check_source
from retriever.tools.paging import Budget, Page, Start
from retriever.tools.reply import Reply

Answer = TypeVar("Answer")


@dataclass(frozen=True, slots=True)
class Context:
    retriever: Retriever
    options: SearchOptions
    overrides: dict[str, Any]  # how the options differ from the retriever's
    max_images: int | None = None

    def given(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return self.overrides | arguments

    def options_with(self, arguments: dict[str, Any]) -> SearchOptions:
        return self.retriever.options(**self.given(arguments)) if arguments else self.options

    def within(self, scope: str) -> "Context":
        return replace(self, retriever=self.retriever.within(scope))

    def in_source(self, source_id: str | None) -> "Context":
        """As a scope, so that it can only narrow what the settings allow."""
        return self.within(f"datasource_name:{quote(source_id)}") if source_id and source_id.strip() else self

    def read(self, reader: Callable[[Index], Answer]) -> Answer:
        """Runs `reader` within the scope, the configured sources, and what the configured filter asks of documents."""
        named = self.options.sources
        where = all_of(self.filter(on_paragraphs=False), None if named is None else {"terms": {"source.folded": named}})
        return self.retriever.read(lambda index: reader(replace(index, scope=all_of(index.scope, where))))

    def filter(self, on_paragraphs: bool, text: str | None = None) -> Query | None:
        """Those conditions of a filter, by default the configured one, that test paragraphs, or those that do not."""
        node = parse((self.options.filter if text is None else text) or "")
        now, zone = self.options.moment(), self.options.filter_zone
        return all_of(*(translate(part, now, zone) for part in conditions(node, on_paragraphs)))

    def check_source(self, source_id: str | None) -> None:
        """For a call that found nothing: a mistyped source must not pass for an answer."""
        if source_id and source_id.strip():
            self.read(lambda index: check_source(index, source_id))

    @property
    def budget(self) -> Budget:
        backend = self.retriever.backend
        count = self.retriever.count_tokens or backend.embedder(backend.index().collection).budget_tokens
        return Budget(self.options.max_tokens, count)

    def fitted(self, page: Page, start: Start) -> Reply:
        return page.fitted(self.budget, start)
