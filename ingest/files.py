"""One file, on disk or uploaded, as the documents that it gives. Reader workers import this, so it stays light."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from retriever.documents import Failure
from retriever.errors import ReadError
from retriever.ingest import readers
from retriever.ingest.incoming import Incoming, from_record
from retriever.ingest.paths import file_bytes
from retriever.labels import fold

if TYPE_CHECKING:
    from retriever.ingest.readers.records import FieldMap

Labels = dict[str, list[str]]
MEGABYTE = 2**20
NO_TEXT = "The file holds no text."

_PLAIN = {"txt", "text", "rst", "md", "markdown", "mdx"}
_RECORDS = {"json", "jsonl", "ndjson", "csv", "tsv", "xlsx", "xlsm"}
_HARMLESS_SIZE = 200_000


def overridden(*layers: Mapping[str, list[str]]) -> Labels:
    """A later layer replaces a label in any spelling, since filters ignore case."""
    labels: Labels = {}
    for layer in layers:
        names = set(map(fold, layer))
        labels = {name: values for name, values in labels.items() if fold(name) not in names} | dict(layer)
    return labels


def may_hold_records(path: str) -> bool:
    return readers.extension_of(path) in _RECORDS


@dataclass(slots=True)
class FileTask:
    source: str
    path: str  # within the source
    size: int
    labels: Labels
    max_mb: float
    keep_mb: float
    fields: "FieldMap | None" = None

    @property
    def name(self) -> str:
        return f"{self.source}/{self.path}"

    @property
    def keeps_original(self) -> bool:
        return 0 < self.size <= self.keep_mb * MEGABYTE and readers.has_page_images(self.path)

    @property
    def is_harmless(self) -> bool:
        """Short plain text meets no native parser, and is read sooner than a worker starts."""
        extension = readers.extension_of(self.path)
        return extension in _PLAIN and self.size <= _HARMLESS_SIZE and extension not in readers.converters()

    def check_size(self) -> None:
        if self.size > self.max_mb * MEGABYTE:
            raise ReadError(f"It is larger than the limit of {self.max_mb:g} MB. Split it, or raise max_file_mb.")

    def read(self, file: Path | bytes) -> list[Incoming | Failure]:
        """Raises ReadError for what spoils the whole file."""
        data = file if isinstance(file, bytes) else file_bytes(file, int(self.max_mb * MEGABYTE) + 1)
        self.size = len(data)
        self.check_size()
        documents = self._records(data) if self.fields else [self._whole(data)]
        folders = [str(folder) for folder in reversed(PurePosixPath(self.path).parents[:-1])]
        # Also where it is empty: a file must not be able to claim a folder that a scope names.
        place = {"file_type": [readers.extension_of(self.path)], "folder": folders}
        for document in documents:
            if isinstance(document, Incoming):
                labels = overridden(document.content.labels, place, self.labels)
                document.content.labels = {name: values for name, values in labels.items() if values}
        return documents

    def _whole(self, data: bytes) -> Incoming | Failure:
        content = readers.read(self.path, data)
        if not content.blocks:
            # A note that its author emptied must lose its old text. Any other file without text is a broken one.
            if content.problems or readers.extension_of(self.path) not in _PLAIN:
                raise ReadError(" ".join(content.problems[:3]) or f"{NO_TEXT} Export it again, or exclude it.")
            content.problems = [NO_TEXT]
        return Incoming(
            self.name,
            self.source,
            content,
            len(data),
            file_name=PurePosixPath(self.path).stem,
            file_hash=hashlib.sha256(data).hexdigest(),
            original=data if self.keeps_original else None,
        )

    def _records(self, data: bytes) -> list[Incoming | Failure]:
        from retriever.ingest.readers.records import read_records

        assert self.fields
        documents = [
            Failure(self.name, str(record))
            if isinstance(record, ReadError)
            else from_record(record, self.source, f"{self.path}#{number}")
            for number, record in enumerate(read_records(self.path, data, self.fields), 1)
        ]
        if not documents:
            raise ReadError("The file holds no records. Export it again, or delete it.")
        return documents
