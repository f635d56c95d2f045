"""Multipliers for a programme, proposed by Clarabel and kept only if they prove a bound.

The solver maximises the objective plus a small *margin* times the sum of all the unknowns' sizes.
Its multipliers are then strictly feasible for the objective itself, in spite of its errors.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import clarabel
import numpy as np
from scipy import sparse

from gensmooth.attacking.proof.programme import Programme
from gensmooth.core.arrays import Array

_FLOOR = 3.0
"""No bound is sought under minus this many sizes, so even an empty box has optimal multipliers."""
_VIOLATION = 1e-7


class Solution(NamedTuple):
    """A proved upper bound, its multipliers, and the solver's maximiser, which is not checked."""

    upper: float
    multipliers: Array
    gram: Array
    quantities: Array
    violated: Array
    """The pairs whose rows were left out, and fail at the maximiser."""


class Solver:
    """A programme in units in which its unknowns and its rows are of size 1."""

    @np.errstate(all="ignore")
    def __init__(self, programme: Programme, lengths: Array, sizes: Array, is_used: Array) -> None:
        """Take the likely sizes of the basis and the quantities, and which rows to use."""
        self._programme, self._lengths, self._sizes = programme, lengths, sizes
        self._lower = np.tril_indices(len(lengths))
        self._stretch = np.where(np.equal(*self._lower), 1.0, math.sqrt(2))
        self._roots = self._packed(programme.roots.middle, programme.roots.middle)
        is_scalar = np.any(programme.linear != 0, axis=0)
        is_scalar[[0, *programme.squared]] = False
        self._scalars = np.flatnonzero(is_scalar)

        terms, rows = is_used[programme.owners], np.flatnonzero(is_used)
        matrix = self._unpacked(programme.linear[rows])
        products = self._packed(programme.left.middle[terms], programme.right.middle[terms])
        owners = np.searchsorted(rows, programme.owners[terms])
        places = owners, np.arange(len(owners))
        summing = sparse.csr_array((programme.weights[terms], places), (len(rows), len(owners)))
        matrix[:, -len(self._stretch) :] += summing @ products
        norms = abs(matrix[:, 1:]).max(axis=1)
        # A row with a far larger constant is idle, and one that is ≥ 0 by itself says nothing.
        is_plain = np.count_nonzero(matrix, axis=1) == np.count_nonzero(matrix > 0, axis=1)
        is_plain &= ~np.isin(rows, programme.owners)
        kept = np.isfinite(matrix).all(axis=1) & (matrix[:, 0] < 1e4 * norms) & (norms > 0)
        kept &= ~is_plain
        self._rows, self._norms = rows[kept], norms[kept]
        self._matrix = matrix[kept] / self._norms[:, None]
        self._matrix[abs(self._matrix) < 1e-15] = 0.0
        count, constants = len(self._rows), self._matrix[:, :1].T
        blocks = [-np.eye(count), -constants, self._matrix[:, 1:].T]
        self._constraints = sparse.csc_array(np.vstack(blocks))
        self.work = 0.0
        """An estimate of the arithmetic so far, in which 1 takes about a second."""
        self.solved = 0

    def _packed(self, left: Array, right: Array) -> Array:
        """Return the weights of the Gram matrix's triangle in each ⟨left, right⟩."""
        (i, j), left, right = self._lower, left * self._lengths, right * self._lengths
        return (left[:, i] * right[:, j] + left[:, j] * right[:, i]) * (self._stretch / 2)

    def _unpacked(self, linear: Array) -> Array:
        """Turn weights of the quantities into those of 1, the scalars and the Gram matrix."""
        scalars = linear[:, self._scalars] * self._sizes[self._scalars]
        return np.hstack([linear[:, :1], scalars, linear[:, self._programme.squared] @ self._roots])

    @np.errstate(all="ignore")
    def maximise(self, objective: Array, margins: Sequence[float]) -> Solution | None:
        """Bound a weighted sum of the quantities, with the first margin that gives a proof."""
        weights = self._unpacked(objective[None])[0, 1:]
        size = abs(weights).max()
        if not 0 < size < math.inf:
            return None
        trace = np.append(np.ones(len(self._scalars)), self._stretch == 1)
        for margin in margins:
            if not (answer := self._solve(weights / size + margin * trace)):
                return None
            scaled, unknowns = answer
            multipliers = np.zeros(len(self._programme.linear))
            multipliers[self._rows] = (
                np.where(scaled > 1e-4 * margin, scaled, 0) * size / self._norms
            )
            if (upper := self._programme.upper_bound(objective, multipliers)) < math.inf:
                return Solution(upper, multipliers, *self._maximiser(unknowns))
        return None

    def _solve(self, weights: Array) -> tuple[Array, Array] | None:
        """Return the multipliers and the maximiser, or None if the solver fails."""
        count, entries = len(self._rows), len(self._stretch)
        settings = clarabel.DefaultSettings()
        settings.verbose, settings.max_threads, settings.max_iter = False, 1, 60
        settings.chordal_decomposition_enable = False
        settings.direct_solve_method = "faer" if entries > 100 else "qdldl"
        cones = [
            clarabel.NonnegativeConeT(count + 1 + len(self._scalars)),
            clarabel.PSDTriangleConeT(len(self._lengths)),
        ]
        sides = np.concatenate([np.zeros(count), [_FLOOR], -weights])
        problem = sparse.csc_array((count, count)), self._matrix[:, 0], self._constraints, sides
        self.solved += 1
        self.work += 1e-3
        try:
            solution = clarabel.DefaultSolver(*problem, cones, settings).solve()
        except (KeyboardInterrupt, SystemExit, MemoryError):
            raise
        except BaseException:  # A panic in Rust is no Exception.
            return None
        self.work += solution.iterations * (7e-5 + 3.5e-8 * entries * (entries + count))
        multipliers, unknowns = np.array(solution.x), np.array(solution.z[count + 1 :])
        is_finite = np.isfinite(multipliers).all() and np.isfinite(unknowns).all()
        is_unbounded = "Infeasible" in str(solution.status)
        return (multipliers, unknowns) if is_finite and not is_unbounded else None

    def _maximiser(self, unknowns: Array) -> tuple[Array, Array, Array]:
        """Return the Gram matrix and the quantities in their own units, and the pairs that fail."""
        programme, scalars = self._programme, self._scalars
        gram, quantities = np.zeros((len(self._lengths),) * 2), np.zeros(len(self._sizes))
        triangle = unknowns[len(scalars) :]
        gram[self._lower] = gram[self._lower[::-1]] = triangle / self._stretch
        gram *= np.outer(self._lengths, self._lengths)
        quantities[0], quantities[programme.squared] = 1.0, self._roots @ triangle
        quantities[scalars] = unknowns[: len(scalars)] * self._sizes[scalars]
        products = programme.weights * np.sum(
            programme.left.middle @ gram * programme.right.middle, 1
        )
        values = programme.linear @ quantities
        values += np.bincount(programme.owners, products, len(values))
        fails = values < -_VIOLATION * (abs(programme.linear) @ self._sizes)
        fails[self._rows] = False
        return gram, quantities, np.unique(programme.pairs[fails & (programme.pairs >= 0)])
