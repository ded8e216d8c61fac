"""Bytes to text, and text to one spelling."""

import re
import unicodedata

from retriever.errors import ReadError

_LIKELY_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "cp1251"]
# Terminal colours, control characters, soft hyphens, byte order marks, and halves of surrogate pairs.
_UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff\ud800-\udfff]")


def decode(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=_LIKELY_ENCODINGS, threshold=1.0).best()
    if match is None:
        raise ReadError("The file is not text in UTF-8, UTF-16, Windows-1252 or Windows-1251. Save it as UTF-8.")
    return clean(str(match))


def clean(text: str) -> str:
    """Composed accents, Unix line ends, and nothing unprintable."""
    return unicodedata.normalize("NFC", _UNPRINTED.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def tidy(text: str) -> str:
    """Keeps line breaks, and drops all other spare white space."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))
