"""Rates fitted to first hits."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.verdicts import Outcome, expect

Hits = Mapping[float, int]
"""For each accuracy ε that was met, the first t that met it."""

FEWEST_POINTS = 4


def slope(x: Sequence[float] | Array, y: Sequence[float] | Array) -> float:
    """The least-squares slope of y on x, or NaN if there are too few points to support one."""
    if len(x) < FEWEST_POINTS or np.ptp(x) == 0:
        return math.nan
    centred = np.subtract(x, np.mean(x))
    return float(np.sum(centred * np.subtract(y, np.mean(y))) / np.sum(centred**2))


def exponent(hits: Mapping[float, float]) -> float:
    """The slope of log T(ε) on log(1/ε)."""
    met = {eps: steps for eps, steps in hits.items() if steps > 0}
    return slope(-np.log(list(met)), np.log(list(met.values())))


@dataclass(frozen=True)
class Rate:
    theory: float
    tolerance: float
    measured: Mapping[str, float]

    @property
    def outcomes(self) -> list[Outcome]:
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
        fitted = [value for value in self.measured.values() if not math.isnan(value)]
        return {
            "theory": self.theory,
            "measured": max(fitted, key=lambda value: abs(value - self.theory), default=None),
            "tolerance": self.tolerance,
            "by_instance": self.measured,
        }


def complexity_table(hits: Mapping[str, Hits]) -> pd.DataFrame:
    rows = [(name, eps, steps) for name, met in hits.items() for eps, steps in met.items()]
    return pd.DataFrame(rows, columns=["instance", "eps", "steps"])
