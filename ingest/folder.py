"""Brings a folder's documents up to date."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from retriever.documents import Failure, Origin
from retriever.errors import InputError, ReadError
from retriever.ingest import readers
from retriever.ingest.incoming import Incoming
from retriever.ingest.pipeline import Pipeline
from retriever.labels import clean_labels
from retriever.settings import Settings


class FolderSync:
    def __init__(
        self, path: str | PathLike[str], source: str | None, labels: Mapping[str, Any] | None, settings: Settings
    ) -> None:
        self._path = Path(path).expanduser().resolve()
        if not self._path.exists():
            raise InputError(f"There is no file or folder {path}.")
        self._root = self._path if self._path.is_dir() else self._path.parent
        self._source = source or self._root.name
        self._labels = clean_labels(labels or {})

    def run(self, pipeline: Pipeline) -> None:
        stored = {record["id"]: record["origin"] for record in pipeline.writer.origins(self._source)}
        pipeline.store(self._changed(stored, pipeline))

    def _changed(self, stored: dict[str, Any], pipeline: Pipeline) -> Iterator[Incoming | Failure]:
        for file in sorted(self._path.rglob("*")) if self._path.is_dir() else [self._path]:
            if not (file.is_file() and readers.can_read(file.name)):
                continue
            relative, status = file.relative_to(self._root).as_posix(), file.stat()
            name = f"{self._source}/{relative}"
            origin = Origin(str(self._root), relative, f"{status.st_size} {status.st_mtime_ns} {self._labels}")
            if (stored.get(name) or {}).get("stamp") == origin.stamp:
                pipeline.report.unchanged += 1
                continue
            data = file.read_bytes()
            try:
                content = readers.read(file.name, data)
            except ReadError as error:
                yield Failure(name, str(error))
                continue
            content.labels |= self._labels
            file_hash, file_date = hashlib.sha256(data).hexdigest(), datetime.fromtimestamp(status.st_mtime, UTC)
            yield Incoming(name, self._source, content, len(data), "", origin, file.stem, file_hash, file_date)
