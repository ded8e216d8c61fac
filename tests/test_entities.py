import pytest
from hypothesis import given
from hypothesis import strategies as st

from retriever import Document
from retriever.ingest.entities import find_names, keywords, subjects_of, typed_names


def stored(text):
    return keywords(find_names(text))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It was signed by Dr. Maria Keller.", ["maria keller", "type=person", "person=maria keller"]),
        ("We pay Acme Corp. monthly.", ["acme corp", "type=org", "org=acme corp", "acme", "org=acme"]),
        ("They live in Rockland County.", ["rockland county", "type=place", "place=rockland county"]),
        ("Write to Jan.Vries@acme.com.", ["jan.vries@acme.com", "type=email", "email=jan.vries@acme.com", "write"]),
        ("The valve KX-4417 leaks.", ["kx-4417", "type=code", "code=kx-4417"]),
        ("It is Zürich's port.", ["zürich"]),
        ("вчера приехал Иван Петров", ["иван петров"]),
        ("ο Νίκος Παππάς ήρθε", ["νίκοσ παππάσ"]),
        ("订单KX-4417已发货", ["kx-4417", "type=code", "code=kx-4417"]),
        ("However, on Monday in May it was the 23rd 5-year plan of the 1990s, 1990-1995, at 3.14159.", []),
        ("Payment is due when the payment run starts.", []),
    ],
)
def test_keywords(text, expected):
    assert stored(text) == expected


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("Acme signed.", "acme"),
        ("Contact Jan de Vries today.", "jan de vries"),
        ("Dear Maria,", "maria"),
        ("On Monday Maria Keller left.", "maria keller"),
        ("It is Ann Lee of Acme Ltd.", "ann lee"),
        ("In May the Bank of America paid.", "org=bank of america"),
        ("It is sold by Johnson & Johnson.", "johnson & johnson"),
        ("It is by J. R. R. Tolkien.", "j. r. r. tolkien"),
        ("Ask O'Brien in La Paz.", "la paz"),
        ("It is sold in the US.", "us"),
        *(
            (f"It covers {code}.", f"code={code.lower()}")
            for code in ("ISO 27001", "4471-220", "88213", "A320", "7731-B")
        ),
    ],
)
def test_a_name_is_found(text, name):
    assert name in stored(text)


def test_subjects_come_with_and_without_a_qualifier():
    titles = ["Acme (supplier)", "Montebello, New York", "north_wind.pdf", "word " * 13, ""]
    expected = ["acme supplier", "acme", "montebello new york", "montebello", "north wind pdf", "north wind"]
    assert subjects_of(titles) == expected


@given(st.text(alphabet="AaÉЖ1 .-&'’@=\n\xa0", max_size=60) | st.text(max_size=60))
def test_any_text_gives_well_formed_keywords(text):
    found = stored(text)
    assert len(found) == len(set(found))
    assert all(name in found for name, _ in typed_names(found))


def test_the_filter_finds_names_by_type_and_prefix(retriever):
    retriever.add(
        [
            Document("a", "The frames come from Acme Corp. every week.", title="Perkins"),
            Document("b", "They are checked by Dr. Orga Perkins on arrival."),
        ]
    )

    def passing(entity):
        return [document.id for document in retriever.documents(f"entity:{{{entity}}}")]

    assert passing('name:"ACME"') == passing("type:org") == passing("type:org AND name:ac*") == ["a"]
    assert passing('type:person AND name:"Acme"') == []
    assert passing("name:org*") == ["b"]  # not the keyword org=acme
    assert passing("name:sub*") == passing("name:ty*") == []


def test_spacy_adds_types_that_the_text_does_not_show(make_retriever):
    text = "Last week Angela Merkel flew to France with the valve KX-4417."
    for finder, expected in (("rules", []), ("spacy", ["a"])):
        retriever = make_retriever(entity_finder=finder)
        retriever.add([Document("a", text)])
        typed = 'entity:{type:person AND name:"Angela Merkel"} entity:{type:place} entity:{name:"KX-4417"}'
        assert [document.id for document in retriever.documents(typed)] == expected
