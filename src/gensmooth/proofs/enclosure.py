"""Bounds on f, its gradient and its Hessian's eigenvalues that hold throughout a cell."""

from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array, moderated
from gensmooth.problems.formula import Formula
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval
from gensmooth.proofs.tape import Tape

# Far above the error of LAPACK's symmetric eigenvalues, relative to the matrix's norm.
_EIGENVALUE_ERROR = 2.0**-42


class Bounds(NamedTuple):
    value: Interval
    gradient: Interval
    """‖∇f‖"""
    curvature: Interval
    """‖∇²f‖"""
    lowest: Interval
    """The least eigenvalue of ∇²f."""
    cells: Interval
    """Where they hold."""


class Enclosure:
    """Valid only on cells where f is smooth: inside the domain, and with no kink."""

    def __init__(self, f: Formula, moving: int | None = None) -> None:
        """The gradient and the Hessian are in the first `moving` variables, by default all."""
        self._moving = slice(moving)
        self.values = Tape([f.expression], f.variables)
        self._slopes = Tape(f.partials, f.variables)
        self._all = Tape([f.expression, *f.partials, *f.second_partials], f.variables)
        self.cost = len(self._all)

    def gradients_at(self, points: Array) -> Interval:
        return self._slopes.at(points)

    def gradients_over(self, cells: Interval) -> Interval:
        return self._slopes(cells)

    def at(self, points: Array) -> Bounds:
        return self.directly(iv.exactly(points))

    def directly(self, cells: Interval) -> Bounds:
        """Looser than `over`, but a cell may be unbounded."""
        with np.errstate(all="ignore"):
            return self._bounds(*_split(self._all(cells), cells.low.shape[1]), cells)

    def over(self, cells: Interval) -> tuple[Bounds, Bounds]:
        """Bounds over each cell, and at its middle."""
        middle, (count, dimension) = middles(cells), cells.low.shape
        both = self._all(Interval(*(np.vstack([end, middle]) for end in cells)))
        value, gradient, hessian = _split(both.pick(slice(count)), dimension)
        centre = _split(both.pick(slice(count, None)), dimension)
        with np.errstate(all="ignore"):
            # The mean value theorem gives bounds whose excess falls as the width squared.
            offset = iv.add(cells, iv.exactly(-middle))
            change = iv.total(iv.multiply(hessian, offset.pick((slice(None), None))))
            gradient = iv.intersect(gradient, iv.add(centre[1], change))
            value = iv.intersect(value, iv.add(centre[0], iv.total(iv.multiply(gradient, offset))))
            at_middle = self._bounds(*centre, iv.exactly(middle))
            return self._bounds(value, gradient, hessian, cells), at_middle

    def _bounds(
        self, value: Interval, gradient: Interval, hessian: Interval, cells: Interval
    ) -> Bounds:
        slope = iv.norm(gradient.pick((..., self._moving)))
        curvature, lowest = spectrum(hessian.pick((..., self._moving, self._moving)))
        return Bounds(value, slope, curvature, lowest, cells)


def middles(cells: Interval) -> Array:
    return np.clip(cells.low / 2 + cells.high / 2, cells.low, cells.high)


def _split(table: Interval, dimension: int) -> tuple[Interval, Interval, Interval]:
    hessian = (end[:, 1 + dimension :].reshape(-1, dimension, dimension) for end in table)
    return table.pick((..., 0)), table.pick((..., slice(1, 1 + dimension))), Interval(*hessian)


def spectrum(hessian: Interval) -> tuple[Interval, Interval]:
    """The norm and the least eigenvalue of each symmetric matrix.

    Weyl's inequality around the middle matrix, with Gershgorin's discs where they are closer.
    """
    finite: Array = np.all(np.isfinite(hessian.magnitude), axis=(1, 2))
    middle = np.where(finite[:, None, None], middles(hessian), 0.0)
    scaled, exponents = moderated(middle)
    eigenvalues = np.ldexp(np.linalg.eigvalsh(scaled), exponents)
    size = np.abs(eigenvalues).max(axis=1)
    radius = np.maximum(hessian.high - middle, middle - hessian.low).sum(axis=2).max(axis=1)
    error = np.where(finite, radius + _EIGENVALUE_ERROR * (radius + size) + 1e-307, np.nan)

    own = np.eye(middle.shape[1], dtype=bool)
    diagonal = hessian.pick((slice(None), own))
    others = iv.total(iv.exactly(np.where(own, 0.0, hessian.magnitude))).high
    discs = iv.add(diagonal, Interval(-others, others))
    curvature = Interval(iv.absolute(diagonal).low.max(axis=1), discs.magnitude.max(axis=1))
    lowest = Interval(discs.low.min(axis=1), diagonal.high.min(axis=1))
    return (
        iv.intersect(curvature, Interval(size - error, size + error)),
        iv.intersect(lowest, Interval(eigenvalues[:, 0] - error, eigenvalues[:, 0] + error)),
    )
