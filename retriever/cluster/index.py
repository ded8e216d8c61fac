"""Reads from a collection, as one scope may see it. A partial answer is an error."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from retriever.cluster.collection import Collection, fusion_pipeline, install, is_restricted, moved_or
from retriever.cluster.connection import Connection, json_lines
from retriever.cluster.failures import is_passing, refusal
from retriever.cluster.server import OLDEST
from retriever.cluster.stored import Query, all_of
from retriever.errors import ClusterError, CollectionMovedError
from retriever.profiles import Profiles, Stored, filter_params

PAGE_SIZE = 1000
PRIMARIES = "_primary_first"  # under segment replication, a refresh does not wait for the replicas
_PARTIAL_ATTEMPTS = 3
_EVERYTHING: Query = {"match_all": {}}
_REPLY_PARTS = ("timed_out", "_shards", "hits.hits", "aggregations", "terminated_early", "error", "status")
_MULTI_REPLY = ",".join(f"responses.{part}" for part in _REPLY_PARTS)
_MULTI = "_msearch/template"
_EMPTY_LEG = {"depth": 0, "legs": [{"listing": True}], **filter_params({"match_none": {}})}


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
        needs = [self.profiles.templates[name]]
        named = {"include_named_queries_score": "true"} if name in ("hybrid", "hop") else {}
        if name == "hybrid":
            needs.append(fusion_pipeline(self.profiles, self.collection.fusion_version))
            named["search_pipeline"] = needs[1].id
        body = {"id": needs[0].id, "params": params}
        try:
            return self._send("_search/template", body, **named)
        except ClusterError as error:
            self._install_missing(error, needs)
            return self._send("_search/template", body, **named)

    def check_short_leg(self) -> None:
        """Under a new restriction 2.19 refuses a hybrid query. A later version may answer it, with a short k-NN leg."""
        if self.collection.fusion_version > OLDEST:
            self._check_unchanged()

    def template_replies(self, name: str, searches: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """One request for all. A search that fails in it is sent again alone, where it is mended or explained."""
        bodies = [{"id": self.profiles.templates[name].id, "params": params} for params in searches]
        # Under document-level security a k-NN search comes back short without a word, and an operator can impose it
        # at any time. So the probe for it travels along.
        probed = not self.collection.restricted and any(map(_has_semantic_leg, searches))
        probes = [{"id": self.profiles.templates["single"].id, "params": _EMPTY_LEG, "profile": True}] * probed
        replies = self._send_together(bodies, probes)
        if probed and replies.pop() is None:
            self._check_unchanged()
        return [reply or self._template_reply(name, params) for params, reply in zip(searches, replies, strict=True)]

    def _send_together(self, bodies: list[dict[str, Any]], probes: list[dict[str, Any]]) -> list[dict[str, Any] | None]:
        """None for each search that was not answered in full."""
        count = len(bodies) + len(probes)
        if count < 2 or _MULTI in self.connection.forbidden:
            return [None] * count
        lines = json_lines(row for body in (*bodies, *probes) for row in ({"preference": self.preference}, body))
        path = f"/{self.collection.index}/{_MULTI}"
        self.requests.append({"path": path, "body": bodies})
        try:
            replies = self.connection.request("POST", path, lines, filter_path=_MULTI_REPLY)["responses"]
        except ClusterError as error:
            if error.status == 403:  # the built-in read-only roles may search templates only one by one
                self.connection.forbidden.add(_MULTI)
            elif error.status != 400:  # which is the answer when no template of the batch can be rendered
                raise moved_or(error) from None
            return [None] * count
        return [None if "error" in reply or _shortfall(reply) else reply for reply in replies]

    def _send(self, endpoint: str, body: dict[str, Any], **params: Any) -> dict[str, Any]:
        path = f"/{self.collection.index}/{endpoint}"
        self.requests.append({"path": path, "body": body})
        for attempt in range(_PARTIAL_ATTEMPTS):
            if attempt:
                time.sleep(attempt / 5)
            try:
                reply = self.connection.request("POST", path, body, preference=self.preference, **params)
            except ClusterError as error:
                if error.status and error.status != 401 and not is_passing(error):
                    self._check_unchanged()
                raise moved_or(error) from None
            if not _shortfall(reply):
                break
        return check_whole(reply)

    def _check_unchanged(self) -> None:
        """A deleted index fails a search in many ways, and a new restriction fails a hybrid one with a plain 400."""
        if is_restricted(self.connection, self.collection.index) and not self.collection.restricted:
            raise CollectionMovedError("The credential was restricted during the call. Try again.")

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


def _has_semantic_leg(params: dict[str, Any]) -> bool:
    return any(name.startswith("semantic_") for leg in params.get("legs", ()) for name in leg)


def check_whole(reply: dict[str, Any]) -> dict[str, Any]:
    if shortfall := _shortfall(reply):
        raise ClusterError(f"OpenSearch answered only in part: {shortfall}. Try again.", kind="partial")
    return reply


def _shortfall(reply: dict[str, Any]) -> str | None:
    if not (shards := reply.get("_shards")):
        return "it did not say how many shards answered"
    if shards.get("failures"):
        return f"a shard failed ({refusal(shards['failures'][0].get('reason'), 200)})"
    if shards["failed"] or shards["successful"] < shards["total"]:
        return f"{shards['successful']} of {shards['total']} shards answered"
    return "it timed out" if reply.get("timed_out") else None
