"""Throwaway OpenSearch nodes for fault and compatibility tests, provisioned as the local node is."""

import os
import secrets
import socket
import ssl
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import httpx
import pytest
import trustme
from cryptography.hazmat.primitives import serialization

from retriever.local.distribution import Release
from retriever.local.launch import NodePlan, launch, prepare
from retriever.local.readiness import wait_until_ready
from retriever.local.security import Security
from retriever.search.pipeline import search
from retriever.search.request import Request

HEAP = "384m"
ADMIN = "admin"
PORTABLE_TESTS = ("search", "filters", "writes", "sync")
OPENSEARCH_3 = Release(
    version="3.5.0",
    sha256="e53a821b1dde61e93effdc9db32baa3e9d567d8523c31ef9ec74740aef85f740",
    plugins={"opensearch-knn": "99fdf3ac9ef95974e276298b83a58532bf21ba13bd5fd96a4b59465b7e613309"},
    jvm_options=("-javaagent:{home}/agent/opensearch-agent.jar", "--add-opens=java.base/java.nio=ALL-UNNAMED"),
)
CLIENT_CERTIFICATE_AUTH = {
    "http_enabled": True,
    "order": 0,
    "http_authenticator": {"type": "clientcert", "challenge": False, "config": {"username_attribute": "cn"}},
    "authentication_backend": {"type": "noop"},
}


class Node:
    """One JVM. It keeps its `url` and its data across `kill` and `restart`."""

    def __init__(self, plan, tls=None):
        self.plan = plan
        self.name = plan.settings["node.name"]
        self.user, self.password = (plan.security.user, plan.security.password) if plan.security else (None, None)
        self._auth = (self.user, self.password) if plan.security else None
        self._tls = tls

    def launch(self):
        java, *arguments = prepare(self.plan)
        # The optimizing compiler costs a node that lives for a minute more than it saves.
        self.process = launch([java, "-XX:TieredStopAtLevel=1", *arguments], self.plan.folder)

    def wait(self):
        self.url = wait_until_ready(self.plan.folder, lambda: self.process.poll() is None, self._auth, self._tls)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.kill()
        self.launch()
        self.wait()

    def request(self, method, path, body=None):
        """Call the node as its admin, and return the JSON of a successful answer."""
        with httpx.Client(auth=self._auth, verify=self._tls or True, trust_env=False, timeout=120) as client:
            response = client.request(method, self.url + path, json=body)
        assert response.is_success, response.text
        return response.json()


@dataclass
class PrivateAuthority:
    authority: trustme.CA
    ca_file: Path

    def client_certificate(self, user):
        """Certificate and key files that log in as `user`, who has no roles until some are mapped."""
        issued = self.authority.issue_cert(f"{user}@example.org", common_name=user)
        certificate, key = self.ca_file.with_name(f"{user}.pem"), self.ca_file.with_name(f"{user}.key")
        issued.cert_chain_pems[0].write_to_path(certificate)
        issued.private_key_pem.write_to_path(key)
        return certificate, key


@contextmanager
def three_node_cluster():
    """Yields three 2.19.1 nodes that form one cluster."""
    security = Security(ADMIN, secrets.token_hex(16))
    names = ["node-0", "node-1", "node-2"]
    ports = free_ports(6)
    cluster = {
        "discovery.type": "zen",
        "discovery.seed_hosts": [f"127.0.0.1:{port}" for port in ports[3:]],
        "cluster.initial_cluster_manager_nodes": names,
    }
    with ExitStack() as stack:
        nodes = []
        for name, http, transport in zip(names, ports[:3], ports[3:], strict=True):
            settings = cluster | {"node.name": name, "http.port": http, "transport.port": transport}
            nodes.append(stack.enter_context(_launched(security=security, settings=settings)))
        for node in nodes:
            node.wait()
        wait_for_green(nodes[0], node_count=3)
        yield nodes


@contextmanager
def tls_node():
    """Yields a 2.19.1 node that speaks HTTPS and takes passwords or client certificates, and its authority."""
    authority = trustme.CA()
    server = authority.issue_cert("127.0.0.1", "localhost")
    key = serialization.load_pem_private_key(server.private_key_pem.bytes(), password=None)
    pkcs8 = (serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    files = {
        "ca.pem": authority.cert_pem.bytes().decode(),
        "http.pem": server.cert_chain_pems[0].bytes().decode(),
        "http.key": key.private_bytes(*pkcs8).decode(),
    }
    settings = _single_node_settings() | {
        "plugins.security.ssl.http.enabled": True,
        "plugins.security.ssl.http.pemcert_filepath": "http.pem",
        "plugins.security.ssl.http.pemkey_filepath": "http.key",
        "plugins.security.ssl.http.pemtrustedcas_filepath": "ca.pem",
        "plugins.security.ssl.http.clientauth_mode": "OPTIONAL",
    }
    security = Security(ADMIN, secrets.token_hex(16), auth_domains={"certificate": CLIENT_CERTIFICATE_AUTH})
    tls = ssl.create_default_context(cadata=files["ca.pem"])
    with (
        tempfile.TemporaryDirectory() as client_files,
        _launched(tls, security=security, settings=settings, config_files=files) as node,
    ):
        ca_file = Path(client_files, "ca.pem")
        ca_file.write_text(files["ca.pem"])
        node.wait()
        yield node, PrivateAuthority(authority, ca_file)


@contextmanager
def opensearch_3_node():
    """Yields a 3.5.0 node with k-NN alone: no hybrid query and no security."""
    with _launched(security=None, release=OPENSEARCH_3, settings=_single_node_settings()) as node:
        node.wait()
        yield node


def wait_for_green(node, node_count):
    node.request("GET", f"/_cluster/health?wait_for_nodes={node_count}&wait_for_status=green&timeout=100s")


def free_ports(count):
    with ExitStack() as stack:
        listeners = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in listeners]


@contextmanager
def public_folder():
    """A temporary folder that the node's account can reach; pytest's own are private."""
    with tempfile.TemporaryDirectory(prefix="retriever-test-", dir="/tmp") as name:
        Path(name).chmod(0o755)
        yield Path(name).resolve()


def _single_node_settings():
    return {"node.name": "node-0", "http.port": free_ports(1)[0]}


@contextmanager
def _launched(tls=None, **plan):
    with public_folder() as folder:
        node = Node(NodePlan(folder, HEAP, **plan), tls)
        node.launch()
        try:
            yield node
        finally:
            node.kill()


def run_portable_tests(*more, **settings):
    """Runs the search, filter and ingest tests on another cluster. The settings reach them as variables."""
    files = [Path(__file__).with_name(f"test_{name}.py") for name in (*PORTABLE_TESTS, *more)]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "not (slow or extras or full_cluster)", *files]
    environment = os.environ | {name.upper(): str(value) for name, value in settings.items()}
    run = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout[-20_000:]
    print(run.stdout.splitlines()[-1])


def assert_exact_scores_equal_approximate(retriever):
    """Under document-level security a script scores the vectors, and min_similarity must mean the same there."""
    index = retriever.backend.index()
    exact = replace(index, collection=replace(index.collection, restricted=True))
    options = retriever.options(mode="semantic", intents="without_intents", min_similarity=0.3, explain=True)
    results = [search(Request("automobile repair", options, one, retriever.backend)) for one in (index, exact)]
    scores = [[hit["legs"]["semantic"]["score"] for hit in result.explanation["hits"]] for result in results]
    assert 0 < len(scores[0]) < len(list(retriever.documents()))
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)
