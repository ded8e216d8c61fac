from datetime import UTC, date, datetime
from io import BytesIO

import pytest
from office import compound_file, docx, epub, saved, xlsx, zipped
from openpyxl import load_workbook
from pptx import Presentation
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from retriever.errors import InputError, ReadError
from retriever.ingest import readers
from retriever.ingest.readers import can_read, read, register_converter


def texts(name, data):
    return [block.text for block in read(name, data).blocks]


def paragraph(text, properties=""):
    return f"<p><pPr>{properties}</pPr><r><t>{text}</t></r></p>"


def test_word_keeps_notes_and_text_boxes_and_drops_deleted_text():
    box = f"<txbxContent>{paragraph('Boxed')}</txbxContent>"
    body = f"""<p><r><t>The fee</t><footnoteReference w:id="2"/></r><del><r><delText> was</delText></r></del>
    <ins><r><t> is</t></r></ins><moveFrom><r><t> moved</t></r></moveFrom><r><instrText>PAGEREF</instrText></r>
    <r><rPr><vanish/></rPr><t>hidden</t></r><r><Choice>{box}</Choice><Fallback>{box}</Fallback><t> due.</t></r></p>"""
    data = docx(body, footnotes=f'<footnote w:id="2">{paragraph("In francs.")}</footnote>')
    assert texts("a.docx", data) == ["The fee[1] is due.", "[1] In francs.", "Boxed"]


def test_word_numbers_clauses_and_finds_headings_through_styles():
    level = '<lvl w:ilvl="{}"><start w:val="1"/><numFmt w:val="{}"/><lvlText w:val="{}"/></lvl>'
    levels = level.format(0, "upperRoman", "%1.") + level.format(1, "lowerLetter", "%1(%2)")
    numbering = (
        f'<abstractNum w:abstractNumId="0">{levels}</abstractNum><num w:numId="1"><abstractNumId w:val="0"/></num>'
    )
    styles = """<style w:styleId="A"><pPr><outlineLvl w:val="0"/><numPr><numId w:val="1"/></numPr></pPr></style>
    <style w:styleId="B"><basedOn w:val="A"/></style>"""
    heading, clause = '<pStyle w:val="B"/>', '<numPr><ilvl w:val="1"/><numId w:val="1"/></numPr>'
    body = [("Rent", heading), ("Pay.", clause), ("Aside.", ""), ("Soon.", clause), ("Term", heading), ("Go.", clause)]
    blocks = read("a.docx", docx("".join(paragraph(*one) for one in body), styles=styles, numbering=numbering)).blocks
    assert [block.text for block in blocks] == ["I. Rent", "I(a) Pay.", "Aside.", "I(b) Soon.", "II. Term", "II(a) Go."]
    assert [block.level for block in blocks] == [1, 0, 0, 0, 1, 0]


def test_word_tables_repeat_merged_cells():
    def row(*cells):
        return "<tr>" + "".join(f"<tc>{paragraph(cell) if cell else '<tcPr><vMerge/></tcPr>'}</tc>" for cell in cells)

    table = "<tbl>" + "</tr>".join([row("Port", "Fee"), row("Kiel", "5"), row("", "6")]) + "</tr></tbl>"
    (block,) = read("a.docx", docx(table)).blocks
    assert (block.text, block.header_rows) == ("Port | Fee\nKiel | 5\nKiel | 6", 1)


@pytest.mark.parametrize(
    ("given", "title"), [("Dues 2024", "Dues 2024"), ("Microsoft Word - dues", ""), ("Untitled", ""), ("dues.docx", "")]
)
def test_properties(given, title):
    core = f"<core><title>{given}</title><creator>Port Office</creator><created>2024-03-15T10:00:00Z</created></core>"
    others = {"docProps/core.xml": core, "docProps/app.xml": "<app><Pages>3</Pages></app>"}
    content = read("a.docx", docx(paragraph("Text"), others))
    assert (content.title, content.author, content.pages) == (title, "Port Office", 3)
    assert content.created_at == datetime(2024, 3, 15, 10, tzinfo=UTC)


def test_slides_are_pages_with_their_notes_and_charts():
    deck = Presentation()
    first, second = deck.slides.add_slide(deck.slide_layouts[1]), deck.slides.add_slide(deck.slide_layouts[6])
    first.shapes.title.text, first.placeholders[1].text = "Plan", "Dredge"
    first.notes_slide.notes_text_frame.text = "Say why."
    values = CategoryChartData()
    values.categories = ["Kiel", "Basel"]
    values.add_series("Calls", (12, 7.5))
    second.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, values)
    content = read("a.pptx", saved(deck))
    assert [(block.page, block.text) for block in content.blocks] == [
        (1, "Plan"),
        (1, "Dredge"),
        (1, "Say why."),
        (2, "Slide 2"),
        (2, "| Calls\nKiel | 12\nBasel | 7.5"),
    ]
    assert (content.pages, content.figure_pages, content.title, content.created_at) == (2, [2], "", None)


def test_each_table_of_a_sheet_has_its_own_title_and_header():
    rows = [["2024 dues"], [], ["Port", "Fee", "Due"], ["Kiel", 5.0, date(2024, 3, 1)], [], ["Basel", 6, None], []]
    rows += [["Calls"], ["Ship", "Tons", "Flag"], [], ["Ada", 900, "CH"]]
    assert [(block.text, block.level, block.header_rows) for block in read("a.xlsx", xlsx(Dues=rows)).blocks] == [
        ("Dues", 1, 0),
        ("2024 dues", 2, 0),
        ("Port | Fee | Due\nKiel | 5 | 2024-03-01\nBasel | 6", 0, 1),
        ("Calls", 2, 0),
        ("Ship | Tons | Flag\nAda | 900 | CH", 0, 1),
    ]


def test_cells_read_as_they_are_shown_and_uncalculated_formulas_are_reported():
    book = load_workbook(BytesIO(xlsx(Dues=[[0.07, 815, "=A1*2"]])))
    book.active["A1"].number_format, book.active["B1"].number_format = "0%", "00000"
    content = read("a.xlsx", saved(book))
    assert content.blocks[1].text == "7% | 00815"
    assert "no stored result" in content.problems[0]


def test_odt():
    body = """<tracked-changes><p>gone</p></tracked-changes><h outline-level="2">Dues</h>
    <p>A<note><note-citation>1</note-citation><note-body><p>Note.</p></note-body></note><s/>fee<annotation><p>Why?</p>
    </annotation>.</p><table><table-row><table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell></table-row>
    </table>"""
    meta = '<meta><title>Dues</title><document-statistic page-count="2"/></meta>'
    content = read("a.odt", zipped({"content.xml": f"<content><body>{body}</body></content>", "meta.xml": meta}))
    assert [block.text for block in content.blocks] == ["Dues", "A[1] fee.", "[1] Note.", "a | b"]
    assert (content.title, content.pages, content.blocks[0].level) == ("Dues", 2, 2)


def test_rtf():
    source = rb"""{\rtf1\ansi\ansicpg1252{\info{\title Caf\'e9}{\creatim\yr2024\mo3\dy5\hr9\min7}}
    \pard\outlinelevel0 Dues\par\pard A fee{\footnote In {\b francs}.}{\cf1\deleted  was} is due \u-10179?\u-8704?\par
    \trowd\cellx9\cellx18 a\cell b\par c\cell\row 1\cell 2\cell\row\pard End\par}"""
    content = read("a.rtf", source)
    expected = ["Dues", "A fee is due 😀", "a | b c\n1 | 2", "End", "In francs."]
    assert [block.text for block in content.blocks] == expected
    assert (content.title, content.created_at) == ("Café", datetime(2024, 3, 5, 9, 7, tzinfo=UTC))
    assert content.blocks[0].level == 1


def test_a_book_is_read_in_spine_order():
    content = read("a.epub", epub({"a": "<p>Ebb</p>", "b": "<h1>Flood</h1>"}, ["b", "a", "lost"]))
    assert [block.text for block in content.blocks] == ["Flood", "Ebb"]
    assert (content.title, content.author, content.created_at.year) == ("Tides", "Port Office", 1913)
    assert "lost is missing" in content.problems[0]


REFUSED = {
    "locked.xlsx": (lambda: compound_file({"EncryptedPackage": b"sealed"}), "needs a password"),
    "locked.odt": (lambda: zipped({"META-INF/manifest.xml": "<m><encryption-data/></m>"}), "needs a password"),
    "locked.epub": (
        lambda: epub({"a": ""}, "a", {"META-INF/encryption.xml": '<e><CipherReference URI="book/a.xhtml"/></e>'}),
        "copy protection",
    ),
    "old.docx": (lambda: compound_file({"WordDocument": b"old"}), "Office 97-2003"),
    "bomb.docx": (lambda: zipped({"word/document.xml": bytes(51_000_000)}), "unpacks to 51 MB"),
    "scan.docx": (lambda: docx("<p/>", {"word/media/scan.png": b"x"}), "only pictures"),
    "scan.html": (lambda: b"<img src='scan.png'>", "only pictures"),
    "app.html": (lambda: b"<div></div><script>draw()</script>", "until its scripts run"),
    "deep.json": (lambda: b"[" * 100_000, "nested too deeply"),
    "a.doc": (lambda: b"x", "no reader for .doc files"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_its_cause(name):
    make, cause = REFUSED[name]
    with pytest.raises(ReadError, match=cause):
        read(name, make())


@pytest.mark.parametrize("extension", ["docx", "pptx", "xlsx", "odt", "epub", "rtf", "msg", "eml", "json"])
def test_a_damaged_file_is_a_read_error(extension):
    for data in (b"not that format", xlsx(Dues=[[1]])[:500]):
        with pytest.raises(ReadError):
            read(f"a.{extension}", data)


def test_a_file_without_text_has_no_blocks():
    files = {"a.txt": b" \n", "a.csv": b",,\n", "a.json": b"[]", "a.html": b" ", "a.docx": docx("<p/>"), "a.pptx": b""}
    assert not any(texts(name, data) for name, data in files.items())


def test_a_converter_adds_a_format(monkeypatch):
    monkeypatch.setattr(readers, "_converters", {})
    assert not can_read("a.tex")
    register_converter(".TEX", lambda data: f"# Dues\n\n{data.decode()}")
    assert can_read("folder.v2/a.Tex")
    assert texts("a.tex", b"Pay.") == ["# Dues", "Pay."]
    with pytest.raises(InputError, match="not a file extension"):
        register_converter("tar.gz", bytes.decode)
