"""The label values that a question names. An ordinary word needs a sign that it is meant as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from retriever.intents.phrases import Span, is_named, uses_capitals
from retriever.labels import fold
from retriever.mappings import question_words
from retriever.models.language import Word
from retriever.text import MAX_FACET_WORDS, words_of

_MOST_WORDS = 120
_FILE_WORDS = frozenset({"file", "files", "document", "documents"})


class Run(NamedTuple):
    span: Span
    distinctive: bool  # meant as a value even where the label's name does not stand beside it
    beside: tuple[str, ...]  # the two words on either side


class _Token(NamedTuple):
    form: str
    span: Span
    named: bool
    telling: bool  # a word, and no filler
    marked: bool  # meant as a value by its shape or place, though it is no name


def word_runs(words: Sequence[Word], dates: Sequence[Span]) -> dict[str, Run]:
    """Every run of words that could be a label's value, in the form that the `facets` field holds."""
    tokens = list(_tokens(words[:_MOST_WORDS], dates))
    forms = [token.form for token in tokens]
    runs: dict[str, Run] = {}
    for first, opening in enumerate(tokens):
        named, telling = False, 0
        for end, token in enumerate(tokens[first : first + MAX_FACET_WORDS], first + 1):
            named, telling = named or token.named, telling + token.telling
            text, distinctive = " ".join(forms[first:end]), named or telling > 1 or (token is opening and token.marked)
            if distinctive or text not in runs:
                beside = (*forms[max(first - 2, 0) : first], *forms[end : end + 2])
                runs[text] = Run((opening.span[0], token.span[1]), distinctive, beside)
    return runs


def _tokens(words: Sequence[Word], dates: Sequence[Span]) -> Iterator[_Token]:
    cased = uses_capitals(words)
    for at, word in enumerate(words):
        if form := " ".join(words_of(word.text)):
            usable = not form.replace(" ", "").isdigit() and not any(start <= word.start < end for start, end in dates)
            telling = usable and not _is_filler(form)
            named = usable and (is_named(words, at, cased) or (telling and word.kind == "PROPN"))
            origin = at > 0 and words[at - 1].text.lower() in ("from", "by") and not form.endswith("s")
            yield _Token(form, (word.start, word.end), named, telling, telling and (origin or not form.isalpha()))


def _is_filler(text: str) -> bool:
    return text.lower() in question_words() or text.lower() in ("us", "may")


def named_facets(
    runs: Mapping[str, Run], labels: Iterable[tuple[str, list[str]]]
) -> tuple[dict[str, list[str]], list[Span]]:
    """Of the labels that the look-up found, those that the question means, and where it says them."""
    found = [
        (name, value, run)
        for name, values in labels
        for value in values
        if (run := runs.get(" ".join(words_of(value))))
    ]
    meant = [(name, value, run) for name, value, run in found if _is_meant(name, run)]
    facets: dict[str, dict[str, str]] = {}
    spans: list[Span] = []
    spellings: dict[str, str] = {}
    owners: dict[Span, str] = {}
    for name, value, run in sorted(meant, key=lambda one: (not _stands_beside(one[0], one[2]), one[:2])):
        # "New York" is not also "York", and one mention stands for one label.
        within_longer = any(
            other.span != run.span and other.span[0] <= run.span[0] and run.span[1] <= other.span[1]
            for *_, other in meant
        )
        if not within_longer and owners.setdefault(run.span, fold(name)) == fold(name):
            facets.setdefault(spellings.setdefault(fold(name), name), {}).setdefault(fold(value), value)
            spans.append(run.span)
    return {name: list(values.values()) for name, values in facets.items()}, spans


def _is_meant(name: str, run: Run) -> bool:
    if name == "file_type":  # "How do I export a PDF?" asks about PDFs, not for them
        return not _FILE_WORDS.isdisjoint(run.beside)
    return run.distinctive or _stands_beside(name, run)


def _stands_beside(name: str, run: Run) -> bool:
    return any(word in run.beside for word in words_of(name)[-1:] if not _is_filler(word))
