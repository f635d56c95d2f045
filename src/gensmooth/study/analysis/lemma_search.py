"""Try to break a lemma on a problem: first at random points, then with an optimiser."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import differential_evolution

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, Verdict
from gensmooth.theorems.li.lemmas import Lemma, Probe
from gensmooth.verify.checks import Check, at_most, judge
from gensmooth.verify.hypotheses import Hypotheses

VALUES_OF_A = np.array([0.01, 0.1, 1.0, 10.0, 100.0])
POPULATION = 48


@dataclass(frozen=True)
class Attack:
    hypotheses: list[Check]
    random: Check
    """At the random points alone."""
    check: Check
    """At every point that was tried."""

    def outcome(self, label: str) -> Outcome:
        """The verdict of the search. One that finds no counterexample proves nothing."""
        found = judge(label, self.hypotheses, [self.check])
        return Outcome(Verdict.UNBROKEN) if found.verdict is Verdict.HOLDS else found


def attack(
    lemma: Lemma, problem: Problem, points: int, generations: int, stretch: float = 1.0
) -> Attack:
    tallies: list[Check] = []

    def shortfall(genes: Array) -> Array:
        """How far each column is from breaking the lemma, with no credit for rounding error."""
        inside = np.isfinite(problem.values(_decode(problem, genes.T, stretch).x))
        scores = np.full(len(inside), np.inf)
        if inside.any():
            lhs, rhs, scale = lemma.inequality(_decode(problem, genes.T[inside], stretch))
            tallies.append(at_most(lemma.name, lhs, rhs, scale))
            slack = 1e4 * ROUNDING * (abs(lhs) + abs(rhs) + scale)
            scores[inside] = np.nan_to_num((rhs - lhs + slack) / (abs(rhs) + slack))
        return scores

    # The search has a seed of its own, so that this experiment is deterministic.
    rng = np.random.default_rng(0)
    genes = rng.uniform(-1, 1, (points, 3 * len(problem.x0) + 5))
    with np.errstate(all="ignore"):
        best = genes[np.argsort(shortfall(genes.T), kind="stable")[:POPULATION]]
        differential_evolution(
            shortfall, [(-1, 1)] * genes.shape[1], init=best, maxiter=generations, tol=0,
            rng=rng, vectorized=True, updating="deferred", polish=False,
        )  # fmt: skip
    hypotheses = lemma.hypotheses(Hypotheses(problem), stretch)
    return Attack(hypotheses, tallies[0], sum(tallies[1:], tallies[0]))


def _decode(problem: Problem, genes: Array, stretch: float) -> Probe:
    """From rows of numbers in [−1, 1]. The cubes crowd x towards x* and towards the axes."""
    x, v, w = np.split(genes[:, 5:], 3, axis=1)
    spread, length_v, length_w, a, excess = (genes[:, :5].T + 1) / 2

    def in_unit_ball(direction: Array, length: Array) -> Array:
        return direction * (length / np.linalg.norm(direction, axis=1))[:, None]

    return Probe(
        problem,
        x=problem.centre + problem.reach * np.sqrt(spread)[:, None] * x**3,
        v=in_unit_ball(v, length_v),
        w=in_unit_ball(w, length_w),
        a=VALUES_OF_A[np.round(a * (len(VALUES_OF_A) - 1)).astype(int)],
        excess=np.maximum(1, 10 ** (2 * excess - 1)),
        stretch=stretch,
    )
