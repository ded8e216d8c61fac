"""Numbers that a program draws rather than stores as text: those of list items and clauses, and exponents."""

import re

_ROMAN = {
    "m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9, "v": 5,
    "iv": 4, "i": 1,
}  # fmt: skip
_EXPONENT = re.compile(r"[-−]?\d+")


def format_number(number: int, style: str) -> str:
    """`style` is one of Word's names, such as lowerLetter or upperRoman. Any other gives digits."""
    text = f"{number:02}" if style == "decimalZero" else str(number)
    if style.endswith("Letter") and 0 < number < 1000:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif style.endswith("Roman") and 0 < number < 4000:
        text = ""
        for numeral, worth in _ROMAN.items():
            times, number = divmod(number, worth)
            text += numeral * times
    return text.upper() if style.startswith("upper") else text


def raised(text: str) -> str:
    """Superscript text, marked where it is a number: ten to the sixth must not read as 106."""
    return f"^{text}" if _EXPONENT.fullmatch(text.strip()) else text
