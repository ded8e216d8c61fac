"""Splits, embeds and stores documents in batches. One batch is embedded on every core while the last is written."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any

import numpy as np
import orjson

from retriever.cluster.catalog import stored_vectors
from retriever.cluster.collection import Collection
from retriever.cluster.stored import key_of, to_info
from retriever.cluster.writer import Change, Current, Writer
from retriever.documents import Failure, Report
from retriever.errors import CollectionMovedError, InputError, RefusedTextError
from retriever.ingest.entities import Finder, find_names
from retriever.ingest.incoming import Incoming
from retriever.ingest.objects import Draft
from retriever.models.embedder import Embedder

# Hears how many documents are done, counting parts of one, and of how many if that is known.
Progress = Callable[[float, int | None], None]
Condition = Callable[[dict[str, Any]], bool]

BATCH_DOCUMENTS = 250
BATCH_CHARS = 200_000
_OUTSIDE_SCOPE = "It is outside the scope that this write is bound to."
_NOTHING_TO_FIND = "It has no text, so it is listed, but no search finds it, by its title either."
_NOT_UNICODE = "It holds a character that is not valid Unicode (a lone surrogate)."


@dataclass
class _Batch:
    drafts: list[Draft]
    current: dict[str, Current]
    index: str | None = None  # the generation that it was prepared for
    vectors: dict[str, np.ndarray] = field(default_factory=dict)
    embedding: list[Future[dict[str, np.ndarray | RefusedTextError]]] = field(default_factory=list)


class Pipeline:
    def __init__(
        self,
        writer: Writer,
        embedder_of: Callable[[Collection], Embedder],
        on_progress: Progress | None = None,
        finder: Finder = find_names,
    ) -> None:
        self.writer = writer
        self.report = Report()
        self._total: int | None = None
        self._progress_lock = Lock()
        self._done = 0.0
        self._on_progress = on_progress
        self._embedder_of = embedder_of
        self._finder = finder
        self._written = 0

    @property
    def _embedder(self) -> Embedder:
        return self._embedder_of(self.writer.index.collection)

    def store(self, documents: Iterable[Incoming | Failure]) -> None:
        pool = ThreadPoolExecutor(self._embedder.runtime.workers, "embed")
        previous = _Batch([], {})
        try:
            for drafts in self._batches(documents):
                if {draft.key for draft in drafts} & {draft.key for draft in previous.drafts}:
                    self._finish(previous, pool)  # the later of two versions must be compared with the earlier
                    previous = _Batch([], {})
                started = self._start(drafts, pool)
                self._finish(previous, pool)
                previous = started
            self._finish(previous, pool)
        finally:
            pool.shutdown(cancel_futures=True)

    def delete(self, document_ids: Iterable[str], only_if: Condition = lambda _: True) -> None:
        """`only_if` is asked about each document's record as it is now."""
        ids = {key_of(_checked_id(document_id)): document_id for document_id in document_ids}
        keys = list(ids)
        for start in range(0, len(keys), BATCH_DOCUMENTS):
            failures = self._delete(keys[start : start + BATCH_DOCUMENTS], only_if)
            self.report.failed += [Failure(ids[key], reason) for key, reason in failures.items()]

    def _delete(self, keys: list[str], only_if: Condition) -> dict[str, str]:
        current = {key: one for key, one in self.writer.current(keys).items() if only_if(one.record)}
        allowed = self.writer.in_scope({}, current) if self.writer.index.scope else current.keys()
        try:
            failures = self.writer.apply([Change(key, current[key]) for key in allowed])
        except CollectionMovedError:
            return self._delete(keys, only_if)
        self.report.removed += len(allowed) - len(failures)
        return failures

    def finish(self) -> None:
        self.writer.finish()
        self.writer.merge_after(self._written)

    def expect(self, documents: int) -> None:
        if documents:
            self._total = (self._total or 0) + documents
            self.advance(0)

    def advance(self, documents: float) -> None:
        with self._progress_lock:
            self._done += documents
            if self._on_progress:
                self._on_progress(round(self._done, 6), self._total)

    def _fail(self, name: str, reason: str) -> None:
        self.report.failed.append(Failure(name, reason))
        self.advance(1)

    def _batches(self, documents: Iterable[Incoming | Failure]) -> Iterator[list[Draft]]:
        batch: dict[str, Draft] = {}
        size = 0
        for incoming in documents:
            if not (draft := self._draft(incoming)):
                continue
            if draft.key in batch:
                yield list(batch.values())
                batch, size = {}, 0
            batch[draft.key] = draft
            size += (
                sum(len(block.text) for block in draft.incoming.content.blocks)
                + len(draft.incoming.original or b"") // 100
            )
            if size >= BATCH_CHARS or len(batch) >= BATCH_DOCUMENTS:
                yield list(batch.values())
                batch, size = {}, 0
        if batch:
            yield list(batch.values())

    def _draft(self, incoming: Incoming | Failure) -> Draft | None:
        if isinstance(incoming, Failure):
            self._fail(incoming.name, incoming.reason)
            return None
        try:
            return Draft(incoming, self._embedder, self._finder)
        except InputError as error:
            self._fail(incoming.id, str(error))
        except (UnicodeError, orjson.JSONEncodeError):
            self._fail(incoming.id, _NOT_UNICODE)
        return None

    def _start(self, drafts: list[Draft], pool: ThreadPoolExecutor) -> _Batch:
        index = self.writer.index.collection.index if all(one.embedder is self._embedder for one in drafts) else None
        current = self.writer.current(draft.key for draft in drafts)
        changed = self._changed(self._in_scope(drafts, current), current)
        batch = _Batch(changed, current, index)
        texts = {key: text for draft in batch.drafts for key, text in draft.passages}
        with suppress(CollectionMovedError):  # the write will meet it too
            batch.vectors = stored_vectors(self.writer.index, texts)
        missing = [(key, text) for key, text in texts.items() if key not in batch.vectors]
        # Several texts a task even where the model takes one a call: each task costs a switch of threads.
        step = max(self._embedder.runtime.batch_size, 4)
        for start in range(0, len(missing), step):
            task = partial(self._embed, dict(missing[start : start + step]), len(batch.drafts) / len(missing))
            batch.embedding.append(pool.submit(task))
        if not missing:
            self.advance(len(batch.drafts))
        return batch

    def _in_scope(self, drafts: list[Draft], current: dict[str, Current]) -> Iterator[Draft]:
        scoped = self.writer.index.scope
        allowed = (
            self.writer.in_scope({draft.version: draft.shared_fields for draft in drafts}, current) if scoped else set()
        )
        for draft in drafts:
            if not scoped or (draft.version in allowed and (draft.key in allowed or draft.key not in current)):
                yield draft
            else:
                self._fail(draft.incoming.id, _OUTSIDE_SCOPE)

    def _changed(self, drafts: Iterable[Draft], current: dict[str, Current]) -> list[Draft]:
        """Those that need a new version. Where only the origin differs, the record alone is rewritten."""
        changed, amended = [], []
        for draft in drafts:
            content = draft.incoming.content
            problems = content.problems or ([] if content.blocks else [_NOTHING_TO_FIND])
            self.report.incomplete += [Failure(draft.incoming.id, problem) for problem in problems]
            before = current.get(draft.key)
            if before is None or not _is_same(draft, before.record):
                changed.append(draft)
                continue
            if before.record["origin"] != draft.origin:
                amended.append(Change(draft.key, before, draft.around({**before.record, "origin": draft.origin})))
            self.report.unchanged += 1
            self.advance(1)
        self.writer.amend(amended)
        return changed

    def _embed(self, texts: dict[str, str], share: float) -> dict[str, np.ndarray | RefusedTextError]:
        try:
            vectors = self._embedder.passages(list(texts.values()))
        except RefusedTextError as error:
            if len(texts) > 1:  # so that one text costs no other document its place
                return {key: self._embed({key: text}, share)[key] for key, text in texts.items()}
            self.advance(share)
            return dict.fromkeys(texts, error)
        self.advance(share * len(texts))
        return dict(zip(texts, vectors, strict=True))

    def _finish(self, batch: _Batch, pool: ThreadPoolExecutor) -> None:
        """Prepares the batch again if a reindex has moved the collection since."""
        while batch.drafts:
            if batch.index == self.writer.index.collection.index:
                with suppress(CollectionMovedError):
                    return self._write(batch)
            again = {draft.incoming.id for draft in batch.drafts}
            self.report.incomplete = [one for one in self.report.incomplete if one.name not in again]
            self._done -= len(again)
            batch = self._start([draft.anew(self._embedder) for draft in batch.drafts], pool)
        return None

    def _write(self, batch: _Batch) -> None:
        refused: dict[str, str] = {}
        for task in batch.embedding:
            for key, outcome in task.result().items():
                if isinstance(outcome, RefusedTextError):
                    refused[key] = str(outcome)
                else:
                    batch.vectors[key] = outcome
                    self.report.embedded += 1
        failures = {draft.key: refused[key] for draft in batch.drafts for key, _ in draft.passages if key in refused}
        ready = (draft for draft in batch.drafts if draft.key not in failures)
        failures |= self.writer.apply(
            [
                Change(draft.key, batch.current.get(draft.key), draft.record(), draft.objects(batch.vectors))
                for draft in ready
            ]
        )
        for draft in batch.drafts:
            self._count(draft, batch.current.get(draft.key), failures.get(draft.key))
        self.writer.index.requests.clear()

    def _count(self, draft: Draft, before: Current | None, failure: str | None) -> None:
        if failure:
            self.report.failed.append(Failure(draft.incoming.id, failure))
            return
        self._written += len(draft.pieces)
        if before is None:
            self.report.added += 1
        elif before.record["fingerprint"] == draft.fingerprint:
            self.report.unchanged += 1
        else:
            self.report.updated += 1


def _is_same(draft: Draft, record: dict[str, Any]) -> bool:
    incoming = draft.incoming
    return (
        record["fingerprint"] == draft.fingerprint
        and to_info(record).modified_at == (incoming.content.modified_at or incoming.file_date)
        and (incoming.original is None or record.get("original_kept", False))
    )


def _checked_id(document_id: str) -> str:
    if not isinstance(document_id, str):
        raise InputError(f"A document's id is a string, not {type(document_id).__name__}.")
    return document_id
