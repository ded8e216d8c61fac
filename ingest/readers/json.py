"""JSON and JSON Lines as a document: one line for each object, with the name of each value."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

from retriever.errors import ReadError
from retriever.ingest.blocks import Content
from retriever.ingest.readers.characters import decode, one_line
from retriever.ingest.readers.tables import table_blocks, value_text

INLINE_VALUES = 12  # a nested object with no more values stays on the line of its parent

_DECODER = json.JSONDecoder(strict=False)
_NOT_SPACE = re.compile(r"\S")


def read_json(data: bytes) -> Content:
    return _content(json_values(data))


def read_json_lines(data: bytes) -> Content:
    values = [value for _, value in json_lines(data)]
    errors = [value for value in values if isinstance(value, ReadError)]
    if errors and len(errors) > len(values) / 2:
        raise errors[0]
    content = _content([value for value in values if not isinstance(value, ReadError)])
    content.problems = [str(error) for error in errors]
    return content


def json_values(data: bytes) -> list[Any]:
    """Every value in the file: exports called .json often hold one after another."""
    text, position, values = decode(data), 0, []
    while start := _NOT_SPACE.search(text, position):
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except json.JSONDecodeError as error:
            raise _invalid(error, error.lineno) from None
        values.append(value)
    return values


def json_lines(data: bytes) -> Iterator[tuple[int, Any]]:
    """The number of each line with its value, or with the ReadError that says why it has none."""
    text = decode(data)
    if text.lstrip().startswith("["):  # some exports write one array under this extension
        with suppress(json.JSONDecodeError):
            yield from enumerate(_DECODER.decode(text), 1)
            return
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                yield number, _DECODER.decode(line)
            except json.JSONDecodeError as error:
                yield number, _invalid(error, number)


def _invalid(error: json.JSONDecodeError, line: int) -> ReadError:
    near = one_line(error.doc[max(error.pos - 20, 0) : error.pos + 20])
    return ReadError(
        f"Line {line} is not valid JSON at column {error.colno}, near {near!r}: {error.msg}. "
        "JSON allows no comments, code fences or trailing commas."
    )


def _content(values: list[Any]) -> Content:
    rows = (row for value in values for row in _rows(value, ""))
    return Content(table_blocks(([" | ".join(row)] for row in rows), header_rows=0))


def _rows(value: Any, path: str) -> Iterator[list[str]]:
    if isinstance(value, dict):
        children = [(child, f"{path}.{key}" if path else key) for key, child in value.items()]
        is_record = any(_is_plain(child) for child in value.values())
        row, apart = [], []
        for child, child_path in children:
            cells = list(islice(_cells(child, child_path), INLINE_VALUES + 1))
            if is_record and len(cells) <= INLINE_VALUES:
                row += cells
            else:
                apart.append((child, child_path))
        yield row
        for child, child_path in apart:
            yield from _rows(child, child_path)
    elif isinstance(value, list) and not (path and _is_plain(value)):
        for item in value:
            yield from _rows(item, path)
    else:
        yield list(_cells(value, path))


def _cells(value: Any, path: str) -> Iterator[str]:
    if _is_plain(value):
        text = ", ".join(map(value_text, value)) if isinstance(value, list) else value_text(value)
        if text.strip():
            yield f"{path}: {text}" if path else text
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _cells(child, f"{path}.{key}")
    else:
        for item in value:
            yield from _cells(item, path)


def _is_plain(value: Any) -> bool:
    """A single value, or a list of them."""
    return not any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))
