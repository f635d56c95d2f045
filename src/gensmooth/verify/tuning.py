"""The search that every tuned method gets: 36 settings over seven decades, then 8 near the best.

If none of them arrives, 8 more are tried around the one that came nearest, for each γ or β.
A method that contains another as a limit also tries that one's best, and so never scores worse.
"""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from gensmooth.methods.adam import adam
from gensmooth.methods.clipped import clipped
from gensmooth.methods.driver import Stop, drive
from gensmooth.methods.gd import gd
from gensmooth.methods.heavy_ball import heavy_ball
from gensmooth.methods.nag import nag
from gensmooth.methods.normalised import normalised
from gensmooth.methods.rule import Method
from gensmooth.methods.tyurin import tyurin
from gensmooth.problems.problem import Problem
from gensmooth.verify.trajectory import Trajectory

COARSE, FINE = 36, 8
# Not a round number: the starts are, and a step of that length would land on x*.
LENGTH = math.sqrt(0.5)
MOMENTA = [0.5, 0.9, 0.99, 0.999]


class Setting(NamedTuple):
    """A point of the grid of two parameters. A method with one parameter ignores the second."""

    eta: float
    second: float = 0.0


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


def _portable(eta: float) -> float:
    """Without the digits that vary between machines, which a chaotic trial would amplify."""
    return float(f"{eta:.9g}")


@dataclass(frozen=True)
class Grid:
    steps: Sequence[float]
    seconds: Sequence[float]

    @classmethod
    def of(cls, method: str, problem: Problem) -> "Grid":
        """η is in units of 1/ℓ(0), unless it is a length."""
        clips = [LENGTH * 10.0**k for k in range(-3, 1)]
        seconds = {"clipped": clips, "heavy_ball": MOMENTA}.get(method, [0.0])
        top = 10 * LENGTH if method in ("normalised", "adam") else 1e3 / problem.ell(0.0)
        steps = np.geomspace(top / 1e7, top, COARSE // len(seconds))
        return cls([_portable(eta) for eta in steps], seconds)

    def search(
        self,
        scores: Callable[[list[Setting]], list[float]],
        also: Iterable[Setting] = (),
        enough: float = math.inf,
    ) -> Setting:
        """The setting with the least score. A score above `enough` is of an unfinished trial."""
        tried: dict[Setting, float] = {}
        ratio, reach = self.steps[1] / self.steps[0], FINE // 2

        def attempt(settings: list[Setting]) -> None:
            tried.update(zip(settings, scores(settings), strict=True))

        def best(settings: Iterable[Setting]) -> Setting:
            return min(settings, key=tried.__getitem__)

        def around(centre: Setting, powers: Iterable[float]) -> list[Setting]:
            return [centre._replace(eta=_portable(centre.eta * ratio**power)) for power in powers]

        attempt([Setting(*pair) for pair in product(self.steps, self.seconds)])
        attempt(around(best(tried), [k / (reach + 1) for k in range(-reach, reach + 1) if k]))
        if enough < tried[best(tried)] < math.inf:
            nearest = [best(s for s in tried if s.second == second) for second in self.seconds]
            between = [(k + 0.5) / reach for k in range(-reach, reach)]
            attempt([setting for centre in nearest for setting in around(centre, between)])
        attempt(list(also))
        return best(tried)

    def at_edge(self, best: Setting) -> bool:
        second_at_edge = len(self.seconds) > 1 and best.second not in self.seconds[1:-1]
        return second_at_edge or not self.steps[0] < best.eta < self.steps[-1]


class Tuned(NamedTuple):
    best: Setting
    at_edge: bool
    trials: dict[Setting, Trajectory]

    @property
    def steps(self) -> float:
        run = self.trials[self.best]
        return run.steps if run.stop is Stop.REACHED else math.nan


def method_at(name: str, setting: Setting) -> Method:
    match name:
        case "tyurin":
            return tyurin()
        case "clipped":
            return clipped(setting.eta, gamma=setting.second)
        case "heavy_ball":
            return heavy_ball(setting.eta, beta=setting.second)
    with_one_parameter = {"gd": gd, "sgd": gd, "nag": nag, "normalised": normalised, "adam": adam}
    return with_one_parameter[name](setting.eta)


@np.errstate(all="ignore")
def tune(
    method: str,
    problem: Problem,
    accuracy: str,
    accuracies: Sequence[float],
    max_steps: int,
    also: Iterable[Setting] = (),
) -> Tuned:
    """For the fewest steps to the last accuracy. Trials run side by side, until one arrives."""
    trials: dict[Setting, Trajectory] = {}
    start = partial(Trajectory, problem, accuracy, accuracies)

    def steps_needed(settings: list[Setting]) -> list[float]:
        cap = min(
            (run.steps for run in trials.values() if run.stop is Stop.REACHED), default=max_steps
        )
        runs = {setting: start(max(cap, 1)) for setting in settings}
        going = [
            run.follow(drive(method_at(method, setting), problem, run.max_steps))
            for setting, run in runs.items()
        ]
        while going and not any(run.stop is Stop.REACHED for run in runs.values()):
            going = [run for run in going if next(run, None)]
        trials.update(runs)
        return [score(run) for run in runs.values()]

    def score(run: Trajectory) -> float:
        """If no trial arrives, the search goes on around the one that came nearest."""
        if run.stop is Stop.REACHED:
            return run.steps
        return math.inf if run.stop is Stop.NOT_FINITE else max_steps * (1000 + np.log(run.nearest))

    grid = Grid.of(method, problem)
    best = grid.search(steps_needed, also, enough=max_steps)
    return Tuned(best, grid.at_edge(best), trials)


def fate(run: Trajectory) -> str:
    """How a run ended, in the words of the tables."""
    if run.stop in (Stop.NOT_FINITE, Stop.INVALID_STEP):
        return "leaves the domain" if run.problem.objective.has_boundary else "diverges"
    return "arrives" if run.stop is Stop.REACHED else "unfinished"
