"""Web pages, and the HTML inside books and mail."""

import re
from datetime import datetime

import lxml.html
from bs4.dammit import EncodingDetector
from lxml import etree

from retriever.errors import ReadError
from retriever.ingest.blocks import Block, Content
from retriever.ingest.readers.characters import clean, decode, one_line, tidy
from retriever.ingest.readers.failures import ONLY_PICTURES, TOO_DEEP
from retriever.ingest.readers.html_clutter import drop_navigation, drop_unseen
from retriever.ingest.readers.metadata import read_date, real_title
from retriever.ingest.readers.numbering import format_number, raised
from retriever.ingest.readers.package import Element
from retriever.ingest.readers.tables import span, table_blocks

LONGEST_DATA_CELL = 1500  # a table with a longer cell only lays out the page

_LEVELS = {f"h{level}": level for level in range(1, 7)}
_BLOCK_TAGS = {
    *_LEVELS, "address", "article", "aside", "blockquote", "body", "caption", "center", "dd", "details", "div", "dl",
    "dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "legend", "li", "main", "nav", "ol",
    "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul",
}  # fmt: skip
_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_SPACES = re.compile(r"\s+")


def read_html(data: bytes) -> Content:
    page = parse_html(decode_html(data))
    meta = {
        (tag.get("name") or tag.get("property") or tag.get("itemprop") or "").lower(): tag.get("content", "")
        for tag in page.iter("meta")
    }
    title = real_title(page.findtext("head/title")) or meta.get("og:title", "")
    scripted = page.find(".//script") is not None
    drop_unseen(page)
    body = drop_navigation(page)
    blocks = html_blocks(body)
    if not blocks and body.find(".//img") is not None:
        raise ReadError(ONLY_PICTURES)
    if not blocks and scripted:
        raise ReadError("The page has no text until its scripts run. Open it in a browser and save it from there.")
    return Content(
        blocks,
        title=title or next((block.text for block in blocks if block.level == 1), ""),
        author=meta.get("author") or meta.get("dc.creator", ""),
        created_at=_date(meta, "article:published_time", "datepublished", "dcterms.created", "dc.date", "date"),
        modified_at=_date(meta, "article:modified_time", "datemodified", "dcterms.modified", "last-modified"),
    )


def fragment_blocks(markup: str) -> list[Block]:
    """The blocks of a chapter or a message, which has no navigation to lose."""
    page = parse_html(markup)
    drop_unseen(page)
    return html_blocks(page)


def decode_html(data: bytes) -> str:
    declared = EncodingDetector.find_declared_encoding(data, is_html=True) or ""
    # A label that can be read as ASCII is wrong to say UTF-16.
    return decode(data, "" if declared.startswith(("utf-16", "unicode")) else declared)


def parse_html(markup: str) -> Element:
    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # XHTML closes empty elements in a way that HTML reads as left open, and browsers read on past the end tags.
    markup = re.sub(r"<(title|script|style|textarea|iframe)\b[^<>]*/>|</(?:body|html)\s*>", "", markup, flags=re.I)
    page = etree.fromstring(clean(markup).encode() or b" ", parser)
    if any(error.type_name == "ERR_RESOURCE_LIMIT" for error in parser.error_log):
        raise ReadError(TOO_DEEP)
    return parser.makeelement("html") if page is None else page


def html_blocks(root: Element) -> list[Block]:
    writer = _Writer()
    walk = etree.iterwalk(root, events=("start", "end"))
    for event, element in walk:
        if event == "end":
            writer.close(element)
            writer.write(element.tail if element is not root else "")
        elif element.tag == "pre" or (element.tag == "table" and element is not root and _holds_data(element)):
            writer.flush()
            writer.blocks += _code(element) if element.tag == "pre" else _table(element)
            walk.skip_subtree()
        else:
            writer.open(element)
    writer.flush()
    return writer.blocks


class _Writer:
    """Gathers running text, and ends a block wherever a browser would."""

    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._text: list[str] = []
        self._level = 0
        self._marker = ""
        self._numbers: dict[Element, int] = {}

    def open(self, element: Element) -> None:
        if element.tag in _BLOCK_TAGS:
            self.flush()
            self._level = _LEVELS.get(element.tag, self._level)
        if element.tag == "li":
            self._marker = self._list_marker(element)
        elif element.tag == "br":
            self._text.append("\n")
        self.write(raised(element.text or "") if element.tag == "sup" else element.text)

    def close(self, element: Element) -> None:
        if element.tag in _BLOCK_TAGS:
            self.flush()
        if element.tag in _LEVELS:
            self._level = 0
        elif element.tag == "li":
            self._marker = ""

    def write(self, text: str | None) -> None:
        if text:
            self._text.append(_SPACES.sub(" ", text))

    def flush(self) -> None:
        text, self._text = "".join(self._text), []
        if self._level:
            if heading := one_line(text).rstrip("¶ "):
                self.blocks.append(Block(heading, "heading", level=self._level))
            return
        for paragraph in filter(None, map(tidy, re.split(r"\n\s*\n", text))):
            self.blocks.append(Block(self._marker + paragraph, gap="\n" if self._marker else "\n\n"))
            self._marker = ""

    def _list_marker(self, item: Element) -> str:
        items = item.getparent()
        if items.tag != "ol":
            return "- "
        given = item.get("value") or ("" if items in self._numbers else items.get("start", ""))
        self._numbers[items] = int(given) if given.isdecimal() else self._numbers.get(items, 0) + 1
        return format_number(self._numbers[items], _LIST_STYLES.get(items.get("type"), "")) + ". "


def _code(element: Element) -> list[Block]:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    text = clean(element.text_content()).strip()
    return [Block(text, "code")] if text else []


def _holds_data(table: Element) -> bool:
    if table.get("role") == "presentation" or next(table.iterdescendants("table", "h1", "h2"), None) is not None:
        return False
    rows = [_cells(row) for row in table.iter("tr")]
    sizes = [len(cell.text_content().strip()) for row in rows for cell in row]
    whole = sum(len("".join(cell.text_content().split())) for row in [*rows, table.findall("caption")] for cell in row)
    stray_text = whole < len("".join(table.text_content().split()))
    marked = table.find(".//th") is not None
    return any(len(row) > 1 for row in rows) and not stray_text and (marked or max(sizes) <= LONGEST_DATA_CELL)


def _table(table: Element) -> list[Block]:
    rows: list[list[str]] = []
    header_rows = 0
    hanging: dict[int, tuple[str, int]] = {}  # by column: a cell that spans rows, and the row where it is over
    for row in table.iter("tr"):
        texts: list[str] = []
        for cell in [*_cells(row), None]:
            while hanging.get(len(texts), ("", 0))[1] > len(rows):
                texts.append(hanging[len(texts)][0])
            if cell is not None:
                text = " ".join(block.text for block in html_blocks(cell))
                for part in [text] + [""] * (span(cell.get("colspan")) - 1):
                    hanging[len(texts)] = (part, len(rows) + span(cell.get("rowspan")))
                    texts.append(part)
        names = row.getparent().tag == "thead" or not any(td.text_content().strip() for td in row.findall("td"))
        header_rows += names and any(texts) and header_rows == sum(map(any, rows[:5]))
        rows.append(texts)
    captions = [block for caption in table.findall("caption") for block in html_blocks(caption)]
    return captions + table_blocks(rows, header_rows if header_rows or table.find(".//th") is not None else None)


def _cells(row: Element) -> list[Element]:
    return list(row.iterchildren("td", "th"))


def _date(meta: dict[str, str], *names: str) -> datetime | None:
    return next(filter(None, (read_date(meta.get(name)) for name in names)), None)
