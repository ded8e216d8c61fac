"""What makes two models the same one. The runtime is no part of it."""

import re
from dataclasses import dataclass

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"

# Families that were trained with role prefixes but do not always ship them in their configuration.
_PREFIXES = {
    r"\be5-(small|base|large)(?!-instruct)": ("query: ", "passage: "),
    r"\bnomic-embed-text": ("search_query: ", "search_document: "),
    r"\bbge-(small|base|large)-en|\bmxbai-embed-large": (
        "Represent this sentence for searching relevant passages: ",
        "",
    ),
}
# Cosines differ so much between families that a threshold is only safe where it is known.
_MIN_SIMILARITY = {r"/all-(minilm|mpnet)": 0.25}


@dataclass(frozen=True, slots=True)
class ModelIdentity:
    name: str
    dimension: int
    pooling: str
    query_prefix: str
    passage_prefix: str

    def same_as(self, other: "ModelIdentity") -> bool:
        poolings = {self.pooling, other.pooling} - {""}
        return len(poolings) <= 1 and str(self) == str(other)

    def __str__(self) -> str:
        prefixes = (self.query_prefix, self.passage_prefix)
        return f"{self.name} ({self.dimension} dimensions{f', prefixes {prefixes}' if any(prefixes) else ''})"

    @property
    def min_similarity(self) -> float:
        return next((least for family, least in _MIN_SIMILARITY.items() if re.search(family, self.name.lower())), 0.0)


def full_name(name: str) -> str:
    """The default model goes by three names."""
    return DEFAULT_MODEL if name in ("all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2") else name


def known_prefixes(name: str) -> tuple[str, str]:
    return next((pair for family, pair in _PREFIXES.items() if re.search(family, name.lower())), ("", ""))
