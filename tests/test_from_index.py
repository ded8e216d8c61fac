"""An existing index, copied by paragraph."""

import uuid

import pytest
from folders import counts, found, ids

from retriever import Retriever
from retriever.cluster import foreign
from retriever.errors import ClusterError, InputError, NotFoundError

pytestmark = pytest.mark.full_cluster

FIELDS = {"text": ["body", "notes.text"], "title": "subject", "date": "opened", "labels": ["team"]}


class Tickets:
    def __init__(self, connection):
        self.name, self._connection = f"tickets-{uuid.uuid4().hex[:12]}", connection

    def request(self, method, path="", body=None, **params):
        return self._connection.request(method, f"/{self.name}{path}", body, **params)

    def put(self, id, body, **more):
        ticket = {"subject": f"Ticket {id}", "body": body, "opened": "2024-01-31", "team": "a"}
        self.request("PUT", f"/_doc/{id}", ticket | more, refresh="true")

    def writes(self):
        return self.request("GET", "/_stats/indexing")["_all"]["primaries"]["indexing"]


@pytest.fixture
def tickets(retriever, monkeypatch):
    monkeypatch.setattr(foreign, "_PAGE_SIZE", 2)
    tickets = Tickets(retriever.backend.connection)
    tickets.request("PUT", body={"settings": {"number_of_shards": 2, "number_of_replicas": 0}})
    tickets.put("1", "An otter.", notes=[{"text": "It swims."}])
    tickets.put("2", "A walrus.")
    tickets.put("3", "A seal.")
    yield tickets
    tickets.request("DELETE")


def test_changes_and_deletions_are_followed_and_the_index_is_only_read(retriever, tickets):
    before = tickets.writes()
    assert counts(retriever.sync_index(tickets.name, "t", {"access": "hr"}, fields=FIELDS)) == {"added": 3}
    assert tickets.writes() == before
    first = retriever.document("t/1")
    assert (first.title, first.created_at.year, first.labels) == ("Ticket 1", 2024, {"team": ["a"], "access": ["hr"]})
    assert retriever.text("t/1") == "An otter.\n\nIt swims."

    tickets.put("2", "A heron.")
    tickets.request("DELETE", "/_doc/3", refresh="true")
    report = retriever.sync_index(tickets.name, "t", fields=FIELDS)
    assert (counts(report), report.embedded) == ({"updated": 1, "unchanged": 1, "removed": 1}, 1)
    assert ids(retriever, "access:hr") == ["t/1", "t/2"]

    tickets.put("2", "", subject="")
    assert counts(retriever.sync_index(tickets.name, "t", fields=FIELDS)) == {"unchanged": 1, "failed": 1}
    assert found(retriever, "heron") == ["t/2"]

    tickets.request("POST", "/_delete_by_query", {"query": {"match_all": {}}}, refresh="true")
    assert counts(retriever.sync_index(tickets.name, "t", fields=FIELDS)) == {"failed": 1}
    assert ids(retriever) == ["t/1", "t/2"]


def test_a_lost_page_prunes_nothing(retriever, tickets, monkeypatch):
    retriever.sync_index(tickets.name, fields=FIELDS)
    connection = retriever.backend.connection
    request = connection.request

    def repeating(method, path, *arguments, **params):
        if (method, path) == ("POST", "/_search/scroll"):
            request(method, path, *arguments, **params)
        return request(method, path, *arguments, **params)

    monkeypatch.setattr(connection, "request", repeating)
    with pytest.raises(ClusterError, match="did not arrive"):
        retriever.sync_index(tickets.name, fields=FIELDS)
    assert len(ids(retriever)) == 3


def test_refusals(retriever, tickets, cluster, monkeypatch):
    monkeypatch.delenv("RETRIEVER_COLLECTION", raising=False)
    with pytest.raises(InputError, match="not inherited"):
        Retriever(**cluster).sync_index(tickets.name, fields=FIELDS)
    with pytest.raises(InputError, match="--text-field"):
        retriever.sync_index(tickets.name)
    with pytest.raises(InputError, match="no field 'taem'.*team"):
        retriever.sync_index(tickets.name, fields={"text": "body", "labels": ["taem"]})
    with pytest.raises(InputError, match="not in the documents' _source"):
        retriever.sync_index(tickets.name, fields={"text": "body", "labels": ["team.keyword"]})
    with pytest.raises(NotFoundError, match="no index"):
        retriever.sync_index(f"{tickets.name}-missing", fields=FIELDS)
    with pytest.raises(NotFoundError, match="no collection"):
        retriever.search("otter")
    retriever.sync_index(tickets.name, fields=FIELDS)
    with pytest.raises(InputError, match="a collection"):
        retriever.sync_index(f"{retriever.settings.prefix}-{retriever.collection}", fields={"text": "text"})
