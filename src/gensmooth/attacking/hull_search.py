"""Search the hulls for the worst, by starting SLSQP on the oracle's answers again and again.

A start is the run on a random sum, with its gradients shaken. What counts is never SLSQP's value,
but the score of a run on the hull that is built from its last point.
"""

from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import NamedTuple

import numpy as np

from gensmooth.attacking.evolution import CLEAR_GAIN, Budget, beats
from gensmooth.attacking.families import ConvexFamily
from gensmooth.attacking.function_class import norms
from gensmooth.attacking.interpolation import Answers, Interpolation, answers_on
from gensmooth.attacking.scoring import BOUND_AT_T, Scorer, Target
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.verify.checks import TINY

AGREEMENT = 0.01
"""A restart agrees with the best if its score is within this fraction of it."""
_MOST_UNKNOWNS = 160
"""Of SLSQP. So a longer run gets fewer variables."""
_FEW_VARIABLES = 4
"""Every second start has no more. It is quicker, and leads to other local maxima."""
_ROUGH, _FINE = 1e-6, 1e-10
"""The tolerances of SLSQP: for each start, and then for the best."""
_SLOWER_CLAIM = 5
"""How many times longer a claim takes to score than the bound."""


class _Hull(NamedTuple):
    answers: Answers
    problem: Problem
    score: float


class HullSearch:
    """A search of the hulls of one class against one target. `note` is told of each score."""

    def __init__(
        self,
        target: Target,
        scorer: Scorer,
        interpolation: Interpolation,
        budget: Budget,
        rng: np.random.Generator,
        note: Callable[[Array], None],
    ) -> None:
        self._target, self._scorer, self._interpolation = target, scorer, interpolation
        self._budget, self._rng, self._note = budget, rng, note

    def points(self) -> int:
        """Count the points at which the method asks about a function of two variables."""
        answers = self._random_run(2, self._target.steps)
        return len(answers.values) if answers else self._target.steps + 1

    def worst(
        self, goal: str, so_far: Problem, witness: Answers | None, enough: float
    ) -> tuple[Problem, float, list[float]]:
        """Return the worst hull, its score, and the score that each restart reached.

        The first starts are a proof's `witness`, if any, and the worst function `so_far`. A claim
        at every step is attacked at one step in each start, and mostly at the first few.
        """
        T, restarts, points = self._target.steps, self._budget.restarts, self.points()
        first = self._answers_on(so_far, T)
        best = (
            self._of_a_witness(goal, witness, enough) if witness else _Hull(first, so_far, -np.inf)
        )
        if best.score >= enough:
            best = self._in_fewest(goal, best)
            return best.problem, best.score, [best.score]
        scores = [best.score] if witness else []
        horizons = [T] if goal == BOUND_AT_T else sorted({min(t, T) for t in (1, 2, 3, T)})
        restarts = restarts if goal == BOUND_AT_T else max(restarts // 4, len(horizons))
        most = min(_MOST_UNKNOWNS // points - 1, points, self._interpolation.variables)
        for count, steps in zip(range(restarts), cycle(horizons)):
            variables = min(most, _FEW_VARIABLES) if count % 2 else most
            is_first = count == 0 and steps == T and len(first.values) >= points
            start = first if is_first else self._random_run(variables, steps) or first
            found = self._improved(goal, self._shaken(start, variables), steps, _ROUGH)
            best = found if beats(found.score, best.score, CLEAR_GAIN) else best
            scores.append(found.score)
            agreeing = sum(score >= best.score * (1 - AGREEMENT) for score in scores)
            is_settled = goal == BOUND_AT_T and 3 * agreeing >= restarts
            is_spent = self._spent(goal) > restarts * self._budget.work / 4 and count > 0
            if best.score >= enough or is_settled or is_spent:
                break
        if goal == BOUND_AT_T and best.score > -np.inf:
            polished = self._improved(goal, best.answers, T, _FINE)
            best = polished if polished.score > best.score else best
            # Where the score does not depend on the scale, every seed then shows the same start.
            larger = self._built(goal, self._at_the_limits(best))
            best = best if beats(best.score, larger.score, CLEAR_GAIN) else larger
        best = self._in_fewest(goal, best, improves=goal == BOUND_AT_T)
        return best.problem, best.score, scores

    def _of_a_witness(self, goal: str, witness: Answers, enough: float) -> _Hull:
        """Return the hull of a proof's solution, improved if that is not accurate enough."""
        variables, T = self._interpolation.variables, self._target.steps
        built = self._built(goal, witness.along(witness.main_axes()[:, :variables]))
        if not -np.inf < built.score < enough:
            return built
        answers = self._answers_on(built.problem, T)
        most = _MOST_UNKNOWNS // len(answers.values) - 1
        improved = self._improved(goal, answers.along(answers.main_axes()[:, :most]), T, _FINE)
        return improved if improved.score > built.score else built

    def _at_the_limits(self, hull: _Hull) -> Answers:
        """Return the answers of s²f(x/s), for the largest s that the limits allow."""
        space, f = self._interpolation.space, hull.problem
        s = min(space.R / f.R, space.g0 / f.g0, np.sqrt(space.Delta / f.Delta))
        points, gradients, values = hull.answers
        return Answers(s * points, s * gradients, s * s * values)

    def _spent(self, goal: str) -> float:
        steps, setting_up = self._scorer.cost()
        setting_up *= 1 if goal in (BOUND_AT_T, "bound") else _SLOWER_CLAIM
        return self._interpolation.work + self._interpolation.runs * (10 * steps + setting_up)

    def _answers_on(self, problem: Problem, steps: int) -> Answers:
        return answers_on(problem, self._target.method(problem), steps)

    def _random_run(self, variables: int, steps: int) -> Answers | None:
        """Return the answers of a random convex sum, on which the run is finite and moves on."""
        family = ConvexFamily(self._interpolation.space, steps, variables)
        members = family.members(self._rng.random((16, len(family.plainest))))
        for problem in map(members.problem, np.flatnonzero(members.Delta > TINY).tolist()):
            if not self._target.unmet(problem):
                answers = self._answers_on(problem, steps)
                if answers.are_finite() and len(answers.values) > steps:
                    return answers
        return None

    def _shaken(self, answers: Answers, variables: int) -> Answers:
        """Return the answers in so many variables, with smaller gradients and noise on them.

        A run on the steepest function, or in too few variables, is a point that SLSQP never leaves.
        """
        if answers.points.shape[1] > variables:
            answers = answers.along(answers.main_axes()[:, :variables])
        points, gradients, values = answers.along(np.eye(answers.points.shape[1], variables))
        size = 10 ** self._rng.uniform(-1, 0) * np.median(norms(gradients)) / np.sqrt(variables)
        noise = size * self._rng.standard_normal(gradients.shape)
        return Answers(points, self._rng.uniform(0.3, 0.6) * (gradients + noise), values)

    def _improved(self, goal: str, answers: Answers, steps: int, tolerance: float) -> _Hull:
        terms = partial(self._scorer.up_to(steps).smooth_terms, goal=goal)
        return self._built(goal, self._interpolation.improved(answers, terms, tolerance))

    def _built(self, goal: str, answers: Answers) -> _Hull:
        """Build the hull of some answers, and score the run on it."""
        member = self._interpolation.member(answers)
        self._note(score := self._scorer.scores(member, goal))
        return _Hull(answers, member.problem(0), float(np.fmax(score[0], -np.inf)))

    def _in_fewest(self, goal: str, hull: _Hull, improves: bool = False) -> _Hull:
        """Return a hull that is as bad, along the fewest main axes of the run that will do.

        If it `improves` them, SLSQP makes up for the axes that are dropped, when few are left.
        """
        if hull.score == -np.inf:
            return hull
        axes, variables = hull.answers.main_axes(), hull.answers.points.shape[1]
        for count in range(2, min(variables, axes.shape[1] + 1)):
            found = self._built(goal, flatter := hull.answers.along(axes[:, :count]))
            if improves and count < _FEW_VARIABLES and beats(hull.score, found.score, CLEAR_GAIN):
                found = self._improved(goal, flatter, self._target.steps, _FINE)
            if not beats(hull.score, found.score, CLEAR_GAIN):
                return found
        return hull
