import io
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pdfs import BOLD, CHINESE, Text, lines, make_pdf, prose, scan, table
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.pdfgen.canvas import Canvas

from retriever.errors import ReadError
from retriever.ingest.readers import ocr
from retriever.ingest.readers.pdf import read_pdf
from retriever.ingest.readers.pdf_bidi import logical_text
from retriever.ingest.readers.pdf_file import open_pdf
from retriever.search.render import render_page

HARBOUR = (
    "The harbour was dredged twice during the winter, and the larger ferries could then berth at any state of the "
    "tide without waiting outside the wall for the pilot to come and fetch them in."
)
ORCHARD = (
    "An orchard on the northern slope gave less fruit than expected, because a late frost took most of the blossom "
    "before the bees had begun to work among the older trees near the lane."
)


def texts(*pages, **options):
    return [block.text for block in read_pdf(make_pdf(*pages, **options)).blocks]


def test_lines_join_into_paragraphs():
    assert texts(f"{HARBOUR}\n\n{ORCHARD}") == [HARBOUR, ORCHARD]


def test_an_indent_or_a_bullet_starts_a_paragraph():
    page = [*lines(["The first paragraph runs on for a", "second line and fills that one too."])]
    page += [Text("Another begins further in and", 90, 144), Text("ends here:", 72, 156)]
    page += [Text("•", 72, 168), Text("one point", 100, 168), Text("•", 72, 180), Text("two points", 100, 180)]
    assert texts(page)[1:] == ["Another begins further in and ends here:", "• one point", "• two points"]


@pytest.mark.parametrize("stored_by_row", [False, True])
def test_columns_are_read_in_turn(stored_by_row):
    columns = prose(HARBOUR, characters=42) + prose(ORCHARD, x=320, characters=42)
    page = [Text("Notes from the island and the farms around it, gathered in spring", y=90, size=14)]
    page += sorted(columns, key=lambda text: text.y) if stored_by_row else columns
    assert texts(page)[1:] == [HARBOUR, ORCHARD]


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        (["a very ef-", "ficient engine"], "a very efficient engine"),
        (["long-term and long-", "term debt"], "long-term and long-term debt"),
        (["the Anglo-", "Saxon coast"], "the Anglo-Saxon coast"),
        (["both short-", "and long loans"], "both short- and long loans"),
        (["from 2019-", "2021 only"], "from 2019-2021 only"),
    ],
)
def test_hyphens_at_line_ends(printed, expected):
    assert texts(lines(printed)) == [expected]


def test_chinese_lines_join_without_a_space():
    assert texts(lines(["港口在冬季疏浚了两次，大型渡", "轮可以随时靠岸。"], font=CHINESE)) == [
        "港口在冬季疏浚了两次，大型渡轮可以随时靠岸。"
    ]


@pytest.mark.parametrize(
    ("from_left", "expected"),
    [
        ([*"םלוע םולש"], "שלום עולם"),
        ([*"ףד PDF 12.5 ץבוק"], "קובץ PDF 12.5 דף"),
        (["م", "ال", "س"], "سلام"),  # a ligature, as pdfium hands it over
    ],
)
def test_right_to_left_text_comes_in_typed_order(from_left, expected):
    glyphs = [(letter, 5 * at, 5 * at + 5) for at, glyph in enumerate(from_left) for letter in glyph if letter != " "]
    assert logical_text(glyphs, 10, leftwards=True) == expected


def test_headings_nest_by_their_type():
    page = [Text("Island report", y=100, size=18), Text("1 Transport", y=130, font=BOLD)]
    page += [Text("1.1 Ferries", y=155, font=BOLD), *prose(HARBOUR, y=180)]
    page += [Text("2 Farming", y=230, font=BOLD), *prose(ORCHARD, y=255)]
    assert [block.level for block in read_pdf(make_pdf(page)).blocks] == [1, 2, 3, 0, 2, 0]


def test_margins_are_dropped_and_a_paragraph_crosses_the_page():
    def framed(number, body):
        return [Text("Island Gazette", y=40), *body, Text(f"Spring issue, page {number}", y=760)]

    printed = prose(HARBOUR, characters=60)
    pages = framed(7, printed[:2]), framed(8, lines([line.text for line in printed[2:]])), framed(9, prose(ORCHARD))
    first, second = read_pdf(make_pdf(*pages)).blocks
    assert (first.text, second.text, second.page) == (HARBOUR, ORCHARD, 3)
    assert [box.page for _, box in first.lines] == [1, 1, 2, 2]
    assert first.text[first.lines[2][0] :].startswith(printed[2].text)


def test_body_text_that_repeats_is_kept():
    assert texts(*[prose(HARBOUR, y=60)] * 4) == [HARBOUR] * 4


def test_a_statement_comes_out_as_rows_under_its_heading():
    page = [Text("BALANCE SHEETS", 260, 80, font=BOLD), Text("(in millions)", 275, 92, font=BOLD)]
    page += table([["", "2031", "2030"], ["Assets"], ["Cash", "1,204", "(87"], ["Boats, net of wear and"]])
    page += table([["tear", "", "15"]], y=174) + prose(HARBOUR, y=210)
    page += [Text("$", 300, 148), Text("$", 390, 148), Text(")", 459, 148)]
    content = read_pdf(make_pdf(page))
    heading, units, rows, after = content.blocks
    assert (heading.kind, units.kind, rows.kind, after.text) == ("heading", "text", "table", HARBOUR)
    assert rows.text == "| 2031 | 2030\nAssets\nCash | $1,204 | $(87)\nBoats, net of wear and tear | | 15"
    assert (rows.header_rows, content.figure_pages) == (1, [1])


def test_a_table_stored_by_column_goes_on_over_the_page():
    rows = [["Port", "Calls"], ["Oban", "12"], ["Wick", "7"], ["Ayr", "31"], ["Leith", "40"]]
    pages = [sorted(table(part), key=lambda text: text.x) for part in (rows[:3], rows[3:])]
    assert texts(*pages) == ["\n".join(map(" | ".join, rows))]


def test_wrapped_cells_stay_in_their_row():
    page = [Text("Flooding"), *lines(["Raise the wall along the quay and", "clear the drains each autumn"], 250)]
    page += [Text("Fire", y=150), *lines(["Keep the fuel store locked and", "test the pumps every month"], 250, 150)]
    assert texts(page) == [
        "Flooding | Raise the wall along the quay and clear the drains each autumn\n"
        "Fire | Keep the fuel store locked and test the pumps every month"
    ]


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_enclose_the_ink_however_the_page_is_turned(rotation, turn):
    data = make_pdf(prose(HARBOUR, x=150, y=200, characters=50), rotation=rotation, turn=turn)
    (block,) = read_pdf(data).blocks
    ink = np.asarray(Image.open(io.BytesIO(render_page("a.pdf", data, 1))).convert("L")) < 128
    places = np.argwhere(ink)[:, ::-1] / ink.shape[::-1]
    boxes = np.array([box[1:] for _, box in block.lines])
    assert block.text == HARBOUR
    assert boxes[:, :2].min(axis=0) == pytest.approx(places.min(axis=0), abs=0.01)
    assert boxes[:, 2:].max(axis=0) == pytest.approx(places.max(axis=0), abs=0.01)


WORDS = st.sampled_from(["Quay", "tide and time wait for none", "1,204", "$", ")", "2031", "TOTAL", "•", "end.", "(a)"])
SCATTERED = st.tuples(WORDS, st.integers(40, 450), st.integers(120, 260), st.sampled_from([6, 10, 16])).map(
    lambda fields: Text(*fields)
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(SCATTERED, min_size=1, max_size=40, unique_by=lambda text: (text.x // 40, text.y // 8)))
def test_no_layout_loses_text_or_misplaces_a_line(page):
    data = make_pdf(page)
    blocks = read_pdf(data).blocks
    with open_pdf(data) as document:
        printed = document[0].get_textpage().get_text_range()
    assert Counter("".join("".join(block.text for block in blocks).replace("|", "").split())) == Counter(
        "".join(printed.split())
    )
    for block in blocks:
        offsets = [offset for offset, _ in block.lines]
        assert offsets == sorted(set(offsets)) and offsets[0] == 0 and offsets[-1] < len(block.text)


def test_what_was_typed_into_a_form_is_read():
    file = io.BytesIO()
    canvas = Canvas(file)
    canvas.drawString(72, 700, "Vessel:")
    canvas.acroForm.textfield(name="vessel", value="Northern Star", x=130, y=694, height=20)
    canvas.save()
    assert [block.text for block in read_pdf(file.getvalue()).blocks] == ["Vessel: Northern Star"]


@pytest.mark.parametrize("junk", ["0000123456-31-000007", "Microsoft Word - draft", "report.docx", "scan_0042"])
def test_a_junk_title_is_left_out(junk):
    assert read_pdf(make_pdf(HARBOUR, title=junk)).title == ""


def test_metadata():
    content = read_pdf(make_pdf(HARBOUR, [], title="Île report", author="Harbour office"))
    assert (content.title, content.author, content.pages) == ("Île report", "Harbour office", 2)
    assert content.created_at == content.modified_at == datetime(2000, 1, 1, tzinfo=UTC)


def test_an_owner_password_does_not_lock_the_file():
    assert texts(HARBOUR, encrypt=StandardEncryption("", "owner", canCopy=0)) == [HARBOUR]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (make_pdf(HARBOUR, encrypt="secret"), "password"),
        (make_pdf(HARBOUR)[:300], "damaged"),
        (b"", "damaged"),
        (make_pdf([]), "blank"),
    ],
    ids=["locked", "cut short", "empty", "blank"],
)
def test_an_unreadable_file_names_the_cause(data, cause):
    with pytest.raises(ReadError, match=cause):
        read_pdf(data)


def test_without_ocr_a_scan_is_reported_and_a_blank_page_is_not(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    (problem,) = read_pdf(make_pdf(HARBOUR, [], scan(ORCHARD))).problems
    assert "page 3." in problem and "[ocr]" in problem
    with pytest.raises(ReadError, match=r"\[ocr\]"):
        read_pdf(make_pdf(scan(ORCHARD)))


def test_threads_read_and_render_at_once():
    data = make_pdf(HARBOUR, ORCHARD)

    def work(_):
        return read_pdf(data), render_page("a.pdf", data, 2)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(12))) == [work(0)] * 12
