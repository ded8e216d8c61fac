"""The names in a paragraph, found by rules: they cost a hundredth of what a tagger does."""

import re

from retriever.labels import fold
from retriever.mappings import question_words

_NAME = re.compile(r"\b[A-Z][\w&'-]*(?: (?:(?:of|the|de|van|von) )?[A-Z][\w&'-]*){0,5}")


def find_entities(text: str) -> list[str]:
    names = {fold(match[0]) for match in _NAME.finditer(text)}
    return sorted(name for name in names if 1 < len(name) < 100 and name not in question_words())
