"""A date range as a filter. A document is in it by its own date, else its modified date, or by a period it names."""

from datetime import UTC, datetime, timedelta, tzinfo

from dateutil.relativedelta import relativedelta

from retriever.cluster.stored import Query, any_of
from retriever.intents.dates import DateIntent

# "Yesterday" does not ask for this year's annual report, though the year holds that day.
_LEAST_FOR_OVERLAP = timedelta(days=27)


def period_filter(period: DateIntent, zone: tzinfo, fiscal_year_start: int) -> Query:
    ends = {side: moment for side, moment in (("gte", period.start), ("lt", period.end)) if moment}
    instants = {side: moment.astimezone(UTC).isoformat() for side, moment in ends.items()}
    days = {side: _as_calendar_time(moment, zone) for side, moment in ends.items()}
    is_short = period.start and period.end and period.end - period.start < _LEAST_FOR_OVERLAP
    undated = {"must_not": {"exists": {"field": "created_at"}}, "filter": {"range": {"modified_at": instants}}}
    relation = "within" if is_short else "intersects"
    named = [_naming(days, relation)]
    if period.fiscal and fiscal_year_start > 1:
        # A title's "FY2023" is stored as the calendar year, since each search brings its own fiscal year.
        as_titled = {side: day + relativedelta(months=13 - fiscal_year_start) for side, day in days.items()}
        named = [_naming(days, "within"), _naming(as_titled, relation)]
    return any_of([{"range": {"created_at": instants}}, {"bool": undated}, *named])


def _naming(days: dict[str, datetime], relation: str) -> Query:
    return {"range": {"periods": {**{side: day.isoformat() for side, day in days.items()}, "relation": relation}}}


def _as_calendar_time(moment: datetime, zone: tzinfo) -> datetime:
    """A title's "2023" is in no zone, and is stored as if in UTC."""
    return moment.astimezone(zone).replace(tzinfo=UTC)
