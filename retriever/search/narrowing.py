"""Turns the question's intents into a filter on documents."""

from dataclasses import dataclass

from retriever.cluster import lookup
from retriever.cluster.stored import Query, all_of
from retriever.intents.date_filter import period_filter
from retriever.intents.detection import Detected, detect
from retriever.intents.documents import Selection, about_entity, as_documents_name_it, with_terms
from retriever.intents.facets import NamedFacets, named_facets
from retriever.intents.phrases import Span, core_of
from retriever.intents.remainder import entity_spans, remainder
from retriever.options import SearchOptions
from retriever.results import DateRange, Intents
from retriever.search.legs import Narrowing
from retriever.search.request import Request
from retriever.syntax import label_values, parse
from retriever.text import words_of


@dataclass(slots=True)
class _Resolved:
    """The intents as the collection bears them out."""

    detected: Detected
    found: lookup.Findings
    entity: Selection | None
    terms: Selection | None
    facets: NamedFacets
    entity_is_label: bool  # then the label says best which documents are about it


def apply_intents(request: Request) -> tuple[Intents, Narrowing]:
    options = request.options
    if options.intents == "without_intents":
        return Intents(), Narrowing()
    detected = _detect(request, hurry=not request.intents_bind)
    period = period_filter(detected.period, detected.zone, options.fiscal_year_start) if detected.period else None
    given_facets = request.as_filter(detected.facet_filter)
    resolved = _resolve(request, detected, period, given_facets)
    facets = given_facets or request.as_filter(parse(resolved.facets.filter))
    clauses = {
        "main_entity_phrase": resolved.entity.filter if resolved.entity and not resolved.entity_is_label else None,
        "key_term_phrases": resolved.terms.filter if resolved.terms else None,
        "date_range": period,
        "facet_filter": facets,
    }
    if request.intents_bind:
        request.narrow(given_facets)  # it can test paragraphs, and then a section stops where it fails
    else:
        unmet = [name for name in _unmet(resolved, options) if clauses[name]]
        clauses |= dict.fromkeys(unmet)
        _warn_of_dropped(request, detected, unmet)
    intents = _shown(resolved, [name for name, clause in clauses.items() if clause])
    _warn_of_cap(request, resolved, intents.applied)
    # With no plain legs beside them, the narrowed ones need the whole question.
    rest = None if request.intents_bind else remainder(request.question.words, _spent_words(resolved, intents.applied))
    return intents, Narrowing(all_of(*clauses.values()), rest, bool(detected.period and detected.period.recent))


def _detect(request: Request, hurry: bool = False) -> Detected:
    return detect(request.question.words, request.options, request.settings, request.now, hurry)


def _resolve(request: Request, detected: Detected, period: Query | None, given_facets: Query | None) -> _Resolved:
    terms_given = request.options.key_terms is not None
    # Beside a name, guessed terms cost a look-up each and find no better documents.
    terms = detected.terms if terms_given or request.intents_bind or not detected.names else []
    names = (*detected.possible_names, *detected.names)
    phrases = list(dict.fromkeys(one.text for one in (*names, *filter(None, map(core_of, names)), *terms)))
    tests = {"period": period, "facets": given_facets, "both": period and given_facets and all_of(period, given_facets)}
    probes = {
        name: all_of(request.filter, test) or {} for name, test in tests.items() if test and not request.intents_bind
    }
    found = lookup.look_up(request.index, request.document_filter, phrases, detected.runs, probes, period)
    if detected.untagged and found.labels:
        detected = _detect(request)

    detected.names = [as_documents_name_it(name, found.phrases) for name in detected.names]
    detected.possible_names = [as_documents_name_it(name, found.phrases) for name in detected.possible_names]
    facets = named_facets(detected.runs, found.labels)
    entity = about_entity(request.question.words, detected, found.phrases, facets.spans, request.intents_bind)
    is_label = bool(entity and entity.phrases[0].is_among(facets.spans))
    within = entity.in_period or entity.keys if entity and entity.keys and not (entity.capped or is_label) else None
    if terms_given and not (request.intents_bind or _is_trusted(entity, request.options)):
        within = None  # a guess that will be dropped must not confine what the caller asked for
    others = [term for term in terms if terms_given or not (entity and entity.overlaps(term))]
    selected = with_terms(others, found.phrases, within, terms_given)
    return _Resolved(detected, found, entity, selected, facets, is_label)


def _is_trusted(entity: Selection | None, options: SearchOptions) -> bool:
    return bool(entity and (entity.long or entity.proper or options.main_entity))


def _unmet(resolved: _Resolved, options: SearchOptions) -> list[str]:
    """The intents that would leave no document, and so cancel the others. The weaker of two gives way.

    A guess among short documents goes too, unless it is a proper name: it would outvote better matches."""
    found, entity, terms = resolved.found, resolved.entity, resolved.terms
    entity = entity if _is_trusted(entity, options) else None
    terms = terms if terms and (terms.long or options.key_terms) else None
    period_holds = ("both" if "facets" in found.met else "period") in found.met
    for values in resolved.facets.by_label.values():
        period_holds &= any(" ".join(words_of(value)) in found.values_in_period for value in values)
    if entity and entity.keys and not resolved.entity_is_label:
        period_holds &= bool(entity.in_period) or entity.capped
    holds = {
        "main_entity_phrase": bool(entity and entity.keys),
        "key_term_phrases": bool(terms and (terms.in_period if period_holds else terms.keys)),
        "date_range": period_holds,
        "facet_filter": not resolved.detected.facet_filter or "facets" in found.met,
    }
    return [name for name, held in holds.items() if not held]


def _shown(resolved: _Resolved, applied: list[str]) -> Intents:
    detected, entity = resolved.detected, resolved.entity
    return Intents(
        date_range=DateRange(detected.period.start, detected.period.end) if detected.period else None,
        main_entity=entity.phrases[0].text if entity else None,
        key_terms=[term.text for term in resolved.terms.phrases]
        if resolved.terms
        else _guessed_terms(detected, entity),
        facets=resolved.facets.by_label or label_values(detected.facet_filter),
        applied=applied,
    )


def _guessed_terms(detected: Detected, entity: Selection | None) -> list[str]:
    return [term.text for term in detected.terms if not (entity and entity.overlaps(term))]


def _spent_words(resolved: _Resolved, applied: list[str]) -> list[Span]:
    spans = list(resolved.facets.spans)
    if resolved.detected.period and "date_range" in applied:
        spans += resolved.detected.period.spans
    if resolved.entity and (resolved.entity_is_label or "main_entity_phrase" in applied):
        spans += entity_spans(resolved.entity, resolved.detected.names, resolved.found.phrases)
    return spans


def _warn_of_dropped(request: Request, detected: Detected, unmet: list[str]) -> None:
    """Of what was asked for in so many words. A guess that comes to nothing is no news."""
    options, period = request.options, detected.period
    asked = {
        "main_entity_phrase": options.main_entity,
        "key_term_phrases": options.key_terms,
        "date_range": options.date_range or (period and not period.recent),
        "facet_filter": options.facet_filter,
    }
    for name in (name for name in unmet if asked[name]):
        request.warn(f"No document meets the intent {name} together with the rest, so the hits ignore it.")


def _warn_of_cap(request: Request, resolved: _Resolved, applied: list[str]) -> None:
    for name, selection in (("main_entity_phrase", resolved.entity), ("key_term_phrases", resolved.terms)):
        if name in applied and selection and selection.capped:
            phrases = " and ".join(repr(one.text) for one in selection.phrases)
            request.warn(
                f"{phrases} is too common to look up in full (the cap is {lookup.MOST_DOCUMENTS} documents or "
                f"{lookup.MOST_PARAGRAPHS:,} paragraphs). Past that, only the paragraphs that name it meet the intent."
            )
