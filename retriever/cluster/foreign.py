"""Reads an index that is not a collection. Nothing here writes."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from retriever.cluster.connection import Connection
from retriever.cluster.index import check_whole, hits_of
from retriever.errors import ClusterError, InputError, NotFoundError

_PAGE_SIZE = 200
_KEEP_ALIVE = "30m"  # a page is embedded before the next is asked for


class ForeignIndex:
    """An index, an alias or a pattern."""

    def __init__(self, connection: Connection, name: str) -> None:
        if not isinstance(name, str) or not name.strip(". ") or name.startswith("_") or "/" in name:
            raise InputError(f"{name!r} is not the name of an index.")
        self._connection, self._name, self._path = connection, name, f"/{quote(name, safe='')}"

    def check(self, fields: list[str]) -> None:
        """Refuses a missing index, a collection, and a field that is neither mapped nor in the first documents."""
        try:
            reply = self._connection.request("GET", f"{self._path}/_field_caps", fields="*", allow_no_indices="false")
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                raise NotFoundError(f"There is no index {self._name!r} in the cluster. Check its name.") from None
            raise
        mapped = {name for name in reply["fields"] if not name.startswith("_")}
        if {"collection", "vector_key", "chunk_id"} <= mapped:
            raise InputError(f"{self._name!r} is, or takes in, a collection. Name only the indexes to copy.")
        unmapped = [name for name in fields if name not in mapped and name != "_id"]
        if missing := [name for name in unmapped if not self._is_in_first_documents(name)]:
            raise InputError(
                f"The index {self._name!r} has no field {', '.join(map(repr, missing))}. "
                f"Its fields are {', '.join(sorted(mapped)[:50]) or 'none yet'}."
            )
        for name in fields:
            if name in mapped and self._is_only_indexed(name):
                raise InputError(
                    f"The field {name!r} is not in the documents' _source. "
                    "For a sub-field such as team.keyword, or an alias, name the field that it is made from."
                )

    def count(self) -> int:
        return self._connection.request("GET", f"{self._path}/_count")["count"]

    def documents(self, fields: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
        """Each one's id and fields, as they were at the start. It raises unless every one came."""
        body = {"size": _PAGE_SIZE, "sort": ["_doc"], "_source": fields, "track_total_hits": True}
        reply = self._connection.request("POST", f"{self._path}/_search", body, scroll=_KEEP_ALIVE)
        left, scroll = reply["hits"]["total"]["value"], reply["_scroll_id"]
        try:
            while hits := hits_of(check_whole(reply)):
                left -= len(hits)
                yield from ((hit["_id"], hit.get("_source", {})) for hit in hits)
                reply = self._connection.request(
                    "POST", "/_search/scroll", {"scroll": _KEEP_ALIVE, "scroll_id": scroll}
                )
                scroll = reply.get("_scroll_id", scroll)
        finally:
            with suppress(ClusterError):
                self._connection.request("DELETE", "/_search/scroll", {"scroll_id": scroll}, timeout=5)
        if left:  # a retried request skips the page whose answer was lost
            raise ClusterError(f"{left:,} documents of {self._name!r} did not arrive. Nothing was removed. Try again.")

    def _is_only_indexed(self, field: str) -> bool:
        body = {"size": 1, "query": {"exists": {"field": field}}, "_source": [field]}
        hits = hits_of(self._connection.request("POST", f"{self._path}/_search", body))
        return any(not hit.get("_source") for hit in hits)

    def _is_in_first_documents(self, field: str) -> bool:
        reply = self._connection.request("POST", f"{self._path}/_search", {"size": _PAGE_SIZE, "_source": [field]})
        return any(hit.get("_source") for hit in hits_of(reply))
