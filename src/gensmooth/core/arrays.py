"""Arrays of floats: their type, the allowance for rounding, and matrices that LAPACK can take."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
ROUNDING = 256 * float(np.finfo(float).eps)
"""lhs ≤ rhs passes if lhs − rhs ≤ ROUNDING · (|lhs| + |rhs| + the size of what cancels in them)."""


def moderated(matrices: Array) -> tuple[Array, Array]:
    """Divide each matrix by a power of 2 near its largest entry, and return the exponents too.

    Entries that are not finite, or under 1e-100 of that, become 0. LAPACK's eigenvalues can fail
    to converge on those, and on entries near overflow.
    """
    matrices = np.nan_to_num(matrices, posinf=0, neginf=0)
    _, exponents = np.frexp(np.abs(matrices).max(axis=(1, 2), initial=0.0))
    scaled = np.ldexp(matrices, -exponents[:, None, None])
    return np.where(np.abs(scaled) < 1e-100, 0.0, scaled), exponents[:, None]
