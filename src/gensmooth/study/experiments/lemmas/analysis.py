"""The search for a counterexample to each lemma, on every catalogue problem to which it applies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.optimize import differential_evolution

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict, combine
from gensmooth.problems.catalogue import distinct_instances
from gensmooth.study.experiments.lemmas import LemmasSettings
from gensmooth.theorems.li.lemmas import LEMMAS, Choices, Lemma
from gensmooth.verify.checks import Check, at_most, judge, merge, tallies
from gensmooth.verify.hypotheses import Hypotheses

VALUES_OF_A = np.array([0.01, 0.1, 1.0, 10.0, 100.0])
POPULATION = 48


@dataclass(frozen=True)
class LemmaSearch:
    """The checks from a search against one lemma on one problem."""

    hypotheses: list[Check]
    random: Check
    """At the random points alone."""
    check: Check
    """At every point that was tried."""

    def outcome(self, label: str) -> Outcome:
        """Return the search's verdict. One that finds no counterexample proves nothing."""
        judged = judge(label, self.hypotheses, [self.check])
        return Outcome(Verdict.UNBROKEN) if judged.verdict is Verdict.HOLDS else judged


def run(settings: LemmasSettings) -> Record:
    """Attack every lemma, and record how near to equality each gets."""
    rows, outcomes, statements, progress = [], [], {}, Progress("lemmas")
    problems = distinct_instances()
    for key, lemma in LEMMAS.items():
        searches = {
            problem.name: attack(lemma, problem, settings.points, settings.generations)
            for problem in problems
            if lemma.applies_to(problem)
        }
        outcome = combine(search.outcome(name) for name, search in searches.items())
        total = merge(search.check for search in searches.values())[lemma.name]
        statements[key] = total.as_json() | {
            "name": lemma.name,
            "verdict": outcome.verdict,
            "problems": len(searches),
            # The search's path, and so its count of points in the domain, varies with rounding.
            "random_points": sum(search.random.points for search in searches.values()),
            "loosest_ratio": min(search.check.worst_ratio or 0.0 for search in searches.values()),
            "hypotheses": tallies(c for search in searches.values() for c in search.hypotheses),
        }
        for name, search in searches.items():
            random, searched = search.random.worst_ratio, search.check.worst_ratio
            rows.append((lemma.name, name, search.check.points, random, searched))
        outcomes.append(outcome)
        progress.update("%d of %d statements", len(outcomes), len(LEMMAS))
    table = pd.DataFrame(rows, columns=["statement", "instance", "points", "random", "searched"])
    return Record.of(
        settings,
        outcomes,
        {"ratios": table},
        statements=statements,
        statement_count=len(statements),
        problem_count=len(problems),
        points=table["points"].sum(),
        random_points=sum(statement["random_points"] for statement in statements.values()),
        failures=sum(statement["failures"] for statement in statements.values()),
        largest_gain_from_search=(table["searched"] - table["random"]).max(),
    )


def attack(
    lemma: Lemma, problem: Problem, points: int, generations: int, stretch: float = 1.0
) -> LemmaSearch:
    """Try to break a lemma at random points, and then by differential evolution from the worst.

    `stretch` multiplies the lemma's step size, for a control.
    """
    checks: list[Check] = []

    def shortfall(genes: Array) -> Array:
        """Return how far each column is from breaking the lemma, rounding error aside."""
        inside = np.isfinite(problem.values(_decode(problem, genes.T, stretch).x))
        scores = np.full(len(inside), np.inf)
        if inside.any():
            lhs, rhs, scale = lemma.inequality(_decode(problem, genes.T[inside], stretch))
            checks.append(at_most(lemma.name, lhs, rhs, scale))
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
    return LemmaSearch(hypotheses, checks[0], sum(checks[1:], checks[0]))


def _decode(problem: Problem, genes: Array, stretch: float) -> Choices:
    """Turn rows of numbers in [−1, 1] into points. Cubes crowd x towards x* and the axes."""
    x, v, w = np.split(genes[:, 5:], 3, axis=1)
    spread, length_v, length_w, a, excess = (genes[:, :5].T + 1) / 2

    def in_unit_ball(direction: Array, length: Array) -> Array:
        return direction * (length / np.linalg.norm(direction, axis=1))[:, None]

    return Choices(
        problem,
        x=problem.centre + problem.reach * np.sqrt(spread)[:, None] * x**3,
        v=in_unit_ball(v, length_v),
        w=in_unit_ball(w, length_w),
        a=VALUES_OF_A[np.round(a * (len(VALUES_OF_A) - 1)).astype(int)],
        excess=np.maximum(1, 10 ** (2 * excess - 1)),
        stretch=stretch,
    )
