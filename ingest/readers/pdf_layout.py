"""Pages of spans into blocks: margins off, columns in order, then tables, paragraphs and headings."""

from collections.abc import Iterator
from itertools import accumulate, groupby

from retriever.ingest.blocks import Block
from retriever.ingest.readers.pdf_columns import split_columns
from retriever.ingest.readers.pdf_headings import CAPTION, Outline, prominence
from retriever.ingest.readers.pdf_margins import strip_margins
from retriever.ingest.readers.pdf_paragraphs import (
    Paragraph,
    carries_on,
    into_paragraphs,
    line_spacing,
    paragraph_block,
    vocabulary,
)
from retriever.ingest.readers.pdf_spans import Page, Row, Span, usual_size
from retriever.ingest.readers.pdf_tables import Table, find_tables

_SINGLE_SPACING = 1.3
_MAX_INTERRUPTIONS = 8  # footnotes and captions between the two halves of a paragraph

Item = Paragraph | Table


def lay_out(pages: list[Page]) -> list[Block]:
    pages = [page for page in pages if page]
    spans = [span for page in pages for rows in page for row in rows for span in row]
    body_size = usual_size(spans)
    spacing = line_spacing(spans) or _SINGLE_SPACING
    items: list[Item] = []
    for page, main in zip(pages, strip_margins([page[0] for page in pages], body_size), strict=True):
        for region in split_columns(main):
            _append(items, list(_region_items(region, spacing)), body_size)
        for sideways in page[1:]:
            items += _region_items(sideways, spacing)
    lines = [line for item in items for line in (item.lines if isinstance(item, Paragraph) else item.rows)]
    body_is_bold = sum(len(span.text) * (1 if span.bold else -1) for span in spans) > 0
    return list(_blocks(items, vocabulary(lines), body_size, body_is_bold))


def figure_pages(blocks: list[Block]) -> set[int]:
    """Those with a table or a caption."""
    figures = (block for block in blocks if block.kind == "table" or CAPTION.match(block.text))
    return {box.page for block in figures for _, box in block.lines}


def _region_items(rows: list[Row], spacing: float) -> Iterator[Item]:
    left, right = min(row[0].left for row in rows), max(row[-1].right for row in rows)
    for _, run in groupby(find_tables(rows), key=type):
        parts = list(run)
        yield from (part for part in parts if isinstance(part, Table))
        if lines := [part for part in parts if isinstance(part, Span)]:
            yield from into_paragraphs(lines, left, right, line_spacing(lines) or spacing)


def _append(items: list[Item], region: list[Item], body_size: float) -> None:
    """Adds a column or page, joining what opens it to the paragraph or table that was cut off."""
    last, first = items[-1] if items else None, region[0]
    if isinstance(last, Table) and isinstance(first, Table) and _same_table(last, first):
        last.rows += first.rows[first.header_rows :]
        del region[0]
    elif opening := _first_body(region[:_MAX_INTERRUPTIONS], body_size):
        cut = _first_body(items[: -_MAX_INTERRUPTIONS - 1 : -1], body_size)
        adjacent = opening is first and isinstance(last, Paragraph)
        if cut and carries_on(cut, opening) and (adjacent or not opening.lines[0].text[0].isupper()):
            cut.lines += opening.lines
            cut.left, cut.right = opening.left, opening.right
            region = [item for item in region if item is not opening]
    items += region


def _first_body(items: list[Item], body_size: float) -> Paragraph | None:
    """Looks past tables, captions, small print and stamps in the margin."""
    paragraphs = [item for item in items if isinstance(item, Paragraph)]
    body = (item for item in paragraphs if item.size > 0.93 * body_size and not _is_aside(item.lines[0]))
    return next(body, paragraphs[0] if paragraphs else None)


def _is_aside(line: Span) -> bool:
    sideways = len(line.text) > 5 and line.box.bottom - line.box.top > 3 * (line.box.right - line.box.left)
    return sideways or bool(CAPTION.match(line.text))


def _same_table(table: Table, rest: Table) -> bool:
    header, repeated = ([row.text for row in part.rows[: part.header_rows]] for part in (table, rest))
    return table.columns == rest.columns and repeated in ([], header)


def _blocks(items: list[Item], words: set[str], body_size: float, body_is_bold: bool) -> Iterator[Block]:
    outline = Outline()
    previous = None
    for item in items:
        if isinstance(item, Table):
            block = _table_block(item)
        else:
            block = paragraph_block(item, words)
            if not _is_aside(item.lines[0]) and (heading := prominence(item, block.text, body_size, body_is_bold)):
                block.kind, block.level = "heading", outline.level(heading, block, previous)
        previous = block
        yield block


def _table_block(table: Table) -> Block:
    offsets = accumulate((len(row.text) + 1 for row in table.rows), initial=0)
    lines = [(offset, row.box) for offset, row in zip(offsets, table.rows, strict=False)]
    text = "\n".join(row.text for row in table.rows)
    return Block(text, "table", header_rows=table.header_rows, page=lines[0][1].page, lines=lines)
