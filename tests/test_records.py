import json
from datetime import UTC, date, datetime

import pytest
from office import xlsx

from retriever.errors import ReadError
from retriever.ingest.readers.metadata import parse_date
from retriever.ingest.readers.records import FieldMap, Record, map_record, read_records

FIELDS = FieldMap(id="id", text="body", date="date", labels=["port"])
DAY = datetime(2024, 1, 31, tzinfo=UTC)
ROW = {"id": 7, "body": "Dues rise.", "date": "2024-01-31", "port": "Kiel"}
FILES = {
    "a.jsonl": json.dumps(ROW).encode(),
    "a.json": json.dumps([ROW | {"id": 7.0}]).encode(),
    "array.jsonl": json.dumps([ROW], indent=1).encode(),
    "wrapped.json": json.dumps({"count": 1, "data": [ROW]}).encode(),
    "a.CSV": b"Export of dues\n\nID ;Body;Date;Port\n7;Dues rise.;31.01.2024;Kiel\n;;;\n",
    "a.tsv": b"id\tbody\tdate\tport\n7\tDues rise.\t1/31/2024\tKiel",
    "a.xlsx": xlsx(Notes=[["Read me"]], Dues=[list(ROW), [7, "Dues rise.", date(2024, 1, 31), "Kiel"]]),
}


def rows(*lines, fields=FIELDS):
    return list(read_records("a.csv", "\n".join(["id,body,date,port", *lines]).encode(), fields))


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_record(name):
    assert list(read_records(name, FILES[name], FIELDS)) == [Record("7", "", "Dues rise.", DAY, {"port": ["Kiel"]})]


def test_paths_lists_and_epoch_milliseconds():
    source = {"a.title": "Dues", "parts": [{"text": "One."}, {"text": "Two."}], "meta": {"at": 1706659200000}}
    source |= {"end": "Three.", "tags": ["x", 2, None, "x"], "open": False}
    fields = FieldMap(title="a.title", text=["parts.text", "end"], date="meta.at", labels=["tags", "open", "absent"])
    labels = {"tags": ["x", "2"], "open": ["false"]}
    assert map_record(source, fields) == Record(None, "Dues", "One.\n\nTwo.\n\nThree.", DAY, labels)


@pytest.mark.parametrize("name", FILES)
def test_a_field_that_no_record_has_is_an_error(name):
    with pytest.raises(ReadError, match="(?i)No record has the field 'text'. The fields are .*'body'"):
        read_records(name, FILES[name], FieldMap(id="id", text="text"))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("2,Text,01/02/2024,Kiel", "may have the day or the month first"),
        ("2,Text,soon,Kiel", "'soon' is not a date"),
        (",Text,,Kiel", "has no values"),
        ("1,Text,,Kiel", "The id '1' is taken (Row 2)"),
        ("2,,,Kiel", "no text in 'body'"),
        ("2,Text, more,,Kiel", "more values than the header"),
    ],
)
def test_a_bad_record_is_an_error_in_its_place(line, cause):
    first, error, last = rows("1,Text,,Kiel", line, "3,Text,,Kiel")
    assert (first.id, last.id) == ("1", "3")
    assert str(error).startswith("Row 3")
    assert cause in str(error)


@pytest.mark.parametrize(("other", "month"), [("31/01/2024", 2), ("01/31/2024", 1)])
def test_the_column_settles_the_order_of_day_and_month(other, month):
    assert rows("1,Text,01/02/2024,", f"2,Text,{other},")[0].created_at.month == month


def test_a_column_in_both_orders_settles_nothing_until_the_user_does():
    lines = ["1,Text,01/02/2024,", "2,Text,31/01/2024,", "3,Text,01/31/2024,"]
    assert isinstance(rows(*lines)[0], ReadError)
    assert rows(*lines, fields=FIELDS.model_copy(update={"day_first": True}))[0].created_at.month == 2


@pytest.mark.parametrize(
    "value",
    [
        "2024/1/31",
        "20240131",
        "31 Jan 2024",
        "31-Jan-24",
        "31. Januar 2024",
        "1/31/24 12:00 AM",
        "2024-01-31T01:00:00.000+01:00",
        "2024-01-30 16:00:00 -0800",
        "D:20240131010000+01'00'",
        "2024-01-31Z",
        1706659200,
        date(2024, 1, 31),
    ],
)
def test_dates(value):
    assert parse_date(value) == DAY


@pytest.mark.parametrize("value", ["45322", "yesterday", "May 12", "2024-02-30", "13/13/2024", "2020-2021", True])
def test_what_is_not_a_date_is_not_guessed(value):
    with pytest.raises(ValueError, match="is not a date"):
        parse_date(value)
