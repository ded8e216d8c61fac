"""Reads a filter, a question or a list of profiles. Whatever the text, the only error is QuerySyntaxError."""

from functools import lru_cache

from retriever.errors import QuerySyntaxError
from retriever.syntax.builder import Branch, Builder, Place
from retriever.syntax.grammar import read_tree, syntax_error
from retriever.syntax.literals import column_of, read_literal
from retriever.syntax.tree import Entity, Node, OneOf, Or, Profile, Question, Text, all_of, any_of, leaves

# OpenSearch allows 1,024 clauses in a request, and a search repeats the filter in each of its legs.
MAX_CLAUSES = 200
MAX_VALUES = 10_000


@lru_cache(maxsize=256)
def parse(text: str) -> Node | None:
    """A filter's tree, or None if it is blank."""
    if not text.strip():
        return None
    node = Builder(strict=True).build(read_tree(text, "query").children[0], Place())
    _check_size([node])
    return node


def parse_question(text: str) -> Question:
    """Words rank; fields, signs, AND and NOT filter; profiles are set apart."""
    if not text.strip():
        return Question("", None, [])
    root: Branch = read_tree(text, "query").children[0]
    branches = root.children if root.data == "sequence" else [root]
    profiles = [_profile(branch.children[0]) for branch in branches if branch.data == "inline_profile"]
    builder = Builder(strict=False)
    required, alternatives = builder.side_by_side([b for b in branches if b.data != "inline_profile"], Place())
    if not all(map(_only_ranks, alternatives)):
        required.append(any_of(alternatives))
    node = all_of(required) if required else None
    _check_size([node, *(term for term in builder.terms if not term.plain)])
    return Question(" ".join(term.text for term in builder.terms), node, profiles, tuple(builder.terms))


@lru_cache(maxsize=64)
def parse_profiles(text: str) -> list[Profile]:
    """`name key:value …` or `profile:{ name key:value … }`, one for each stage, with commas between."""
    if text.isidentifier():  # as the defaults are: a search without a filter then never builds the parser
        return [Profile(text, {})]
    return [_profile(branch) for branch in read_tree(text, "profiles").children] if text.strip() else []


def _profile(branch: Branch) -> Profile:
    name, *tokens = branch.children
    arguments: dict[str, str] = {}
    for key, value in zip(tokens[::3], tokens[2::3], strict=True):
        if key in arguments:
            raise syntax_error(f"{key[:40]} is given twice", column_of(key), "Keep one.")
        arguments[str(key)] = read_literal(value).text if value.type == "QUOTED" else str(value)
    return Profile(str(name), arguments)


def _only_ranks(node: Node) -> bool:
    return all(isinstance(part, Text) for part in (node.parts if isinstance(node, Or) else [node]))


def _check_size(nodes: list[Node | None]) -> None:
    clauses = [leaf for node in nodes for leaf, _ in leaves(node)]
    count = sum(len(leaf.types) or 1 if isinstance(leaf, Entity) else 1 for leaf in clauses)
    if count > MAX_CLAUSES:
        raise QuerySyntaxError(
            f"The query has {count:,} clauses, and the limit is {MAX_CLAUSES}. A list, label:(a OR b), counts as one."
        )
    values = sum(len(leaf.values) for leaf in clauses if isinstance(leaf, OneOf))
    if values > MAX_VALUES:
        raise QuerySyntaxError(f"The query lists {values:,} values, and the limit is {MAX_VALUES:,}. List fewer.")
