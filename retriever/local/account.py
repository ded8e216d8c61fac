"""OpenSearch refuses to run as root. For root, it runs as `nobody`, from folders that `nobody` can reach."""

import os
import pwd
import stat
from pathlib import Path
from typing import Any

from retriever.errors import NodeError
from retriever.local.paths import APP_NAME

SYSTEM_FOLDER = Path("/var/lib") / APP_NAME


def node_account() -> pwd.struct_passwd | None:
    """The account to switch to, or None to stay with the caller's."""
    if os.geteuid() != 0:
        return None
    try:
        return pwd.getpwnam("nobody")
    except KeyError:
        raise NodeError(
            "OpenSearch does not run as root, and this system has no user `nobody`. Add it, or run as another user."
        ) from None


def popen_options() -> dict[str, Any]:
    account = node_account()
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []} if account else {}


def can_reach(folder: Path) -> bool:
    if node_account() is None:
        return True
    real = folder.resolve()
    return all(step.stat().st_mode & stat.S_IXOTH for step in (real, *real.parents))


def system_folder(name: str) -> Path:
    """A place outside root's private folders, whose permissions are never loosened."""
    for folder in (SYSTEM_FOLDER, SYSTEM_FOLDER / name):
        folder.mkdir(exist_ok=True)
        folder.chmod(0o755)
    return SYSTEM_FOLDER / name


def hand_over(*paths: Path) -> None:
    if account := node_account():
        for path in paths:
            os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)


def make_readable(folder: Path) -> None:
    """Undo a strict umask on unpacked programs, which hold no secrets."""
    for path in (folder, *folder.rglob("*")):
        if not path.is_symlink():
            path.chmod(0o755 if path.stat().st_mode & stat.S_IXUSR else 0o644)
