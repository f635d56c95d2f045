"""Each loss's ℓ on the whole space, from the data. Our paper's appendix has the proofs.

M is the largest ‖aᵢ‖². λ is the largest eigenvalue of AᵀA/n, and s² the least one above 0.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cached_property

import numpy as np
from scipy.linalg import qr, svd
from scipy.optimize import nnls

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.data.losses import Loss
from gensmooth.problems.data.objective import in_chunks

_MARGIN = 1e-9
"""Far above the rounding error of a constant, relative to it."""
_NO_RANK = 1e-12
"""A singular value under this share of the largest counts as 0."""
_QUARTIC_WORK = 2e10
_ROUNDS, _ROWS_IN_A_ROUND = 50, 200


class Geometry:
    def __init__(self, A: Array, noise: float) -> None:
        """What the `noise` in the rows could account for is no rank."""
        self.A, triangle = A, A[:0]
        for rows in in_chunks(A):
            triangle = qr(np.vstack([triangle, A[rows]]), mode="raw")[1]
        _, values, axes = svd(triangle / math.sqrt(len(A)), False, lapack_driver="gesvd")
        kept = values > max(_NO_RANK * values[0], min(2 * noise, 0.1))
        self.values, self.axes = values[kept], axes[kept]
        """The singular values of A/√n that are above 0, and a basis of its row space."""
        self.lam, self.s = values[0] ** 2, values[kept][-1] - _NO_RANK * values[0] / 10
        self.has_full_rank = len(self.values) == A.shape[1]

    @cached_property
    def squared_norms(self) -> Array:
        return np.einsum("ij,ij->i", self.A, self.A)

    @property
    def M(self) -> float:
        return float(self.squared_norms.max())

    def least_squares(self, y: Array) -> Array:
        return self.axes.T @ (self.axes @ (y @ self.A) / len(y) / self.values**2)


def proved_ell(loss: Loss, data: Geometry, y: Array, ridge: float) -> Ell:
    match loss.name:
        case "squared":
            return _rounded_up(data.lam + ridge)
        case "logistic":
            return _rounded_up(data.lam / 4 + ridge)
        case "gamma":
            return _rounded_up(data.M + ridge, data.M, 1.0)
        case "poisson":
            plain = _rounded_up(data.M * y.mean() + ridge, data.M, 1.0)
            return plain if ridge else _sharper_poisson(data, y, plain)
    return _lp(loss.p, data, y, ridge)


def proved_mu(loss: Loss, data: Geometry, ridge: float) -> float:
    """Only the squared loss has one. The intercept is orthogonal to the centred features."""
    if loss.name != "squared":
        return 0.0
    least = min(1.0, (data.s**2 if data.has_full_rank else 0.0) + ridge)
    skew = float(np.linalg.norm(data.A[:, 1:].mean(axis=0)))  # What rounding leaves of the means.
    return _four_digits(max(0.0, least * (1 - _MARGIN) - (2 * skew if ridge else 0)), ROUND_FLOOR)


def _sharper_poisson(data: Geometry, y: Array, plain: Ell) -> Ell:
    """Any v with aᵢ·v ≥ ‖aᵢ‖² for all i gives ℓ(u) = v·b + ‖v‖u, where b = mean(yᵢaᵢ)."""
    A, needed, b = data.A, data.squared_norms, y @ data.A / len(y)
    v, tight = np.zeros(A.shape[1]), np.empty(0, dtype=int)
    for _ in range(_ROUNDS):
        shortfall = needed - A @ v
        if shortfall.max() <= _MARGIN * data.M:
            break
        tight = np.union1d(tight, np.argsort(-shortfall)[:_ROWS_IN_A_ROUND])
        v, binding = _shortest_solution(A[tight], needed[tight])
        tight = tight[binding]
    # The intercept's 1 makes up for whatever the solver has left.
    v[0] += max(0.0, (needed - A @ v).max()) + _MARGIN * data.M
    sharper, u = _rounded_up(v @ b, math.hypot(*v), 1.0), 2 * np.linalg.norm(A.mean(axis=0) - b)
    return sharper if sharper(u) < plain(u) else plain


def _shortest_solution(G: Array, h: Array) -> tuple[Array, Array]:
    """Of Gv ≥ h, with the rows that bind: Lawson and Hanson's least-distance programme."""
    E, last = np.vstack([G.T, h / h.max()]), np.eye(G.shape[1] + 1)[-1]
    multipliers, _ = nnls(E, last, maxiter=100 * len(h))
    residual = E @ multipliers - last
    return -h.max() * residual[:-1] / residual[-1], multipliers > 0


def _lp(p: float, data: Geometry, y: Array, ridge: float) -> Ell:
    """m₀ is the p-mean of the residuals at any fit that the ridge term does not weigh."""
    fitted = y.mean() if ridge else data.A @ data.least_squares(y)
    residuals = np.abs(fitted - y) + 1e-12 * (np.abs(y).max() + np.abs(fitted))
    m0 = residuals.max() * np.mean((residuals / residuals.max()) ** p) ** (1 / p)
    K = data.M ** ((p - 2) / p) * data.lam ** (2 / p)
    if p == 4 and data.A.size * data.A.shape[1] ** 3 / 4 <= _QUARTIC_WORK:
        K = min(K, _quartic_constant(data.A))
    rho = (p - 2) / (p - 1)
    L0, Lrho = (p - 1) * K * (2 * m0) ** (p - 2), (p - 1) * K * (3 / data.s) ** rho
    return _rounded_up(max(L0 + ridge, 1e-300), Lrho, rho)


def _quartic_constant(A: Array) -> float:
    """K with mean((aᵢ·v)⁴) ≤ K²‖v‖⁴, from the Gram matrix of the aᵢaᵢᵀ."""
    i, j = np.triu_indices(A.shape[1])
    products = (A[rows, i] * A[rows, j] * np.where(i == j, 1, 2**0.5) for rows in in_chunks(A))
    return math.sqrt(np.linalg.eigvalsh(sum(P.T @ P for P in products) / len(A))[-1])


def _rounded_up(L0: float, Lrho: float = 0.0, rho: float = 0.0) -> Ell:
    """To four digits, which every processor agrees on."""
    L0, Lrho = (_four_digits(c * (1 + _MARGIN), ROUND_CEILING) for c in (L0, Lrho))
    return Ell(L0, Lrho, rho)


def _four_digits(x: float, rounding: str) -> float:
    return float(Context(4, rounding).create_decimal(float(x)))
