"""Lark's parse tree becomes ours. What standing side by side means is decided here."""

import re
from dataclasses import dataclass, replace
from typing import Any

from retriever.errors import QuerySyntaxError
from retriever.syntax.clauses import read_clause, read_entity, read_field
from retriever.syntax.grammar import syntax_error
from retriever.syntax.literals import MAX_BOOST, Literal, column_of, read_boost, read_literal
from retriever.syntax.tree import And, Builtin, Entity, Field, Node, Not, Or, Text, all_of, any_of, leaves

MAX_DEPTH = 32

Branch = Any  # A lark.Tree; naming the class would import Lark.

_OPERATOR_LOOKALIKES = {"and": "AND", "&&": "AND", "&": "AND", "or": "OR", "||": "OR", "|": "OR"}
_NEGATION_LOOKALIKES = {"not": "NOT", "!": "NOT", "-": "NOT"}


@dataclass(frozen=True)
class Place:
    """Where a branch stands. `field` is what a bare value there is tested against."""

    field: Field = Builtin.WORDS
    entity_key: str = "name"
    depth: int = 0
    negated: bool = False
    boost: float = 1.0


class Builder:
    """Builds one query. `strict` is for filters, where a bare word must look like a word."""

    def __init__(self, strict: bool) -> None:
        self.strict = strict
        self.terms: list[Text] = []

    def build(self, branch: Branch, place: Place) -> Node:
        if place.depth > MAX_DEPTH:
            raise _error("The query is nested too deeply", branch, f"The limit is {MAX_DEPTH} levels.")
        visit = getattr(self, f"_visit_{branch.data}")
        return visit(branch, replace(place, depth=place.depth + 1))

    def side_by_side(self, branches: list[Branch], place: Place) -> tuple[list[Node], list[Node]]:
        """The clauses that must all hold, and the bare ones of which one must. Beside a +word, those only rank."""
        _check_operators(branches)
        required, alternatives, has_required_word = [], [], False
        for branch in branches:
            node = self.build(branch, place)
            bare = _is_bare(branch) and not all(negated for _, negated in leaves(node))
            if bare and branch.data not in ("required", "negated"):
                alternatives.append(node)
            else:
                required.append(node)
                has_required_word |= bare
        return required, [] if has_required_word else alternatives

    def _visit_sequence(self, branch: Branch, place: Place) -> Node:
        required, alternatives = self.side_by_side(branch.children, place)
        return _conjunction([*required, any_of(alternatives)] if alternatives else required, place)

    def _visit_either(self, branch: Branch, place: Place) -> Node:
        return any_of([self.build(child, place) for child in branch.children])

    def _visit_both(self, branch: Branch, place: Place) -> Node:
        return _conjunction([self.build(child, place) for child in branch.children], place)

    def _visit_negated(self, branch: Branch, place: Place) -> Node:
        return Not(self.build(branch.children[0], replace(place, negated=not place.negated)))

    def _visit_required(self, branch: Branch, place: Place) -> Node:
        return self.build(branch.children[0], place)

    def _visit_boosted(self, branch: Branch, place: Place) -> Node:
        group, mark = branch.children
        return self.build(group, replace(place, boost=place.boost * read_boost(mark[1:], column_of(mark))))

    def _visit_bare(self, branch: Branch, place: Place) -> Node:
        value = read_literal(branch.children[0])
        if not value.quoted and value.text in ("AND", "OR"):
            raise value.error(f"Unexpected {value.text}", "Expected a clause before it. Quote it to search for it.")
        if self.strict and place.field is Builtin.WORDS:
            _check_word(value)
        node = _leaf(place, ":", value)
        if isinstance(node, Text) and node.field is Builtin.WORDS and not place.negated:
            self.terms.append(replace(node, boost=min(node.boost * place.boost, MAX_BOOST)))
        return node

    def _visit_compared(self, branch: Branch, place: Place) -> Node:
        operator, value = branch.children
        return _leaf(place, operator.lstrip(":"), read_literal(value))

    def _visit_field(self, branch: Branch, place: Place) -> Node:
        name, operator, value = branch.children
        inside = _enter_field(read_literal(name), place)
        spaced = value.start_pos > operator.end_pos
        if spaced and re.match(r"(AND|OR|NOT)$|[-+$]*[^\W\d][\w.-]*(:(?!//)|[<>])", value):
            raise syntax_error(f"No value for {name[:40]}", column_of(value), "Give one, in quotes if need be.")
        return _leaf(inside, operator.lstrip(":") or ":", read_literal(value))

    def _visit_field_group(self, branch: Branch, place: Place) -> Node:
        name, _, group, *_ = branch.children
        return self.build(group, _enter_field(read_literal(name), place))

    def _visit_entity(self, branch: Branch, place: Place) -> Node:
        return self.build(branch.children[0], replace(place, field=Builtin.ENTITY))

    def _visit_inline_profile(self, branch: Branch, place: Place) -> Node:
        raise _error("Misplaced profile", branch, "It belongs in a question, outside any group, and not in a filter.")


def _error(problem: str, branch: Branch, advice: str) -> QuerySyntaxError:
    while hasattr(branch, "children"):
        branch = branch.children[0]
    return syntax_error(problem, column_of(branch), advice)


def _leaf(place: Place, operator: str, value: Literal) -> Node:
    if place.field is Builtin.ENTITY:
        return read_entity(place.entity_key, operator, value)
    return read_clause(place.field, operator, value)


def _enter_field(name: Literal, place: Place) -> Place:
    if place.field is not Builtin.ENTITY:
        return replace(place, field=read_field(name))
    if name.text.lower() not in ("name", "type"):
        raise name.error(f"Unknown entity field {name.shown}", "Expected name or type.")
    return replace(place, entity_key=name.text.lower())


def _is_bare(branch: Branch) -> bool:
    """Whether it holds only words or values, and no field clause."""
    return not any(
        part.data in ("field", "field_group", "compared", "entity") for part in branch.iter_subtrees_topdown()
    )


def _check_operators(branches: list[Branch]) -> None:
    """Read as a word, the `or` in `a:1 or a:2` would turn the filter's meaning round."""
    for index, branch in enumerate(branches[:-1]):
        word = branch.children[0].lower() if branch.data == "bare" else ""
        after_field = index > 0 and not _is_bare(branches[index - 1])
        in_values = branch.data == "bare" and branch.children[0].type == "MEMBER"
        meant = _NEGATION_LOOKALIKES.get(word) or (after_field or in_values) and _OPERATOR_LOOKALIKES.get(word)
        if meant and (in_values or not _is_bare(branches[index + 1])):
            raise _error(f"{word!r} is no operator", branch, f"Did you mean {meant}? Quote it to search for it.")


def _check_word(value: Literal) -> None:
    if value.quoted or (value.prefix and not value.text):
        return
    if "=" in value.text or value.text.startswith("!") or not re.search(r"[^\x00-/:-@\[-`{-\x7f]", value.text):
        raise value.error(f"Unexpected {value.shown}", "Write field:value, AND, OR or NOT, or put the word in quotes.")
    if value.text.lower() in {builtin.value for builtin in Builtin if builtin.value.startswith("$")}:
        raise value.error(f"No value for {value.text}", "Expected a colon or a comparison after it.")


def _conjunction(nodes: list[Node], place: Place) -> Node:
    """Inside entity:{…}, a type and a name describe the same entity."""
    if place.field is not Builtin.ENTITY:
        return all_of(nodes)
    types = next(filter(None, map(_types_only, nodes)), ())
    return all_of(_with_types(node, types) for node in nodes)


def _types_only(node: Node) -> tuple[str, ...]:
    parts = node.parts if isinstance(node, Or) else (node,)
    kinds = [part for part in parts if isinstance(part, Entity) and part.name is None]
    return tuple(name for kind in kinds for name in kind.types) if len(kinds) == len(parts) else ()


def _with_types(node: Node, types: tuple[str, ...]) -> Node:
    if isinstance(node, And | Or):
        return type(node)(tuple(_with_types(part, types) for part in node.parts))
    if isinstance(node, Not):
        return Not(_with_types(node.part, types))
    return replace(node, types=types) if isinstance(node, Entity) and not node.types else node
