"""Reads a picture of text by OCR. Each frame of a TIFF is a page."""

import io
from collections.abc import Iterator
from contextlib import contextmanager

from PIL import Image, ImageOps

from retriever.errors import ReadError, missing_extra
from retriever.ingest.blocks import Content
from retriever.ingest.readers import ocr
from retriever.ingest.readers.pdf_layout import lay_out

_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP")  # others, such as EPS, would start outside programs


def read_image(data: bytes) -> Content:
    with open_image(data) as image:
        numbers = range(1, page_count(image) + 1)
    if not ocr.is_installed():
        raise ReadError(missing_extra("Reading an image", "ocr"))
    pages = []
    for number in numbers:
        with open_image(data) as image:
            is_strip = image.height > 2 * image.width  # a receipt, or a screenshot of a whole web page
            picture = draw_frame(image, number, ocr.LONG_SIDE * (image.height // image.width if is_strip else 1))
        pages.append(ocr.recognise(picture, number))
    if not (blocks := lay_out(pages)):
        raise ReadError("OCR found no text in the image.")
    return Content(blocks, pages=len(numbers), figure_pages=list(numbers))


@contextmanager
def open_image(data: bytes) -> Iterator[Image.Image]:
    """Pillow decodes lazily, so damage may show at any point while the image is open."""
    try:
        with Image.open(io.BytesIO(data), formats=_FORMATS) as image:
            yield image
    except Image.DecompressionBombError as error:
        raise ReadError("The image has more than 178 million pixels. Scale it down.") from error
    except (OSError, SyntaxError, ValueError, TypeError, EOFError) as error:
        raise ReadError("The file is damaged or is not an image. Download or export it again.") from error


def page_count(image: Image.Image) -> int:
    return getattr(image, "n_frames", 1) if image.format == "TIFF" else 1  # other formats' frames are animation


def draw_frame(image: Image.Image, number: int, long_side: int) -> Image.Image:
    """A page as displayed: upright, in RGB, on white, and at most `long_side` pixels wide or high."""
    image.seek(number - 1)
    frame = ImageOps.exif_transpose(image)
    if frame.mode.startswith("I"):  # 16 bits of grey, which converting would clip to white
        frame = frame.convert("I").point(lambda value: value / 256)
    frame = frame.convert("RGBA" if frame.has_transparency_data else "RGB")
    frame.thumbnail((long_side, long_side))
    return Image.alpha_composite(Image.new("RGBA", frame.size, "white"), frame.convert("RGBA")).convert("RGB")
