"""Labels as the caller gives them, and as the keywords that are stored. No label ever adds a mapped field."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any, Literal

from retriever.errors import InputError

MAX_VALUES = 10_000
MAX_NAME_LENGTH = 256
MAX_VALUE_LENGTH = 4_000

Scale = Literal["number", "day", "time"]

_NUMBER = re.compile(r"[+-]?(\d{1,100}(\.\d{0,100})?|\.\d{1,100})([eE][+-]?\d{1,3})?", re.ASCII)
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d.*)?", re.ASCII)
_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def fold(text: str) -> str:
    """The form in which names and values are compared."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()


def clean_labels(labels: Mapping[str, Any]) -> dict[str, list[str]]:
    """Every label as a list of distinct texts. None is dropped, and so is a label left without a value."""
    if not isinstance(labels, Mapping):
        raise InputError(f'Labels are a mapping such as {{"country": ["CH"]}}, not a {type(labels).__name__}.')
    cleaned, count = {}, 0
    for name, given in labels.items():
        if not isinstance(name, str) or not fold(name):
            raise InputError(f"A label's name must be text that is not blank, not {name!r}.")
        _check_text(name, MAX_NAME_LENGTH, f"The label name {name[:40]!r}")
        if isinstance(given, set | frozenset):
            given = sorted(given, key=str)
        values = given if isinstance(given, list | tuple) else [given]
        texts: dict[str, None] = {}
        for value in (value for value in values if value is not None):
            texts[_as_text(name, value)] = None
            if count + len(texts) > MAX_VALUES:
                raise InputError(f"A document can have {MAX_VALUES:,} label values, and this one has more. Drop some.")
        if texts:
            cleaned[name] = list(texts)
            count += len(texts)
    return cleaned


def label_term(name: str, value: str) -> str:
    """`name=value`, folded. A backslash escapes `=` and itself in the name, so no two labels share a term."""
    escaped = fold(name).replace("\\", "\\\\").replace("=", "\\=")
    return f"{escaped}={fold(value)}"


def label_fields(labels: Mapping[str, Iterable[str]]) -> dict[str, list[str]]:
    """What every stored object of a document carries, from its cleaned labels."""
    pairs = [(name, value) for name, values in labels.items() for value in values]
    return {
        "labels": sorted({label_term(name, value) for name, value in pairs}),
        "label_names": sorted({fold(name) for name, _ in pairs}),
        "label_order": sorted({term for name, value in pairs if (term := _typed_copy(name, value.strip()))}),
    }


def read_number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def order_term(name: str, scale: Scale, value: Decimal | datetime) -> str:
    """A keyword that sorts as `value` does. A `time` is given in UTC; a `day` is a wall clock's reading, in no zone."""
    if isinstance(value, Decimal):
        return label_term(name, f"{scale}:{_sortable(value)}")
    return label_term(name, f"{scale}:{value.replace(tzinfo=None).isoformat(timespec='microseconds')}")


def order_bounds(name: str, scale: Scale) -> tuple[str, str]:
    """Two keywords between which lie all of this label's order terms on this scale, and no others."""
    return label_term(name, f"{scale}:"), label_term(name, f"{scale};")


def _as_text(name: str, value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, date):
        return value.isoformat()
    if not isinstance(value, str | int | float | Decimal):
        raise InputError(f"The label {name!r} holds a {type(value).__name__}. Give text, numbers, dates or booleans.")
    text = value if isinstance(value, str) else str(value)
    _check_text(text, MAX_VALUE_LENGTH, f"A value of the label {name!r}")
    return text


def _check_text(text: str, limit: int, subject: str) -> None:
    if len(text) > limit or len(fold(text)) > limit:
        raise InputError(f"{subject} is longer than {limit:,} characters. Shorten it, or put it in the text.")
    if re.search("[\ud800-\udfff]", text):
        raise InputError(f"{subject} is not valid Unicode. Decode it with its own encoding.")


def _typed_copy(name: str, value: str) -> str | None:
    if (number := read_number(value)) is not None:
        return order_term(name, "number", number)
    if not (match := _ISO_DATE.fullmatch(value)):
        return None
    try:
        moment = datetime.fromisoformat(value)
        return order_term(name, "time" if match["time"] else "day", moment.astimezone(UTC) if moment.tzinfo else moment)
    except (ValueError, OverflowError):
        return None


def _sortable(number: Decimal) -> str:
    """Sign, exponent, digits: exact at any size, where a float would merge long identifiers."""
    if not number:
        return "1"
    magnitude = f"{number.adjusted() + 5000:04d}" + "".join(map(str, number.as_tuple().digits)).rstrip("0")
    # Among negatives the larger magnitude sorts first, and "~" puts -1.2 after -1.25.
    return f"2{magnitude}" if number > 0 else f"0{magnitude.translate(_COMPLEMENT)}~"
