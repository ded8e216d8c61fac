"""The tools that answer a question with sections."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field

from retriever.options import Texts
from retriever.results import Hit, Result, Section
from retriever.tools.context import Context
from retriever.tools.definition import Cursor, DocumentName, Question, SourceId, Tool, like_option
from retriever.tools.paging import Budget, Page, Start
from retriever.tools.reply import Entry, Reply, as_notes, citation, counted, quoted, shortened
from retriever.tools.summaries import in_document, summarize_topic

# What the citations of a reply are likely to cost. The sections get the rest of the budget.
_CITATION_TOKENS, _HEAD_TOKENS = 45, 50
_CONTEXT_CUT = "The text around the weaker hits was cut to fit max_tokens. Ask a narrower question to see it."
_NOTHING = "Nothing was found. Try other words."


@Tool
def search(
    context: Context,
    query: Question,
    top_k: Annotated[int | None, like_option("top_k")] = None,
    source_id: SourceId = None,
    main_entity: Annotated[str | None, like_option("main_entity")] = None,
    key_terms: Annotated[Texts | None, like_option("key_terms")] = None,
    date_range: Annotated[str | None, like_option("date_range"), Field(max_length=200)] = None,
    facet_filter: Annotated[str | None, like_option("facet_filter"), Field(max_length=4000)] = None,
    strategy: Annotated[Literal["fast", "precise"] | None, like_option("strategy")] = None,
    images: Annotated[bool | None, like_option("images")] = None,
    summarize: Annotated[bool, Field(description="For an overview: typical paragraphs from many more hits.")] = False,
    cursor: Cursor = None,
) -> Reply:
    """Finds the sections of the documents that answer a question, by words and by meaning. Start here. Cite the
    name, page and chunk id that stand above each section."""
    intents = {"main_entity": main_entity, "key_terms": key_terms, "date_range": date_range}
    chosen = {**intents, "facet_filter": facet_filter, "top_k": top_k, "strategy": strategy, "images": images}
    given = {name: value for name, value in chosen.items() if value not in (None, "", [])}
    reply = (summarize_topic if summarize else _answer)(context.in_source(source_id), query, given, cursor)
    if not reply.data["total"]:
        context.check_source(source_id)
    return reply


@Tool
def query_all_documents(context: Context, question: Question, cursor: Cursor = None) -> Reply:
    """Finds the sections of all documents that answer a question. Start here. Cite the name, page and chunk id that
    stand above each section."""
    return _answer(context, question, {}, cursor)


@Tool
def query_single_document(
    context: Context, document_name: DocumentName, question: Question, cursor: Cursor = None
) -> Reply:
    """Finds the sections of one document that answer a question."""
    return _answer(in_document(context, document_name), question, {}, cursor)


def _answer(context: Context, question: str, given: dict[str, Any], cursor: str | None) -> Reply:
    start, options = Start.of(cursor), context.options_with(given)
    room = options.max_tokens - min(_HEAD_TOKENS + _CITATION_TOKENS * options.top_k, options.max_tokens // 3)
    result = context.retriever.search(question, **context.given(given) | {"max_tokens": room})
    budget, page = context.budget, _frame(result, 0 if cursor else context.max_images)
    hits = _within_documents(result.hits[start.number :], options.max_documents)
    more = str(hits[-1].rank) if hits and hits[-1] is not result.hits[-1] else None
    counted_already = context.retriever.count_tokens is None
    reply = None if cursor else _with_sections(replace(page, more=more), result, hits, budget, counted_already)
    reply = reply or replace(page, entries=[*map(_hit_entry, hits)], more=more).fitted(budget, start)
    reply.images = [] if cursor else result.images[: context.max_images]
    return reply


def _frame(result: Result, max_images: int | None) -> Page:
    documents = len({hit.document_id for hit in result.hits})
    head = f"{counted(len(result.hits), 'hit')} in {counted(documents, 'document')}, best first."
    notes = as_notes(result.warnings)
    images = result.images[:max_images]
    for number, image in enumerate(images, 1):
        reading = f" {image.model} reads it as: {shortened(image.model_reading, 1500)}" if image.model_reading else ""
        notes.append(f"Image {number} is page {image.page} of {quoted(image.document_id)}.{reading}")
    if images and len(images) < len(result.images):
        notes.append(f"{counted(len(result.images) - len(images), 'more image')} did not fit. Narrow the search.")
    data = {"total": len(result.hits), "total_documents": documents, "applied_intents": result.intents.applied}
    return Page(head if result.hits else _NOTHING, "sections", [], None, data, notes)


def _within_documents(hits: list[Hit], most: int) -> list[Hit]:
    documents = set()
    for taken, hit in enumerate(hits):
        documents.add(hit.document_id)
        if len(documents) > most:
            return hits[:taken]
    return hits


def _with_sections(page: Page, result: Result, hits: list[Hit], budget: Budget, counted_already: bool) -> Reply | None:
    """The best sections that fit beside all other hits. None if not even the first does."""
    documents = {hit.document_id for hit in hits}
    sections = [section for section in result.sections if section.document_id in documents]
    if not sections or hits[0].text not in sections[0].content:  # the search had to cut it
        return None
    for kept in range(len(sections), 0, -1):
        covered = {chunk_id for section in sections[:kept] for chunk_id in section.chunk_ids}
        whole = [*map(_section_entry, sections[:kept])]
        alone = [_hit_entry(hit) for hit in hits if hit.chunk_id not in covered]
        if counted_already:
            # Counting the sections again would take a fifth as long as the search. No token is shorter than a byte.
            left = budget.tokens - sum(section.tokens for section in sections[:kept])
            rest = page.reply([*(replace(entry, body="...") for entry in whole), *alone]).text
            if len(rest.encode()) <= left or budget.count(rest) <= left:
                return page.reply(whole + alone)
        elif budget.fits((reply := page.reply(whole + alone)).text):
            return reply
        if kept == len(sections):
            page = replace(page, warnings=[*page.warnings, _CONTEXT_CUT])
            if not budget.fits(page.reply([*map(_hit_entry, hits)]).text):
                break
    return None


def _section_entry(section: Section) -> Entry:
    data = {
        "document_id": section.document_id,
        "chunk_id": section.best_chunk_id,
        **{
            name: getattr(section, name)
            for name in ("chunk_ids", "offset", "pages", "source", "heading", "start", "end")
        },
        "rank": section.rank,
        "score": section.score,
        "title": shortened(section.title),
    }
    place = (section.document_id, section.pages, section.offset, section.best_chunk_id)
    return Entry("0", citation(*place, section.heading or section.title), data, section.content)


def _hit_entry(hit: Hit) -> Entry:
    pages = [hit.page] if hit.page else []
    data = {
        "document_id": hit.document_id,
        "chunk_id": hit.chunk_id,
        "chunk_ids": [hit.chunk_id],
        "offset": hit.offset,
        "pages": pages,
        "rank": hit.rank,
        "score": hit.score,
    }
    return Entry(str(hit.rank - 1), citation(hit.document_id, pages, hit.offset, hit.chunk_id), data, hit.text)
