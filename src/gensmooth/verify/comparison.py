"""Compare methods on one problem: those with a guarantee, baselines, and tuned ones.

Each runs from the given start and from some random ones, and each start has a random rotation. Only
Adam can tell one set of axes from another, so only Adam is run along the rotated ones. The starts
and rotations are the same on every processor.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
import scipy

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Box, Objective, Problem
from gensmooth.core.progress import Progress
from gensmooth.engine.driver import Block, Calls, Stop
from gensmooth.engine.jit import allocating, by_address
from gensmooth.engine.rule import Method
from gensmooth.methods.gd import gd
from gensmooth.verify.runs import ending
from gensmooth.verify.statement import Statement
from gensmooth.verify.tuning import TRIALS, Attempt, Goal, Setting, contained, tune

STARTS = 5
GAP_WITHIN = 4
"""The gap at a random start is within this factor of that at the given one."""
_MOST_DRAWS = 200
MOST_LBFGS_STEPS = 20_000
"""The budget of L-BFGS, whose every step goes through Python."""
# Each comes after the methods that it contains.
TUNED = {
    "gd": "GD", "nag": "NAG", "normalised": "Normalised GD", "clipped": "Clipped GD",
    "heavy_ball": "Heavy ball", "adam": "Adam",
}  # fmt: skip
_GROUPS = {"theory": "theory", "baseline": "baselines", "best": "tuned"}


class Guaranteed(NamedTuple):
    """A method that a theorem covers, with what it needs to know, such as f* or R."""

    title: str
    needs: Sequence[str]
    method: Callable[[Problem], Method]


def guaranteed(
    theorems: Iterable[Statement], problem: Problem, goal: Goal
) -> dict[str, Guaranteed]:
    """Return each method that a theorem guarantees for this goal, under the first such theorem."""

    def at_its_own_constants(theorem: Statement, start: Problem) -> Method:
        aimed = theorem.aimed_at(start, goal.levels[-1])
        return aimed.method(start, aimed.constants(start))

    methods: dict[str, Guaranteed] = {}
    for theorem in theorems:
        title = theorem.labels["method"]
        if (
            theorem.measure.accuracy == goal.accuracy
            and title not in [entry.title for entry in methods.values()]
            and not any(check.failures for check in theorem.hypotheses(problem))
            and theorem.aimed_at(problem, goal.levels[-1]).constants(problem).fit_in_floats()
        ):
            method = partial(at_its_own_constants, theorem)
            methods[theorem.name] = Guaranteed(title, theorem.labels["needs"], method)
    return methods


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
    """Whether it is the best trial, and lies at the edge of the grid."""
    same_as: str = ""
    """The method whose best steps this setting repeats, as clipped GD at γ = ∞ does those of GD."""


@dataclass(frozen=True)
class Comparison:
    """The runs of all the methods on one problem, towards one goal."""

    problem: Problem
    goal: Goal
    guaranteed: Mapping[str, Guaranteed]
    trial_steps: int
    """The budget of a tuned run. That of the others is the goal's."""
    starts: int = STARTS
    seed: int = 0

    def _random(self, purpose: str) -> np.random.Generator:
        """Seed a generator by the problem's name, so that no other problem changes its draws."""
        return np.random.default_rng([self.seed, *f"{purpose} {self.problem.name}".encode()])

    @cached_property
    def _starts(self) -> list[Problem]:
        rng = self._random("starts")
        return [self.problem, *(random_start(self.problem, rng) for _ in range(self.starts - 1))]

    @cached_property
    def _free_starts(self) -> list[Problem]:
        """The starts without the walls of a box, which limits only the guarantees."""
        box = self.problem.region
        return [p.within(box.widened(np.inf)) if isinstance(box, Box) else p for p in self._starts]

    @cached_property
    @np.errstate(all="ignore")
    def entries(self) -> list[Entry]:
        """Every method at every setting that was tried. The first use makes the runs."""
        progress, entries = Progress(f"comparing on {self.problem.name}"), []
        for entry in self._untuned():
            progress.update("%s", entry.title)
            entries.append(entry)
        bests: dict[str, Entry] = {}
        for name in TUNED:
            progress.update("tuning %s", name)
            entries += (trials := self._tuned(name, bests))
            bests[name] = next(entry for entry in trials if entry.role == "best")
        return entries

    def _untuned(self) -> Iterator[Entry]:
        """Run the guaranteed methods and the two baselines."""
        for name, (title, needs, method) in self.guaranteed.items():
            setting = Setting(method(self.problem).numbers.get("eta", 0.0))
            attempts = self._from_each(method, self._starts)
            yield Entry("theory", name, title, attempts, setting, needs)
        eta = 1 / float(self.problem.ell(0.0))
        attempts = self._from_each(lambda _: gd(eta), self._free_starts)
        yield Entry("baseline", "classical", "GD at 1/ℓ(0)", attempts, Setting(eta))
        attempts = [lbfgs(start, self.goal) for start in self._free_starts]
        yield Entry("baseline", "lbfgs", "L-BFGS", attempts)

    def _from_each(
        self, method: Callable[[Problem], Method], starts: list[Problem]
    ) -> list[Attempt]:
        """Run from each start in turn, until a run spends its whole budget, which is costly."""
        attempts: list[Attempt] = []
        for start in starts:
            attempts.append(Attempt(start, self.goal).finish(method(start)))
            if attempts[-1].stop is Stop.BUDGET:
                break
        return attempts

    def _tuned(self, name: str, bests: Mapping[str, Entry]) -> list[Entry]:
        """Tune one method, and return an entry for each trial. `bests` has those tuned so far."""
        twins = contained(name, {other: best.setting for other, best in bests.items()})
        starts, rng = self._free_starts, self._random("axes")
        if name == "adam":
            starts = [rotated(start, random_rotation(len(start.x0), rng)) for start in starts]
        tuned = tune(name, starts, self.goal._replace(max_steps=self.trial_steps), twins)
        at_edge = bests[twins[tuned.best]].at_edge if tuned.best in twins else tuned.at_edge
        return [
            Entry(
                "best" if setting == tuned.best else "trial", name, TUNED[name], trial.attempts,
                setting, at_edge=at_edge and setting == tuned.best, same_as=twins.get(setting, ""),
            )
            for setting, trial in tuned.trials.items()
        ]  # fmt: skip

    def rows(self) -> list[dict[str, Any]]:
        """Return a row for each run and accuracy. `calls` are of the gradient and f together."""
        return [
            {"method": entry.method, "role": entry.role, **entry.setting._asdict(), "eps": eps}
            | _outcome(attempt, eps)
            | {"at_edge": entry.at_edge, "same_as": entry.same_as, "start": start}
            for entry in self.entries
            for start, attempt in enumerate(entry.attempts)
            for eps in self.goal.levels
        ]

    def summary(self) -> dict[str, Any]:
        """Return each method's result at the last accuracy, as a record holds it."""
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
    """Describe one run at one accuracy. One that does not arrive has its steps as `calls`."""
    if arrival := attempt.arrivals.get(eps):
        outcome, calls, thrown = "arrives", arrival.calls, arrival.thrown
    else:
        outcome, thrown = ending(attempt.stop, attempt.problem), False
        calls = Calls(min(attempt.steps, attempt.goal.max_steps), 0)
    return {
        "outcome": outcome,
        "calls": sum(calls),
        "gradient_calls": calls.gradient,
        "function_calls": calls.function,
        "thrown": thrown,
    }


def _over_starts(entry: Entry, eps: float) -> dict[str, Any]:
    """Describe a method by its median run. It arrives only if it does from every start."""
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


@np.errstate(all="ignore")
def lbfgs(problem: Problem, goal: Goal) -> Attempt:
    """Run SciPy's L-BFGS, with its default memory of ten pairs and none of its stopping tests."""
    attempt = Attempt(problem, goal._replace(max_steps=min(goal.max_steps, MOST_LBFGS_STEPS)))
    f, calls, norm = problem.objective, 0, problem.g0
    rows: list[tuple[float, ...]] = []

    def note(x: Array, gap: float) -> None:
        rows.append((len(rows), calls, gap, norm, float(np.linalg.norm(x - problem.centre))))

    def read_last(count: int) -> None:
        names = ["t", "calls", "gap", "grad_norm", "distance"]
        columns = dict(zip(names, np.array(rows[-count:], float).T, strict=True))
        block = Block(columns, np.empty(0), sound=True)
        attempt.read(block, lambda row: Calls(int(row["calls"]), int(row["calls"])))

    def gap_and_gradient(x: Array) -> tuple[float, Array]:
        nonlocal calls, norm
        g = np.empty_like(x)
        f.gradient(x, problem.parameters, g)
        gap = f.value(x, problem.parameters) - problem.f_star
        calls, norm = calls + 1, float(np.linalg.norm(g))
        # Its line search gives up at NaN, but backs away from a high value.
        return (gap, g) if np.isfinite(gap + norm) else (2 * problem.Delta, np.zeros_like(x))

    def after_each_step(intermediate_result: Any) -> None:
        # Once the gap underflows, the next step can be 0/0.
        if not np.isfinite(intermediate_result.x).all():
            raise StopIteration
        note(intermediate_result.x, intermediate_result.fun)
        read_last(2)
        if attempt.stop:
            raise StopIteration

    note(problem.x0, problem.Delta)
    limits = {"maxiter": 3 * MOST_LBFGS_STEPS, "maxfun": 100 * MOST_LBFGS_STEPS}
    minimize = partial(scipy.optimize.minimize, method="L-BFGS-B", jac=True, tol=0, options=limits)
    minimize(gap_and_gradient, problem.x0, callback=after_each_step)
    if not attempt.stop:
        read_last(1)
        attempt.rests()
    return attempt


def random_start(problem: Problem, rng: np.random.Generator) -> Problem:
    """Return the problem from a random start, at which the gap is about as large.

    The start moves by up to half the distance to the solution, or less if the domain or the gap
    demands it.
    """
    size = len(problem.x0)
    width = float(f"{problem.reach / 4 / size**0.5:.2g}")
    for draw in range(_MOST_DRAWS):
        shift = width / 2 ** (draw // 4) * rng.uniform(-1, 1, size)
        moved = replace(problem, x0=problem.x0 + shift)
        if problem.Delta / GAP_WITHIN <= moved.Delta <= problem.Delta * GAP_WITHIN:
            return moved
    return problem


def random_rotation(size: int, rng: np.random.Generator) -> Array:
    """Draw a uniform orthogonal matrix, by Gram–Schmidt: LAPACK's digits vary by processor."""
    rows = rng.standard_normal((size, size))
    for k, row in enumerate(rows):
        for _ in range(2 if k else 0):
            overlaps = (rows[:k] * row).cumsum(axis=1)[:, -1:]
            row -= (overlaps * rows[:k]).cumsum(axis=0)[-1]
        row /= np.sqrt((row * row).cumsum()[-1])
    return rows


def rotated(problem: Problem, Q: Array) -> Problem:
    """Return the problem z → f(Qz), for an orthogonal Q. It can be run, but not sampled."""
    back = np.ascontiguousarray(Q.T)
    points = {name: getattr(problem, name) for name in ("x0", "x_star", "resting_point")}
    turned: dict[str, Any] = {k: _times(Q, x) for k, x in points.items() if x is not None}
    f = problem.objective
    kernels = f.value, f.gradient, problem.parameters
    value, gradient, parameters = by_address(*kernels) if f.compiles else kernels
    value, gradient = _along_other_axes(value, gradient, f.compiles)
    objective: Any = _Rotated(value, gradient, f.compiles, f.has_boundary, f)
    return replace(problem, objective=objective, parameters=(parameters, Q, back), **turned)


@allocating
def _times(transposed: Array, vector: Array) -> Array:
    """Multiply a vector by a matrix, given transposed so that the loop vectorises in order."""
    product = np.zeros(len(vector))
    for j in range(len(vector)):
        for i in range(len(vector)):
            product[i] += transposed[j, i] * vector[j]
    return product


class _Rotated(NamedTuple):
    """The objective z → f(Qz), whose parameters are those of f, Q and Qᵀ."""

    value: Any
    gradient: Any
    compiles: bool
    has_boundary: bool
    original: Objective
    """It keeps alive the kernels that are called by their address."""


@lru_cache(maxsize=4)
def _along_other_axes(f_value: Any, f_gradient: Any, compiles: bool) -> tuple[Any, Any]:
    """Return the kernels of z → f(Qz) and of its gradient, from those of f."""

    def value(z: Array, p: Any) -> float:
        return f_value(_times(p[2], z), p[0])

    def gradient(z: Array, p: Any, g: Array) -> float | None:
        slope = np.empty(len(z))
        f_x = f_gradient(_times(p[2], z), p[0], slope)
        slope = _times(p[1], slope)
        for i in range(len(z)):
            g[i] = slope[i]
        return f_x

    return (allocating(value), allocating(gradient)) if compiles else (value, gradient)
