"""Wait for a launched node to answer, or say why it did not."""

import re
import ssl
import time
from collections.abc import Callable
from pathlib import Path

import httpx

from retriever.errors import NodeError

START_TIMEOUT_SECONDS = 300
_RECOVERY_COUNTERS = ("initializing_shards", "number_of_in_flight_fetch", "number_of_pending_tasks")


def wait_until_ready(
    folder: Path, is_alive: Callable[[], bool], auth: tuple[str, str] | None, tls: ssl.SSLContext | None = None
) -> str:
    """The URL of the node in `folder`, once its indexes can be searched."""
    # Written by the node once it has bound its port, so the password never goes to another listener.
    ports = folder / "logs/http.ports"
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    with httpx.Client(auth=auth, verify=tls or True, trust_env=False) as client:
        while time.monotonic() < deadline:
            if not is_alive():
                raise NodeError(
                    f"The local node stopped while starting: {_last_words(folder)}\nIts logs are in {folder}."
                )
            if ports.exists():
                url = f"{'https' if tls else 'http'}://{ports.read_text().split()[0]}"
                if _has_recovered(client, url):
                    return url
            time.sleep(0.1)
    raise NodeError(
        f"The local node did not answer within {START_TIMEOUT_SECONDS} seconds. Read the logs in {folder / 'logs'}, "
        "then try again, or run `retriever node stop` to begin afresh."
    )


def _has_recovered(client: httpx.Client, url: str) -> bool:
    try:
        response = client.get(f"{url}/_cluster/health")
    except httpx.TransportError:
        return False
    if response.status_code == httpx.codes.UNAUTHORIZED:
        raise NodeError(
            "The local node refuses the password in its password file. Restore that file, or run "
            "`retriever node stop` and set RETRIEVER_HOME to an empty folder to begin with no documents."
        )
    if not response.is_success:
        return False
    health = response.json()
    # An index that stays red must not keep the others, or the command that drops it, from running.
    return health["status"] != "red" or not any(health[counter] for counter in _RECOVERY_COUNTERS)


def _last_words(folder: Path) -> str:
    lines = (folder / "console.log").read_text(errors="replace").splitlines()
    said = [
        line
        for line in lines
        if not re.match(r"\s|$|WARNING|.*<clinit>|uncaught exception|For complete error details", line)
    ]
    return "\n".join(said[-5:]) or "it was killed, perhaps for lack of memory."
