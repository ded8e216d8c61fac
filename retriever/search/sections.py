"""Turns ranked candidates into sections: contiguous, inside one document, disjoint, and within the budget."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from statistics import fmean

from retriever.documents import DocumentInfo, Paragraph
from retriever.options import SearchOptions
from retriever.results import BudgetWarning, Section
from retriever.search.candidates import Candidate, Place
from retriever.search.fetch import Fetched
from retriever.search.request import Request
from retriever.search.selection import select

# Neighbours' lengths are unknown until they are fetched, so a little more is asked for than will fit.
_SPARE = 1.15


def plan_windows(candidates: list[Candidate], options: SearchOptions) -> list[Place]:
    """The places to fetch: every hit, and what the sections are likely to take."""
    hits = [hit.place for hit in candidates[: options.top_k]]
    if not (hits and options.expand):
        return hits
    known = {candidate.place: candidate.tokens for candidate in candidates}
    usual = max(1, round(fmean(known.values())))
    spans = select(candidates, options, options.max_tokens * _SPARE + usual, lambda place: known.get(place, usual))
    return [*hits, *(place for span in spans for place in span.places)]


def build_sections(request: Request, candidates: list[Candidate], fetched: Fetched) -> list[Section]:
    options, count_tokens, warn = request.options, request.count_tokens, request.warn

    @cache
    def cost(place: Place) -> int | None:
        if not (paragraph := fetched.paragraphs.get(place)):
            return None
        return count_tokens(paragraph.gap + paragraph.text) if request.own_tokenizer else paragraph.tokens

    hits = candidates[: options.top_k]
    spans = select(candidates, options, options.max_tokens, cost)
    budget = f"max_tokens ({options.max_tokens})"
    if hits and not spans:
        warn(BudgetWarning(f"The best paragraph was cut to fit {budget}. Raise it to see the rest."))
        paragraph = _opening(fetched.paragraphs[hits[0].place], options.max_tokens, count_tokens)
        section = _section(fetched.documents[hits[0].version], [paragraph], hits[0], hits[0].score, 1)
        return [section] if section.content else []
    if left_out := len({hit.place for hit in hits}.difference(*(span.places for span in spans))):
        warn(BudgetWarning(f"{left_out} of the {len(hits)} hits did not fit {budget}. Raise it to read them."))
    return [
        _section(
            fetched.documents[span.best.version],
            [fetched.paragraphs[at] for at in span.places],
            span.best,
            span.score,
            rank,
        )
        for rank, span in enumerate(spans, 1)
    ]


def _opening(paragraph: Paragraph, budget: int, count_tokens: Callable[[str], int]) -> Paragraph:
    text = paragraph.text
    length = bisect_left(range(1, len(text) + 1), True, key=lambda end: count_tokens(text[:end]) > budget)
    return replace(paragraph, text=text[:length], end=paragraph.start + length)


def _section(document: DocumentInfo, paragraphs: list[Paragraph], best: Candidate, score: float, rank: int) -> Section:
    first, centre = paragraphs[0], paragraphs[best.offset - paragraphs[0].offset]
    pages = {page for one in paragraphs if one.page for page in range(one.page, (one.last_page or one.page) + 1)}
    return Section(
        document_id=document.id,
        title=document.title,
        source=document.source,
        heading=centre.heading,
        content=first.text + "".join(paragraph.gap + paragraph.text for paragraph in paragraphs[1:]),
        start=first.start,
        end=paragraphs[-1].end,
        pages=sorted(pages),
        chunk_ids=[paragraph.chunk_id for paragraph in paragraphs],
        rank=rank,
        score=score,
        best_chunk_id=centre.chunk_id,
        offset=first.offset,
        tokens=sum(paragraph.tokens for paragraph in paragraphs),
    )
