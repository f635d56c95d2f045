"""Boxes inside a formula's domain, and what f does at the boundary."""

from typing import NamedTuple

import numpy as np

from gensmooth.checking.facts import levels_off, round_up
from gensmooth.checking.formula.landscape import Landscape, shortened
from gensmooth.core.arrays import Array
from gensmooth.proofs.intervals import exactly

# A box reaches at most this many of the function's own lengths beyond the descent.
_WIDEST = 16


def default_boxes(land: Landscape, path: Array) -> list[Array]:
    """Boxes around the descent from the start, from wide to tight."""
    core = np.column_stack([path.min(axis=0), path.max(axis=0)])
    travel = float(np.linalg.norm(np.ptp(core, axis=1)))
    # The start's size and the number 1 are only hints: they change with a shift or a unit.
    most = max(_WIDEST * max(travel, land.length), 1e-12 * np.abs(core).max())
    size = np.maximum(np.ptp(core, axis=1), np.minimum(np.abs(land.f.x0) / 2, most))
    size = np.where(size > 0, size, size.max() or min(1.0, most))
    wide = max(travel, size.max(), min(1.0, most))
    pads = [np.full(len(size), wide), size, size / 4, size / 16]
    boxes = (_clipped(land, core, core + np.outer(pad, [-1, 1])) for pad in pads)
    return [box for box in boxes if np.all(np.ptp(box, axis=1) > 0) and land.piece.proves(box)]


def _clipped(land: Landscape, core: Array, target: Array) -> Array:
    """The target, with each face that would cross the boundary stopped short of it."""
    inside = land.piece.proves
    if inside(_short(target, core, 1)):
        return _short(target, core, 1)
    core = core if inside(core) else np.column_stack([land.f.x0] * 2)
    # All faces move at once to begin with, so that a box has a width however little work is left.
    pads = (target - core) / 8
    box = next((core + pads / 16**k for k in range(12) if inside(core + pads / 16**k)), core)
    for _ in range(100):
        moving = (np.abs(pads) > np.abs(box - core) / 50) & (np.abs(target - box) > np.abs(pads))
        for face in zip(*np.nonzero(moving), strict=True):
            trial = box.copy()
            trial[face] += pads[face]
            if land.piece.exhausted or not inside(trial):
                pads[face] /= 2
            else:
                box = trial
    return _short(box + (core - box) / 10, core, -1)


def _short(box: Array, core: Array, outwards: int) -> Array:
    """With as few digits as keep each face within a tenth of its distance from the core."""
    rounded = box.copy()
    for face in np.ndindex(box.shape):
        sign = outwards * (2 * face[1] - 1)
        ends = (sign * round_up(sign * box[face], digits) + 0.0 for digits in range(1, 18))
        slack = abs(box[face] - core[face]) / 10
        rounded[face] = next((end for end in ends if abs(end - box[face]) <= slack), box[face])
    return rounded


class Edge(NamedTuple):
    """A point at which one of the domain's conditions falls to 0."""

    point: Array
    is_final: bool
    """Whether a condition is negative just past it. Otherwise f may be defined there too."""


def open_boundary(land: Landscape, box: Array) -> Edge | None:
    """A point of the boundary at which f does not tend to +∞, if the rays find one."""
    x0 = land.f.x0
    rays = land.rng.standard_normal((64, len(box))) * np.ptp(box, axis=1)
    rays[::2] *= land.rng.integers(len(box), size=(32, 1)) == np.arange(len(box))
    edges = land.piece.towards(x0 + np.vstack([rays * scale for scale in (1, 30, 1000)]))
    # A walk can also end at its target or for lack of work, with every condition far from 0.
    edges = edges[np.any(land.margins(edges) < 1e-9 * land.margins(x0[None]), axis=1)]
    points = edges[:, None] + (x0 - edges)[:, None] * 10.0 ** -np.arange(1, 12)[:, None]
    flat = points.reshape(-1, len(box))
    margins, heights = land.piece.margins(exactly(flat)), land.heights(flat)
    # Nearer the edge than this, a value says more of rounding than of f.
    blur = (heights.high - heights.low) / (heights.magnitude + land.heights(x0[None]).magnitude)
    resolved = np.all(margins.low > 0.99 * margins.high, axis=1) & (blur < 1e-3)
    resolved &= np.abs(flat - np.repeat(edges, 11, axis=0)).max(axis=1) > 1e-13 * np.abs(flat).max(
        1
    )
    rows = zip(edges, heights.high.reshape(-1, 11), resolved.reshape(-1, 11), strict=True)
    for edge, values, usable in rows:
        if usable.sum() >= 3 and levels_off(*values[usable][-3:]):
            past = edge + np.outer([1e-9, 1e-6, 1e-3], edge - x0)
            is_final = bool(np.any(land.margins(past) < 0))
            return Edge(shortened(edge, 1e-7 * np.ptp(box, axis=1)), is_final)
    return None
