"""Every test gets a collection of its own on a real OpenSearch. With no node, the tests fail."""

import os
import shutil
import signal
import subprocess
import uuid

import pytest
from hypothesis import settings
from proxy import Proxy, direct_client, serving

from retriever import Retriever

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and would pass that on to the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

IMAGE = "opensearchproject/opensearch:2.19.1"


def docker_answers():
    return bool(shutil.which("docker")) and subprocess.run(["docker", "info"], capture_output=True).returncode == 0


@pytest.fixture(scope="session")
def cluster():
    """The settings that reach the test cluster: RETRIEVER_URL's, else a container's, else the local node's."""
    if os.environ.get("RETRIEVER_URL") or not docker_answers():
        yield {}
        return
    from testcontainers.opensearch import OpenSearchContainer

    with OpenSearchContainer(IMAGE) as container:
        yield {"url": "http://{host}:{port}".format(**container.get_config())}


@pytest.fixture(scope="session", autouse=True)
def searches_as_reader():
    """With TEST_READER=user:password, every search is sent as that user, and only the rest as RETRIEVER_USER."""
    if not (reader := os.environ.get("TEST_READER")):
        yield
        return
    from retriever.cluster.hosts import basic_auth
    from retriever.cluster.wire import HostConnection

    send = HostConnection.perform_request

    def send_as_either(connection, method, path, *arguments, headers=None, **options):
        is_read = any(endpoint in path for endpoint in ("/_search", "/_msearch", "/_mapping/field"))
        headers = basic_auth(*reader.split(":")) if is_read and connection.use_ssl else headers
        return send(connection, method, path, *arguments, headers=headers, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(HostConnection, "perform_request", send_as_either)
        yield


def retrievers(cluster):
    made = []

    def make(collection=None, **settings):
        made.append(Retriever(collection or f"test-{uuid.uuid4().hex[:12]}", **(cluster | settings)))
        return made[-1]

    yield make
    for retriever in made:
        retriever.close()
    for prefix, collection in {(one.settings.prefix, one.collection) for one in made}:
        with Retriever(collection, prefix=prefix, **cluster) as owner:
            owner.drop()


@pytest.fixture
def make_retriever(cluster):
    """Makes retrievers, each on a new collection unless one is named. All are dropped after the test."""
    yield from retrievers(cluster)


@pytest.fixture(scope="module")
def make_shared_retriever(cluster):
    """The same for a collection that a module's tests only read."""
    yield from retrievers(cluster)


@pytest.fixture
def retriever(make_retriever):
    return make_retriever()


@pytest.fixture
def direct(cluster):
    """An HTTP client that reaches the test cluster without the product."""
    with direct_client(cluster) as client:
        yield client


@pytest.fixture
def proxy(direct):
    """Stands before the test cluster at `proxy.url`, under the path /os."""
    proxy = Proxy(direct, "/os")
    with serving(proxy) as url:
        proxy.url = f"{url}/os/"
        yield proxy
