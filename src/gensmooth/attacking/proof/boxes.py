"""Boxes of runs, and what is known on one of a step size that depends on the function.

A *point* is a place at which the method or the measure asks for f or ∇f. Point k has three
quantities, in the columns `GAP`, `SLOPE` and `DISTANCE` plus 3k: f − f*, ‖∇f‖² and ‖x − x*‖². A
*box* is an interval for each column.

Let an unknown step size or momentum c multiply the vector v. Its *deviation* is the vector
w = (c − m)v, for a float m, and its *tie* is what is known of w on a box.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.attacking.proof.programme import Ball
from gensmooth.attacking.proof.question import SYMBOLS
from gensmooth.attacking.proof.staircase import Staircase, enclosed
from gensmooth.core.arrays import Array
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval

ONE, MEASURE, GAP, SLOPE, DISTANCE = range(5)
OF_THE_START = {"g0": SLOPE, "R": DISTANCE, "Delta": GAP}
"""The column of each constant of a rule."""
_ARGUMENTS = tuple(SYMBOLS[name] for name in ("u", "gap", *OF_THE_START, "mu"))
_CELLS = 512


def both_readings(number: float) -> Interval:
    """Enclose a float, and every decimal that rounds to it."""
    return iv.outward(np.asarray(number), np.asarray(number)) if number else iv.exactly(0.0)


def root(x: Interval) -> Interval:
    """Enclose the square root."""
    low, high = iv.outward(np.sqrt(x.low), np.sqrt(x.high))
    return Interval(np.maximum(low, 0.0), high)


def _or_anything(x: Interval) -> Interval:
    """Make the ends of which nothing is known infinite."""
    return Interval(np.fmax(x.low, -np.inf), np.fmin(x.high, np.inf))


def _arguments(box: Interval, point: int, mu: float) -> Array:
    """Return the ends of u, gap, g₀, R, Δ and μ, in a row for each."""
    u, g0, R = (root(box.pick(column)) for column in (SLOPE + 3 * point, SLOPE, DISTANCE))
    return np.array([u, box.pick(GAP + 3 * point), g0, R, box.pick(GAP), both_readings(mu)])


def on_box(formulas: tuple[sp.Expr, ...], box: Interval, mu: float) -> Interval:
    """Enclose formulas in the constants of a rule."""
    return enclosed(formulas, _ARGUMENTS, Interval(*_arguments(box, 0, mu).T[:, None])).pick(0)


class Tie(NamedTuple):
    """What is known of a deviation w = (c − m)v."""

    middle: float
    """m"""
    multiple: Interval
    """c − m"""
    longest: float = np.inf
    """For a step size, an upper bound on ‖w‖."""
    planes: Array = np.empty((0, 7))
    """For a step size at the point x, rows of weights with which these sum to at least 0:
    1, f − f*, ‖v‖², ⟨v, w⟩, ‖w‖², ⟨v, x − x*⟩ and ⟨w, x − x*⟩. The last two need a convex f."""


def tie_of(formula: sp.Expr, box: Interval, point: int, mu: float, ell: Staircase | None) -> Tie:
    """Return the tie of a step size at a point, or, with no ℓ, that of a momentum."""
    ends = _arguments(box, point, mu)
    # Boxes that differ only in what the tie does not read share it.
    ends[2:][[symbol not in formula.free_symbols for symbol in _ARGUMENTS[2:]]] = 0.0
    return _tie(formula, tuple(ends.ravel()), ell)


@lru_cache(maxsize=8192)
def _tie(formula: sp.Expr, ends: tuple[float, ...], ell: Staircase | None) -> Tie:
    """Cut the range of u into cells, and enclose the formula on each."""
    (low, high, least_gap), cells = ends[:3], np.tile(np.reshape(ends, (-1, 2)), (_CELLS, 1, 1))
    knots = np.clip(np.geomspace(max(low, 1e-6 * high), high, _CELLS + 1), low, high)
    knots[0], knots[-1] = low, high
    cells[:, 0, 0], cells[:, 0, 1] = u = Interval(knots[:-1], knots[1:])
    # The product by u may be bounded where the formula is not.
    both = enclosed(
        (formula, formula * SYMBOLS["u"]), _ARGUMENTS, Interval(cells[..., 0], cells[..., 1])
    )
    values, products = (both.pick((..., k)) for k in (0, 1))
    least, most = values.low.min(), values.high.max()
    # Around the middle of a wide range, the vectors would cancel.
    middle = float((least + most) / 2 if 0 < most < 3 * least else 0.0)
    multiples = _or_anything(iv.subtract(values, iv.exactly(middle)))
    tie = Tie(middle, Interval(multiples.low.min(), multiples.high.max()))
    if ell is None:
        return tie
    w = iv.subtract(products, iv.multiply(iv.exactly(middle), u))
    w = _or_anything(iv.intersect(w, iv.multiply(multiples, u)))
    if not w.magnitude.max() < 1e100:
        return tie
    curve = np.array([iv.power(u, 2), iv.multiply(u, w), iv.power(w, 2)]).transpose(1, 0, 2)
    planes = _planes(Ball.around(Interval(*curve)), _floors(tie, u, multiples, least_gap, ell))
    return tie._replace(longest=float(w.magnitude.max()), planes=planes)


def _floors(
    tie: Tie, u: Interval, multiples: Interval, least_gap: float, ell: Staircase
) -> Iterator[tuple[list[float], Array]]:
    """Yield weights of f − f*, ⟨v, x − x*⟩ and ⟨w, x − x*⟩, and that sum's floor on each cell."""
    Phi, H = ell.Phi_of_square(u.low**2).ends.low, ell.H(u.low).ends.low
    yield [1.0, 0.0, 0.0], Phi
    yield [-1.0, 1.0, 0.0], H
    outward = iv.exactly(np.maximum(iv.add(*map(iv.exactly, (np.fmax(Phi, least_gap), H))).low, 0))
    for shift in dict.fromkeys([float(tie.multiple.low), -tie.middle]):
        if -np.inf < shift <= tie.multiple.low:
            excess = iv.subtract(multiples, iv.exactly(shift))
            yield [0.0, -shift, 1.0], iv.multiply(excess, outward).low


def _planes(curve: Ball, floors: Iterator[tuple[list[float], Array]]) -> Array:
    """Return the planes of a tie, from ‖v‖², ⟨v, w⟩ and ‖w‖² on each cell.

    Floats propose the slopes: of chords from the first cell to the last, and of fits to the floors.
    """
    s, p, r = curve.middle[:, -1] - curve.middle[:, 0]
    chords = np.array([[0, 1, 0], [0, 0, 1], [-p, s, 0], [-r, 0, s], [0, -r, p]])
    weights, lows = map(np.array, zip(*floors, strict=True))
    lows = np.where(np.isfinite(lows), lows, -1e300)
    design = np.vstack([np.ones(_CELLS), curve.middle[:2]]).T
    sizes = abs(design).max(axis=0) + 1e-300
    fits = np.linalg.lstsq(design / sizes, lows.T, rcond=1e-3)[0].T[:, 1:] / sizes[1:]
    slopes = np.vstack([chords, -chords, np.pad(-fits, [(0, 0), (0, 1)])])
    weights, lows = (np.pad(rows, [(2 * len(chords), 0), (0, 0)]) for rows in (weights, lows))
    constants = -(Ball.exactly(slopes) @ curve + Ball.exactly(lows)).ends.low.min(axis=1)
    return np.column_stack([constants, weights[:, 0], slopes, weights[:, 1:]])
