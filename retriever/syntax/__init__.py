"""The query syntax: text → a tree that knows nothing of OpenSearch → a filter."""

from retriever.syntax.literals import quote
from retriever.syntax.parser import parse, parse_profiles, parse_question
from retriever.syntax.text_queries import ranking_query
from retriever.syntax.translation import translate
from retriever.syntax.tree import (
    Node,
    Profile,
    Question,
    conditions,
    facets_only,
    label_names,
    label_values,
    negated_labels,
    paragraph_level,
)

__all__ = [
    "Node",
    "Profile",
    "Question",
    "conditions",
    "facets_only",
    "label_names",
    "label_values",
    "negated_labels",
    "paragraph_level",
    "parse",
    "parse_profiles",
    "parse_question",
    "quote",
    "ranking_query",
    "translate",
]
