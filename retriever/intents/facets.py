"""The label values that a question names. An ordinary word needs a sign that it is meant as one."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from retriever.intents.phrases import Span, is_named, uses_capitals
from retriever.labels import fold
from retriever.mappings import question_words
from retriever.models.language import Word
from retriever.syntax import quote
from retriever.text import MAX_FACET_WORDS, words_of

_MOST_WORDS = 120
_FILE_WORDS = frozenset({"file", "files", "document", "documents"})


class Run(NamedTuple):
    span: Span
    distinctive: bool  # meant as a value even where the label's name does not stand beside it
    beside: tuple[str, ...]  # the two words on either side


class NamedFacets(NamedTuple):
    by_label: dict[str, list[str]]
    filter: str
    spans: list[Span]  # where the question says them


class _Token(NamedTuple):
    form: str
    span: Span
    named: bool
    telling: bool  # a word, and no filler
    marked: bool  # meant as a value by its shape or place, though it is no name


def word_runs(words: Sequence[Word], skipped: Sequence[Span]) -> dict[str, Run]:
    """Every run of words that could be a label's value, in the form that the `facets` field holds."""
    tokens = list(_tokens(words[:_MOST_WORDS], skipped))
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


def _tokens(words: Sequence[Word], skipped: Sequence[Span]) -> Iterator[_Token]:
    cased = uses_capitals(words)
    for at, word in enumerate(words):
        if form := " ".join(words_of(word.text)):
            usable = not form.replace(" ", "").isdigit() and not any(
                start <= word.start < end for start, end in skipped
            )
            telling = usable and not _is_filler(form)
            named = usable and (is_named(words, at, cased) or (telling and word.kind == "PROPN"))
            origin = at > 0 and words[at - 1].text.lower() in ("from", "by") and not form.endswith("s")
            yield _Token(form, (word.start, word.end), named, telling, telling and (origin or not form.isalpha()))


def _is_filler(text: str) -> bool:
    return text.lower() in question_words() or text.lower() in ("us", "may")


def named_facets(runs: Mapping[str, Run], labels: Iterable[tuple[str, list[str]]]) -> NamedFacets:
    """Of the labels that the look-up found, those that the question means."""
    found = [
        (name, value, run)
        for name, values in labels
        for value in values
        if (run := runs.get(" ".join(words_of(value))))
    ]
    meant = [(name, value, run) for name, value, run in found if _is_meant(name, run)]
    # "New York" is not also "York", and "the vendor Acme" is not also the customer.
    spans = {run.span for *_, run in meant}
    spans -= {one for one in spans for other in spans if other != one and other[0] <= one[0] and one[1] <= other[1]}
    specified = {run.span for name, _, run in meant if _stands_beside(name, run)}
    facets: dict[str, dict[str, str]] = {}
    spellings: dict[str, str] = {}
    first_labels: dict[Span, str] = {}
    alternatives: dict[str, set[str]] = {}  # the values of one label, and the labels that one mention may mean
    for name, value, run in sorted(meant):
        if run.span in spans and (run.span not in specified or _stands_beside(name, run)):
            facets.setdefault(spellings.setdefault(fold(name), name), {}).setdefault(fold(value), value)
            group = first_labels.setdefault(run.span, fold(name))
            alternatives.setdefault(group, set()).add(f"{quote(name)}:{quote(value)}")
    where = " AND ".join(f"({' OR '.join(sorted(group))})" for group in alternatives.values())
    return NamedFacets({name: list(values.values()) for name, values in facets.items()}, where, sorted(spans))


def facets_as_filter(facets: dict[str, list[str]]) -> str:
    return " AND ".join(
        f"{quote(name)}:({' OR '.join(map(quote, values))})" for name, values in facets.items() if values
    )


def _is_meant(name: str, run: Run) -> bool:
    if name == "file_type":  # "How do I export a PDF?" asks about PDFs, not for them
        return not _FILE_WORDS.isdisjoint(run.beside)
    return run.distinctive or _stands_beside(name, run)


def _stands_beside(name: str, run: Run) -> bool:
    return any(word in run.beside for word in words_of(name)[-1:] if not _is_filler(word))
