"""The names and noun phrases of a question. Which of them matter is for the collection to say."""

import re
from calendar import day_name, month_name
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, pairwise

from retriever.mappings import question_words
from retriever.models.language import Word
from retriever.options import MAX_PHRASE_CHARS

Span = tuple[int, int]

MAX_PHRASE_WORDS = 8
_JOINERS = frozenset({"-", "&", "/", "of", "de", "van", "von"})
_CALENDAR_WORDS = frozenset(name.lower() for name in (*month_name, *day_name))
_POSSESSIVES = frozenset({"'s", "’s", "'", "’"})
_LEGAL_FORM = r"(?:corp(?:oration)?|inc(?:orporated)?|co(?:mpany)?|ltd|limited|llc|llp|plc|ag|gmbh|s\.?a|n\.?v)\.?"
_LEGAL_ENDING = re.compile(rf"(?:^|[ ,&]+){_LEGAL_FORM}$", re.IGNORECASE)
_LISTING = re.compile(rf"(?:, {_LEGAL_FORM})?(?:,|,? (?:and|or|vs\.?|versus|with|than)) (?:the )?", re.IGNORECASE)
_LEADS = "the a an any its their our of in on for about with what which many much and -"
_BEFORE_NOUNS = _POSSESSIVES | set(_LEADS.split())

# Words for the asking itself, which the answering document need not hold.
_EMPTY_NOUNS = _CALENDAR_WORDS | frozenset(
    {
        "document",
        "documents",
        "information",
        "details",
        "kind",
        "type",
        "name",
        "thing",
        "things",
        "way",
        "answer",
        "question",
    }
)


@dataclass(frozen=True, slots=True)
class Phrase:
    text: str
    span: Span = (0, 0)
    owner: bool = False  # as in "Acme's"

    def overlaps(self, other: "Phrase") -> bool:
        return self.is_among([other.span])

    def is_among(self, spans: Sequence[Span]) -> bool:
        return any(self.span[0] < end and start < self.span[1] for start, end in spans)


def is_named(words: Sequence[Word], at: int, cased: bool) -> bool:
    """Capitals tell where the writer uses them, the tagger elsewhere."""
    word = words[at]
    shouted = len(word.text) > 1 and word.text.isupper()
    if word.text.lower() in question_words() and not (shouted and cased):
        return False
    if word.text.lower() in _CALENDAR_WORDS:
        return False
    if not cased or _is_capital_by_place(words, at):
        return word.kind == "PROPN" or (
            at + 1 < len(words) and words[at + 1].text in _POSSESSIVES and word.kind == "NOUN"
        )
    return word.text != word.text.lower()


def _is_capital_by_place(words: Sequence[Word], at: int) -> bool:
    return words[at].text.istitle() and (at == 0 or words[at - 1].text in ".?!;:")


def capitals_tell_all(words: Sequence[Word]) -> bool:
    """Whether the names can be told without the words' kinds."""
    unclear = (word.text.lower() for at, word in enumerate(words) if _is_capital_by_place(words, at))
    return uses_capitals(words) and question_words().issuperset(unclear)


def with_guessed_nouns(words: Sequence[Word]) -> list[Word]:
    """Without the tagger, the words after an article, a possessive or the like count as nouns, up to a participle."""
    guessed: list[Word] = []
    for before, word in zip([Word("", 0, 0, ""), *words], words, strict=False):
        goes_on = bool(guessed) and guessed[-1].kind == "NOUN" and not word.text.endswith("ed")
        telling = word.text.isalnum() and word.text.islower() and word.text not in question_words()
        is_noun = telling and (goes_on or before.text.lower() in _BEFORE_NOUNS)
        guessed.append(word._replace(kind="NOUN") if is_noun else word)
    return guessed


def uses_capitals(words: Sequence[Word]) -> bool:
    """False for a question all in lower case, in capitals, or in Title Case."""
    later = [word.text for word in words[1:] if word.text != "I" and word.text.lower() != word.text.upper()]
    return any(text.islower() for text in later) and not all(text.islower() for text in later)


def names(question: str, words: Sequence[Word], skipped: Sequence[Span]) -> list[Phrase]:
    cased = uses_capitals(words)
    found = [
        _phrase(question, words, run) for run in _runs(words, skipped, lambda at: is_named(words, at, cased), _JOINERS)
    ]
    found = [name for name in found if not _LEGAL_ENDING.fullmatch(name.text)]  # as in "Acme, Inc."
    return _distinct(sorted(found, key=lambda phrase: not phrase.owner))


def core_of(name: Phrase) -> Phrase | None:
    """What may be the name itself: "Acme" in "Acme Corp" and "Acme EBITDA", "best buy" in "best buy revenue"."""
    if has_legal_form(name):
        return replace(name, text=_LEGAL_ENDING.sub("", name.text) or name.text)
    rest, _, last = name.text.rpartition(" ")
    if rest and not name.owner and (last.isupper() or (last.islower() and " " in rest)):
        return Phrase(rest, (name.span[0], max(name.span[1] - len(last) - 1, 0)))
    return None


def has_legal_form(name: Phrase) -> bool:
    return bool(_LEGAL_ENDING.search(name.text))


def named_alongside(name: Phrase, names: Sequence[Phrase], question: str) -> list[Phrase]:
    """The other names in a list with `name`, as in "Acme and Norvane", or that own what it does."""
    in_order = sorted({name, *names}, key=lambda one: one.span)
    lists = [in_order[:1]]
    for left, right in pairwise(in_order):
        if (left.owner and right.owner) or _LISTING.fullmatch(question, left.span[1], right.span[0]):
            lists[-1].append(right)
        else:
            lists.append([right])
    return [other for listed in lists if name in listed for other in listed if other != name]


def noun_phrases(question: str, words: Sequence[Word], skipped: Sequence[Span]) -> list[Phrase]:
    cased = uses_capitals(words)

    def belongs(at: int) -> bool:
        word = words[at]
        telling = word.text.lower() not in question_words() and word.text.lower() not in _EMPTY_NOUNS
        return telling and word.kind in ("NOUN", "ADJ", "PROPN") and not is_named(words, at, cased)

    runs = (run for run in _runs(words, skipped, belongs, {"-"}) if any(words[at].kind != "ADJ" for at in run))
    return _distinct([_phrase(question, words, run) for run in sorted(runs, key=len, reverse=True)])


def possible_names(question: str, words: Sequence[Word], skipped: Sequence[Span]) -> list[Phrase]:
    """Without capitals a name hides at the start of a compound: "best buy revenue"."""
    if uses_capitals(words):
        return []

    def belongs(at: int) -> bool:
        return words[at].kind in ("NOUN", "ADJ", "PROPN", "X") and words[at].text.lower() not in question_words()

    runs = list(_runs(words, skipped, belongs, {"-", "&"}))
    return _distinct([_phrase(question, words, run[:length]) for run in runs for length in (2, 1)])


def _runs(
    words: Sequence[Word], skipped: Sequence[Span], belongs: Callable[[int], bool], joiners: frozenset[str] | set[str]
) -> Iterator[list[int]]:
    inside = [
        belongs(at) and not any(start <= word.start < end for start, end in skipped) for at, word in enumerate(words)
    ]
    for at in range(1, len(words) - 1):
        if words[at].text in joiners and inside[at - 1]:
            glued = words[at].text == "-" and words[at - 1].end + 1 == words[at + 1].start
            inside[at + 1] = inside[at + 1] or (glued and words[at + 1].text.isalnum())
            inside[at] = inside[at + 1]
    for wanted, run in groupby(range(len(words)), key=inside.__getitem__):
        if wanted:
            yield list(run)[:MAX_PHRASE_WORDS]


def _phrase(question: str, words: Sequence[Word], run: list[int]) -> Phrase:
    start, end = words[run[0]].start, words[run[-1]].end
    follower = words[run[-1] + 1] if run[-1] + 1 < len(words) else None
    if follower and follower.text in _POSSESSIVES:
        return Phrase(question[start:end], (start, follower.end), owner=True)
    return Phrase(question[start:end], (start, end))


def _distinct(phrases: list[Phrase]) -> list[Phrase]:
    first: dict[str, Phrase] = {}
    for phrase in phrases:
        if 1 < len(phrase.text) <= MAX_PHRASE_CHARS and any(letter.isalpha() for letter in phrase.text):
            first.setdefault(phrase.text.lower(), phrase)
    return list(first.values())
