"""What a caller can choose about a sync, and which files that selects."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any

from pathspec import GitIgnoreSpec
from pydantic import BaseModel, BeforeValidator, ConfigDict, field_validator

from retriever.cluster.stored import key_of
from retriever.errors import InputError
from retriever.ingest.readers.records import FieldMap
from retriever.options import Texts, validated

Patterns = Annotated[Texts, BeforeValidator(lambda patterns: patterns or [])]

_SYSTEM_FOLDERS = {"lost+found", "$RECYCLE.BIN", "System Volume Information"}


class SourceChoices(BaseModel):
    """For a source of any kind. docs/ingest.md describes them."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    fields: FieldMap | None = None
    part: tuple[int, int] = (1, 1)
    move: bool = False
    reset: bool = False

    @field_validator("fields", mode="before")
    @classmethod
    def _is_a_field_map(cls, fields: Any) -> Any:
        try:
            return validated(FieldMap, fields, "key") if isinstance(fields, Mapping) else fields
        except InputError as error:  # it names the key, which the outer message would not
            raise ValueError(str(error).rstrip(".")) from None

    @field_validator("part")
    @classmethod
    def _is_a_part(cls, part: tuple[int, int]) -> tuple[int, int]:
        if not 1 <= part[0] <= part[1]:
            raise ValueError("it is I of N, with I from 1 to N")
        return part

    def in_part(self, path: str) -> bool:
        number, count = self.part
        return count == 1 or int(key_of(path), 16) % count == number - 1

    def given_fields(self) -> dict[str, Any] | None:
        return self.fields.model_dump(mode="json") if self.fields else None


class FolderChoices(SourceChoices):
    include: Patterns = []
    exclude: Patterns = []
    retry_failed: bool = True


class Selection:
    """Patterns are those of .gitignore, in any letter case. Paths are relative, with slashes."""

    def __init__(self, choices: FolderChoices) -> None:
        self._include = _spec(choices.include)
        self._exclude = _spec(choices.exclude)
        self._hidden = _spec(pattern for pattern in choices.include if is_hidden(pattern.removeprefix("./")))

    def enters(self, folder: str) -> bool:
        return not _matches(self._exclude, f"{folder}/") and (bool(self._hidden) or not is_hidden(folder))

    def wants(self, path: str) -> bool:
        """A hidden file is wanted only by a pattern that spells its dot out."""
        return self.admits(path) and (not is_hidden(path) or _matches(self._hidden, path))

    def admits(self, path: str) -> bool:
        return (not self._include or _matches(self._include, path)) and not _matches(self._exclude, path)


def is_hidden(path: str) -> bool:
    """With the lock files that Office keeps beside an open document."""
    return any(name.startswith((".", "~$")) or name in _SYSTEM_FOLDERS for name in path.split("/"))


def _spec(patterns: Iterable[str]) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(
            (pattern[1:] if pattern.startswith("./") else pattern).lower() for pattern in patterns
        )
    except ValueError as error:
        raise InputError(f"{error}. Give patterns as in .gitignore, such as '*.pdf' or 'drafts/'.") from None


def _matches(spec: GitIgnoreSpec, path: str) -> bool:
    return bool(spec) and spec.match_file(path.lower())
