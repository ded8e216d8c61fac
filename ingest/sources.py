"""The record of a synced source: its root, and what it was given, which later runs keep."""

from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import PurePath
from typing import Any, Self

from retriever.cluster.stored import key_of, new_version
from retriever.cluster.writer import Writer
from retriever.errors import ClusterError, InputError
from retriever.ingest.files import Labels, overridden
from retriever.labels import fold, label_fields

_ATTEMPTS = 10


@dataclass(frozen=True, slots=True)
class Given:
    """The labels and the field map of a source or of one file. In a request, None means that it was left out."""

    labels: Labels | None = None
    fields: dict[str, Any] | None = None

    def updated(self, request: "Given") -> "Given":
        return Given((self.labels if request.labels is None else request.labels) or None, request.fields or self.fields)

    def without(self, request: "Given") -> "Given":
        names = set(map(fold, request.labels or {}))
        labels = {name: values for name, values in (self.labels or {}).items() if fold(name) not in names}
        return Given(labels or None, None if request.fields else self.fields)

    def stored(self) -> dict[str, Any] | None:
        # Labels as pairs: OpenSearch reads dots in a key as a path.
        pairs = [list(pair) for pair in sorted((self.labels or {}).items())]
        return {"labels": pairs, "fields": self.fields} if pairs or self.fields else None

    @classmethod
    def loaded(cls, stored: dict[str, Any] | None) -> Self:
        return cls(dict(stored["labels"]) or None, stored["fields"]) if stored else cls()


@dataclass(frozen=True, slots=True)
class Source:
    name: str
    root: str
    given: Given = Given()
    is_folder: bool = False  # it was synced as a whole, and not only file by file
    former_roots: list[str] = field(default_factory=list)

    def wrote(self, root: str) -> bool:
        return root == self.root or root in self.former_roots


def claim(writer: Writer, asked: Source, move: bool, reset: bool) -> Source:
    """The source as this run has to write it, recorded before any document is."""
    for _ in range(_ATTEMPTS):
        current = writer.current([_id(asked.name)]).get(_id(asked.name))
        recorded = _loaded(current.record) if current else None
        if recorded and not _is_visible(writer, recorded):
            return _beside_hidden(recorded, asked)
        source = _merged(recorded, asked, move, reset)
        if writer.index.scope and recorded:
            if (source.root, source.given) != (recorded.root, recorded.given):
                raise InputError(
                    f"A scoped retriever cannot change the root, labels or field map of the source {source.name!r}. "
                    "Leave them out, or use no scope."
                )
            return source
        if source == recorded or not _is_visible(writer, source):
            return source
        try:
            record, condition = {**asdict(source), "given": source.given.stored()}, current.condition if current else {}
            writer.put(_id(source.name), "source", record, condition, **_tested_fields(source))
            return source
        except ClusterError as error:
            if error.status != 409:
                raise
    raise ClusterError(f"The record of the source {asked.name!r} keeps changing, or is hidden from you. Try again.")


def enclosing(writer: Writer, file: str, name: str | None) -> Source | None:
    """The innermost synced folder that holds `file`, among those of this name if one is given."""
    records = (one.record for one in writer.current([_id(name)]).values()) if name else writer.records_of_kind("source")
    sources = (source for source in map(_loaded, records) if name in (None, source.name))
    around = [one for one in sources if one.is_folder and PurePath(file).is_relative_to(one.root)]
    around = sorted((one for one in around if _is_visible(writer, one)), key=lambda one: -len(one.root))
    if len(around) > 1 and around[0].root == around[1].root:
        raise InputError(f"{file} is in the sources {around[0].name!r} and {around[1].name!r}. Name one as its source.")
    return next(iter(around), None)


def forget(writer: Writer, name: str) -> None:
    """Frees the name."""
    current = writer.current([_id(name)]).get(_id(name))
    if current and current.record["name"] == name and not writer.index.scope:
        writer.remove(_id(name))
        writer.remove(_failures_id(name))


def remembered_failures(writer: Writer, name: str) -> dict[str, list[str]]:
    """By path: the stamp that a file had when it could not be read, and why not."""
    current = None if writer.index.scope else writer.current([_failures_id(name)]).get(_failures_id(name))
    return dict(current.record["files"]) if current else {}


def remember_failures(writer: Writer, source: Source, failures: dict[str, list[str]]) -> None:
    if not writer.index.scope:
        with suppress(ClusterError):  # it only saves time
            record = {"files": list(failures.items())}
            writer.put(_failures_id(source.name), "failures", record, **_tested_fields(source))


def _merged(recorded: Source | None, asked: Source, move: bool, reset: bool) -> Source:
    if recorded is None:
        return replace(asked, given=Given().updated(asked.given))
    if recorded.name != asked.name:
        raise InputError(f"There is a source {recorded.name!r}, and filters ignore case. Spell it so, or rename yours.")
    if recorded.root != asked.root and not move:
        raise InputError(
            f"The source {asked.name!r} is synced from {recorded.root}, not from {asked.root}. "
            "Give this one another name with --source NAME (source= in Python). "
            "If it is the same source in a new place, add --move (move=True)."
        )
    given = (Given() if reset else recorded.given).updated(asked.given)
    former = sorted({*recorded.former_roots, recorded.root} - {asked.root})
    return Source(asked.name, asked.root, given, recorded.is_folder or asked.is_folder, former)


def _beside_hidden(hidden: Source, asked: Source) -> Source:
    """A refusal would give the hidden source away. Its labels still bind its own files, or they would leak."""
    if hidden.root != asked.root:
        return asked
    return replace(
        asked, given=Given(overridden(asked.given.labels or {}, hidden.given.labels or {}), asked.given.fields)
    )


def _is_visible(writer: Writer, source: Source) -> bool:
    if not writer.index.scope or _has_documents(writer, source):
        return True
    version = new_version(key_of(source.name))
    return version in writer.in_scope({version: _tested_fields(source)}, [])


def _has_documents(writer: Writer, source: Source) -> bool:
    return any(
        record.get("origin") and source.wrote(record["origin"]["root"]) for record in writer.origins(source.name)
    )


def _tested_fields(source: Source) -> dict[str, Any]:
    """What a scope, or document-level security, can know of a source."""
    return {"source": source.name, **label_fields(source.given.labels or {})}


def _loaded(record: dict[str, Any]) -> Source:
    return Source(**{**record, "given": Given.loaded(record["given"])})


def _id(name: str) -> str:
    return f"source.{key_of(name.lower())}"


def _failures_id(name: str) -> str:
    return f"failures.{key_of(name.lower())}"
