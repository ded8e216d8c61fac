"""Bytes to text, and text to one spelling."""

import re
import unicodedata

from retriever.errors import ReadError

# Mail and web pages name these encodings and use the wider ones.
_WIDER = {"iso-8859-1": "cp1252", "latin1": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932", "euc-kr": "cp949"}
# What other scripts, and UTF-8 with a broken byte, look like when they are read as Windows-1252.
_MISREAD = re.compile(r"[\xa1-\xff]{4}[\xc0-\xff]{2}|Ã[\xa0-\xbf]|â€|[a-z][¿³¹][a-z]")
_CONTROLS = bytes([*range(8), *range(14, 27)])
# Terminal colours, control characters, soft hyphens, byte order marks, and halves of surrogate pairs.
_UNPRINTED = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1f\x7f\xad\ufeff\ud800-\udfff]")


def decode(data: bytes, declared: str | None = None) -> str:
    """By the byte order mark, else as UTF-8, else as declared, else as Windows-1252. Nothing is guessed."""
    from bs4.dammit import UnicodeDammit

    named = [_WIDER.get(declared.lower(), declared.lower())] if declared else []
    # Seven-bit encodings such as ISO-2022-JP are valid UTF-8 too.
    order = [*named, "utf-8"] if data.isascii() else ["utf-8", *named, "cp1252"]
    decoded = UnicodeDammit(data, user_encodings=order)
    text, encoding = decoded.unicode_markup or "", decoded.original_encoding or "utf-8"
    if not encoding.startswith(("utf-16", "utf-32")) and len(data.translate(None, _CONTROLS)) < len(data) * 0.95 - 4:
        raise ReadError("The file is binary, or UTF-16 without a byte order mark. Save it as UTF-8 text.")
    unknown = encoding not in map(decoded.find_codec, order) and not encoding.startswith("utf")
    if unknown or decoded.contains_replacement_characters or (encoding == "cp1252" and _MISREAD.search(text)):
        raise ReadError("The text is not in UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8.")
    return clean(text)


def clean(text: str) -> str:
    """Composed accents, plain spaces, Unix line ends, and nothing unprintable."""
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\xa0", " ")
    return unicodedata.normalize("NFC", _UNPRINTED.sub("", text))


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


def tidy(text: str) -> str:
    """Keeps line breaks, and drops all other spare white space."""
    return "\n".join(filter(None, map(one_line, text.splitlines())))
