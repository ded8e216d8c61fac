"""Where a question's words stand in a text. It only guides the eye, so it need not stem as the index does."""

import re

from retriever.mappings import question_words
from retriever.text import plain_form

_CJK = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[^\W_{_CJK}]+")
_CJK_RUN = re.compile(rf"[{_CJK}]+")
_ENDING = re.compile(r"(?<=\w{3})(?:ations?|at(?:e[ds]?|ing)|ions?|ings?|ie[ds]|e[ds]|ly|[esy])$")


def matches(question: str, text: str) -> list[tuple[int, int]]:
    """Disjoint character ranges of `text`, in order."""
    stems = {_stem(word) for word in _WORD.findall(question) if word.lower() not in question_words()}
    spans = [word.span() for word in _WORD.finditer(text) if _stem(word[0]) in stems]
    pairs = {run[at : at + 2] for run in _CJK_RUN.findall(question) for at in range(max(len(run) - 1, 1))}
    spans += [found.span() for pair in pairs for found in re.finditer(pair, text)]
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(merged.pop()[1], end)
        merged.append((start, end))
    return merged


def _stem(word: str) -> str:
    return _ENDING.sub("", plain_form(word))
