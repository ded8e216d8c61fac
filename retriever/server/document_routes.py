"""Listing documents, and opening a chunk in its source."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Response

from retriever.cluster import catalog, listing
from retriever.cluster.index import Index
from retriever.cluster.stored import all_of
from retriever.documents import DocumentInfo, Paragraph
from retriever.errors import InputError, NotFoundError
from retriever.search.originals import has_pages
from retriever.server.exchange import View, json_reply
from retriever.server.views import or_empty, sources_filter
from retriever.syntax import paragraph_level, parse, translate

_MOST_PARAGRAPHS = 500

Limit = Annotated[int, Query(ge=1, le=1000)]
After = Annotated[str | None, Query(max_length=4000, description="The `next` of the page before.")]
Neighbours = Annotated[int, Query(ge=0, le=_MOST_PARAGRAPHS // 2, description="How many paragraphs on that side.")]

router = APIRouter(tags=["Documents"])


@dataclass
class Document:
    """Not where its file lies: that is a path on the server."""

    id: str
    title: str
    source: str
    created_at: datetime | None
    modified_at: datetime | None
    labels: dict[str, list[str]]
    author: str
    size: int
    pages: int | None
    paragraph_count: int
    has_page_images: bool


@dataclass
class Chunk:
    chunk_id: str
    offset: int
    text: str
    start: int
    end: int
    page: int | None
    heading: str
    level: int
    boxes: list[list[float]]  # page, left, top, right, bottom, in fractions of the page


@dataclass
class Source:
    source_id: str
    source_name: str
    documents: int


@dataclass
class Sources:
    sources: list[Source]
    total: int
    next: str | None


@dataclass
class Documents:
    documents: list[Document]
    total: int
    next: str | None


@dataclass
class Passage:
    document: Document
    paragraphs: list[Chunk]


@dataclass
class OpenedChunk(Passage):
    chunk: Chunk


@router.get("/sources", response_model=Sources)
def list_sources(view: View, limit: Limit = 100, after: After = None) -> Response:
    """The sources that this key sees, by name."""

    def page(index: Index) -> Sources:
        found = listing.sources(index, None, limit, after)
        sources = [Source(one.name, one.name, one.documents) for one in found.sources]
        return Sources(sources, found.total, sources[-1].source_id if found.more else None)

    return json_reply(or_empty(view, lambda: view.read(page), lambda: Sources([], 0, None)))


@router.get("/documents", response_model=Documents)
def list_documents(
    view: View,
    source_id: Annotated[str | None, Query(max_length=1000)] = None,
    filter: Annotated[str, Query(description="On labels, dates, $title, $item_id and $size.")] = "",
    limit: Limit = 100,
    after: After = None,
) -> Response:
    """The documents that this key sees, by id."""
    nodes, options = [parse(filter), parse(sources_filter([source_id])) if source_id else None], view.options()
    if paragraph_level(nodes[0]):
        raise InputError("This filter tests whole documents, as in $title:budget or file_type:pdf. Search for words.")
    where = all_of(*(translate(node, options.moment(), options.filter_zone) for node in nodes if node))

    def page(index: Index) -> Documents:
        found = listing.page_of_documents(index, where, limit, after)
        documents = [_document(info) for info in found.documents]
        return Documents(documents, found.total, documents[-1].id if found.more else None)

    return json_reply(or_empty(view, lambda: view.read(page), lambda: Documents([], 0, None)))


@router.get("/documents/{document_id:name}", response_model=Passage)
def read_document(
    view: View,
    document_id: str,
    offset: Annotated[int, Query(ge=0, le=10**9, description="The first paragraph, from 0.")] = 0,
    limit: Annotated[int, Query(ge=0, le=_MOST_PARAGRAPHS)] = 100,
) -> Response:
    """A document and a run of its paragraphs."""
    info, paragraphs = view.read(lambda index: catalog.paragraphs(index, document_id, offset, limit))
    return json_reply(Passage(_document(info), [_chunk(paragraph) for paragraph in paragraphs]))


@router.get("/chunks/{chunk_id}", response_model=OpenedChunk)
def open_chunk(view: View, chunk_id: str, before: Neighbours = 3, after: Neighbours = 3) -> Response:
    """A chunk where it stands in its document, among its neighbours."""

    def opened(index: Index) -> OpenedChunk:
        for _ in range(catalog.READ_ATTEMPTS):
            info, chunk = catalog.chunk(index, chunk_id)
            first = max(chunk.offset - before, 0)
            current, around = catalog.paragraphs(index, info.id, first, chunk.offset + after + 1 - first)
            if current.version == info.version:
                return OpenedChunk(_document(info), [_chunk(paragraph) for paragraph in around], _chunk(chunk))
        raise NotFoundError("The chunk's document keeps changing. Search again.")

    return json_reply(view.read(opened))


@router.get("/page-images/{document_id:name}", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def page_image(view: View, document_id: str, page: Annotated[int, Query(ge=1, description="From 1.")] = 1) -> Response:
    """A page of a PDF or an image, as a PNG. A paragraph's `boxes` say where it lies on it."""
    return Response(view.page_image(document_id, page), media_type="image/png")


def _document(info: DocumentInfo) -> Document:
    shown = {name: getattr(info, name) for name in Document.__annotations__ if name != "has_page_images"}
    return Document(**shown, has_page_images=has_pages(info))


def _chunk(paragraph: Paragraph) -> Chunk:
    return Chunk(**{name: getattr(paragraph, name) for name in Chunk.__annotations__})
