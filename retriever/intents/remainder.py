"""The question without the words that chose the documents. Inside those documents they only pull up the letterhead."""

from collections.abc import Iterable

from retriever.cluster.lookup import Mentions
from retriever.intents.documents import Selection
from retriever.intents.phrases import Phrase, Span
from retriever.mappings import question_words
from retriever.text import words_of

_LETTERHEAD_MENTIONS = 4


def entity_spans(entity: Selection, names: Iterable[Phrase], found: dict[str, Mentions]) -> list[Span]:
    """The entity, and the other names that its documents open with and then hardly use."""
    if not entity.long:  # too few paragraphs to be worth a second embedding
        return []

    def is_letterhead(name: Phrase) -> bool:
        mentions = (found[name.text].by_key.get(key) for key in entity.keys)
        return any(one and one.opens and one.count <= _LETTERHEAD_MENTIONS for one in mentions)

    return [name.span for name in (*entity.phrases, *filter(is_letterhead, names))]


def remainder(question: str, spans: list[Span]) -> str | None:
    """None if nothing is taken out, or nothing telling would be left."""
    letters = list(question)
    for start, end in spans:
        letters[start:end] = " " * (end - start)
    left = " ".join("".join(letters).split())
    return left if spans and not question_words().issuperset(words_of(left)) else None
