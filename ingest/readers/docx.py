"""Word files. The XML is walked here because converters lose the numbers of clauses and the places of footnotes."""

import re
from collections.abc import Iterator

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import one_line, tidy
from retriever.ingest.readers.failures import ONLY_PICTURES
from retriever.ingest.readers.numbering import format_number, raised
from retriever.ingest.readers.package import Element, Package, attribute, find_text, local_name
from retriever.ingest.readers.tables import span, table_blocks

# Deleted and moved-away text, the second copy of each drawing, and formatting.
_SKIPPED = {"del", "moveFrom", "Fallback", "pPr", "rPr", "sdtPr", "rt"}
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_OFF = ("0", "false", "off")
LONGEST_HEADING = 200  # contracts set whole clauses in heading styles to number them


def read_docx(data: bytes) -> Content:
    package = Package(data)
    main = next(link for link in package.xml("_rels/.rels") if link.get("Type").endswith("/officeDocument"))
    document = package.xml(main.get("Target").lstrip("/"))
    reader = _Reader(package)
    content = package.office_content(list(reader.blocks(document)))
    if document.find(".//{*}altChunk") is not None:
        content.problems.append("An embedded document was not read. Open the file in Word and save it again.")
    elif not content.blocks and package.holds("word/media/"):
        raise ReadError(ONLY_PICTURES)
    content.title = content.title or reader.title
    pages = find_text(package.optional_xml("docProps/app.xml"), "Pages")
    content.pages = int(pages) or None if pages.isdecimal() else None
    return content


def _value(element: Element | None, path: str) -> str:
    """The value of the property at a path such as pPr/pStyle."""
    return "" if element is None else attribute(element.find("{*}" + path.replace("/", "/{*}")), "val")


class _Numbering:
    """Counts list items and clauses the way Word does when it draws them."""

    def __init__(self, definitions: Element) -> None:
        self._schemes = {attribute(one, "abstractNumId"): one for one in definitions.findall("{*}abstractNum")}
        self._lists = {attribute(one, "numId"): one for one in definitions.findall("{*}num")}
        self._counts: dict[str, dict[int, int]] = {}
        self._begun: set[tuple[str, int]] = set()

    def next_marker(self, list_id: str, depth: int) -> str:
        instance = self._lists.get(list_id)
        scheme = _value(instance, "abstractNumId")
        if instance is None or scheme not in self._schemes:
            return ""
        definitions = [*self._schemes[scheme].iter("{*}lvl"), *instance.iter("{*}lvl")]
        levels = {int(attribute(level, "ilvl")): level for level in definitions}
        if _value(levels.get(depth), "numFmt") == "bullet":
            return "-"
        starts = {at: int(_value(level, "start") or 0) for at, level in levels.items()}
        counts = {at: count for at, count in self._counts.get(scheme, {}).items() if at <= depth}
        counts[depth] = counts[depth] + 1 if depth in counts else starts.get(depth, 1)
        if (list_id, depth) not in self._begun:
            self._begun.add((list_id, depth))
            for override in instance.findall("{*}lvlOverride"):
                if attribute(override, "ilvl") == str(depth) and (restart := _value(override, "startOverride")):
                    counts[depth] = int(restart)
        self._counts[scheme] = counts = {at: start for at, start in starts.items() if at < depth} | counts
        in_digits = depth in levels and levels[depth].find("{*}isLgl") is not None

        def number(placeholder: re.Match[str]) -> str:
            at = int(placeholder[1]) - 1
            style = _value(levels.get(at), "numFmt")
            return "" if style == "none" else format_number(counts.get(at, 1), "" if in_digits else style)

        return re.sub(r"%(\d)", number, _value(levels.get(depth), "lvlText"))


class _Reader:
    def __init__(self, package: Package) -> None:
        self.title = ""
        styles = package.optional_xml("word/styles.xml").findall("{*}style")
        self._styles = {attribute(style, "styleId"): style for style in styles}
        self._inherited: dict[tuple[str, str], str] = {}
        self._numbering = _Numbering(package.optional_xml("word/numbering.xml"))
        self._notes = {
            (f"{kind}Reference", attribute(note, "id")): note
            for kind in ("footnote", "endnote")
            for note in package.optional_xml(f"word/{kind}s.xml")
        }
        self._notes_seen = 0

    def blocks(self, parent: Element) -> Iterator[Block]:
        for child in parent:
            name = local_name(child)
            if name == "p":
                yield from self._paragraph(child)
            elif name == "tbl":
                yield from self._table(child)
            elif name not in _SKIPPED:
                yield from self.blocks(child)

    def _paragraph(self, paragraph: Element) -> list[Block]:
        asides: list[Block] = []  # its footnotes and text boxes follow it, so that they break no sentence
        text = tidy("".join(self._text(paragraph, asides)))
        style = _value(paragraph, "pPr/pStyle")
        name = _value(self._styles.get(style), "name").lower()
        if name.startswith("toc ") or (not text and paragraph.find("{*}pPr/{*}rPr/{*}del") is not None):
            return asides

        def setting(path: str) -> str:
            return _value(paragraph, path) or self._style_value(style, path)

        marker = self._numbering.next_marker(setting("pPr/numPr/numId"), int(setting("pPr/numPr/ilvl") or 0))
        if not text:
            return asides
        if name == "title":
            self.title = self.title or text
        numbered = re.fullmatch(r"heading (\d)", name)
        level = int(numbered[1]) if numbered else 1 if name == "title" else int(setting("pPr/outlineLvl") or 9) + 1
        text = tidy(f"{marker} {text}")
        if level < 10 and len(text) <= LONGEST_HEADING:
            return [Block(one_line(text), "heading", level=level), *asides]
        return [Block(text, gap="\n" if marker else "\n\n"), *asides]

    def _style_value(self, style: str, path: str) -> str:
        if style and (style, path) not in self._inherited:
            self._inherited[style, path] = ""  # ends a circle of styles based on each other
            own = self._styles.get(style)
            self._inherited[style, path] = _value(own, path) or self._style_value(_value(own, "basedOn"), path)
        return self._inherited.get((style, path), "")

    def _text(self, parent: Element, asides: list[Block]) -> Iterator[str]:
        for child in parent:
            name = local_name(child)
            if name == "t":
                text = child.text or ""
                yield raised(text) if _value(parent, "rPr/vertAlign") == "superscript" else text
            elif name in _CHARACTERS:
                yield _CHARACTERS[name]
            elif name == "txbxContent":
                asides += self.blocks(child)
            elif name.endswith("noteReference") and (key := (name, attribute(child, "id"))) in self._notes:
                self._notes_seen += 1
                mark = f"[{self._notes_seen}]"
                asides.append(Block(" ".join([mark, *(block.text for block in self.blocks(self._notes.pop(key)))])))
                yield mark
            elif name not in _SKIPPED and not (name == "r" and _is_hidden(child)):
                yield from self._text(child, asides)

    def _table(self, table: Element) -> list[Block]:
        rows = [row for row in _own(table, "tr") if row.find("{*}trPr/{*}del") is None]
        cells = [[(cell, list(self.blocks(cell))) for cell in _own(row, "tc")] for row in rows]
        if all(len(row) == 1 for row in cells):  # a frame around text
            return [block for row in cells for _, blocks in row for block in blocks]
        grid: list[list[str]] = []
        for row, row_cells in zip(rows, cells, strict=True):
            texts = [""] * (span(before) if (before := _value(row, "trPr/gridBefore")).strip("0") else 0)
            for cell, blocks in row_cells:
                text = " ".join(block.text for block in blocks)
                merged = cell.find("{*}tcPr/{*}vMerge")
                if merged is not None and attribute(merged, "val") != "restart" and grid:
                    text = text or "".join(grid[-1][len(texts) : len(texts) + 1])
                texts += [text] + [""] * (span(_value(cell, "tcPr/gridSpan")) - 1)
            grid.append(texts)
        return table_blocks(grid, sum(row.find("{*}trPr/{*}tblHeader") is not None for row in rows[:3]) or None)


def _own(parent: Element, name: str) -> Iterator[Element]:
    """A table's rows or a row's cells, also inside content controls, but not those of a nested table."""
    for child in parent:
        if local_name(child) == name:
            yield child
        elif local_name(child) in ("sdt", "sdtContent", "customXml"):
            yield from _own(child, name)


def _is_hidden(run: Element) -> bool:
    vanish = run.find("{*}rPr/{*}vanish")
    return vanish is not None and attribute(vanish, "val") not in _OFF
