"""A collection's index definition, put together from the JSON files beside this one."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any

from retriever.errors import InputError
from retriever.settings import Settings


def _read(name: str) -> Any:
    return json.loads((Path(__file__).parent / f"{name}.json").read_text(encoding="utf-8"))


@cache
def question_words() -> frozenset[str]:
    """English words that say nothing about what is sought."""
    return frozenset(_read("question_words"))


@cache
def identifier_pattern() -> re.Pattern[str]:
    """What the index keeps in its exact form: KX-4417, etc/app/db.yml, C++."""
    return re.compile(_read("settings")["analysis"]["tokenizer"]["identifiers"]["pattern"])


@cache
def splits_compounds(language: str) -> bool:
    return _read("languages")[language].get("compounds", False)


def index_definition(settings: Settings, dimension: int, description: str) -> dict[str, Any]:
    index_settings, mappings = _read("settings"), _read("paragraphs")
    fields = mappings["properties"]
    fields["collection"]["value"] = description
    fields["vector"]["dimension"] = dimension
    if settings.quantize:
        fields["vector"]["method"]["parameters"]["encoder"] = {"name": "sq"}
    index_settings["index"]["number_of_shards"] = settings.shards
    if settings.replicas is None:
        index_settings["index"]["auto_expand_replicas"] = "0-1"
    else:
        index_settings["index"]["number_of_replicas"] = settings.replicas
    _set_language(index_settings["analysis"], fields, settings.language)
    if settings.synonyms:
        analysis = index_settings["analysis"]
        analysis["filter"]["synonyms"] = {"type": "synonym_graph", "synonyms": settings.synonyms}
        steps = analysis["analyzer"]["question"]["filter"]
        steps.insert(steps.index("question_words"), "synonyms")
    return {"settings": index_settings, "mappings": mappings}


def _set_language(analysis: dict[str, Any], fields: dict[str, Any], name: str) -> None:
    languages = _read("languages")
    if name not in languages:
        raise InputError(f"There is no stemming for the language {name!r}. Choose one of: {', '.join(languages)}.")
    language = languages[name]
    analysis["filter"]["stems"]["language"] = language["stemmer"]
    analysis["filter"]["question_words"]["stopwords"] = sorted(question_words()) if name == "english" else f"_{name}_"
    for analyzer in analysis["analyzer"].values():
        steps = analyzer["filter"]
        if name != "english" and "stems" in steps:
            # These stemmers need the accents, so folding comes after them.
            at = steps.index("asciifolding")
            steps[at : at + 2] = [*filter(None, [language.get("normalizer")]), "stems", "asciifolding"]
    if splits_compounds(name):
        parts = {"type": "text", "analyzer": "compound_parts", "search_analyzer": "question", "index_options": "freqs"}
        fields["words"]["fields"]["parts"] = parts
