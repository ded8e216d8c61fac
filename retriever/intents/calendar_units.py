"""Periods of whole days, and the arithmetic on them."""

from collections.abc import Iterable
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

_MONTHS_IN = {"month": 1, "quarter": 3, "half": 6, "year": 12, "decade": 120}
_DAYS_IN = {"day": 1, "week": 7, "fortnight": 14}


class Period(NamedTuple):
    """`end` is the day after the last. `date.min` and `date.max` stand for open ends."""

    start: date
    end: date


def shifted(day: date, unit: str, count: int) -> date:
    if unit in _DAYS_IN:
        return day + timedelta(days=_DAYS_IN[unit] * count)
    return day + relativedelta(months=_MONTHS_IN[unit] * count)


def lasting(start: date, unit: str, count: int = 1) -> Period:
    return Period(start, shifted(start, unit, count))


def around(day: date, unit: str, offset: int = 0, first_month: int = 1) -> Period:
    """The week, month, quarter… that holds `day`, or the one `offset` later. Weeks start on Monday."""
    if unit in _DAYS_IN:
        start = day if unit == "day" else day - timedelta(day.weekday())
    else:
        months_in = (day.year * 12 + day.month - first_month) % _MONTHS_IN[unit]
        start = shifted(day.replace(day=1), "month", -months_in)
    return lasting(shifted(start, unit, offset), unit)


def fiscal_year(year: int, first_month: int) -> Period:
    """A fiscal year is named for the calendar year in which it ends."""
    return lasting(date(year - (first_month > 1), first_month, 1), "year")


def covering(periods: Iterable[Period]) -> Period:
    starts, ends = zip(*periods, strict=True)
    return Period(min(starts), max(ends))
