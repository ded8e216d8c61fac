"""Dates and titles as documents and records give them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta

from retriever.ingest.readers.characters import one_line

_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?![\d:])")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)(?:[-/.月](\d\d?)日?|月)?(?!\d)")
_PDF_DATE = re.compile(r"D:(\d{4,14})(?:([-+]\d\d)'?(\d\d)?'?|Z.*)?")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_IN_WORDS = re.compile(r"(?=.*[^\W\d]{3})(?=.*(?:\d{4}|\d[^\d:]+\d\d(?![\d:])))")  # a word, and a year
_LANGUAGES = ["en", "de", "fr", "es", "it", "pt", "nl"]
_JUNK_TITLE = re.compile(
    r"microsoft (?:word|powerpoint|excel) - .*|.*\.(?:docx?|pptx?|xlsx?|pdf|rtf|odt|txt|html?|indd|qxd|dvi|tex|e?ps)"
    r"|\(?(?:untitled|unknown|unspecified|anonymous|no title|no subject|none|title|unbenannt|sans titre|sin título"
    r"|(?:untitled |new |word )?document|(?:powerpoint[- ])?pr[eäé]sentation|slide|book|sheet)\)?[-_ ]?\d?|\W*",
    re.IGNORECASE,
)


def real_title(title: str | None) -> str:
    """The title, or nothing where a program made it up."""
    title = one_line(title or "")
    return "" if _JUNK_TITLE.fullmatch(title) else title


def read_date(value: object) -> datetime | None:
    """The date in a document's properties, or None where it is missing, unreadable or a placeholder."""
    with suppress(ValueError):
        moment = parse_date(value) if value else None
        return moment if moment and moment.year > 1601 else None  # Windows counts from 1601
    return None


def parse_date(value: object, day_first: bool | None = None) -> datetime:
    """An aware datetime, in UTC unless the value names a zone. Raises ValueError rather than guess."""
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    else:
        text = one_line(str(value))
        parsed = _from_text(text, day_first) if len(text) < 100 else None
        if parsed is None:
            raise ValueError(f"{text[:100]!r} is not a date. Write it like 2024-01-31.")
        moment = parsed
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def shows_day_first(value: object) -> bool | None:
    """True for 31/01/2024, False for 01/31/2024, and None for a value that does not tell."""
    match = _DAY_AND_MONTH.match(value.strip()) if isinstance(value, str) else None
    if match is None or (int(match[1]) > 12) == (int(match[3]) > 12):
        return None
    return int(match[1]) > 12


def _from_text(text: str, day_first: bool | None) -> datetime | None:
    if match := _DAY_AND_MONTH.match(text):
        day_first = shows_day_first(text) if day_first is None else day_first
        if day_first is None and int(match[1]) != int(match[3]) and int(match[1]) <= 12:
            raise ValueError(f"{text!r} may have the day or the month first. Write it like 2024-01-31.")
        day, month = (match[1], match[3]) if day_first else (match[3], match[1])
        year = match[4] if len(match[4]) == 4 else ("20" if match[4] < "69" else "19") + match[4]
        return _on_day(year, month, day, text[match.end() :])
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    if match := _PDF_DATE.fullmatch(text):
        digits = match[1] + "00000101000000"[len(match[1]) :]
        return _from_iso(f"{digits[:8]}T{digits[8:]}{match[2] or ''}{match[3] or ''}")
    if match := _YEAR_FIRST.match(text):
        return _on_day(match[1], match[2], match[3] or "1", text[match.end() :])
    return _from_iso(text) or (_from_words(text) if _IN_WORDS.match(text) else None)


def _from_number(text: str) -> datetime | None:
    """A year, a date without separators, or seconds or milliseconds since 1970."""
    if len(text) in (4, 8, 14):
        return _on_day(text[:4], text[4:6] or "1", text[6:8] or "1", text[8:])
    if len(text.partition(".")[0]) == 5:
        raise ValueError(f"{text!r} is not a date, but may be a spreadsheet's count of days. Format it as a date.")
    size = abs(number := float(text))
    if not 1e8 <= size < 1e13:
        return None
    return datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=number if size < 1e10 else number / 1000)


def _on_day(year: str, month: str, day: str, clock: str) -> datetime | None:
    iso, clock = f"{year}-{month:0>2}-{day:0>2}", clock.lstrip(" ,T")
    if not clock or not _from_iso(iso):
        return _from_iso(iso)
    midnight = "00:00" if clock[0] in "+-Z" else ""
    return _from_iso(f"{iso}T{midnight}{clock}") or _from_words(f"{iso} {clock}")


def _from_iso(text: str) -> datetime | None:
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    return None


def _from_words(text: str) -> datetime | None:
    import dateparser

    moment: datetime | None = dateparser.parse(
        text,
        languages=_LANGUAGES,
        settings={"PARSERS": ["absolute-time"], "REQUIRE_PARTS": ["month", "year"], "PREFER_DAY_OF_MONTH": "first"},
    )
    return moment
