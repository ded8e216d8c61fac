"""Reaching a cluster: hosts, credentials, TLS, and what is said when that fails."""

import logging
import socket
import ssl
import threading
import time
from base64 import b64encode
from contextlib import suppress

import pytest
import trustme
from nodes import free_ports
from proxy import RESET, Proxy, serving

from retriever import Document, Retriever
from retriever.cluster.hosts import host_of
from retriever.errors import ClusterError, InputError, NotFoundError
from retriever.local.node import LocalNode, NodeAccess

SECRET = "s3cr3t-wörd"
OPENSEARCH = {"version": {"distribution": "opensearch", "number": "2.19.1"}}
NO_INDEX = {"error": {"type": "index_not_found_exception", "reason": "no such index"}}


class EmptyCluster(list):
    """Notes its calls, and has no collection."""

    def __call__(self, call):
        self.append(call)
        return (200, OPENSEARCH) if call.path.partition("?")[0] == "/" else (404, NO_INDEX)


def assert_reached(url, **settings):
    with Retriever("none", url, **settings) as retriever, pytest.raises(NotFoundError, match="no collection"):
        retriever.text("a")


def failure(url, **settings):
    with Retriever("none", url, **settings) as retriever, pytest.raises((ClusterError, InputError)) as caught:
        retriever.text("a")
    return str(caught.value)


def basic(credentials):
    return f"Basic {b64encode(credentials.encode()).decode()}"


@pytest.fixture(scope="module")
def authority(tmp_path_factory):
    authority, folder = trustme.CA(), tmp_path_factory.mktemp("tls")
    authority.file, authority.client = folder / "ca.pem", folder / "client.pem"
    authority.cert_pem.write_to_path(authority.file)
    authority.issue_cert("ann@example.org").private_key_and_cert_chain_pem.write_to_path(authority.client)
    return authority


def server_tls(authority, name="127.0.0.1", clients=ssl.CERT_NONE):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert(name).configure_cert(context)
    authority.configure_trust(context)
    context.verify_mode = clients
    return context


def test_every_request_keeps_the_path_prefix(make_retriever, proxy):
    retriever = make_retriever(url=proxy.url)
    retriever.add([Document("a", "The walrus sleeps.")])
    assert retriever.search("walrus").hits[0].document_id == "a"
    assert all(call.path.startswith("/os/") and "//" not in call.path for call in proxy.calls)


def test_a_private_authority_needs_its_file_or_the_opt_out(authority):
    with serving(EmptyCluster(), server_tls(authority)) as url:
        assert "ca_file" in failure(url)
        assert_reached(url, ca_file=authority.file)
        with pytest.warns(match="Unverified HTTPS"):
            assert_reached(url, verify_certs=False)


def test_a_certificate_for_another_name_is_refused(authority):
    with serving(calls := EmptyCluster(), server_tls(authority, "other.example.org")) as url:
        assert "certificate was not accepted" in failure(url, ca_file=authority.file)
    assert not calls


@pytest.mark.filterwarnings("ignore:Unverified HTTPS")
@pytest.mark.parametrize("verify", [True, False])
def test_a_client_certificate_is_sent(authority, verify):
    with serving(calls := EmptyCluster(), server_tls(authority, clients=ssl.CERT_REQUIRED)) as url:
        assert_reached(url, ca_file=authority.file, client_cert=authority.client, verify_certs=verify)
    assert calls[0].peer_certificate["subjectAltName"] == (("email", "ann@example.org"),)


def test_https_to_a_plain_host_says_so():
    with serving(EmptyCluster()) as url:
        assert "Use http://" in failure(url.replace("http", "https"))


@pytest.mark.parametrize(
    ("inside", "settings", "header"),
    [
        ("", {"user": "ann", "password": SECRET}, basic(f"ann:{SECRET}")),
        ("ann:p%40ss%2Fw%C3%B6rd@", {}, basic("ann:p@ss/wörd")),
        ("ann@", {}, basic("ann:")),
        ("", {"token": "abc.def\n"}, "Bearer abc.def"),
        ("", {}, None),
    ],
)
def test_credentials_reach_the_cluster(inside, settings, header):
    with serving(calls := EmptyCluster()) as url:
        assert_reached(url.replace("//", f"//{inside}"), **settings)
    assert {call.headers.get("authorization") for call in calls} == {header}


@pytest.mark.extras
def test_requests_are_signed_for_aws(monkeypatch, tmp_path):
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "none"))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "AKIDINVENTED")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "invented")
    with serving(calls := EmptyCluster()) as url, Retriever("none", url, aws_region="eu-west-1") as retriever:
        retriever.backend.connection.request("POST", "/", {"size": 1}, filter_path="took,hits.*")
    (call,) = calls
    signed = {name: value for name, value in call.headers.items() if name.startswith("x-amz")}
    request = AWSRequest("POST", url + call.path, signed, call.body)
    request.context["timestamp"] = call.headers["x-amz-date"]
    signer = SigV4Auth(Credentials("AKIDINVENTED", "invented"), "es", "eu-west-1")
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert "/eu-west-1/es/aws4_request" in call.headers["authorization"]
    assert call.headers["authorization"].endswith(f"Signature={signature}")


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"user": "ann", "token": SECRET}, "Keep one"),
        ({"password": SECRET}, "no user"),
        ({"token": f"{SECRET}\nx"}, "line break"),
        ({"ca_file": "no-such.pem"}, "ca_file must name"),
        ({"client_cert": "no-such.pem"}, "client_cert and client_key must name"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, advice):
    with serving(EmptyCluster()) as url:
        message = failure(url.replace("http", "https"), **settings)
    assert advice in message
    assert SECRET not in message


@pytest.mark.parametrize(
    "url",
    [
        f"https://ann:{SECRET}/x@host",
        f"https://ann:12/{SECRET}@host",
        "ftp://host",
        "http://",
        "http://a b",
        "http://a..b",
    ],
)
def test_a_malformed_url_is_refused_without_being_quoted(url):
    with pytest.raises(InputError, match="not of the form") as caught:
        host_of(url)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("url", "port"), [("http://host", 80), ("https://host", 443), ("host", 9200), ("[::1]:92", 92)]
)
def test_a_url_without_a_port_means_its_schemes(url, port):
    assert host_of(url)["port"] == port


def test_serverless_is_known_by_its_name():
    with pytest.raises(InputError, match="Serverless is not supported"):
        host_of("https://invented.eu-west-1.aoss.amazonaws.com")


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        ((200, {"version": {"number": "8.15.0"}, "tagline": "You Know, for Search"}), "This is Elasticsearch 8.15.0"),
        ((200, {"version": {"distribution": "opensearch", "number": "2.9.0"}}), "2.9.0. Upgrade it to 2.19"),
        ((404, b""), "Serverless is not supported"),
        ((200, b"<html>Log in</html>"), "not as OpenSearch does"),
        ((200, {"status": "fine"}), "not as OpenSearch does"),
        ((302, b""), "redirect"),
        ((401, b"Unauthorized"), "did not accept the credentials"),
        ((400, f"<html>Bad header: {SECRET}</html>".encode()), "no explanation from OpenSearch"),
    ],
)
def test_what_is_not_a_supported_cluster_is_named(answer, advice):
    with serving(lambda call: answer) as url:
        assert advice in failure(url)


def test_a_dead_and_a_silent_host_are_passed_over(make_retriever, direct):
    with serving(Proxy(direct)) as live, socket.create_server(("127.0.0.1", 0)) as silent:
        dead = f"http://127.0.0.1:{free_ports(1)[0]}"
        writer = make_retriever(url=[dead, live])
        assert writer.add([Document("a", "The walrus sleeps.")]).added == 1
        reader = make_retriever(writer.collection, url=[f"127.0.0.1:{silent.getsockname()[1]}", live], timeout=2)
        outcomes = []
        for _ in range(5):
            try:
                outcomes.append(reader.text("a"))
            except ClusterError as error:
                outcomes.append(error.kind)
    assert sorted(outcomes) == ["The walrus sleeps."] * 4 + ["timeout"]


def test_a_reply_that_trickles_ends_at_the_deadline():
    def trickle():
        with suppress(OSError), listener.accept()[0] as client:
            client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while client.send(b" "):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        assert "did not answer in time" in failure(f"127.0.0.1:{listener.getsockname()[1]}", timeout=0.5)


@pytest.mark.parametrize(("fault", "restarts"), [(lambda: time.sleep(1), False), (lambda: RESET, True)])
def test_the_local_node_is_looked_after_when_it_is_gone_not_when_it_is_slow(monkeypatch, tmp_path, fault, restarts):
    asked = []
    with serving(lambda call: fault()) as url:
        monkeypatch.setattr(LocalNode, "ensure", lambda _: asked.append(url) or NodeAccess(url, "a", "b", tmp_path))
        failure([], home=tmp_path, timeout=0.5)
    assert (len(asked) > 1) == restarts


def test_an_address_that_never_answered_is_not_waited_for():
    assert "cannot be reached" in failure(f"http://127.0.0.1:{free_ports(1)[0]}", timeout=3600)


def test_secrets_and_documents_stay_out_of_logs_reprs_and_explanations(make_retriever, proxy, caplog):
    caplog.set_level(logging.DEBUG)
    password = "hunter-two"
    retriever = make_retriever(url=proxy.url.replace("//", f"//ann:{password}@"), user="ann", password=password)
    retriever.add([Document("a", "The narwhal sleeps.")])
    explained = retriever.search("narwhal", explain=True).to_json().decode()
    index = retriever.backend.index()
    shown = caplog.text + explained + repr((retriever, retriever.settings, index, vars(index.connection)))
    assert "/_bulk" in caplog.text
    assert "narwhal" not in caplog.text
    assert password not in shown
    assert basic(f"ann:{password}").split()[1] not in shown
