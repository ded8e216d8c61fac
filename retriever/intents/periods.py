"""The periods that a document is about, by its title, file name and labels: a 2023 report filed in 2024 is of 2023."""

import re
from collections.abc import Iterable
from datetime import date

from retriever.intents.calendar_units import Period, covering
from retriever.intents.date_mentions import RANGE_LINK, find_periods, normalized
from retriever.intents.date_rules import Calendar

_MAY_NAME_A_YEAR = re.compile(r"\d\d")
# As file names write dates: 20240305, 2024_03_05 and Report2023.
_COMPACT_DATE = re.compile(r"(?<![\da-z#])((?:19|20)\d\d)_?(0[1-9]|1[0-2])_?([0-3]\d)(?!\d|[a-su-z])")
_WORD_BREAK = re.compile(r"_|(?<=[a-z]{4})(?=(?:19|20)\d\d(?!\d))")


def named_periods(texts: Iterable[str]) -> list[tuple[date, date]]:
    """Each as its first day and the day after its last, in order."""
    calendar = Calendar(None)
    periods = {period for text in texts if _MAY_NAME_A_YEAR.search(text) for period in _periods(text, calendar)}
    return sorted((period.start, period.end) for period in periods)


def _periods(name: str, calendar: Calendar) -> list[Period]:
    text = _WORD_BREAK.sub(" ", _COMPACT_DATE.sub(r"\1-\2-\3", normalized(name)))
    periods: list[Period] = []
    previous_end = 0
    for start, end, period in find_periods(text, calendar):
        if periods and RANGE_LINK.fullmatch(text, previous_end, start):
            period = covering([periods.pop(), period])
        periods.append(period)
        previous_end = end
    return periods
