"""Copies one generation of a collection into the next, in rounds, embedding anew if the model changes."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from typing import Any

import numpy as np

from retriever.cluster import copying
from retriever.cluster.bulk import Write, bulk
from retriever.cluster.index import Index
from retriever.cluster.primaries import Primaries
from retriever.cluster.stored import PARAGRAPH_FIELDS
from retriever.cluster.writer import Change, Writer
from retriever.errors import ClusterError
from retriever.models.embedder import Embedder
from retriever.operations.rebuilding import Rebuilt

_BATCH_RECORDS, _BATCH_PARAGRAPHS = 250, 1000
_FOR_REBUILDING = [*PARAGRAPH_FIELDS, "entities"]
_Stored = tuple[dict[str, Any], list[dict[str, Any]]]  # a record and its paragraphs
_Objects = tuple[dict[str, Any], Iterator[Write]]


class Copier:
    def __init__(
        self, old: Index, writer: Writer, embedder: Embedder | None, on_progress: Callable[[int], None] | None
    ) -> None:
        self.old, self.writer = old, writer
        self.documents: set[str] = set()  # keys
        self.paragraphs = self.embedded = 0
        self.torn: list[str] = []  # documents that were being replaced while this round read them
        self._embedder, self._on_progress = embedder, on_progress
        self._stamps: dict[str, tuple[int, int]] = {}  # of every record in the new index

    def round(self) -> int:
        """Copies what has changed since the last round, and returns how many records that was."""
        Primaries(self.old).refresh()
        self.torn, gone, changed = [], set(self._stamps), 0
        for batch in self._batches(gone):
            self._copy(batch)
            changed += len(batch)
            self.old.requests.clear()
            if self._on_progress:
                self._on_progress(len(self.documents))
        ids = list(gone)
        for start in range(0, len(ids), _BATCH_RECORDS):
            self._remove(ids[start : start + _BATCH_RECORDS])
        return changed + len(gone)

    def _batches(self, gone: set[str]) -> Iterator[list[copying.Head]]:
        batch, size = [], 0
        for head in copying.heads(self.old):
            gone.discard(head.id)
            if self._stamps.get(head.id) != head.stamp:
                batch.append(head)
                size += head.paragraph_count
            if len(batch) >= _BATCH_RECORDS or size >= _BATCH_PARAGRAPHS:
                yield batch
                batch, size = [], 0
        if batch:
            yield batch

    def _copy(self, batch: list[copying.Head]) -> None:
        # A body may be newer than its stamp. Then the next round copies it once more.
        bodies = copying.bodies(self.old, [head.id for head in batch])
        records = {key: body for key, body in bodies.items() if body["kind"] == "document"}
        others = {id: body for id, body in bodies.items() if id not in records}
        changes = self._changes(records)
        self._check(bulk(self.writer.index, (Write(id, id, body) for id, body in others.items())))
        self._check(self.writer.apply(changes))
        self.documents.update(change.key for change in changes)
        copied = others.keys() | {change.key for change in changes}
        self._stamps |= {head.id: head.stamp for head in batch if head.id in copied}

    def _changes(self, records: dict[str, dict[str, Any]]) -> list[Change]:
        versions = [body["version"] for body in records.values()]
        paragraphs = copying.paragraphs_of(self.old, versions, _FOR_REBUILDING if self._embedder else True)
        whole = []
        for body in records.values():
            if len(own := paragraphs.get(body["version"], [])) == body["record"]["paragraph_count"]:
                whole.append((body, own))
                self.paragraphs += len(own)
            else:
                self.torn.append(body["record"]["id"])
        originals = copying.versions_with_original(self.old, versions)
        current = self.writer.current(records)
        changes = []
        for body, objects in self._embedded(whole, self._embedder) if self._embedder else map(_as_stored, whole):
            original = copying.original_of(self.old, body["version"]) if body["version"] in originals else iter(())
            changes.append(Change(body["key"], current.get(body["key"]), body, chain(objects, original)))
        return changes

    def _embedded(self, documents: list[_Stored], embedder: Embedder) -> Iterator[_Objects]:
        drafts = [Rebuilt(body, paragraphs, embedder) for body, paragraphs in documents]
        texts = {key: text for draft in drafts for key, text in draft.passages}
        listed, step = list(texts.values()), max(embedder.runtime.batch_size, 4)
        with ThreadPoolExecutor(embedder.runtime.workers, "embed") as pool:
            parts = pool.map(embedder.passages, (listed[at : at + step] for at in range(0, len(listed), step)))
            vectors: dict[str, np.ndarray] = dict(zip(texts, chain.from_iterable(parts), strict=True))
        self.embedded += len(vectors)
        return ((draft.record(), draft.objects(vectors)) for draft in drafts)

    def _remove(self, ids: list[str]) -> None:
        current = self.writer.current(id for id in ids if id in self.documents)
        self._check(self.writer.apply([Change(key, record) for key, record in current.items()]))
        self._check(bulk(self.writer.index, (Write(id, id) for id in ids if id not in self.documents)))
        for id in ids:
            del self._stamps[id]
            self.documents.discard(id)

    @staticmethod
    def _check(failures: dict[str, Any]) -> None:
        for reason in failures.values():
            raise ClusterError(f"The new index refused a write, so the collection stays as it was. {reason}")


def _as_stored(document: _Stored) -> _Objects:
    body, paragraphs = document
    return body, (Write(f"{body['version']}.{offset}", body["key"], one) for offset, one in enumerate(paragraphs))
