"""What a writer asks of an index's primary shards: the state as it is now, refreshed or not."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from retriever.cluster.collection import moved_or
from retriever.cluster.failures import refusal
from retriever.cluster.index import Index
from retriever.cluster.stored import key_in
from retriever.errors import ClusterError


@dataclass(slots=True)
class Current:
    """A record, and the condition under which a write replaces just that one in `index`."""

    record: dict[str, Any]
    condition: dict[str, int]
    index: str

    @property
    def version(self) -> tuple[str, int]:
        return self.record["version"], self.record["paragraph_count"]


@dataclass(slots=True)
class Primaries:
    index: Index

    def current(self, keys: Iterable[str]) -> dict[str, Current]:
        return {
            item["_id"]: Current(
                item["_source"]["record"],
                {"if_seq_no": item["_seq_no"], "if_primary_term": item["_primary_term"]},
                self.index.collection.index,
            )
            for item in self._get([{"_id": key, "routing": key} for key in keys], "record")
        }

    def existing(self, object_ids: Iterable[str]) -> set[str]:
        return {item["_id"] for item in self._get([{"_id": id, "routing": key_in(id)} for id in object_ids], "false")}

    def refresh(self) -> None:
        def attempt() -> None:
            if self.request("_refresh")["_shards"]["failed"]:
                raise ClusterError("The writes are stored, but a shard failed to make them searchable. Try again.", 503)

        self.index.connection.retrying(attempt)

    def request(self, endpoint: str, body: Any = None, **params: Any) -> Any:
        try:
            return self.index.connection.request("POST", f"/{self.index.collection.index}/{endpoint}", body, **params)
        except ClusterError as error:
            raise moved_or(error) from None

    def _get(self, wanted: list[dict[str, str]], fields: str) -> list[dict[str, Any]]:
        def attempt() -> list[dict[str, Any]]:
            items = self.request("_mget", {"docs": wanted}, _source=fields, preference="_primary")["docs"]
            for item in items:
                if "error" in item:  # inside a 200, and with no status of its own
                    error = refusal(item["error"], None)
                    error.status = 403 if error.kind in ("security_exception", "cluster_block_exception") else 503
                    raise moved_or(error)
            return [item for item in items if item["found"]]

        return self.index.connection.retrying(attempt) if wanted else []
