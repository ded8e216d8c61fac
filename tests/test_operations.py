"""export, install and doctor, the fusion probe, and collections of other formats."""

import json
import os
import re
import subprocess
import uuid
from pathlib import Path

import pytest
from editions import edition
from format_sample import DOCUMENTS, FOLDER, HANDBOOK
from typer.testing import CliRunner

from retriever import Document
from retriever.cli import app
from retriever.cluster.collection import fusion_pipeline
from retriever.errors import ClusterError, InputError
from retriever.operations.doctor import examine
from retriever.operations.fusion_probe import agrees_with_python, known_objection
from retriever.operations.reindex import reindex

MANUAL = Path(__file__).parents[1] / "docs/operations.md"


def installed(direct, prefix):
    """The paths of all that the cluster holds under the prefix."""
    scripts = direct.get(
        "/_cluster/state/metadata", params={"filter_path": f"metadata.stored_scripts.{prefix}*"}
    ).json()
    paths = [f"/_scripts/{name}" for name in scripts.get("metadata", {}).get("stored_scripts", {})]
    for folder in ("/_search/pipeline/", "/_plugins/_security/api/roles/", "/_alias/"):
        names = direct.get(folder).json()
        paths += [folder.replace("_alias/", "") + name for name in names if name.startswith(prefix)]
    return sorted(paths)


@pytest.fixture
def prefix(direct):
    prefix = f"test_{uuid.uuid4().hex[:8]}"
    yield prefix
    for path in installed(direct, prefix):
        direct.delete(path)


@pytest.fixture
def run(cluster, prefix):
    def run(*arguments, code=0, url=None):
        environment = {
            "RETRIEVER_PREFIX": prefix,
            "RETRIEVER_URL": url or cluster.get("url") or os.getenv("RETRIEVER_URL"),
        }
        result = CliRunner().invoke(app, [*arguments, "-c", "docs"], env=environment, catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.stdout

    return run


def store_sample(direct, alias, name="format_1.jsonl", change=lambda text: text):
    definition, *objects = map(json.loads, change((FOLDER / name).read_text()).splitlines())
    aliases = {alias: {"is_write_index": True}, f"{alias}.0.writes": {}}
    direct.put(f"/{alias}.0", json=definition | {"aliases": aliases}).raise_for_status()
    for one in objects:
        where = {"routing": one["_routing"], "refresh": "true"}
        direct.put(f"/{alias}/_doc/{one['_id']}", params=where, json=one["_source"]).raise_for_status()


def test_install_is_repeatable_and_stays_inside_its_prefix(run, prefix, proxy, direct):
    def changes():
        writes = (call for call in proxy.calls if call.method != "GET" and "/_search?" not in call.path)
        return [call.path for call in writes]

    assert "would create" in run("install", "--dry-run", url=proxy.url)
    assert changes() == installed(direct, prefix) == []
    assert "created" in run("install", "--shards", "2", "--synonym", "car, auto", url=proxy.url)
    assert all(path.rpartition("/")[2].startswith(f"{prefix}-") for path in changes())
    proxy.calls.clear()
    assert "created" not in run("install", url=proxy.url)
    assert "`retriever reindex` changes its shards" in run("install", "--shards", "3", url=proxy.url)
    assert changes() == []


def test_the_export_applies_and_searches_with_curl_alone(run, prefix, proxy, direct, make_retriever, tmp_path):
    run("export", str(tmp_path / "retriever-export"))
    assert installed(direct, prefix) == []
    for _ in range(2):
        subprocess.run(["sh", "retriever-export/apply.sh", proxy.url], cwd=tmp_path, check=True, capture_output=True)
    assert "would" not in run("install", "--dry-run")
    retriever = make_retriever("docs", prefix=prefix)
    retriever.add(DOCUMENTS)
    vector = retriever.backend.embedder(retriever.backend.index().collection).question("How much leave do I get?")
    script = "".join(
        re.findall(r"(?s)```sh\n(.*?)```", MANUAL.read_text().split("## Searching with curl")[1].split("\n## ")[0])
    )
    environment = {"URL": proxy.url.rstrip("/"), "ALIAS": f"{prefix}-docs", "VECTOR": ",".join(map(str, vector))}
    shell = subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=os.environ | environment, capture_output=True)
    fetched, fused = (json.loads(line)["hits"]["hits"] for line in shell.stdout.splitlines())
    assert any("25 days of paid leave" in hit["_source"].get("text", "") for hit in fetched)
    assert fused[0]["_score"] == pytest.approx(2 / 11)


def test_doctor_names_what_is_wrong_and_how_to_mend_it(run, prefix, direct, make_retriever):
    run("install")
    assert "FAIL" not in run("doctor")
    backend = make_retriever("docs", prefix=prefix).backend
    direct.delete(backend.profiles.templates["single"].path).raise_for_status()
    direct.put(f"/{prefix}-docs/_settings", json={"index.blocks.write": True}).raise_for_status()
    failed = {one["subject"]: one["text"] for one in json.loads(run("doctor", "--json", code=1)) if not one["ok"]}
    assert failed.keys() == {"templates", "writes"}
    assert "`retriever install`" in failed["templates"] and "index.blocks.write" in failed["writes"]
    other_model = make_retriever("docs", prefix=prefix, model="other").backend
    assert "retriever reindex" in next(one.text for one in examine(other_model) if one.subject == "model")


def test_the_probe_tells_right_fusion_from_wrong(make_retriever, prefix, direct):
    retriever = make_retriever(prefix=prefix)
    retriever.add([])
    assert agrees_with_python(retriever.backend, (2, 19), shards=1)
    assert not agrees_with_python(retriever.backend, (2, 19), shards=3)
    assert not agrees_with_python(retriever.backend, (3, 5), shards=1)  # a pipeline that this version misreads
    assert not direct.get(f"/{prefix}-probe*").json()


def test_on_an_untested_version_fusion_is_native_only_after_the_probe(make_retriever, prefix, proxy):
    retriever = make_retriever(prefix=prefix, url=proxy.url)
    retriever.add([edition("a", 1)])
    upgraded = (200, {"version": {"distribution": "opensearch", "number": "3.0.0"}})
    proxy.spoil(lambda call: call.path == "/os/", lambda call: upgraded, times=1000)
    retriever.backend.forget()
    assert retriever.search("keeper").stats["fusion"] == "python"
    assert all(finding.ok for finding in examine(retriever.backend))
    assert any("-probe-" in call.path for call in proxy.calls)
    assert retriever.search("keeper").stats["fusion"] == "native"


@pytest.mark.parametrize(
    ("version", "shards", "may_probe"),
    [((3, 0), 1, True), ((3, 0), 2, False), ((3, 1), 1, False), ((3, 4), 1, False), ((3, 5), 3, True)],
)
def test_known_faults_rule_native_fusion_out(version, shards, may_probe):
    assert (known_objection(version, shards, has_neural_search=True) is None) == may_probe


def test_later_versions_get_their_own_form_of_the_pipeline(retriever):
    (processor,) = fusion_pipeline(retriever.backend.profiles, (3, 5)).body["phase_results_processors"]
    assert processor["score-ranker-processor"]["combination"] == {"technique": "rrf", "rank_constant": 10}


def test_a_prefix_cannot_reach_into_anothers_names(make_retriever):
    with pytest.raises(InputError, match="prefix"):
        make_retriever(prefix="a-b")


@pytest.mark.parametrize("name", sorted(path.name for path in FOLDER.glob("format_*.jsonl")))
def test_a_stored_sample_of_each_format_opens(retriever, direct, name):
    store_sample(direct, f"retriever-{retriever.collection}", name)
    assert retriever.text("handbook") == HANDBOOK
    assert [info.id for info in retriever.documents("country:ch floor>2 $item_created_at<2025-01-01")] == ["handbook"]
    assert retriever.search("KX-4417", mode="keyword").hits[0].offset == 1
    assert retriever.search("car", mode="semantic").hits[0].document_id == "note"
    assert retriever.add([Document("note", "The bicycle is in the shed.")]).updated == 1
    assert reindex(retriever).documents == 2


def test_a_newer_format_is_refused_untouched(make_retriever, prefix, direct, proxy, run):
    store_sample(direct, f"{prefix}-docs", change=lambda text: text.replace(r"\"format\": 1", r"\"format\": 99"))
    retriever = make_retriever("docs", prefix=prefix, url=proxy.url)
    for call in (
        lambda: retriever.search("pump"),
        lambda: retriever.add(DOCUMENTS),
        lambda: retriever.delete(["note"]),
        lambda: reindex(retriever),
        lambda: run("install", url=proxy.url),
        retriever.drop,
    ):
        with pytest.raises(ClusterError, match="format 99.*Upgrade"):
            call()
    assert {call.method for call in proxy.calls} == {"GET"}
    direct.delete(f"/{prefix}-docs.0")


def test_someone_elses_index_is_not_taken_for_a_collection(make_retriever, prefix, direct):
    direct.put(f"/{prefix}-docs").raise_for_status()
    with pytest.raises(ClusterError, match="is not a collection"):
        make_retriever("docs", prefix=prefix).drop()
    direct.delete(f"/{prefix}-docs").raise_for_status()
