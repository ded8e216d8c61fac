"""Download an archive into the cache, and trust it only if its checksum is the expected one."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import httpx
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TimeRemainingColumn
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_exponential

from retriever.errors import NodeError
from retriever.local.files import build_once
from retriever.local.paths import download_cache


@dataclass(frozen=True)
class Archive:
    url: str
    sha256: str

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]


def archive_folder() -> Path:
    return download_cache() / "downloads"


def fetch(archive: Archive) -> Path:
    path = archive_folder() / archive.name
    if path.exists() and _sha256(path) != archive.sha256:
        path.unlink(missing_ok=True)
    return build_once(path, lambda draft: _download_verified(archive, draft))


def download_failed(what: str, cause: object) -> NodeError:
    return NodeError(
        f"Could not download {what}: {cause}. Check the network (HTTPS_PROXY and SSL_CERT_FILE apply) and the free "
        f"disk space, then try again. Offline, copy the folder {archive_folder()} from a machine that has it."
    )


def _download_verified(archive: Archive, target: Path) -> None:
    try:
        _download(archive, target)
    except httpx.HTTPStatusError as error:
        raise download_failed(archive.url, f"HTTP status {error.response.status_code}") from error
    except (httpx.HTTPError, OSError) as error:
        raise download_failed(archive.url, error) from error
    if (found := _sha256(target)) != archive.sha256:
        raise download_failed(archive.url, f"its SHA-256 checksum is {found} instead of {archive.sha256}")


@retry(
    retry=retry_if_exception_type(httpx.HTTPError), stop=stop_after_attempt(3), wait=wait_exponential(0.5), reraise=True
)
def _download(archive: Archive, target: Path) -> None:
    columns = ("{task.description:<36.36}", BarColumn(bar_width=16), DownloadColumn(), TimeRemainingColumn())
    with httpx.stream("GET", archive.url, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        size = int(response.headers.get("content-length", 0)) or None
        with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar, target.open("wb") as file:
            task = bar.add_task(f"Fetching {archive.name}", total=size)
            for chunk in response.iter_bytes():
                bar.advance(task, file.write(chunk))


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
