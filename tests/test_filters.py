"""Filters on a real node, against tables and against a plain Python evaluation."""

import operator
import random
from datetime import UTC, datetime, timedelta

from retriever import Document
from retriever.syntax import quote

NOW = datetime(2026, 8, 19, 12, tzinfo=UTC)
ODD = 'a "b" \\ {{c}} * (d)'
FLEET = [
    Document(
        id="Ferry",
        title="Ferry timetable",
        source="Harbour",
        created_at=datetime(2026, 6, 30, 23, 30, tzinfo=UTC),
        labels={"port": ["Oslo", "Kiel"], "crew": 45, "survey": "2026-09-01", "Call Sign": "LA-77", "note": ODD},
        text="The crossing terminates at the café beside berth ZX-204.",
    ),
    Document(
        id="tug",
        title="Tug log",
        source="Harbour",
        created_at=datetime(2026, 8, 15, tzinfo=UTC),
        labels={"port": "Malmö", "crew": 4, "survey": "2026-09-01T02:00:00Z", "trim": -0.5, "a=b": "c"},
        text="Engines were running while the heavy steel cable held. ZX was 204 metres off.",
    ),
    Document(
        id="barge",
        source="river",
        labels={"port": "Oslo Fjord", "crew": "unknown", "trim": -12, "a": "b=c", "imo": 9007199254740993},
        text="驳船的预算已经批准。",
    ),
    Document(
        id="manual",
        title="Winch manual",
        source="river",
        created_at=datetime(1965, 1, 1, tzinfo=UTC),
        text="\n\n".join(f"Stage{n}. " + "Grease the drum and wind the rope in evenly. " * 12 for n in range(4)),
    ),
]
CASES = {
    "port:oslo": "Ferry",
    "port:MALMÖ OR port:kiel": "Ferry tug",
    "port:(Oslo AND Kiel)": "Ferry",
    "port:Oslo*": "Ferry barge",
    'port:"Oslo "*': "barge",
    "port:* -port:oslo": "barge tug",
    "NOT port:*": "manual",
    '"call sign":la-77': "Ferry",
    f"note:{quote(ODD)}": "Ferry",
    '"a=b":c': "tug",
    "crew>5": "Ferry",
    "NOT crew>5": "barge manual tug",
    "trim<-1": "barge",
    "trim:(>-1 <0)": "tug",
    "imo>9007199254740992": "barge",
    "survey<=2026-09-01": "Ferry tug",
    "survey>2026-09-01": "",
    "datasource_name:HARBOUR": "Ferry tug",
    "datasource_name:Harb*": "Ferry tug",
    "$item_id:(Ferry OR TUG)": "Ferry",
    "$item_created_at:2026-06-30": "Ferry",
    "$item_created_at<1970": "manual",
    "$item_created_at>=now-1w": "tug",
    "$item_created_at<=9999-12-31": "Ferry manual tug",
    "$title:*": "Ferry manual tug",
    "$title:timetables": "Ferry",
    "timetable": "Ferry",
    "$body:timetable": "",
    "cafe": "Ferry",
    "ZX-204": "Ferry",
    "ZX-2*": "Ferry",
    "预算": "barge",
    "算预": "",
    '"heavy cable"': "",
    '"heavy cable"~1': "tug",
    "stael~1": "tug",
    "running*": "tug",
    "terminat*": "Ferry",
    "$body:runn*": "tug",
    "$title:timet*": "Ferry",
    "$offset>=3": "manual",
    "stage3 $offset:3": "manual",
    "stage0 AND stage3": "",
}


def passing(retriever, text, timezone=None):
    return sorted(document.id for document in retriever.documents(filter=text, now=NOW, timezone=timezone))


def test_filters(retriever):
    retriever.add(FLEET)
    assert {text: " ".join(passing(retriever, text)) for text in CASES} == CASES


def test_the_zone_moves_instants_but_not_labels_that_name_a_day(retriever):
    retriever.add(FLEET)
    assert passing(retriever, "$item_created_at:2026-07-01", "Europe/Oslo") == ["Ferry"]
    assert passing(retriever, "survey>=2026-09-01", "America/Lima") == ["Ferry"]


def test_filters_at_the_limits_run_in_a_search(retriever):
    retriever.add(FLEET)
    nested = "port:kiel"
    for level in range(15):
        nested = f"(x{level}:1 OR NOT y{level}:1 AND {nested})"
    listed = " OR ".join(f"port:p{n}" for n in range(9_999)) + " OR port:kiel"
    wide = " OR ".join(f"d{n}>2020-01-01" for n in range(199)) + " OR port:kiel"
    for text in (nested, listed, wide, f"port:kiel OR port:{'é' * 447}* OR {'z' * 899}*"):
        assert {hit.document_id for hit in retriever.search("crossing in 2026", filter=text).hits} == {"Ferry"}


COLOURS = ["red", "Dark Red", "redwood", "grün", "7"]
NUMBERS = [-20, -1.5, 0, 0.25, 7, 10, 100]
WORDS = ["anchor", "buoy", "compass", "deck"]
DAYS = [datetime(2026, 1, 1, tzinfo=UTC) + timedelta(days=n) for n in range(4)]
COMPARISONS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}


def random_document(rng, number):
    return Document(
        id=f"d{number:02d}",
        text=" ".join(["cargo", *rng.sample(WORDS, rng.randrange(3))]),
        created_at=rng.choice([None, *(day + timedelta(hours=hours) for day in DAYS for hours in (0, 23.99))]),
        labels={"colour": rng.sample(COLOURS, rng.randrange(3)), "load": rng.sample(NUMBERS, rng.randrange(3))},
    )


def random_clause(rng):
    """A clause's text, and the same test in Python."""
    colour, number, word, day = map(rng.choice, (COLOURS, NUMBERS, WORDS, DAYS))
    sign, compare = rng.choice(list(COMPARISONS.items()))
    return rng.choice(
        [
            (f"colour:{quote(colour.upper())}", lambda d: colour in d.labels.get("colour", [])),
            ("colour:red*", lambda d: any(value.startswith("red") for value in d.labels.get("colour", []))),
            ("load:*", lambda d: bool(d.labels.get("load"))),
            (f"load {sign} {number}", lambda d: any(compare(float(n), number) for n in d.labels.get("load", []))),
            (f"$item_created_at{sign}{day:%F}", lambda d: d.created_at and compare(d.created_at.date(), day.date())),
            (f"$body:{word}", lambda d: word in d.text),
        ]
    )


def random_filter(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return random_clause(rng)
    (a, is_a), (b, is_b), (c, is_c) = (random_filter(rng, depth - 1) for _ in range(3))
    return rng.choice(
        [
            (f"NOT {a}", lambda d: not is_a(d)),
            (f"({a} OR {b} AND {c})", lambda d: is_a(d) or (is_b(d) and is_c(d))),
            (f"({a} {b} OR {c})", lambda d: is_a(d) and (is_b(d) or is_c(d))),
            (f"(+({a}) -({b}))", lambda d: is_a(d) and not is_b(d)),
            (f"(NOT {a} OR NOT {b})", lambda d: not (is_a(d) and is_b(d))),
        ]
    )


def test_random_filters_agree_with_python(retriever):
    rng = random.Random(1)
    documents = [random_document(rng, number) for number in range(40)]
    retriever.add(documents)
    for _ in range(150):
        text, holds = random_filter(rng, depth=3)
        assert passing(retriever, text) == [document.id for document in documents if holds(document)], text
