"""Turns the question's intents into a filter on documents."""

from retriever.cluster.lookup import MOST_DOCUMENTS, MOST_PARAGRAPHS, Findings, look_up
from retriever.cluster.stored import Query, all_of
from retriever.intents.date_filter import period_filter
from retriever.intents.detection import Detected, detect, facets_as_filter
from retriever.intents.documents import Selection, about_entity, with_terms
from retriever.intents.facets import named_facets
from retriever.results import DateRange, Intents
from retriever.search.legs import Narrowing
from retriever.search.request import Request
from retriever.syntax import label_values, parse
from retriever.text import words_of


def apply_intents(request: Request) -> tuple[Intents, Narrowing]:
    options = request.options
    if options.intents == "without_intents":
        return Intents(), Narrowing()
    detected = detect(request.question.words, options, request.settings, request.now)
    period = period_filter(detected.period, detected.zone) if detected.period else None
    given_facets = request.as_filter(detected.facet_filter)
    found = _look_up(request, detected, period, given_facets)

    facets, _ = named_facets(detected.runs, found.labels)
    entity = about_entity(detected, found.phrases, request.intents_bind)
    within = entity.keys if entity and entity.keys and not entity.capped else None
    if entity and within and entity.in_period:
        within = entity.in_period
    others = [term for term in detected.terms if not (entity and term in entity.phrases)]
    terms = with_terms(others, found.phrases, within, given=options.key_terms is not None)

    clauses = {
        "main_entity_phrase": entity.filter if entity else None,
        "key_term_phrases": terms.filter if terms else None,
        "date_range": period,
        "facet_filter": given_facets or request.as_filter(parse(facets_as_filter(facets))),
    }
    if request.intents_bind:
        request.narrow(given_facets)  # it can test paragraphs, and then a section stops where it fails
    else:
        clauses |= dict.fromkeys(_unmet(entity, terms, facets, bool(given_facets), found))
    applied = [name for name, clause in clauses.items() if clause]
    _warn_of_cap(request, *(one for one in (entity, terms) if one))
    intents = Intents(
        date_range=DateRange(detected.period.start, detected.period.end) if detected.period else None,
        main_entity=entity.phrases[0].text if entity else None,
        key_terms=[term.text for term in terms.phrases] if terms else [],
        facets=facets or label_values(detected.facet_filter),
        applied=applied,
    )
    return intents, Narrowing(all_of(*clauses.values()), None, bool(detected.period and detected.period.recent))


def _look_up(request: Request, detected: Detected, period: Query | None, given_facets: Query | None) -> Findings:
    phrases = {one.text: True for one in detected.possible_names}
    phrases |= {one.text: False for one in (*detected.names, *detected.terms)}
    probes = {
        "period": period,
        "facets": given_facets,
        "both": period and given_facets and all_of(period, given_facets),
    }
    needed = {
        name: all_of(request.filter, clause) or {}
        for name, clause in probes.items()
        if clause and not request.intents_bind
    }
    return look_up(request.index, request.document_filter, phrases, detected.runs, needed, period)


def _unmet(
    entity: Selection | None, terms: Selection | None, facets: dict[str, list[str]], facets_given: bool, found: Findings
) -> list[str]:
    """The intents that would leave no document, and so cancel the others. The weaker of two gives way."""
    period_holds = "period" in found.met
    if facets_given and "facets" in found.met:
        period_holds = "both" in found.met
    for values in facets.values():
        period_holds &= any(" ".join(words_of(value)) in found.values_in_period for value in values)
    if entity and entity.keys:
        period_holds &= bool(entity.in_period) or entity.capped
    holds = {
        "main_entity_phrase": bool(entity and entity.keys),
        "key_term_phrases": bool(terms and (terms.in_period if period_holds else terms.keys)),
        "date_range": period_holds,
        "facet_filter": not facets_given or "facets" in found.met,
    }
    return [name for name, held in holds.items() if not held]


def _warn_of_cap(request: Request, *selections: Selection) -> None:
    for phrase in (selection.phrases[0] for selection in selections if selection.capped):
        request.warn(
            f"{phrase.text!r} is too common to look up in full (the cap is {MOST_DOCUMENTS} documents or "
            f"{MOST_PARAGRAPHS:,} paragraphs). Elsewhere, only paragraphs that name it meet the intent."
        )
