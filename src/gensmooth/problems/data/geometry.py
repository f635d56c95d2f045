"""What the proofs of ℓ and the solver need of the matrix A, whose n rows are the a.

First come its rank, norms and singular values. Then come bounds on the Hessian of Σ qᵢ exp(aᵢ·w):
with cᵢ = qᵢ exp(aᵢ·w), its trace is Σ cᵢ‖aᵢ‖² and the gradient is g = Σ cᵢaᵢ. A solver only
proposes the vectors in those bounds, which are then checked with room for rounding.
"""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular, svd
from scipy.optimize import minimize, nnls
from scipy.special import logsumexp, softmax

from gensmooth.core.arrays import Array
from gensmooth.problems.differences import EPS

TraceBound = tuple[float, float]
"""(c₀, c₁) such that the trace is at most c₀ + c₁‖g‖ for every w."""
_ROWS_AT_ONCE = 8192
_RANK_PRECISION = 1e-11
"""Columns that cancel to this fraction of their size are dependent, however exact their numbers."""
_ROUNDS, _ROWS_IN_A_ROUND = 50, 200
"""The budget of the search for a dominating vector."""


def in_chunks(A: Array) -> list[slice]:
    """Split the rows into slices, so that a product need not copy them all."""
    return [slice(k, k + _ROWS_AT_ONCE) for k in range(0, len(A), _ROWS_AT_ONCE)]


def rounding_error(A: Array, w: Array) -> Array:
    """Bound the rounding error of each entry of Aw."""
    return len(w) * EPS * np.concatenate([np.abs(A[rows]) @ np.abs(w) for rows in in_chunks(A)])


def triangular_factor(A: Array) -> Array:
    """Return the small triangular matrix R with RᵀR = AᵀA/n."""
    triangle = A[:0]
    for rows in in_chunks(A):
        triangle = qr(np.vstack([triangle, A[rows]]), mode="raw")[1]
    return triangle / math.sqrt(len(A))


def independent_columns(
    R: Array, noise: Sequence[float] | float = 0.0, precision: float = _RANK_PRECISION
) -> list[int]:
    """Return the columns that those before them do not determine to within rounding.

    `noise` is each column's relative error. It counts only where that column takes part.
    """
    sizes, kept = np.linalg.norm(R, axis=0), list[int]()
    errors = sizes * (precision + np.asarray(noise))
    Q, T = np.zeros((len(R), R.shape[1])), np.zeros((R.shape[1], R.shape[1]))
    for j, column in enumerate(R.T):
        k, rest = len(kept), column
        for _ in range(2):  # Gram and Schmidt's second pass removes what rounding leaves.
            rest = rest - Q @ (rest @ Q)
        T[:k, k], T[k, k] = column @ Q[:, :k], np.linalg.norm(rest)
        weights = solve_triangular(T[:k, :k], T[:k, k])
        if T[k, k] > errors[j] + np.abs(weights) @ errors[kept]:
            Q[:, k] = rest / T[k, k]
            kept.append(j)
    return kept


def _powers_of_two(sizes: Array) -> Array:
    """Return the power of two nearest to each size. To divide by one makes no rounding error."""
    return 2.0 ** np.round(np.log2(sizes))


class Geometry:
    """The matrix A and a ridge term, with the eigenvalues of H = AᵀA/n + diag(ridges)."""

    def __init__(self, A: Array, triangle: Array, has_intercept: bool, ridge: float) -> None:
        self.A, self.triangle, self.has_intercept, self.ridge = A, triangle, has_intercept, ridge
        self.ridges = ridge * (np.arange(A.shape[1]) >= has_intercept)
        """The ridge term's weight on each coefficient, which is 0 for an intercept."""
        self.sizes = np.linalg.norm(triangle, axis=0)
        """The root mean square of each column."""
        self.lam = np.linalg.norm(triangle, 2) ** 2
        """λ, the largest eigenvalue of AᵀA/n."""
        R = np.vstack([triangle, np.diag(self.ridges**0.5)]) if ridge else triangle
        self.independent = kept = independent_columns(R)
        self.has_full_rank = len(kept) == A.shape[1]
        # Columns of like size, so that a large one does not drown the others.
        units = _powers_of_two(np.linalg.norm(R[:, kept], axis=0))
        _, self.singular_values, axes = svd(R[:, kept] / units, False, lapack_driver="gesvd")
        self.axes = np.zeros((len(kept), A.shape[1]))
        """A basis of the row space, in which H is diagonal, with the singular values squared."""
        self.axes[:, kept] = axes / units
        if not self.has_full_rank:
            W = self.axes.T / self.singular_values
            null = np.delete(np.eye(A.shape[1]) - W @ ((R @ W).T @ R), kept, axis=1)
            self.axes -= (null @ np.linalg.lstsq(null, self.axes.T)[0]).T

    @cached_property
    def M(self) -> float:
        """The largest squared norm of a row."""
        return float(np.einsum("ij,ij->i", self.A, self.A).max())

    @cached_property
    def s(self) -> float:
        """A lower bound on the root of H's least eigenvalue, which allows for every rounding.

        For any square W it is at least the root of that of WᵀHW, over ‖W‖. Ours makes WᵀHW near I.
        """
        if not self.has_full_rank:
            return 0.0
        (n, d), W = self.A.shape, self.axes.T / self.singular_values
        parts = (self.A[rows] @ W for rows in in_chunks(self.A))
        gram = sum(B.T @ B for B in parts) / n + W.T * self.ridges @ W
        least = np.linalg.eigvalsh(gram)[0] - (n + d) * EPS * np.trace(gram)
        root = math.sqrt(max(least, 0)) - d * EPS * np.linalg.norm(self.sizes @ np.abs(W))
        return max(float(root / np.linalg.norm(W, 2)), 0.0)

    def is_exactly_dependent(self, j: int) -> bool:
        """Return whether the independent columns provably give column j, with no rounding."""
        if len(self.independent) == len(self.A) and not self.ridge:
            return True
        R = self.triangle
        weights = np.linalg.lstsq(R[:, self.independent], R[:, j])[0].round()
        terms = self.A[:, np.compress(weights != 0, self.independent)] * weights[weights != 0]
        are_whole = not (terms % 1).any() and np.abs(terms).sum(axis=1).max() < 2**53
        is_exact = are_whole or np.abs(weights).sum() == 1
        return bool(is_exact and (terms.sum(axis=1) == self.A[:, j]).all())

    def least_squares(self, y: Array) -> Array:
        """Return the shortest w that solves Hw = Aᵀy/n."""
        return self.axes.T @ (self.axes @ (y @ self.A) / len(y) / self.singular_values**2)


def trace_bound(A: Array, q: Array) -> TraceBound | None:
    """Bound the trace by a line in ‖g‖, or return None if none of three arguments applies."""
    rows = A.any(axis=1)
    A, q = A[np.ix_(rows, A.any(axis=0))], q[rows]
    if not rows.any():
        return 0.0, 0.0
    if (v := dominating_vector(A)) is not None:
        return 0.0, math.hypot(*v)
    signs = 1.0 * (A.min(axis=0) >= 0) - (A.max(axis=0) <= 0)
    return _trace_bound_by_signs(A, q, signs) if signs.any() else _trace_bound_around_zero(A, q)


def dominating_vector(A: Array) -> Array | None:
    """Find a short v with a·v ≥ ‖a‖² in every row, so that the trace is at most v·g.

    Each round adds the rows that fall shortest to a small quadratic programme.
    """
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
    products = (A @ v - rounding_error(A, v))[rows]
    return v * (needed[rows] / products).max() if (products > 0).all() else None


def _squared_norms(A: Array) -> Array:
    """Return ‖a‖² for each row, with a tiny number in place of an underflow."""
    return np.maximum(np.einsum("ij,ij->i", A, A), 1e-300)


def _shortest_solution(G: Array, h: Array) -> tuple[Array, Array]:
    """Return the shortest v with Gv ≥ h, and which rows bind, by Lawson and Hanson's method."""
    unit = _powers_of_two(np.abs(G).max())
    E, last = np.vstack([G.T / unit, h / h.max()]), np.eye(G.shape[1] + 1)[-1]
    multipliers, _ = nnls(E, last, maxiter=100 * len(h))
    residual = E @ multipliers - last
    return -h.max() / unit * residual[:-1] / residual[-1], multipliers > 0


def _trace_bound_by_signs(A: Array, q: Array, signs: Array) -> TraceBound | None:
    """Bound the trace if some columns have one sign, which gives a v with a·v ≥ 0.

    v·g bounds the rows that have a cell in those columns. The other rows start again.
    """
    v, rows = signs / np.abs(A).max(axis=0), A[:, signs != 0].any(axis=1)
    if (rest := trace_bound(A[~rows], q[~rows])) is None:
        return None
    norms = _squared_norms(A[rows]) ** 0.5
    ratios = math.hypot(*v) * norms / (A[rows] @ v)
    return rest[0], float((ratios * norms).max() + rest[1] * (1 + ratios.max()))


def _trace_bound_around_zero(A: Array, q: Array) -> TraceBound | None:
    """Bound the trace if the rows surround 0, so that max aᵢ·w ≥ κ‖w‖.

    Jensen's inequality then bounds Σ cᵢ. κ comes from weights on the rows whose mean is near 0, and
    from their second moment.
    """
    units = _powers_of_two(np.abs(A).max(axis=0))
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
