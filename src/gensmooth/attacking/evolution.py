"""Differential evolution, which makes a score large by varying genes in [0, 1]."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array

Score = Callable[[Array], Array]
"""From one row of genes for each candidate to its score, which is to be made large."""
GAIN = 1e-7
"""A score must rise by this fraction to count as progress."""
CLEAR_GAIN = 1e-6
"""A function must score more by this fraction to take the place of a plainer one."""


class Candidate(NamedTuple):
    """The genes of a member, with its score."""

    genes: Array
    score: float


class Budget(NamedTuple):
    """The limits on a search. They count work, not time, so a seed gives the same answer."""

    sample: int
    """The random candidates from which the population is chosen."""
    population: int
    generations: int
    patience: int
    """The search ends after so many generations without progress."""
    rounds: int
    """The most times that it is begun again."""
    work: float
    """In compiled steps. No stage of a search takes more, and no round begins after it."""
    restarts: int
    """The most starts of the search of the oracle's answers. Each may take a quarter of `work`."""
    enough: float = np.inf
    """A score at which it ends."""


def beats(score: float, other: float, gain: float = GAIN) -> bool:
    """Return whether a score is higher than another by more than the fraction `gain`."""
    return score > other and not score - other <= gain * abs(score) < np.inf


def better(earlier: Candidate, later: Candidate) -> Candidate:
    """Return the earlier candidate, which has the fewer pieces, unless it is clearly beaten."""
    return later if beats(later.score, earlier.score, CLEAR_GAIN) else earlier


def evolve(
    score: Score,
    start: Array,
    free: Sequence[int],
    budget: Budget,
    rng: np.random.Generator,
    afresh: bool,
) -> Candidate:
    """Return the best genes found that differ from `start` only at the places `free`.

    Unless `afresh`, the first sample holds the start, and many that share half of its genes.
    SciPy's differential evolution takes longer over a generation than our compiled runs do.
    """
    size, width = budget.population, len(free)

    def scores_of(rows: Array) -> Array:
        genes = np.tile(start, (len(rows), 1))
        genes[:, free] = rows
        return blunted(score(genes))

    rows = rng.random((budget.sample, width))
    if not afresh:
        rows[::2] = np.where(rng.random(rows[::2].shape) < 0.5, start[free], rows[::2])
        rows[0] = start[free]
    scores = scores_of(rows)
    kept = np.argsort(-scores, kind="stable")[:size]
    rows, scores = rows[kept], scores[kept]
    to_beat, idle = scores[0], 0
    for _ in range(budget.generations):
        if idle == budget.patience or to_beat >= budget.enough:
            break
        # Each moves towards one of the best quarter, and along the difference of two others.
        leaders = np.argsort(-scores, kind="stable")[rng.integers(size // 4, size=size)]
        one, other = rows[rng.integers(size, size=(2, size))]
        moves = rng.uniform(0.4, 1.0, (size, 1)) * (rows[leaders] - rows + one - other)
        children = np.clip(rows + moves * (rng.random((size, width)) < 0.9), 0.0, 1.0)
        child_scores = scores_of(children)
        is_kept = child_scores >= scores
        rows[is_kept], scores[is_kept] = children[is_kept], child_scores[is_kept]
        top = scores.max()
        to_beat, idle = (top, 0) if beats(top, to_beat) else (to_beat, idle + 1)
    genes = start.copy()
    genes[free] = rows[scores.argmax()]
    return Candidate(genes, scores.max())


def simplified(score: Score, best: Candidate, plainest: Array) -> Array:
    """Give each gene that makes no difference its plainest value, the last gene first."""
    genes = best.genes
    for k in np.flatnonzero(genes != plainest)[::-1]:
        changed = genes.copy()
        changed[k] = plainest[k]
        if not beats(best.score, blunted(score(changed[None]))[0], 1e-9):
            genes = changed
    return genes


def blunted(scores: Array) -> Array:
    """Round scores to 32 bits. The last digits differ between processors, and must not steer."""
    fractions, exponents = np.frexp(np.where(np.isnan(scores), -np.inf, scores))
    return np.ldexp(np.rint(fractions * 2.0**32), exponents - 32)
