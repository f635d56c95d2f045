"""Tune a method: one setting for all the starts, with the fewest steps from the slowest of them.

A setting for each start could land on the solution by luck. A method that contains another as a
limit also tries that one's best, and so never scores worse.
"""

import heapq
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from gensmooth.core.problem import Problem
from gensmooth.engine.driver import Stop
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import clipped, gd, normalised
from gensmooth.methods.momentum import adam, heavy_ball
from gensmooth.methods.nag import nag
from gensmooth.verify.attempts import Attempt, Goal
from gensmooth.verify.grid import Grid, Setting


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
