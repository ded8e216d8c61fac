"""Brings a folder's or a file's documents up to date: plan from the listing, read what changed, then prune."""

from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from importlib.util import find_spec
from os import PathLike
from pathlib import Path
from typing import Any

from retriever.cluster.stored import digest
from retriever.documents import Failure, Origin
from retriever.ingest import readers, sources
from retriever.ingest.choices import FolderChoices, Selection
from retriever.ingest.files import FileTask, may_hold_records, overridden
from retriever.ingest.incoming import Incoming, check_source_name
from retriever.ingest.known import KnownFile, known_of
from retriever.ingest.listing import File, list_file, list_folder
from retriever.ingest.paths import CANNOT_OPEN, as_text, resolved
from retriever.ingest.pipeline import Pipeline
from retriever.ingest.pruning import Pruning
from retriever.ingest.readers.records import FieldMap
from retriever.ingest.reading import Outcome, read_files
from retriever.ingest.sources import Given, Source
from retriever.labels import clean_labels
from retriever.options import validated
from retriever.settings import MAX_KEPT_MB, Settings
from retriever.syntax import quote

_MOST_REMEMBERED = 20_000


class FolderSync:
    """All that can be refused is refused on construction, before a collection is made for it."""

    def __init__(
        self,
        path: str | PathLike[str],
        source: str | None,
        labels: Mapping[str, Any] | None,
        settings: Settings,
        choices: Mapping[str, Any],
    ) -> None:
        self.choices = validated(FolderChoices, choices, "choice")
        self.settings = settings
        self.selection = Selection(self.choices)
        self.request = Given(None if labels is None else clean_labels(labels), self.choices.given_fields())
        self._path = resolved(path)
        self.is_folder = self._path.is_dir()
        root = self._path if self.is_folder else self._path.parent
        self._root, self._is_named = as_text(root), source is not None
        self._name = source if source is not None else _default_name(root)
        check_source_name(self._name)
        if self.is_folder:
            self.listing = list_folder(root, self.selection)
        else:
            self.listing = list_file(self._path, as_text(self._path.name), self.selection)

    def run(self, pipeline: Pipeline) -> str:
        """Returns the scope that covers what was synced."""
        asked = Source(self._name, self._root, self.request, True) if self.is_folder else self._of_file(pipeline)
        source = sources.claim(pipeline.writer, asked, self.choices.move, self.choices.reset and self.is_folder)
        ids = _Run(self, source, pipeline).run()
        if self.is_folder:
            return f"datasource_name:{quote(source.name)}"
        return f"$item_id:({' OR '.join(map(quote, ids))})"

    def _of_file(self, pipeline: Pipeline) -> Source:
        """A file in a synced folder is that folder's document, and not a second one without the folder's labels."""
        file = as_text(self._path)
        around = sources.enclosing(pipeline.writer, file, self._name if self._is_named else None)
        if around is None:
            return Source(self._name, self._root)
        path = Path(file).relative_to(around.root).as_posix()
        if self.listing.files:
            self.listing.files = {path: self.listing.files.popitem()[1]}
        return Source(around.name, around.root)


class _Run:
    def __init__(self, sync: FolderSync, source: Source, pipeline: Pipeline) -> None:
        self._sync, self._source, self._pipeline, self._report = sync, source, pipeline, pipeline.report
        self._files = sync.listing.files
        self._abilities = sorted([*readers.converters(), *(["+ocr"] if find_spec("rapidocr") else [])])
        alone = not sync.is_folder and not any(map(may_hold_records, self._files))
        only = [f"{source.name}/{path}" for path in self._files] if alone else None
        self._known = known_of(source, pipeline.writer.origins(source.name, only))
        self._pruning = Pruning(source, self._known, pipeline, sync.choices)
        retry = sync.choices.retry_failed
        self._failed_before = {} if retry else sources.remembered_failures(pipeline.writer, source.name)
        self._failures: dict[str, list[str]] = {}

    def run(self) -> Iterator[str]:
        """Returns the ids that the listed files have, or would have."""
        if self._sync.is_folder:
            self._pruning.note_gone(self._sync.listing, self._sync.selection)
        changed = [path for path in self._files if self._sync.choices.in_part(path) and self._needs_reading(path)]
        self._pruning.note_changed(changed)
        self._pipeline.expect(len(changed))
        tasks = ((self._task(path), Path(self._files[path].location)) for path in changed)
        with closing(read_files(tasks, self._sync.settings.read_timeout)) as outcomes:
            self._pipeline.store(one for task, outcome in outcomes for one in self._documents(task, outcome))
        self._pruning.prune()  # last, so that a moved file finds its vectors under its old name
        if not self._sync.choices.retry_failed and self._failures != self._failed_before:
            sources.remember_failures(self._pipeline.writer, self._source, self._failures)
        return (id for path in self._files for id in (f"{self._source.name}/{path}", *self._pruning.ids_of(path)))

    def _needs_reading(self, path: str) -> bool:
        if self._sync.is_folder and not readers.can_read(path):
            self._report.skipped += 1
            return False
        task, known = self._task(path), self._known.files.get(path)
        stamp = self._stamp(task)
        if known and known.is_whole_at(stamp) and not self._would_gain(task, known):
            self._report.unchanged += len(known.ids)
            self._report.incomplete += [Failure(task.name, problem) for problem in known.problems]
            return False
        if (failure := self._failed_before.get(path)) and failure[0] == self._failure_stamp(stamp):
            self._report.failed.append(Failure(task.name, failure[1]))
            self._failures[path] = failure
            return False
        return True

    def _would_gain(self, task: FileTask, known: KnownFile) -> bool:
        """Whether an unchanged file gives more than it did, now that OCR or a converter is there or a copy is kept."""
        new = set(self._abilities).difference(known.abilities)
        return (
            bool(new and known.problems)
            or readers.extension_of(task.path) in new
            or (task.keeps_original and not known.original_kept)
        )

    def _own(self, path: str) -> Given:
        """What was given for this file alone. It stays until the file or its folder is given something else."""
        known, sync = self._known.files.get(path), self._sync
        before = known.given if known and not sync.choices.reset else Given()
        return before.without(sync.request) if sync.is_folder else before.updated(sync.request)

    def _task(self, path: str) -> FileTask:
        own, shared, settings = self._own(path), self._source.given, self._sync.settings
        fields = (own.fields or shared.fields) if may_hold_records(path) else None
        return FileTask(
            self._source.name,
            path,
            self._files[path].size,
            overridden(shared.labels or {}, own.labels or {}),
            settings.max_file_mb,
            self._keep_mb(path),
            FieldMap(**fields) if fields else None,
        )

    def _keep_mb(self, path: str) -> float:
        """A file whose copy is kept goes on being kept, unless this writer's settings say otherwise."""
        known, settings = self._known.files.get(path), self._sync.settings
        inherited = known and known.original_kept and "keep_originals_mb" not in settings.model_fields_set
        return MAX_KEPT_MB if inherited else settings.keep_originals_mb

    def _stamp(self, task: FileTask) -> str:
        file = self._files[task.path]
        given = (sorted(task.labels.items()), task.fields and task.fields.model_dump(), self._own(task.path).stored())
        return digest(f"{file.size} {file.modified} {file.changed}{self._mount(task.path)}", given)

    def _failure_stamp(self, stamp: str) -> str:
        """With the day, since a timeout or a crash may have had a cause that passes."""
        settings = self._sync.settings
        return digest(stamp, self._abilities, settings.read_timeout, settings.max_file_mb, date.today())

    def _mount(self, path: str) -> str:
        known = None if self._sync.is_folder else self._known.files.get(path)  # one file's listing does not tell
        return known.mount if known else self._files[path].mount

    def _documents(self, task: FileTask, outcome: Outcome) -> Iterator[Incoming | Failure]:
        file, stamp = self._files[task.path], self._stamp(task)
        self._pipeline.expect(len(outcome) - 1)
        reason = outcome[0].reason if len(outcome) == 1 and isinstance(outcome[0], Failure) else None
        if reason and not reason.startswith(CANNOT_OPEN) and len(self._failures) < _MOST_REMEMBERED:
            self._failures[task.path] = [self._failure_stamp(stamp), reason]
        own = self._own(task.path).stored()
        origin = Origin(self._source.root, task.path, stamp, len(outcome), own, self._mount(task.path), self._abilities)
        # Records get no date from their file, or one new line would rewrite them all.
        modified = None if task.fields else _date_of(file)
        for one in self._pruning.claimed(task.path, outcome):
            yield one if isinstance(one, Failure) else replace(one, origin=origin, file_date=modified)


def _date_of(file: File) -> datetime | None:
    with suppress(ValueError, OverflowError, OSError):
        return datetime.fromtimestamp(file.modified / 1e9, UTC)
    return None


def _default_name(root: Path) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in as_text(root.name)).strip() or "files"
