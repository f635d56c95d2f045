"""Search the class for the member with the highest score, by differential evolution.

The genes of a family evolve in *stages*, each with more of them free. A *round* goes through all
the stages, and rounds are repeated while they disagree. families.py defines genes and families,
and scoring.py goals and scores.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gensmooth.attacking.families import ConvexFamily, NonconvexFamily
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import BOUND_AT_T, Scorer, Target
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.progress import Progress
from gensmooth.verify.checks import TINY

Score = Callable[[Array], Array]
"""From one row of genes for each candidate to its score, which is to be made large."""
GAIN = 1e-7
"""A score must rise by this fraction to count as progress."""
_STEPS_AT_ONCE = 2**17
"""Over all the runs that are in memory together."""
_SLOWER_UNCOMPILED = 1000
_CLEAR_GAIN = 1e-6
Family = ConvexFamily | NonconvexFamily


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
    enough: float = np.inf
    """A score at which it ends."""


FULL = Budget(sample=128, population=32, generations=300, patience=15, rounds=8, work=5e7)


class WorstFunction(NamedTuple):
    """The worst member that a search found, with its score, its family's place and its genes."""

    problem: Problem
    score: float
    family: int
    genes: Array


class Search:
    """A search of one class against one target, which counts the functions that it has `tried`."""

    def __init__(
        self, target: Target, space: FunctionClass, seed: int = 0, budget: Budget = FULL
    ) -> None:
        convex = ConvexFamily(space, target.steps)
        self.probes = _probes(target, convex)
        self.scorer, self.tried = Scorer(target, self.probes), 0
        self._target, self._seed, self._budget = target, seed, budget
        self._progress, self._highest = Progress("attack"), -np.inf
        # A convex function is a member of the non-convex class too.
        self.families: list[Family] = [convex]
        if not space.convex:
            queries = (target.steps + 1) * (2 if self.scorer.method.query else 1)
            self.families.append(NonconvexFamily(space, queries, self.scorer.run))

    def claims(self) -> list[str]:
        """Return the names of the theorem's claims, from a few runs, which alone show them."""
        rng = np.random.default_rng(self._seed)
        for family in self.families:
            self._scores(family, "bound", rng.random((16, len(family.plainest))))
        return list(self.scorer.claims)

    def worst(self, goal: str, hint: WorstFunction | None = None) -> WorstFunction | None:
        """Find the worst member for a goal, from `hint` if given. None if no run means anything."""
        self._progress = Progress(goal if goal == BOUND_AT_T else f"the claim '{goal}'")
        self._highest = -np.inf
        place, best = 0, self._worst_in(0, goal, hint)
        if len(self.families) > 1 and best.score < self._budget.enough:
            other = self._worst_in(1, goal, hint)
            if _beats(other.score, best.score, _CLEAR_GAIN):
                place, best = 1, other
        if best.score == -np.inf:
            return None
        family = self.families[place]
        genes = _simplified(partial(self._scores, family, goal), best, family.plainest)
        with np.errstate(all="ignore"):
            return WorstFunction(family.members(genes[None]).problem(0), best.score, place, genes)

    def _worst_in(self, place: int, goal: str, hint: WorstFunction | None) -> Candidate:
        """Search one family for the worst member, and restart while the rounds disagree.

        With momentum even two that agree are often wrong, so then the whole budget is used.
        """
        family, rng = self.families[place], np.random.default_rng([self._seed, place])
        start = hint.genes if hint and hint.family == place else family.plainest
        best, tried_before = Candidate(start, -np.inf), self.tried
        budget = self._affordable(family, goal)
        score, in_doubt = partial(self._scores, family, goal), bool(self.scorer.method.vectors)
        for count in range(budget.rounds):
            afresh = count % 2 == 1 and isinstance(family, ConvexFamily)
            of_round = Candidate(start, -np.inf)
            for free in family.stages:
                staged = _evolve(score, of_round.genes, free, budget, rng, afresh)
                if (of_round := _better(of_round, staged)).score >= budget.enough:
                    return of_round
            lower, higher = sorted([best.score, of_round.score])
            in_doubt |= count > 0 and _beats(higher, lower, 1e-4)
            best = _better(best, of_round)
            spent = (self.tried - tried_before) * self._cost(family)
            # Where there are two families, each is a second opinion on the other.
            has_second_opinion = count > 0 or len(self.families) > 1
            if spent * len(self.families) > budget.work or (has_second_opinion and not in_doubt):
                break
        return best

    def _cost(self, family: Family) -> int:
        """Return the cost of trying one function, in compiled steps, the same on any machine."""
        steps = self._target.steps * (1 if self.scorer.method.compiles else _SLOWER_UNCOMPILED)
        setting_up = 500 if self.scorer.on_arrays else 3000
        if isinstance(family, ConvexFamily):
            return steps + setting_up
        return 20 * steps + 3 * setting_up

    def _affordable(self, family: Family, goal: str) -> Budget:
        """Return the budget for one goal, cut down to the work that is allowed.

        A claim such as "never increases" is all but attained by a run that barely moves. Evolution
        is drawn there, away from the failures, so such a claim gets a larger random sample.
        """
        budget, runs = self._budget, self._budget.work / self._cost(family)
        if goal != BOUND_AT_T:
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
    def _scores(self, family: Family, goal: str, genes: Array) -> Array:
        """Score the member of each row of genes, in batches that fit in memory."""
        width, scores = max(1, _STEPS_AT_ONCE // self._target.steps), []
        for first in range(0, len(genes), width):
            members = family.members(genes[first : first + width])
            scores.append(self.scorer.scores(members, goal))
            self.tried += len(members.x0)
            self._highest = np.fmax.reduce(scores[-1], initial=self._highest)
            self._progress.update(
                "%d functions tried, the worst at %.6g", self.tried, self._highest
            )
        return np.concatenate(scores)


@np.errstate(all="ignore")
def _probes(target: Target, convex: ConvexFamily) -> list[Problem]:
    """Return two members that meet the theorem's hypotheses, or one if no more is found."""
    rng, probes, unmet = np.random.default_rng(0), [], []
    for _ in range(100):
        members = convex.members(rng.random((32, len(convex.plainest))))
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


def _beats(score: float, other: float, gain: float = GAIN) -> bool:
    """Return whether a score is higher than another by more than the fraction `gain`."""
    return score > other and not score - other <= gain * abs(score) < np.inf


def _better(earlier: Candidate, later: Candidate) -> Candidate:
    """Return the earlier candidate, which has the fewer pieces, unless it is clearly beaten."""
    return later if _beats(later.score, earlier.score, _CLEAR_GAIN) else earlier


def _evolve(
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
        return _blunted(score(genes))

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
        better = child_scores >= scores
        rows[better], scores[better] = children[better], child_scores[better]
        top = scores.max()
        to_beat, idle = (top, 0) if _beats(top, to_beat) else (to_beat, idle + 1)
    genes = start.copy()
    genes[free] = rows[scores.argmax()]
    return Candidate(genes, scores.max())


def _simplified(score: Score, best: Candidate, plainest: Array) -> Array:
    """Give each gene that makes no difference its plainest value, the last gene first."""
    genes = best.genes
    for k in np.flatnonzero(genes != plainest)[::-1]:
        changed = genes.copy()
        changed[k] = plainest[k]
        if not _beats(best.score, _blunted(score(changed[None]))[0], 1e-9):
            genes = changed
    return genes


def _blunted(scores: Array) -> Array:
    """Round scores to 32 bits. The last digits differ between processors, and must not steer."""
    fractions, exponents = np.frexp(np.where(np.isnan(scores), -np.inf, scores))
    return np.ldexp(np.rint(fractions * 2.0**32), exponents - 32)
