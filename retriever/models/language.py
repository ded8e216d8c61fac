"""spaCy, trimmed to the components that a job needs."""

import sys
import threading
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from retriever.errors import ModelError
from retriever.local.spacy_model import DEFAULT_MODEL, fetch_spacy_model

if TYPE_CHECKING:
    from spacy.language import Language

_ALL = ("transformer", "tok2vec", "tagger", "morphologizer", "attribute_ruler", "parser", "senter", "lemmatizer", "ner")
_FOR_TAGGING = _ALL[:4]
# English and Chinese models give treebank tags. The attribute ruler would map them, and take as long as the tagging.
_KINDS = {"NN": "NOUN", "NNS": "NOUN", "NNP": "PROPN", "NNPS": "PROPN", "NR": "PROPN", "FW": "X", "XX": "X"}
_KINDS |= dict.fromkeys(("JJ", "JJR", "JJS"), "ADJ")
_MOST_WORDS_KEPT = 100_000  # spaCy keeps every word that it has seen, and a server runs for months
_LOCK = threading.Lock()


class Word(NamedTuple):
    text: str
    start: int
    end: int
    kind: str  # its universal part of speech, for nouns and adjectives at least


@cache
def load_pipeline(name: str, components: tuple[str, ...]) -> "Language":
    """`name` is a folder, an installed model, or a model to fetch."""
    import spacy

    present = (name.isidentifier() and find_spec(name)) or (Path(name) / "config.cfg").is_file()
    # The default model's tokenizer is the one that spaCy has just built for English.
    unused = set(_ALL) - set(components) | ({"tokenizer"} if name == DEFAULT_MODEL else set())
    try:
        return spacy.load(name if present else fetch_spacy_model(name), exclude=unused)
    except (OSError, ValueError) as error:
        raise ModelError(f"The spaCy model {name} could not be loaded: {error}") from error


def import_without_torch(model: str) -> None:
    """spaCy imports torch if it is installed, which takes seconds and is of no use to the default model.

    Only for a process of our own that has one thread yet: for a moment nothing can import torch."""
    if model == DEFAULT_MODEL and "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import thinc.compat  # noqa: F401
        finally:
            del sys.modules["torch"]


def named_entities(text: str, model: str) -> list[Word]:
    """Here a word's kind is the model's label, such as ORG."""
    with _LOCK:
        pipeline = load_pipeline(model, ("transformer", "tok2vec", "ner"))
        with pipeline.memory_zone():
            return [Word(span.text, span.start_char, span.end_char, span.label_) for span in pipeline(text).ents]


def tag(text: str, model: str, kinds: bool = True) -> list[Word]:
    """Without `kinds` it only splits the text, in a tenth of the time."""
    with _LOCK:
        pipeline = load_pipeline(model, _FOR_TAGGING)
        if len(pipeline.vocab) > _MOST_WORDS_KEPT:
            load_pipeline.cache_clear()
        tokens = pipeline(text) if kinds else pipeline.make_doc(text)
    return [Word(one.text, one.idx, one.idx + len(one), one.pos_ or _KINDS.get(one.tag_, "")) for one in tokens]
