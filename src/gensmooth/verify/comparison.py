"""Methods side by side on one problem: those with a guarantee, baselines, and tuned ones.

Each runs from the given start and from some random ones, and each start has a random rotation.
Only Adam can tell one set of axes from another, so only Adam is run along the rotated ones.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.problem import Box, Problem
from gensmooth.core.progress import Progress
from gensmooth.engine.driver import Calls, Stop
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import gd
from gensmooth.verify.attempts import Attempt, Goal, fate, lbfgs
from gensmooth.verify.statement import Statement
from gensmooth.verify.tuning import TRIALS, Setting, contained, tune
from gensmooth.verify.variants import random_rotation, random_start, rotated

STARTS = 5
# Each comes after the methods that it contains.
TUNED = {
    "gd": "GD", "nag": "NAG", "normalised": "Normalised GD", "clipped": "Clipped GD",
    "heavy_ball": "Heavy ball", "adam": "Adam",
}  # fmt: skip
_GROUPS = {"theory": "theory", "baseline": "baselines", "best": "tuned"}


class Guaranteed(NamedTuple):
    title: str
    needs: Sequence[str]
    method: Callable[[Problem], Method]


def guaranteed(
    theorems: Iterable[Statement], problem: Problem, goal: Goal
) -> dict[str, Guaranteed]:
    """By the name of the first theorem that promises this goal for each method."""

    def at_its_own_constants(theorem: Statement, start: Problem) -> Method:
        aimed = theorem.aimed_at(start, goal.levels[-1])
        return aimed.method(start, aimed.constants(start))

    found: dict[str, Guaranteed] = {}
    for theorem in theorems:
        title = theorem.labels["method"]
        if (
            theorem.measure.accuracy == goal.accuracy
            and title not in [entry.title for entry in found.values()]
            and not any(check.failures for check in theorem.hypotheses(problem))
            and theorem.aimed_at(problem, goal.levels[-1]).constants(problem).fit_in_floats()
        ):
            method = partial(at_its_own_constants, theorem)
            found[theorem.name] = Guaranteed(title, theorem.labels["needs"], method)
    return found


class Entry(NamedTuple):
    """One method at one setting, with an attempt for each start that it was run from."""

    role: str
    """theory, baseline, trial, or best for the best trial."""
    method: str
    title: str
    attempts: Sequence[Attempt]
    setting: Setting = Setting(0.0)
    needs: Sequence[str] = ()
    at_edge: bool = False
    same_as: str = ""


@dataclass(frozen=True)
class Comparison:
    problem: Problem
    goal: Goal
    guaranteed: Mapping[str, Guaranteed]
    trial_steps: int
    """The budget of a tuned run. That of the others is the goal's."""
    starts: int = STARTS
    seed: int = 0

    def _random(self, purpose: str) -> np.random.Generator:
        """From the problem's name, so that adding a problem changes no other's draws."""
        return np.random.default_rng([self.seed, *f"{purpose} {self.problem.name}".encode()])

    @cached_property
    def _starts(self) -> list[Problem]:
        rng = self._random("starts")
        return [self.problem, *(random_start(self.problem, rng) for _ in range(self.starts - 1))]

    @cached_property
    def _free_starts(self) -> list[Problem]:
        """A box limits a guarantee, and not a method that has none."""
        box = self.problem.region
        return [p.within(box.widened(np.inf)) if isinstance(box, Box) else p for p in self._starts]

    @cached_property
    @np.errstate(all="ignore")
    def entries(self) -> list[Entry]:
        progress, found = Progress(f"comparing on {self.problem.name}"), []
        for entry in self._untuned():
            progress.update("%s", entry.title)
            found.append(entry)
        bests: dict[str, Entry] = {}
        for name in TUNED:
            progress.update("tuning %s", name)
            found += (trials := self._tuned(name, bests))
            bests[name] = next(entry for entry in trials if entry.role == "best")
        return found

    def _untuned(self) -> Iterator[Entry]:
        for name, (title, needs, method) in self.guaranteed.items():
            setting = Setting(method(self.problem).numbers.get("eta", 0.0))
            yield Entry(
                "theory", name, title, self._from_each(method, self._starts), setting, needs
            )
        eta = 1 / float(self.problem.ell(0.0))
        attempts = self._from_each(lambda _: gd(eta), self._free_starts)
        yield Entry("baseline", "classical", "GD at 1/ℓ(0)", attempts, Setting(eta))
        attempts = [lbfgs(start, self.goal) for start in self._free_starts]
        yield Entry("baseline", "lbfgs", "L-BFGS", attempts)

    def _from_each(
        self, method: Callable[[Problem], Method], starts: list[Problem]
    ) -> list[Attempt]:
        """A run that spends its whole budget is costly, so it is the last."""
        attempts: list[Attempt] = []
        for start in starts:
            attempts.append(Attempt(start, self.goal).finish(method(start)))
            if attempts[-1].stop is Stop.BUDGET:
                break
        return attempts

    def _tuned(self, name: str, bests: Mapping[str, Entry]) -> list[Entry]:
        limits = contained(name, {other: best.setting for other, best in bests.items()})
        starts, rng = self._free_starts, self._random("axes")
        if name == "adam":
            starts = [rotated(start, random_rotation(len(start.x0), rng)) for start in starts]
        tuned = tune(name, starts, self.goal._replace(max_steps=self.trial_steps), limits)
        at_edge = bests[limits[tuned.best]].at_edge if tuned.best in limits else tuned.at_edge
        return [
            Entry(
                "best" if setting == tuned.best else "trial", name, TUNED[name], trial.attempts,
                setting, at_edge=at_edge and setting == tuned.best, same_as=limits.get(setting, ""),
            )
            for setting, trial in tuned.trials.items()
        ]  # fmt: skip

    def rows(self) -> list[dict[str, Any]]:
        """One for each run and accuracy. `calls` are those of the gradient and of f together."""
        return [
            {"method": entry.method, "role": entry.role, **entry.setting._asdict(), "eps": eps}
            | _outcome(attempt, eps)
            | {"at_edge": entry.at_edge, "same_as": entry.same_as, "start": start}
            for entry in self.entries
            for start, attempt in enumerate(entry.attempts)
            for eps in self.goal.levels
        ]

    def summary(self) -> dict[str, Any]:
        eps = self.goal.levels[-1]
        trials = [entry for entry in self.entries if entry.role in ("trial", "best")]
        lost = (Stop.NOT_FINITE, Stop.INVALID_STEP)
        return {
            "eps": eps,
            "accuracy": self.goal.accuracy,
            "variables": len(self.problem.x0),
            "starts": self.starts,
            **{
                group: {e.method: _over_starts(e, eps) for e in self.entries if e.role == role}
                for role, group in _GROUPS.items()
            },
            "trials_per_method": TRIALS,
            "trials": len(trials),
            "failed_trials": sum(entry.attempts[-1].stop in lost for entry in trials),
        }


def _outcome(attempt: Attempt, eps: float) -> dict[str, Any]:
    """A run that does not arrive has the steps that it took as its `calls`."""
    if hit := attempt.hits.get(eps):
        outcome, calls, thrown = "arrives", hit.calls, hit.thrown
    else:
        outcome, thrown = fate(attempt.stop, attempt.problem), False
        calls = Calls(min(attempt.steps, attempt.goal.max_steps), 0)
    return {
        "outcome": outcome,
        "calls": sum(calls),
        "gradient_calls": calls.gradient,
        "function_calls": calls.function,
        "thrown": thrown,
    }


def _over_starts(entry: Entry, eps: float) -> dict[str, Any]:
    """A method arrives if it does from every start. Its counts are then those of the median run."""
    runs = [_outcome(attempt, eps) for attempt in entry.attempts]
    failed = next((run for run in runs if run["outcome"] != "arrives"), None)
    calls = [run["calls"] for run in runs]
    median = runs[calls.index(median_high(calls))]
    counts = {key: median[key] for key in ("calls", "gradient_calls", "function_calls")}
    counts |= {"fewest": min(calls), "most": max(calls)}
    return {
        "title": entry.title,
        "needs": list(entry.needs),
        "outcome": (failed or median)["outcome"],
        **(dict.fromkeys(counts) if failed else counts),
        "budget": (failed or median)["calls"],
        "arrived": sum(run["outcome"] == "arrives" for run in runs),
        "thrown": any(run["thrown"] for run in runs),
        **entry.setting._asdict(),
        "at_edge": entry.at_edge,
        "same_as": entry.same_as or None,
    }
