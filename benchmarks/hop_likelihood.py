"""How likely the hop weights make the labelled paragraphs of recorded searches, and the weights that do best."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from retriever.search.hops.chains import Step

NOTHING, NEUTRAL = -1, -2  # what a choice finds, where it finds no piece of evidence

_CHOICES_KEPT = 25
_WASTE = 0.5  # the cost of choosing a paragraph that is no evidence
_FLOOR = 3e-3  # so that evidence which no feature points to cannot bend the weights
_SHRINKAGE = 2e-4


class Recording(NamedTuple):
    """The steps of one search or of many. A row is one choice at one step."""

    features: np.ndarray  # by row
    step: np.ndarray  # by row
    leads_to: np.ndarray  # by row: the step that continues its chain, or -1
    finds: np.ndarray  # by row: the number of a piece of evidence, NOTHING or NEUTRAL
    length: np.ndarray  # by step: of its chain


def record(steps: list[Step], evidence: np.ndarray, names: list[str]) -> Recording:
    """`evidence` numbers, for each paragraph of the pool, the piece of evidence that it is, or is NOTHING."""
    step_of = {frozenset(step.chain): at for at, step in enumerate(steps)}
    blocks, rows = [], []
    for at, step in enumerate(steps):
        labelled = np.flatnonzero(evidence[: len(step.choices)] >= 0)
        kept = sorted({*np.argsort(-step.choices)[:_CHOICES_KEPT], *labelled} - set(step.chain))
        block = np.zeros((len(kept) + bool(step.chain), len(names)), np.float32)
        for name, values in step.features.items():
            block[: len(kept), names.index(name)] = values[kept]
        # More of a document that the chain already holds is neither a find nor a waste.
        finds = np.where((evidence >= 0) & np.isin(evidence, evidence[list(step.chain)]), NEUTRAL, evidence)
        rows += [(at, step_of.get(frozenset((*step.chain, member)), -1), finds[member]) for member in kept]
        if step.chain:
            block[-1, [names.index(name) for name in step.stopping]] = list(step.stopping.values())
            rows.append((at, -1, NEUTRAL))
        blocks.append(block)
    return Recording(np.concatenate(blocks), *np.array(rows).T, np.array([len(step.chain) for step in steps]))


def _joined(recordings: list[Recording]) -> Recording:
    parts, steps, pieces = [], 0, 0
    for one in recordings:
        leads_to = np.where(one.leads_to >= 0, one.leads_to + steps, one.leads_to)
        finds = np.where(one.finds >= 0, one.finds + pieces, one.finds)
        parts.append(one._replace(step=one.step + steps, leads_to=leads_to, finds=finds))
        steps, pieces = steps + len(one.length), pieces + max(0, one.finds.max() + 1)
    return Recording(*map(np.concatenate, zip(*parts, strict=True)))


class Loss:
    """Each piece of evidence should be chosen by some chain, and every other choice costs its chance."""

    def __init__(self, recordings: list[Recording]) -> None:
        self.rows = rows = _joined(recordings)
        self._searches = len(recordings)
        self._starts = np.flatnonzero(np.diff(rows.step, prepend=-1))
        self._found = np.flatnonzero(rows.finds >= 0)
        self._cost = _WASTE * (rows.finds == NOTHING)
        self._onward = [
            np.flatnonzero((rows.leads_to >= 0) & (rows.length[rows.step] == length))
            for length in range(rows.length.max())
        ]

    def __call__(self, weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The loss and its gradient."""
        features, step, leads_to, finds, length = self.rows
        scores = (features @ weights.astype(np.float32)).astype(float)
        choice = np.exp(scores - np.maximum.reduceat(scores, self._starts)[step])
        choice /= np.add.reduceat(choice, self._starts)[step]
        chain = (length == 0).astype(float)
        for rows in self._onward:
            np.add.at(chain, leads_to[rows], chain[step[rows]] * choice[rows])
        chance = chain[step] * choice
        reached = np.bincount(finds[self._found], chance[self._found]) + _FLOOR
        loss = self._cost @ chance - np.log(reached).sum()

        # From the longest chains back to the first step.
        by_chance = self._cost.copy()
        by_chance[self._found] = -1 / reached[finds[self._found]]
        by_chain = np.add.reduceat(by_chance * choice, self._starts)
        for rows in reversed(self._onward):
            by_chance[rows] += by_chain[leads_to[rows]]
            np.add.at(by_chain, step[rows], by_chain[leads_to[rows]] * choice[rows])
        gradient = (chance * (by_chance - by_chain[step])).astype(np.float32) @ features
        return (
            loss / self._searches + _SHRINKAGE * weights @ weights,
            gradient / self._searches + 2 * _SHRINKAGE * weights,
        )


def fit(recordings: list[Recording], start: np.ndarray, held: Mapping[int, float]) -> np.ndarray:
    """`held` gives, by position, the weights that are not fitted."""
    loss = Loss(recordings)
    spread = loss.rows.features.std(axis=0) + 0.02  # features of one size converge in far fewer rounds

    def scaled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights / spread)
        return value, gradient / spread

    bounds = [(held[at] * spread[at],) * 2 if at in held else (None, None) for at in range(len(start))]
    return minimize(scaled, start * spread, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-6).x / spread
