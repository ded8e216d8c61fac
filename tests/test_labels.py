from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever.errors import InputError
from retriever.labels import clean_labels, fold, label_fields, label_term, order_bounds, order_term


def test_values_become_lists_of_text():
    given_labels = {
        "team": "Ops",
        "mixed": [3, 2.5, True, None, "3", date(2024, 2, 1), datetime(2024, 2, 1, 9, tzinfo=UTC)],
        "set": {"b", "a"},
        "missing": None,
        "empty": [],
    }
    assert clean_labels(given_labels) == {
        "team": ["Ops"],
        "mixed": ["3", "2.5", "true", "2024-02-01", "2024-02-01T09:00:00+00:00"],
        "set": ["a", "b"],
    }


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["team"], "mapping"),
        ({" ": "x"}, "not blank"),
        ({7: "x"}, "must be text"),
        ({"team": {"lead": "x"}}, "holds a dict"),
        ({"team": [["x"]]}, "holds a list"),
        ({"n" * 257: "x"}, "longer than 256"),
        ({"team": "x" * 4001}, "longer than 4,000"),
        ({"team": "ﷺ" * 2000}, "longer than 4,000"),
        ({"team": "\ud800"}, "not valid Unicode"),
        ({"team": list(range(10_001))}, "10,000 label values"),
    ],
)
def test_bad_labels_are_refused(labels, message):
    with pytest.raises(InputError, match=message):
        clean_labels(labels)


def test_folding_ignores_case_width_and_composition_but_not_accents():
    assert fold(" STRASSE ") == fold("Straße")
    assert fold("ＧＥＮÈＶＥ") == fold("Gene\u0300ve") != fold("Geneve")


def test_stored_fields():
    assert label_fields({"Site": ["Oslo", "OSLO"], "due": ["2025-02-30", "2025-02-01", "2025-02-01T01:00+02:00"]}) == {
        "labels": ["due=2025-02-01", "due=2025-02-01t01:00+02:00", "due=2025-02-30", "site=oslo"],
        "label_names": ["due", "site"],
        "label_order": ["due=day:2025-02-01t00:00:00.000000", "due=time:2025-01-31t23:00:00.000000"],
    }


PAIRS = st.tuples(st.text("a=\\", max_size=3), st.text("a=\\", max_size=3))


@settings(derandomize=True, max_examples=500)
@given(PAIRS, PAIRS)
def test_no_two_labels_share_a_term(one, other):
    assert (label_term(*one) == label_term(*other)) == (one == other)


NUMBERS = st.integers().map(Decimal) | st.decimals(-20, 20, places=2) | st.floats(-1e300, 1e300).map(repr).map(Decimal)


@settings(derandomize=True, max_examples=500)
@given(NUMBERS, NUMBERS)
def test_order_terms_sort_as_their_numbers(one, other):
    first, second = order_term("n", "number", one), order_term("n", "number", other)
    lowest, highest = order_bounds("n", "number")
    assert (first < second, first == second) == (one < other, one == other)
    assert lowest < first < highest
