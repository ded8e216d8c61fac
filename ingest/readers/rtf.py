"""Rich Text files. striprtf gives their text; footnotes, text boxes, tables and headings are marked for it first."""

import re
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby

from striprtf.striprtf import rtf_to_text

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import one_line
from retriever.ingest.readers.failures import ONLY_PICTURES
from retriever.ingest.readers.metadata import read_date
from retriever.ingest.readers.tables import table_blocks

# Noncharacters, which no document holds, carry the structure through the conversion.
_CELL, _ROW, _HEADING = "\ufdd0", "\ufdd1", "\ufdd2"
_BRACE = re.compile(r"\\.|[{}]", re.DOTALL)
_ASIDE = re.compile(r"\{(?:\\\*)?\s*\\(?:footnote|shptxt)(?![a-z]) ?")
_DELETED = re.compile(r"\{(?:\s*\\[a-z]++-?\d*+ ?)*?\s*\\deleted(?![a-z0])")
_ROW_OR_PARAGRAPH = re.compile(f"[^\n{_CELL}{_ROW}]*+(?:{_CELL}[^{_ROW}]*)?")


def read_rtf(data: bytes) -> Content:
    source = data.decode("cp1252", errors="replace").strip()
    if not source.startswith("{\\rtf"):
        raise ReadError("The file does not start as Rich Text does. Give it the extension of its real format.")
    body, _ = _take_groups(source, _DELETED)
    body, asides = _take_groups(body, _ASIDE)
    body = body.rpartition("}")[0] + "".join(f"\\par {{{aside}" for aside in asides) + "}"
    body = re.sub(r"\\\\|\\(cell|row|nestcell|outlinelevel\d)(?![a-z]) ?", _marker, body)
    blocks = list(_blocks(_text(body)))
    if not blocks and "\\pict" in source:
        raise ReadError(ONLY_PICTURES)
    pages = re.search(r"\\nofpages(\d+)", source)
    return Content(
        blocks,
        title=_property(source, "title"),
        author=_property(source, "author"),
        created_at=_date(source, "creatim"),
        modified_at=_date(source, "revtim"),
        pages=int(pages[1]) if pages else None,
    )


def _take_groups(source: str, opening: re.Pattern[str]) -> tuple[str, list[str]]:
    """The source without the groups that open this way, and what follows each one's opening."""
    kept, taken, position = [], [], 0
    while match := opening.search(source, position):
        kept.append(source[position : match.start()])
        depth, position = 1, len(source)
        for brace in _BRACE.finditer(source, match.end()):
            depth += {"{": 1, "}": -1}.get(brace.group(), 0)
            if not depth:
                position = brace.end()
                break
        taken.append(source[match.end() : position])
    return "".join([*kept, source[position:]]), taken


def _marker(control: re.Match[str]) -> str:
    if not control[1]:
        return control.group()
    return {"cell": _CELL, "row": _ROW, "nestcell": "\\tab "}.get(control[1], _HEADING + control[1][-1])


def _text(source: str) -> str:
    text: str = rtf_to_text(source, errors="replace")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # RTF stores surrogate pairs


def _blocks(text: str) -> Iterator[Block]:
    lines = [line for line in _ROW_OR_PARAGRAPH.findall(text) if line.strip()]
    for are_rows, alike in groupby(lines, lambda line: _CELL in line):
        if are_rows:
            yield from table_blocks(_without_levels(row).split(_CELL) for row in alike)
            continue
        for line in alike:
            heading = re.search(rf"{_HEADING}([0-8])", line)
            if words := one_line(_without_levels(line)):
                yield Block(words, "heading", level=int(heading[1]) + 1) if heading else Block(words)


def _without_levels(text: str) -> str:
    return re.sub(rf"{_HEADING}\d", "", text)


def _property(source: str, name: str) -> str:
    match = re.search(rf"\{{\\{name} ([^{{}}]*)\}}", source)
    code_page = re.search(r"\\ansicpg\d+ ?|$", source[:200])
    return _text(f"{{\\rtf1{code_page.group()} {match[1]}}}") if match and code_page else ""


def _date(source: str, name: str) -> datetime | None:
    match = re.search(rf"\\{name}\s*\\yr(\d+)\\mo(\d+)\\dy(\d+)(?:\\hr(\d+)\\min(\d+))?", source)
    return read_date("{}-{:0>2}-{:0>2}T{:0>2}:{:0>2}".format(*match.groups("0"))) if match else None
