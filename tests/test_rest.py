"""The REST routes, over real HTTP."""

import io
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
from pdfs import make_pdf
from PIL import Image
from servers import serving

from retriever import Document, DocumentTools
from retriever.errors import ClusterError
from retriever.options import SearchOptions
from retriever.server.search_routes import REQUEST_OPTIONS

LEAVE = "Staff get 25 days of paid leave a year, and may carry five of them over."
ODD_ID = "../a b/c?d#e%2F\n"
DOCUMENTS = [
    Document("hr/leave", LEAVE, "Leave", "hr", labels={"team": "People Care", "days": 25, "due": "2025-03-01"}),
    Document(
        "it/leave", "Before you leave, lock your laptop.", "Laptops", "it", labels={"team": "IT*Ops", "days": 3.0}
    ),
    Document(ODD_ID, "😀😀 The canteen serves soup on Mondays.", "Canteen", "odd/place"),
]
SAG_FIELDS = {
    "sections": "chunk_id heading content score rank source_id source_name",
    "events": "id title summary rank score chunk_id document_id source_id source_name",
    "entities": "id name type description heat",
    "relations": "source_id source_kind target_id target_kind kind weight description",
    "source_hits": "source_id source_name event_hits max_score latest_event_time",
}


@pytest.fixture(scope="module")
def library(make_shared_retriever):
    retriever = make_shared_retriever()
    linked = [
        Document("mill", "The Korsby Mill was built by Halden Drives, and grinds barley.", "Korsby Mill", "works"),
        Document("maker", "Halden Drives has its seat in Tromsund, on the northern coast.", "Halden Drives", "works"),
    ]
    retriever.add(DOCUMENTS + linked)
    return retriever


@pytest.fixture(scope="module")
def served(library, tmp_path_factory):
    with serving(library, tmp_path_factory.mktemp("keys")) as served:
        yield served


@pytest.fixture(scope="module")
def client(served):
    return served.client()


def found(reply):
    assert reply.status_code == 200, reply.text
    return {section["document_id"] for section in reply.json()["sections"]}


def dify(client, source="*", query="leave", threshold=0, **more):
    setting = {"top_k": 5, "score_threshold": threshold}
    return client.post(
        "dify/retrieval", json={"knowledge_id": source, "query": query, "retrieval_setting": setting, **more}
    )


def test_a_search_gives_what_the_library_gives(client, library):
    reply = client.post("search", json={"query": "paid leave", "strategy": "vector", "top_k": 2, "source_ids": []})
    result = library.search("paid leave", top_k=2)
    assert reply.json()["query"] == "paid leave"
    assert [(one["chunk_id"], one["content"], one["rank"]) for one in reply.json()["sections"]] == [
        (one.best_chunk_id, one.content, one.rank) for one in result.sections
    ]
    assert reply.json()["sections"][0]["content"] == LEAVE


def test_a_multi_search_has_all_of_sags_fields(client):
    reply = client.post(
        "search", json={"query": "Where is the builder of Korsby Mill based?", "strategy": "multi"}
    ).json()
    assert reply["stats"]
    for name, fields in SAG_FIELDS.items():
        assert reply[name][0].keys() >= set(fields.split())


def test_sources_narrow_a_search_and_a_mistyped_one_is_told(client):
    assert found(client.post("search", json={"query": "leave", "source_ids": ["it"]})) == {"it/leave"}
    assert found(client.post("sources/hr/search", json={"query": "leave"})) == {"hr/leave"}
    assert found(client.post("sources/odd/place/search", json={"query": "soup"})) == {ODD_ID}
    assert client.post("sources/hrr/search", json={"query": "leave"}).status_code == 404
    warnings = client.post("search", json={"query": "leave", "source_ids": ["HR", "itt"]}).json()["warnings"]
    assert [warning for warning in warnings if "source" in warning] == ["There is no source 'itt'. Check its spelling."]


def test_highlights_count_code_points(client):
    section = client.post("search", json={"query": "canteen", "highlight": True}).json()["sections"][0]
    assert [section["content"][start:end] for start, end in section["highlights"]] == ["canteen"]


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ({}, "query"),
        ([], "JSON object"),
        ({"query": ""}, "empty"),
        ({"query": "x" * 4001}, "4,000"),
        ({"query": "x", "top_k": 51}, "top_k"),
        ({"query": "x", "filtr": "a:b"}, "Did you mean filter?"),
        ({"query": "x", "source_ids": 0}, "sources"),
        ({"query": "\ud800"}, "not valid JSON"),
        ({"query": "x profile:{ own }", "syntax": True}, "not own"),
    ],
)
def test_a_bad_search_names_its_cause(client, body, told):
    reply = client.post("search", content=json.dumps(body))
    assert (reply.status_code, told in reply.json()["detail"]) == (422, True), reply.text


def test_a_syntax_error_has_its_column(client):
    assert client.post("search", json={"query": "x", "filter": "a:b $craeted_at>2020"}).json()["column"] == 5


def test_no_request_sets_a_path_an_endpoint_a_model_or_a_template(client, library):
    barred = type(library.settings).model_fields.keys() - set(REQUEST_OPTIONS)
    assert barred >= {"rerank", "semantic_profile", "recency_profile", "model", "llm_url", "profiles_folder", "scope"}
    assert SearchOptions.model_fields.keys() >= set(REQUEST_OPTIONS)
    assert {client.post("search", json={"query": "x", name: "x"}).status_code for name in barred} == {422}


@pytest.mark.parametrize(
    "settings", [{"filter": "days>10"}, {"sources": ["hr"]}, {"filter": "staff"}, {"filter": "days>10 -draft:yes paid"}]
)
def test_no_request_widens_the_operators_filter(make_shared_retriever, library, tmp_path, settings):
    with serving(make_shared_retriever(library.collection, **settings), tmp_path) as served:
        pass_all = {"query": "leave", "filter": "team:* OR x\\", "source_ids": ["hr", "it"]}
        client = served.client()
        assert found(client.post("search", json=pass_all | {"filter": "team:*"})) == {"hr/leave"}
        assert found(client.post("search", json=pass_all | {"filter": ""})) == {"hr/leave"}
        replies = [
            client.post("search", json=pass_all),
            client.post("search", json=pass_all | {"filter": "x) OR (leave"}),
            client.post("sources/it/search", json={"query": "leave"}),
            client.post("tools/search", json={"query": "leave", "source_id": "it"}),
            dify(client, "it"),
        ]
        assert not any("laptop" in reply.text for reply in replies)


def test_dify_gets_cosines_and_its_threshold_holds(client, library):
    (record,) = dify(client, "hr", "How many days of holiday do staff get?", 0.4).json()["records"]
    embedder = library.backend.embedder(library.backend.index().collection)
    question = embedder.question("How many days of holiday do staff get?").astype(float)
    assert (record["content"], record["title"], record["metadata"]["document_id"]) == (LEAVE, "Leave", "hr/leave")
    assert record["score"] == pytest.approx(question @ embedder.passages([f"Leave\n{LEAVE}"])[0] / 1e8, abs=0.03)
    assert dify(client, "hr", "staff", 0.95).json() == {"records": []}


def test_difys_connection_test_passes_and_an_unknown_id_does_not(client):
    assert dify(client, "", "").json() == {"records": []}
    assert dify(client, "hrr").status_code == 404


@pytest.mark.parametrize(
    ("name", "operator", "value", "sources"),
    [
        ("team", "is", "people care", "hr"),
        ("team", "is", "people", ""),
        ("team", "is not", "People Care", "it"),
        ("team", "contains", "PLE C", "hr"),
        ("team", "contains", "*", "it"),
        ("team", "not contains", "care", "it"),
        ("team", "start with", "IT*", "it"),
        ("team", "end with", "are", "hr"),
        ("team", "end with", "people", ""),
        ("team", "in", ["IT*Ops", '") OR team:*'], "it"),
        ("team", "not in", ["IT*Ops"], "hr"),
        (["colour", "due"], "not empty", None, "hr"),
        ("due", "empty", None, "it"),
        ("days", "=", 3, "it"),
        ("days", "≠", "3", "hr"),
        ("days", ">", 3, "hr"),
        ("days", "≤", 25, "hr it"),
        ("due", "before", "2025-03-02", "hr"),
        ("due", "after", 1_800_000_000, ""),
        ("due", "after", 1_700_000_000, "hr"),
        ("datasource_name", "is", "it", "it"),
    ],
)
def test_difys_conditions_filter(client, name, operator, value, sources):
    condition = {"name": name, "comparison_operator": operator, "value": value}
    records = dify(client, metadata_condition={"conditions": [condition]}).json()["records"]
    assert {record["metadata"]["source_id"] for record in records} == set(sources.split())


@pytest.mark.parametrize(("joint", "count"), [("and", 0), ("or", 2)])
def test_difys_conditions_combine(client, joint, count):
    conditions = [{"name": "days", "comparison_operator": "=", "value": days} for days in (3, 25)]
    reply = dify(client, metadata_condition={"logical_operator": joint, "conditions": conditions})
    assert len(reply.json()["records"]) == count


def test_tools_answer_as_they_do_in_python(client, library):
    tools = DocumentTools(library)
    assert client.get("tools").json()["tools"] == tools.anthropic_schemas()
    assert client.post("tools/grep", json={"pattern": "aid lea"}).json()["text"] == tools.grep("aid lea").text
    assert client.post("tools/list_all_documents").json()["data"]["total"] == 5
    assert client.post("tools/grep", json={"patern": "x"}).status_code == 422


def test_listings_come_in_pages(client):
    first = client.get("documents", params={"limit": 3}).json()
    second = client.get("documents", params={"after": first["next"]}).json()
    ids = [document["id"] for document in first["documents"] + second["documents"]]
    assert (ids, first["total"], second["next"]) == ([ODD_ID, "hr/leave", "it/leave", "maker", "mill"], 5, None)
    assert client.get("documents", params={"filter": "days>1", "source_id": "it"}).json()["total"] == 1
    assert client.get("sources", params={"after": "odd/place"}).json()["sources"] == [
        {"source_id": "works", "source_name": "works", "documents": 2}
    ]


def test_any_id_can_stand_in_a_path(client):
    assert client.get(f"documents/{quote(ODD_ID, safe='')}").json()["document"]["id"] == ODD_ID
    assert client.get("documents/hr/leave%0A").status_code == 404


def test_from_no_collection_to_an_upload_its_marked_page_and_its_deletion(retriever, tmp_path):
    with serving(retriever, tmp_path) as served:
        client = served.client(write=True)
        nothing = client.post("search", json={"query": "otters"})
        assert (found(nothing), "no documents yet" in nothing.json()["warnings"][0]) == (set(), True)
        assert client.get("documents").json()["total"] == client.get("sources").json()["total"] == 0

        pdf = make_pdf(
            "Badgers dig their setts in dry slopes, near woods.", "Otters hold hands while they sleep at sea."
        )
        form = {"source": "zoo", "labels": '{"kind": "animal"}'}
        assert client.post("documents", files={"file": ("../a.pdf", pdf)}, data=form).json()["added"] == 1
        hit = client.post("search", json={"query": "otters", "filter": "kind:animal"}).json()["hits"][0]
        opened = client.get(f"chunks/{hit['chunk_id']}").json()
        assert opened["chunk"] in opened["paragraphs"] and "Otters" in opened["chunk"]["text"]
        page, *box = opened["chunk"]["boxes"][-1]
        image = Image.open(io.BytesIO(client.get("page-images/zoo/a.pdf", params={"page": int(page)}).content))
        marked = image.convert("L").crop([round(share * side) for share, side in zip(box, image.size * 2, strict=True)])
        assert (page, marked.getextrema()[0] < 100) == (2, True)

        broken = client.post("documents", files={"file": ("a.pdf", b"no PDF")}, data=form)
        assert (broken.status_code, "zoo/a.pdf was not stored" in broken.text) == (422, True)
        assert [client.delete("documents/zoo/a.pdf").status_code for _ in range(2)] == [204, 404]
        assert client.get(f"chunks/{hit['chunk_id']}").status_code == 404


@pytest.mark.slow
def test_the_docs_curl_examples_run(retriever, tmp_path):
    search, upload = re.findall(r"^curl [^`]+", (Path(__file__).parents[1] / "docs/rest.md").read_text(), re.MULTILINE)
    (tmp_path / "contract.pdf").write_bytes(make_pdf("The notice is three months long."))
    with serving(retriever, tmp_path) as served:
        script = (upload + search).replace("http://127.0.0.1:8000", served.url)
        variables = os.environ | {"KEY": served.key(write=True), "no_proxy": "*"}
        assert b"three months" in subprocess.check_output(script, shell=True, cwd=tmp_path, env=variables)


def test_health_readiness_and_metrics(served, client):
    assert served.anonymous.get("/health").json() == {"status": "ok"}
    # Each call waits two seconds for the models.
    assert any(served.anonymous.get("/ready").status_code == 200 for _ in range(30))
    client.get("documents/no-such-name")
    metrics = client.get(f"{served.url}/metrics").text
    assert 'retriever_requests_total{route="read_document",status="404"}' in metrics
    assert "no-such-name" not in metrics


def test_a_failing_cluster_is_told_to_the_log_and_not_to_the_caller(retriever, tmp_path, monkeypatch, caplog):
    def fail(*_, **__):
        raise ClusterError("No shard in /var/lib/opensearch answers")

    with monkeypatch.context() as patch:
        patch.setattr(retriever.backend.connection, "request", fail)
        with serving(retriever, tmp_path) as served:
            reply = served.client().post("search", json={"query": "x"})
            assert (served.anonymous.get("/ready").status_code, served.anonymous.get("/health").status_code) == (
                503,
                200,
            )
    assert (reply.status_code, "/var" in reply.text, "/var/lib" in caplog.text) == (503, False, True)
