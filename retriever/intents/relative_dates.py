"""Rules for the periods that are counted from today."""

import re
from datetime import date, datetime, timedelta

from retriever.intents.calendar_units import Period, around, lasting, shifted
from retriever.intents.date_rules import COUNT, MONTH, Calendar, Match, Rule, count_of
from retriever.intents.date_words import COUNTS, MONTHS, WEEKDAYS, one_of

_STEPS = {"last": -1, "previous": -1, "prior": -1, "this": 0, "current": 0, "next": 1, "coming": 1}
_NAMED_DAYS = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "tomorrow": 1}
_TO_DATE = {"y": "year", "q": "quarter", "m": "month", "w": "week"}

_STEP = rf"(?P<step>{one_of(_STEPS)})"
_KIND = r"(?:(?P<fiscal>fiscal|financial) |calendar )?"
_UNIT = r"(?P<unit>minute|hour|day|week|fortnight|month|quarter|year|decade)"
# "The last week of pregnancy" and "the last 30 days before expiry" are not counted from today.
_FROM_TODAY = r"\b(?! (?:of|before|after|prior to)\b|[ -]to[ -]date)"
# "The last year" is twelve months; "last year" is the calendar's.
_NOT_ROLLING = r"(?!(?<=\bthe )last (?:year|month|week|decade))"


def _now(calendar: Calendar) -> datetime:
    assert calendar.now, "these rules are only tried on questions"
    return calendar.now


def _first_month(match: Match, calendar: Calendar) -> int:
    return calendar.fiscal_year_start if match["fiscal"] else 1


def _moved(calendar: Calendar, unit: str, count: int) -> date:
    now = _now(calendar)
    if unit in ("minute", "hour"):
        return (now + timedelta(**{f"{unit}s": count})).date()
    return shifted(now.date(), unit, count)


def _neighbour(match: Match, calendar: Calendar) -> Period:
    unit = match["unit"] or "year"
    return around(_now(calendar).date(), unit, _STEPS[match["step"]], _first_month(match, calendar))


def _rolling(match: Match, calendar: Calendar) -> Period:
    count = COUNTS["few"] if match[0].startswith("recent") and not match["count"] else count_of(match)
    if match["fiscal"] and match["unit"] in ("year", "quarter"):
        return Period(around(_now(calendar).date(), match["unit"], -count, calendar.fiscal_year_start).start, date.max)
    return Period(_moved(calendar, match["unit"], -count), date.max)


def _ahead(match: Match, calendar: Calendar) -> Period:
    return Period(_now(calendar).date(), shifted(_moved(calendar, match["unit"], count_of(match)), "day", 1))


def _ago(match: Match, calendar: Calendar) -> Period:
    unit = match["unit"]
    return around(_moved(calendar, unit, -count_of(match)), "day" if unit in ("minute", "hour") else unit)


def _to_date(match: Match, calendar: Calendar) -> Period:
    start = around(_now(calendar).date(), _TO_DATE[match["unit"][0]], 0, _first_month(match, calendar)).start
    return Period(start, date.max)


def _named_day(match: Match, calendar: Calendar) -> Period:
    return around(_now(calendar).date(), "day", _NAMED_DAYS.get(match[0], 0))


def _named_month(match: Match, calendar: Calendar) -> Period:
    this_month, step = _now(calendar).date().replace(day=1), _STEPS[match["step"]]
    return lasting(_nearest(this_month, this_month.replace(month=MONTHS[match["month"]]), step, "year"), "month")


def _weekday(match: Match, calendar: Calendar) -> Period:
    today = _now(calendar).date()
    this_week = shifted(today, "day", WEEKDAYS[match["weekday"]] - today.isoweekday())
    return lasting(_nearest(today, this_week, _STEPS[match["step"]], "week"), "day")


def _weekend(match: Match, calendar: Calendar) -> Period:
    monday = around(_now(calendar).date(), "week", _STEPS[match["step"]]).start
    return lasting(shifted(monday, "day", 5), "day", 2)


def _nearest(present: date, candidate: date, step: int, cycle: str) -> date:
    """The candidate, moved by one cycle unless it already lies on the side of the present that `step` asks for."""
    return candidate if (candidate - present).days * step > 0 else shifted(candidate, cycle, step)


RELATIVE_YEARS: list[Rule[Period]] = [
    (re.compile(rf"{_NOT_ROLLING}{_STEP} {_KIND}(?P<unit>year){_FROM_TODAY}"), _neighbour),
    (re.compile(rf"{_STEP} (?P<fiscal>fy)(?P<unit>)\b(?![ ']?\d)"), _neighbour),
]

RELATIVE_DATES: list[Rule[Period]] = [
    (re.compile(rf"{_NOT_ROLLING}{_STEP} {_KIND}(?P<unit>week|month|quarter|decade){_FROM_TODAY}"), _neighbour),
    (
        re.compile(rf"(?:last|past|previous|prior|trailing|recent) {COUNT}(?: of)?[ -]{_KIND}{_UNIT}s?{_FROM_TODAY}"),
        _rolling,
    ),
    (re.compile(rf"(?:past|(?<=\bthe )last(?! day| minute)) (?P<count>){_KIND}{_UNIT}{_FROM_TODAY}"), _rolling),
    (re.compile(rf"recent (?P<count>){_KIND}{_UNIT}s\b"), _rolling),
    (re.compile(rf"(?:next|coming) {COUNT}(?: of)? {_UNIT}s?{_FROM_TODAY}"), _ahead),
    (re.compile(rf"{COUNT}(?: of)? {_UNIT}s? ago\b"), _ago),
    (re.compile(rf"(?:this )?{_KIND}(?P<unit>(?:year|quarter|month|week)[ -]to[ -]date|[yqm]td)\b"), _to_date),
    (
        re.compile(r"(?:(?<!usa )today|tonight|this (?:morning|afternoon|evening)|" + one_of(_NAMED_DAYS) + r")\b"),
        _named_day,
    ),
    # "This may take a while".
    (re.compile(rf"(?!this ma(?:y|r|rch) [a-z])(?P<step>last|this|next) {MONTH}(?! ?\d)"), _named_month),
    (re.compile(rf"{_STEP} (?P<weekday>{one_of(WEEKDAYS)}){_FROM_TODAY}"), _weekday),
    (re.compile(rf"{_STEP} weekend{_FROM_TODAY}"), _weekend),
]
