"""Finds a literal text, whatever its case and spacing. The cluster names candidates, and each is confirmed here."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass

from retriever.cluster.index import Index
from retriever.cluster.passages import Position, at_places, in_order
from retriever.cluster.stored import Query, any_of, within
from retriever.documents import Paragraph
from retriever.text import grep_form

MAX_PATTERN_CHARS = 1000
# Every three letters of a wildcard pattern are a clause, and a request takes 1,024.
_PROBE_CHARS, _EDGE_CHARS = 48, 14
# A pattern shorter than this is not looked for across paragraphs: too many begin or end with half of it.
_LEAST_SPANNING = 6
_MOST_BATCHES, _LARGEST_BATCH = 8, 500
_SHORT_PARAGRAPH = 100
# The index writes * ? and \ as these private letters, which a text may also hold in its own right.
_APART = str.maketrans("\ue000\ue001\ue002", "\U000f0000\U000f0001\U000f0002")


@dataclass(slots=True)
class Match:
    paragraph: Paragraph  # where it starts
    text: str  # from that paragraph's start, as far into the next ones as the match goes
    start: int
    end: int
    position: Position  # a grep from here finds this match first


def grep(
    index: Index, pattern: str, where: Query | None, limit: int, start: Position | None = None
) -> tuple[list[Match], Position | None]:
    """A paragraph's first match, for up to `limit` paragraphs in order, and where to go on unless that was all."""
    query, wanted = within(_candidates(grep_form(pattern)), where), _form(pattern)
    found: list[Match] = []
    size = limit + 1
    for _ in range(_MOST_BATCHES):
        batch = in_order(index, query, size, start)
        around = _neighbours(index, [one for one in batch if wanted not in _form(one.text)], wanted, where)
        found += filter(None, (_match(paragraph, around, wanted) for paragraph in batch))
        if len(found) > limit:
            return found[:limit], found[limit].position
        if len(batch) < size:
            return found, None
        start, size = (batch[-1].document_id, batch[-1].offset + 1), min(size * 4, _LARGEST_BATCH)
    return found, start


def _form(text: str) -> str:
    return grep_form(text.translate(_APART))


def _may_span(form: str) -> bool:
    return len(form) >= _LEAST_SPANNING or form != form.strip()


def _least_head(form: str) -> int:
    """A match across a break is found by the first paragraph's end if it has this much of it, else by the next."""
    return min(len(form) // 2, _EDGE_CHARS)


def _candidates(form: str) -> Query:
    patterns = [f"*{form[:_PROBE_CHARS]}*"]
    if _may_span(form):
        # A match that does not hold the whole probe in one paragraph has a break somewhere in it.
        for at in range(1, min(len(form), _PROBE_CHARS)):
            head, tail = form[:at].rstrip(), form[at:].lstrip()
            if len(head) >= _least_head(form):
                patterns.append(f"*{head[-_EDGE_CHARS:]}")
            else:
                patterns.append(f"{tail[:_EDGE_CHARS]}*")
    return any_of({"wildcard": {"folded": pattern}} for pattern in dict.fromkeys(patterns))


def _neighbours(
    index: Index, paragraphs: list[Paragraph], wanted: str, where: Query | None
) -> dict[tuple[str, int], Paragraph]:
    steps = (-1, *range(1, 3 + len(wanted) // _SHORT_PARAGRAPH))
    places = [(one.version, one.offset + step) for one in paragraphs for step in steps]
    if not places or not _may_span(wanted):
        return {}
    return {(one.version, one.offset): one for one in in_order(index, within(at_places(places), where), len(places))}


def _match(paragraph: Paragraph, around: dict[tuple[str, int], Paragraph], wanted: str) -> Match | None:
    position, least = (paragraph.document_id, paragraph.offset), _least_head(wanted)
    own = _form(paragraph.text)
    if wanted in own:
        return _located(paragraph, paragraph.text, own.index(wanted), wanted, position)
    text, offset = paragraph.text, paragraph.offset + 1
    while following := around.get((paragraph.version, offset)):
        text, offset = text + following.gap + following.text, offset + 1
    text += "\n"  # a pattern may end in the white space after a document's last word
    if 0 <= (at := _form(text).find(wanted)) <= len(own) - least:
        return _located(paragraph, text, at, wanted, position)
    if before := around.get((paragraph.version, paragraph.offset - 1)):
        text, edge = before.text + paragraph.gap + text, len(_form(before.text))
        if 0 <= (at := _form(text).find(wanted, max(edge - least + 1, 0))) < edge + len(_form(paragraph.gap)):
            return _located(before, text, at, wanted, position)
    return None


def _located(paragraph: Paragraph, text: str, at: int, wanted: str, position: Position) -> Match:
    """Folding changes lengths, so `at` must be traced back to the text as it was written."""

    def folded_length(end: int) -> int:
        return len(_form(text[:end]))

    ends, until = range(len(text) + 1), at + len(wanted)
    start = bisect_right(ends, at, key=folded_length) - 1
    # A match may end inside a letter that folds to two, or before an accent that folds into its letter.
    end = max(bisect_left(ends, until, key=folded_length), bisect_right(ends, until, key=folded_length) - 1)
    return Match(paragraph, text[: max(end, len(paragraph.text))], start, end, position)
