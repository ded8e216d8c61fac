"""The tools that open a document: its outline, a run of its paragraphs, or one of them."""

from itertools import pairwise
from os.path import commonprefix
from typing import Annotated

from pydantic import Field

from retriever.cluster import catalog, passages
from retriever.cluster.index import Index
from retriever.documents import DocumentInfo
from retriever.errors import InputError, NotFoundError
from retriever.tools.context import Context
from retriever.tools.definition import Cursor, DocumentName, SourceId, Tool
from retriever.tools.names import find_document
from retriever.tools.paging import Page, Start
from retriever.tools.reply import Reply, counted, paragraph_entry, quoted

_MOST_ENTRIES = 1000
_LEAST_TOKENS = 16  # of an entry, so that no more are fetched than could fit


@Tool
def outline(context: Context, document_id: DocumentName, cursor: Cursor = None) -> Reply:
    """Lists a document's headings, each with the offset at which to read it."""
    start, size = Start.of(cursor), _most_entries(context)
    info, found = context.read(
        lambda index: (find_document(index, document_id), passages.headings(index, document_id, size + 1, start.number))
    )
    entries = []
    paths = pairwise([[], *(paragraph.heading.split(" > ") for paragraph in found)])
    for paragraph, (above, path) in zip(found[:size], paths, strict=False):
        depth = len(commonprefix([above, path[:-1]]))
        entry = paragraph_entry(paragraph.offset, paragraph, named=False, heading=False)
        entry.caption, entry.body = f"{'  ' * depth}{' > '.join(path[depth:])} {entry.caption}", None
        entry.data["level"] = len(path)
        entries.append(entry)
    head = _introduction(info) + ("" if found or cursor else " It has no headings: read it from offset 0.")
    more = str(found[size].offset) if len(found) > size else None
    return context.fitted(Page(head, "headings", entries, more, _about(info)), start)


@Tool
def read(
    context: Context,
    document_id: DocumentName,
    offset: Annotated[int, Field(ge=0, lt=10**9, description="The first paragraph, counted from 0.")] = 0,
    limit: Annotated[
        int | None, Field(ge=1, description="How many paragraphs. Leave it out for as many as fit.")
    ] = None,
    page: Annotated[int | None, Field(ge=1, lt=10**9, description="Start at this page, in place of offset.")] = None,
    cursor: Cursor = None,
) -> Reply:
    """Reads a document's paragraphs in order. Use it for what stands around a hit, or under a heading."""
    start = Start.of(cursor)

    def opened(index: Index) -> Page:
        info = find_document(index, document_id)
        first = start.number if cursor else _offset_of(index, info, page) if page else offset
        if first >= max(info.paragraph_count, 1):
            raise InputError(f"{_introduction(info)} Give an offset below {max(info.paragraph_count, 1)}.")
        info, found = catalog.paragraphs(index, document_id, first, min(limit or _MOST_ENTRIES, _most_entries(context)))
        entries = [paragraph_entry(one.offset, one, named=False, heading=one is found[0]) for one in found]
        end = first + len(found)
        more = str(end) if end < info.paragraph_count else None
        return Page(_introduction(info), "paragraphs", entries, more, _about(info))

    return context.fitted(context.read(opened), start)


@Tool
def get_chunk(
    context: Context,
    chunk_id: Annotated[str, Field(min_length=1, max_length=100, description="The id after the word chunk.")],
    source_id: SourceId = None,
    cursor: Cursor = None,
) -> Reply:
    """Gives the exact text of one cited paragraph. Use it to check a quotation."""
    try:
        info, paragraph = context.in_source(source_id).read(lambda index: catalog.chunk(index, chunk_id.strip()))
    except NotFoundError:
        context.check_source(source_id)
        raise
    return context.fitted(Page("", "paragraphs", [paragraph_entry(0, paragraph)], data=_about(info)), Start.of(cursor))


def _most_entries(context: Context) -> int:
    return min(context.options.max_tokens // _LEAST_TOKENS + 1, _MOST_ENTRIES)


def _offset_of(index: Index, info: DocumentInfo, page: int) -> int:
    if paragraph := passages.first_on_page(index, info.id, page):
        return paragraph.offset
    raise InputError(f"{_introduction(info)} It has no text on page {page} or after. Give an offset in its place.")


def _introduction(info: DocumentInfo) -> str:
    pages = f" on {counted(info.pages, 'page')}" if info.pages else ""
    return f"{quoted(info.id)} has {counted(info.paragraph_count, 'paragraph')}{pages}."


def _about(info: DocumentInfo) -> dict[str, object]:
    return {"document_id": info.id, "source": info.source, "paragraph_count": info.paragraph_count}
