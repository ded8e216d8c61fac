"""Who holds which id in one run of a sync, and which documents have to go at its end."""

from collections.abc import Iterable, Iterator

from retriever.documents import Failure
from retriever.ingest.choices import Selection, SourceChoices
from retriever.ingest.incoming import Incoming
from retriever.ingest.known import Known
from retriever.ingest.listing import Listing
from retriever.ingest.pipeline import Pipeline
from retriever.ingest.sources import Source
from retriever.syntax import quote


class Pruning:
    """A document goes only if this root wrote it, this run covers its path, and that is gone or no longer gives it."""

    def __init__(self, source: Source, known: Known, pipeline: Pipeline, choices: SourceChoices) -> None:
        self._source, self._known, self._pipeline, self._choices = source, known, pipeline, choices
        self._open: set[str] = set()  # paths whose ids another path may take over
        self._emptied: set[str] = set()  # paths whose unclaimed ids go
        self._troubled: list[str] = []
        self._holders: dict[str, str] = {}  # by id, the path

    def note_gone(self, listing: Listing, selection: Selection) -> None:
        held_back: dict[str, str] = dict(listing.unreadable)
        for path, file in self._known.files.items():
            if path in listing.files or not selection.wants(path):
                continue
            if obstacle := listing.obstacle(path):
                if obstacle in listing.links_out:
                    held_back[obstacle] = (
                        "It is a link that leads outside the folder, so its documents are as they were."
                    )
            elif file.mount not in listing.filled:
                held_back[file.mount] = self._looks_unmounted(file.mount)
            elif not listing.appeared_since(path):
                self.note_gone_path(path)
        self._pipeline.report.failed += [
            Failure(f"{self._source.name}/{path}", reason) for path, reason in held_back.items()
        ]

    def note_gone_path(self, path: str) -> None:
        self._open.add(path)
        if self._choices.in_part(path):
            self._emptied.add(path)

    def note_changed(self, paths: Iterable[str]) -> None:
        """After this, the ids of every other path are taken."""
        self._open.update(paths)
        if self._open:
            files = self._known.files.items()
            self._holders = {id: path for path, file in files if path not in self._open for id in file.ids}

    def claimed(self, path: str, outcome: list[Incoming | Failure]) -> Iterator[Incoming | Failure]:
        """The documents that `path` gives now, with a failure for each whose id is taken."""
        whole = True
        for one in outcome:
            if isinstance(one, Incoming) and (reason := self._claim(one.id, path)):
                one = Failure(one.id, reason)
            whole &= isinstance(one, Incoming)
            yield one
        if whole:
            self._emptied.add(path)
        elif len(outcome) > 1:  # the record that failed may be one of those that seem gone
            self._troubled.append(path)

    def ids_of(self, path: str) -> list[str]:
        before = self._known.files[path].ids if path in self._known.files else []
        return sorted({*before, *(id for id, holder in self._holders.items() if holder == path)})

    def prune(self) -> None:
        gone = [id for path in self._emptied for id in self._unclaimed(path)]
        # Another worker may have taken an id over since this run looked.
        self._pipeline.delete(gone, lambda record: self._is_emptied(record["origin"]))
        for path in self._troubled:
            if count := len(self._unclaimed(path)):
                reason = f"{count:,} of its earlier records were not found, and are kept until its failures are mended."
                self._pipeline.report.incomplete.append(Failure(f"{self._source.name}/{path}", reason))

    def _claim(self, id: str, path: str) -> str | None:
        if id in self._known.of_other_roots and not self._choices.move:
            return "Another root wrote a document of this name. Give this source another name."
        if (holder := self._holders.setdefault(id, path)) != path:
            return f"Its id is taken by {holder}. Give each record its own id, or {path} a source of its own."
        return None

    def _unclaimed(self, path: str) -> list[str]:
        file = self._known.files.get(path)
        return [id for id in file.ids if id not in self._holders] if file else []

    def _is_emptied(self, origin: dict | None) -> bool:
        return origin is not None and self._source.wrote(origin["root"]) and origin["path"] in self._emptied

    def _looks_unmounted(self, mount: str) -> str:
        source = quote(self._source.name)
        what = f"--filter 'datasource_name:{source} folder:{quote(mount)}'" if mount else f"--source {source}"
        return (
            "The folder has no files, as if its disk were not mounted, so its documents are kept. "
            f"To remove them, run: retriever delete {what}"
        )
