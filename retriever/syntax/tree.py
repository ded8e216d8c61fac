"""A parsed query. Nothing here knows of OpenSearch."""

import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum


class Builtin(Enum):
    WORDS = "a bare word"
    TITLE = "$title"
    BODY = "$body"
    SOURCE = "datasource_name"
    ID = "$item_id"
    CREATED = "$item_created_at"
    MODIFIED = "$modified_at"
    OFFSET = "$offset"
    PAGE = "$page"
    SIZE = "$size"
    ENTITY = "entity"


Field = Builtin | str  # A text is a label's folded name.


@dataclass(frozen=True)
class Text:
    """A word or a phrase. `distance` counts edits to a word, or moves within a phrase."""

    field: Builtin
    text: str
    phrase: bool = False
    prefix: bool = False
    distance: int = 0
    boost: float = 1.0

    @property
    def plain(self) -> bool:
        return not (self.phrase or self.prefix or self.distance) and self.boost == 1


@dataclass(frozen=True)
class OneOf:
    field: Field
    values: tuple[str, ...]


@dataclass(frozen=True)
class Prefix:
    field: Field
    text: str


@dataclass(frozen=True)
class Exists:
    field: Field


@dataclass(frozen=True)
class Comparison:
    """`value` is a number, or a date as it was written: what `now-7d` means is not known yet."""

    field: Field
    operator: str
    value: Decimal | str
    column: int = dataclasses.field(default=1, compare=False)


@dataclass(frozen=True)
class Entity:
    """One entity that has any of `types`, if there are some, and `name`, if there is one."""

    types: tuple[str, ...] = ()
    name: str | None = None
    prefix: bool = False
    field: Builtin = Builtin.ENTITY


@dataclass(frozen=True)
class Not:
    part: "Node"


@dataclass(frozen=True)
class And:
    parts: tuple["Node", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Node", ...]


Leaf = Text | OneOf | Prefix | Exists | Comparison | Entity
Node = Leaf | Not | And | Or


@dataclass(frozen=True)
class Profile:
    name: str
    arguments: dict[str, str]


@dataclass(frozen=True)
class Question:
    """A question in the syntax: `terms` rank, and `words` are the same as plain text."""

    words: str
    filter: Node | None
    profiles: list[Profile]
    terms: tuple[Text, ...] = ()


def any_of(nodes: Iterable[Node]) -> Node:
    """The values of one field become one clause, so that a scope can list thousands of groups."""
    values: dict[Field, list[str]] = {}
    others = []
    for node in nodes:
        for part in node.parts if isinstance(node, Or) else [node]:
            if isinstance(part, OneOf):
                values.setdefault(part.field, []).extend(part.values)
            else:
                others.append(part)
    parts = (*(OneOf(name, tuple(dict.fromkeys(listed))) for name, listed in values.items()), *others)
    return parts[0] if len(parts) == 1 else Or(parts)


def all_of(nodes: Iterable[Node]) -> Node:
    """The exclusions become one, for the same reason."""
    parts = [part for node in nodes for part in (node.parts if isinstance(node, And) else [node])]
    excluded = [part.part for part in parts if isinstance(part, Not)]
    parts = [part for part in parts if not isinstance(part, Not)]
    if excluded:
        parts.append(Not(any_of(excluded)))
    return parts[0] if len(parts) == 1 else And(tuple(parts))


def leaves(node: Node | None, negated: bool = False) -> Iterator[tuple[Leaf, bool]]:
    """Every clause, and whether it stands under a negation."""
    if isinstance(node, Not):
        yield from leaves(node.part, True)
    elif isinstance(node, And | Or):
        for part in node.parts:
            yield from leaves(part, negated)
    elif node is not None:
        yield node, negated


def label_names(node: Node | None) -> set[str]:
    return {leaf.field for leaf, _ in leaves(node) if isinstance(leaf.field, str)}


def label_values(node: Node | None) -> dict[str, list[str]]:
    """The values that it asks for, by label."""
    values: dict[str, list[str]] = {}
    for leaf, negated in leaves(node):
        if isinstance(leaf, OneOf) and not negated:
            values.setdefault(leaf.field if isinstance(leaf.field, str) else leaf.field.value, []).extend(leaf.values)
    return values


def negated_labels(node: Node | None) -> set[str]:
    return {leaf.field for leaf, negated in leaves(node) if negated and isinstance(leaf.field, str)}


def paragraph_level(node: Node | None) -> bool:
    """Whether two paragraphs of one document can differ under this filter."""
    varying = {Builtin.WORDS, Builtin.BODY, Builtin.OFFSET, Builtin.PAGE, Builtin.ENTITY}
    return any(leaf.field in varying for leaf, _ in leaves(node))


def conditions(node: Node | None, on_paragraphs: bool) -> list[Node]:
    """Of the parts that must all hold, those that test paragraphs, or those that a whole document meets or fails."""
    if isinstance(node, And):
        return [condition for part in node.parts for condition in conditions(part, on_paragraphs)]
    return [node] if node and paragraph_level(node) == on_paragraphs else []


def facets_only(node: Node | None) -> bool:
    return all(isinstance(leaf.field, str) or leaf.field is Builtin.SOURCE for leaf, _ in leaves(node))
