"""What the proofs and the solver need of the matrix A: its rank, norms and singular values."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from scipy.linalg import qr, solve_triangular, svd

from gensmooth.core.arrays import Array
from gensmooth.problems.data.objective import in_chunks
from gensmooth.problems.differences import EPS

_NO_RANK = 1e-11
"""Columns that cancel to this share of their size are dependent, however exact their numbers."""


def triangle_of(A: Array) -> Array:
    """A small matrix R with RᵀR = AᵀA/n."""
    triangle = A[:0]
    for rows in in_chunks(A):
        triangle = qr(np.vstack([triangle, A[rows]]), mode="raw")[1]
    return triangle / math.sqrt(len(A))


def independent_columns(
    R: Array, noise: Sequence[float] | float = 0.0, precision: float = _NO_RANK
) -> list[int]:
    """The columns that those before them do not determine to within rounding.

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


def powers_of_two(sizes: Array) -> Array:
    """The nearest to each size. To divide by one makes no rounding error."""
    return 2.0 ** np.round(np.log2(sizes))


class Geometry:
    """The matrix A and a ridge term, which give H = AᵀA/n + diag(ridges)."""

    def __init__(self, A: Array, triangle: Array, has_intercept: bool, ridge: float) -> None:
        self.A, self.triangle, self.has_intercept, self.ridge = A, triangle, has_intercept, ridge
        self.ridges = ridge * (np.arange(A.shape[1]) >= has_intercept)
        self.sizes = np.linalg.norm(triangle, axis=0)
        """The root mean square of each column."""
        self.lam = np.linalg.norm(triangle, 2) ** 2
        R = np.vstack([triangle, np.diag(self.ridges**0.5)]) if ridge else triangle
        self.independent = kept = independent_columns(R)
        self.has_full_rank = len(kept) == A.shape[1]
        # Columns of like size, so that a large one does not drown the others.
        units = powers_of_two(np.linalg.norm(R[:, kept], axis=0))
        _, self.values, axes = svd(R[:, kept] / units, False, lapack_driver="gesvd")
        self.axes = np.zeros((len(kept), A.shape[1]))
        """A basis of the row space, in which H is the diagonal matrix of the squared `values`."""
        self.axes[:, kept] = axes / units
        if not self.has_full_rank:
            W = self.axes.T / self.values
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
        (n, d), W = self.A.shape, self.axes.T / self.values
        parts = (self.A[rows] @ W for rows in in_chunks(self.A))
        gram = sum(B.T @ B for B in parts) / n + W.T * self.ridges @ W
        least = np.linalg.eigvalsh(gram)[0] - (n + d) * EPS * np.trace(gram)
        root = math.sqrt(max(least, 0)) - d * EPS * np.linalg.norm(self.sizes @ np.abs(W))
        return max(float(root / np.linalg.norm(W, 2)), 0.0)

    def is_exactly_dependent(self, j: int) -> bool:
        """Whether the independent columns provably give column j, with no rounding."""
        if len(self.independent) == len(self.A) and not self.ridge:
            return True
        weights = np.linalg.lstsq(self.triangle[:, self.independent], self.triangle[:, j])[
            0
        ].round()
        terms = self.A[:, np.compress(weights != 0, self.independent)] * weights[weights != 0]
        are_whole = not (terms % 1).any() and np.abs(terms).sum(axis=1).max() < 2**53
        is_exact = are_whole or np.abs(weights).sum() == 1
        return bool(is_exact and (terms.sum(axis=1) == self.A[:, j]).all())

    def least_squares(self, y: Array) -> Array:
        return self.axes.T @ (self.axes @ (y @ self.A) / len(y) / self.values**2)


def rounding_of(A: Array, w: Array) -> Array:
    """A bound on the rounding error of each entry of Aw."""
    return len(w) * EPS * np.concatenate([np.abs(A[rows]) @ np.abs(w) for rows in in_chunks(A)])
