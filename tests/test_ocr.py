import pytest
from pdfs import image_file, make_pdf, scan, table
from PIL import Image

from retriever.errors import ReadError
from retriever.ingest.readers import ocr
from retriever.ingest.readers.image import read_image
from retriever.ingest.readers.pdf import read_pdf

NOTICE = (
    "The ferry leaves the north pier at noon on weekdays, and passengers with bicycles should come to the gate "
    "half an hour before it sails."
)


def test_without_the_extra_an_image_is_refused(monkeypatch):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    with pytest.raises(ReadError, match=r"\[ocr\]"):
        read_image(image_file(scan(NOTICE)))


def test_a_damaged_image_is_refused():
    with pytest.raises(ReadError, match="damaged"):
        read_image(b"not a picture")


@pytest.mark.extras
def test_a_scanned_page_is_read_among_the_others():
    content = read_pdf(make_pdf("Typed text.", scan(NOTICE)))
    assert [(block.page, block.text) for block in content.blocks] == [(1, "Typed text."), (2, NOTICE)]
    assert content.problems == []


@pytest.mark.extras
@pytest.mark.parametrize(("degrees", "edge", "place"), [(90, "left", 0.14), (180, "bottom", 0.86)])
def test_a_turned_scan_is_read_and_boxed_as_displayed(degrees, edge, place):
    (block,) = read_image(image_file(scan(NOTICE).rotate(degrees, expand=True, fillcolor="white"))).blocks
    assert block.text == NOTICE
    assert getattr(block.lines[0][1], edge) == pytest.approx(place, abs=0.03)


@pytest.mark.extras
def test_every_page_of_a_tiff_is_read():
    fares = scan(table([["Fare", "Single", "Return"], ["Adult", "14", "25"], ["Child", "10", "18"]]))
    content = read_image(image_file(scan(NOTICE), "TIFF", save_all=True, append_images=[fares]))
    assert [block.text for block in content.blocks] == [
        NOTICE,
        "Fare | Single | Return\nAdult | 14 | 25\nChild | 10 | 18",
    ]


@pytest.mark.extras
def test_a_picture_without_text_is_refused():
    with pytest.raises(ReadError, match="no text"):
        read_image(image_file(Image.new("RGB", (300, 200), "teal")))


@pytest.mark.extras
def test_the_rows_of_a_skewed_table_do_not_slip():
    rows = [["Adult", "14", "25"], ["Senior", "10", "18"], ["Dog", "32", "46"]]
    picture = scan(table(rows)).rotate(2, Image.Resampling.BICUBIC, fillcolor="white")
    assert [block.text for block in read_image(image_file(picture)).blocks] == ["\n".join(map(" | ".join, rows))]


@pytest.mark.extras
def test_a_long_screenshot_is_not_shrunk_past_reading():
    strip = Image.new("RGB", (1082, 6000), "white")
    strip.paste(scan(NOTICE), (0, 4600))
    (block,) = read_image(image_file(strip)).blocks
    assert (block.text, block.lines[0][1].top) == (NOTICE, pytest.approx(0.8, abs=0.01))
