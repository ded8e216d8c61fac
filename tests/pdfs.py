"""Makes PDFs and scans for tests. A page is a list of `Text`, a string to wrap, or a picture that fills it."""

import io
import textwrap
from typing import NamedTuple

from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase.cidfonts import UnicodeCIDFont
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

from retriever.search.render import render_page

WIDTH, HEIGHT = 612, 792
BOLD = "Helvetica-Bold"
CHINESE = "STSong-Light"
registerFont(UnicodeCIDFont(CHINESE))


class Text(NamedTuple):
    text: str
    x: float = 72
    y: float = 120  # of the baseline, from the top
    size: float = 10
    font: str = "Helvetica"
    ends_at_x: bool = False


def lines(texts, x=72, y=120, **style):
    return [Text(text, x, y + 12 * number, **style) for number, text in enumerate(texts)]


def prose(text, x=72, y=120, characters=95):
    """Wrapped, with an empty line between paragraphs."""
    wrapped = [line for paragraph in text.split("\n\n") for line in [*textwrap.wrap(paragraph, characters), ""]]
    return lines(wrapped, x, y)


def table(rows, y=120, columns=(72, 360, 450, 540)):
    """Labels on the left, and the other cells ending at their columns."""
    return [
        Text(cell, x, y + 14 * number, ends_at_x=x != columns[0])
        for number, row in enumerate(rows)
        for cell, x in zip(row, columns, strict=False)
    ]


def make_pdf(*pages, title="", author="", rotation=0, turn=0, encrypt=None):
    """`rotation` is the page's own; `turn` draws its text that many degrees anticlockwise."""
    file = io.BytesIO()
    canvas = Canvas(file, (WIDTH, HEIGHT), invariant=True, encrypt=encrypt)
    canvas.setTitle(title)
    canvas.setAuthor(author)
    for page in pages:
        canvas.setPageRotation(rotation)
        canvas.setPageSize((HEIGHT, WIDTH) if rotation % 180 else (WIDTH, HEIGHT))  # reportlab swaps them back
        canvas.translate(WIDTH / 2, HEIGHT / 2)
        canvas.rotate(turn)
        canvas.translate(-WIDTH / 2, -HEIGHT / 2)
        if isinstance(page, Image.Image):
            canvas.drawImage(ImageReader(page), 0, 0, WIDTH, HEIGHT)
        else:
            for text in prose(page) if isinstance(page, str) else page:
                canvas.setFont(text.font, text.size)
                (canvas.drawRightString if text.ends_at_x else canvas.drawString)(text.x, HEIGHT - text.y, text.text)
        canvas.showPage()
    canvas.save()
    return file.getvalue()


def scan(page):
    return Image.open(io.BytesIO(render_page("page.pdf", make_pdf(page), 1)))


def image_file(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()
