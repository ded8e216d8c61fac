"""Chooses, from what the look-up found, the documents that the entity and the key terms select."""

import re
from dataclasses import dataclass
from statistics import median

from retriever.cluster.lookup import Mention, Mentions
from retriever.cluster.stored import Query, all_of, any_of
from retriever.intents.detection import Detected
from retriever.intents.phrases import Phrase, Span, core_of, has_legal_form, named_alongside

# In a shorter document a name stands so near to every paragraph that the plain legs already weigh it.
_LONG_DOCUMENT_BYTES = 3000
_CAPITALISED_WORDS = re.compile(r"(?:[^\Wa-z\d_][^\WA-Z\d_]+\b\W*|of )+")


@dataclass(frozen=True, slots=True)
class Selection:
    phrases: list[Phrase]
    keys: set[str]
    in_period: set[str]
    capped: bool = False
    long: bool = False  # most of its documents are
    proper: bool = False  # it is somebody's name, where "NSC" or "apoptosis" is a topic that others may word otherwise

    def overlaps(self, phrase: Phrase) -> bool:
        return any(map(phrase.overlaps, self.phrases))

    @property
    def filter(self) -> Query:
        listed: Query = {"terms": {"key": sorted(self.keys)}}
        if not self.capped:
            return listed
        # Past the cap, a paragraph can still pass by its own words or its title.
        return any_of([listed, all_of(*({"match_phrase": {"words": one.text}} for one in self.phrases)) or listed])


def as_documents_name_it(name: Phrase, found: dict[str, Mentions]) -> Phrase:
    """Its core, if documents open with that and the whole name would miss them."""
    core, whole = core_of(name), found[name.text].by_key
    if not core or (whole and not has_legal_form(name)):
        return name
    missed = [one for key, one in found[core.text].by_key.items() if one.opens and key not in whole]
    if any(one.opens for one in whole.values()):
        missed = [one for one in missed if one.in_title]
    return core if missed and not found[core.text].capped else name


def about_entity(
    question: str, detected: Detected, found: dict[str, Mentions], labelled: list[Span], strict: bool
) -> Selection | None:
    """The main entity is the name that the fewest documents hold: it says most about which are meant."""
    titled = [one for one in detected.possible_names if _titled_share(found[one.text]) >= 0.5]
    candidates = [one for one in (*titled, *detected.names) if found[one.text].by_key]
    unknown = [one for one in detected.names if not found[one.text].by_key]
    if unknown and (not candidates or (strict and not any(_titled_share(found[one.text]) for one in candidates))):
        return Selection(unknown[:1], set(), set())
    if not candidates:
        return None
    candidates = _without_topics(candidates, labelled)
    entity = min(candidates, key=lambda one: (found[one.text].capped, len(found[one.text].by_key), -len(one.text)))
    about = _about(found[entity.text])
    listed = [] if found[entity.text].capped else named_alongside(entity, detected.names, question)
    compared = [one for one in listed if _has_own_documents(found[one.text], about)]
    capitalised = entity.span[0] > 0 and _CAPITALISED_WORDS.fullmatch(entity.text)
    proper = entity in detected.names and (entity.owner or capitalised or _titled_share(found[entity.text]) >= 0.75)
    keys = about.union(*(_about(found[one.text]) for one in compared))
    return _selection([entity, *compared], keys, found, bool(proper))


def _without_topics(names: list[Phrase], labelled: list[Span]) -> list[Phrase]:
    """An acronym after an owner, as in "Acme's EBITDA", or beside a label's value is the topic, however rare."""
    sure = [one for one in names if one.owner or one.is_among(labelled)]

    def is_topic(name: Phrase) -> bool:
        is_acronym = name.text.isupper() and name.text.isalpha() and name not in sure
        return is_acronym and any(one.span < name.span or one.is_among(labelled) for one in sure)

    return [one for one in names if not is_topic(one)]


def _about(mentions: Mentions) -> set[str]:
    most = max(mentions.by_key.values(), key=lambda one: one.count)
    return {key for key, one in mentions.by_key.items() if one.opens or _dwells_on_it(one, most)} or {*mentions.by_key}


def _has_own_documents(mentions: Mentions, taken: set[str]) -> bool:
    """Two companies that are compared have. The two parties to a contract share theirs."""
    if mentions.capped or not any(one.opens for one in mentions.by_key.values()):
        return False
    titled = _titled_share(mentions) > 0  # then a mention in passing, as of a rival, does not count
    return taken.isdisjoint(key for key, one in mentions.by_key.items() if one.opens or not titled)


def with_terms(
    terms: list[Phrase], found: dict[str, Mentions], within: set[str] | None, given: bool
) -> Selection | None:
    """Documents must mention every given term. Detected ones are guesses: one that would leave nothing is left out."""
    kept: list[Phrase] = []
    keys = within
    for term in sorted(terms, key=lambda one: (found[one.text].capped, len(found[one.text].by_key))):
        mentions = found[term.text]
        left = set(mentions.by_key) if keys is None else keys & mentions.by_key.keys()
        if given or (left and not (mentions.capped and kept)):
            kept.append(term)
            keys = left
    return _selection([term for term in terms if term in kept], keys or set(), found) if kept else None


def _dwells_on_it(one: Mention, most: Mention) -> bool:
    """At least a quarter as often, for its size, as the document that names it most."""
    return one.count >= 3 and 4 * one.count * most.size >= most.count * one.size


def _titled_share(mentions: Mentions) -> float:
    """How many of the mentions lie in documents that have the phrase in their title."""
    every = mentions.by_key.values()
    return sum(one.count for one in every if one.in_title) / max(sum(one.count for one in every), 1)


def _selection(phrases: list[Phrase], keys: set[str], found: dict[str, Mentions], proper: bool = False) -> Selection:
    mentions = {key: mention for one in phrases for key, mention in found[one.text].by_key.items()}
    in_period = {key for key in keys if mentions[key].in_period}
    long = bool(keys) and median(mentions[key].size for key in keys) >= _LONG_DOCUMENT_BYTES
    return Selection(phrases, keys, in_period, any(found[one.text].capped for one in phrases), long, proper)
