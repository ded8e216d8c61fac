"""The date_range intent: found in the question, or given by the caller. No date is ever invented."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import date, datetime, time, tzinfo
from typing import Any

from retriever.errors import InputError
from retriever.intents.calendar_units import Period, around, covering, shifted
from retriever.intents.date_mentions import RANGE_LINK, find_periods, normalized
from retriever.intents.date_rules import Calendar
from retriever.syntax.moments import resolve

_RECENT = re.compile(r"\b(?:recent(?:ly)?|lately|newest|(?<!at the )latest(?! (?:possible|date|time|day)\b))\b")
_LEAD = re.compile(
    r"\b(?:(?P<excluded>except(?: for| in)?|excluding|other than|apart from|outside(?: of)?|not(?: in| from| during)?)"
    r"|(?P<since>since|starting(?: in| from| on)?|as from|[io]n or after|not before|not? earlier than"
    r"|seit|depuis|desde)"
    r"|(?P<until>until|till|through|up to|by|[io]n or before|not after|not? later than|bis)"
    r"|(?P<after>after|later than|newer than|post|nach|après)"
    r"|(?P<before>before|prior to|earlier than|older than|pre|vor|avant))"
    r"[ -](?:the )?(?:(?P<edge>start|beginning|end) of (?:the )?|(?:early|late|mid)[ -])?$"
)
_TRAIL = re.compile(
    r" (?:(?P<since>onwards?|(?:or|and) (?:later|newer|beyond)|(?:or|and) after(?! [\w'])"
    r"|(?:to|until|till|through|-) (?:now|date|(?:the )?present))"
    r"|(?P<until>(?:or|and) (?:earlier|older)|(?:or|and) before(?! [\w'])))\b"
)
# Beside a named period these lean on it, not on today: "FY2022 against the prior year".
_LEANING = re.compile(r"previous|prior|trailing|(?:fiscal )?(?:\w+[ -]to[ -]date|[yqm]td)")
_FISCAL = re.compile(r"(?<![a-z])fy(?![a-z])|fiscal|financial year")
_LEAD_LENGTH = 40

_MAX_GIVEN_LENGTH = 200
_ISO = r"(\d{4}(?:-\d\d(?:-\d\d(?:[T ][\d:.]+(?:Z|[-+][\d:]+)?)?)?)?|now(?:[-+]\d+[a-zM])?)"
_INTERVAL = re.compile(rf"{_ISO}?\s*(?:/\.\.|\.\./|\.\.|/)\s*{_ISO}?")
_ISO_MONTH = re.compile(r"\d{4}-(?:0[1-9]|1[0-2])")
_LANGUAGES = ["en", "de", "fr", "es", "it", "nl", "pt", "ru", "zh", "ja"]
_FORMS = 'Give a period such as "last quarter" or "2023", "2024-01-01..2024-03-31", or a start and an end.'


@dataclass(frozen=True)
class DateIntent:
    """`end` is exclusive, and None is an open end. `spans` are where the question says it."""

    start: datetime | None
    end: datetime | None
    recent: bool = False
    spans: tuple[tuple[int, int], ...] = ()
    fiscal: bool = False


def find_date_range(
    question: str, now: datetime, timezone: tzinfo, fiscal_year_start: int, recent_days: int
) -> DateIntent | None:
    """One range that covers every period named."""
    text, local_now = normalized(question), now.astimezone(timezone)
    found = find_periods(text, Calendar(local_now, fiscal_year_start))
    found = [one for one in found if not _LEANING.match(text, one[0])] or found
    ranges = _ranges(text, found)
    spans = [(start, end) for start, end, _ in ranges]
    recent = [match.span() for match in _RECENT.finditer(text)]
    if not ranges and not recent:
        return None
    periods = [period for *_, period in ranges] or [Period(shifted(local_now.date(), "day", -recent_days), date.max)]
    start, end = (_midnight(day, timezone) for day in covering(periods))
    if start is None and end is None:
        return None
    recent_spans = [span for span in recent if not any(first <= span[0] < last for first, last in spans)]
    fiscal = any(_FISCAL.search(text, *span) for span in spans)
    return DateIntent(start, end, bool(recent), tuple(sorted(spans + recent_spans)), fiscal)


def _midnight(day: date, timezone: tzinfo) -> datetime | None:
    """When `day` begins. The calendar's first and last days are open ends."""
    return None if day in (date.min, date.max) else datetime.combine(day, time.min, timezone)


def _ranges(text: str, found: list[tuple[int, int, Period]]) -> list[tuple[int, int, Period]]:
    """Applies "since", "before" and the like, and joins the two ends of a range."""
    ranges: list[tuple[int, int, Period]] = []
    for start, end, period in found:
        lead = _LEAD.search(text, max(start - _LEAD_LENGTH, 0), start)
        if lead and lead["excluded"]:
            continue
        if text.endswith("week of ", 0, start) and (period.end - period.start).days == 1:
            period = around(period.start, "week")
        trail = _TRAIL.match(text, end)
        opened = _opened(period, lead, trail)
        first, last = lead.start() if lead else start, trail.end() if trail else end
        if ranges and (
            joined := _joined(ranges[-1][2], opened, bool(RANGE_LINK.fullmatch(text, ranges[-1][1], start)))
        ):
            first, opened = ranges.pop()[0], joined
        ranges.append((first, last, opened))
    return ranges


def _opened(period: Period, lead: re.Match[str] | None, trail: re.Match[str] | None) -> Period:
    words = {name for match in (lead, trail) if match for name, word in match.groupdict().items() if word}
    if lead and lead["edge"]:
        at_end = lead["edge"] == "end" and period.end != date.max
        edge = period.end if at_end else period.start
        period = Period(edge, edge)
    if "since" in words:
        return Period(period.start, date.max)
    if "until" in words:
        return Period(date.min, period.end)
    if "after" in words:
        return Period(period.start if period.end == date.max else period.end, date.max)
    return Period(date.min, period.start) if "before" in words else period


def _joined(left: Period, right: Period, linked: bool) -> Period | None:
    """The range from "2019 until 2021", "after 2019 and before 2022" or "before 2022 but after 2019"."""
    if left.start == date.min and right.end == date.max:
        left, right = right, left
    meet = linked or (left.end == date.max and right.start == date.min)
    return Period(left.start, right.end) if meet and left.start < right.end else None


def read_date_range(
    value: Any, now: datetime, timezone: tzinfo, fiscal_year_start: int, recent_days: int
) -> DateIntent:
    """In text the last day is included. The end of a pair, a mapping or an object is exclusive."""
    if isinstance(value, str | int | date):
        intent = _read_text(str(value).strip(), now, timezone, fiscal_year_start, recent_days)
    else:
        start, end = (_instant(side, now, timezone) for side in _sides(value))
        intent = DateIntent(start, end)
    if intent.start is None and intent.end is None:
        raise InputError(f"The date range has neither a start nor an end. {_FORMS}")
    if intent.start and intent.end and intent.start >= intent.end:
        raise InputError(f"The date range is empty: it starts at {intent.start} and ends before {intent.end}. {_FORMS}")
    return intent


def _sides(value: Any) -> tuple[Any, Any]:
    if isinstance(value, Mapping) and set(value) <= {"start", "end"}:
        return value.get("start"), value.get("end")
    if isinstance(value, list | tuple) and len(value) == 2:
        return value[0], value[1]
    if hasattr(value, "start") and hasattr(value, "end"):
        return value.start, value.end
    raise _unreadable(value)


def _instant(side: Any, now: datetime, timezone: tzinfo, through: bool = False) -> datetime | None:
    """Where `side` begins; with `through`, where a day, month or year is over."""
    if side is None or side == "":
        return None
    try:
        first, last = resolve(str(side).strip(), 1, now, timezone)
    except InputError:
        raise _unreadable(side) from None
    if not through or first == last:
        return first
    return None if last.date() == date.max else _midnight(around(last.date(), "day").end, timezone)


def _read_text(text: str, now: datetime, timezone: tzinfo, fiscal_year_start: int, recent_days: int) -> DateIntent:
    if not text or len(text) > _MAX_GIVEN_LENGTH:
        raise _unreadable(text)
    if interval := _INTERVAL.fullmatch(f"{text}..{text}" if _ISO_MONTH.fullmatch(text) else text):
        return DateIntent(_instant(interval[1], now, timezone), _instant(interval[2], now, timezone, through=True))
    # The caller says that this is a date, so a number needs no other sign of being a year.
    if found := find_date_range(f"in {text}", now, timezone, fiscal_year_start, recent_days):
        return replace(found, spans=())
    return _read_other_language(text, now, timezone)


def _read_other_language(text: str, now: datetime, timezone: tzinfo) -> DateIntent:
    """Such as "letztes Jahr" or "hace 2 meses"."""
    from dateparser import DateDataParser

    settings: Any = {"RELATIVE_BASE": now.astimezone(timezone).replace(tzinfo=None), "PARSERS": ["relative-time"]}
    try:
        found = DateDataParser(languages=_LANGUAGES, settings=settings).get_date_data(text)
        if not found.date_obj:
            raise _unreadable(text)
        start, end = around(found.date_obj.date(), found.period or "day")
    except (ValueError, OverflowError):
        raise _unreadable(text) from None
    return DateIntent(_midnight(start, timezone), _midnight(end, timezone))


def _unreadable(value: object) -> InputError:
    return InputError(f"Cannot read {repr(value)[:80]} as a date range. {_FORMS}")
