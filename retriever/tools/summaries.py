"""Summaries made of the documents' own paragraphs, chosen by their stored vectors. No language model is involved."""

import random
from itertools import chain, zip_longest
from typing import Annotated, Any

from pydantic import Field

from retriever.cluster import passages
from retriever.cluster.index import Index
from retriever.documents import Paragraph
from retriever.errors import InputError
from retriever.options import MAX_QUESTION_CHARS
from retriever.search.fusion import rank
from retriever.search.legs import DEPTH, plan_legs
from retriever.search.narrowing import apply_intents
from retriever.search.request import Request
from retriever.syntax import quote
from retriever.tools.clustering import clusters
from retriever.tools.context import Context
from retriever.tools.definition import MAX_NAME_CHARS, Cursor, Tool
from retriever.tools.names import find_document
from retriever.tools.paging import Page, Start
from retriever.tools.reply import Reply, as_notes, counted, paragraph_entry, quoted

# Of a longer document, a sample this large has the same few centres.
MOST_CLUSTERED = 1500
_HEAD_TOKENS = 80


@Tool
def summarize_document(
    context: Context,
    document_name: Annotated[
        str | None, Field(max_length=MAX_NAME_CHARS, description="The document's full name, with its path.")
    ] = None,
    topic: Annotated[
        str | None,
        Field(max_length=MAX_QUESTION_CHARS, description="Summarize only this. With no name, across all documents."),
    ] = None,
    cursor: Cursor = None,
) -> Reply:
    """Gives the opening and the most typical paragraphs of a document, or those on a topic, for you to summarize."""
    if topic:
        return summarize_topic(in_document(context, document_name) if document_name else context, topic, {}, cursor)
    if not document_name:
        raise InputError("Give document_name, or a topic to summarize across documents.")
    start = Start.of(cursor)

    def summarize(index: Index) -> Page:
        count = find_document(index, document_name).paragraph_count
        offsets = [0, *random.Random(0).sample(range(1, count), min(max(count - 1, 0), MOST_CLUSTERED))]
        found, vectors = passages.with_vectors(index, passages.at_offsets(document_name, offsets), len(offsets))
        typical = sorted(group[0] + 1 for group in clusters(vectors[1:], context.options.summary_clusters))
        chosen = found[:1] + [found[place] for place in typical]
        head = f"{quoted(document_name)} has {counted(count, 'paragraph')}. The opening and the most typical ones:"
        entries = [paragraph_entry(place, one, named=False) for place, one in enumerate(chosen)]
        return Page(head, "paragraphs", entries[start.number :], data={"document_id": document_name, "total": count})

    return context.fitted(context.read(summarize), start)


def in_document(context: Context, name: str) -> Context:
    context.read(lambda index: find_document(index, name))
    return context.within(f"$item_id:{quote(name)}")


def summarize_topic(context: Context, topic: str, given: dict[str, Any], cursor: str | None) -> Reply:
    """The best hit, then the hits' clusters in turn while the budget lasts, each from its centre outward."""
    start, options = Start.of(cursor), context.options_with(given)

    def summarize(index: Index) -> Page:
        request = Request(topic, options, index, context.retriever.backend)
        legs = plan_legs(request, apply_intents(request)[1], max(options.summary_top_n, DEPTH))
        places = [hit.place for hit in rank(request, legs)[: options.summary_top_n]]
        found, vectors = passages.with_vectors(index, passages.at_places(places), len(places))
        ranks = {place: number for number, place in enumerate(places)}
        best = sorted(range(len(found)), key=lambda at: ranks[found[at].version, found[at].offset])[:1]
        turns = list(zip_longest(*clusters(vectors, options.summary_clusters)))
        by_merit = [found[at] for at in dict.fromkeys(chain(best, *turns)) if at is not None]
        needed = len({*best, *turns[0]}) if turns else 0
        chosen = sorted(_affordable(context, by_merit, needed), key=lambda one: (one.document_id, one.offset))
        documents = counted(len({one.document_id for one in found}), "document")
        head = f"The {len(chosen)} most typical of the best {len(found)} paragraphs, which lie in {documents}:"
        entries = [paragraph_entry(place, one) for place, one in enumerate(chosen)][start.number :]
        return Page(
            head if found else "Nothing was found.",
            "paragraphs",
            entries,
            None,
            {"total": len(found)},
            as_notes(request.warnings),
        )

    return context.fitted(context.retriever.read(summarize), start)


def _affordable(context: Context, paragraphs: list[Paragraph], needed: int) -> list[Paragraph]:
    budget = context.budget
    left = budget.tokens - _HEAD_TOKENS
    for taken, paragraph in enumerate(paragraphs):
        left -= budget.count(f"{paragraph_entry(0, paragraph)}\n")
        if left < 0 and taken >= needed:
            return paragraphs[:taken]
    return paragraphs
