from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import UTC, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever.errors import QuerySyntaxError
from retriever.syntax import (
    Profile,
    facets_only,
    label_names,
    negated_labels,
    paragraph_level,
    parse,
    parse_profiles,
    parse_question,
    quote,
    ranking_query,
    translate,
)
from retriever.syntax.tree import And, Builtin, Comparison, Entity, Exists, Not, OneOf, Or, Prefix, Text

NOW = datetime(2026, 3, 31, 12, tzinfo=UTC)
A, B, C = (OneOf(name, ("1",)) for name in "abc")


def word(text, **marks):
    return Text(Builtin.WORDS, text, **marks)


@pytest.mark.parametrize(
    ("text", "tree"),
    [
        (" \n", None),
        ("a:1 b:1", And((A, B))),
        ("a:1 OR b:1 AND NOT c:1", Or((A, And((B, Not(C)))))),
        ("a:1 b:1 OR c:1", And((A, Or((B, C))))),
        ("NOT(a:1 OR b:1)", Not(Or((A, B)))),
        ("-a:1 -b:1", Not(Or((A, B)))),
        ("x y a:1", And((A, Or((word("x"), word("y")))))),
        ("x y NOT z", And((Or((word("x"), word("y"))), Not(word("z"))))),
        ("+x y", word("x")),
        ("+a:1 y", And((A, word("y")))),
        ("ORDER NOTE", Or((word("ORDER"), word("NOTE")))),
        ("C++", word("C++")),
        ('"x y"~3^2', word("x y", phrase=True, distance=3, boost=2)),
        ("pump~", word("pump", distance=2)),
        ("pum*", word("pum", prefix=True)),
        ("$TITLE: x", Text(Builtin.TITLE, "x")),
        ("state:OR", OneOf("state", ("OR",))),
        ("a:(x y OR z)", OneOf("a", ("x", "y", "z"))),
        ("a:(-2 OR team:red)", OneOf("a", ("-2", "team:red"))),
        ("a:(x -y)", And((OneOf("a", ("x",)), Not(OneOf("a", ("y",)))))),
        ("a:(>1 <=5)", And((Comparison("a", ">", Decimal(1)), Comparison("a", "<=", Decimal(5))))),
        ("a:>-1.5", Comparison("a", ">", Decimal("-1.5"))),
        ("url:https://host/~x?y=1", OneOf("url", ("https://host/~x?y=1",))),
        (r"group:CORP\admins", OneOf("group", (r"CORP\admins",))),
        (r"a:x\ y\*", OneOf("a", ("x y*",))),
        ("“Two Words”:„x y“", OneOf("two words", ("x y",))),
        ('"$title":x', OneOf("$title", ("x",))),
        ('"datasource_name":x', OneOf(Builtin.SOURCE, ("x",))),
        ("a:*", Exists("a")),
        ('a:"*"', OneOf("a", ("*",))),
        ('a:"x y"*', Prefix("a", "x y")),
        ('entity:{name:"x" OR name:y*}', Or((Entity(name="x"), Entity(name="y", prefix=True)))),
        ("entity:{type:org AND name:x}", And((Entity(("org",)), Entity(("org",), "x")))),
    ],
)
def test_tree(text, tree):
    assert parse(text) == tree


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("a:1 OR", 7, "Expected a word or a field clause"),
        ("OR a:1", 1, "Expected a clause before it"),
        ("(a:1", 5, r'Expected "\)"'),
        ("a:1)", 4, "or the end"),
        ("a:", 3, "Expected a value"),
        ("a: AND b:1", 4, "No value for a"),
        ("a: b:1", 4, "No value for a"),
        ('a:"x', 3, "Close the quote"),
        ('a:"say "hi""', 3, "Close the quote"),
        ("a:'x y'", 3, "double quotes"),
        ("a:(x, y)", 4, "a OR b"),
        ("a:[1 TO 5]", 3, "Write a range"),
        ("a:1 or a:2", 5, "Did you mean OR"),
        ("a:(x or y)", 6, "Did you mean OR"),
        ("a:1 && b:2", 5, "Did you mean AND"),
        ("not a:1", 1, "Did you mean NOT"),
        ("!a:1", 1, "Write NOT"),
        ("a=1", 1, "field:value"),
        ("a:*x", 3, "Only the end"),
        ("a:x~1", 3, "whole values"),
        ("pump~3", 1, "Too many edits"),
        ("pump^high", 1, "word\\^2"),
        ("x $craeted_at>2020", 3, r"Did you mean \$item_created_at"),
        ("$title>x", 8, "cannot be compared"),
        ("a>soon", 3, "a number or a date"),
        ("$page>1.5", 7, "whole number"),
        ("$offset<99999999999", 9, "whole number"),
        ("$modified_at<2023-02-29", 14, "no date"),
        ("$modified_at<now-999999999d", 14, "no date"),
        ("entity:{colour:red}", 9, "name or type"),
        ("profile:{ semantic }", 11, "not in a filter"),
    ],
)
def test_an_error_names_the_column_and_the_way_out(text, column, message):
    with pytest.raises(QuerySyntaxError, match=message) as raised:
        parse(text)
    assert raised.value.column == column
    assert f"column {column}" in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        pytest.param("x" * 200_001, "200,000 characters", id="length"),
        pytest.param("a:" + "é" * 450 + "*", "900 bytes", id="prefix"),
        pytest.param("NOT " * 5000 + "x", "32 levels", id="negations"),
        pytest.param("(x " * 5000 + "x" + ")" * 5000, "32 levels", id="groups"),
        pytest.param(" ".join(f"a{n}:1" for n in range(201)), "limit is 200", id="clauses"),
        pytest.param(f"a:({' '.join(map(str, range(10_001)))})", "limit is 10,000", id="values"),
    ],
)
def test_limits(text, message):
    with pytest.raises(QuerySyntaxError, match=message):
        parse(text)


def test_a_long_list_is_one_clause():
    groups = [f"group:g{n}" for n in range(2000)]
    terms = {"terms": {"labels": [group.replace(":", "=") for group in groups]}}
    assert translate(parse(" OR ".join(groups)), NOW, UTC) == terms
    assert translate(parse("-" + " -".join(groups)), NOW, UTC) == {"bool": {"must_not": [terms]}}


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ('Site:"New York"', {"terms": {"labels": ["site=new york"]}}),
        ("site:*", {"term": {"label_names": "site"}}),
        ("site:New*", {"prefix": {"labels": "site=new"}}),
        ("$item_id:Ab", {"terms": {"document_id": ["Ab"]}}),
        ("$body:ZX-12", {"match_phrase": {"text": "ZX-12"}}),
        ('"{{x}} y"~2', {"match_phrase": {"words": {"query": "{{x}} y", "slop": 2}}}),
        ("$size>=10", {"range": {"size": {"gte": 10}}}),
        ("$page>2", {"bool": {"filter": [{"range": {"last_page": {"gt": 2}}}]}}),
        ('entity:{name:"Big Co"}', {"terms": {"entities": ["big co"]}}),
        ("entity:{type:ORG}", {"terms": {"entities": ["type=org"]}}),
    ],
)
def test_translation(text, query):
    assert translate(parse(text), NOW, UTC) == query


@pytest.mark.parametrize(
    ("clause", "zone", "limits"),
    [
        (">2024-02", "UTC", {"gt": "2024-02-29T23:59:59.999"}),
        ("<2024", "UTC", {"lt": "2024-01-01T00:00:00.000"}),
        (":2026-03-29", "Europe/Oslo", {"gte": "2026-03-28T23:00:00.000", "lte": "2026-03-29T21:59:59.999"}),
        (">=2024-01-01T06:00", "Asia/Tokyo", {"gte": "2023-12-31T21:00:00.000"}),
        (">=2024-01-01T06:00+01:00", "Asia/Tokyo", {"gte": "2024-01-01T05:00:00.000"}),
        (">=now-1M", "UTC", {"gte": "2026-02-28T12:00:00.000"}),
        (">=now-72h", "Europe/Oslo", {"gte": "2026-03-28T12:00:00.000"}),
        (">=now-1d/d", "Asia/Tokyo", {"gte": "2026-03-29T15:00:00.000"}),
        ("<=9999-12-31", "America/Lima", {"lte": "9999-12-31T23:59:59.999"}),
    ],
)
def test_dates_are_resolved_before_they_are_sent(clause, zone, limits):
    query = translate(parse(f"$item_created_at{clause}"), NOW, ZoneInfo(zone))
    assert query == {"range": {"created_at": {side: f"{at}+00:00" for side, at in limits.items()}}}


def test_what_a_filter_touches():
    node = parse("A:1 NOT (b:1 AND NOT c>2) datasource_name:x")
    assert (label_names(node), negated_labels(node)) == ({"a", "b", "c"}, {"b", "c"})
    assert facets_only(node) and not facets_only(parse("a:1 $title:x"))
    assert not paragraph_level(parse("a:1 $title:x $size>1 $item_id:x $modified_at>2020"))
    assert all(
        paragraph_level(parse(f"a:1 -{text}")) for text in ["x", "$body:x", "$offset:1", "$page:1", "entity:{x}"]
    )


@pytest.mark.parametrize(
    ("text", "words", "same_as"),
    [
        ("how do pumps fail?", "how do pumps fail?", ""),
        ('"dry run" OR leak~1 a:1 OR b:1', "dry run leak", "a:1 OR b:1"),
        ("seal +pump -hot", "seal pump", "+pump -hot"),
        ("seal AND pump", "seal pump", "seal AND pump"),
        ("pumps and seals - a guide $title:x", "pumps and seals - a guide", "$title:x"),
        ("a:1", "", "a:1"),
    ],
)
def test_in_a_question_words_rank_and_the_rest_filters(text, words, same_as):
    question = parse_question(text)
    assert (question.words, question.filter) == (words, parse(same_as))
    assert (ranking_query(question) is None) == (not words)


def test_ranking_keeps_phrases_and_boosts():
    queries = ranking_query(parse_question('x y ("p q" z^2)^3'))["bool"]["should"]
    assert queries == [
        {"match": {"words": "x y"}},
        {"bool": {"must": [{"match_phrase": {"words": "p q"}}], "boost": 3}},
        {"bool": {"must": [{"match_phrase": {"words": "z"}}], "boost": 6}},
    ]


def test_profiles():
    recency, semantic = Profile("recency_boost", {"scale": "30"}), Profile("semantic", {"text": "x, y", "k": "5"})
    assert parse_profiles('profile:{ recency_boost scale:30 }, semantic text:"x, y" k:5') == [recency, semantic]
    assert parse_profiles(" ") == []
    question = parse_question("pump profile:{recency_boost scale:30}")
    assert (question.words, question.filter, question.profiles) == ("pump", None, [recency])


@pytest.mark.parametrize("text", ["a b", "a k:", "a k:1 k:2", "profile:{ a", "a,", "k:1"])
def test_a_bad_profile_is_refused(text):
    with pytest.raises(QuerySyntaxError, match="column"):
        parse_profiles(text)


@settings(derandomize=True, max_examples=300)
@given(st.text() | st.text('"\\*~^“” a\n)'))
def test_quoted_text_stays_text(text):
    assert parse(f"(a:{quote(text)})") == parse(f"a:({quote(text)})") == OneOf("a", (text,))


PIECES = [
    *["a", "b:1", "$page", "$item_created_at", "entity:{", "profile:{", "name:", "2024-01-01", "now-1d"],
    *["AND", "OR", "NOT", "<=", *'}()"“\\:>-+*~^1,[   '],
]


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=10).map("".join))
def test_any_text_is_read_or_refused_at_a_column_of_its_own(text):
    with suppress(QuerySyntaxError):
        ranking_query(parse_question(text))
    with suppress(QuerySyntaxError):
        parse_profiles(text)
    try:
        assert translate(parse(text), NOW, UTC)
    except QuerySyntaxError as error:
        assert 1 <= error.column <= len(text) + 1


def test_threads_share_the_parser():
    with ThreadPoolExecutor(8) as pool:
        trees = list(pool.map(parse, (f"a:1 AND (n:{n} OR n:x)" for n in range(400))))
    assert trees == [And((A, OneOf("n", (str(n), "x")))) for n in range(400)]
