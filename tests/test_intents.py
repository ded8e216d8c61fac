"""The four intents, from the question to the documents that they select."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from retriever import Document
from retriever.cluster import lookup
from retriever.errors import InputError
from retriever.intents.detection import detect
from retriever.options import SearchOptions
from retriever.settings import load_settings

NOW = datetime(2026, 8, 19, 12, tzinfo=UTC)
FILLER = "The board met several times and went through the usual business of the year without much debate. " * 3


def report(company, year, dividend, **more):
    text = f"{company} presents its report.\n\n{FILLER}\n\n{FILLER}\n\nThe dividend is {dividend} a share. {FILLER}"
    return Document(f"{company} {year}", text, title=f"{company} report {year}", created_at=f"{year + 1}-03-01", **more)


@pytest.fixture(scope="module")
def archive(make_shared_retriever):
    retriever = make_shared_retriever(now=NOW, timezone="UTC")
    retriever.add(
        [
            report("Brightwater Mills", 2022, "40 cents", labels={"country": "Switzerland", "kind": "reports"}),
            report("Brightwater Mills", 2023, "45 cents", labels={"country": "Switzerland", "kind": "reports"}),
            report("Norvane", 2023, "2 euros", labels={"country": ["US", "New Zealand"], "dept": "IT"}),
            Document("aside", f"{FILLER}\n\n{FILLER}\n\n{FILLER}\n\nWe sold a lathe to Norvane, and paid no dividend."),
            Document("lease", f"The notice period is three months. {FILLER}\n\nRent is due monthly. {FILLER}"),
            Document("loan", "Rent is due weekly under the loan.", labels={"dept": "legal", "country": "Zealand"}),
            Document("room", "Room 2031 projector needs a new lamp.", created_at="2024-05-05"),
            Document("parking", "Each team gets one parking bay.", created_at="2015-01-10"),
            Document("offsite", "The offsite is at the lake.", created_at="2023-06-12"),
            Document("note", "The standup moved to the kitchen.", created_at="2026-03-04T09:00:00-07:00"),
            Document("march", "The audit closed without findings.", created_at="2026-03-31T15:00:00"),
            Document("edited", "The audit checklist was revised.", modified_at="2021-02-02"),
        ]
    )
    return retriever


def strictly(retriever, question, **options):
    result = retriever.search(question, intents="only_with_intents", **options)
    return {hit.document_id for hit in result.hits}, result.intents


@pytest.mark.parametrize(
    "question",
    ["What dividend did Norvane pay?", "what was norvane's dividend", "norvane dividend", "NORVANE DIVIDEND"],
)
def test_the_entity_selects_documents_that_are_about_it(archive, question):
    result = archive.search(question, intents="only_with_intents")
    assert result.intents.main_entity.lower() == "norvane"
    assert {hit.document_id for hit in result.hits} == {"Norvane 2023"}
    assert any("2 euros" in hit.text for hit in result.hits)


@pytest.mark.parametrize(
    "question",
    [
        "What dividend did Norvane Corp pay?",
        "What is Norvane Corporation's dividend?",
        "What did Norvane, Inc. pay?",
        "norvane ltd dividend",
        "What was Norvane EBITDA in 2023?",
    ],
)
def test_a_name_is_found_without_the_words_that_cling_to_it(archive, question):
    assert strictly(archive, question)[0] == {"Norvane 2023"}


@pytest.mark.parametrize(
    "question",
    [
        "Compare the 2023 report's dividend at Norvane and Brightwater Mills",
        "In 2023, was Norvane's dividend above Brightwater Mills' dividend?",
    ],
)
def test_names_that_are_compared_each_select_their_documents(archive, question):
    assert strictly(archive, question)[0] >= {"Norvane 2023", "Brightwater Mills 2023"}


def test_an_owner_outranks_a_rarer_acronym(retriever):
    texts = {"a": "Norvane and QEP.", "b": "Norvane earned more.", "c": "Quillon reports its EBITDA."}
    retriever.add(Document(id, text) for id, text in texts.items())
    assert retriever.search("What was Norvane's adjusted EBITDA?").intents.main_entity == "Norvane"
    assert retriever.search("Does the deal with QEP limit Norvane's sales?").intents.main_entity == "QEP"


def test_the_parties_to_one_document_select_that_one(retriever):
    pairs = {"both": "Norvane and Quillon", "one": "Norvane and Tessel", "other": "Quillon and Tessel"}
    retriever.add(Document(id, f"An agreement between {names}. It lasts a year.") for id, names in pairs.items())
    found, _ = strictly(retriever, "How long does the agreement between Norvane and Quillon last?")
    assert "both" in found and len(found) < 3


def test_a_title_without_text_does_not_hide_the_documents_that_have_some(retriever):
    text = f"{FILLER}\n\n{FILLER}\n\n{FILLER}\n\nNorvane paid a dividend."
    retriever.add([Document("stub", "", title="Norvane"), Document("minutes", text)])
    assert strictly(retriever, "What dividend did Norvane pay?")[0] == {"minutes"}


def test_a_fiscal_period_meets_the_title_that_names_it(retriever):
    titles = ["Results Q1 FY2023", "Results Q3 FY2023", "Results Q1 FY2022", "Results August 2022"]
    retriever.add(Document(title, "Sales rose.", title=title) for title in titles)
    assert strictly(retriever, "sales in Q1 FY2023", fiscal_year_start=7)[0] == {titles[0], titles[3]}


def test_a_quarter_and_its_year_may_be_two_labels(retriever):
    retriever.add(Document(f"q{n}", "Sales rose.", labels={"quarter": f"Q{n}", "year": 2023}) for n in (1, 2, 3))
    assert strictly(retriever, "sales in Q2 2023")[0] == {"q2"}
    assert strictly(retriever, "sales from Q1 to Q3 2023")[0] == {"q1", "q2", "q3"}


def test_a_given_entity_is_not_cut_out_of_other_words():
    options = SearchOptions(main_entity="GE", intent_filters=["main_entity_phrase"])
    (name,) = detect("the average of GE's margins", options, load_settings(), NOW).names
    assert name.span == (15, 19)


def test_a_report_belongs_to_the_year_in_its_title_and_to_its_own_date(archive):
    assert strictly(archive, "brightwater mills dividend for 2022")[0] == {"Brightwater Mills 2022"}
    assert strictly(archive, "Brightwater Mills dividend in 2024")[0] == {"Brightwater Mills 2023"}
    assert strictly(archive, "the audit in 2021")[0] == {"edited"}


def test_key_terms_select_documents_not_paragraphs(archive):
    result = archive.search("when is rent due", key_terms=["notice period"], intents="only_with_intents")
    assert {hit.document_id for hit in result.hits} == {"lease"}
    assert result.hits[0].text.startswith("Rent is due monthly")
    assert archive.search("What is the notice period of Norvane?").intents.key_terms == ["notice period"]
    assert "notice period" in archive.search("how long is the notice period?").intents.key_terms


@pytest.mark.parametrize(
    ("question", "facets"),
    [
        ("dividends in Switzerland", {"country": ["Switzerland"]}),
        ("dividends in switzerland", {"country": ["Switzerland"]}),
        ("What did Brightwater Mills pay in switzerland?", {"country": ["Switzerland"]}),
        ("dividend in New Zealand", {"country": ["New Zealand"]}),
        ("dividend in the US or Switzerland", {"country": ["Switzerland", "US"]}),
        ("What did IT decide?", {"dept": ["IT"]}),
        ("rent rules of the legal dept", {"dept": ["legal"]}),
        ("is it true that it pays us a dividend", {}),
        ("It is in the reports, can you show us?", {}),
        ("is the loan legal", {}),
        ("dividends outside Switzerland", {}),
        ("dividends of non-US firms", {}),
        ("Except in New Zealand, what is paid in Switzerland?", {"country": ["Switzerland"]}),
    ],
)
def test_facets_are_values_that_the_question_means(archive, question, facets):
    assert archive.search(question).intents.facets == facets


def test_a_name_that_is_ruled_out_is_no_entity(archive):
    assert "Brightwater Mills 2023" in strictly(archive, "Who other than Norvane pays a dividend?")[0]


def test_non_disclosure_rules_nothing_out():
    (name,) = detect("Is there a Non-Disclosure Agreement?", SearchOptions(), load_settings(), NOW).names
    assert name.text == "Non-Disclosure Agreement"


def test_a_value_of_several_labels_counts_under_each(retriever):
    labels = {"sale": {"customer": "Norvane"}, "purchase": {"vendor": "Norvane"}, "other": {"vendor": "Quillon"}}
    retriever.add(Document(id, "Payment is due in a month.", labels=own) for id, own in labels.items())
    assert strictly(retriever, "When is payment due with Norvane?")[0] == {"sale", "purchase"}
    assert strictly(retriever, "When is payment due with the vendor Norvane?")[0] == {"purchase"}


def test_a_label_tells_what_a_document_is_about_where_its_text_does_not(retriever):
    titled = Document("year", "The dividend was one euro.", title="Norvane yearly", labels={"firm": "Norvane"})
    retriever.add([titled, Document("quarter", "The dividend was two euros.", labels={"firm": "Norvane"})])
    assert strictly(retriever, "What dividend did Norvane pay?")[0] == {"year", "quarter"}


def test_look_ups_stay_inside_the_scope(archive):
    intents = archive.within("country:Switzerland").search("Norvane's dividend in New Zealand").intents
    assert intents.facets == {}
    assert "main_entity_phrase" not in intents.applied


def test_look_ups_and_warnings_stay_inside_the_filter(archive):
    where = {"filter": "country:Switzerland AND $offset >= 0"}
    assert archive.search("dividend in New Zealand", **where).intents.facets == {}
    for label in ("dept", "nothing"):
        warnings = archive.search("dividend", facet_filter=f"{label}:*", **where).warnings
        assert f"No document has the label {label!r}. Check its spelling." in warnings


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ({"facet_filter": "country:Peru"}, "intent facet_filter"),
        ({"main_entity": "Quillfeather"}, "intent main_entity_phrase"),
        ({"key_terms": ["walrus"]}, "intent key_term_phrases"),
        ({"date_range": "1999"}, "intent date_range"),
        ({"main_entity": "Norvane", "facet_filter": "country:Switzerland"}, "The hits ignore them"),
        ({"date_range": "1999", "intents": "only_with_intents"}, "documents that meet the intents"),
    ],
)
def test_what_was_asked_for_and_is_not_there_brings_a_warning(archive, options, warning):
    assert any(warning in one for one in archive.search("dividend", **options).warnings)


def test_a_guessed_entity_that_is_dropped_does_not_confine_given_terms(retriever):
    retriever.add([Document("vpn", "The VPN needs a token."), Document("badge", "A lost badge needs a form.")])
    result = retriever.search("What is needed for the VPN?", key_terms=["badge"])
    assert result.intents.applied == ["key_term_phrases"]


def test_an_intent_that_is_turned_off_cannot_stand_for_the_question(archive):
    assert {hit.document_id for hit in archive.search("", facet_filter="dept:legal").hits} == {"loan"}
    with pytest.raises(InputError, match="empty"):
        archive.search("", facet_filter="dept:legal", intents="without_intents")


def test_an_unmet_intent_does_not_cancel_the_others(archive):
    result = archive.search("What dividend did Norvane pay in 1999?")
    assert result.intents.date_range.start == datetime(1999, 1, 1, tzinfo=UTC)
    assert "main_entity_phrase" in result.intents.applied and "date_range" not in result.intents.applied
    assert len(result.hits[0].legs) == 4
    assert result.stats["requests"] == 3
    assert "date_range" not in archive.search("What dividend did Norvane pay in 2015?").intents.applied


def test_strictly_an_unmet_intent_leaves_nothing(archive):
    assert strictly(archive, "What dividend did Norvane pay in 1999?")[0] == set()
    assert strictly(archive, "What dividend did Quillfeather pay?")[0] == set()


def test_intent_filters_choose_which_apply(archive):
    found, intents = strictly(archive, "Norvane dividend in 1999", intent_filters=["main_entity_phrase"])
    assert (found, intents.applied, intents.date_range) == ({"Norvane 2023"}, ["main_entity_phrase"], None)


def test_given_intents_replace_detection(archive):
    given = {"main_entity": "Brightwater Mills", "date_range": "2022", "facet_filter": {"country": "switzerland"}}
    found, intents = strictly(archive, "Norvane dividend in 1999", key_terms=[], **given)
    assert found == {"Brightwater Mills 2022"}
    assert intents.facets == {"country": ["switzerland"]}


def test_a_facet_filter_holds_facets_only_unless_allowed(archive, make_shared_retriever):
    with pytest.raises(InputError, match="facet_filter_syntax"):
        archive.search("dividend", facet_filter="$offset > 1")
    free = make_shared_retriever(archive.collection, facet_filter_syntax="all", filter="country:US")
    result = free.search("dividend", facet_filter="$offset > 1 OR country:Switzerland", intents="only_with_intents")
    assert {hit.document_id for hit in result.hits} == {"Norvane 2023"}
    assert result.sections[0].start >= free.paragraphs("Norvane 2023")[2].start


@pytest.mark.parametrize(
    ("question", "options", "expected"),
    [
        ("room 2031", {}, "room"),
        ("do we get a bay, may I park", {}, "parking"),
        ("offsite in June", {}, "offsite"),
        ("standup today", {"now": datetime(2026, 3, 5, 2, tzinfo=UTC), "timezone": "America/Denver"}, "note"),
        ("audit from 1 to 31 March 2026", {}, "march"),
    ],
)
def test_dates_never_hide_the_answer(archive, question, options, expected):
    assert expected in strictly(archive, question, **options)[0]


def test_the_look_up_warns_at_its_cap_and_loses_no_paragraph_that_names_the_term(archive, monkeypatch):
    monkeypatch.setattr(lookup, "MOST_DOCUMENTS", 2)
    result = archive.search("dividend", key_terms=["dividend"], intents="only_with_intents", top_k=20)
    assert "cap" in result.warnings[0]
    assert len({hit.document_id for hit in result.hits}) == 4


def test_without_intents_never_loads_spacy(archive, cluster):
    program = (
        f"import sys; from retriever import Retriever; r = Retriever({archive.collection!r}, **{cluster!r});"
        "print(len(r.search('Norvane in 2023', intents='without_intents').hits) > 0, 'spacy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "True False\n"
