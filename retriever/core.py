"""The Retriever: one collection, as one scope sees it."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from copy import copy
from datetime import datetime
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, TypeVar

from retriever.backend import Backend
from retriever.cluster import catalog
from retriever.cluster.collection import drop_collection
from retriever.cluster.index import Index
from retriever.documents import Document, DocumentInfo, Failure, Paragraph, Report
from retriever.errors import CollectionMovedError, InputError, NotFoundError
from retriever.options import SearchOptions, validated
from retriever.results import Result
from retriever.scope import Allow, Scope
from retriever.search.pipeline import search
from retriever.search.request import Request
from retriever.settings import load_settings
from retriever.syntax import paragraph_level, parse, translate

if TYPE_CHECKING:
    from retriever.ingest.pipeline import Pipeline, Progress

Answer = TypeVar("Answer")


class Retriever:
    """Thread-safe. Any setting can be given as a keyword. With no `url` it uses the local node, started on demand."""

    def __init__(
        self,
        collection: str | None = None,
        url: str | list[str] | None = None,
        scope: str | None = None,
        **settings: Any,
    ) -> None:
        named = {name: value for name, value in {"collection": collection, "url": url}.items() if value is not None}
        self.settings = load_settings(**named, **settings)
        self.collection = self.settings.collection
        self.backend = Backend(self.settings)
        self.scope = Scope().narrowed(self.settings.scope).narrowed(scope)
        self.count_tokens: Callable[[str], int] | None = None  # replaces the model's tokenizer for max_tokens
        self._defaults = self.settings.search_defaults()

    def within(self, scope: str | None = None, allow: Allow | None = None) -> Self:
        """A narrower view on the same connection. `allow` is asked about each document in the scope, at each call."""
        view = copy(self)
        view.scope = self.scope.narrowed(scope, allow)
        return view

    def search(self, question: str, **options: Any) -> Result:
        """The sections that answer `question`. docs/options.md lists the options."""
        checked = self.options(**options)
        return self.read(lambda index: search(Request(question, checked, index, self.backend, self.count_tokens)))

    async def asearch(self, question: str, **options: Any) -> Result:
        from asyncio import to_thread

        return await to_thread(self.search, question, **options)

    def options(self, **options: Any) -> SearchOptions:
        """The settings' options, overridden by these."""
        return validated(SearchOptions, self._defaults | options)

    def documents(
        self, filter: str | None = None, now: datetime | None = None, timezone: str | None = None
    ) -> Iterator[DocumentInfo]:
        """Every document that has a paragraph that passes `filter`, lazily, in the order of their ids."""
        given = {"filter": filter, "now": now, "timezone": timezone}
        options = self.options(**{name: value for name, value in given.items() if value is not None})
        node = parse(filter or "")
        where = translate(node, options.moment(), options.filter_zone)
        listing = catalog.documents_with_paragraph if paragraph_level(node) else catalog.documents

        def documents() -> Iterator[DocumentInfo]:
            last = ""
            while True:
                try:
                    for info in listing(self._index(), where):
                        if info.id > last:  # after a reindex it goes on where it was
                            last = info.id
                            yield info
                    return
                except CollectionMovedError:
                    self.backend.forget()
                except NotFoundError:
                    if last:
                        raise
                    return

        return documents()

    def document(self, document_id: str) -> DocumentInfo:
        return self.read(lambda index: catalog.document(index, document_id))

    def paragraphs(self, document_id: str) -> list[Paragraph]:
        return self.read(lambda index: catalog.paragraphs(index, document_id))[1]

    def text(self, document_id: str) -> str:
        """The text that paragraphs' and sections' `start` and `end` point into."""
        info, paragraphs = self.read(lambda index: catalog.paragraphs(index, document_id))
        return "".join(paragraph.gap + paragraph.text for paragraph in paragraphs) + info.tail

    def page_image(self, document_id: str, page: int) -> bytes:
        """A PNG of a page, counted from 1, of a PDF or an image whose original is still at hand."""
        from retriever.search.originals import page_images

        def draw(index: Index) -> bytes:
            return page_images(index, self.settings, catalog.document(index, document_id), [page])[0]

        return self.read(draw)

    def add(self, documents: Iterable[Document], on_progress: "Progress | None" = None) -> Report:
        """Stores the documents, each replacing any that has its id. One that fails does not stop the others."""
        from retriever.ingest.incoming import from_documents

        with self.writing(on_progress) as pipeline:
            pipeline.store(from_documents([documents] if isinstance(documents, Document) else documents))
        return pipeline.report

    def sync(
        self,
        path: str | PathLike[str],
        source: str | None = None,
        labels: Mapping[str, Any] | None = None,
        on_progress: "Progress | None" = None,
        **choices: Any,
    ) -> Report:
        """Brings a folder's or a file's documents up to date. docs/ingest.md lists the `choices`."""
        from retriever.ingest.folder import FolderSync

        folder = FolderSync(path, source, labels, self.settings, choices)
        with self.writing(on_progress) as pipeline:
            folder.run(pipeline)
        return pipeline.report

    def sync_index(
        self,
        name: str,
        source: str | None = None,
        labels: Mapping[str, Any] | None = None,
        on_progress: "Progress | None" = None,
        **choices: Any,
    ) -> Report:
        """The same for another index of the cluster, which is only read. It needs the choice `fields`."""
        from retriever.ingest.from_index import IndexSync

        index = IndexSync(self.backend.connection, name, source, labels, self.settings, choices)
        with self.writing(on_progress) as pipeline:
            index.run(pipeline)
        return pipeline.report

    def upload(
        self, name: str, data: bytes, source: str = "uploads", labels: Mapping[str, Any] | None = None
    ) -> Report:
        """Stores a file that is given as bytes, as `source/name`. One that cannot be read is in `failed`."""
        from retriever.ingest.upload import read_upload

        outcome = read_upload(name, data, source, labels, self.settings)
        if failures := [one for one in outcome if isinstance(one, Failure)]:
            return Report(failed=failures)
        with self.writing() as pipeline:
            pipeline.store(outcome)
        return pipeline.report

    def delete(self, document_ids: Iterable[str]) -> Report:
        """An id that is not there is no error: `removed` tells how many were."""
        try:
            self.read(lambda index: index)
        except NotFoundError:
            return Report()
        with self.writing() as pipeline:
            pipeline.delete([document_ids] if isinstance(document_ids, str) else document_ids)
        return pipeline.report

    def delete_source(self, name: str) -> Report:
        """Deletes a source's documents. Without a scope, its root and labels are forgotten too."""
        from retriever.ingest.sources import forget

        self.read(lambda index: index)
        with self.writing() as pipeline:
            pipeline.delete([record["id"] for record in pipeline.writer.origins(name)])
            if not pipeline.report.failed:
                forget(pipeline.writer, name)
        return pipeline.report

    def drop(self) -> None:
        """Deletes the whole collection."""
        if self.scope:
            raise InputError("A scoped retriever cannot drop the collection. Delete its documents, or use no scope.")
        self.backend.forget()
        with suppress(NotFoundError):
            drop_collection(self.backend.connection, self.backend.index().collection)
        self.backend.forget()

    def close(self) -> None:
        self.backend.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def read(self, reader: Callable[[Index], Answer]) -> Answer:
        """Runs `reader` on the collection within the scope, and once more if the collection changed under it."""
        try:
            return reader(self._index())
        except CollectionMovedError:
            return reader(self._reopened())

    @contextmanager
    def writing(self, on_progress: "Progress | None" = None) -> Iterator["Pipeline"]:
        """A pipeline into the collection, created if need be. Its writes are searchable when the block ends."""
        from retriever.cluster.writer import Writer
        from retriever.ingest.entities import name_finder
        from retriever.ingest.pipeline import Pipeline

        if self.scope.callbacks:
            raise InputError("A view with a callback only reads. Write through one with a scope alone.")
        self.backend.forget()
        with closing(Writer(self._index(create=True), self._reopened)) as writer:
            pipeline = Pipeline(writer, self.backend.embedder, on_progress, name_finder(self.settings))
            writer.sweep()
            yield pipeline
            pipeline.finish()
            self.backend.note_write()

    def _reopened(self) -> Index:
        self.backend.forget()
        return self._index()

    def _index(self, create: bool = False) -> Index:
        return self.scope.bind(self.backend.index(create), self.settings.declared_labels)
