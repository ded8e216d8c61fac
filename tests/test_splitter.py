import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retriever.ingest.blocks import Block, Box
from retriever.ingest.readers.text import text_blocks
from retriever.ingest.splitter import MAX_CHARS, split

WORDS = "harbour crane pilot cargo tide berth vessel customs freight anchor channel tonnage".split()  # noqa: SIM905
FRAGMENTS = ["\n", "\n\n", "\r\n", "\r", " ", "\t", "\u2028", "\x0c", "# ", "```", "---", "| a | b |", "|-|-|", "- "]
FRAGMENTS += ["1. ", "Word ", "word ", "It ends. ", "港口。", "TITLE", ":", "x" * 90, "The tide turned at noon. " * 9]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=60).map("".join)


def count(text):
    return len(re.findall(r"[a-zA-Z]{1,8}|\S", text))


def sentences(number, seed=0):
    pick = random.Random(seed)
    return [" ".join(pick.choices(WORDS, k=pick.randint(6, 12))).capitalize() + "." for _ in range(number)]


def prose(number, seed=0):
    return " ".join(sentences(number, seed))


def cut(text, max_tokens=200):
    return [piece.text for piece in split(text_blocks(text), count, max_tokens)]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts, st.integers(1, 250))
def test_blocks_and_pieces_give_the_text_back_and_fit(text, max_tokens):
    blocks = text_blocks(text)
    pieces = split(blocks, count, max_tokens)
    for units in (blocks, pieces):
        assert "".join(unit.gap + unit.text for unit in units) == text.rstrip()
        assert all(unit.text and unit.text == unit.text.strip() and not unit.gap.strip() for unit in units)
    assert all(count(piece.text) <= max_tokens for piece in pieces)


@pytest.mark.parametrize("gap", ["\n\n", "\r\n\r\n", "\n", "\r"])
def test_real_paragraphs_stay_apart(gap):
    paragraphs = [prose(3, seed) for seed in range(5)]
    assert cut(gap.join(paragraphs)) == paragraphs


def test_a_short_line_joins_its_neighbour():
    first, second = prose(3, 1), prose(3, 2)
    text = f"{first}\n\nThat was all.\n\nThe pilot wrote:\n\n{second}"
    assert cut(text) == [f"{first}\n\nThat was all.", f"The pilot wrote:\n\n{second}"]


def test_a_heading_joins_what_follows_and_names_the_path():
    text = f"Short.\n\n# Port\n\n## Cranes ##\n\n{prose(3)}\n\n{prose(3, 1)}\n\nTides\n-----\nHigh at noon."
    pieces = split(text_blocks(text), count, 200)
    assert [(piece.text[:6], piece.headings, piece.level) for piece in pieces] == [
        ("Short.", (), 0),
        ("# Port", ("Port", "Cranes"), 1),
        (prose(3, 1)[:6], ("Port", "Cranes"), 0),
        ("Tides\n", ("Port", "Tides"), 2),
    ]


@pytest.mark.parametrize(
    ("text", "end"),
    [
        (prose(24), "."),
        ("港口的起重机在中午停止了工作。" * 60, "。"),
        ("Dr. Ames met J. Bell at No. 4 today! " * 50, "!"),
    ],
)
def test_a_long_paragraph_is_cut_evenly_at_sentence_ends(text, end):
    parts = cut(text)
    assert len(parts) > 1
    assert all(part.endswith(end) and len(part) <= MAX_CHARS for part in parts)
    assert min(map(len, parts)) > max(map(len, parts)) / 2


@pytest.mark.parametrize("gap", [" ", "\n", "\n\n"])
def test_an_edit_moves_only_the_cuts_near_it(gap):
    lines = sentences(1500)
    before = cut(gap.join(lines))
    after = cut(gap.join([*lines[:40], *sentences(3, seed=9), *lines[40:]]))
    assert len(before) > 100
    assert len(set(after) - set(before)) <= 8


@pytest.mark.parametrize("unit", ["x", "港", "tide ", "a.", "Yes. ", "a\n", ". "])
def test_tokens_are_counted_a_few_times_for_each_piece(unit):
    counted = []
    text = unit * (100_000 // len(unit))
    pieces = split(text_blocks(text), lambda part: counted.append(len(part)) or count(part), 200)
    assert len(counted) <= 4 * len(pieces)
    assert sum(counted) <= 10 * len(text)


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=60))
def test_a_table_keeps_rows_whole_and_repeats_its_header(lengths):
    rows = [f"{number} | {prose(length, number)}" for number, length in enumerate(lengths)]
    pieces = split([Block("\n".join(["id | note", *rows]), "table", header_rows=1)], count, 200)
    assert all(piece.text.startswith("id | note\n") for piece in pieces)
    assert [row for piece in pieces for row in piece.text.split("\n")[1:]] == rows


def test_slides_are_not_joined():
    blocks = [Block("Cover", "heading", level=1, page=1), Block("Plan", "heading", level=1, page=2)]
    blocks += [Block("Dredge", page=2), Block("Build", page=3)]
    assert [(piece.text, piece.page) for piece in split(blocks, count, 200)] == [
        ("Cover", 1),
        ("Plan\n\nDredge", 2),
        ("Build", 3),
    ]


def test_a_paragraph_is_cut_at_the_first_sentence_end_on_a_new_page():
    above, below = prose(3), prose(3, 1)
    lines = [(0, Box(1, 0.1, 0.8, 0.9, 0.82)), (80, Box(1, 0.1, 0.83, 0.8, 0.85))]
    lines += [(len(above) - 10, Box(2, 0.1, 0.1, 0.9, 0.12)), (len(above) + 70, Box(2, 0.1, 0.13, 0.5, 0.15))]
    first, second = split([Block(f"{above} {below}", page=1, lines=lines)], count, 200)
    assert (first.text, first.page, first.last_page) == (above, 1, 2)
    assert first.boxes == [Box(1, 0.1, 0.8, 0.9, 0.85), Box(2, 0.1, 0.1, 0.9, 0.12)]
    assert (second.text, second.page, second.boxes) == (below, 2, [Box(2, 0.1, 0.1, 0.9, 0.15)])
