"""The answers of the worst function, from the solver's maximiser. Nothing here is proved."""

from typing import NamedTuple

import numpy as np

from gensmooth.attacking.proof.boxes import GAP
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.attacking.proof.solver import Solution
from gensmooth.core.arrays import Array


class Witness(NamedTuple):
    """The worst answers of a single programme, with x* = 0 and f* = 0.

    There is a row for each point that the method or the measure needs, in the order of the run.
    The columns are in the order of their singular values, the largest first.
    """

    x0: Array
    x: Array
    gradient: Array
    value: Array


def witness_of(claim: Relaxation, solution: Solution) -> Witness | None:
    """Factor a Gram matrix into the answers. A convex class with no limit on R has no witness."""
    if claim.question.convex and not claim.has_minimiser:
        return None
    vectors = claim.runs.vectors(claim.first_box, claim.count, claim.has_minimiser)
    L, sizes = float(claim.ell(np.zeros(1))[0]), np.sqrt(abs(np.diag(solution.gram))) + 1e-150
    squares, directions = np.linalg.eigh(solution.gram / np.outer(sizes, sizes))
    basis = sizes[:, None] * directions * np.sqrt(np.maximum(squares, 0.0))
    x, g, values = vectors.x.middle @ basis, vectors.g.middle @ basis, solution.quantities[GAP::3]
    if not claim.has_minimiser:
        # The lowest place that a step of 1/ℓ is sure to reach can be made a minimiser.
        lowest = np.argmin(values - np.sum(g * g, axis=1) / (2 * L))
        x = x - (x[lowest] - g[lowest] / L)
    axes = np.linalg.svd(np.vstack([x, g / L]), full_matrices=False)[2].T
    x, g = x @ axes, g @ axes
    return Witness(x[0], x, g, values)
