"""Removes the versions that a journal names and that are not current: a writer's own, or a killed one's."""

import logging
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from retriever.cluster.bulk import Write, bulk
from retriever.cluster.index import Index
from retriever.cluster.liveness import forget, has_ended
from retriever.cluster.primaries import Primaries
from retriever.cluster.stored import key_in, object_ids
from retriever.errors import CollectionMovedError

GRACE_SECONDS = 1800
_SETTLING_SECONDS = 2  # the cluster may still be working on a killed writer's last request
_FIELDS = ["kind", "key", "written_at", "record.writer"]
_log = logging.getLogger("retriever.cluster")


def clear(index: Index, journal: str, versions: Iterable[tuple[str, int]]) -> None:
    """Deletes those of the versions that are not current, and then the journal."""
    counts = dict(versions)
    keep = {now.record["version"] for now in Primaries(index).current(set(map(key_in, counts))).values()}
    stale = (
        Write(id, key_in(version))
        for version, count in counts.items()
        if version not in keep
        for id in object_ids(version, count)
    )
    if not bulk(index, stale):
        bulk(index, [Write(journal, journal)])


class Sweeper:
    """Finds the leftovers of writers that have ended on this machine, and of any other after the grace time."""

    def __init__(self, index: Index) -> None:
        self._index = replace(index, scope=None)
        notes = self._index.scan({"terms": {"kind": ["journal", "draft"]}}, ["key", "written_at"], _source=_FIELDS)
        self._abandoned = {hit["_id"]: hit["_source"] for hit in notes if _is_abandoned(hit["_source"])}
        self._found_at = time.monotonic()

    def remove_leftovers(self) -> None:
        if not self._abandoned:
            return
        time.sleep(max(0, self._found_at + _SETTLING_SECONDS - time.monotonic()))
        with suppress(CollectionMovedError):  # a reindex leaves them behind
            drafts = {id: note["key"] for id, note in self._abandoned.items() if note["kind"] == "draft"}
            bulk(self._index, (Write(id, key) for id, key in drafts.items()))
            # Read again, since the writer may have added to its journal after the search saw it.
            for id, journal in Primaries(self._index).current(self._abandoned.keys() - drafts.keys()).items():
                clear(self._index, id, journal.record["versions"])
        for writer in {note["record"]["writer"] for note in self._abandoned.values()}:
            forget(writer)
        _log.info("Removed the leftovers of %d interrupted writes", len(self._abandoned))


def _is_abandoned(note: dict[str, Any]) -> bool:
    age = datetime.now(UTC) - datetime.fromisoformat(note["written_at"])
    return has_ended(note["record"]["writer"]) or age.total_seconds() > GRACE_SECONDS
