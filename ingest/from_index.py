"""Makes the documents of another index of the cluster searchable by paragraph, and follows their changes."""

from collections.abc import Generator, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

from retriever.cluster.connection import Connection
from retriever.cluster.foreign import ForeignIndex
from retriever.documents import Failure, Origin
from retriever.errors import InputError, ReadError
from retriever.ingest import sources
from retriever.ingest.choices import SourceChoices
from retriever.ingest.files import overridden
from retriever.ingest.incoming import Incoming, check_source_name, from_record
from retriever.ingest.known import known_of
from retriever.ingest.pipeline import Pipeline
from retriever.ingest.pruning import Pruning
from retriever.ingest.readers.records import FieldMap, map_record
from retriever.ingest.sources import Given, Source
from retriever.labels import clean_labels
from retriever.options import validated
from retriever.settings import Settings


class IndexSync:
    """All that can be refused is refused on construction, before a collection is made for it."""

    def __init__(
        self,
        connection: Connection,
        name: str,
        source: str | None,
        labels: Mapping[str, Any] | None,
        settings: Settings,
        choices: Mapping[str, Any],
    ) -> None:
        if "collection" not in settings.model_fields_set:
            raise InputError(
                "Name the collection to copy into, with -c (collection= in Python). "
                "The index's access rules are not inherited: whoever can read the collection can read the copy."
            )
        self._choices = validated(SourceChoices, choices, "choice")
        if self._choices.fields is None:
            raise InputError("Name the field that holds the text, with --text-field (fields= in Python).")
        self._fields: FieldMap = self._choices.fields
        self._index = ForeignIndex(connection, name)
        self._index.check(self._fields.names())
        given = Given(None if labels is None else clean_labels(labels))
        self._asked = Source(name if source is None else source, f"index:{name}", given)
        check_source_name(self._asked.name)

    def run(self, pipeline: Pipeline) -> None:
        source = sources.claim(pipeline.writer, self._asked, self._choices.move, self._choices.reset)
        known = known_of(source, pipeline.writer.origins(source.name))
        pruning = Pruning(source, known, pipeline, self._choices)
        pruning.note_changed(known.files)
        seen: set[str] = set()
        with closing(self._documents(source, pipeline, pruning, seen)) as documents:
            pipeline.store(documents)
        if known.files and not seen:
            reason = f"The index is empty, so its copies are kept. To remove them, delete the source {source.name!r}."
            pipeline.report.failed.append(Failure(source.name, reason))
            return
        for path in known.files.keys() - seen:
            pruning.note_gone_path(path)
        pruning.prune()

    def _documents(
        self, source: Source, pipeline: Pipeline, pruning: Pruning, seen: set[str]
    ) -> Generator[Incoming | Failure, None, None]:
        pipeline.expect(self._index.count() // self._choices.part[1])
        for id, record in self._index.documents(self._fields.names()):
            repeated = id in seen
            seen.add(id)
            if not self._choices.in_part(id):
                continue
            if repeated:
                reason = "More than one document has this _id. Copy each index as a source of its own."
                yield Failure(f"{source.name}/{id}", reason)
            else:
                yield from pruning.claimed(id, [self._document(source, id, record)])

    def _document(self, source: Source, id: str, record: dict[str, Any]) -> Incoming | Failure:
        try:
            mapped = map_record({**record, "_id": id}, self._fields)
        except ReadError as error:
            return Failure(f"{source.name}/{id}", str(error))
        mapped.labels = overridden(mapped.labels, source.given.labels or {})
        document = from_record(mapped, source.name, id)
        return document if isinstance(document, Failure) else replace(document, origin=Origin(source.root, id, ""))
