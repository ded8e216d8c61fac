"""A document on its way in, whether it was added as text or read from a file."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import TYPE_CHECKING, Any

from retriever.documents import Document, Failure, Origin
from retriever.errors import InputError
from retriever.ingest.blocks import Content
from retriever.ingest.readers.text import text_blocks
from retriever.labels import clean_labels

if TYPE_CHECKING:
    from retriever.ingest.readers.records import Record

MAX_TEXT_CHARS = 50_000_000
MAX_NAME_CHARS = 4000


@dataclass(slots=True)
class Incoming:
    id: str
    source: str
    content: Content
    size: int
    tail: str = ""
    origin: Origin | None = None
    file_name: str = ""  # without folder or extension; it helps a search like a second title
    file_hash: str = ""
    file_date: datetime | None = None
    original: bytes | None = None

    def check_limits(self) -> None:
        if not self.id.strip() or not self.source.strip():
            raise InputError("A document needs an id and a source that are not blank.")
        for name, value in (("id", self.id), ("source", self.source), ("title", self.content.title)):
            if len(value) > MAX_NAME_CHARS:
                raise InputError(f"Its {name} is longer than the limit of {MAX_NAME_CHARS:,} characters.")
        _check_length(sum(len(block.text) for block in self.content.blocks))


def check_source_name(name: str) -> None:
    """For sources whose documents are called `source/…`: with a slash in it, two sources could claim one id."""
    if not isinstance(name, str) or not name.strip() or "/" in name or not name.isprintable() or len(name) > 1000:
        raise InputError(f"{name!r:.80} cannot name a source. Give a name of printable characters, without a slash.")


def _check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARS:
        raise InputError(f"Its text is longer than the limit of {MAX_TEXT_CHARS:,} characters. Split it.")


def from_documents(documents: Iterable[Document]) -> Iterator[Incoming | Failure]:
    for document in documents:
        if not isinstance(document, Document):
            yield Failure(repr(document)[:80], f"It is a {type(document).__name__}. Give Document(id=…, text=…).")
            continue
        try:
            yield from_document(document)
        except InputError as error:
            yield Failure(str(document.id), str(error))


def from_document(document: Document) -> Incoming:
    title = document.title or ""
    for name, value in (("id", document.id), ("text", document.text), ("title", title), ("source", document.source)):
        if not isinstance(value, str):
            raise InputError(f"Its {name} must be a string, not {type(value).__name__}.")
    if not isinstance(document.labels, Mapping | None):
        raise InputError('Its labels must be a mapping, such as {"country": ["CH"]}.')
    _check_length(len(document.text))
    content = Content(
        blocks=text_blocks(document.text),
        title=title,
        created_at=_moment(document.created_at),
        modified_at=_moment(document.modified_at),
        labels=clean_labels(document.labels or {}),
    )
    size, tail = len(document.text.encode(errors="replace")), document.text[len(document.text.rstrip()) :]
    return Incoming(document.id, document.source, content, size, tail)


def from_record(record: "Record", source: str, place: str) -> Incoming | Failure:
    """`place` names a record that has no id."""
    name = f"{source}/{record.id or place}"
    return next(from_documents([Document(name, record.text, record.title, source, record.created_at, record.labels)]))


def _moment(value: Any) -> datetime | None:
    if value is None or value == "":
        return None
    try:
        moment = datetime.fromisoformat(value.isoformat() if isinstance(value, date) else value.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, AttributeError, OverflowError):
        raise InputError(f"Its date {value!r} is neither a datetime nor an ISO date such as 2024-03-31.") from None
