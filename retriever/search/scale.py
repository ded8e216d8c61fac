"""What keeps a search fast and its recall high as a collection grows. Sizes are paragraphs and documents a shard."""

from typing import Any

from retriever.cluster.collection import Collection

# Below this, running the semantic leg again to name its hits costs next to nothing.
SMALL = 5_000
# From this, passing over weak keyword matches saves more than it costs.
LARGE = 50_000
_SHORTLIST_DEPTHS, _LONGEST_SHORTLIST = 15, 10_000
_MARK = 1e20  # the factor on the score of a shortlist's last match, which sets it apart from any real score
# For a recall of 0.98, which took 200 candidates among 250,000 objects and 2,000 among 1.2 million.
_CANDIDATES, _OBJECTS_UNIT, _GROWTH = (100, 2000), 7500, 1.5


def is_small(collection: Collection) -> bool:
    return collection.shard_size < SMALL


def is_large(collection: Collection) -> bool:
    return collection.shard_size >= LARGE


def graph_candidates(collection: Collection) -> int:
    """A larger graph needs a wider search to find the same share of the nearest vectors."""
    fewest, most = _CANDIDATES
    return min(max(int((collection.shard_size / _OBJECTS_UNIT) ** _GROWTH), fewest), most)


def shortlist_params(collection: Collection, depth: int) -> dict[str, Any]:
    """For single.mustache. Lucene skips matches that cannot reach the top, but not under a boost that it cannot bound.

    So only the best matches are boosted. Each shard also returns the last of those, marked, with its bare score."""
    length = min(_SHORTLIST_DEPTHS * depth, _LONGEST_SHORTLIST)
    return {"shortlist": {"length": length, "boosted": length - 1, "mark": _MARK}, "depth": depth + collection.shards}


def proven(hits: list[dict[str, Any]], depth: int, most_boost: float) -> list[dict[str, Any]] | None:
    """A shortlist's best hits, or None if the boost could have lifted a match from beyond it among them."""
    lasts = [hit["_score"] / _MARK for hit in hits if hit["_score"] > _MARK**0.5]
    best = hits[len(lasts) :][:depth]
    return None if lasts and max(lasts) * most_boost > best[-1]["_score"] else best
