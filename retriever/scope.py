"""What one view may see and write. No request can loosen or shift it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from retriever.cluster import catalog
from retriever.cluster.index import Index
from retriever.cluster.stored import all_of, key_of, one_of
from retriever.documents import DocumentInfo
from retriever.errors import InputError, QuerySyntaxError
from retriever.labels import fold
from retriever.syntax import Node, negated_labels, paragraph_level, parse, translate

Allow = Callable[[DocumentInfo], bool]


@dataclass(frozen=True)
class Scope:
    filters: tuple[Node, ...] = ()
    callbacks: tuple[Allow, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.filters or self.callbacks)

    def narrowed(self, text: str | None, allow: Allow | None = None) -> "Scope":
        filters = () if text is None else (_read(text),)
        return Scope(self.filters + filters, self.callbacks + ((allow,) if allow else ()))

    def bind(self, index: Index, declared_labels: list[str]) -> Index:
        """`index` as this scope sees it, by the real clock."""
        if not self:
            return index
        negated = {name for node in self.filters for name in negated_labels(node)} - set(map(fold, declared_labels))
        if unknown := negated - catalog.known_labels(index, negated):
            raise InputError(
                f"The scope negates the label {min(unknown)!r}, which no document has, so it would hide nothing. "
                "Check its spelling, or list it in the declared_labels setting."
            )
        scoped = replace(index, scope=all_of(*(translate(node, datetime.now(UTC), UTC) for node in self.filters)))
        if not self.callbacks:
            return scoped
        # As a filter, the callbacks' verdict binds counts, look-ups and hops just as it binds hits.
        allowed = [info for info in catalog.documents(scoped, None) if all(allow(info) for allow in self.callbacks)]
        return replace(index, scope=all_of(scoped.scope, one_of("key", [key_of(info.id) for info in allowed])))


def _read(text: str) -> Node:
    if not isinstance(text, str):
        raise InputError(f"A scope is a filter in the query syntax, not a {type(text).__name__}.")
    node = parse(text)
    if node is None:
        raise QuerySyntaxError("The scope is blank, so it would hide nothing. Give a filter, or None for no scope.")
    if paragraph_level(node):
        raise QuerySyntaxError(
            "A scope tests whole documents: labels, datasource_name, $item_id, $title, $size and the dates. "
            "Put words, $body, $offset, $page and entity in the filter."
        )
    return node
