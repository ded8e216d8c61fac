"""A date range as a filter. A document is in it by its own date, else its modified date, or by a period it names."""

from datetime import UTC, datetime, timedelta, tzinfo

from retriever.cluster.stored import Query, any_of
from retriever.intents.dates import DateIntent

# "Yesterday" does not ask for this year's annual report, though the year holds that day.
_LEAST_FOR_OVERLAP = timedelta(days=27)


def period_filter(period: DateIntent, zone: tzinfo) -> Query:
    ends = {side: moment for side, moment in (("gte", period.start), ("lt", period.end)) if moment}
    instants = {side: moment.astimezone(UTC).isoformat() for side, moment in ends.items()}
    days = {side: _as_calendar_time(moment, zone) for side, moment in ends.items()}
    is_short = period.start and period.end and period.end - period.start < _LEAST_FOR_OVERLAP
    undated = {"must_not": {"exists": {"field": "created_at"}}, "filter": {"range": {"modified_at": instants}}}
    named = {"range": {"periods": {**days, "relation": "within" if is_short else "intersects"}}}
    return any_of([{"range": {"created_at": instants}}, {"bool": undated}, named])


def _as_calendar_time(moment: datetime, zone: tzinfo) -> str:
    """A title's "2023" is in no zone, and is stored as if in UTC."""
    return moment.astimezone(zone).replace(tzinfo=UTC).isoformat()
