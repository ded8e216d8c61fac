"""File names as text that can be stored, and files opened with care."""

import os
import re
import stat
from pathlib import Path

from retriever.errors import InputError, ReadError

CANNOT_OPEN = "It cannot be opened"


def as_text(path: str | Path) -> str:
    """A byte that is not UTF-8 is spelled out, as in `caf\\xe9.txt`."""
    return os.fsencode(path).decode(errors="backslashreplace")


def on_disk(text: str) -> Path:
    """The way back from `as_text`."""
    if os.path.lexists(text):
        return Path(text)
    return Path(re.sub(r"\\x([89a-f][0-9a-f])", lambda byte: chr(0xDC00 + int(byte[1], 16)), text))


def resolved(path: str | os.PathLike[str]) -> Path:
    """The real place of a folder, or of a file's folder. A link to a file keeps its own name, with its extension."""
    if not isinstance(path, str | os.PathLike) or not os.fspath(path):
        raise InputError(f"Give the path of a folder or file, not {path!r:.80}.")
    given = Path(os.path.expanduser(path))
    try:
        return given.resolve() if stat.S_ISDIR(given.stat().st_mode) else given.parent.resolve() / given.name
    except (FileNotFoundError, ValueError):
        raise InputError(f"There is no file or folder {as_text(given)}.") from None
    except OSError as error:
        raise InputError(f"{as_text(given)}: {unreadable(error)}") from None


def file_bytes(path: Path, limit: int) -> bytes:
    """At most `limit` bytes of a regular file. A pipe or a device would never end."""
    try:
        with open(path, "rb", opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):
                raise ReadError("It is not a regular file.")
            return file.read(limit) if status.st_size >= limit else file.read()
    except OSError as error:
        raise ReadError(unreadable(error)) from None


def unreadable(error: OSError) -> str:
    return f"{CANNOT_OPEN}: {error.strerror or error}."
