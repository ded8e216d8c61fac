import json
import os
import shutil
import signal
import socket
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from urllib.parse import urlsplit

import httpx
import psutil
import pytest
from typer.testing import CliRunner

from retriever.cli.node import app
from retriever.errors import InputError, NodeError
from retriever.local import launch
from retriever.local.node import LocalNode

ENSURE = "import sys; from retriever.local.node import LocalNode; print(LocalNode(sys.argv[1]).ensure().url)"


@contextmanager
def disposable_node(home):
    node = LocalNode(home)
    try:
        yield node
    finally:
        node.stop()
        shutil.rmtree(node.folder.resolve(), ignore_errors=True)


@pytest.fixture
def fresh(tmp_path):
    with disposable_node(tmp_path / "home") as node:
        yield node


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    private = tmp_path_factory.mktemp("private")
    private.chmod(0o700)
    with disposable_node(private / "my höme") as node:
        yield node


def start_command(node, **options):
    return subprocess.Popen([sys.executable, "-c", ENSURE, node.home], stdout=subprocess.PIPE, text=True, **options)


def call(access, method, path, body=None):
    response = httpx.request(
        method, access.url + path, json=body, auth=(access.user, access.password), trust_env=False, timeout=60
    )
    assert response.is_success, response.text
    return response.json()


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_status_and_stop_create_nothing(fresh):
    for command in ("status", "stop"):
        result = CliRunner().invoke(app, [command, "--json"], env={"RETRIEVER_HOME": str(fresh.home)})
        assert json.loads(result.stdout)["running"] is False
    assert not fresh.home.exists()


def test_a_reused_pid_is_not_taken_for_the_node(fresh):
    fresh.home.mkdir()
    fresh.process_lock.touch()
    fresh.password_file.touch()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as bystander:
        (fresh.home / "state.json").write_text(json.dumps({"pid": bystander.pid, "ready": True, "url": "stale"}))
        assert fresh.status()["running"] is False
        fresh.stop()
        bystander.communicate(b"\n")
    assert bystander.returncode == 0


@pytest.mark.parametrize(
    ("name", "value"),
    [("HEAP", "lots"), ("HEAP", "64m"), ("HEAP", "1g -Dx=y"), ("IDLE_SECONDS", "0"), ("IDLE_SECONDS", "1h")],
)
def test_a_bad_setting_is_named(fresh, monkeypatch, name, value):
    monkeypatch.setenv(f"RETRIEVER_NODE_{name}", value)
    with pytest.raises(InputError, match=f"RETRIEVER_NODE_{name}"):
        fresh.ensure()


def test_a_home_that_is_a_file_is_explained(fresh):
    fresh.home.touch()
    with pytest.raises(NodeError, match="RETRIEVER_HOME"):
        fresh.ensure()
    assert fresh.status()["running"] is False


def test_vanished_data_is_not_replaced_in_silence(fresh, tmp_path):
    fresh.home.mkdir()
    fresh.folder.symlink_to(tmp_path / "unmounted")
    with pytest.raises(NodeError, match="unmounted, which is gone"):
        fresh.ensure()


@pytest.mark.slow
def test_racing_commands_share_the_node_that_an_interrupted_one_began(node):
    node.stop()
    interrupted = start_command(node, start_new_session=True, stderr=subprocess.PIPE)
    wait_for(lambda: node.status()["pid"], seconds=600)
    pid = node.status()["pid"]
    racers = [start_command(node) for _ in range(3)]
    os.killpg(interrupted.pid, signal.SIGINT)
    interrupted.communicate(timeout=30)  # would hang if the node held these pipes
    assert {racer.communicate(timeout=120)[0].strip() for racer in racers} == {node.status()["url"]}
    assert node.status()["pid"] == pid


@pytest.mark.slow
def test_the_node_is_private(node):
    access = node.ensure()
    jvm = psutil.Process(node.status()["pid"])
    info = next(iter(call(access, "GET", "/_nodes/http,transport")["nodes"].values()))
    addresses = info["http"]["bound_address"] + info["transport"]["bound_address"]
    assert {address.rpartition(":")[0] for address in addresses} == {"127.0.0.1"}
    assert jvm.uids().effective != 0
    assert access.password not in " ".join(jvm.cmdline()) + repr(access) + json.dumps(node.status())
    modes = [
        stat.S_IMODE(path.stat().st_mode) for path in (access.password_file, node.folder / "data", node.home.parent)
    ]
    assert modes == [0o600, 0o700, 0o700]
    for auth in (None, (access.user, "wrong")):
        assert httpx.get(access.url, auth=auth, trust_env=False).status_code == 401
    assert list(call(access, "GET", "/_plugins/_security/api/internalusers")) == [access.user]


@pytest.mark.slow
def test_the_node_has_its_plugins_and_absolute_watermarks(node):
    access = node.ensure()
    plugins = {plugin["component"] for plugin in call(access, "GET", "/_cat/plugins?format=json")}
    assert plugins == {"opensearch-knn", "opensearch-neural-search", "opensearch-security"}
    settings = call(access, "GET", "/_cluster/settings?include_defaults&flat_settings")["defaults"]
    for level in ("low", "high", "flood_stage"):
        assert settings[f"cluster.routing.allocation.disk.watermark.{level}"].endswith("mb")


@pytest.mark.slow
def test_reusing_the_node_imports_nothing_heavy(node):
    node.ensure()
    printed = subprocess.check_output([sys.executable, "-c", f"{ENSURE}; print(*sys.modules)", node.home], text=True)
    assert not {"httpx", "rattler", "cryptography", "rich"} & set(printed.split())


@pytest.mark.slow
def test_after_a_crash_it_returns_on_the_same_port_with_its_data(node):
    before = node.ensure()
    call(before, "PUT", "/notes/_doc/1", {"text": "kept"})
    os.kill(node.status()["pid"], signal.SIGKILL)
    wait_for(lambda: not node.status()["running"])
    assert node.ensure() == before
    assert call(before, "GET", "/notes/_doc/1")["_source"] == {"text": "kept"}


@pytest.mark.slow
def test_it_avoids_a_taken_port_and_stops_only_when_idle(node, monkeypatch):
    before = node.ensure()
    call(before, "PUT", "/notes/_doc/2", {})
    node.stop()
    monkeypatch.setenv("RETRIEVER_NODE_IDLE_SECONDS", "5")
    with socket.create_server(("127.0.0.1", urlsplit(before.url).port)):
        after = node.ensure()
    assert after.url != before.url
    for use in (node.touch, lambda: call(after, "GET", "/notes/_search")):
        for _ in range(16):
            use()
            time.sleep(0.5)
        assert node.status()["running"]
    wait_for(lambda: node.status()["pid"] is None, seconds=30)


@pytest.mark.slow
def test_deleting_the_home_stops_its_node(fresh):
    fresh.ensure()
    status = fresh.status()
    shutil.rmtree(fresh.home)
    wait_for(lambda: not psutil.pid_exists(status["pid"]), seconds=45)
    shutil.rmtree(status["folder"], ignore_errors=True)


@pytest.mark.slow
def test_a_node_that_cannot_start_gives_its_own_reason(fresh, monkeypatch):
    monkeypatch.setitem(launch._SETTINGS, "no.such.setting", 1)
    with pytest.raises(NodeError, match="(?s)stopped while starting.*no.such.setting"):
        fresh.ensure()
    assert fresh.status()["pid"] is None
