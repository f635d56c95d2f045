"""ℓ in segments that have closed forms: ℓ itself if it has one, or a function just under it."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy as sp

from gensmooth.attacking.closed_forms import level, steepest
from gensmooth.checking.language.reading import u
from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import Tape
from gensmooth.symbolic.graph import Derivatives
from gensmooth.symbolic.stable import stable

SEGMENT = np.dtype([(name, float) for name in ("u", "ell", "slope", "square", "p", "Phi")])
LARGEST = 1e100
"""The segments follow ℓ up to where it, or u, is this large."""
LOSS = 1e-4
"""The share of ℓ that a segment may fall short by near u = 0. It grows with log² ℓ(u)/ℓ(0)."""
_MOST_SEGMENTS = 4000

Lines = Callable[[Array, Array], tuple[Array, Array]]
"""From the ends of intervals to the first value and the slope of a line under ℓ on each."""


def segments_of(ell: Ell, formula: sp.Expr | None = None) -> Array:
    """`formula` is ℓ in the symbol u. Without it, a `function` is only known not to decrease."""
    if ell.function is None and (ell.rho in (0, 1, 2) or ell.Lrho == 0):
        slope, square = (ell.Lrho if ell.rho == power else 0.0 for power in (1, 2))
        return np.array([(0.0, ell(0.0), slope, square, 0.0, 0.0)], SEGMENT)
    if ell.function is None:
        formula = sp.Rational(ell.L0) + sp.Rational(ell.Lrho) * u ** sp.Rational(ell.rho)
    with np.errstate(all="ignore"):
        knots, values, slopes = _refined(
            ell, _stairs(ell) if formula is None else _tangents(formula)
        )
    rows = [
        SimpleNamespace(u=knot, ell=value, slope=slope, square=0.0, p=0.0, Phi=0.0)
        for knot, value, slope in zip(knots.tolist(), values.tolist(), slopes.tolist(), strict=True)
    ]
    accumulate(rows, level, steepest)
    return np.array([tuple(vars(row).values()) for row in rows], SEGMENT)


def accumulate(rows: Sequence[Any], level: Any, steepest: Any) -> None:
    """Give each segment the level p and the height Φ at which it starts."""
    for before, row in pairwise(rows):
        row.p = level(row.u, [before])
        row.Phi = steepest(row.p, [before])[0]


def _tangents(formula: sp.Expr) -> Lines:
    """By the mean value theorem, with intervals for ℓ and its derivative."""
    value = Tape([stable(formula)], [u])
    derivative = Tape([Derivatives().of(stable(formula), u)], [u])

    def lines(low: Array, high: Array) -> tuple[Array, Array]:
        slopes = derivative(Interval(low[:, None], high[:, None])).low[:, 0]
        return value.at(low[:, None]).low[:, 0], np.where(slopes > 0, slopes, 0.0)

    return lines


def _stairs(ell: Ell) -> Lines:
    return lambda low, high: (ell(low), np.zeros(len(low)))


def _refined(ell: Ell, lines: Lines) -> tuple[Array, Array, Array]:
    """A segment is halved while it loses too much. The last is level, as ℓ never decreases."""
    least = float(ell(0.0))
    knots = np.append(0.0, 16.0 ** np.arange(-30, 84))
    for _ in range(60):
        knots = knots[: np.count_nonzero(ell(knots) < LARGEST * least) + 1]
        values, slopes = lines(knots[:-1], knots[1:])
        values = np.fmax(values, least)
        at_end = ell(knots[1:])
        loss = 1 - (values + slopes * np.diff(knots)) / at_end
        loose = ~(loss <= np.minimum(LOSS * (1 + np.log(values / least)) ** 2, 0.5))
        middles = (knots[:-1] + knots[1:])[loose] / 2
        finer = np.union1d(knots, middles)
        if len(finer) == len(knots) or len(finer) > _MOST_SEGMENTS:
            break
        coarser, knots = knots, finer
    else:
        knots = coarser
    # Near 0, one segment does for all those on which ℓ has not yet moved.
    kept = at_end > least * (1 + LOSS / 16)
    first = max(int(kept.argmax()) if kept.any() else len(kept) - 1, 1)
    slopes[0], slopes[-1] = slopes[:first].min(), 0.0
    chosen = np.r_[0, first : len(values)]
    return knots[chosen], values[chosen], slopes[chosen]
