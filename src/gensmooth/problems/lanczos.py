"""The extreme eigenvalues of a Hessian, from its products with vectors, by Lanczos's method.

This is the one estimator of ‖∇²f‖ for the probe, the experiment `curvature` and callables. Its
vectors are NumPy's or PyTorch's, and keep their own type and device. `xp` is their library.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from gensmooth.core.arrays import Array

Vector = Any
# Long vectors are taken in pieces. One sum over all of them loses digits in float32, and
# arithmetic on the whole would make another copy.
_PIECE = 2**18
# A start that is near some eigenvector looks settled at once, even if that is not the leading one.
_FEWEST_PRODUCTS = 4


class Spectrum(NamedTuple):
    """Estimates of some eigenvalues, with the largest in magnitude first, and their unit vectors.

    Each value lies between the least eigenvalue and the largest, and each vector points to the side
    of the start. There are none if a product was not finite.
    """

    values: Array
    vectors: Vector
    residual: Vector
    """The unit vector along (Hy − θy)/θ, for the leading value θ and its vector y."""
    products: int

    @property
    def norm(self) -> float:
        """The estimate of the spectral norm, which errs on the low side."""
        return abs(float(self.values[0])) if len(self.values) else math.nan


def lanczos(
    product: Callable[[Vector], Vector],
    start: Vector,
    *,
    tolerance: float,
    most_products: int,
    room: int,
    xp: ModuleType = np,
) -> Spectrum:
    """Estimate the extreme eigenvalues of a symmetric H, in the span of v, Hv, H²v, … from `start`.

    It stops once the leading estimate θ and its vector y have ‖Hy − θy‖ ≤ tolerance·|θ|. At most
    `room` vectors are kept. When that is full, it goes on from the leading ones (a thick restart).
    """
    room = min(room, len(start))
    basis = xp.empty((room, len(start)), dtype=start.dtype, device=start.device)
    projected = np.zeros((room, room))  # The lower triangle of H in that basis.
    origin = np.eye(room)[0]  # The start, in that basis.
    v, size, k = start, length(start), 0
    del start  # Each name that is dropped here frees a vector as long as the parameters.
    for products in range(1, most_products + 1):
        basis[k] = v
        basis[k] /= size
        del v
        v = product(basis[k])
        before, k = length(v), k + 1
        if not math.isfinite(before):
            return Spectrum(np.empty(0), basis[:0], v, products)
        projected[k - 1, :k] = _orthogonalise(v, basis[:k])
        _orthogonalise(v, basis[:k])  # Once leaves it orthogonal only up to rounding.
        size = length(v)
        must_stop = size <= 1e-6 * before or k == len(v) or products == most_products
        may_stop = tolerance > 0 and products >= _FEWEST_PRODUCTS
        if not (must_stop or may_stop or k == room):
            continue
        values, rotation = _eigenpairs(projected[:k, :k], origin[:k])
        if must_stop or (may_stop and size * abs(rotation[0, -1]) <= tolerance * abs(values[0])):
            break
        if k == room:
            k = room - max(1, room // 3)
            _combine(basis, rotation[:k], xp)
            projected[:k, :k] = np.diag(values[:k])
            origin = np.pad(rotation[:k] @ origin, (0, room - k))
    _combine(basis, rotation, xp)
    v /= math.copysign(size or 1.0, rotation[0, -1] * values[0])
    return Spectrum(values, basis[:k], v, products)


def _eigenpairs(lower: Array, origin: Array) -> tuple[Array, Array]:
    """Return the eigenvalues by falling magnitude, and as rows their vectors on `origin`'s side."""
    values, columns = np.linalg.eigh(lower, UPLO="L")
    order = np.argsort(-abs(values), kind="stable")
    return values[order], (columns * np.copysign(1.0, origin @ columns)).T[order]


def length(v: Vector) -> float:
    """Return the Euclidean norm of a vector of either library."""
    return math.hypot(*[_length(v[piece]) for piece in _pieces(len(v))])


@np.errstate(over="ignore")
def _length(v: Vector) -> float:
    if 1e-20 < (square := float(v @ v)) < math.inf:
        return math.sqrt(square)
    largest = float(abs(v).max())  # The squares may have overflowed, or underflowed.
    return largest * _length(v / largest) if 0 < largest < math.inf else largest


def _pieces(count: int) -> list[slice]:
    return [slice(first, first + _PIECE) for first in range(0, count, _PIECE)]


def _orthogonalise(v: Vector, rows: Vector) -> list[float]:
    """Take from v its parts along these orthonormal rows, and return their sizes."""
    parts: Vector = sum(rows[:, piece] @ v[piece] for piece in _pieces(len(v)))
    for piece in _pieces(len(v)):
        v[piece] -= parts @ rows[:, piece]
    return parts.tolist()


def _combine(basis: Vector, weights: Array, xp: ModuleType) -> None:
    """Overwrite the first rows of the basis with the combinations that the weights give."""
    count, used = weights.shape
    matrix = xp.asarray(weights.copy(), dtype=basis.dtype, device=basis.device)
    for piece in _pieces(basis.shape[1]):
        basis[:count, piece] = matrix @ basis[:used, piece]
