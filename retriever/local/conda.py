"""Packages from conda-forge, without conda."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path

import rattler
from rattler.exceptions import GatewayError
from rattler.package_streaming import extract

from retriever.errors import NodeError
from retriever.local.downloads import Archive, archive_folder, download_failed, fetch
from retriever.local.files import build_once

CHANNEL = "conda-forge"


def this_platform() -> str:
    return str(rattler.Subdir.current())


def pinned(path: str, sha256: str) -> Archive:
    return Archive(f"{rattler.Channel(CHANNEL).base_url}{path}", sha256)


def newest(name: str, version: str = "") -> Archive:
    """The newest build of `version`, or of any, with the checksum in the channel's index. The first answer is kept."""

    def save(draft: Path) -> None:
        with ThreadPoolExecutor(1) as thread:  # the caller's thread may already run an event loop
            archive = thread.submit(asyncio.run, _look_up(f"{name}={version}" if version else name)).result()
        draft.write_text(json.dumps(asdict(archive)))

    answer = build_once(archive_folder() / f"{name}-{version}-{this_platform()}.json", save)
    return Archive(**json.loads(answer.read_text()))


def unpack(archive: Archive, folder: Path) -> None:
    extract(fetch(archive), folder)


async def _look_up(spec: str) -> Archive:
    try:
        found = await rattler.Gateway().query([CHANNEL], [rattler.Subdir.current(), "noarch"], [spec], recursive=False)
    except GatewayError as error:
        raise download_failed(f"the index of {CHANNEL}", error) from error
    records = [record for subdir in found for record in subdir if record.url.endswith(".conda")]
    best = max(records, key=lambda record: (record.version, record.build_number), default=None)
    if best is None or best.sha256 is None:
        raise NodeError(f"{CHANNEL} has no package {spec} for {this_platform()}.")
    return Archive(best.url, best.sha256.hex())
