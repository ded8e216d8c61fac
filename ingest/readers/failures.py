"""The ways a file fails that several readers have in common."""

from collections.abc import Iterator
from contextlib import contextmanager

from retriever.errors import ReadError, RetrieverError

LOCKED = "The file is encrypted and needs a password. Save a copy without one."
ONLY_PICTURES = "The file holds only pictures and no text. Save it as a PDF, which the ocr extra can read."
TOO_DEEP = "The file is nested too deeply to be read. Save it with a flatter structure."


@contextmanager
def as_read_error(extension: str) -> Iterator[None]:
    """Parsers raise errors of every type on a damaged file. Callers get one."""
    try:
        yield
    except RetrieverError:
        raise
    except RecursionError:
        raise ReadError(TOO_DEEP) from None
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise ReadError(f"The file is damaged or is not a .{extension} file ({cause}). Save it again.") from error
