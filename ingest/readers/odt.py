"""OpenDocument text files."""

from collections.abc import Iterator

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import one_line, tidy
from retriever.ingest.readers.failures import LOCKED, ONLY_PICTURES
from retriever.ingest.readers.metadata import read_date
from retriever.ingest.readers.package import Element, Package, attribute, find_text, local_name
from retriever.ingest.readers.tables import span, table_blocks

_SKIPPED = {"tracked-changes", "annotation", "table-of-content", "ruby-text", "binary-data"}
_CHARACTERS = {"s": " ", "tab": " ", "line-break": "\n"}


def read_odt(data: bytes) -> Content:
    package = Package(data)
    if package.optional_xml("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise ReadError(LOCKED)
    blocks = list(_blocks(package.xml("content.xml").find("{*}body")))
    if not blocks and package.holds("Pictures/"):
        raise ReadError(ONLY_PICTURES)
    meta = package.optional_xml("meta.xml")
    pages = attribute(meta.find(".//{*}document-statistic"), "page-count")
    return Content(
        blocks,
        title=find_text(meta, "title"),
        author=find_text(meta, "initial-creator") or find_text(meta, "creator"),
        created_at=read_date(find_text(meta, "creation-date")),
        modified_at=read_date(find_text(meta, "date")),
        pages=int(pages) if pages.isdecimal() else None,
    )


def _blocks(parent: Element) -> Iterator[Block]:
    for child in parent:
        name = local_name(child)
        if name in ("p", "h"):
            yield from _paragraph(child)
        elif name == "table":
            yield from table_blocks(_rows(child))
        elif name not in _SKIPPED:
            yield from _blocks(child)


def _paragraph(paragraph: Element) -> Iterator[Block]:
    asides: list[Block] = []  # its footnotes and frames follow it, so that they break no sentence
    if text := tidy("".join(_text(paragraph, asides))):
        if local_name(paragraph) == "h":
            yield Block(one_line(text), "heading", level=int(attribute(paragraph, "outline-level") or 1))
        elif local_name(paragraph.getparent()) == "list-item":
            yield Block(f"- {text}", gap="\n")
        else:
            yield Block(text)
    yield from asides


def _text(parent: Element, asides: list[Block]) -> Iterator[str]:
    yield (parent.text or "").replace("\n", " ")
    for child in parent:
        name = local_name(child)
        if name in _CHARACTERS:
            yield _CHARACTERS[name]
        elif name == "note":
            mark = f"[{find_text(child, 'note-citation')}]"
            asides.append(Block(" ".join([mark, *(block.text for block in _blocks(child))])))
            yield mark
        elif ":drawing:" in str(child.tag):
            asides += _blocks(child)
        elif name not in _SKIPPED:
            yield from _text(child, asides)
        yield (child.tail or "").replace("\n", " ")


def _rows(parent: Element) -> Iterator[list[str]]:
    for child in parent:
        if local_name(child) != "table-row":
            yield from _rows(child)
            continue
        row: list[str] = []
        for cell in child:
            row += [" ".join(block.text for block in _blocks(cell))] * span(attribute(cell, "number-columns-repeated"))
        yield row
