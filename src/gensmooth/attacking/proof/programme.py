"""A semidefinite programme, and the upper bound that any multipliers of its rows prove.

Its unknowns are some *basis* vectors, of any dimension, and some *quantities*, which are numbers
that are not negative. The first quantity is the number 1, and others are the squared norms of given
vectors. A *row* is a sum of inner products and quantities that is known not to be negative.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.proofs import intervals as iv
from gensmooth.proofs.intervals import Interval

_EPS = float(np.finfo(float).eps)
# Above any error of underflow. Its square is still a normal number, which keeps products fast.
_UNDERFLOW = 1e-150


@dataclass(frozen=True)
class Ball:
    """An array of numbers, each within `radius` of `middle`. Unlike intervals, balls suit BLAS."""

    middle: Array
    radius: Array

    @staticmethod
    def exactly(x: Array | float) -> Ball:
        """Return the balls that hold only these floats."""
        return Ball(np.asarray(x, float), np.zeros(np.shape(x)))

    @staticmethod
    def around(x: Interval) -> Ball:
        """Return balls that hold these intervals."""
        middle = iv.middles(x)
        return _rounded(middle, np.maximum(x.high - middle, middle - x.low), abs(middle))

    @staticmethod
    def joined(parts: Sequence[Ball]) -> Ball:
        """Join arrays along their first axis."""
        return Ball(*map(np.concatenate, zip(*((p.middle, p.radius) for p in parts), strict=True)))

    @property
    def ends(self) -> Interval:
        """Intervals that hold the balls."""
        return iv.outward(self.middle - self.radius, self.middle + self.radius)

    @property
    def T(self) -> Ball:
        """The transpose."""
        return Ball(self.middle.T, self.radius.T)

    def __getitem__(self, index: Any) -> Ball:
        return Ball(self.middle[index], self.radius[index])

    def __add__(self, other: Ball) -> Ball:
        total = self.middle + other.middle
        return _rounded(total, self.radius + other.radius, abs(total))

    def __sub__(self, other: Ball) -> Ball:
        return self + Ball(-other.middle, other.radius)

    def __mul__(self, other: Ball) -> Ball:
        product, size = self.middle * other.middle, abs(other.middle) + other.radius
        return _rounded(product, abs(self.middle) * other.radius + self.radius * size, abs(product))

    def __matmul__(self, other: Ball) -> Ball:
        a, b, terms = abs(self.middle), abs(other.middle), self.middle.shape[-1]
        radius = a @ other.radius + self.radius @ (b + other.radius)
        return _rounded(self.middle @ other.middle, radius, a @ b, terms)


def _rounded(middle: Array, radius: Array, size: Array, terms: int = 1) -> Ball:
    """Widen by the error of a sum of products, in any order, whose absolute values sum to size."""
    error = (terms + 4) * _EPS
    return Ball(middle, (radius + error * size) * (1 + error) + _UNDERFLOW)


def is_positive_definite(matrix: Ball) -> bool:
    """Return whether it is proved that each symmetric matrix in the ball is positive definite.

    Floats propose a factor F. Then the matrix less FFᵀ must have a dominant, positive diagonal.
    """
    diagonal = np.diag(matrix.middle)
    if not (np.isfinite(matrix.middle).all() and np.all(diagonal > 0)):
        return False
    scale = Ball.exactly(diagonal**-0.5)
    matrix = matrix * scale * scale[:, None]
    try:
        shift = np.linalg.eigvalsh(matrix.middle)[0] / 2 * np.eye(len(diagonal))
        factor = Ball.exactly(np.linalg.cholesky(matrix.middle - shift))
    except np.linalg.LinAlgError:
        return False
    rest = (matrix - factor @ factor.T).ends
    others = Ball.exactly(np.where(np.eye(len(diagonal)), 0.0, rest.magnitude))
    return bool(np.all(np.diag(rest.low) > (others @ Ball.exactly(diagonal**0)).ends.high))


Product = tuple[Array | float, Ball, Ball]
"""The term w⟨a, b⟩ of each of some rows. A vector is given by its coordinates in the basis."""


class Rows(NamedTuple):
    """Some rows: the weights of the quantities in each, and its inner products."""

    linear: Array
    products: Sequence[Product] = ()
    pairs: Array | None = None
    """For rows about two points, the number of that pair. A solver may leave such rows out."""


class Programme:
    """Rows that every run in a box meets."""

    def __init__(self, rows: Sequence[Rows], squares: dict[int, Ball], lengths: Array) -> None:
        """Take the vector whose squared norm each quantity in `squares` is."""
        self.linear = np.concatenate([part.linear for part in rows])
        self.pairs = np.concatenate(
            [np.full(len(part.linear), -1) if part.pairs is None else part.pairs for part in rows]
        )
        starts = np.cumsum([0] + [len(part.linear) for part in rows])
        terms = [
            (np.arange(start, start + len(part.linear)), np.full(len(part.linear), w), a, b)
            for start, part in zip(starts, rows, strict=False)
            for w, a, b in part.products
        ]
        owners, weights, left, right = zip(*terms, strict=True)
        self.owners, self.weights = np.concatenate(owners), np.concatenate(weights)
        """The row of each inner product, and its weight."""
        self.left, self.right = Ball.joined(left), Ball.joined(right)
        self.squared = np.array(list(squares))
        self.roots = Ball.joined([vector[None] for vector in squares.values()])
        self.lengths = lengths
        """An upper bound on the length of each basis vector."""

    @np.errstate(all="ignore")
    def upper_bound(self, objective: Array, multipliers: Array) -> float:
        """Return the bound on a weighted sum of the quantities that multipliers prove, or ∞.

        The objective is at most itself plus the weighted rows. That is at most its constant term,
        if its quadratic form is negative definite and no other quantity has a positive weight.
        """
        if not np.all(multipliers >= 0):
            return math.inf
        used = multipliers > 0
        linear = np.vstack([objective, self.linear[used]])
        total = Ball.exactly(np.append(1.0, multipliers[used])) @ Ball.exactly(linear)
        highest = total.ends.high
        highest = np.where(np.all(linear <= 0, axis=0), np.minimum(highest, 0.0), highest)

        terms = used[self.owners]
        weights = Ball.exactly(multipliers[self.owners[terms]]) * Ball.exactly(self.weights[terms])
        left = Ball.joined([self.left[terms], self.roots])
        right = Ball.joined([self.right[terms], self.roots])
        form = (left.T * Ball.joined([weights, total[self.squared]])) @ right
        highest[self.squared] = 0.0
        twice_negated = Ball(-form.middle, form.radius) - form.T
        is_proved = np.all(highest[1:] <= 0) and is_positive_definite(twice_negated)
        return float(highest[0]) if is_proved and highest[0] < math.inf else math.inf
