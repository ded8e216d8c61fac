"""Arabic and Hebrew are printed in visual order; search needs the order in which they are typed."""

import re
import unicodedata
from itertools import groupby

_LETTERS = "\u0590-\u065f\u066e-\u06ef\u06fa-\u08ff\ufb1d-\ufdff\ufe70-\ufefc"
RIGHT_TO_LEFT = re.compile(f"[{_LETTERS}]")
_SCRIPT_CHANGE = re.compile(f"(?<=[A-Za-z])(?=[{_LETTERS}])")  # the space there is often printed on the wrong side
_LAM_ALEF = re.compile("ل[اأإآ]")
# Over a line's glyphs, each written as R (right to left), L (left to right), 9 (digit), a space, or . (the rest).
_LEFT_TO_RIGHT_RUN = re.compile(r"9*L(?:[^R]*[L9])?|9+(?:\.9+)*")
_RIGHT_TO_LEFT_RUN = re.compile(r"R(?:[^L]*R)?")

Glyph = tuple[str, float, float]  # text, left, right


def reads_leftwards(text: str) -> bool:
    count = len(RIGHT_TO_LEFT.findall(text))
    return count > 0 and 2 * count > sum(map(str.isalpha, text))


def logical_text(characters: list[Glyph], size: float, leftwards: bool) -> str:
    """Orders one line by where its characters stand. `leftwards` is the direction of the text around it."""
    glyphs = _from_left(_ligatures(characters), size)
    leftwards = leftwards or reads_leftwards("".join(glyphs))
    runs = [(0, len(glyphs))] if leftwards else [run.span() for run in _RIGHT_TO_LEFT_RUN.finditer(_classes(glyphs))]
    for start, end in runs:
        glyphs[start:end] = _reverse(glyphs[start:end])
    return _SCRIPT_CHANGE.sub(" ", "".join(glyphs))


def _ligatures(characters: list[Glyph]) -> list[Glyph]:
    """A ligature's letters share one box, and pdfium reverses them along with the line."""
    glyphs = []
    for (left, right), group in groupby(characters, key=lambda character: character[1:]):
        text = "".join(character[0] for character in group)
        is_reversed = RIGHT_TO_LEFT.match(text) and not _LAM_ALEF.fullmatch(text)
        glyphs.append((text[::-1] if is_reversed else text, left, right))
    return glyphs


def _from_left(glyphs: list[Glyph], size: float) -> list[str]:
    """Vowel marks join the letter that they stand over, and gaps become spaces."""
    marks = [glyph for glyph in glyphs if unicodedata.combining(glyph[0][0])]
    letters = sorted((glyph for glyph in glyphs if glyph not in marks), key=lambda glyph: glyph[1] + glyph[2]) or marks
    texts = [text for text, _, _ in letters]
    for mark, left, right in marks if letters is not marks else []:
        distances = [abs(letter[1] + letter[2] - left - right) for letter in letters]
        texts[distances.index(min(distances))] += mark
    spaced: list[str] = []
    edge = letters[0][1]
    for text, (_, left, right) in zip(texts, letters, strict=True):
        spaced += [" ", text] if left - edge > 0.12 * size else [text]
        edge = max(edge, right)
    return spaced


def _classes(glyphs: list[str]) -> str:
    def kind(character: str) -> str:
        if RIGHT_TO_LEFT.match(character):
            return "R"
        return "L" if character.isalpha() else "9" if character.isdigit() else " " if character == " " else "."

    return "".join(kind(glyph[0]) for glyph in glyphs)


def _reverse(glyphs: list[str]) -> list[str]:
    """Latin words and numbers keep their own direction."""
    for run in _LEFT_TO_RIGHT_RUN.finditer(_classes(glyphs)):
        glyphs[run.start() : run.end()] = glyphs[run.start() : run.end()][::-1]
    return glyphs[::-1]
