"""Where a formula is examined: along descents, in boxes around them, and at samples.

Floats choose these points and boxes, and only that they lie in the domain is proved. A valley is
where the gradient is small though the curvature is high. An ℓ is tightest there, and a random point
is almost never there. A blur is the width of an enclosure at a point, and so its rounding error.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import sympy as sp

from gensmooth.checking.facts import round_up
from gensmooth.core.arrays import Array, moderated
from gensmooth.core.problem import contains
from gensmooth.proofs.function import Function
from gensmooth.proofs.intervals import norm
from gensmooth.symbolic.functions import MaxOrMin
from gensmooth.symbolic.graph import at_point, parts

SCALES = (1, 4, 16, 64)
"""Samples are drawn in the widest box, enlarged by each of these factors."""
LARGEST = 1e150
"""The squares of larger numbers come near to overflow."""
# A lowest point more remote than this is taken as a sign that there is none.
OUT_OF_SIGHT = 1e10
# A descent stops short of a flat minimum, so distances within this fraction count as the same.
SAME_DISTANCE = 1e-3
# Under this, a number may be all that underflow has left of it.
_UNDERFLOW = 1e-290
# A box reaches at most this many of the function's own lengths beyond the descent.
_WIDEST = 16


class Samples(NamedTuple):
    """Points, with proved bounds at each.

    The bounds err towards smoothness and convexity, so a point against either is a proof.
    """

    points: Array
    """Each is proved to lie in the start's piece of the domain."""
    gradient: Array
    """At least ‖∇f‖."""
    curvature: Array
    """At most ‖∇²f‖."""
    lowest: Array
    """At least the least eigenvalue of ∇²f."""

    def where(self, kept: Array) -> "Samples":
        """Return the samples for which `kept` is true."""
        return Samples(*(column[kept] for column in self))

    def inside(self, box: Array) -> "Samples":
        """Return the samples in a box."""
        return self.where(contains(box, self.points))

    def least_L0(self, Lrho: float, rho: float) -> float:
        """Return the least L₀ with which L₀ + L_ρu^ρ lies above these samples."""
        return float(np.fmax.reduce(self.curvature - Lrho * self.gradient**rho, initial=0.0))


def path_from(f: Function, start: Array) -> Array:
    """Return one descent to its end, which is rounded to a simple point if that is as good."""
    path = descend(f, start[None], 1000, 2e6)[:, 0]
    path = path[f.piece.allows(path)]
    end = path[-1:]
    value, slope = f.values(end).high, _gradient_norm(f, end)
    # Another minimiser may be simpler, but it would change R, and with it every bound.
    reach = SAME_DISTANCE * distance_from_x0(f, end) if is_stationary(f, end) else np.inf

    def as_good(points: Array) -> Array:
        no_higher = f.values(points).high <= value + 1e-15 * np.abs(value)
        no_steeper = (_gradient_norm(f, points) <= slope) | _is_flat(f, points)
        is_near = np.hypot.reduce(points - end, axis=1, initial=0.0) <= reach
        return no_higher & no_steeper & is_near

    return np.vstack([path, f.piece.simplest(end[0], as_good)])


def descend(f: Function, x: Array, iterations: int, work: float) -> Array:
    """Return the paths of damped Newton steps from each point, which at first follow the gradient.

    It takes as many of the `iterations` as `work` allows. No step crosses a pole, so a path stays
    in its piece of the domain, but for rounding at an edge.
    """
    sizes, f_old, g = np.abs(x) + 1e-3, f.derivative(0, x), _gradient_norm(f, x)
    values, vectors, slopes = in_eigenbasis(f.derivative(2, x), f.derivative(1, x))
    reach = np.minimum(np.linalg.norm(sizes + 1, axis=1), 16 * f.length)
    damping = 4 * np.abs(values).max(axis=1) + g / reach
    noise, path = 1e-14 * abs(f.derivative(0, f.x0[None])), [x]
    for _ in range(affordable(f, iterations, work)):
        step = np.einsum("nij,nj->ni", vectors, slopes / (np.abs(values) + damping[:, None]))
        if not np.any((np.abs(step) > 1e-16 * sizes).any(axis=1) & (g > 1e-200)):
            break
        f_new, g_new = f.derivative(0, x - step), _gradient_norm(f, x - step)
        # Near a minimiser f is flat to rounding, and only the gradient shows progress.
        better = (f_new < f_old) | ((f_new <= f_old + noise + 1e-14 * np.abs(f_old)) & (g_new < g))
        better &= f.piece.crosses_no_pole(x, x - step)
        x = np.where(better[:, None], x - step, x)
        f_old, g = np.where(better, f_new, f_old), np.where(better, g_new, g)
        damping = np.maximum(damping * np.where(better, 0.5, 4), 1e-300)
        values, vectors, slopes = in_eigenbasis(f.derivative(2, x), f.derivative(1, x))
        path.append(x)
    return np.array(path)


def is_stationary(f: Function, points: Array) -> Array:
    """Return whether Newton's step is negligible, and not because rounding hides a slope."""
    values, vectors, slopes = in_eigenbasis(f.derivative(2, points), f.derivative(1, points))
    gradient = f.gradients(points)
    blur = np.linalg.norm(gradient.high - gradient.low, axis=1, keepdims=True)
    # Next to a pole an enclosure is wide too, but it does not reach 0.
    steepest = np.abs(slopes) == np.abs(slopes).max(axis=1, keepdims=True)
    resolved = (np.abs(slopes) > 16 * blur) | (steepest & ~_is_flat(f, points)[:, None])
    # Newton's step, in the directions whose slope is more than rounding.
    steps = np.einsum("nij,nj->ni", vectors, np.where(resolved, slopes / values, 0))
    inside = np.all([f.piece.joins(points, points + k * steps) for k in (-10, 10)], axis=0)
    way, size = points - f.x0, np.linalg.norm(points, axis=1)
    scale = np.maximum(np.linalg.norm(way, axis=1), np.minimum(f.length, 1 + size))
    small = np.linalg.norm(steps, axis=1) <= 1e-5 * scale + 1e-14 * size

    # A slope can be hidden in three ways: by underflow, by cancellation, or by a large blur.
    largest = gradient.magnitude.max(axis=1)
    underflows = (largest > 0) & (np.maximum(largest, np.abs(values).max(axis=1)) < _UNDERFLOW)
    further = points + np.where(way == 0, 0.1 * scale[:, None], way / 2)
    cancels = _is_flat(f, further) & (blur[:, 0] > 0) & (largest > _UNDERFLOW)
    # Next to the 0/0 of sin(x)/x, the rounding error is as large as the slopes elsewhere.
    # It is taken a hair to one side, since on the switch of an abs it covers both branches.
    aside = f.gradients(points + 1e-15 * (size + scale)[:, None])
    around = (points - way, further, points + scale[:, None] / 10)
    elsewhere = np.fmax.reduce([norm(f.gradients(x)).high for x in around])
    swamped = np.linalg.norm(aside.high - aside.low, axis=1) > 1e-3 * elsewhere + _UNDERFLOW
    doubtful = underflows | cancels | swamped
    doubtful[doubtful] = ~_is_on_a_plateau(f, points[doubtful])
    return np.isfinite(slopes + blur).all(axis=1) & inside & small & ~doubtful


def _is_flat(f: Function, points: Array) -> Array:
    """Return whether the gradient may be 0, for all that its enclosure tells."""
    low, high = f.gradients(points)
    return np.all((low <= 0) & (high >= 0), axis=1)


def _is_on_a_plateau(f: Function, points: Array) -> Array:
    """Return whether the gradient is exactly 0, as an abs, max or min can make it on a region."""
    flat, partials = np.zeros(len(points), dtype=bool), f.formula.partials
    if any(isinstance(e, MaxOrMin | sp.Abs) for e in parts(partials)):
        moderate = np.abs(points).max(axis=1) < OUT_OF_SIGHT
        for k in np.flatnonzero(moderate & _is_flat(f, points))[: affordable(f, 32, 2e3)]:
            exact = list(map(sp.Rational, points[k]))
            flat[k] = all(at_point(slope, f.symbols, exact) == 0 for slope in partials)
    return flat


def choose_boxes(f: Function, path: Array, minimisers: list[Array]) -> list[Array]:
    """Choose boxes in the domain, from wide to tight, around a descent and the `minimisers`."""
    if not is_stationary(f, path[-1:]):
        # The descent runs off, so the box takes only its first stretch.
        near = np.abs(path - f.x0).max(axis=1) <= 10 * min(1 + np.abs(f.x0).max(), 4 * f.length)
        well_inside = (f.piece.margins(path) >= f.piece.margins(f.x0[None]) / 100).all(axis=1)
        path = path[np.logical_and.accumulate(near & well_inside)]
    stationary = [x for x in minimisers if is_stationary(f, x[None])]
    boxes = _boxes_around(f, np.vstack([path, *stationary]))
    # The wide box has one width for all variables, which is too much for a small one.
    if boxes[1:] and not np.all(abs(f.derivative(2, scatter(f, boxes[0], [1], 64))) < LARGEST):
        return boxes[1:]
    return boxes


def _boxes_around(f: Function, points: Array) -> list[Array]:
    """Return the boxes around these points that are proved to lie in the domain, widest first."""
    # The core is the least box that holds the points. It is padded by four different amounts.
    core = np.column_stack([points.min(axis=0), points.max(axis=0)])
    travel = float(np.linalg.norm(np.ptp(core, axis=1)))
    # The start's size and the number 1 are only hints: they change with a shift or a unit.
    most = max(_WIDEST * max(travel, f.length), 1e-12 * np.abs(core).max())
    size = np.maximum(np.ptp(core, axis=1), np.minimum(np.abs(f.x0) / 2, most))
    size = np.where(size > 0, size, size.max() or min(1.0, most))
    wide = max(travel, size.max(), min(1.0, most))
    pads = [np.full(len(size), wide), size, size / 4, size / 16]
    boxes = (_clipped(f, core, core + np.outer(pad, [-1, 1])) for pad in pads)
    return [box for box in boxes if np.all(np.ptp(box, axis=1) > 0) and f.piece.proves(box)]


def _clipped(f: Function, core: Array, target: Array) -> Array:
    """Grow the core box towards the target, and stop each face short of the domain's boundary."""
    inside = f.piece.proves
    if inside(whole := _rounded_box(target, core, outwards=1)):
        return whole
    core = core if inside(core) else np.column_stack([f.x0] * 2)
    # All faces move at once to begin with, so that a box has a width however little work is left.
    pads = (target - core) / 8
    box = next((core + pads / 16**k for k in range(12) if inside(core + pads / 16**k)), core)
    for _ in range(100):
        moving = (np.abs(pads) > np.abs(box - core) / 50) & (np.abs(target - box) > np.abs(pads))
        for face in zip(*np.nonzero(moving), strict=True):
            trial = box.copy()
            trial[face] += pads[face]
            if f.piece.exhausted or not inside(trial):
                pads[face] /= 2
            else:
                box = trial
    return _rounded_box(box + (core - box) / 10, core, outwards=-1)


def _rounded_box(box: Array, core: Array, outwards: int) -> Array:
    """Round each face to as few digits as keep it within a tenth of its distance from the core."""
    rounded = box.copy()
    for face in np.ndindex(box.shape):
        sign = outwards * (2 * face[1] - 1)
        ends = (sign * round_up(sign * box[face], digits) + 0.0 for digits in range(1, 18))
        slack = abs(box[face] - core[face]) / 10
        rounded[face] = next((end for end in ends if abs(end - box[face]) <= slack), box[face])
    return rounded


def draw_samples(f: Function, boxes: list[Array], anchors: Array) -> Samples:
    """Draw samples in each box, at every scale of the first, in valleys and around the anchors.

    The last anchor is the lowest.
    """
    count = max(32, affordable(f, 256, 1e6))
    regions = [(boxes[0], SCALES), *((box, SCALES[:1]) for box in boxes[1:])]
    starts = np.vstack([scatter(f, box, k, count) for box, k in regions])
    nudges = f.rng.standard_normal((count, len(f.x0))) * np.ptp(boxes[-1], axis=1)
    near = anchors[f.rng.integers(len(anchors), size=count)]
    near += nudges * 10 ** f.rng.uniform(-4, -0.5, (count, 1))
    lines = np.linspace(f.x0, anchors, min(200, count))
    # A narrow well is concave on its rim, at a distance that is not known.
    rims = anchors[-1] + np.geomspace(1e-12, 1, count // 2)[:, None] * (f.x0 - anchors[-1])
    far = scatter(f, boxes[0], [1e3, 1e5, 1e7, 1e9], count // 8)
    points = np.vstack([anchors, *lines, rims, near, far, _into_valleys(f, starts)])
    points = np.unique(points, axis=0)
    inside = np.any([contains(box, points) for box in boxes], axis=0)
    inside[~inside] = f.piece.contains(points[~inside])
    batches = []
    for part in np.array_split(points[inside], 1 + inside.sum() // 2048):
        bounds = f.enclosure.at(part)
        batches.append((part, bounds.gradient.high, bounds.curvature.low, bounds.lowest.high))
    samples = Samples(*map(np.concatenate, zip(*batches, strict=True)))
    return samples.where(np.isfinite(samples.gradient + samples.curvature))


def scatter(f: Function, box: Array, scales: Sequence[float], count: int) -> Array:
    """Draw `count` points of the box at each scale. Those past the boundary are pulled in."""
    scale = np.repeat(np.asarray(scales, dtype=float), count)[:, None]
    offsets = np.clip(f.rng.uniform(-1.1, 1.1, (len(scale), len(box))), -1, 1)
    # In every other point, about half of the coordinates stay within the box itself.
    offsets[::2] *= scale[::2] ** -f.rng.integers(0, 2, offsets[::2].shape)
    points = box.mean(axis=1) + scale * offsets * np.ptp(box, axis=1) / 2
    points = np.where(scale == 1, np.clip(points, *box.T), points)
    edge = f.piece.towards(points)
    pulled = edge + (f.x0 - edge) * scale ** -f.rng.uniform(0, 1.5, scale.shape)
    inside = (scale == 1) | (edge == points).all(axis=1, keepdims=True)
    return np.where(inside, points, pulled)


def _into_valleys(f: Function, points: Array) -> Array:
    """Return the points, and where Newton's steps along their most curved directions take them."""
    # For each point, the number of those directions.
    stiff = f.rng.integers(1, points.shape[1] + 1, (len(points), 1))
    stiff[::2], stops = np.maximum(1, stiff[::2] - 1), [points]
    for step in range(1, 17):
        values, vectors, slopes = in_eigenbasis(f.derivative(2, points), f.derivative(1, points))
        rank = np.argsort(np.argsort(-np.abs(values)))
        steps = np.einsum("nij,nj->ni", vectors, np.where(rank < stiff, slopes / values, 0))
        # What a step leaves when it cancels is rounding, which differs between processors.
        points = np.where(abs(points - steps) < 1e-12 * abs(steps), 0.0, points - steps)
        if step in (1, 4, 16):
            stops.append(points)
    return np.vstack(stops)


def remoteness(f: Function, points: Array, box: Array) -> Array:
    """Return the factor by which the box must grow to reach each point, or to near the boundary."""
    away = (np.abs(points - box.mean(axis=1)) / np.ptp(box, axis=1) * 2).max(axis=1)
    nearness = f.piece.margins(np.clip(points, *box.T)) / f.piece.margins(points)
    return np.fmax(away, nearness.max(axis=1, initial=1.0))


def affordable(f: Function, wanted: int, work: float) -> int:
    """Return how often, from 1 to `wanted`, the Hessian may be evaluated in `work` operations."""
    return int(np.clip(work / (f.enclosure.cost + f.piece.cost + 1), 1, wanted))


def in_eigenbasis(hessians: Array, gradients: Array) -> tuple[Array, Array, Array]:
    """Return each Hessian's eigenvalues and eigenvectors, and each gradient in their basis."""
    hessians, exponents = moderated(hessians)
    values, vectors = np.linalg.eigh(hessians)
    return np.ldexp(values, exponents), vectors, np.einsum("nij,ni->nj", vectors, gradients)


def distance_from_x0(f: Function, points: Array) -> Array:
    """Return ‖x − x₀‖ for each point."""
    return np.hypot.reduce(points - f.x0, axis=1, initial=0.0)


def _gradient_norm(f: Function, points: Array) -> Array:
    return np.hypot.reduce(f.derivative(1, points), axis=1, initial=0.0)
