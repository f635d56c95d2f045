"""Summarise the runs of a theorem for an experiment's record: their rate, and their tables.

The *rate* is the exponent p with which the steps to an accuracy ε grow as 1/εᵖ.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.verdicts import Outcome, expect
from gensmooth.verify.checks import merge
from gensmooth.verify.runs import Run

Hits = Mapping[float, int]
"""For each accuracy ε that was met, the first t that met it."""

FEWEST_POINTS = 4


def slope(x: Sequence[float] | Array, y: Sequence[float] | Array) -> float:
    """Return the least-squares slope of y on x, or NaN if too few points support one."""
    if len(x) < FEWEST_POINTS or np.ptp(x) == 0:
        return math.nan
    centred = np.subtract(x, np.mean(x))
    return float(np.sum(centred * np.subtract(y, np.mean(y))) / np.sum(centred**2))


def exponent(hits: Mapping[float, float]) -> float:
    """Return the exponent p in T(ε) ∝ 1/εᵖ: the slope of log T(ε) on log(1/ε)."""
    met = {eps: steps for eps, steps in hits.items() if steps > 0}
    return slope(-np.log(list(met)), np.log(list(met.values())))


@dataclass(frozen=True)
class Rate:
    """The exponent that a theorem gives, beside those that were measured on its instances."""

    theory: float
    tolerance: float
    measured: Mapping[str, float]

    @property
    def outcomes(self) -> list[Outcome]:
        """For each instance, whether its exponent is within the tolerance of the theorem's."""
        target = f"{self.theory:g} ± {self.tolerance:g}"
        return [
            expect(
                abs(value - self.theory) <= self.tolerance,
                f"{name}: too few points to fit a rate"
                if math.isnan(value)
                else f"{name}: the measured rate {value:.3g} misses {target}",
            )
            for name, value in self.measured.items()
        ]

    def as_json(self) -> dict[str, Any]:
        """Return the rate as a record holds it, with the measured value that is furthest off."""
        fitted = [value for value in self.measured.values() if not math.isnan(value)]
        return {
            "theory": self.theory,
            "measured": max(fitted, key=lambda value: abs(value - self.theory), default=None),
            "tolerance": self.tolerance,
            "by_instance": self.measured,
        }


def complexity_table(hits: Mapping[str, Hits]) -> pd.DataFrame:
    """Tabulate the steps that each instance took to each accuracy."""
    rows = [(name, eps, steps) for name, met in hits.items() for eps, steps in met.items()]
    return pd.DataFrame(rows, columns=["instance", "eps", "steps"])


def worst_ratio(runs: Iterable[Run]) -> float | None:
    """Return the largest ratio of the measure to the theorem's bound, over these runs."""
    return merge(run.checks["bound"] for run in runs)["bound"].worst_ratio


def traces(runs: Iterable[Run], *more: str) -> pd.DataFrame:
    """Tabulate the stored iterates of each run, with the bound and any `more` columns."""
    columns = ["t", "gap", "grad_norm", "distance", *more, "bound"]
    named = {run.problem.name: run.trace[columns] for run in runs}
    return pd.concat(named, names=["instance"]).reset_index(level=0)


def promises(runs: Iterable[Run]) -> pd.DataFrame:
    """Tabulate the steps that the theorem's bound needs, for each accuracy of each run."""
    rows = [
        (run.problem.name, eps, run.theorem.steps_promised(run.problem, run.constants, eps))
        for run in runs
        for eps in run.trajectory.accuracies
    ]
    return pd.DataFrame(rows, columns=["instance", "eps", "steps"])
