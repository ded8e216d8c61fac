import ctypes
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from retriever.errors import InputError, ReadError
from retriever.ingest import readers
from retriever.ingest.isolation import IsolatedReader


@pytest.fixture
def reader():
    with IsolatedReader(max_memory=300 * 2**20) as reader:
        yield reader


def ends(pid):
    deadline = time.monotonic() + 10
    while time.monotonic() < deadline:
        try:
            if psutil.Process(pid).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.02)
    return False


def test_a_worker_is_reused_and_ends_with_the_reader():
    with IsolatedReader() as reader:
        pid = reader.call(os.getpid)
        assert reader.call(lambda data: data[::-1], b"ab" * 2**20) == b"ba" * 2**20
        assert reader.call(os.getpid) == pid != os.getpid()
    assert not psutil.pid_exists(pid)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda: ctypes.string_at(0), "crashed"),
        (lambda: os._exit(3), "exit code 3"),
        (lambda: (b"x" * 400 * 2**20, time.sleep(30)), "too much memory"),
    ],
)
def test_a_fatal_fault_costs_one_call(reader, fault, message):
    pid = reader.call(os.getpid)
    with pytest.raises(ReadError, match=message):
        reader.call(fault)
    assert reader.call(os.getpid) != pid
    assert not psutil.pid_exists(pid)


def test_a_hang_ends_at_the_timeout():
    with IsolatedReader(timeout=2) as reader:
        with pytest.raises(ReadError, match="more than 2 seconds"):
            reader.call(time.sleep, 60)
        assert reader.call(len, "abc") == 3


def test_errors_come_back_and_keep_the_worker(reader):
    def refuse():
        raise InputError("no such option")

    pid = reader.call(os.getpid)
    with pytest.raises(InputError, match="no such option"):
        reader.call(refuse)
    with pytest.raises(ReadError, match="ZeroDivisionError"):
        reader.call(lambda: 1 / 0)
    with pytest.raises(ReadError, match="SystemExit"):
        reader.call(sys.exit, 1)
    assert reader.call(os.getpid) == pid


def test_converters_reach_a_running_worker(reader, monkeypatch):
    monkeypatch.setattr(readers, "_converters", {})
    reader.call(os.getpid)
    lock = threading.Lock()
    readers.register_converter("loud", lambda data: data.decode().upper())
    readers.register_converter("stuck", lambda data: str(lock))
    assert reader.call(readers.read, "a.loud", b"hello").blocks[0].text == "HELLO"
    with pytest.raises(ReadError, match="cannot be sent"):
        reader.call(readers.read, "a.stuck", b"hello")


def test_a_worker_that_died_while_idle_is_replaced(reader):
    pid = reader.call(os.getpid)
    psutil.Process(pid).kill()
    assert ends(pid)
    time.sleep(0.2)  # its other threads end a moment later
    assert reader.call(len, "abc") == 3


def test_concurrent_callers_have_workers_that_outlive_their_threads(reader, tmp_path):
    def meet(name):
        (tmp_path / name).touch()
        while len(list(tmp_path.iterdir())) < 2:
            time.sleep(0.01)
        return os.getpid()

    with ThreadPoolExecutor(2) as pool:
        pids = set(pool.map(lambda name: reader.call(meet, name), "ab"))
    assert len(pids) == 2
    assert reader.call(os.getpid) in pids


def test_a_script_without_a_main_guard_runs_once_and_keeps_its_stdout(tmp_path):
    (tmp_path / "beside.py").write_text("def shout(text):\n    print('noise', flush=True)\n    return text.upper()")
    (tmp_path / "script.py").write_text(
        "from beside import shout\n"
        "from retriever.ingest.isolation import IsolatedReader\n"
        "print('start')\n"
        "print(IsolatedReader().call(lambda text: shout(text), 'done'))"
    )
    run = subprocess.run([sys.executable, tmp_path / "script.py"], capture_output=True, text=True, timeout=60)
    assert (run.stdout, run.stderr) == ("start\nDONE\n", "")


def test_a_stuck_worker_dies_with_a_killed_parent():
    script = (
        "import os, re, sys\n"
        "from retriever.ingest.isolation import IsolatedReader\n"
        "stick = lambda: (print(os.getpid(), file=sys.stderr, flush=True), re.match('(a+)+b', 'a' * 40))\n"
        "IsolatedReader().call(stick)"
    )
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as parent:
        pid = int(parent.stderr.readline())
        parent.kill()
    assert ends(pid)
