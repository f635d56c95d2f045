"""Points at which to examine a formula: in a box, far beyond it, and on the floors of valleys."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gensmooth.checking.language.reading import Function
from gensmooth.core.arrays import Array, moderated
from gensmooth.core.problem import contains
from gensmooth.problems.differences import bending_length
from gensmooth.problems.formula import Formula
from gensmooth.proofs.enclosure import Enclosure
from gensmooth.proofs.intervals import Interval, exactly
from gensmooth.proofs.piece import Piece
from gensmooth.symbolic.stable import stable

SCALES = (1, 4, 16, 64)
DERIVATIVE_WORK = 120_000
"""Terms and factors in the gradient and the Hessian. A larger formula is not examined."""
_NO_PARAMETERS = np.empty(0)


class Cloud(NamedTuple):
    """The bounds err towards smoothness and convexity, so a point against either is a proof."""

    points: Array
    """Each is proved to lie in the start's piece of the domain."""
    gradient: Array
    """At least ‖∇f‖."""
    curvature: Array
    """At most ‖∇²f‖."""
    lowest: Array
    """At least the least eigenvalue of ∇²f."""

    def where(self, kept: Array) -> "Cloud":
        return Cloud(*(column[kept] for column in self))

    def inside(self, box: Array) -> "Cloud":
        return self.where(contains(box, self.points))

    def least_L0(self, Lrho: float, rho: float) -> float:
        """With which L₀ + L_ρ u^ρ covers these points."""
        return float(np.fmax.reduce(self.curvature - Lrho * self.gradient**rho, initial=0.0))


def scaled(box: Array, factor: float) -> Array:
    return box.mean(axis=1)[:, None] + np.outer(np.ptp(box, axis=1), [-factor / 2, factor / 2])


def simplest(point: Array, will_do: Callable[[Array], Array]) -> Array:
    """The point with the fewest decimals that will do, of its roundings. At worst, itself."""
    first = -math.floor(math.log10(np.abs(point).max() or 1)) - 2
    places = range(max(first, -300), first + 19)
    roundings = np.array([[round(float(x), k) + 0.0 for x in point] for k in places])
    return next(iter(roundings[will_do(roundings)]), point)


def shortened(point: Array, within: Array | float) -> Array:
    return simplest(point, lambda points: np.all(np.abs(points - point) <= within, axis=1))


class Landscape:
    def __init__(self, f: Function) -> None:
        self.f = f
        conditions = list(map(stable, f.domain))
        self.formula = Formula(f.stable, f.symbols, domain=conditions, work=DERIVATIVE_WORK)
        self.enclosure = Enclosure(self.formula)
        self.piece = Piece(conditions, f.symbols, f.x0)
        self.rng = np.random.default_rng(0)

    def affordable(self, wanted: int, work: float) -> int:
        """How often the Hessian may be evaluated, in `work` operations."""
        return int(np.clip(work / (self.enclosure.cost + self.piece.cost + 1), 1, wanted))

    @cached_property
    def length(self) -> float:
        """The function's own scale at the start."""
        return bending_length(lambda x: self.derivative(1, x[None])[0], self.f.x0)

    def derivative(self, order: int, points: Array) -> Array:
        """In floats, which may propose a point but never decide a fact."""
        return self.formula.derivatives(order, points, _NO_PARAMETERS)

    def heights(self, points: Array) -> Interval:
        return self.enclosure.values.at(points).pick((..., 0))

    def margins(self, points: Array) -> Array:
        """The values of the domain's conditions, in one row for each point."""
        return self.piece.margins(exactly(points)).high

    def remoteness(self, points: Array, box: Array) -> Array:
        """The factor by which the box must grow to reach each point, or to near the boundary."""
        away = (np.abs(points - box.mean(axis=1)) / np.ptp(box, axis=1) * 2).max(axis=1)
        nearness = self.margins(np.clip(points, *box.T)) / self.margins(points)
        return np.fmax(away, nearness.max(axis=1, initial=1.0))

    def scatter(self, box: Array, scales: Array | list[float], count: int) -> Array:
        """`count` points of the box at each scale. Those past the boundary are pulled in."""
        scale = np.repeat(np.asarray(scales, dtype=float), count)[:, None]
        offsets = np.clip(self.rng.uniform(-1.1, 1.1, (len(scale), len(box))), -1, 1)
        offsets[::2] *= scale[::2] ** -self.rng.integers(0, 2, offsets[::2].shape)
        points = box.mean(axis=1) + scale * offsets * np.ptp(box, axis=1) / 2
        points = np.where(scale == 1, np.clip(points, *box.T), points)
        edge = self.piece.towards(points)
        pulled = edge + (self.f.x0 - edge) * scale ** -self.rng.uniform(0, 1.5, scale.shape)
        inside = (scale == 1) | (edge == points).all(axis=1, keepdims=True)
        return np.where(inside, points, pulled)

    def eigen(self, points: Array) -> tuple[Array, Array, Array]:
        """The Hessian's eigenvalues and eigenvectors, and the gradient in their basis."""
        hessians, exponents = moderated(self.derivative(2, points))
        values, vectors = np.linalg.eigh(hessians)
        slopes = np.einsum("nij,ni->nj", vectors, self.derivative(1, points))
        return np.ldexp(values, exponents), vectors, slopes

    def into_valleys(self, points: Array) -> Array:
        """Newton's steps along the stiff directions, to a small gradient at a high curvature.

        That is where ℓ is tightest, and a random point is almost never there.
        """
        stiff = self.rng.integers(1, points.shape[1] + 1, (len(points), 1))
        stiff[::2], stops = np.maximum(1, stiff[::2] - 1), [points]
        for step in range(1, 17):
            values, vectors, slopes = self.eigen(points)
            rank = np.argsort(np.argsort(-np.abs(values)))
            steps = np.einsum("nij,nj->ni", vectors, np.where(rank < stiff, slopes / values, 0))
            # What a step leaves when it cancels is rounding, which differs between processors.
            points = np.where(abs(points - steps) < 1e-12 * abs(steps), 0.0, points - steps)
            if step in (1, 4, 16):
                stops.append(points)
        return np.vstack(stops)

    def cloud(self, boxes: list[Array], anchors: Array) -> Cloud:
        """In each box, at every scale of the first, and around the anchors, the lowest last."""
        count = max(32, self.affordable(256, 1e6))
        regions = [(boxes[0], list(SCALES)), *((box, [1]) for box in boxes[1:])]
        starts = np.vstack([self.scatter(box, np.array(k), count) for box, k in regions])
        nudges = self.rng.standard_normal((count, len(self.f.x0))) * np.ptp(boxes[-1], axis=1)
        near = anchors[self.rng.integers(len(anchors), size=count)]
        near += nudges * 10 ** self.rng.uniform(-4, -0.5, (count, 1))
        lines = np.linspace(self.f.x0, anchors, min(200, count))
        # A narrow well is concave on its rim, at a distance that is not known.
        rims = anchors[-1] + np.geomspace(1e-12, 1, count // 2)[:, None] * (self.f.x0 - anchors[-1])
        far = self.scatter(boxes[0], [1e3, 1e5, 1e7, 1e9], count // 8)
        points = np.vstack([anchors, *lines, rims, near, far, self.into_valleys(starts)])
        points = np.unique(points, axis=0)
        inside = np.any([contains(box, points) for box in boxes], axis=0)
        inside[~inside] = self.piece.contains(points[~inside])
        parts = []
        for part in np.array_split(points[inside], 1 + inside.sum() // 2048):
            bounds = self.enclosure.at(part)
            parts.append((part, bounds.gradient.high, bounds.curvature.low, bounds.lowest.high))
        cloud = Cloud(*map(np.concatenate, zip(*parts, strict=True)))
        return cloud.where(np.isfinite(cloud.gradient + cloud.curvature))
