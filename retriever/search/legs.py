"""Plans the legs of a search, as parameters for the templates in profiles/."""

import re
from dataclasses import dataclass, replace
from typing import Any

import orjson

from retriever.cluster.stored import Query, all_of
from retriever.mappings import identifier_pattern, question_words, splits_compounds
from retriever.search.request import Request
from retriever.search.scale import graph_candidates, is_large
from retriever.search.stages import origin_of, recency_stage, semantic_stage
from retriever.syntax import parse, ranking_query
from retriever.text import words_of

DEPTH = 50
# Short ones, hyphenated words, and years, periods and dates.
_NO_CODE = re.compile(r"(?i)..?|[a-z-]+|(fy|[qh]\d-?)?(19|20)\d\d(-?[qh]\d|[-/]\d\d(-\d\d)?)?|fy\d\d")
# A term becomes up to three of the 1,024 clauses that a request may have. Each Asian character is one.
_MOST_TERMS = 300
_TERM = re.compile(r"[^\W_\u0e00-\uffff]+|[^\s\x00-\u0dff]")
# The most that recency adds, as a share of the score. Cosine scores lie so close that they need less.
_RECENCY_WEIGHT, _WEIGHT_FOR_RECENT, _SEMANTIC_SHARE = 0.1, 0.5, 0.25


@dataclass(frozen=True, slots=True)
class Narrowing:
    """What the intents make of a search."""

    filter: Query | None = None
    remainder: str | None = None  # the question without the words that chose the documents
    recent: bool = False


@dataclass(frozen=True, slots=True)
class Leg:
    name: str
    params: dict[str, Any]
    depth: int
    weight: float = 1
    threshold: float = 0
    most_boost: float | None = None  # the most that recency multiplies a score by, if a shortlist pays


def plan_legs(request: Request, narrowing: Narrowing, depth: int = DEPTH) -> list[Leg]:
    words, mode = request.question.words, request.options.mode
    stages = [] if narrowing.filter and request.intents_bind else [(0, words, None)]
    legs = []
    for stage, text, selection in (
        *stages,
        *([(1, narrowing.remainder or words, narrowing.filter)] if narrowing.filter else []),
    ):
        plan = _Planner(request, stage, text, selection, narrowing.recent, depth)
        if not words:
            legs.append(plan.listing())
            continue
        if mode != "semantic":
            legs.append(plan.keyword())
        if mode != "keyword":
            legs.append(plan.semantic())
    if mode == "hybrid_rrf" and (codes := _codes(words)):
        # A model cannot tell KX-4417 from KX-4471, so its leg must not outvote the exact match.
        legs.append(
            _Planner(request, 0, words, None if stages else narrowing.filter, narrowing.recent, depth).exact(codes)
        )
    return legs


def _codes(question: str) -> list[str]:
    """The identifiers in a question that is about little else."""
    codes = [code for code in identifier_pattern().findall(question) if not _NO_CODE.fullmatch(code)]
    others = [word for word in words_of(identifier_pattern().sub(" ", question)) if word not in question_words()]
    return codes if len(codes) <= 4 and len(others) <= 4 else []


@dataclass(slots=True)
class _Planner:
    request: Request
    number: int
    text: str
    selection: Query | None
    recent: bool
    depth: int

    def keyword(self) -> Leg:
        leg = self._leg("keyword", self._keyword_params(), self.selection)
        if is_large(self.request.index.collection) and self._has_default_recency():
            return replace(leg, most_boost=1 + 2 * _RECENCY_WEIGHT)  # the bell and the slope
        return leg

    def exact(self, codes: list[str]) -> Leg:
        phrases = [{"match_phrase": {"words": code}} for code in codes]
        return self._leg("exact", self._keyword_params(), all_of(self.selection, *phrases))

    def listing(self) -> Leg:
        return self._leg("filter", {"listing": True}, self.selection)

    def semantic(self) -> Leg:
        request = self.request
        stage = semantic_stage(request, self.number)
        given = stage.arguments
        threshold = _threshold(request) if given.similarity_threshold is None else given.similarity_threshold
        depth = given.k or self.depth
        arguments = {
            **stage.own,
            "vector": orjson.dumps(request.vector(given.text or self.text), option=orjson.OPT_SERIALIZE_NUMPY)[
                1:-1
            ].decode(),
            "num_candidates": max(given.num_candidates or graph_candidates(request.index.collection), depth),
            "min_score": (1 + threshold) / 2 if threshold > 0 else 0,
            "exact_scoring": request.index.collection.restricted,
        }
        selection = all_of(self.selection, request.as_filter(parse(given.filter_query)))
        leg = self._leg(
            "semantic", {f"semantic_{stage.template}": arguments, "question": self.text}, selection, _SEMANTIC_SHARE
        )
        return Leg(leg.name, leg.params, depth, given.knn_boost, threshold)

    def _keyword_params(self) -> dict[str, Any]:
        question = self.request.question
        if not all(term.plain for term in question.terms):
            return {"keyword": True, "has_ranking": True, "ranking": ranking_query(question)}
        text = _within_clause_limit(self.text, self.request)
        return {
            "keyword": True,
            "question": text,
            "keep_all_words": question_words().issuperset(words_of(text)),  # "The Who" has no other words
            "no_identifiers": not identifier_pattern().search(text),
            "no_compounds": not splits_compounds(self.request.index.collection.language),
        }

    def _leg(self, kind: str, params: dict[str, Any], selection: Query | None, recency_share: float = 1) -> Leg:
        name = f"{kind}_with_intents" if self.number else kind
        params |= {"name": name, "filtered": bool(selection or self.request.filter), **self._recency(recency_share)}
        if selection:
            params |= {"narrowed": True, "narrowing": selection}
        return Leg(name, params, self.depth)

    def _has_default_recency(self) -> bool:
        """A stronger boost could nearly always lift a weak match, and an operator's template may do anything."""
        stage = recency_stage(self.request, self.number)
        if not stage or stage.template != "recency_boost" or self.request.index.profiles.replaces_built_in:
            return False
        return not self.recent and stage.arguments.weight is None and stage.arguments.query_score_mode == "multiply"

    def _recency(self, share: float) -> dict[str, Any]:
        if not (stage := recency_stage(self.request, self.number)):
            return {}
        given = stage.arguments
        usual = _WEIGHT_FOR_RECENT if self.recent else _RECENCY_WEIGHT
        weight = share * (usual if given.weight is None else given.weight)
        arguments = {
            **stage.own,
            **vars(given),
            "origin": origin_of(given, self.request),
            "weight": weight,
            "tail": weight,
        }
        return {"recency": True, "query_score_mode": given.query_score_mode, f"recency_{stage.template}": arguments}


def _within_clause_limit(text: str, request: Request) -> str:
    if len(text) <= _MOST_TERMS:
        return text
    words = [word for word in dict.fromkeys(text.lower().split()) if word not in question_words()] or text.split()[:1]
    text = " ".join(words) if len(_TERM.findall(text)) > _MOST_TERMS else text
    terms = list(_TERM.finditer(text))
    if len(terms) <= _MOST_TERMS:
        return text
    request.warn(f"The question is so long that only its first {_MOST_TERMS} terms were matched by keyword.")
    return text[: terms[_MOST_TERMS].start()]


def _threshold(request: Request) -> float:
    given = request.options.min_similarity
    if given == "auto":
        return request.index.collection.model.min_similarity
    return 0 if given is None or given == "off" else given
