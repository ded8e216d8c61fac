"""Finds the periods that a text names. Questions, titles and file names share these rules."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from itertools import pairwise

from retriever.intents.bare_years import Verdict, is_measure, judge
from retriever.intents.calendar_units import Period, covering, fiscal_year, lasting, shifted
from retriever.intents.date_rules import (
    PARTS,
    PARTS_AFTER_YEAR,
    SHORT_YEAR,
    WHOLE_DATES,
    YEARS,
    Calendar,
    Part,
    first_match,
    full_year,
)
from retriever.intents.date_words import COUNTS, MONTHS, ORDINALS, one_of
from retriever.intents.relative_dates import RELATIVE_DATES, RELATIVE_YEARS

RANGE_LINK = re.compile(r"\s*(?:[-–—]|\.\.|to|through|thru|until|till|up to|bis)\s*(?:the )?")
_LINK = re.compile(rf"{RANGE_LINK.pattern}|\s*(?:[,/&]|,? ?(?:and|or|und)|vs\.?|versus|(?:compared )?(?:with|to))\s*")
_TO_YEAR = re.compile(r"[-/']|,? (?:(?:of|in|de|for) (?:the )?)?|,")
_OPENERS = """fy cy fiscal financial calendar last past previous prior this current next coming recent trailing final
    today tonight yesterday tomorrow day year month quarter week ytd qtd mtd"""
_OPENER = re.compile(
    rf"(?<![a-z\d])(?:'?\d|[qh][1-4]|{one_of([*_OPENERS.split(), *MONTHS, *ORDINALS, *COUNTS])}(?![a-z]))"
)
_BARE_YEAR = re.compile(r"(?:1\d|20)\d\d(?!\d)")
_LAST_YEAR = re.compile(r"[-/](\d{4}|\d\d)(?![\da-z]|-[kq])")


@dataclass(frozen=True)
class Mention:
    """`period` is None for a part of a year, such as "March", until a neighbour lends it the `year`."""

    start: int
    end: int
    period: Period | None
    year: date | None = None
    part: Part | None = None
    verdict: Verdict = Verdict.YEAR


def normalized(text: str) -> str:
    """Lower case with plain spaces and apostrophes. Every character keeps its position."""
    return re.sub(r"\s", " ", text.replace("İ", "i").replace("’", "'").lower())


def find_periods(text: str, calendar: Calendar) -> list[tuple[int, int, Period]]:
    """Each period in a normalized text, with where it starts and ends there."""
    mentions = list(_scan(text, calendar))
    links = [
        (index, _is_range(text, left, right))
        for index, (left, right) in enumerate(pairwise(mentions))
        if _LINK.fullmatch(text, left.end, right.start)
    ]
    for index, ordered in reversed(links):
        mentions[index] = _borrow_year(mentions[index], mentions[index + 1], step=-ordered)
    for index, ordered in links:
        mentions[index + 1] = _borrow_year(mentions[index + 1], mentions[index], step=ordered)
        mentions[index], mentions[index + 1] = _agree(mentions[index], mentions[index + 1], ordered)
    return [(one.start, one.end, one.period) for one in mentions if one.period and one.verdict is Verdict.YEAR]


def _is_range(text: str, left: Mention, right: Mention) -> bool:
    return bool(RANGE_LINK.fullmatch(text, left.end, right.start)) or text.endswith("between ", 0, left.start)


def _scan(text: str, calendar: Calendar) -> Iterator[Mention]:
    readers: list[Callable[[str, int, Calendar], Mention | None]] = [_whole_date, _year_first, _part_first, _relative]
    position = 0
    while opener := _OPENER.search(text, position):
        position = opener.end()
        for read in readers:
            with suppress(ValueError, OverflowError):  # There is no 31 February, and no year 0.
                if mention := read(text, opener.start(), calendar):
                    yield mention
                    position = mention.end
                    break


def _whole_date(text: str, start: int, calendar: Calendar) -> Mention | None:
    found = first_match(WHOLE_DATES, text, start, calendar)
    return found and Mention(start, found[0], found[1], found[1].start.replace(month=1, day=1))


def _relative(text: str, start: int, calendar: Calendar) -> Mention | None:
    found = first_match(RELATIVE_DATES, text, start, calendar) if calendar.now else None
    return found and Mention(start, *found)


def _named_year(text: str, start: int, calendar: Calendar) -> tuple[int, Period] | None:
    return first_match(YEARS + RELATIVE_YEARS if calendar.now else YEARS, text, start, calendar)


def _plain_year(text: str, start: int) -> tuple[int, Period] | None:
    match = _BARE_YEAR.match(text, start)
    return (match.end(), lasting(date(int(match[0]), 1, 1), "year")) if match else None


def _year_first(text: str, start: int, calendar: Calendar) -> Mention | None:
    """FY2023, 2023Q2, last year, 2019-2021."""
    named = _named_year(text, start, calendar)
    if not (found := named or _plain_year(text, start)):
        return None
    end, year = found
    if part := first_match(PARTS_AFTER_YEAR, text, end, calendar):
        return Mention(start, part[0], part[1](year.start), year.start)
    if named:
        return Mention(start, end, year, year.start)
    if last := _LAST_YEAR.match(text, end):
        last_year = int(text[start : start + 4 - len(last[1])] + last[1])
        if 0 < last_year - year.start.year <= (100 if len(last[1]) == 4 else 10):
            end, year = last.end(), covering([year, lasting(date(last_year, 1, 1), "year")])
    return Mention(start, end, year, verdict=judge(text, start, end, in_name=not calendar.now))


def _part_first(text: str, start: int, calendar: Calendar) -> Mention | None:
    """March 2024, 1 to 31 March 2024, Q2 of FY24, Q2'23, or the part alone."""
    if not (found := first_match(PARTS, text, start, calendar)):
        return None
    end, part = found
    if short := SHORT_YEAR.match(text, end):
        origin = date(full_year(short[1]), 1, 1)
        return Mention(start, short.end(), part(origin), origin)
    gap = _TO_YEAR.match(text, end)
    at = gap.end() if gap else end
    year = _named_year(text, at, calendar) or _plain_year(text, at)
    if year and not is_measure(text, year[0]):
        origin = year[1].start
        if "fiscal" in text[start:end] and origin.month == 1:
            origin = fiscal_year(origin.year, calendar.fiscal_year_start).start
        return Mention(start, year[0], part(origin), origin)
    return _relative(text, start, calendar) or Mention(start, end, None, part=part)


def _agree(left: Mention, right: Mention, is_range: bool) -> tuple[Mention, Mention]:
    """Two unsure numbers in one list are years: "2021 with 2023". After "rooms 2021 and" the second stays unsure."""
    if is_range and right.verdict is Verdict.NUMBER and not left.year:  # "From 1950 to 2000 rpm".
        return replace(left, verdict=Verdict.NUMBER), right
    if left.period and right.period and Verdict.NUMBER not in (left.verdict, right.verdict):
        return replace(left, verdict=Verdict.YEAR), replace(right, verdict=Verdict.YEAR)
    return left, right


def _borrow_year(mention: Mention, neighbour: Mention, step: int) -> Mention:
    """With a `step`, the two keep their order: in "November to February 2024", November is of 2023."""
    if mention.period or not (mention.part and neighbour.period and neighbour.year):
        return mention
    with suppress(ValueError, OverflowError):
        year = neighbour.year
        if (mention.part(year).start - neighbour.period.start).days * step < 0:
            year = shifted(year, "year", step)
        return replace(mention, period=mention.part(year), year=year)
    return mention
