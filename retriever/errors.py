"""Every error the product raises on purpose. A message names the cause and the way out."""

import re

_PLACE = re.compile(r"https?://[^\s'\"]*[\w/]|(?<![^\s'\"(=])~?/[^\s'\"/]+/[^\s'\"]*\w")


class RetrieverError(Exception):
    """The root of all of them."""


class InputError(RetrieverError, ValueError):
    """The caller's argument, option or setting is wrong or past a limit."""


class QuerySyntaxError(InputError):
    """A filter, scope or profile cannot be read. `column` counts from 1."""

    def __init__(self, message: str, column: int = 1) -> None:
        super().__init__(message)
        self.column = column


class NotFoundError(RetrieverError, LookupError):
    """No such collection, document or chunk, or none that the caller may see."""


class ReadError(RetrieverError):
    """A file cannot be turned into text."""


class ModelError(RetrieverError):
    """A model is missing, is not the collection's, or failed."""


class RefusedTextError(ModelError):
    """The model works, but not on this text."""


class NodeError(RetrieverError):
    """The local node cannot be downloaded, started or stopped."""


class ClusterError(RetrieverError):
    """OpenSearch refused, could not be reached, or answered in part. `kind` is its own error type."""

    def __init__(self, message: str, status: int | None = None, kind: str = "") -> None:
        super().__init__(message)
        self.status = status
        self.kind = kind


class CollectionMovedError(ClusterError):
    """The collection was dropped or reindexed since it was opened. Opening it again mends that."""


def missing_extra(purpose: str, extra: str) -> str:
    """pip takes the installed distribution as it is, wherever it came from, and adds what the extra needs."""
    return f'{purpose} needs the {extra} extra. In this environment, run: pip install "paragraph-retriever[{extra}]"'


def without_places(message: str) -> str:
    """Without absolute paths and URLs, which a message may have taken over from a library's."""
    return _PLACE.sub("…", message).encode(errors="replace").decode()
