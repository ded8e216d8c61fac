"""The tools that tell what there is: sources, documents and their metadata."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from retriever.cluster import catalog, listing
from retriever.cluster.index import Index
from retriever.cluster.stored import all_of, key_of
from retriever.documents import DocumentInfo
from retriever.errors import InputError, NotFoundError
from retriever.options import Texts
from retriever.syntax import label_names, parse
from retriever.tools.context import Context
from retriever.tools.definition import Cursor, SourceId, Tool
from retriever.tools.names import no_such_document
from retriever.tools.paging import Page, Start
from retriever.tools.reply import Entry, Reply, counted, quoted, shortened

_NAMES_WITH_SUGGESTIONS = 5

Words = Annotated[
    str | None, Field(max_length=500, description="Only documents that mention these words, best match first.")
]
Filter = Annotated[
    str | None,
    Field(max_length=4000, description='Only documents that pass, such as country:CH $item_created_at>="2024-01-01".'),
]


@Tool
def list_sources(context: Context, cursor: Cursor = None) -> Reply:
    """Lists the sources, which are the groups that documents come in, with how many documents each has."""
    start, size = Start.of(cursor), context.options.max_documents
    found = context.read(lambda index: listing.sources(index, None, size, start.position))
    positions = [start.position, *(source.name for source in found.sources)]
    entries = [
        Entry(
            position,
            f"{quoted(source.name)}: {counted(source.documents, 'document')}",
            {"source_id": source.name, "documents": source.documents},
        )
        for position, source in zip(positions, found.sources, strict=False)
    ]
    more = positions[-1] if found.more else None
    page = Page(f"{counted(found.total, 'source')} in all.", "sources", entries, more, {"total": found.total})
    return context.fitted(page, start)


@Tool
def list_documents(
    context: Context, source_id: SourceId = None, query: Words = None, filter: Filter = None, cursor: Cursor = None
) -> Reply:
    """Lists documents by their full names, with title, date and length, and tells how many there are in all."""
    start, size = Start.of(cursor), context.options.max_documents
    where = context.filter(on_paragraphs=False, text=filter or "")
    inside = all_of(context.filter(on_paragraphs=True), context.filter(on_paragraphs=True, text=filter or ""))
    words = (query or "").strip()
    if words or inside:
        if start.number > listing.MAX_RANKED_DOCUMENTS:
            raise InputError(f"Only the best {listing.MAX_RANKED_DOCUMENTS:,} can be listed. Narrow the query.")
        found = context.in_source(source_id).read(
            lambda index: listing.ranked_documents(index, words, all_of(where, inside), size, start.number)
        )
        positions = [str(start.number + place) for place in range(len(found.documents) + 1)]
    else:
        found = context.in_source(source_id).read(
            lambda index: listing.page_of_documents(index, where, size, start.position)
        )
        positions = [start.position, *(info.id for info in found.documents)]
    if not found.total:
        context.check_source(source_id)
    page = Page(
        f"{'' if found.exact else 'About '}{counted(found.total, 'document')} in all.",
        "documents",
        [_listed(position, info) for position, info in zip(positions, found.documents, strict=False)],
        positions[-1] if found.more else None,
        {"total": found.total},
        _unknown_labels(context, filter),
    )
    return context.fitted(page, start)


@Tool
def list_all_documents(context: Context, query: Words = None, cursor: Cursor = None) -> Reply:
    """Lists the available documents by their full names, and tells how many there are in all."""
    return list_documents.run(context, query=query, cursor=cursor)


@Tool
def read_documents_metadata(
    context: Context,
    document_names: Annotated[Texts, Field(min_length=1, max_length=1000, description="The documents' full names.")],
    cursor: Cursor = None,
) -> Reply:
    """Gives the title, path, author, size, pages, dates and labels of several documents."""
    start, names = Start.of(cursor), list(dict.fromkeys(document_names))
    end = start.number + context.options.max_documents

    def describe(index: Index) -> list[Entry]:
        found = catalog.records(index, map(key_of, names[start.number : end]))
        entries, missing = [], 0
        for place, name in enumerate(names[start.number : end], start.number):
            if info := found.get(key_of(name)):
                entries.append(_described(str(place), info))
                continue
            missing += 1
            plain = f"There is no document {quoted(shortened(name))}."
            problem = no_such_document(index, name) if missing <= _NAMES_WITH_SUGGESTIONS else plain
            entries.append(Entry(str(place), problem, {"document_id": shortened(name, 200), "error": problem}))
        if missing == len(names):
            raise NotFoundError(" ".join(entry.caption for entry in entries[:_NAMES_WITH_SUGGESTIONS]))
        return entries

    page = Page("", "documents", context.read(describe), str(end) if end < len(names) else None, {"total": len(names)})
    return context.fitted(page, start)


def _unknown_labels(context: Context, filter: str | None) -> list[str]:
    names = label_names(parse(filter or ""))
    unknown = names - context.read(lambda index: catalog.known_labels(index, names)) if names else set()
    return [f"No document has the label {quoted(name)}. Check its spelling." for name in sorted(unknown)]


def _iso(moment: datetime | None) -> str | None:
    return moment.isoformat() if moment else None


def _listed(position: str, info: DocumentInfo) -> Entry:
    title = shortened(info.title)
    length = counted(info.pages, "page") if info.pages else counted(info.paragraph_count, "paragraph")
    facts = (quoted(info.id), title, info.created_at.date().isoformat() if info.created_at else "", length)
    data = {
        "document_id": info.id,
        "title": title,
        "source": info.source,
        "created_at": _iso(info.created_at),
        "pages": info.pages,
        "paragraphs": info.paragraph_count,
    }
    return Entry(position, " | ".join(fact for fact in facts if fact), data)


def _described(position: str, info: DocumentInfo) -> Entry:
    facts: dict[str, Any] = {
        "title": info.title,
        "source": info.source,
        "path": info.origin.path if info.origin else None,  # inside its source: the root is the server's secret
        "author": info.author,
        "size": info.size,
        "pages": info.pages,
        "paragraphs": info.paragraph_count,
        "created_at": _iso(info.created_at),
        "modified_at": _iso(info.modified_at),
    }
    lines = [f"{name}: {' '.join(str(value).split())}" for name, value in facts.items() if value not in (None, "")]
    lines += [f"label {quoted(name)}: {', '.join(map(quoted, values))}" for name, values in info.labels.items()]
    return Entry(position, quoted(info.id), {"document_id": info.id, **facts, "labels": info.labels}, "\n".join(lines))
