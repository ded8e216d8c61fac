"""spaCy, trimmed to the components that a job needs."""

import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retriever.errors import ModelError

if TYPE_CHECKING:
    from spacy.language import Language

_ALL = ("transformer", "tok2vec", "tagger", "morphologizer", "attribute_ruler", "parser", "senter", "lemmatizer", "ner")
_FOR_TAGGING = _ALL[:5]
_LOCK = threading.Lock()


class Word(NamedTuple):
    text: str
    start: int
    end: int
    kind: str  # its universal part of speech


@cache
def load_pipeline(name: str, components: tuple[str, ...]) -> "Language":
    """`name` is a folder, an installed model, or a model to fetch."""
    import spacy

    from retriever.local.spacy_model import fetch_spacy_model

    present = (name.isidentifier() and find_spec(name)) or (Path(name) / "config.cfg").is_file()
    try:
        return spacy.load(name if present else fetch_spacy_model(name), exclude=set(_ALL) - set(components))
    except (OSError, ValueError) as error:
        raise ModelError(f"The spaCy model {name} could not be loaded: {error}") from error


def named_entities(text: str, model: str) -> list[Word]:
    """Here a word's kind is the model's label, such as ORG."""
    with _LOCK:
        pipeline = load_pipeline(model, ("transformer", "tok2vec", "ner"))
        with pipeline.memory_zone():
            return [Word(span.text, span.start_char, span.end_char, span.label_) for span in pipeline(text).ents]


def tag(text: str, model: str) -> list[Word]:
    # Outside a memory zone spaCy keeps every word that it ever saw, and a zone serves one thread.
    with _LOCK:
        pipeline = load_pipeline(model, _FOR_TAGGING)
        with pipeline.memory_zone():
            return [Word(token.text, token.idx, token.idx + len(token), token.pos_) for token in pipeline(text)]
