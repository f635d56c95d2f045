"""Each loss's ℓ on the whole space, from the data. Our paper's appendix has the proofs.

M is the largest ‖aᵢ‖². λ is the largest eigenvalue of AᵀA/n, and s² the least.
"""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import NamedTuple

import numpy as np

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.problems.data.exponentials import dominating, trace_bound
from gensmooth.problems.data.geometry import Geometry, rounding_of
from gensmooth.problems.data.losses import Loss
from gensmooth.problems.data.objective import in_chunks
from gensmooth.problems.differences import EPS

_MARGIN = 1e-9
"""Far above the rounding error of a constant, relative to it."""
_QUARTIC_WORK = 2e10


class Proved(NamedTuple):
    ell: Ell
    argument: str
    """The loss's name, or "no intercept" for the argument that Poisson and gamma then share."""


def proved_ell(loss: Loss, data: Geometry, y: Array) -> Proved | None:
    """The loss's ℓ. Only Poisson and gamma regression with no intercept may have none."""
    if loss.name in ("poisson", "gamma") and not data.has_intercept:
        ell = _without_an_intercept(loss, data, y)
        return None if ell is None else Proved(ell, "no intercept")
    match loss.name:
        case "squared":
            ell = _rounded_up(data.lam + data.ridge)
        case "logistic":
            ell = _rounded_up(data.lam / 4 + data.ridge)
        case "gamma":
            ell = _rounded_up(data.M + data.ridge, data.M, 1.0)
        case "poisson":
            ell = _poisson(data, y)
        case _:
            ell = _lp(loss.p, data, y)
    return Proved(ell, loss.name)


def proved_mu(loss: Loss, data: Geometry) -> float:
    """The μ of the squared loss, or of a ridge term that weighs every coefficient."""
    least = data.s**2 * (1 - _MARGIN) if loss.name == "squared" else 0.0
    return max(_four_digits(least, ROUND_FLOOR), float(data.ridges.min()))


def _poisson(data: Geometry, y: Array) -> Ell:
    """M on the intercept gives one line, and the shortest v that dominates the rows another."""
    plain = _rounded_up(data.M * y.mean() + data.ridge, data.M, 1.0)
    if data.ridge or (v := dominating(data.A)) is None:
        return plain
    u = 2 * np.linalg.norm((1 - y) @ data.A / len(y))
    return min(plain, _line_of(v, data, y), key=lambda ell: ell(u))


def _line_of(v: Array, data: Geometry, weights: Array) -> Ell:
    """ℓ(u) = v·b + ‖v‖u with b = mean(weightᵢ aᵢ), for a v with aᵢ·v ≥ ‖aᵢ‖² in every row."""
    products = data.A @ v + rounding_of(data.A, v)
    return _rounded_up(np.mean(weights * products), math.hypot(*v), 1.0)


def _without_an_intercept(loss: Loss, data: Geometry, y: Array) -> Ell | None:
    """The Hessian is mean(q eᵗ aaᵀ) with t = ±z, and ∇f bounds g = mean(q eᵗ a)."""
    A, ones = data.A, np.ones_like(y)
    q, weights = (ones, y) if loss.name == "poisson" else (y, ones)
    if not data.ridge and (v := dominating(A)) is not None:
        return _line_of(v, data, weights)
    if (line := trace_bound(A, q / len(y))) is None:
        return None
    b = np.abs(weights @ A) / len(y) + EPS * np.linalg.norm(weights) * data.sizes * len(y) ** 0.5
    beyond_u = math.hypot(*b) + math.sqrt(2 * data.ridge * q.mean() / math.e)
    return _rounded_up(line[0] + line[1] * beyond_u + data.ridge, line[1], 1.0)


def _lp(p: float, data: Geometry, y: Array) -> Ell:
    """m₀ is the p-mean of the residuals at any fit that the ridge term does not weigh."""
    w = np.zeros(data.A.shape[1]) if data.ridge else data.least_squares(y)
    if data.ridge and data.has_intercept:
        w[0] = y.mean()
    residuals = np.abs(data.A @ w - y) + rounding_of(data.A, w) + 1e-12 * np.abs(y).max()
    s = Geometry(data.A, data.triangle, data.has_intercept, 0.0).s if data.ridge else data.s
    m0 = residuals.max() * np.mean((residuals / residuals.max()) ** p) ** (1 / p)
    K = data.M ** ((p - 2) / p) * data.lam ** (2 / p)
    if p == 4 and data.A.size * data.A.shape[1] ** 3 / 4 <= _QUARTIC_WORK:
        unit = 2.0 ** round(math.log2(data.M) / 2)  # So that no fourth power overflows.
        K = min(K, unit**2 * _quartic_constant(data.A / unit))
    rho = (p - 2) / (p - 1)
    L0, Lrho = (p - 1) * K * (2 * m0) ** (p - 2), (p - 1) * K * np.divide(3, s) ** rho
    return _rounded_up(L0 + data.ridge, Lrho, rho)


def _quartic_constant(A: Array) -> float:
    """K with mean((aᵢ·v)⁴) ≤ K²‖v‖⁴, from the Gram matrix of the aᵢaᵢᵀ."""
    i, j = np.triu_indices(A.shape[1])
    products = (A[rows, i] * A[rows, j] * np.where(i == j, 1, 2**0.5) for rows in in_chunks(A))
    return math.sqrt(np.linalg.eigvalsh(sum(P.T @ P for P in products) / len(A))[-1])


def _rounded_up(L0: float, Lrho: float = 0.0, rho: float = 0.0) -> Ell:
    """To four digits, which every processor agrees on."""
    if not (L0 < 1e300 and Lrho < 1e300):
        raise InputError("the constants of ℓ overflow: rescale the columns")
    L0, Lrho = (_four_digits(c * (1 + _MARGIN), ROUND_CEILING) for c in (max(L0, 1e-300), Lrho))
    return Ell(L0, Lrho, rho)


def _four_digits(x: float, rounding: str) -> float:
    return float(Context(4, rounding).create_decimal(float(x)))
