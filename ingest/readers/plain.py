"""Text and Markdown files."""

import re
import tomllib
from typing import Any

import yaml

from retriever.ingest.blocks import Content
from retriever.ingest.readers.characters import decode, one_line
from retriever.ingest.readers.metadata import parse_date
from retriever.ingest.readers.tables import value_text
from retriever.ingest.readers.text import text_blocks

MAX_LABEL_CHARS = 200  # a longer value is a summary, not something to filter by

_FRONT_MATTER = re.compile(
    r"\s*+(---|\+\+\+)[ \t]*\n((?:[ \t]*(?:#[^\n]*)?\n)*+[\"']?\w[^\n:=]{0,60}[:=].*?\n)(?:\1|\.\.\.)[ \t]*(?:\n|$)",
    re.S,
)
_DATE_KEYS = {
    "created_at": ("date", "created", "created_at", "published_at"),
    "modified_at": ("modified", "modified_at", "updated", "updated_at", "lastmod", "last_modified_at"),
}


def read_text(data: bytes) -> Content:
    return text_content(decode(data))


def read_markdown(data: bytes) -> Content:
    text = decode(data)
    match = _FRONT_MATTER.match(text)
    content = text_content(text[match.end() :] if match else text)
    if match:
        try:
            # The base loader keeps every value as written: the country NO does not become false.
            fields = tomllib.loads(match[2]) if match[1] == "+++" else yaml.load(match[2], yaml.BaseLoader)
        except (yaml.YAMLError, tomllib.TOMLDecodeError) as error:
            content.problems.append(f"The front matter was not read: {one_line(str(error))}")
        else:
            if not isinstance(fields, dict):
                return text_content(text)
            _apply_front_matter(fields, content)
    if not content.title and content.blocks and content.blocks[0].level == 1:
        content.title = content.blocks[0].text.partition("\n")[0].strip("# ").rstrip()
    return content


def text_content(text: str) -> Content:
    blocks = text_blocks("\n".join(line.rstrip() for line in text.split("\n")))
    if blocks:
        blocks[0].gap = "\n\n"  # in a mail, other blocks come before it
    for block in blocks:
        if block.kind == "table":
            block.header_rows = 2  # the names, and the rule below them
    return Content(blocks)


def _apply_front_matter(fields: dict[str, Any], content: Content) -> None:
    for name, value in fields.items():
        items = value if isinstance(value, list) else [value]
        values = [text for item in items if not isinstance(item, dict | list) and (text := one_line(value_text(item)))]
        if not values or values[0] in ("null", "~"):
            continue
        key = name.lower()
        if key == "title":
            content.title = values[0]
        elif key in ("author", "authors"):
            content.author = ", ".join(values)
        elif attribute := next((attribute for attribute, keys in _DATE_KEYS.items() if key in keys), None):
            try:
                setattr(content, attribute, parse_date(values[0]))
            except ValueError as error:
                content.problems.append(f"The front matter's {name} was not read: {error}")
        elif name[:1].isalnum() and max(map(len, values)) <= MAX_LABEL_CHARS:
            content.labels[name] = values
