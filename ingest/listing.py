"""What is in a folder now, and what could not be seen of it."""

import os
import stat
import time
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from retriever.errors import InputError
from retriever.ingest.choices import Selection, is_hidden
from retriever.ingest.paths import as_text, on_disk, unreadable

_SECOND = 10**9


class File(NamedTuple):
    location: str
    size: int
    modified: int  # nanoseconds
    changed: int  # unlike `modified`, no program can set it back
    mount: str = ""  # the subfolder where its own file system begins, if that is not the root's


@dataclass
class Listing:
    root: Path
    files: dict[str, File] = field(default_factory=dict)  # the selected ones, by relative path
    unreadable: dict[str, str] = field(default_factory=dict)  # files and folders, with the reason
    links_out: set[str] = field(default_factory=set)
    unentered: set[str] = field(default_factory=set)
    filled: set[str] = field(default_factory=set)  # "" for the root, and each mount, if it holds any visible file
    started: float = field(default_factory=time.time)

    def appeared_since(self, path: str) -> bool:
        """Another run may have stored a file that is newer than this listing. Age is tested, and not mere existence,
        since on some file systems the old spelling of a renamed file still opens it."""
        try:
            file = self.root / on_disk(path)
            ways = (file, *file.parents[: path.count("/")])
            return file.is_file() and any(way.stat().st_ctime > self.started - 1 for way in ways)
        except OSError:
            return False

    def obstacle(self, path: str) -> str | None:
        """What the listing did not look behind, so that `path` may still be there."""
        ways = (path, *map(str, PurePosixPath(path).parents))
        return next(
            (way for way in ways if way in self.unreadable or way in self.links_out or way in self.unentered), None
        )


def list_file(path: Path, name: str, selection: Selection) -> Listing:
    """A file that is named outright is read even if it is hidden or a link."""
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"{as_text(path)}: {unreadable(error)}") from None
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{as_text(path)} is neither a file nor a folder.")
    return Listing(path.parent, {name: _file(str(path), status, "")} if selection.admits(name) else {})


def list_folder(root: Path, selection: Selection) -> Listing:
    listing = Listing(root)
    waiting = [(str(root), "", "")]
    while waiting:
        location, folder, mount = waiting.pop()
        try:
            if folder and os.path.ismount(location):
                mount = folder
            with os.scandir(location) as found:
                entries = sorted(found, key=lambda entry: entry.name)
        except OSError as error:
            if not folder:
                raise InputError(f"{as_text(root)}: {unreadable(error)}") from None
            listing.unreadable[folder] = unreadable(error)
            continue
        for entry in entries:
            path = f"{folder}/{as_text(entry.name)}".removeprefix("/")
            try:
                if not entry.is_dir(follow_symlinks=False):
                    _add(listing, entry, path, mount, root, selection)
                elif selection.enters(path):
                    waiting.append((entry.path, path, mount))
                else:
                    listing.unentered.add(path)
            except OSError as error:
                listing.unreadable[path] = unreadable(error)
    return listing


def _add(listing: Listing, entry: os.DirEntry[str], path: str, mount: str, root: Path, selection: Selection) -> None:
    if entry.is_symlink() and not Path(os.path.realpath(entry.path)).is_relative_to(root):
        listing.links_out.add(path)
    elif os.path.isfile(entry.path) if entry.is_symlink() else entry.is_file():  # a linked folder has its own name
        if not is_hidden(path) or selection.wants(path):
            listing.filled |= {"", mount}
        if selection.wants(path):
            listing.files[path] = _file(entry.path, entry.stat(), mount)


def _file(location: str, status: os.stat_result, mount: str) -> File:
    changed, now = status.st_ctime_ns, time.time_ns()
    # On a file system that counts in seconds, the next write to a fresh file may leave its times as they are.
    if status.st_mtime_ns % _SECOND == changed % _SECOND == 0 and abs(now - changed) < 3 * _SECOND:
        changed = now
    return File(location, status.st_size, status.st_mtime_ns, changed, mount)
