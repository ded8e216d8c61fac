"""What a question may ask for, before the collection is consulted. An intent that the caller gave is not detected."""

import re
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from zoneinfo import ZoneInfo

from dateutil.tz import tzlocal

from retriever.errors import InputError
from retriever.intents.dates import DateIntent, find_date_range, read_date_range
from retriever.intents.facets import Run, facets_as_filter, word_runs
from retriever.intents.phrases import Phrase, capitals_tell_all, names, noun_phrases, possible_names, with_guessed_nouns
from retriever.models.language import tag
from retriever.options import SearchOptions
from retriever.settings import Settings
from retriever.syntax import Node, facets_only, parse

_MOST_NAMES, _MOST_TERMS = 4, 3
_PART_OF_YEAR = re.compile(r"(?i)\b([qh])[1-4]\b")
_DAYS_IN = {"q": 92, "h": 184}
# To the end of its clause. What is named there must not select the documents.
_RULED_OUT = re.compile(
    r"\b(?:(?i:except|excluding|other than|apart from|outside|not (?:in|from))\b[^,;?!]*|non-[A-Z]\w+)"
)


@dataclass(slots=True)
class Detected:
    zone: tzinfo
    period: DateIntent | None = None
    names: list[Phrase] = field(default_factory=list)
    possible_names: list[Phrase] = field(default_factory=list)  # names only if a title holds them
    terms: list[Phrase] = field(default_factory=list)
    runs: dict[str, Run] = field(default_factory=dict)
    facet_filter: Node | None = None
    untagged: bool = False  # the terms are only fit to be shown, and a facet in lower case would be missed


def detect(question: str, options: SearchOptions, settings: Settings, now: datetime, hurry: bool = False) -> Detected:
    """In a `hurry` the tagger is left out if the question shows its names by their capitals."""
    enabled = options.intent_filters
    found = Detected(ZoneInfo(options.timezone) if options.timezone else tzlocal())
    calendar = (now, found.zone, options.fiscal_year_start, options.recent_days)
    said = find_date_range(question, *calendar)
    if "date_range" in enabled and options.date_range != "":
        found.period = said if options.date_range is None else read_date_range(options.date_range, *calendar)
    given = {
        "main_entity_phrase": options.main_entity,
        "key_term_phrases": options.key_terms,
        "facet_filter": options.facet_filter,
    }
    to_detect = {name for name, value in given.items() if name in enabled and value is None}
    skipped = [*(said.spans if said else ()), *(clause.span() for clause in _RULED_OUT.finditer(question))]
    if hurry and "main_entity_phrase" in to_detect and "key_term_phrases" in to_detect:
        words = with_guessed_nouns(tag(question, settings.spacy_model, kinds=False))
        found.untagged = capitals_tell_all(words) and bool(names(question, words, skipped))
    if not found.untagged:
        words = tag(question, settings.spacy_model) if to_detect and question else []
    if "main_entity_phrase" in to_detect:
        found.names = names(question, words, skipped)[:_MOST_NAMES]
        found.possible_names = possible_names(question, words, skipped)[:_MOST_NAMES]
    elif "main_entity_phrase" in enabled:
        found.names = _given([options.main_entity or ""], question)
    if "key_term_phrases" in to_detect:
        found.terms = (noun_phrases(question, words, skipped) or names(question, words, skipped))[:_MOST_TERMS]
    elif "key_term_phrases" in enabled:
        found.terms = _given(options.key_terms or [], question)
    if "facet_filter" in to_detect:
        found.runs = word_runs(words, skipped) | (_part_of_year(question, said) if said else {})
    elif "facet_filter" in enabled:
        found.facet_filter = _given_facets(options.facet_filter or "", settings)
    return found


def _part_of_year(question: str, said: DateIntent) -> dict[str, Run]:
    """The labels quarter:Q2 and year:2023 tell ingest only the year, so "Q2 2023" also asks for the label."""
    parts = [part for span in said.spans for part in _PART_OF_YEAR.finditer(question, *span)]
    alone = (
        len(parts) == 1 and said.start and said.end and (said.end - said.start).days <= _DAYS_IN[parts[0][1].lower()]
    )
    return {parts[0][0].lower(): Run(parts[0].span(), True, ())} if alone else {}


def _given(texts: list[str], question: str) -> list[Phrase]:
    given = filter(None, map(str.strip, texts))
    places = ((text, re.search(rf"(?i)(?<!\w){re.escape(text)}(?:['’]s)?(?!\w)", question)) for text in given)
    return [Phrase(text, place.span() if place else (0, 0)) for text, place in places]


def _given_facets(given: str | dict[str, list[str]], settings: Settings) -> Node | None:
    node = parse(given if isinstance(given, str) else facets_as_filter(given))
    if settings.facet_filter_syntax == "facets" and not facets_only(node):
        raise InputError(
            'A facet_filter can test labels and datasource_name, as in country:CH AND type:"annual report". '
            'For the rest of the syntax, the setting facet_filter_syntax must be "all".'
        )
    return node
