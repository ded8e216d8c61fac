"""K-means over paragraphs' vectors. The same vectors always give the same clusters."""

import numpy as np

_STARTS, _MOST_STEPS = 5, 25


def clusters(vectors: np.ndarray, count: int) -> list[list[int]]:
    """Up to `count` groups of row numbers, the largest first, each ordered by nearness to its centre."""
    if not len(vectors):
        return []
    points = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    chance = np.random.default_rng(0)
    trials = (_settled(points, _spread_centres(points, count, chance)) for _ in range(_STARTS))
    distances = min(trials, key=lambda distances: distances.min(axis=1).sum())
    nearest, by_nearness = distances.argmin(axis=1), np.argsort(distances.min(axis=1).round(5), kind="stable")
    groups = [by_nearness[nearest[by_nearness] == centre].tolist() for centre in np.unique(nearest)]
    return sorted(groups, key=lambda group: (-len(group), group[0]))


def _distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Squared, from points of length 1. Not by `@`: on a busy machine its threads make so small a product slow."""
    return np.maximum(1 - 2 * np.einsum("pd,cd->pc", points, centres) + (centres**2).sum(axis=1), 0)


def _spread_centres(points: np.ndarray, count: int, chance: np.random.Generator) -> np.ndarray:
    """The k-means++ start. There are fewer centres if there are fewer distinct points."""
    chosen = [int(chance.integers(len(points)))]
    while len(chosen) < count:
        weights = _distances(points, points[chosen]).min(axis=1).astype(float).round(4)
        if not weights.any():
            break
        chosen.append(int(chance.choice(len(points), p=weights / weights.sum())))
    return points[chosen]


def _settled(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """Each point's distance to each centre, once they have stopped moving."""
    for _ in range(_MOST_STEPS):
        nearest = _distances(points, centres).argmin(axis=1)
        moved = np.array([points[nearest == centre].mean(axis=0) for centre in np.unique(nearest)])
        if np.array_equal(moved, centres):
            break
        centres = moved
    return _distances(points, centres)
