"""Forms of text that ingest and search must agree on."""

import re
import unicodedata

from retriever.labels import fold

MAX_FACET_WORDS = 6
WORD = re.compile(r"[^\W_]+")
# Turkish has four i's, and OpenSearch 2.19 escapes the three signs of a wildcard pattern wrongly.
_FOR_GREP = str.maketrans({"ı": "i", "\u0307": None, "*": "\ue000", "?": "\ue001", "\\": "\ue002"})


def words_of(text: str) -> list[str]:
    return WORD.findall(fold(text))


def grep_form(text: str) -> str:
    """Without case, and with any run of white space as one space."""
    return re.sub(r"\s+", " ", unicodedata.normalize("NFC", text).casefold().translate(_FOR_GREP))


def plain_form(word: str) -> str:
    """Without case or accents."""
    if word.isascii():
        return word.lower()
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", word.casefold()) if not unicodedata.combining(letter)
    )
