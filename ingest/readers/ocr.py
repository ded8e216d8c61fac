"""Text from a picture of a page, by RapidOCR. Its models come with the package, so nothing is downloaded."""

import threading
from functools import cache
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from retriever.ingest.blocks import Box
from retriever.ingest.readers.pdf_spans import Page, Span, into_rows

LONG_SIDE = 2000  # pixels: about 180 dpi on A4
_SURE = 0.9

_LOCK = threading.Lock()


class _Line(NamedTuple):
    text: str
    corners: NDArray  # clockwise from the top left
    confidence: float

    @property
    def is_level(self) -> bool:
        return self.corners[1, 0] - self.corners[0, 0] > self.height or len(self.text) < 3

    @property
    def height(self) -> float:
        return float(np.linalg.norm(self.corners[3] - self.corners[0]))


def is_installed() -> bool:
    return find_spec("rapidocr") is not None


def recognise(image: Image, number: int) -> Page:
    """Reads an RGB image as page `number`. One that was scanned sideways or upside down is turned first."""
    readings: list[tuple[float, int, list[_Line]]] = []
    for turn in (0, 1, 3, 2):
        lines = _lines(np.rot90(np.asarray(image), turn))
        if not lines and not readings:
            return []
        level = sum(len(line.text) * line.confidence for line in lines if line.is_level)
        readings.append((level, turn, lines))
        if level > _SURE * sum(len(line.text) for line in lines):
            readings = readings[-1:]
            break
    _, turn, lines = max(readings, key=lambda reading: reading[0])
    legible = [line for line in lines if line.confidence > 0.5]
    directions = ([line for line in legible if line.is_level == level] for level in (True, False))
    skew = _skew(np.rot90(np.asarray(image.convert("L")), turn), legible)
    return [into_rows(_spans(lines, skew, image.size, turn, number)) for lines in directions if lines]


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    settings = {"Global.log_level": "critical", "Global.use_cls": False, "Global.text_score": 0.0}
    return RapidOCR(params=settings)


def _lines(pixels: NDArray) -> list[_Line]:
    if len(pixels) > LONG_SIDE:  # the engine would shrink it past reading, so cut it where there is least ink
        third = len(pixels) // 3
        cut = third + int(pixels[third : 2 * third, :, 1].std(axis=1).argmin())
        lower = [line._replace(corners=line.corners + [0, cut]) for line in _lines(pixels[cut:])]
        return _lines(pixels[:cut]) + lower
    with _LOCK:
        found = _engine()(np.ascontiguousarray(pixels[:, :, ::-1]))  # it takes BGR
    if not getattr(found, "txts", None):
        return []
    lines = zip(found.txts, found.boxes, found.scores, strict=True)
    return [_Line(" ".join(text.split()), corners, score) for text, corners, score in lines if text.strip()]


def _skew(grey: NDArray, lines: list[_Line]) -> float:
    """The angle at which the ink lines up best. The boxes' own are too rough: a table's rows would slip."""
    written = np.zeros(grey.shape, bool)
    for line in lines:
        (left, top), (right, bottom) = line.corners.min(axis=0).astype(int), line.corners.max(axis=0).astype(int)
        written[top:bottom, left:right] = True
    ys, xs = np.nonzero(written & (np.abs(grey - np.median(grey)) > 60))

    def sharpness(angle: float) -> int:
        heights = (ys * np.cos(angle) - xs * np.sin(angle) + grey.shape[1]).astype(int)
        return int(np.square(np.bincount(heights)).sum())

    return max(sorted(np.radians(np.linspace(-8, 8, 81)).tolist(), key=abs), key=sharpness)


def _spans(lines: list[_Line], skew: float, size: tuple[int, int], turn: int, number: int) -> list[Span]:
    deskew = np.array([[np.cos(skew), -np.sin(skew)], [np.sin(skew), np.cos(skew)]])
    usual = float(np.median([line.height for line in lines]))
    spans = []
    for order, line in enumerate(lines):
        xs, ys = (line.corners @ deskew).T
        # A box's height varies with the letters in it, so only a clear difference counts as another size.
        height = usual if 0.6 < line.height / usual < 1.35 else line.height
        places = line.corners / (size[::-1] if turn % 2 else size)
        for _ in range(turn):
            places = np.column_stack([1 - places[:, 1], places[:, 0]])
        box = Box(number, *np.concatenate([places.min(axis=0), places.max(axis=0)]).clip(0, 1).round(4).tolist())
        spans.append(Span(line.text, float(xs.min()), float(xs.max()), float(ys.mean()), 0.8 * height, box, order))
    return spans
