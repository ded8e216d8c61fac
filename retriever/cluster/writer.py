"""Replaces and deletes documents so that a reader sees the old version or the new, never a mix and never neither.

The new version's paragraphs are written first, then its record is switched with `if_seq_no`, then the old paragraphs
go. All live on one shard, so a refresh that shows one step shows those before it. A journal, written before all that,
lets a later run remove what a killed writer left.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from retriever.cluster.bulk import Write, bulk
from retriever.cluster.connection import refusal
from retriever.cluster.index import Index, hits_of
from retriever.cluster.liveness import WriterMark, has_ended
from retriever.cluster.stored import all_of, key_in, object_ids
from retriever.errors import ClusterError, CollectionMovedError

GRACE_SECONDS = 1800
_SWITCH_ATTEMPTS = 20
_MERGE_SHARE = 0.2
_MERGE_SIZES = range(1000, 2_000_000)


@dataclass(slots=True)
class Current:
    """A record as it is now, refreshed or not."""

    record: dict[str, Any]
    condition: dict[str, int]

    @property
    def version(self) -> tuple[str, int]:
        return self.record["version"], self.record["paragraph_count"]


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
    def __init__(self, index: Index) -> None:
        self.index = index
        self._unscoped = Index(index.connection, index.collection, index.profiles, None, index.preference)
        self._mark = WriterMark()

    def current(self, keys: Iterable[str]) -> dict[str, Current]:
        wanted = [{"_id": key, "routing": key} for key in keys]
        if not wanted:
            return {}
        reply = self._request("_mget", {"docs": wanted}, _source="record", preference="_primary")
        found = {}
        for item in reply["docs"]:
            if "error" in item:
                error = refusal(item["error"], None)
                raise CollectionMovedError(str(error)) if error.kind == "index_not_found_exception" else error
            if item["found"]:
                condition = {"if_seq_no": item["_seq_no"], "if_primary_term": item["_primary_term"]}
                found[item["_id"]] = Current(item["_source"]["record"], condition)
        return found

    def apply(self, changes: list[Change]) -> dict[str, str]:
        """Returns, by key, why a change was not made. Such a document is as it was."""
        if not changes:
            return {}
        started, journal = time.time(), f"journal.{secrets.token_hex(8)}"
        versions = {change.version for change in changes if change.version}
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
        failures |= {
            change.key: "It could not be switched to its new version in time. Try again." for change in pending
        }
        self._clear(journal, versions)
        return failures

    def _note(self, journal: str, versions: set[tuple[str, int]], changes: list[Change]) -> None:
        """Adds the versions that these changes replace, and stores the journal."""
        versions |= {change.current.version for change in changes if change.current}
        self.put(journal, "journal", {"writer": self._mark.name, "versions": sorted(versions)})

    def _switch(self, changes: list[Change], failures: dict[str, str]) -> list[Change]:
        """Returns the changes that another writer got ahead of, ready to be tried again."""
        writes = (
            Write(change.key, change.key, change.body, change.current.condition if change.current else {})
            for change in changes
        )
        refused = bulk(self.index, writes)
        now, again = self.current(refused), []
        for change in (change for change in changes if change.key in refused):
            current = now.get(change.key)
            if (current.version if current else None) == change.version:
                continue  # it went through, and only the answer was lost
            if refused[change.key].status != 409:
                failures[change.key] = str(refused[change.key])
            elif current and self.index.scope:
                failures[change.key] = "Another writer changed it at the same moment. Try again."
            else:
                change.current = current
                again.append(change)
        return again

    def _clear(self, journal: str, versions: Iterable[tuple[str, int]]) -> None:
        """Deletes those of the versions that are not current, and then the journal."""
        counts = dict(versions)
        keep = {current.record["version"] for current in self.current({key_in(version) for version in counts}).values()}
        stale = (
            Write(id, key_in(version))
            for version, count in counts.items()
            if version not in keep
            for id in object_ids(version, count)
        )
        if not bulk(self.index, stale):
            self.remove(journal)

    def sweep(self) -> None:
        """Removes what killed writers left: at once if they ran on this machine, else after the grace time."""
        self.refresh()
        fields = ["record", "written_at"]
        for hit in list(self._unscoped.scan({"term": {"kind": "journal"}}, ["key"], _source=fields)):
            journal, written_at = hit["_source"]["record"], datetime.fromisoformat(hit["_source"]["written_at"])
            if has_ended(journal["writer"]) or (datetime.now(UTC) - written_at).total_seconds() > GRACE_SECONDS:
                self._clear(hit["_id"], journal["versions"])

    def in_scope(self, drafts: dict[str, dict[str, Any]], keys: Iterable[str]) -> set[str]:
        """Which of the drafts (by version) and stored records (by key) the scope covers. OpenSearch is the judge, as
        it is for reads, so a draft is stored for a moment as an object that no read returns."""
        writes = [
            Write(f"{version}.draft", key_in(version), {**fields, "kind": "draft"})
            for version, fields in drafts.items()
        ]
        bulk(self.index, writes)
        try:
            self.refresh()
            ids = [write.id for write in writes] + list(keys)
            reply = self.index.search({"ids": {"values": ids}}, size=len(ids), _source=False)
            return {hit["_id"].removesuffix(".draft") for hit in hits_of(reply)}
        finally:
            bulk(self.index, (Write(write.id, write.routing) for write in writes))

    def origins(self, source: str) -> Iterator[dict[str, Any]]:
        """The records of a source that the scope covers."""
        query = all_of({"term": {"kind": "document"}}, {"term": {"source": source}})
        fields = ["record.id", "record.origin", "record.problems"]
        return (hit["_source"]["record"] for hit in self.index.scan(query, ["document_id"], _source=fields))

    def put(self, id: str, kind: str, record: dict[str, Any], condition: dict[str, int] | None = None) -> None:
        """Stores an object that belongs to no document."""
        body = {"kind": kind, "key": id, "written_at": datetime.now(UTC), "record": record}
        for error in bulk(self.index, [Write(id, id, body, condition)]).values():
            raise error

    def remove(self, id: str) -> None:
        bulk(self.index, [Write(id, id)])

    def refresh(self) -> None:
        if self._request("_refresh")["_shards"]["failed"]:
            raise ClusterError("The writes are stored, but a shard failed to make them searchable. Try again.")

    def merge_after(self, written: int) -> None:
        """A k-NN search walks one graph a segment, so a large ingest ends with a merge."""
        if written < _MERGE_SIZES.start:
            return
        total = self._request("_count")["count"]
        if total in _MERGE_SIZES and written >= _MERGE_SHARE * total:
            self._request("_forcemerge", max_num_segments=1, timeout=3600)
            self.refresh()

    def close(self) -> None:
        self._mark.release()

    def _request(self, endpoint: str, body: Any = None, **params: Any) -> Any:
        try:
            return self.index.connection.request("POST", f"/{self.index.collection.index}/{endpoint}", body, **params)
        except ClusterError as error:
            raise CollectionMovedError(str(error)) if error.kind == "index_not_found_exception" else error from None
