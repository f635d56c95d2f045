"""For one goal, the worst member of the class that the search can find."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from gensmooth.attacking.answers import Answers
from gensmooth.attacking.evolution import Best, Budget, evolve, simplified
from gensmooth.attacking.limits import FunctionClass
from gensmooth.attacking.shapes import Shapes
from gensmooth.attacking.target import TINY, Target
from gensmooth.attacking.trials import LAST, Trials
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress

FULL = Budget(sample=128, population=32, generations=300, patience=15, rounds=8, work=5e7)
_STEPS_AT_ONCE = 2**17
"""Over all the runs that are in memory together."""
_SLOWER_UNCOMPILED = 1000
_CLEAR_GAIN = 1e-6


class Found(NamedTuple):
    problem: Problem
    score: float
    family: int
    genes: Array


class Search:
    def __init__(
        self, target: Target, space: FunctionClass, seed: int = 0, budget: Budget = FULL
    ) -> None:
        shapes = Shapes(space, target.steps)
        self.probes = _probes(target, shapes)
        self.trials, self.tried = Trials(target, self.probes), 0
        self._target, self._seed, self._budget = target, seed, budget
        self._progress, self._highest = Progress("attack"), -np.inf
        # A convex function is a member of the non-convex class too.
        self.families: list[Shapes | Answers] = [shapes]
        if not space.convex:
            queries = (target.steps + 1) * (2 if self.trials.method.query else 1)
            self.families.append(Answers(space, queries, self.trials.run))

    def claims(self) -> list[str]:
        """A theorem names its claims only as it checks them, so some runs are made."""
        rng = np.random.default_rng(self._seed)
        for family in self.families:
            self._scores(family, "bound", rng.random((16, len(family.plainest))))
        return list(self.trials.claims)

    def worst(self, goal: str, hint: Found | None = None) -> Found | None:
        """None if no member gives a run that means something. `hint` is a place to start."""
        self._progress = Progress(goal if goal == LAST else f"the claim '{goal}'")
        self._highest = -np.inf
        place, best = 0, self._worst_in(0, goal, hint)
        if len(self.families) > 1 and best.score < self._budget.enough:
            other = self._worst_in(1, goal, hint)
            place, best = (1, other) if _better(best, other) is other else (0, best)
        if best.score == -np.inf:
            return None
        family = self.families[place]
        genes, score = simplified(partial(self._scores, family, goal), best, family.plainest)
        with np.errstate(all="ignore"):
            return Found(family.members(genes[None]).problem(0), score, place, genes)

    def _worst_in(self, place: int, goal: str, hint: Found | None) -> Best:
        """Rounds go on while they disagree. With momentum even two that agree are often wrong."""
        family, rng = self.families[place], np.random.default_rng([self._seed, place])
        start = hint.genes if hint and hint.family == place else family.plainest
        best, budget, tried = Best(start, -np.inf), self._affordable(family, goal), self.tried
        in_doubt = bool(self.trials.method.vectors)
        for count in range(budget.rounds):
            afresh = count % 2 == 1 and isinstance(family, Shapes)
            found = Best(start, -np.inf)
            for free in family.stages:
                staged = evolve(
                    partial(self._scores, family, goal), found.genes, free, budget, rng, afresh
                )
                if (found := _better(found, staged)).score >= budget.enough:
                    return found
            in_doubt |= count > 0 and _differ(best, found)
            best = _better(best, found)
            spent = (self.tried - tried) * self._cost(family)
            # Where there are two families, each is a second opinion on the other.
            has_second_opinion = count > 0 or len(self.families) > 1
            if spent * len(self.families) > budget.work or (has_second_opinion and not in_doubt):
                break
        return best

    def _cost(self, family: Shapes | Answers) -> int:
        """Of trying one function, in compiled steps. It must not depend on the machine."""
        steps = self._target.steps * (1 if self.trials.method.compiles else _SLOWER_UNCOMPILED)
        setting_up = 500 if self.trials.on_arrays else 3000
        return steps + setting_up if isinstance(family, Shapes) else 20 * steps + 3 * setting_up

    def _affordable(self, family: Shapes | Answers, goal: str) -> Budget:
        """A claim such as "never increases" is all but attained by a run that barely moves.

        Evolution is drawn there, away from the failures, so such a claim gets more random trials.
        """
        budget, runs = self._budget, self._budget.work / self._cost(family)
        if goal != LAST:
            budget = budget._replace(
                sample=budget.sample if goal == "bound" else budget.population**2,
                generations=min(budget.generations, 40),
                patience=min(budget.patience, 8),
                rounds=min(budget.rounds, 2),
            )
        population = int(np.clip(runs // 24, 8, budget.population))
        return budget._replace(
            sample=int(np.clip(runs // 4, 4 * population, budget.sample)),
            population=population,
            generations=min(budget.generations, math.ceil(runs / population) + 4),
        )

    @np.errstate(all="ignore")
    def _scores(self, family: Shapes | Answers, goal: str, genes: Array) -> Array:
        width, scores = max(1, _STEPS_AT_ONCE // self._target.steps), []
        for first in range(0, len(genes), width):
            members = family.members(genes[first : first + width])
            scores.append(self.trials.scores(members, goal))
            self.tried += len(members.x0)
            self._highest = np.fmax.reduce(scores[-1], initial=self._highest)
            self._progress.update(
                "%d functions tried, the worst at %.6g", self.tried, self._highest
            )
        return np.concatenate(scores)


@np.errstate(all="ignore")
def _probes(target: Target, shapes: Shapes) -> list[Problem]:
    """Two members that meet the theorem's hypotheses, or one if no more is found."""
    rng, probes, unmet = np.random.default_rng(0), [], []
    for _ in range(100):
        members = shapes.members(rng.random((32, len(shapes.plainest))))
        for problem in map(members.problem, np.flatnonzero(members.Delta > TINY).tolist()):
            if not (unmet := target.unmet(problem)):
                probes.append(problem)
            if len(probes) == 2:
                return probes
    if probes:
        return probes
    if unmet:
        raise InputError(f"no function that was tried meets the hypothesis {', '.join(unmet)}")
    raise InputError("with this ℓ and these limits, the gap at the start underflows float64")


def _better(earlier: Best, later: Best) -> Best:
    """The earlier has the fewer pieces, so it stays unless it is clearly beaten."""
    return later if earlier.is_beaten_by(later.score, _CLEAR_GAIN) else earlier


def _differ(one: Best, other: Best) -> bool:
    return one.is_beaten_by(other.score, 1e-4) or other.is_beaten_by(one.score, 1e-4)
