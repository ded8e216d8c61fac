"""PowerPoint files. A slide is a page."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from typing import Any

from pptx import Presentation

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import one_line, tidy
from retriever.ingest.readers.failures import ONLY_PICTURES
from retriever.ingest.readers.package import Element, Package, attribute, find_text, local_name, parse_xml
from retriever.ingest.readers.tables import table_blocks, value_text

_FURNITURE = {"FOOTER", "HEADER", "SLIDE_NUMBER", "DATE"}


def read_pptx(data: bytes) -> Content:
    content = Package(data).office_content([])
    slides = Presentation(BytesIO(data)).slides
    content.pages = len(slides)
    for page, slide in enumerate(slides, 1):
        blocks = _slide_blocks(slide, page)
        content.blocks += blocks
        if slide.element.xpath(".//p:pic | .//p:graphicFrame"):
            content.figure_pages.append(page)
            if not blocks:
                content.problems.append(f"Slide {page} holds only pictures, which were not read.")
    if content.figure_pages and not content.blocks:
        raise ReadError(ONLY_PICTURES)
    return content


def _slide_blocks(slide: Any, page: int) -> list[Block]:
    title = slide.shapes.title
    blocks = list(_shape_blocks(shape for shape in slide.shapes if shape != title))
    if slide.has_notes_slide and (notes := slide.notes_slide.notes_text_frame) is not None:
        blocks += _paragraphs(notes)
    heading = one_line(title.text) if title is not None and title.has_text_frame else ""
    if heading or blocks:  # without a heading of its own, its text would stand under the slide before
        blocks.insert(0, Block(heading or f"Slide {page}", "heading", level=1))
    return [replace(block, page=page) for block in blocks]


def _shape_blocks(shapes: Iterable[Any]) -> Iterator[Block]:
    for shape in sorted(shapes, key=lambda shape: (shape.top or 0, shape.left or 0)):
        if shape.is_placeholder and shape.placeholder_format.type.name in _FURNITURE:
            continue
        if hasattr(shape, "shapes"):
            yield from _shape_blocks(shape.shapes)
        elif shape.has_text_frame:
            yield from _paragraphs(shape.text_frame)
        elif getattr(shape, "has_table", False):
            yield from table_blocks([cell.text for cell in row.cells] for row in shape.table.rows)
        elif getattr(shape, "has_chart", False):
            yield from _chart(parse_xml(shape.chart_part.blob))
        elif diagram := attribute(shape.element.find(".//{*}relIds"), "dm"):  # SmartArt
            yield from _drawn_text(parse_xml(shape.part.related_part(diagram).blob))


def _paragraphs(frame: Any) -> Iterator[Block]:
    texts = filter(None, (tidy(paragraph.text) for paragraph in frame.paragraphs))
    return (Block(text, gap="\n" if index else "\n\n") for index, text in enumerate(texts))


def _drawn_text(root: Element) -> Iterator[Block]:
    for paragraph in root.iter("{*}p"):
        if text := one_line("".join(run.text or " " for run in paragraph.iter("{*}t", "{*}br"))):
            yield Block(text)


def _chart(chart: Element) -> Iterator[Block]:
    """Its titles, and its values as a table with a column for each series."""
    yield from _drawn_text(chart)
    tables: dict[tuple[tuple[str, str], ...], list[tuple[str, dict[str, str]]]] = {}  # by their categories
    for series in chart.iter("{*}ser"):
        parts = {local_name(part): part for part in series}
        name = find_text(parts["tx"], "v") if "tx" in parts else ""
        categories = _points(parts.get("cat", parts.get("xVal")))
        values = _points(parts.get("val", parts.get("yVal")))
        tables.setdefault(tuple((categories or dict.fromkeys(values, "")).items()), []).append((name, values))
    for points, columns in tables.items():
        rows = [[category, *(values.get(index, "") for _, values in columns)] for index, category in points]
        yield from table_blocks([["", *(name for name, _ in columns)], *rows])


def _points(cache: Element | None) -> dict[str, str]:
    points: dict[str, str] = {}
    for point in () if cache is None else cache.iter("{*}pt"):
        text = find_text(point, "v")
        numeric = local_name(point.getparent()).startswith("num") and text.lstrip("-").replace(".", "", 1).isdecimal()
        points.setdefault(point.get("idx"), value_text(float(text)) if numeric else text)
    return points
