"""grep finds every literal substring, and nothing else."""

import random

import pytest

from retriever import Document, DocumentTools
from retriever.cluster.grep import grep
from retriever.errors import InputError
from retriever.text import grep_form

FILLER = " These words only make the paragraph long enough to stand alone, so that no neighbour is joined to it"
TEXTS = {
    "signs": "Match a*b, c?d and C:\\temp\\new at 100% (or [so]).",
    "plain": "Match aXb, cYd and C:/temp/new.",
    "private": "A font's own letters: a\ue000b and c\ue001d.",
    "turkish": "İSTANBUL'da ISPARTA gülü ve ılık çay.",
    "cyrillic": "Привет, БОЛЬШОЙ мир.",
    "german": "Die Straße im Cafe\u0301, ΟΔΟΣ.",
    "chinese": "明年的预算已经批准 😀 好。",
    "wrapped": "The serial\n   number is ZQ-88213X.",
}
STORY = "\n\n".join(f"Part {number} begins{FILLER}, and part {number} ends." for number in range(12))


@pytest.fixture(scope="module")
def library(make_shared_retriever):
    library = make_shared_retriever()
    library.add([*(Document(name, text + FILLER) for name, text in TEXTS.items()), Document("story", STORY)])
    return library


def every_match(tools, pattern, **arguments):
    found, cursor = [], None
    while True:
        data = tools.grep(pattern, cursor=cursor, **arguments).data
        found += data["matches"]
        if not (cursor := data["cursor"]):
            return found


@pytest.mark.parametrize(
    ("pattern", "name", "written"),
    [
        ("*", "signs", "*"),
        ("?", "signs", "?"),
        ("\\", "signs", "\\"),
        ("a*b", "signs", "a*b"),
        ("c?d", "signs", "c?d"),
        (":\\TEMP\\n", "signs", ":\\temp\\n"),
        ("% (or [so])", "signs", "% (or [so])"),
        ("a\ue000b", "private", "a\ue000b"),
        ("istanbul", "turkish", "İSTANBUL"),
        ("ısparta", "turkish", "ISPARTA"),
        ("ILIK", "turkish", "ılık"),
        ("большой МИР", "cyrillic", "БОЛЬШОЙ мир"),
        ("ш", "cyrillic", "Ш"),
        ("STRASSE", "german", "Straße"),
        ("café", "german", "Cafe\u0301"),
        ("οδος", "german", "ΟΔΟΣ"),
        ("预", "chinese", "预"),
        ("😀", "chinese", "😀"),
        ("准 😀 好", "chinese", "准 😀 好"),
        ("z", "wrapped", "Z"),
        ("8821", "wrapped", "8821"),
        ("serial number", "wrapped", "serial\n   number"),
    ],
)
def test_a_literal_is_found_where_it_stands_and_nowhere_else(library, pattern, name, written):
    [match] = DocumentTools(library).grep(pattern).data["matches"]
    assert match["document_id"] == name
    assert library.text(name)[match["match_start"] : match["match_end"]] == written
    assert written in match["content"]


@pytest.mark.parametrize(
    "pattern",
    ["part 3 ends. Part 4 beg", "s. part 4 begins", "3 ends. P", "11 ends.", STORY[:300], STORY[100:1100]],
    ids=lambda pattern: pattern[:30],
)
def test_a_match_across_paragraphs_is_found_once(library, pattern):
    [match] = every_match(DocumentTools(library), pattern)
    assert grep_form(STORY[match["match_start"] : match["match_end"]]) == grep_form(pattern)
    paragraph = library.paragraphs("story")[match["offset"]]
    assert paragraph.start <= match["match_start"] < paragraph.end


def test_white_space_between_paragraphs_counts(library):
    assert len(every_match(DocumentTools(library), "ds. ")) == 12


def test_any_substring_is_found(library):
    chance, tools = random.Random(1), DocumentTools(library)
    for _ in range(40):
        name = chance.choice([*TEXTS, "story", "story", "story"])
        text = TEXTS.get(name, STORY)
        start = chance.randrange(len(text) - 1)
        pattern = text[start : start + chance.choice([1, 2, 3, 8, 40] if name in TEXTS else [7, 40, 200])]
        if pattern.strip() and "\u0301" not in text:
            found = every_match(tools, pattern, limit=200)
            assert name in {match["document_id"] for match in found}, pattern


def test_pages_give_every_match_once_and_in_order(library):
    for tools, limit in ((DocumentTools(library), 5), (DocumentTools(library, max_tokens=200), 20)):
        found = every_match(tools, "BEGINS", limit=limit)
        assert [match["offset"] for match in found] == list(range(12))


def test_the_cluster_does_the_looking(library):
    def requests_for_a_miss(index):
        assert grep(index, "no such text", None, 20) == ([], None)
        return len(index.requests)

    assert library.read(requests_for_a_miss) == 1


@pytest.mark.parametrize("pattern", ["", " \n", "x" * 1001])
def test_a_blank_or_endless_pattern_is_refused(library, pattern):
    with pytest.raises(InputError, match="pattern"):
        DocumentTools(library).grep(pattern)
