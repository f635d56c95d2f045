"""How large the Hessian of Σ qᵢ exp(aᵢ·w) can be, for a gradient g of a given size.

Its trace is Σ cᵢ‖aᵢ‖² and g = Σ cᵢaᵢ, with cᵢ = qᵢ exp(aᵢ·w). A solver only proposes each vector
here, which is then checked with room for rounding.
"""

import math

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import logsumexp, softmax

from gensmooth.core.arrays import Array
from gensmooth.problems.data.geometry import powers_of_two, rounding_of
from gensmooth.problems.differences import EPS

Line = tuple[float, float]
"""(c₀, c₁) such that the trace is at most c₀ + c₁‖g‖ for every w."""
_ROUNDS, _ROWS_IN_A_ROUND = 50, 200


def trace_bound(A: Array, q: Array) -> Line | None:
    """A line above the trace, if one of three arguments finds it."""
    rows = A.any(axis=1)
    A, q = A[np.ix_(rows, A.any(axis=0))], q[rows]
    if not rows.any():
        return 0.0, 0.0
    if (v := dominating(A)) is not None:
        return 0.0, math.hypot(*v)
    signs = 1.0 * (A.min(axis=0) >= 0) - (A.max(axis=0) <= 0)
    return _by_signs(A, q, signs) if signs.any() else _around_zero(A, q)


def dominating(A: Array) -> Array | None:
    """A short v with aᵢ·v ≥ ‖aᵢ‖² in every row, so that the trace is at most v·g."""
    needed, rows = _squared_norms(A), A.any(axis=1)
    v, tight = np.zeros(A.shape[1]), np.empty(0, dtype=int)
    for _ in range(_ROUNDS):
        short = np.flatnonzero(rows & (A @ v < needed * (1 - 1e-9)))
        if not len(short):
            break
        tight = np.union1d(tight, short[np.argsort((A @ v - needed)[short])[:_ROWS_IN_A_ROUND]])
        try:
            v, binding = _shortest_solution(A[tight], needed[tight])
        except RuntimeError:  # The solver has run out of iterations.
            break
        if not (A[tight] @ v > 0).all():  # The rows lie in no half-space.
            break
        tight = tight[binding]
    products = (A @ v - rounding_of(A, v))[rows]
    return v * (needed[rows] / products).max() if (products > 0).all() else None


def _squared_norms(A: Array) -> Array:
    """Of the rows, with a floor in place of an underflow."""
    return np.maximum(np.einsum("ij,ij->i", A, A), 1e-300)


def _shortest_solution(G: Array, h: Array) -> tuple[Array, Array]:
    """Solve Gv ≥ h by Lawson and Hanson's least-distance programme. Also says which rows bind."""
    unit = powers_of_two(np.abs(G).max())
    E, last = np.vstack([G.T / unit, h / h.max()]), np.eye(G.shape[1] + 1)[-1]
    multipliers, _ = nnls(E, last, maxiter=100 * len(h))
    residual = E @ multipliers - last
    return -h.max() / unit * residual[:-1] / residual[-1], multipliers > 0


def _by_signs(A: Array, q: Array, signs: Array) -> Line | None:
    """Columns of one sign give a v with a·v ≥ 0, which bounds the rows that have a cell in them."""
    v, rows = signs / np.abs(A).max(axis=0), A[:, signs != 0].any(axis=1)
    if (rest := trace_bound(A[~rows], q[~rows])) is None:
        return None
    norms = _squared_norms(A[rows]) ** 0.5
    ratios = math.hypot(*v) * norms / (A[rows] @ v)
    return rest[0], float((ratios * norms).max() + rest[1] * (1 + ratios.max()))


def _around_zero(A: Array, q: Array) -> Line | None:
    """Rows that surround 0 have max aᵢ·w ≥ κ‖w‖, and then Jensen's inequality bounds Σ cᵢ.

    κ comes from weights on the rows whose mean is near 0, and from their second moment.
    """
    units = powers_of_two(np.abs(A).max(axis=0))
    B = A / units

    def spread(w: Array) -> tuple[float, Array]:
        return logsumexp(B @ w), softmax(B @ w) @ B

    balance = minimize(spread, np.zeros(B.shape[1]), jac=True, tol=1e-12).x
    weights, radius = softmax(B @ balance), _squared_norms(B).max() ** 0.5
    mean, moment = np.linalg.norm(weights @ B), np.linalg.eigvalsh(B.T * weights @ B)[0]
    kappa = (moment - radius * mean - 4 * sum(B.shape) * EPS * radius**2) / (radius + mean)
    if not kappa > 0:
        return None
    M, logarithm = _squared_norms(A).max(), math.log(q.sum()) - math.log(q.min())
    return M * math.e * q.sum(), M * (1 + logarithm) / (kappa * units.min())
