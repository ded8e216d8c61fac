"""The names in a paragraph, and the keywords that they are stored as. Rules find them; a tagger is a setting."""

import json
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import regex

from retriever.labels import fold
from retriever.mappings import question_words
from retriever.models.language import named_entities
from retriever.settings import Settings
from retriever.text import words_of

SUBJECT = "subject="
MAX_SUBJECT_WORDS = 12
_MAX_NAME_CHARS = 100

_WORDS = json.loads(Path(__file__).with_name("name_words.json").read_text(encoding="utf-8"))
_JOINERS, _HONORIFICS, _LEGAL_FORMS, _ORGANISATIONS, _PLACES, _CALENDAR, _OPENERS = (
    frozenset(_WORDS[kind].split())
    for kind in ("joiners", "honorifics", "legal_forms", "organisations", "places", "calendar", "openers")
)
_NEVER_FIRST = question_words() | _OPENERS | _HONORIFICS
_NEVER_ALONE = _CALENDAR | _LEGAL_FORMS | _ORGANISATIONS | _PLACES | _JOINERS

_WORD = r"(?:(?:\p{Lu}\.)++|(?:St|Mt|Dr|Mrs?|Ms|Prof)\.|\p{Lu}[\p{L}\p{M}\d]*+(?:[-&]\w++|['’]\w\w++)*+)"
_RUN = regex.compile(rf"(?<![\w@]){_WORD}(?:(?:[ \xa0](?:{'|'.join(sorted(_JOINERS))})){{0,2}}[ \xa0]{_WORD}){{0,7}}")
_EMAIL = regex.compile(r"(?<![\w.+-])[\w.+-]{1,64}+@[\w-]++(?:\.[\w-]++)++")
# Letters and digits in one token, such as KX-4417 or 7731-B, but not 1990s, 23rd or 5-year.
_CODE = regex.compile(
    r"(?<![A-Za-z\d])(?=[A-Za-z\d/_.-]{0,40}?\d)(?=[\d/_.-]{0,40}+\p{Lu})[A-Z\d]++(?:[-_/.][A-Z\d]++)*+(?![a-z])"
)
# ISO 27001, 4471-220 and 88213, but no span of years and no decimals.
_NUMBER = regex.compile(
    r"(?<![\w.,/-])(?:[A-Z]{2,5} (?!(?:19|20)\d\d\b)\d{3,}+"
    r"|(?!(?:1\d|20)\d\d-)\d{3,}+(?:-\d{2,}+)++|\d{5,}+)(?![\w-]|[.,]\d)"
)
_SENTENCE_START = regex.compile(r"(?<=(?:^|[.!?:\n])[\s\"'“(*#>-]{0,4})")
_ARTICLE_OR_POSSESSIVE = regex.compile(r"^[Tt]he |['’]s?$")
_QUALIFIER = regex.compile(r"\s*(?:[(,:]|\s[-–—]\s).*|\.[A-Za-z]{2,4}$")
# The tagger's labels that are names. Dates and amounts are none.
_TAGGED_TYPES = {
    **dict.fromkeys(("PERSON", "PER"), "person"),
    **dict.fromkeys(("GPE", "LOC", "FAC"), "place"),
    **{label: label.lower() for label in ("ORG", "PRODUCT", "EVENT", "LAW")},
    **dict.fromkeys(("WORK_OF_ART", "NORP", "LANGUAGE", "MISC"), ""),
}


class Name(NamedTuple):
    text: str
    type: str  # empty where the text does not show it
    start: int


Finder = Callable[[str], Iterable[Name]]


def name_finder(settings: Settings) -> Finder:
    return partial(_with_tagger, settings.spacy_model) if settings.entity_finder == "spacy" else find_names


def _with_tagger(model: str, text: str) -> Iterator[Name]:
    yield from find_names(text)  # a tagger misses part numbers and addresses
    for found in named_entities(text, model):
        if found.kind in _TAGGED_TYPES:
            name = _ARTICLE_OR_POSSESSIVE.sub("", " ".join(found.text.split()))
            yield Name(name, _TAGGED_TYPES[found.kind], found.start)


def find_names(text: str) -> Iterator[Name]:
    """A run of capitalised words gives its shorter forms too: "Ann Lee of Acme Ltd" holds "Ann Lee" and "Acme"."""
    if "@" in text:
        yield from (Name(found[0], "email", found.start()) for found in _EMAIL.finditer(text))
    codes = {found.start(): found[0] for kind in (_CODE, _NUMBER) for found in kind.finditer(text) if len(found[0]) > 2}
    yield from (Name(code, "code", start) for start, code in codes.items())
    for run in _RUN.finditer(text):
        words = run[0].split()
        if len(words) == 1 and (run.start() in codes or text[run.end() : run.end() + 1] == "@"):
            continue
        opens = bool(_SENTENCE_START.match(text, run.start()))
        if opens and len(words) == 1 and f" {words[0].lower()} " in text:
            continue
        for form, kind in _forms(words, opens):
            yield Name(" ".join(form), kind, run.start())


def _forms(words: list[str], opens_sentence: bool) -> Iterator[tuple[list[str], str]]:
    cuts = [at for at, word in enumerate(words) if word in ("of", "for", "the", "&")]
    starts, ends = [0, *(at + 1 for at in cuts)], [*cuts, len(words)]
    for start, end in zip(starts, ends, strict=True):
        if start < end < len(words):
            # "Bank of America" is an organisation, and "Ann Lee of Acme Ltd" is none.
            typed = _bare(words[end - 1]) in _ORGANISATIONS | _PLACES or words[end] == "&"
            yield from _trimmed(words[start:], typed)
        yield from _trimmed(words[start:end])
    if ends[0] > 2 and opens_sentence and _bare(words[0]) not in _NEVER_FIRST:
        yield from _trimmed(words[1 : ends[0]], typed=False)  # "Contact Ann Lee"


def _trimmed(words: list[str], typed: bool = True) -> Iterator[tuple[list[str], str]]:
    bare = [_bare(word) for word in words]
    first = next((at for at, word in enumerate(words) if _opens_name(word, len(words) == 1)), len(words))
    honoured = first > 0 and bare[first - 1] in _HONORIFICS
    words, bare = words[first:], bare[first:]
    if not words or (len(words) == 1 and (len(bare[0]) < 2 or bare[0] in _NEVER_ALONE)):
        return
    kind = _type_of(bare, honoured) if typed else ""
    yield words, kind
    if len(words) > 2 and bare[0] in _CALENDAR:
        yield from _trimmed(words[1:])  # "Monday Ann Lee", though "April Ann Lee" may be one name
    if len(words) > 1 and bare[-1] in _LEGAL_FORMS:
        yield from ((form, kind) for form, _ in _trimmed(words[:-1]))


def _bare(word: str) -> str:
    return word.lower().replace(".", "")


def _opens_name(word: str, alone: bool) -> bool:
    is_initials = word.isupper() and (word.endswith(".") or (alone and word in ("US", "WHO")))
    return is_initials or (word[0].isupper() and _bare(word) not in _NEVER_FIRST)


def _type_of(words: list[str], honoured: bool) -> str:
    if len(words) > 1 and (words[-1] in _LEGAL_FORMS or not _ORGANISATIONS.isdisjoint(words)):
        return "org"
    if len(words) > 1 and (words[0] in _PLACES or words[-1] in _PLACES):
        return "place"
    return "person" if honoured else ""


def subjects_of(titles: Iterable[str]) -> list[str]:
    """What titles and headings say a text is about, with and without a qualifier: "Acme (supplier)" and "Acme"."""
    forms = (words_of(form) for title in titles for form in (title, _QUALIFIER.sub("", title)))
    subjects = (" ".join(words) for words in forms if len(words) <= MAX_SUBJECT_WORDS)
    return list(dict.fromkeys(subject for subject in subjects if 1 < len(subject) <= _MAX_NAME_CHARS))


def keywords(names: Iterable[Name], subjects: Iterable[str] = ()) -> list[str]:
    """The `entities` field: each name, then for a typed one `type=org` and `org=acme`, then `subject=acme`."""
    stored: list[str] = []
    for name in names:
        folded = fold(name.text)
        if 1 < len(folded) <= _MAX_NAME_CHARS and "=" not in folded:
            stored += [folded, f"type={name.type}", f"{name.type}={folded}"] if name.type else [folded]
    return list(dict.fromkeys([*stored, *(SUBJECT + subject for subject in subjects)]))


def typed_names(stored: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The folded name and the type of each typed keyword."""
    for keyword in stored:
        kind, typed, name = keyword.partition("=")
        if typed and kind != "type" and not keyword.startswith(SUBJECT):
            yield name, kind
