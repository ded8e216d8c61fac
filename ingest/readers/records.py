"""Records that each become a document: lines of JSON, rows of a sheet, documents of another index."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from itertools import islice
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from retriever.errors import ReadError
from retriever.ingest.readers import extension_of
from retriever.ingest.readers.characters import clean, one_line
from retriever.ingest.readers.failures import as_read_error
from retriever.ingest.readers.metadata import parse_date, shows_day_first
from retriever.ingest.readers.tables import value_text

_Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names)]
_Placed = tuple[str, Any]  # where a record stands in its file, and the record or the ReadError in its place


class FieldMap(BaseModel):
    """Which fields of a record make which part of a document. A name may be a dotted path."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: str | None = Field(None, description="The field with the document's id.")
    title: str | None = Field(None, description="The field with its title.")
    text: _Names = Field(min_length=1, description="The fields with its text, in order.")
    date: str | None = Field(None, description="The field with its date.")
    labels: _Names = Field((), description="The fields that become labels.")
    day_first: bool | None = Field(None, description="Whether 01/02/2024 is in February, where the data does not tell.")

    def names(self) -> list[str]:
        """Every field that is mapped."""
        return list(dict.fromkeys(filter(None, (self.id, self.title, *self.text, self.date, *self.labels))))


@dataclass(slots=True)
class Record:
    id: str | None
    title: str
    text: str
    created_at: datetime | None = None
    labels: dict[str, list[str]] = field(default_factory=dict)


def map_record(record: Mapping[str, Any], fields: FieldMap) -> Record:
    """Raises ReadError for a record with no id, no words or an unreadable date."""
    ids = _texts(record, fields.id)
    if fields.id and len(ids) != 1:
        raise ReadError(f"The id field {fields.id!r} has {len(ids) or 'no'} values. It needs exactly one.")
    title = one_line(" ".join(_texts(record, fields.title)))
    text = "\n\n".join(text for name in fields.text for text in _texts(record, name)) or title
    if not text:
        raise ReadError(f"There is no text in {_listed(fields.text)}.")
    dates = _texts(record, fields.date)
    try:
        created_at = parse_date(dates[0], fields.day_first) if dates else None
    except ValueError as error:
        raise ReadError(f"In the field {fields.date!r}, {error}") from None
    labels = {name: list(dict.fromkeys(map(one_line, _texts(record, name)))) for name in fields.labels}
    return Record(ids[0] if ids else None, title, text, created_at, {name: one for name, one in labels.items() if one})


def read_records(name: str, data: bytes, fields: FieldMap) -> Iterator[Record | ReadError]:
    """Each record of a file, or the error in its place. What spoils the whole file is raised at once."""
    extension = extension_of(name)
    with as_read_error(extension):
        placed = list(_placed_records(extension, data, fields)) if data else []
        records = [record for _, record in placed if isinstance(record, Mapping)]
        missing = [name for name in fields.names() if not any(_values(record, name) for record in records)]
        if missing and records:
            raise _no_such_field(missing, [path for record in records[:100] for path in _paths(record)])
        if fields.day_first is None:
            fields = fields.model_copy(update={"day_first": _day_first(records, fields.date)})
    return _mapped(placed, fields)


def _mapped(placed: list[_Placed], fields: FieldMap) -> Iterator[Record | ReadError]:
    places: dict[str, str] = {}  # by id
    for place, source in placed:
        if isinstance(source, ReadError):
            yield source
            continue
        try:
            if not isinstance(source, Mapping):
                raise ReadError("It is not an object with fields.")
            record = map_record(source, fields)
            if record.id is not None and places.setdefault(record.id, place) != place:
                raise ReadError(f"The id {record.id!r} is taken ({places[record.id]}). Give each record its own.")
        except ReadError as error:
            yield ReadError(f"{place}: {error}")
        else:
            yield record


def _day_first(records: list[Mapping[str, Any]], name: str | None) -> bool | None:
    orders = {shows_day_first(text) for record in records for text in _texts(record, name)} - {None}
    return orders.pop() if len(orders) == 1 else None


def _placed_records(extension: str, data: bytes, fields: FieldMap) -> Iterator[_Placed]:
    from retriever.ingest.readers import json, sheets

    if extension in ("jsonl", "ndjson"):
        return ((f"Line {number}", value) for number, value in json.json_lines(data))
    if extension == "json":
        items = (item for value in json.json_values(data) for item in _items(value, fields))
        return ((f"Record {number}", item) for number, item in enumerate(items, 1))
    if extension in ("csv", "tsv"):
        return _sheet_records([("Row", sheets.csv_rows(data))], fields)
    if extension in ("xlsx", "xlsm"):
        return _sheet_records([(f"Sheet {name}, row", rows) for name, rows in sheets.xlsx_sheets(data)], fields)
    raise ReadError("Records are read from JSON, JSON Lines, CSV, TSV and XLSX files. Ingest it without a field map.")


def _items(value: Any, fields: FieldMap) -> list[Any]:
    """An array's items, also where an object wraps it, as in {"data": [...]}."""
    if isinstance(value, dict) and not any(_values(value, name) for name in fields.text):
        arrays = [child for child in value.values() if isinstance(child, list) and child and isinstance(child[0], dict)]
        value = arrays[0] if len(arrays) == 1 else value
    return value if isinstance(value, list) else [value]


def _sheet_records(sheets: list[tuple[str, list[list[str]]]], fields: FieldMap) -> Iterator[_Placed]:
    """The rows below the header, which is the row that names the mapped fields. Sheets with none are notes."""
    wanted = {_key(name): name for name in fields.names()}
    tables = []
    for place, rows in sheets:
        matches = [len(wanted.keys() & set(map(_key, row))) for row in islice(rows, 100)]
        if any(map(any, rows)):
            top = matches.index(max(matches)) if any(matches) else next(at for at, row in enumerate(rows) if any(row))
            tables.append((max(matches), place, rows, top))
    best = max((table[0] for table in tables), default=0)
    for count, place, rows, top in tables:
        keys = [_key(name) for name in rows[top]]
        absent = _no_such_field([name for key, name in wanted.items() if key not in keys], rows[top])
        if count == best < len(wanted):
            raise absent
        if count == len(wanted):
            if twice := [name for key, name in wanted.items() if keys.count(key) > 1]:
                raise ReadError(f"More than one column is called {_listed(twice)}. Rename all but one.")
            yield from _rows_below(place, rows, top)
        elif all(_key(name) in keys for name in fields.text):
            yield place, ReadError(f"{place} {top + 1}: {absent}")


def _rows_below(prefix: str, rows: list[list[str]], top: int) -> Iterator[_Placed]:
    header = rows[top]
    for number, row in enumerate(rows[top + 1 :], top + 2):
        place = f"{prefix} {number}"
        if prefix == "Row" and any(row[len(header) :]):
            yield place, ReadError(f"{place} has more values than the header. Quote values that hold the separator.")
        elif any(row) and row != header:
            yield place, dict(zip(header, row + [""] * len(header), strict=False))


def _no_such_field(missing: list[str], present: list[str]) -> ReadError:
    names = list(dict.fromkeys(filter(None, present)))
    return ReadError(f"No record has the field {_listed(missing)}. The fields are {_listed(names[:50])}.")


def _texts(record: Mapping[str, Any], name: str | None) -> list[str]:
    values = _values(record, name) if name else []
    return [text for value in values for leaf in _leaves(value) if (text := clean(value_text(leaf)).strip())]


def _values(value: Any, path: str) -> list[Any]:
    """What stands at a dotted path, through any lists. A key may itself hold dots, or differ in case."""
    if isinstance(value, list):
        return [found for item in value for found in _values(item, path)]
    if not isinstance(value, Mapping):
        return []
    if path in value:
        return [value[path]]
    wanted, found = _key(path), []
    for name, child in value.items():
        key = _key(name)
        if key == wanted:
            found.append(child)
        elif wanted.startswith(f"{key}."):
            found += _values(child, wanted[len(key) + 1 :])
    return found


def _leaves(value: Any) -> Iterator[Any]:
    if isinstance(value, Mapping | list):
        for child in value.values() if isinstance(value, Mapping) else value:
            yield from _leaves(child)
    else:
        yield value


def _paths(record: Mapping[str, Any]) -> Iterator[str]:
    for name, child in record.items():
        yield from (f"{name}.{path}" for path in _paths(child)) if isinstance(child, Mapping) else [name]


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _listed(names: list[str] | tuple[str, ...]) -> str:
    return ", ".join(map(repr, names))
