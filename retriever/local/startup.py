"""Start a home's node and its supervisor. Apart from `node`, so that reusing a running node imports none of this."""

import os
import re
import secrets
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from retriever.errors import InputError, NodeError
from retriever.local import account
from retriever.local.files import locked, write_private
from retriever.local.launch import NodePlan, launch, prepare
from retriever.local.security import Security

DEFAULT_HEAP = "1g"
DEFAULT_IDLE_SECONDS = 4 * 3600


def read_or_create_password(path: Path) -> str:
    if not path.exists():
        write_private(path, secrets.token_hex(24))
    return path.read_text().strip()


def spawn(
    link: Path, process_lock: Path, login: tuple[str, str], last_url: str | None, record_pid: Callable[[int], None]
) -> None:
    """`link` is the node's folder in its home."""
    heap, idle_seconds = _heap(), _idle_seconds()
    plan = NodePlan(_reachable_folder(link), heap, Security(*login), settings={"http.port": _ports(last_url)})
    command = prepare(plan)
    print("Starting the local OpenSearch node...", file=sys.stderr)
    process_lock.unlink(missing_ok=True)  # a new file, so that an earlier supervisor never watches this JVM
    with locked(process_lock) as lock:
        jvm = launch(command, plan.folder, inherit=(lock,))
    record_pid(jvm.pid)
    supervisor = subprocess.Popen(
        [sys.executable, "-m", "retriever.local.supervisor", str(link.parent), str(jvm.pid), str(idle_seconds)],
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    for child in (jvm, supervisor):  # leave no zombies behind in a long-lived starter
        threading.Thread(target=child.wait, daemon=True).start()


def _reachable_folder(link: Path) -> Path:
    """`link` itself, or the system folder that it links to when the node's account cannot reach the home."""
    if not os.path.lexists(link):
        folder = link if account.can_reach(link.parent) else account.system_folder("nodes") / secrets.token_hex(8)
        folder.mkdir()
        folder.chmod(0o711)
        if folder != link:
            link.symlink_to(folder)
    folder = link.resolve()
    if not folder.exists():
        raise NodeError(
            f"The local node's data was in {folder}, which is gone. "
            f"Restore that folder, or delete the link {link} to begin with no documents."
        )
    if link.lstat().st_uid != os.geteuid() and account.node_account():
        raise NodeError(f"{link.parent} is another user's. Run as that user, or set RETRIEVER_HOME to another folder.")
    if not account.can_reach(folder):
        raise NodeError(
            f"For root the local node runs as `nobody`, who can no longer reach {folder}. "
            "Move that folder to where every user may pass, and leave a symbolic link in its place."
        )
    return folder


def _ports(last_url: str | None) -> str:
    """OpenSearch takes the first free port of a range, and 0 lets the system choose."""
    last = urlsplit(last_url or "").port
    return f"{last}-{min(last + 100, 65535)}" if last else "0"


def _heap() -> str:
    heap = os.environ.get("RETRIEVER_NODE_HEAP") or DEFAULT_HEAP
    size = re.fullmatch(r"([0-9]{1,6})([mg])", heap.lower())
    if not size or int(size[1]) * (1024 if size[2] == "g" else 1) < 256:
        raise InputError(f"RETRIEVER_NODE_HEAP is {heap!r}. Give a size of at least 256m, such as 512m or 4g.")
    return heap


def _idle_seconds() -> int:
    seconds = os.environ.get("RETRIEVER_NODE_IDLE_SECONDS") or str(DEFAULT_IDLE_SECONDS)
    if not re.fullmatch(r"[1-9][0-9]{0,9}", seconds):
        raise InputError(f"RETRIEVER_NODE_IDLE_SECONDS is {seconds!r}. Give a whole number above 0, such as 3600.")
    return int(seconds)
