"""Whether a four-digit number that stands alone is a year. "Room 2031" is not, "the 2023 report" is."""

import re
from enum import Enum

from retriever.intents.date_words import (
    AMOUNTS,
    COUNTED_THINGS,
    NUMBERED_THINGS,
    STRONG_LEADS,
    UNITS,
    WEAK_LEADS,
    YEARLY_THINGS,
)

NEAR_YEARS = range(1900, 2040)

_WORDS_BEFORE = re.compile(r"'s\b|[^\W_]+|[,;?!(]")
_WORD_AFTER = re.compile(r"[ -]?(\d+-?[kq]\b|[^\W\d_]+)")
_GLUED_BEFORE = re.compile(r"(?:[#$€£¥§№=+@~]|\b(?:usd|eur|chf|gbp)) ?$|\d[-.,:/]$")
_GLUED_AFTER = re.compile(r"[-.,:/]\d+(?![\da-z]|-[kq]\b)| ?[%$€£°]|[a-z]")
_CODE_PREFIX = re.compile(r"([a-z]+)-$")


class Verdict(Enum):
    YEAR = "year"
    UNSURE = "unsure"
    NUMBER = "number"


def judge(text: str, start: int, end: int, in_name: bool) -> Verdict:
    """`text` is in lower case. In a title or a file name, hyphens stand for spaces and no lead is needed."""
    before = text[max(start - 40, 0) : start]
    earlier, lead = ["", "", *_WORDS_BEFORE.findall(before)][-2:]
    year = int(text[start : start + 4])
    if _GLUED_BEFORE.search(before) or _GLUED_AFTER.match(text, end) or is_measure(text, end):
        return Verdict.NUMBER
    if _is_code(before, in_name):
        return Verdict.NUMBER
    following = _word_after(text, end)
    if lead in STRONG_LEADS or (earlier, lead) == ("prior", "to"):
        return Verdict.YEAR
    if year not in NEAR_YEARS or _among(following, COUNTED_THINGS) or _is_numbering(earlier, lead):
        return Verdict.NUMBER
    if in_name or _among(following, YEARLY_THINGS):
        return Verdict.YEAR
    if year % 100 == 0 and lead != "from":  # "A budget of 2000", "the 2000 series".
        return Verdict.UNSURE
    marked = not lead or lead in WEAK_LEADS or _among(lead, YEARLY_THINGS) or _among(earlier, YEARLY_THINGS)
    return Verdict.YEAR if marked else Verdict.UNSURE


def is_measure(text: str, end: int) -> bool:
    """Whether the number that ends at `end` has a unit, or is a round count as in "2000 users"."""
    following = _word_after(text, end)
    return _among(following, UNITS) or (text.endswith("00", 0, end) and _among(following, COUNTED_THINGS))


def _word_after(text: str, end: int) -> str:
    return match[1] if (match := _WORD_AFTER.match(text, end)) else ""


def _among(word: str, nouns: frozenset[str]) -> bool:
    return word in nouns or word.removesuffix("s") in nouns


def _is_code(before: str, in_name: bool) -> bool:
    """KX-2019, but not mid-2019 or report-2019."""
    prefix = _CODE_PREFIX.search(before)
    if not prefix or prefix[1] in STRONG_LEADS or _among(prefix[1], YEARLY_THINGS):
        return False
    return not in_name or len(prefix[1]) <= 3


def _is_numbering(earlier: str, lead: str) -> bool:
    if lead in ("of", "than", "is", "was"):
        return earlier in AMOUNTS or (lead == "is" and earlier in NUMBERED_THINGS)
    # "Invoice 2019" is one invoice, and "invoices 2019" are a year's.
    return lead in NUMBERED_THINGS or (_among(lead, NUMBERED_THINGS) and not _among(lead, YEARLY_THINGS))
