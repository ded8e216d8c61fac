"""Tells when a folder or file is due to be synced again."""

import time
from collections.abc import Iterator
from pathlib import Path
from threading import Event

import watchfiles

# Network shares send no events, and a folder that is replaced loses its watch.
_RESCAN_SECONDS = 60
_TICK_MS = 300


def due(paths: list[Path], stop: Event | None = None) -> Iterator[None]:
    """Yields once the watch has begun, so that no change falls into a gap, and then after each burst of changes."""
    folders = {path for path in paths if path.is_dir()}
    files = set(paths) - folders

    def matters(_: watchfiles.Change, changed: str) -> bool:
        return Path(changed) in files or any(map(Path(changed).is_relative_to, folders))

    # A file is watched through its folder, since editors save by replacing it.
    changes = watchfiles.watch(
        *folders,
        *{file.parent for file in files},
        watch_filter=matters,
        step=_TICK_MS,
        stop_event=stop,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        recursive=bool(folders),
        ignore_permission_denied=True,
    )
    rescan = 0.0
    for changed in changes:
        if changed or time.monotonic() >= rescan:
            yield
            rescan = time.monotonic() + _RESCAN_SECONDS
