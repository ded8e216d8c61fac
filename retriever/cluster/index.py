"""Reads from a collection, as one scope may see it. A partial answer is an error."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from retriever.cluster.collection import Collection, install
from retriever.cluster.connection import Connection, json_lines, refusal
from retriever.cluster.stored import Query, all_of
from retriever.errors import ClusterError, CollectionMovedError
from retriever.profiles import Profiles, Stored

PAGE_SIZE = 1000
_EVERYTHING: Query = {"match_all": {}}
_REPLY_PARTS = (
    "timed_out",
    "_shards",
    "hits.hits._source",
    "hits.hits._score",
    "hits.hits.fields",
    "hits.hits.matched_queries",
    "aggregations",
    "terminated_early",
)
_TEMPLATE_REPLY = ",".join(_REPLY_PARTS)
_MULTI_REPLY = ",".join(f"responses.{part}" for part in (*_REPLY_PARTS, "error", "status"))


@dataclass
class Index:
    """Made for one call, since it notes the requests sent."""

    connection: Connection
    collection: Collection
    profiles: Profiles
    scope: Query | None
    # One copy of each shard answers all of a caller's requests: replicas refresh at different moments.
    preference: str
    requests: list[dict[str, Any]] = field(default_factory=list)

    def scoped(self, *clauses: Query | None) -> Query:
        return all_of(self.scope, *clauses) or _EVERYTHING

    def search(self, query: Query | None, routing: str | None = None, **body: Any) -> dict[str, Any]:
        """Searches within the scope. It does not check versions: `Catalog` does."""
        query = {"bool": {"must": query or _EVERYTHING, "filter": self.scoped()}}
        routed = {"routing": routing} if routing else {}
        return self._send("_search", {"query": query, "track_total_hits": False, **body}, **routed)

    def scan(
        self, query: Query | None, order: list[str], routing: str | None = None, **body: Any
    ) -> Iterator[dict[str, Any]]:
        """Every hit, a page at a time. The fields in `order` must tell any two apart."""
        while True:
            page = hits_of(self.search(query, routing, size=PAGE_SIZE, sort=order, **body))
            yield from page
            if len(page) < PAGE_SIZE:
                return
            body["search_after"] = page[-1]["sort"]

    def run_template(self, name: str, params: dict[str, Any]) -> list[dict[str, Any]]:
        return hits_of(self._template_reply(name, params))

    def run_templates(self, name: str, searches: list[dict[str, Any]]) -> list[list[dict[str, Any]]]:
        return [hits_of(reply) for reply in self.template_replies(name, searches)]

    def _template_reply(self, name: str, params: dict[str, Any]) -> dict[str, Any]:
        template = self.profiles.templates[name]
        needs = [template, self.profiles.pipeline] if name == "hybrid" else [template]
        pipeline = {"search_pipeline": self.profiles.pipeline.id} if name == "hybrid" else {}
        if name in ("hybrid", "hop"):
            pipeline["include_named_queries_score"] = "true"
        body = {"id": template.id, "params": params}
        try:
            return self._send("_search/template", body, filter_path=_TEMPLATE_REPLY, **pipeline)
        except ClusterError as error:
            self._install_missing(error, needs)
            return self._send("_search/template", body, filter_path=_TEMPLATE_REPLY, **pipeline)

    def template_replies(self, name: str, searches: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """One request for all. A search that fails in it is sent again alone, where it is mended or explained."""
        if len(searches) == 1:
            return [self._template_reply(name, searches[0])]
        bodies = [{"id": self.profiles.templates[name].id, "params": params} for params in searches]
        lines = json_lines(row for body in bodies for row in ({"preference": self.preference}, body))
        path = f"/{self.collection.index}/_msearch/template"
        self.requests.append({"path": path, "body": bodies})
        try:
            replies = self.connection.request("POST", path, lines, filter_path=_MULTI_REPLY)["responses"]
        except ClusterError as error:
            if error.status != 403:  # the built-in read-only roles may search templates only one by one
                raise
            replies = [{"error": str(error)}] * len(searches)
        return [
            self._template_reply(name, params) if "error" in reply or _shortfall(reply) else reply
            for params, reply in zip(searches, replies, strict=True)
        ]

    def _send(self, endpoint: str, body: dict[str, Any], **params: Any) -> dict[str, Any]:
        path = f"/{self.collection.index}/{endpoint}"
        self.requests.append({"path": path, "body": body})
        try:
            reply = self.connection.request("POST", path, body, preference=self.preference, **params)
        except ClusterError as error:
            if error.kind == "index_not_found_exception":
                raise CollectionMovedError("The collection was dropped or reindexed during the call.") from None
            raise
        if shortfall := _shortfall(reply):
            raise ClusterError(f"OpenSearch answered only in part: {shortfall}. Try again.", kind="partial")
        return reply

    def _install_missing(self, error: ClusterError, needs: Iterable[Stored]) -> None:
        if not any(stored.id in str(error) for stored in needs):
            raise error
        try:
            for stored in needs:
                install(self.connection, stored)
        except ClusterError as refused:
            if refused.status != 403:
                raise
            raise ClusterError(
                f"A search template or pipeline is missing ({error}). Have an operator run `retriever install`.",
                kind="not_installed",
            ) from None


def hits_of(reply: dict[str, Any]) -> list[dict[str, Any]]:
    return reply.get("hits", {}).get("hits", [])


def _shortfall(reply: dict[str, Any]) -> str | None:
    shards = reply["_shards"]
    if shards.get("failures"):
        return f"a shard failed ({refusal(shards['failures'][0].get('reason'), 200)})"
    if shards["failed"] or shards["successful"] < shards["total"]:
        return f"{shards['successful']} of {shards['total']} shards answered"
    return "it timed out" if reply.get("timed_out") else None
