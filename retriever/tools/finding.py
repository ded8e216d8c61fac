"""The tools that find exact things: a literal text, or a name."""

from collections import Counter
from typing import Annotated

from pydantic import Field

from retriever.cluster import passages
from retriever.cluster.grep import MAX_PATTERN_CHARS, Match
from retriever.cluster.grep import grep as find_literal
from retriever.errors import InputError, NotFoundError
from retriever.labels import fold
from retriever.text import grep_form
from retriever.tools.context import Context
from retriever.tools.definition import Cursor, SourceId, Tool
from retriever.tools.names import did_you_mean, likeness
from retriever.tools.paging import Page, Start, paragraph_position
from retriever.tools.reply import Entry, Reply, counted, paragraph_entry, quoted, shortened

_MOST_MATCHES, _MENTIONS, _RELATED = 200, 20, 10
_CHARS_AROUND = 120


@Tool
def grep(
    context: Context,
    pattern: Annotated[
        str, Field(min_length=1, max_length=MAX_PATTERN_CHARS, description="Literal text. No sign is a wildcard.")
    ],
    limit: Annotated[int, Field(ge=1, le=_MOST_MATCHES, description="How many paragraphs at most.")] = 20,
    source_id: SourceId = None,
    cursor: Cursor = None,
) -> Reply:
    """Finds the paragraphs that hold a literal text, in any case and inside words too. Use it for codes, serial
    numbers and exact wording."""
    if not grep_form(pattern).strip():
        raise InputError("Bad argument pattern: it is blank. Give the text to look for.")
    start, where = Start.of(cursor), context.filter(on_paragraphs=True)
    found, rest = context.in_source(source_id).read(
        lambda index: find_literal(index, pattern, where, limit, start.paragraph)
    )
    if not found:
        context.check_source(source_id)
    head = "" if found else "No match so far." if rest else f"No {'further ' * bool(cursor)}paragraph holds that text."
    more = paragraph_position(*rest) if rest else None
    return context.fitted(Page(head, "matches", [_excerpt(match) for match in found], more), start)


@Tool
def get_entity(
    context: Context,
    name: Annotated[str, Field(min_length=1, max_length=200, description="A person, company, place or code.")],
    source_id: SourceId = None,
    cursor: Cursor = None,
) -> Reply:
    """Gives the paragraphs that mention a name, and the other names that they mention."""
    start, where, folded = Start.of(cursor), context.filter(on_paragraphs=True), " ".join(fold(name).split())
    if not folded or "=" in folded:
        raise InputError("Bad argument name. Give a name alone, such as Acme Corp.")
    view = context.in_source(source_id)
    found = view.read(lambda index: passages.mentions(index, folded, where, _MENTIONS + 1, start.paragraph))
    if not found.total:
        context.check_source(source_id)
        known = view.read(lambda index: passages.similar_entities(index, folded, where))
        advice = did_you_mean(filter(_is_name, known), lambda other: likeness(folded, other))
        raise NotFoundError(f"There is no entity {quoted(name)}. {advice or 'Try grep, which finds any text.'}")
    seen = Counter(entity for entities in found.entities for entity in entities)
    types = sorted(entity.partition("=")[0] for entity in seen if entity.partition("=")[2] == folded)
    types = [kind for kind in types if f"type={kind}" in seen]
    related = _related(seen, folded)
    entries = [paragraph_entry(paragraph_position(one.document_id, one.offset), one) for one in found.paragraphs]
    head = f"{quoted(name)}{''.join(f' ({kind})' for kind in types)} is named in {counted(found.total, 'paragraph')}."
    if related:
        head += f" Named with it: {', '.join(related)}."
    more = entries[_MENTIONS].position if len(entries) > _MENTIONS else None
    data = {"name": name, "types": types, "total": found.total, "related": related}
    return context.fitted(Page(head, "mentions", entries[:_MENTIONS], more, data), start)


def _is_name(entity: str) -> bool:
    """The others give a type or a subject."""
    return "=" not in entity


def _related(seen: Counter[str], name: str) -> list[str]:
    """The commonest, without the shorter forms that are stored beside a name."""
    kept = [name]
    for other in sorted(filter(_is_name, seen), key=lambda other: (-seen[other], -len(other), other)):
        if len(kept) <= _RELATED and not any(f" {other} " in f" {one} " or f" {one} " in f" {other} " for one in kept):
            kept.append(other)
    return [shortened(other, 60) for other in kept[1:]]


def _excerpt(match: Match) -> Entry:
    first, last = max(match.start - _CHARS_AROUND, 0), match.end + _CHARS_AROUND
    entry = paragraph_entry(paragraph_position(*match.position), match.paragraph)
    entry.body = "…" * (first > 0) + match.text[first:last] + "…" * (last < len(match.text))
    start = entry.data.pop("start")
    entry.data |= {"match_start": start + match.start, "match_end": start + match.end}
    return entry
