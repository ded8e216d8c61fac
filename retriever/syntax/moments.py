"""A date in a filter: ISO, or `now` with arithmetic."""

import re
from datetime import MINYEAR, UTC, datetime, time, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from retriever.syntax.grammar import syntax_error

_CALENDAR_UNITS = {
    "y": relativedelta(years=1),
    "M": relativedelta(months=1),
    "w": relativedelta(weeks=1),
    "d": relativedelta(days=1),
}
_CLOCK_UNITS = {"h": timedelta(hours=1), "m": timedelta(minutes=1), "s": timedelta(seconds=1)}
_RELATIVE = re.compile(r"(?i:now)(?P<steps>(?:[+-]\d{1,9}[yMwdhms]){0,9})(?:/(?P<whole>[yMwd]))?", re.ASCII)
_CALENDAR = re.compile(r"(\d{4})(?:-(\d\d)(?:-(\d\d))?)?", re.ASCII)
_INSTANT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d.*", re.ASCII)


def resolve(text: str, column: int, now: datetime, timezone: tzinfo) -> tuple[datetime, datetime]:
    """The first and the last instant that `text` covers, in `timezone`. A date with no time is the whole day."""
    try:
        if relative := _RELATIVE.fullmatch(text):
            moment = _shift(now.astimezone(timezone), relative["steps"])
            return _whole(moment, relative["whole"]) if relative["whole"] else (moment, moment)
        if calendar := _CALENDAR.fullmatch(text):
            year, month, day = calendar.groups()
            moment = datetime(int(year), int(month or 1), int(day or 1), tzinfo=timezone)
            return _whole(moment, "d" if day else "M" if month else "y")
        if _INSTANT.fullmatch(text):
            moment = datetime.fromisoformat(text)
            moment = in_zone(moment, timezone) if moment.tzinfo else moment.replace(tzinfo=timezone)
            return moment, moment
    except (ValueError, OverflowError) as error:
        raise syntax_error(f"{text[:40]!r} is no date", column, f"{str(error).capitalize()[:80]}.") from None
    raise syntax_error(
        f"{text[:40]!r} is no date", column, "Expected one like 2024-03-31, 2024-03-31T15:00:00Z or now-7d."
    )


def in_zone(moment: datetime, timezone: tzinfo) -> datetime:
    """Stops at the ends of the calendar, since 9999-12-31 is a common way to write "never"."""
    try:
        return moment.astimezone(timezone)
    except OverflowError:
        return (datetime.min if moment.year == MINYEAR else datetime.max).replace(tzinfo=timezone)


def _shift(moment: datetime, steps: str) -> datetime:
    for count, unit in re.findall(r"([+-]\d+)(\w)", steps):
        if unit in _CALENDAR_UNITS:
            moment += _CALENDAR_UNITS[unit] * int(count)
        else:  # Hours are elapsed time, also across a change of the clocks.
            moment = (moment.astimezone(UTC) + _CLOCK_UNITS[unit] * int(count)).astimezone(moment.tzinfo)
    return moment


def _whole(moment: datetime, unit: str) -> tuple[datetime, datetime]:
    day = moment.date()
    if unit == "y":
        first, last = day.replace(month=1, day=1), day.replace(month=12, day=31)
    elif unit == "M":
        first, last = day.replace(day=1), day + relativedelta(day=31)
    elif unit == "w":
        first, last = day - timedelta(day.weekday()), day + timedelta(6 - day.weekday())
    else:
        first = last = day
    return (
        datetime.combine(first, time.min, moment.tzinfo),
        datetime.combine(last, time.max.replace(fold=1), moment.tzinfo),
    )
