"""A page's text layer as rows of spans. Work for each character is left to pdfium and numpy, for speed."""

import ctypes
import math
import re
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from retriever.ingest.blocks import Box
from retriever.ingest.readers.pdf_bidi import RIGHT_TO_LEFT, logical_text, reads_leftwards
from retriever.ingest.readers.pdf_spans import Page, Span, into_rows

_WIDE_GAP = 0.7  # of a character's height: more than a space between words
_SLANTED = 4  # a direction besides the four quarter turns, as of a watermark
_LINE_END_HYPHEN = 2  # pdfium's code for it
_SPACES = [9, 10, 13, 32, 0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000]
_BOLD = re.compile(rb"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx", re.IGNORECASE)
_ITALIC = re.compile(rb"ital|oblique|-it\b|cmti|sfti", re.IGNORECASE)
_PRESENTATION_FORMS = re.compile("[\ufb00-\ufdff\ufe70-\ufefc\u2f00-\u2fdf]+")
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff\ufffe\uffff]|\xad(?!$)")
_SYMBOL_FONT_BULLET = re.compile("^[\uf000-\uf0ff](?= |$)")
_ACCENTS = {"´": "\u0301", "¨": "\u0308", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˘": "\u0306", "`": "\u0300"}

# pypdfium2's own binding needs a new Python object for each box. This one writes straight into an array.
_write_box = ctypes.cast(
    raw.FPDFText_GetLooseCharBox, ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)
)


class _Characters(NamedTuple):
    """The visible characters of a page, as parallel arrays."""

    indexes: NDArray  # pdfium's own
    codes: NDArray
    boxes: NDArray  # left, top, right, bottom, with y running down
    after_space: NDArray
    after_break: NDArray

    def where(self, chosen: NDArray) -> "_Characters":
        return _Characters(*(values[chosen] for values in self))


class _Style(NamedTuple):
    size: float
    x: float
    y: float
    bold: bool
    italic: bool


def read_text_layer(page: pdfium.PdfPage, number: int) -> Page:
    """Empty if the page has no text, or only codes that its fonts do not map to letters."""
    with closing(page.get_textpage()) as text:
        characters = _characters(text)
        if not len(characters.codes) or _is_garbled(text, characters):
            return []
        turns = _turns(text, characters)
        directions = sorted(set(turns.tolist()), key=lambda turn: -np.count_nonzero(turns == turn))
        layers = (_spans(page, number, text, characters.where(turns == turn), turn % _SLANTED) for turn in directions)
        return [rows for spans in layers if (rows := into_rows(spans))]


def _characters(text: pdfium.PdfTextPage) -> _Characters:
    count = text.count_chars()
    codes = np.fromiter(map(raw.FPDFText_GetUnicode, repeat(text.raw), range(count)), np.uint32, count)
    boxes = np.zeros((count, 4), np.float32)
    places = range(boxes.ctypes.data, boxes.ctypes.data + boxes.nbytes, 4 * boxes.itemsize)
    list(map(_write_box, repeat(ctypes.addressof(text.raw.contents)), range(count), places))
    codes[codes == _LINE_END_HYPHEN] = ord("-")
    blank = np.isin(codes, _SPACES)
    after_break = np.roll(codes == ord("\n"), 1)
    after_space = np.roll(blank, 1) & (~after_break | np.roll(blank, 3))
    return _Characters(np.arange(count), codes, boxes * [1, -1, 1, -1], after_space, after_break).where(~blank)


def _is_garbled(text: pdfium.PdfTextPage, characters: _Characters) -> bool:
    sample = characters.where(np.linspace(0, len(characters.codes) - 1, 50, dtype=int))
    unmapped = np.array([raw.FPDFText_HasUnicodeMapError(text, index) == 1 for index in sample.indexes.tolist()])
    # Unmapped codes are often plain ASCII all the same. Glyph numbers give themselves away by control codes.
    if unmapped.mean() > 0.5 and (characters.codes < 32).mean() > 0.03:
        return True
    return bool(((sample.codes < 32) | ((sample.codes >= 0xE000) & (sample.codes < 0xF900))).mean() > 0.5)


def _turns(text: pdfium.PdfTextPage, characters: _Characters) -> NDArray:
    """How many quarter turns clockwise each character is written at. One look for each word is enough."""
    starts_word = characters.after_space | characters.after_break
    starts_word[0] = True
    starts_word[1:] |= np.abs(np.diff(characters.boxes[:, :2], axis=0)).max(axis=1) > 30
    angles = map(raw.FPDFText_GetCharAngle, repeat(text.raw), characters.indexes[starts_word].tolist())
    quarters = np.fromiter(angles, float) / (math.pi / 2)
    turns = np.where(np.abs(quarters - quarters.round()) > 0.28, _SLANTED, quarters.round() % 4).astype(int)
    return turns[starts_word.cumsum() - 1]


def _turned(boxes: NDArray, quarters: int) -> NDArray:
    """Rotates boxes anticlockwise about the origin."""
    for _ in range(quarters % 4):
        boxes = boxes[:, [1, 2, 3, 0]] * [1, -1, 1, -1]
    return boxes


def _spans(
    page: pdfium.PdfPage, number: int, text: pdfium.PdfTextPage, characters: _Characters, turn: int
) -> Iterator[Span]:
    upright = _turned(characters.boxes, turn)
    letters = "".join(map(chr, np.minimum(characters.codes, 0x10FFFF).tolist()))
    has_right_to_left = bool(RIGHT_TO_LEFT.search(letters))
    leftwards = has_right_to_left and reads_leftwards(letters)
    starts, spaced = _cut(characters, upright, has_right_to_left)
    ends = [*starts[1:], len(letters)]
    strings = _strings(characters.codes, upright, starts, spaced)
    extents = _extents(upright, starts).tolist()
    boxes = _displayed(page, _extents(characters.boxes, starts)).tolist()
    indexes = characters.indexes.tolist()
    for start, end, string, (left, top, right, bottom), box in zip(starts, ends, strings, extents, boxes, strict=True):
        samples = {start, (start + end) // 2, end - 1 - (end - start) // 8} if end - start > 8 else {start}
        styles = [_style(text, indexes[sample]) for sample in sorted(samples)]
        size, x, y, _, _ = max(styles, key=lambda style: style.size)
        if not 0.2 * (bottom - top) < size < 2 * (bottom - top):  # bitmap fonts state no true size
            size = max(bottom - top, 1)
        if has_right_to_left and RIGHT_TO_LEFT.search(string):
            glyphs = zip(letters[start:end], *upright[start:end, [0, 2]].T.tolist(), strict=True)
            string = logical_text(list(glyphs), size, leftwards)
        if string := _clean(string):
            left, right = (-right, -left) if leftwards else (left, right)
            bold, italic = all(style.bold for style in styles), all(style.italic for style in styles)
            baseline = (-y, -x, y, x)[turn]
            yield Span(string, left, right, baseline, round(size, 1), Box(number, *box), start, bold, italic)


def _cut(characters: _Characters, upright: NDArray, has_right_to_left: bool) -> tuple[list[int], NDArray]:
    """Where spans start, and which characters have a space before them."""
    left, top, right, bottom = upright.T
    heights = bottom - top
    height = np.maximum(heights[1:], heights[:-1])
    shared_height = np.minimum(bottom[1:], bottom[:-1]) - np.maximum(top[1:], top[:-1])
    same_line = shared_height >= 0.5 * np.minimum(heights[1:], heights[:-1])
    gap = left[1:] - right[:-1]
    near = (gap < _WIDE_GAP * height) & (gap > -2 * height)
    if has_right_to_left:
        near = ~_parted_by_gap(left, right, height, same_line)
    # pdfium misses a space that kerning has narrowed. In letter-spaced text, the gaps beside it are as wide.
    stands_out = (np.maximum(np.roll(gap, 1), np.roll(gap, -1)) < 0.03 * height) & (characters.codes[1:] < 0x250)
    spaced = characters.after_space[1:] | (gap > np.where(characters.after_break[1:] | stands_out, 0.11, 0.4) * height)
    return [0, *(np.flatnonzero(~(same_line & near)) + 1).tolist()], np.append(False, spaced)


def _parted_by_gap(left: NDArray, right: NDArray, height: NDArray, same_line: NDArray) -> NDArray:
    """Text of mixed direction jumps to and fro, so only the line as a whole shows where its gaps are."""
    piece = np.zeros(len(left), int)
    for line in np.split(np.arange(len(left)), np.flatnonzero(~same_line) + 1):
        if len(line) > 1:
            ordered = line[np.argsort(left[line])]
            gaps = left[ordered[1:]] - np.maximum.accumulate(right[ordered])[:-1]
            piece[ordered[1:]] = np.cumsum(gaps > _WIDE_GAP * np.median(height[line[:-1]]))
    return np.diff(piece) != 0


def _strings(codes: NDArray, upright: NDArray, starts: list[int], spaced: NDArray) -> list[str]:
    codes = codes.copy()
    separators = np.where(spaced, ord(" "), 0)
    separators[starts[1:]] = ord("\n")
    for accent in np.flatnonzero(np.isin(codes, [*map(ord, _ACCENTS)])).tolist():
        _attach_accent(accent, codes, upright, separators)
    interleaved = np.column_stack([separators, codes]).ravel()
    text = "".join(map(chr, interleaved[(interleaved > 0) & (interleaved < 0x110000)].tolist()))
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split("\n")


def _attach_accent(accent: int, codes: NDArray, upright: NDArray, separators: NDArray) -> None:
    """TeX prints an accent as a character of its own, over the letter."""
    middle = (upright[accent, 0] + upright[accent, 2]) / 2
    for letter in (accent + 1, *range(accent - 1, accent - 12, -1)):
        if 0 <= letter < len(codes) and upright[letter, 0] < middle < upright[letter, 2]:
            composed = unicodedata.normalize("NFC", chr(codes[letter]).replace("ı", "i") + _ACCENTS[chr(codes[accent])])
            if len(composed) == 1:
                codes[letter], codes[accent] = ord(composed), 0
                separators[accent] *= letter > accent or separators[accent] == ord("\n")
            return


def _clean(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text.strip()
    text = _PRESENTATION_FORMS.sub(lambda forms: unicodedata.normalize("NFKC", forms[0]), text)
    return " ".join(_SYMBOL_FONT_BULLET.sub("•", _UNPRINTABLE.sub("", text)).split())


def _extents(boxes: NDArray, starts: list[int]) -> NDArray:
    return np.hstack([np.minimum.reduceat(boxes[:, :2], starts), np.maximum.reduceat(boxes[:, 2:], starts)])


def _displayed(page: pdfium.PdfPage, boxes: NDArray) -> NDArray:
    """In fractions of the page as a viewer shows it: cropped, then rotated."""
    left, bottom, right, top = page.get_bbox()
    size = np.maximum([right - left, top - bottom] * 2, 1)
    from_centre = (boxes - [left, -top, left, -top]) / size - 0.5
    return (_turned(from_centre, -page.get_rotation() // 90) + 0.5).clip(0, 1).round(4)


def _style(text: pdfium.PdfTextPage, index: int) -> _Style:
    handle = text.raw
    matrix, x, y, name = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double(), ctypes.create_string_buffer(128)
    raw.FPDFText_GetMatrix(handle, index, matrix)
    raw.FPDFText_GetCharOrigin(handle, index, x, y)
    raw.FPDFText_GetFontInfo(handle, index, name, len(name), None)
    size = abs(raw.FPDFText_GetFontSize(handle, index)) * math.hypot(matrix.c, matrix.d)
    bold = bool(_BOLD.search(name.value)) or raw.FPDFText_GetFontWeight(handle, index) >= 600
    return _Style(size, x.value, y.value, bold, bool(_ITALIC.search(name.value)))
