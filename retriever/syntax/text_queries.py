"""Words and phrases as OpenSearch queries: to filter, and to rank."""

import re
import unicodedata
from typing import Any

from retriever.syntax.tree import Builtin, Question, Text

Query = dict[str, Any]

TEXT_FIELDS = {Builtin.WORDS: "words", Builtin.TITLE: "title", Builtin.BODY: "text"}

_PHRASE_COMPLETIONS = 1_000
_RANKED_SPELLINGS = 10
# KX-4417 scores by its parts, and again as a whole.
_CODE = re.compile(r"\w[-./@]+\w")


def either(queries: list[Query]) -> Query:
    return queries[0] if len(queries) == 1 else {"bool": {"should": queries, "minimum_should_match": 1}}


def text_query(term: Text, ranked: bool = False) -> Query:
    """A word that the analyzer splits, such as KX-4417 or 预算案, has to match as a phrase."""
    field = TEXT_FIELDS[term.field]
    if term.prefix:
        return _prefix_query(field, term.text)
    if not term.distance:
        return {"match_phrase": {field: term.text}}
    if term.phrase:
        return {"match_phrase": {field: {"query": term.text, "slop": term.distance}}}
    # A filter needs every near spelling; ranking only the nearest.
    spellings = {"max_expansions": _RANKED_SPELLINGS} if ranked else {"fuzzy_rewrite": "constant_score"}
    return {"match": {field: {"query": term.text, "fuzziness": term.distance, "operator": "and", **spellings}}}


def ranking_query(question: Question) -> Query | None:
    """Scores paragraphs by the question's words, or None if it has none."""
    plain = [term.text for term in question.terms if term.plain]
    queries: list[Query] = [{"match": {"words": " ".join(plain)}}] if plain else []
    for term in question.terms:
        if not term.plain or _CODE.search(term.text):
            query = text_query(term, ranked=True)
            queries.append(query if term.boost == 1 else {"bool": {"must": [query], "boost": term.boost}})
    return either(queries) if queries else None


def _prefix_query(field: str, text: str) -> Query:
    start = "".join(
        letter for letter in unicodedata.normalize("NFKD", text.lower()) if not unicodedata.combining(letter)
    )
    if not (start.isascii() and start.isalnum()):
        return {"match_phrase_prefix": {field: {"query": text, "max_expansions": _PHRASE_COMPLETIONS}}}
    # "Terminat" is a prefix of the word as it is spelled, but not of its stem "termin".
    return either(
        [{"prefix": {f"{field}.spelled": start}}, {"prefix": {field: start}}, {"match_phrase": {field: text}}]
    )
