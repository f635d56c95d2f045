"""Search the hulls for the worst, by starting SLSQP on the oracle's answers again and again.

A start is the run on a random sum, with its gradients shaken. What counts is never SLSQP's value,
but the score of a run on the hull that is built from its last point.
"""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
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

MOST_POINTS = 33
"""Of a run whose answers are searched. An iteration's time grows as their fourth power."""
AGREEMENT = 0.01
"""A restart agrees with the best if its score is within this fraction of it."""
_MOST_UNKNOWNS = 160
"""Of SLSQP. So a longer run gets fewer variables."""
_FEW_VARIABLES = 4
"""Every second start has no more. It is quicker, and leads to other local maxima."""
_FEW_POINTS = 9
"""Up to so many, it takes no time to seek a proof's worst function in fewer variables."""
_ROUGH, _FINE = 1e-6, 1e-10
"""The tolerances of SLSQP: for each start, and then for the best."""
_COST_OF_CLAIMS = 15_000
"""On one run, in compiled steps."""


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
        self._allowed = np.inf
        """The work after which no restart begins. At twice that, no round of SLSQP does."""

    @cached_property
    def _points(self) -> int:
        """The number of points at which the method asks about a function of two variables."""
        steps = self._target.steps
        answers = self._random_run(2, steps) if steps < MOST_POINTS else None
        return len(answers.values) if answers else steps + 1

    @property
    def is_too_long(self) -> bool:
        """Whether the run asks at too many points for SLSQP. A witness still gives a hull."""
        return self._points > MOST_POINTS

    def worst(
        self, goal: str, so_far: Problem, to_beat: float, witness: Answers | None, enough: float
    ) -> tuple[Problem, float, list[float]]:
        """Return the worst hull, its score, and the score that each restart reached.

        The first starts are a proof's `witness`, if any, and the worst function `so_far`, whose
        score is `to_beat`.
        """
        hulls = [self._of_a_witness(goal, witness, enough)] if witness else []
        if hulls and (hulls[0].score >= enough or self.is_too_long):
            best = self._in_fewest(goal, hulls[0], improves=self._points <= _FEW_POINTS)
            return best.problem, best.score, [best.score]
        for hull in self._restarts(goal, self._answers_on(so_far, self._target.steps)):
            hulls.append(hull)
            scores = [hull.score for hull in hulls]
            agreeing = sum(score >= max(scores) * (1 - AGREEMENT) for score in scores)
            if hull.score >= enough or 3 * agreeing >= self._budget.restarts:
                break
        best = next(hull for hull in hulls if not beats(max(scores), hull.score, CLEAR_GAIN))
        if beats(best.score, to_beat, CLEAR_GAIN):
            best = self._in_fewest(goal, self._polished(goal, best), improves=goal == BOUND_AT_T)
        return best.problem, best.score, scores

    def _restarts(self, goal: str, first: Answers) -> Iterator[_Hull]:
        """Yield the hull that each start leads to, until the budget is spent.

        A claim at every step gets fewer starts. Each attacks it at one step, mostly an early one.
        """
        T, restarts, points = self._target.steps, self._budget.restarts, self._points
        horizons = [T]
        if goal != BOUND_AT_T:
            horizons = sorted({min(t, T) for t in (1, 2, 3, T - 1 if goal == "bound" else 5)} - {0})
            restarts = max(restarts // 4, len(horizons))
        self._allowed = self._spent(goal) + restarts * self._budget.work / 5
        for count, steps in zip(range(restarts), cycle(horizons)):
            most = _MOST_UNKNOWNS // points - 1 if steps == T else _FEW_VARIABLES
            most = min(most, _FEW_VARIABLES) if count % 2 else most
            variables = min(most, points, self._interpolation.variables)
            is_first = count == 0 and steps == T and len(first.values) >= points
            start = first if is_first else self._random_run(variables, steps) or first
            yield self._improved(goal, self._shaken(start, variables), steps, _ROUGH)
            if count > 0 and self._spent(goal) > self._allowed:
                return

    def _polished(self, goal: str, hull: _Hull) -> _Hull:
        """Return the hull with more digits of its score, and at the limits if that is as bad."""
        if goal != BOUND_AT_T:
            return hull
        polished = self._improved(goal, hull.answers, self._target.steps, _FINE)
        hull = polished if polished.score > hull.score else hull
        # The answers of s²f(x/s). If the scale does not matter, every seed then shows one start.
        points, gradients, values = hull.answers
        s = self._interpolation.space.largest_scale(hull.problem)
        larger = self._built(goal, Answers(s * points, s * gradients, s * s * values))
        return hull if beats(hull.score, larger.score, CLEAR_GAIN) else larger

    def _of_a_witness(self, goal: str, witness: Answers, enough: float) -> _Hull:
        """Return the hull of a proof's solution, improved if that is not accurate enough."""
        variables, T = self._interpolation.variables, self._target.steps
        built = self._built(goal, witness.along(witness.main_axes()[:, :variables]))
        if self.is_too_long or not -np.inf < built.score < enough:
            return built
        answers = self._answers_on(built.problem, T)
        most = _MOST_UNKNOWNS // len(answers.values) - 1
        improved = self._improved(goal, answers.along(answers.main_axes()[:, :most]), T, _FINE)
        return improved if improved.score > built.score else built

    def _spent(self, goal: str) -> float:
        steps, setting_up = self._scorer.cost()
        # Most replays share their start, but each has its claims checked.
        run = 5 * steps + (setting_up if goal in (BOUND_AT_T, "bound") else _COST_OF_CLAIMS)
        return self._interpolation.work + self._interpolation.runs * run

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
        for better in self._interpolation.improved(answers, terms, tolerance):
            answers = better
            if self._spent(goal) > 2 * self._allowed:
                break
        return self._built(goal, answers)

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
