"""Replaces and deletes documents so that a reader sees the old version or the new, never a mix and never neither.

The new version's paragraphs are written first, then its record is switched with `if_seq_no`, then the old paragraphs
go. All live on one shard, so a refresh that shows one step shows those before it. A journal, written before all that,
lets a later run remove what a killed writer left.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypeVar

from retriever.cluster.bulk import Write, bulk
from retriever.cluster.index import PAGE_SIZE, PRIMARIES, Index, hits_of
from retriever.cluster.liveness import WriterMark
from retriever.cluster.primaries import Current, Primaries
from retriever.cluster.stored import RECORDS, all_of, key_in
from retriever.cluster.sweeping import GRACE_SECONDS, Sweeper, clear
from retriever.errors import ClusterError, CollectionMovedError

__all__ = ["GRACE_SECONDS", "Change", "Current", "Writer"]

Outcome = TypeVar("Outcome")
_SWITCH_ATTEMPTS = 20
_MERGE_SHARE = 0.2
_MERGE_SIZES = range(1000, 2_000_000)
_log = logging.getLogger("retriever.cluster")


@dataclass(slots=True)
class Change:
    """A new version of a document, or with no `body` its deletion."""

    key: str
    current: Current | None
    body: dict[str, Any] | None = None
    objects: Iterable[Write] = ()

    @property
    def version(self) -> tuple[str, int] | None:
        return (self.body["version"], self.body["record"]["paragraph_count"]) if self.body else None


class Writer:
    """With `reopen`, it follows the collection when a reindex moves it. Only `apply` cannot carry on by itself."""

    def __init__(self, index: Index, reopen: Callable[[], Index] | None = None) -> None:
        self.index = replace(index, preference=PRIMARIES)
        self._reopen = reopen
        self._mark = WriterMark()
        self._sweeper: Sweeper | None = None
        self._interrupted = False

    def current(self, keys: Iterable[str]) -> dict[str, Current]:
        wanted = list(keys)
        return self._following(lambda: Primaries(self.index).current(wanted))

    def apply(self, changes: list[Change]) -> dict[str, str]:
        """Returns, by key, why a change was not made. Such a document is as it was.

        After CollectionMovedError, the changes must be made anew for `index`, whose model may be another.
        """
        if not changes:
            return {}
        if any(change.current and change.current.index != self.index.collection.index for change in changes):
            raise CollectionMovedError("The collection was reindexed during the write. Try again.")
        journal, versions = f"journal.{secrets.token_hex(8)}", {change.version for change in changes if change.version}
        failures = None
        try:
            failures = self._replace(changes, journal, versions)
            clear(self.index, journal, versions)
        except CollectionMovedError:
            self._follow()
            if failures is None:  # else the reindex took the new versions along, and left the old ones behind
                raise
        except BaseException as error:
            # A request that got no answer may land at any time, so only the grace time makes its leftovers safe.
            self._interrupted = not (isinstance(error, ClusterError) and error.status in (None, 502, 504))
            raise
        return failures

    def _replace(self, changes: list[Change], journal: str, versions: set[tuple[str, int]]) -> dict[str, str]:
        started = time.time()
        self._note(journal, versions, changes)
        refused = bulk(self.index, (write for change in changes for write in change.objects))
        failures = {key_in(id): str(error) for id, error in refused.items()}
        pending = [change for change in changes if change.key not in failures]
        for _ in range(_SWITCH_ATTEMPTS):
            if time.time() - started > GRACE_SECONDS / 2:
                break  # another run may soon take these paragraphs for a killed writer's
            if not (pending := self._switch(pending, failures)):
                break
            self._note(journal, versions, pending)
        late = "It could not be switched to its new version in time. Try again."
        return failures | {change.key: late for change in pending}

    def _note(self, journal: str, versions: set[tuple[str, int]], changes: list[Change]) -> None:
        """Adds the versions that these changes replace, and stores the journal."""
        versions |= {change.current.version for change in changes if change.current}
        self._put(journal, "journal", {"writer": self._mark.name, "versions": sorted(versions)})

    def _switch(self, changes: list[Change], failures: dict[str, str]) -> list[Change]:
        """Returns the changes that must be tried again, ready for it."""
        writes = (
            Write(change.key, change.key, change.body, change.current.condition if change.current else {})
            for change in changes
        )
        lost_answers = self.index.connection.lost_answers
        refused = bulk(self.index, writes)
        if self.index.connection.lost_answers != lost_answers:
            self._undo_revivals([change for change in changes if not change.current and change.key not in refused])
        now, again = Primaries(self.index).current(refused), []
        for change in (change for change in changes if change.key in refused):
            current = now.get(change.key)
            if (current.version if current else None) == change.version:
                continue  # it went through, and only the answer was lost
            untouched = current and change.current and current.version == change.current.version
            if refused[change.key].status != 409:
                failures[change.key] = str(refused[change.key])
            elif self.index.collection.restricted or (current and self.index.scope):
                failures[change.key] = "Another writer changed it at the same moment, or it is hidden from this one."
            elif untouched:
                change.current = current
                again.append(change)
            # Else the other writer's change stands, as if it had come a moment later. Ours cannot be tried again:
            # a repeated request may have made it current for that moment, and then its paragraphs are being deleted.
        return again

    def _undo_revivals(self, creations: list[Change]) -> None:
        """A repeated `create` also succeeds if another writer deleted the document in between, paragraphs and all."""
        firsts = {f"{one.version[0]}.0": one for one in creations if one.version and one.version[1]}
        primaries = Primaries(self.index)
        hollow = {firsts[id].key: firsts[id].version for id in firsts.keys() - primaries.existing(firsts)}
        revived = {key: now for key, now in primaries.current(hollow).items() if now.version == hollow[key]}
        bulk(self.index, (Write(key, key, None, now.condition) for key, now in revived.items()))

    def sweep(self) -> None:
        """Looks for what killed writers left. `finish` removes it."""
        self.refresh()
        self._sweeper = self._following(lambda: Sweeper(self.index))

    def finish(self) -> None:
        """Makes all that was written searchable."""
        if self._sweeper:
            self._sweeper.remove_leftovers()
        self.refresh()

    def in_scope(self, drafts: dict[str, dict[str, Any]], keys: Iterable[str]) -> set[str]:
        """Which of the drafts (by version) and stored records (by key) the scope covers. OpenSearch is the judge, as
        it is for reads, so a draft is stored for a moment as an object that no read returns."""
        own = {"kind": "draft", "written_at": datetime.now(UTC), "record": {"writer": self._mark.name}}
        writes = [Write(f"{version}.draft", key_in(version), fields | own) for version, fields in drafts.items()]
        ids = [write.id for write in writes] + list(keys)

        def judge() -> set[str]:
            try:
                for error in bulk(self.index, writes).values():
                    raise error
                Primaries(self.index).refresh()
                reply = self.index.search({"ids": {"values": ids}}, size=len(ids), _source=False)
                return {hit["_id"].removesuffix(".draft") for hit in hits_of(reply)}
            finally:
                bulk(self.index, (Write(write.id, write.routing) for write in writes))

        return self._following(judge)

    def origins(self, source: str, ids: list[str] | None = None) -> Iterator[dict[str, Any]]:
        """What a sync needs of the records of a source that the scope covers."""
        query = all_of(RECORDS, {"term": {"source": source}}, None if ids is None else {"terms": {"document_id": ids}})
        fields = ["record.id", "record.origin", "record.problems", "record.original_kept"]
        body: dict[str, Any] = {"size": PAGE_SIZE, "sort": ["document_id"], "_source": fields}
        while True:  # a page at a time, since a source may have millions
            page = self._following(lambda: hits_of(self.index.search(query, **body)))
            yield from (hit["_source"]["record"] for hit in page)
            if len(page) < PAGE_SIZE:
                return
            body["search_after"] = page[-1]["sort"]

    def records_of_kind(self, kind: str) -> list[dict[str, Any]]:
        """Those that `put` stored, whatever the scope."""
        query = {"term": {"kind": kind}}
        hits = self._following(lambda: list(replace(self.index, scope=None).scan(query, ["key"], _source=["record"])))
        return [hit["_source"]["record"] for hit in hits]

    def amend(self, changes: list[Change]) -> None:
        """Rewrites records within their version. One that is refused stays as it is, which costs only a re-read."""
        here = self.index.collection.index
        writes = (
            Write(one.key, one.key, one.body, one.current.condition)
            for one in changes
            if one.current and one.current.index == here
        )
        with suppress(CollectionMovedError):
            bulk(self.index, writes)

    def put(
        self, id: str, kind: str, record: dict[str, Any], condition: dict[str, int] | None = None, **fields: Any
    ) -> None:
        """Stores an object that belongs to no document."""
        self._following(lambda: self._put(id, kind, record, condition, **fields))

    def _put(
        self, id: str, kind: str, record: dict[str, Any], condition: dict[str, int] | None = None, **fields: Any
    ) -> None:
        body = {**fields, "kind": kind, "key": id, "written_at": datetime.now(UTC), "record": record}
        for error in bulk(self.index, [Write(id, id, body, condition)]).values():
            raise error

    def remove(self, id: str) -> None:
        for error in self._following(lambda: bulk(self.index, [Write(id, id)])).values():
            raise error

    def refresh(self) -> None:
        self._following(lambda: Primaries(self.index).refresh())

    def merge_after(self, written: int) -> None:
        """A k-NN search walks one graph a segment, so a large ingest ends with a merge."""
        if written < _MERGE_SIZES.start:
            return
        primaries = Primaries(self.index)
        try:
            total = primaries.request("_count")["count"]
            if total in _MERGE_SIZES and written >= _MERGE_SHARE * total:
                primaries.request("_forcemerge", max_num_segments=1, timeout=3600)
                primaries.refresh()
        except ClusterError as error:  # all is stored and searchable, only a little slower
            _log.warning("The segments were not merged after the write: %s", error.kind or error.status)

    def close(self) -> None:
        if self._interrupted:
            self._mark.release()
        else:
            self._mark.close()

    def _following(self, action: Callable[[], Outcome]) -> Outcome:
        while True:
            try:
                return action()
            except CollectionMovedError:
                self._follow()

    def _follow(self) -> None:
        moved = self._reopen() if self._reopen else self.index
        before, after = self.index.collection, moved.collection
        if after == before or after.lineage != before.lineage:
            raise ClusterError("The collection was dropped during the write.", kind="dropped") from None
        self.index = replace(moved, preference=PRIMARIES)
