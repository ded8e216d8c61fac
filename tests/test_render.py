import io

import pytest
from pdfs import image_file, make_pdf
from PIL import Image
from reportlab.pdfgen.canvas import Canvas

from retriever.errors import InputError, NotFoundError, ReadError
from retriever.ingest.readers import has_page_images
from retriever.search.render import render_page


def rendered(name, data, page=1):
    return Image.open(io.BytesIO(render_page(name, data, page)), formats=["PNG"])


@pytest.mark.parametrize("size", [(612, 792), (14400, 14400), (14400, 3), (20, 10)])
def test_a_page_of_any_size_is_1400_pixels_long(size):
    file = io.BytesIO()
    canvas = Canvas(file, size)
    canvas.showPage()
    canvas.save()
    assert max(rendered("a.PDF", file.getvalue()).size) == 1400


def test_each_frame_of_a_tiff_is_a_page():
    frames = [Image.new("RGB", (2800, 100), colour) for colour in ("red", "blue")]
    picture = rendered("a.tif", image_file(frames[0], "TIFF", save_all=True, append_images=frames[1:]), 2)
    assert (picture.size, picture.getpixel((0, 0))) == ((1400, 50), (0, 0, 255))


@pytest.mark.parametrize(("mode", "value", "shown"), [("RGBA", (0, 0, 0, 0), 255), ("I;16", 0x8000, 128), ("1", 0, 0)])
def test_colours_are_as_a_viewer_shows_them(mode, value, shown):
    assert rendered("a.png", image_file(Image.new(mode, (4, 4), value))).getpixel((0, 0)) == (shown,) * 3


def test_a_photo_is_turned_upright():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert rendered("a.jpg", image_file(Image.new("RGB", (40, 20)), "JPEG", exif=exif)).size == (20, 40)


@pytest.mark.parametrize(
    ("name", "page", "error"),
    [("a.pdf", 0, NotFoundError), ("a.pdf", 2, NotFoundError), ("a.png", 1, ReadError), ("a.docx", 1, InputError)],
)
def test_what_cannot_be_shown_is_refused(name, page, error):
    assert has_page_images(name) == (error is not InputError)
    with pytest.raises(error):
        render_page(name, make_pdf("One page."), page)
