"""What keeps a search fast and its recall high as a collection grows."""

from retriever.cluster.collection import Collection

# Paragraphs and documents a shard, from which passing over weak keyword matches saves more than it costs.
LARGE = 50_000
_SHORTLIST_DEPTHS, _LONGEST_SHORTLIST = 10, 10_000
_TOP, _NEARLY_EQUAL = 10, 0.98
_CANDIDATES, _OBJECTS_A_CANDIDATE = (100, 500), 2000


def is_large(collection: Collection) -> bool:
    return collection.shard_size >= LARGE


def shortlist(collection: Collection, depth: int) -> int | None:
    """How many of the best keyword matches a mild recency boost reorders, or None for all.

    Lucene skips matches that cannot reach the top, but not under a boost that it cannot bound."""
    return min(_SHORTLIST_DEPTHS * depth, _LONGEST_SHORTLIST) if is_large(collection) else None


def is_level(scores: list[float], depth: int) -> bool:
    """Whether a leg's scores hardly fall from its top to its end. More of the same may then lie past the shortlist."""
    return len(scores) == depth > _TOP and scores[-1] >= _NEARLY_EQUAL * scores[_TOP - 1]


def graph_candidates(collection: Collection) -> int:
    """A larger graph needs a wider search to find the same share of the nearest vectors."""
    fewest, most = _CANDIDATES
    return min(max(collection.shard_size // _OBJECTS_A_CANDIDATE, fewest), most)
