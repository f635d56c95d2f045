"""Run a deterministic method under a theorem, and check the claims at every iterate."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, combine, expect, labelled
from gensmooth.engine.driver import Block, Stop, drive
from gensmooth.engine.rule import Method
from gensmooth.verify.checks import Check, Sides, at_most, judge, keeping_sides, merge, tallies
from gensmooth.verify.statement import Constants, Statement
from gensmooth.verify.trajectory import Trajectory

if TYPE_CHECKING:
    import pandas as pd

# The square of a number over this overflows, so ∞ may stand for a smaller one.
_NEAR_OVERFLOW = 1e150


class Failure(NamedTuple):
    """The first iterate at which a claim fails, with the theorem's measure and bound there."""

    t: int
    measured: float
    bound: float
    excess: float
    """By how much the claim's left side exceeds its right. NaN if float64 cannot compare them."""


@dataclass(frozen=True)
class Run:
    theorem: Statement
    constants: Constants
    trajectory: Trajectory
    hypotheses: dict[str, Check]
    checks: dict[str, Check]
    failures: dict[str, Failure]
    """By the claim's name."""
    doubt: str = ""
    """Why the run of a conjecture supports no verdict, if it does not."""
    cut_short: Mapping[str, int] = field(default_factory=dict)
    """The claims of a conjecture that are judged only up to a step, as rounding then takes over."""

    @property
    def problem(self) -> Problem:
        return self.trajectory.problem

    @property
    def outcome(self) -> Outcome:
        return self.judged(self.problem.name)

    def judged(self, label: str = "") -> Outcome:
        """The claims, and whether the run met its accuracies. Each reason starts with `label`."""
        path = self.trajectory
        missed = path.accuracies[len(path.hits) :]
        why = "is at rounding level" if path.stop is Stop.ROUNDING else "is not reached"
        shortfall = f"ε = {max(missed, default=0):.3g} {why} after {path.steps:,} steps"
        claims = judge(label, self.hypotheses.values(), self.checks.values())
        return combine([claims, expect(not missed, labelled(label, shortfall))])

    @property
    def trace(self) -> "pd.DataFrame":
        """The stored iterates, with the theorem's bound beside them."""
        trace = self.trajectory.trace
        T = trace["t"].to_numpy(float)
        return trace.assign(bound=self.theorem.bound(self.problem, self.constants, T))

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.outcome.verdict,
            "constants": vars(self.constants),
            "steps": self.trajectory.steps,
            "stop": self.trajectory.stop,
            "largest_gradient": self.trajectory.largest_gradient,
            "hypotheses": tallies(self.hypotheses.values()),
            "checks": tallies(self.checks.values()),
        }


def verify(
    theorem: Statement,
    problem: Problem,
    accuracies: Sequence[float],
    max_steps: int,
    eta: float | None = None,
    method: Callable[[Problem, Constants], Method] | None = None,
    watch: Callable[[Iterator[Block]], Iterator[Block]] = iter,
    patience: float = 0,
    keep_path: bool = False,
    uncompiled: int = 0,
    restless: bool = False,
) -> Run:
    """By default at the theorem's own step, with its own method.

    The blocks pass through `watch` on their way to the checks. The last options are `drive`'s.
    """
    hypotheses = theorem.hypotheses(problem)
    own = theorem.constants(problem)
    c = own if eta is None else own.but(eta=eta)
    if hasattr(own, "eta"):
        hypotheses.append(at_most("step size", c.eta, own.eta))
    measure = theorem.measure
    measured = partial(measure.values, problem)
    trajectory = Trajectory(problem, measure.accuracy, accuracies, max_steps, measured, patience)
    checks: dict[str, Check] = {}
    failures: dict[str, Failure] = {}
    lowest = problem.Delta
    with np.errstate(all="ignore"):
        rule = (method or theorem.method)(problem, c)
        blocks = drive(rule, problem, max_steps, keep_path, uncompiled, restless)
        for block in trajectory.follow(watch(blocks)):
            checks = merge([*checks.values(), *theorem.claims(problem, c, block)])
            for name in [name for name in checks if checks[name].failures and name not in failures]:
                failures[name] = _first_failure(theorem, problem, c, block, name)
            lowest = np.fmin.reduce(block.gap, initial=lowest)
    attained = at_most("f ≥ f*", 0.0, lowest, problem.f_scale)
    return Run(theorem, c, trajectory, merge([*hypotheses, attained]), checks, failures)


def _first_failure(
    theorem: Statement, problem: Problem, c: Constants, block: Block, claim: str
) -> Failure:
    def fails(head: Block) -> bool:
        return any(x.failures for x in theorem.claims(problem, c, head) if x.name == claim)

    k = block.first(fails)
    [bound] = theorem.bound(problem, c, block.t[k : k + 1])
    excess = excesses(theorem, problem, c, block.head(k + 1)).get(claim, -np.inf)
    return Failure(int(block.t[k]), theorem.measure.values(problem, block)[k], bound, excess)


def excesses(theorem: Statement, problem: Problem, c: Constants, block: Block) -> dict[str, float]:
    """The most by which each claim's left side exceeds its right, in this block."""
    with keeping_sides() as sides:
        theorem.claims(problem, c, block)
    is_lost = not np.isfinite(block.gap[-1] + block.grad_norm[-1])
    found: dict[str, float] = {}
    for side in sides:
        found[side.name] = np.maximum(found.get(side.name, -np.inf), _excess(side, is_lost))
    return found


def _excess(sides: Sides, is_lost: bool) -> float:
    """A run that overflows, or leaves the domain, exceeds any right side that is not huge."""
    lhs, rhs = np.broadcast_arrays(*(np.asarray(side, float) for side in (sides.lhs, sides.rhs)))
    if is_lost:
        lhs = np.where(np.isnan(lhs), np.inf, lhs)
    differences = np.where((lhs == np.inf) & (rhs > _NEAR_OVERFLOW), np.nan, lhs - rhs)
    return float(differences.max(initial=-np.inf))


def worst_ratio(runs: Iterable[Run]) -> float | None:
    """The largest ratio of the measured quantity to the theorem's final bound."""
    return merge(run.checks["bound"] for run in runs)["bound"].worst_ratio


def traces(runs: Iterable[Run], *more: str) -> pd.DataFrame:
    columns = ["t", "gap", "grad_norm", "distance", *more, "bound"]
    named = {run.problem.name: run.trace[columns] for run in runs}
    return pd.concat(named, names=["instance"]).reset_index(level=0)


def promises(runs: Iterable[Run]) -> pd.DataFrame:
    """The steps that the theorem promises, at every accuracy that each run aimed for."""
    rows = [
        (run.problem.name, eps, run.theorem.steps_promised(run.problem, run.constants, eps))
        for run in runs
        for eps in run.trajectory.accuracies
    ]
    return pd.DataFrame(rows, columns=["instance", "eps", "steps"])
