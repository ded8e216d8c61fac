"""A file that is given as bytes."""

from collections.abc import Mapping
from typing import Any

from retriever.errors import InputError
from retriever.ingest.files import FileTask
from retriever.ingest.incoming import check_source_name
from retriever.ingest.reading import Outcome, read_files
from retriever.labels import clean_labels
from retriever.settings import Settings


def read_upload(name: str, data: bytes, source: str, labels: Mapping[str, Any] | None, settings: Settings) -> Outcome:
    if not isinstance(data, bytes | bytearray | memoryview):
        raise InputError(f"A file's content is given as bytes, not as {type(data).__name__}.")
    check_source_name(source)
    content, given = bytes(data), clean_labels(labels or {})
    task = FileTask(source, _path(name), len(content), given, settings.max_file_mb, settings.keep_originals_mb)
    ((_, outcome),) = read_files([(task, content)], settings.read_timeout)
    return outcome


def _path(name: str) -> str:
    """The name only ever becomes part of an id. Nothing is written to disk."""
    parts = name.replace("\\", "/").split("/") if isinstance(name, str) else []
    if not (path := "/".join(part for part in parts if part.strip() not in ("", ".", ".."))):
        raise InputError("A file needs a name with its extension, such as report.pdf.")
    return path.encode(errors="backslashreplace").decode()
