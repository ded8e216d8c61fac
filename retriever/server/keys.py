"""The keys of one collection's servers. Only their hashes are stored, in a file that only its owner can read."""

import hashlib
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import orjson

from retriever.errors import InputError, NotFoundError, RetrieverError
from retriever.local.files import locked, write_private
from retriever.local.paths import default_home
from retriever.options import suggestion
from retriever.scope import Scope
from retriever.settings import Settings

FIRST_KEY = "owner"
_NAME = re.compile(r"\w[\w.@-]{0,99}")


@dataclass(frozen=True, slots=True)
class Key:
    name: str
    scope: str | None = None
    write: bool = False
    created_at: str = ""


class Keys:
    """Follows the file, so a key that another process adds or revokes counts from the next request."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._loaded: tuple[object, dict[str, Key]] = (None, {})
        self._passing: dict[str, Key] = {}

    @classmethod
    def of(cls, settings: Settings) -> "Keys":
        """Each collection has its own, so that a key given out for one never opens another."""
        home = (settings.home or default_home()).expanduser()
        return cls(home / "keys" / f"{settings.prefix}.{settings.collection}.json")

    def find(self, secret: str) -> Key | None:
        digest = _digest(secret)
        return self._stored().get(digest) or self._passing.get(digest)

    def all(self) -> list[Key]:
        return sorted(self._stored().values(), key=lambda key: key.name)

    def add(self, name: str, scope: str | None = None, write: bool = False) -> str:
        """Returns the secret, which cannot be had again."""
        if not _NAME.fullmatch(name):
            raise InputError(
                "A key's name has up to 100 letters, digits and . @ - _ and starts with a letter or digit."
            )
        Scope().narrowed(scope)
        with self._editing() as keys:
            if any(key.name == name for key in keys.values()):
                raise InputError(f"There is a key named {name} already. Revoke it first, or choose another name.")
            return _issue(keys, name, scope, write)

    def add_first(self) -> str | None:
        """The secret of a key that may do everything, if this collection has never had a key."""
        with self._editing() as keys:
            return None if self.path.exists() else _issue(keys, FIRST_KEY, None, True)

    def add_passing(self, name: str) -> str:
        """The secret of a key that may do everything, and that ends with this process."""
        return _issue(self._passing, name, None, True)

    def revoke(self, name: str) -> None:
        digests = {key.name: digest for digest, key in self._stored().items()}
        if name not in digests:
            raise NotFoundError(f"There is no key named {name!r}.{suggestion(name, digests)}")
        with self._editing() as keys:
            keys.pop(digests[name], None)

    def _stored(self) -> dict[str, Key]:
        try:
            status = self.path.stat()
            stamp = (status.st_ino, status.st_mtime_ns, status.st_size)
            if stamp != self._loaded[0]:
                self._loaded = (stamp, self._read())
        except FileNotFoundError:
            return {}
        return self._loaded[1]

    def _read(self) -> dict[str, Key]:
        try:
            return {digest: Key(**fields) for digest, fields in orjson.loads(self.path.read_bytes()).items()}
        except (ValueError, TypeError, AttributeError, PermissionError) as error:
            raise RetrieverError(f"The keys in {self.path} cannot be read ({error}). Mend or delete it.") from None

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Key]]:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with locked(self.path.with_suffix(".lock")):
            before = self._read() if self.path.exists() else {}
            yield (keys := dict(before))
            if keys != before:
                write_private(self.path, orjson.dumps(keys, option=orjson.OPT_INDENT_2).decode())


def _issue(keys: dict[str, Key], name: str, scope: str | None, write: bool) -> str:
    secret = f"rk_{secrets.token_urlsafe(32)}"
    keys[_digest(secret)] = Key(name, scope, write, datetime.now(UTC).isoformat(timespec="seconds"))
    return secret


def _digest(secret: str) -> str:
    """A secret holds 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
