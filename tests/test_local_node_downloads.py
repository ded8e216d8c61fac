import hashlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from retriever.errors import ModelError, NodeError
from retriever.local import conda, distribution
from retriever.local.downloads import Archive, archive_folder, fetch
from retriever.local.spacy_model import fetch_spacy_model

CONTENT = bytes(range(256)) * 2000


class Mirror(BaseHTTPRequestHandler):
    """Gives the server's `faults` in turn, then the whole file."""

    def do_GET(self):
        self.server.requests += 1
        fault = self.server.faults.pop(0) if self.server.faults else None
        self.send_response(503 if fault == "busy" else 200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write({None: CONTENT, "altered": CONTENT[::-1]}.get(fault, CONTENT[: len(CONTENT) // 2]))
        if fault == "stall":
            self.rfile.read(1)

    def log_message(self, *_):
        pass


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.faults, server.requests = [], 0
        server.archive = Archive(f"http://127.0.0.1:{server.server_port}/a.zip", hashlib.sha256(CONTENT).hexdigest())
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_racing_fetches_download_once_and_report_on_stderr(mirror, capsys):
    with ThreadPoolExecutor(4) as threads:
        paths = set(threads.map(fetch, [mirror.archive] * 4))
    assert [path.read_bytes() for path in paths] == [CONTENT]
    assert mirror.requests == 1
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "a.zip" in printed.err


@pytest.mark.parametrize("fault", ["busy", "cut"])
def test_a_passing_fault_is_retried(mirror, fault):
    mirror.faults = [fault]
    assert fetch(mirror.archive).read_bytes() == CONTENT


@pytest.mark.parametrize(("faults", "cause"), [(["altered"], "checksum"), (["busy"] * 3, "HTTP status 503")])
def test_a_failed_download_keeps_nothing_and_says_what_to_do(mirror, faults, cause):
    mirror.faults = list(faults)
    with pytest.raises(NodeError, match=f"{cause}.*Offline, copy the folder"):
        fetch(mirror.archive)
    assert not any(path.stat().st_size for path in archive_folder().iterdir())


def test_a_damaged_cached_archive_is_downloaded_again(mirror):
    fetch(mirror.archive).write_bytes(b"damaged")
    assert fetch(mirror.archive).read_bytes() == CONTENT


def test_a_killed_download_does_not_spoil_the_next(mirror):
    mirror.faults = ["stall"]
    script = f"from retriever.local.downloads import Archive, fetch; fetch({mirror.archive!r})"
    with subprocess.Popen([sys.executable, "-c", script]) as download:
        while download.poll() is None and not any(path.stat().st_size for path in archive_folder().glob(".*.draft")):
            time.sleep(0.02)
        download.kill()
    assert download.returncode < 0
    assert fetch(mirror.archive).read_bytes() == CONTENT


def test_a_copied_cache_needs_no_network(mirror, tmp_path, monkeypatch):
    fetch(mirror.archive)
    monkeypatch.setenv("RETRIEVER_CACHE", str((tmp_path / "cache").rename(tmp_path / "copy")))
    assert fetch(mirror.archive).read_bytes() == CONTENT
    assert mirror.requests == 1


def test_the_default_spacy_model_loads():
    import spacy

    entities = spacy.load(fetch_spacy_model())("She moved to Paris.").ents
    assert [entity.text for entity in entities] == ["Paris"]


@pytest.mark.parametrize("name", ["", "../en_core_web_sm", "en_core_web_*"])
def test_a_spacy_model_name_is_only_a_name(name):
    with pytest.raises(ModelError, match="not the name of a spaCy model"):
        fetch_spacy_model(name)


@pytest.mark.slow
def test_java_for_a_platform_without_pins_comes_from_the_index(tmp_path, monkeypatch):
    monkeypatch.setenv("RETRIEVER_CACHE", str(tmp_path))
    monkeypatch.setattr(conda, "this_platform", lambda: "linux-unpinned")
    java, *libraries = distribution._java_packages()
    assert java.name.startswith("openjdk-21.")
    assert [library.name.partition("-")[0] for library in libraries] == ["libzlib", "libstdcxx", "libgcc"]
