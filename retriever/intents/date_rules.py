"""Rules for the periods that do not depend on today. A rule is a pattern, and what a match of it means."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from typing import TypeVar

from retriever.intents.calendar_units import Period, covering, fiscal_year, lasting, shifted
from retriever.intents.date_words import COUNTS, MONTHS, ORDINALS, one_of


@dataclass(frozen=True)
class Calendar:
    """`now` is in the user's zone. It is None for a title, where "last year" means nothing."""

    now: datetime | None
    fiscal_year_start: int = 1


Meaning = TypeVar("Meaning")
Match = re.Match[str]
Rule = tuple[re.Pattern[str], Callable[[Match, Calendar], Meaning]]
Part = Callable[[date], Period]  # From the first day of a year to a period inside it.

COUNT = rf"(?P<count>\d{{1,4}}|{one_of(COUNTS)})"
MONTH = rf"(?P<month>{one_of(MONTHS)})(?![^\W\d])\.?"
SHORT_YEAR = re.compile(r"(?: ?'|(?<=\d[qh])|(?<=[qh]\d)[-/])(\d\d)(?![\da-z])")

_YEAR = r"(?P<year>(?:1[5-9]|20)\d\d)"
_NTH = r"(?:st|nd|rd|th|er|\.)?"
_UNTIL = r"(?: ?[-–] ?| (?:to|and|through|until|till|bis) (?:the )?)"
_DAYS = rf"(?P<day>[0-3]?\d){_NTH}(?:{_UNTIL}(?P<last>[0-3]?\d){_NTH})?"
_APART = r"(?<!\d[-./])(?<!version )(?<!build )"
_END = r"(?!\d|[-./]\d)"


def first_match(rules: list[Rule[Meaning]], text: str, start: int, calendar: Calendar) -> tuple[int, Meaning] | None:
    """Where the first rule that matches at `start` ends, and what it means."""
    for pattern, read in rules:
        if match := pattern.match(text, start):
            return match.end(), read(match, calendar)
    return None


def count_of(match: Match) -> int:
    word = match["count"] or "one"
    return COUNTS.get(word) or int(word)


def full_year(digits: str) -> int:
    """Two digits name a year from 1950 to 2049."""
    return int(digits) if len(digits) == 4 else 1950 + (int(digits) + 50) % 100


def _numeric_date(match: Match, _: Calendar) -> Period:
    month, day = match["month"], match.groupdict().get("day")
    start = date(int(match["year"]), int(month or 1), int(day or 1))
    return lasting(start, "day" if day else "month" if month else "year")


def _month_or_season(match: Match, calendar: Calendar) -> Period:
    """A question's 2003-04 may be April or two years, so it covers both readings."""
    year = int(match["year"])
    if calendar.now and int(match["month"]) == (year + 1) % 100:
        return lasting(date(year, 1, 1), "year", 2)
    return _numeric_date(match, calendar)


def _day_or_month_first(match: Match, _: Calendar) -> Period:
    """03.05.2024 is in May. 03/05/2024 depends on the writer, so it covers both readings."""
    first, second, year = int(match["first"]), int(match["second"]), int(match["year"])
    readings = [(second, first)] if match["mark"] == "." else [(second, first), (first, second)]
    return covering([lasting(date(year, month, day), "day") for month, day in readings if month <= 12])


def _decade(match: Match, _: Calendar) -> Period:
    year = full_year(match["year"])
    return lasting(date(year, 1, 1), "decade", 10 if year % 100 == 0 and year < 2000 else 1)


def _fiscal_year(match: Match, calendar: Calendar) -> Period:
    """FY2023/24 is the fiscal year that ends in 2024, and FY2019-21 is three of them."""
    first, last = full_year(match["year"]), full_year(match["last"] or match["year"])
    if last == first + 1 and calendar.fiscal_year_start > 1:
        first = last
    return covering(fiscal_year(year, calendar.fiscal_year_start) for year in (first, max(first, last)))


def _month_part(match: Match, _: Calendar) -> Part:
    month, days = MONTHS[match["month"]], [int(day) for day in map(match.groupdict().get, ("day", "last")) if day]

    def within(year: date) -> Period:
        start = shifted(year, "month", (month - year.month) % 12)
        return covering(lasting(start.replace(day=day), "day") for day in days) if days else lasting(start, "month")

    return within


def _numbered_part(match: Match, _: Calendar) -> Part:
    unit = "quarter" if match["unit"].startswith("q") else "half"
    last = 4 if unit == "quarter" else 2
    number = int(match["nth"]) if match["nth"].isdigit() else ORDINALS.get(match["nth"], last)
    if number > last:
        raise ValueError("a year has two halves")
    return lambda year: lasting(shifted(year, unit, number - 1), unit)


def _edge_of_year(match: Match, _: Calendar) -> Part:
    unit, count = match["unit"], count_of(match)
    if match["edge"] == "first":
        return lambda year: lasting(year, unit, count)
    return lambda year: lasting(shifted(shifted(year, "year", 1), unit, -count), unit, count)


def _week_part(match: Match, _: Calendar) -> Part:
    return lambda year: lasting(date.fromisocalendar(year.year, int(match["week"]), 1), "week")


WHOLE_DATES: list[Rule[Period]] = [
    (re.compile(rf"{_YEAR}(?P<mark>[-./])(?P<month>[01]?\d)(?P=mark)(?P<day>[0-3]?\d)(?!\d)"), _numeric_date),
    (
        re.compile(rf"{_APART}(?P<first>\d\d?)(?P<mark>[-./])(?P<second>\d\d?)(?P=mark){_YEAR}{_END}"),
        _day_or_month_first,
    ),
    (re.compile(rf"{_APART}{_YEAR}[-/](?P<month>0[1-9]|1[0-2])(?![a-z]|-[kq]\b){_END}"), _month_or_season),
    (re.compile(rf"{_APART}(?P<month>0?[1-9]|1[0-2])/{_YEAR}{_END}"), _numeric_date),
    (re.compile(rf"{_YEAR} ?年(?:(?P<month>\d\d?)月(?:(?P<day>\d\d?)[日号])?)?(?!代)"), _numeric_date),
    (re.compile(r"(?P<year>(?:1[5-9]|20)\d0)(?:'?s\b|年代)"), _decade),
    (re.compile(r"(?<=\bthe )'?(?P<year>[5-9]0)'?s\b"), _decade),
]

YEARS: list[Rule[Period]] = [
    (
        re.compile(
            r"(?:fy[ '-]?|(?:fiscal|financial) year '?|fiscal '?)"
            r"(?P<year>(?:19|20)?\d\d)(?:[-/](?P<last>(?:19|20)?\d\d)(?![a-z]))?(?!\d)"
        ),
        _fiscal_year,
    ),
    (
        re.compile(r"(?:cy[ '-]?|calendar year )(?P<year>(?:19|20)?\d\d)(?!\d)"),
        lambda match, _: lasting(date(full_year(match["year"]), 1, 1), "year"),
    ),
]

PARTS: list[Rule[Part]] = [
    (re.compile(r"(?P<unit>[qh])(?P<nth>[1-4])(?=\d{4}|fy|[^a-z\d]|$)"), _numbered_part),
    (re.compile(r"(?P<nth>[1-4])(?P<unit>[qh])(?=fy|[^a-z]|$)"), _numbered_part),
    (re.compile(rf"(?P<nth>{one_of(ORDINALS)}|last|final)[ -](?:fiscal )?(?P<unit>quarter|half)\b"), _numbered_part),
    (re.compile(r"(?P<unit>quarter) (?P<nth>[1-4])\b"), _numbered_part),
    (re.compile(rf"(?P<edge>first|last|final) (?:{COUNT} )?(?P<unit>day|week|month|quarter)s?\b"), _edge_of_year),
    (re.compile(r"week (?P<week>[0-5]?\d)\b"), _week_part),
    (re.compile(rf"(?<!top ){_DAYS}(?: of | de |[ -])?{MONTH}"), _month_part),
    (re.compile(rf"{MONTH} (?:the )?{_DAYS}(?![\da-z])"), _month_part),
    # Alone, Mars is a planet.
    (re.compile(rf"(?:(?<=\ben )|(?<=\bde )|(?!mars)){MONTH}"), _month_part),
]

# A year of its own after the part shows that it belongs there: "2023 Q1 2024".
_NO_OTHER_YEAR = r"(?![\da-z]|[ ']?(?:of )?(?:fy|(?:19|20)\d\d))"
PARTS_AFTER_YEAR: list[Rule[Part]] = [
    (re.compile(rf"(?:'s)?[ -]?(?P<unit>[qh])(?P<nth>[1-4]){_NO_OTHER_YEAR}"), _numbered_part),
    (re.compile(rf"(?:'s)? (?P<nth>{one_of(ORDINALS)})[ -](?P<unit>quarter|half){_NO_OTHER_YEAR}"), _numbered_part),
    (re.compile(r"-w(?P<week>[0-5]\d)\b"), _week_part),
]
