"""Tune a method: one setting for all the starts, with the fewest steps from the slowest of them.

Every method gets the same number of trials.

A grid over seven decades of η comes first. Each further round widens it, if its best lies at an
edge, and otherwise looks more closely around the best.

A setting for each start could land on the solution by luck. A method that contains another as a
limit also tries that one's best, and so never scores worse.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Stop
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import clipped, gd, normalised
from gensmooth.methods.momentum import adam, heavy_ball
from gensmooth.methods.nag import nag
from gensmooth.verify.attempts import Attempt, Goal

TRIALS, COARSE, ROUND = 56, 36, 4
# Not a round number: the starts often are, and a step of that length would land on x*.
LENGTH = math.sqrt(0.5)
MOMENTA = [0.5, 0.9, 0.99, 0.999]


class Setting(NamedTuple):
    """A point of the grid of two parameters. A method with one parameter ignores the second."""

    eta: float
    second: float = 0.0


class Best(NamedTuple):
    setting: Setting
    at_edge: bool
    """Whether the trials ran out before the grid was wide enough."""


def _portable(value: float) -> float:
    """Without the digits that vary between machines, which a chaotic trial would amplify."""
    return float(f"{value:.9g}")


def _scaled(length: float, factor: float) -> float:
    return length * factor


def _with_scaled_odds(beta: float, factor: float) -> float:
    """A momentum stays between 0 and 1."""
    return beta * factor / (1 - beta + beta * factor)


@dataclass(frozen=True)
class Grid:
    steps: Sequence[float]
    seconds: Sequence[float]
    beyond: Callable[[float, float], float] = _scaled
    """The next value of the second parameter, from one at an edge and the factor 10 or 1/10."""

    @classmethod
    def of(cls, method: str, problem: Problem) -> "Grid":
        """η is in units of 1/ℓ(0), unless it is a length. It reaches down to a safe step."""
        length = LENGTH * 10.0 ** round(math.log10(problem.reach / 2))
        clips = [length * 10.0**k for k in range(-3, 1)]
        seconds = {"clipped": clips, "heavy_ball": MOMENTA}.get(method, [0.0])
        if method in ("normalised", "adam"):
            top, bottom = 10 * length, length / 1e6
        else:
            top = 1e3 / problem.ell(0.0)
            bottom = np.clip(1 / problem.ell(2 * problem.g0), top / 1e100, top / 1e7)
        steps = [_portable(eta) for eta in np.geomspace(bottom, top, COARSE // len(seconds))]
        return cls(steps, seconds, _with_scaled_odds if method == "heavy_ball" else _scaled)

    def search(
        self, scores: Callable[[list[Setting]], list[float]], also: Iterable[Setting] = ()
    ) -> Best:
        """The setting with the least score. Those in `also` lie off the grid, and use up trials."""
        grid = [Setting(*pair) for pair in product(self.steps, self.seconds)]
        tried = dict(zip(grid, scores(grid), strict=True))
        others, spacing = list(also), self._ratio
        while (left := TRIALS - len(tried) - len(others)) > 0:
            best = min(tried, key=tried.__getitem__)
            # The last round is kept for a closer look.
            if left <= ROUND or not (new := self._past_the_edge(best, list(tried))):
                spacing **= 1 / 3
                new = _around(best, spacing, [-1, 1, -2, 2])
            new = [setting for setting in new if setting not in tried][:left]
            tried |= zip(new, scores(new), strict=True)
        every = tried | dict(zip(others, scores(others), strict=True))
        best = min(every, key=every.__getitem__)
        return Best(best, best in tried and bool(self._past_the_edge(best, list(tried))))

    @property
    def _ratio(self) -> float:
        return self.steps[1] / self.steps[0]

    def _past_the_edge(self, best: Setting, tried: list[Setting]) -> list[Setting]:
        """The settings of a round that widens the grid, or none if the best lies inside it."""
        steps = [setting.eta for setting in tried if setting.second == best.second]
        if best.eta in (min(steps), max(steps)):
            way = 1 if best.eta == max(steps) else -1
            return _around(best, self._ratio, range(way, way * (ROUND + 1), way))
        seconds = [setting.second for setting in tried]
        if len(self.seconds) > 1 and best.second in (min(seconds), max(seconds)):
            second = self.beyond(best.second, 10 if best.second == max(seconds) else 0.1)
            return _around(Setting(best.eta, _portable(second)), self._ratio, [0, -1, 1, -2])
        return []


def _around(centre: Setting, ratio: float, powers: Iterable[int]) -> list[Setting]:
    return [centre._replace(eta=_portable(centre.eta * ratio**power)) for power in powers]


def method_at(name: str, setting: Setting) -> Method:
    match name:
        case "clipped":
            return clipped(setting.eta, gamma=setting.second)
        case "heavy_ball":
            return heavy_ball(setting.eta, beta=setting.second)
    with_one_parameter = {"gd": gd, "sgd": gd, "nag": nag, "normalised": normalised, "adam": adam}
    return with_one_parameter[name](setting.eta)


def as_setting_of(method: str, other: str, setting: Setting) -> Setting | None:
    """The setting at which `method` makes the very steps of `other`, if there is one."""
    match method, other:
        case "clipped", "gd" | "sgd":
            return Setting(setting.eta, math.inf)
        case "clipped", "normalised":
            return Setting(math.inf, setting.eta)
        case "heavy_ball", "gd" | "sgd":
            return Setting(setting.eta, 0.0)
    return None


def contained(method: str, best_of_others: Mapping[str, Setting]) -> dict[Setting, str]:
    """The best settings of the methods that this one contains, in its own terms."""
    found = {as_setting_of(method, other, best): other for other, best in best_of_others.items()}
    return {setting: other for setting, other in found.items() if setting}


class Trial:
    """One setting from each start in turn, until one of them fails."""

    def __init__(self, method: Method, starts: Sequence[Problem], goal: Goal) -> None:
        self.attempts: list[Attempt] = []
        self.stop: Stop | None = None
        self._goal, self._blocks = goal, self._run(method, starts)

    def _run(self, method: Method, starts: Sequence[Problem]) -> Iterator[None]:
        for problem in starts:
            self.attempts.append(attempt := Attempt(problem, self._goal))
            yield from attempt.follow(method)
            if attempt.stop is not Stop.REACHED:
                break
        self.stop = attempt.stop

    def advance(self) -> None:
        next(self._blocks, None)

    @property
    def score(self) -> float:
        """Of a trial that goes on, the least that it can still be.

        If no trial arrives, the search goes on around the one that came nearest.
        """
        steps = max((attempt.steps for attempt in self.attempts), default=0)
        match self.stop:
            case Stop.REACHED:
                return steps
            case None:
                return steps + 0.5
            case Stop.BUDGET:
                nearness = math.log(max(self.attempts[-1].level, 1e-300))
                return (self._goal.max_steps + 1) * (1000 + nearness)
        return math.inf


class Tuned(NamedTuple):
    best: Setting
    at_edge: bool
    trials: dict[Setting, Trial]

    @property
    def steps(self) -> float:
        """From the slowest start, or NaN if no setting arrives from them all."""
        trial = self.trials[self.best]
        return trial.score if trial.stop is Stop.REACHED else math.nan


@np.errstate(all="ignore")
def tune(method: str, starts: Sequence[Problem], goal: Goal, also: Iterable[Setting] = ()) -> Tuned:
    """The trials race. The one that can still do best goes on, until one that is over leads."""
    trials: dict[Setting, Trial] = {}
    queue: list[tuple[float, int, Trial]] = []

    def scores(settings: list[Setting]) -> list[float]:
        for setting in settings:
            trials[setting] = Trial(method_at(method, setting), starts, goal)
            heapq.heappush(queue, (0.0, len(queue), trials[setting]))
        while (leader := queue[0][2]).stop is None:
            leader.advance()
            heapq.heapreplace(queue, (leader.score, queue[0][1], leader))
        return [trials[setting].score for setting in settings]

    return Tuned(*Grid.of(method, starts[0]).search(scores, also), trials)
