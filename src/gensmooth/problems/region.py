"""Where something that is said of a function is known to hold."""

from dataclasses import dataclass

import numpy as np

from gensmooth.core.arrays import Array


@dataclass(frozen=True)
class Everywhere:
    """On the whole domain."""


@dataclass(frozen=True, eq=False)
class Box:
    sides: Array
    """One row (low, high) for each variable."""

    def widened(self, margin: float) -> "Box":
        return Box(self.sides + np.array([-margin, margin]))

    def holding(self, point: Array) -> "Box":
        """The least box around this one and the point."""
        low, high = self.sides.T
        return Box(np.column_stack([np.minimum(low, point), np.maximum(high, point)]))


@dataclass(frozen=True)
class Sampled:
    """At this many points, within `radius` of the start or of a descent from it."""

    points: int
    radius: float


Region = Everywhere | Box | Sampled
EVERYWHERE = Everywhere()


def contains(box: Array, points: Array) -> Array:
    return np.all((box[:, 0] <= points) & (points <= box[:, 1]), axis=-1)
