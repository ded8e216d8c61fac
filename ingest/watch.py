"""Tells when a folder or file is due to be synced again."""

import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import watchfiles

_RESCAN_SECONDS = 60  # network shares send no events, and a folder that is replaced loses its watch
_RETRY_SECONDS = 5
_TICK_MS = 300


def due(paths: list[Path]) -> Iterator[None]:
    """Yields once the watch has begun, so that no change falls into a gap, and then after each burst of changes."""
    while True:
        rescan = 0.0
        # The system has no watches left, the folder is gone, or an event names a file that is not UTF-8.
        with suppress(OSError, RuntimeError):
            for changed in _changes(paths):
                if changed or time.monotonic() >= rescan:
                    yield
                    rescan = time.monotonic() + _RESCAN_SECONDS
        yield
        time.sleep(_RETRY_SECONDS)


def _changes(paths: list[Path]) -> Iterator[object]:
    folders = {path for path in paths if path.is_dir()}
    files = set(paths) - folders

    def matters(_: watchfiles.Change, changed: str) -> bool:
        return Path(changed) in files or any(map(Path(changed).is_relative_to, folders))

    # A file is watched through its folder, since editors save by replacing it.
    return watchfiles.watch(
        *folders,
        *{file.parent for file in files},
        watch_filter=matters,
        step=_TICK_MS,
        rust_timeout=_TICK_MS,
        yield_on_timeout=True,
        recursive=bool(folders),
        ignore_permission_denied=True,
    )
