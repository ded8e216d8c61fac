"""The label values that a question names. An ordinary word needs a sign that it is meant as one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from retriever.intents.phrases import Span, is_named, uses_capitals
from retriever.labels import fold
from retriever.mappings import question_words
from retriever.models.language import Word
from retriever.text import MAX_FACET_WORDS, words_of

_MOST_WORDS = 120
_FILE_WORDS = frozenset({"file", "files", "document", "documents"})


@dataclass(frozen=True, slots=True)
class Run:
    span: Span
    distinctive: bool  # meant as a value even where the label's name does not stand beside it
    beside: frozenset[str]  # the two words on either side


def word_runs(words: Sequence[Word], dates: Sequence[Span]) -> dict[str, Run]:
    """Every run of words that could be a label's value, in the form that the `facets` field holds."""
    cased = uses_capitals(words)
    kept = [(at, form) for at, word in enumerate(words[:_MOST_WORDS]) if (form := " ".join(words_of(word.text)))]
    runs: dict[str, Run] = {}
    for first in range(len(kept)):
        for last in range(first, min(first + MAX_FACET_WORDS, len(kept))):
            places, forms = zip(*kept[first : last + 1], strict=True)
            span = (words[places[0]].start, words[places[-1]].end)
            dated = any(start <= span[0] and span[1] <= end for start, end in dates)
            beside = frozenset(form for _, form in kept[max(first - 2, 0) : first] + kept[last + 1 : last + 3])
            run = Run(span, not dated and _distinctive(words, places, cased), beside)
            if run.distinctive or " ".join(forms) not in runs:
                runs[" ".join(forms)] = run
    return runs


def _distinctive(words: Sequence[Word], places: Sequence[int], cased: bool) -> bool:
    texts = [words[at].text for at in places]
    if not any(letter.isalpha() for text in texts for letter in text):
        return False
    if any(is_named(words, at, cased) or words[at].kind == "PROPN" and not _is_filler(words[at].text) for at in places):
        return True
    if len(texts) > 1:
        return sum(not _is_filler(text) for text in texts) > 1
    origin = places[0] > 0 and words[places[0] - 1].text.lower() in ("from", "by") and not texts[0].endswith("s")
    return (origin and not _is_filler(texts[0])) or any(letter.isdigit() for letter in texts[0])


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
        return bool(run.beside & _FILE_WORDS)
    return run.distinctive or _stands_beside(name, run)


def _stands_beside(name: str, run: Run) -> bool:
    return any(word in run.beside for word in words_of(name)[-1:] if not _is_filler(word))
