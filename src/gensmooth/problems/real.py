"""Convex problems on public data, each with a global ℓ that is computed from the data.

The first two are what `gensmooth check --data` makes of their tables.

poisson    RAND Health Insurance Experiment (Cameron and Trivedi, 2005), from statsmodels
l4         diabetes (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn
precision  wine (Forina et al., UCI repository), from scikit-learn
"""

import math
from dataclasses import replace
from functools import cache
from importlib import import_module

import numpy as np
from numpy.linalg import eigvalsh, norm

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Examined, Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import allocating
from gensmooth.problems.data.regression import regression


@cache
def poisson() -> Problem:
    table = import_module("statsmodels.datasets.randhie").load_pandas().data
    return regression(table, "mdvis", "poisson", name="poisson").problem


@cache
def l4() -> Problem:
    """The target is standardised too."""
    table = import_module("sklearn.datasets").load_diabetes(as_frame=True).frame
    y = table["target"].to_numpy()
    table["target"] = (y - y.mean()) / y.std()
    return regression(table, "target", "lp", p=4, name="l4").problem


@cache
def precision() -> Problem:
    """tr(SP) − log det P. x is P's lower triangle, scaled so that ‖x‖ is P's Frobenius norm.

    The kernels avoid the BLAS, whose last digits vary by processor: a tuned step amplifies them.
    """
    X = import_module("sklearn.datasets").load_wine().data
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    S = (Z[:, :, None] * Z[:, None, :]).mean(axis=0)
    n, (rows, columns) = len(S), np.tril_indices(len(S))
    scales = np.where(rows == columns, 1.0, math.sqrt(2))
    flat_S = S[rows, columns] * scales

    @allocating
    def value_and_cholesky(x: Array) -> tuple[float, Array]:
        """NaN outside the domain, where LAPACK's factorisation would raise."""
        C, f = np.zeros((n, n)), 0.0
        for k in range(len(x)):
            f += flat_S[k] * x[k]
            i, j, rest = rows[k], columns[k], x[k] / scales[k]
            for m in range(j):
                rest -= C[i, m] * C[j, m]
            C[i, j] = math.sqrt(rest) if i == j else rest / C[j, j]
        for i in range(n):
            f -= 2 * math.log(C[i, i])
        return f, C

    @allocating
    def value(x: Array, _: Array) -> float:
        return value_and_cholesky(x)[0]

    @allocating
    def gradient(x: Array, _: Array, g: Array) -> float:
        (f, C), inverse = value_and_cholesky(x), np.zeros((n, n))
        for k in range(len(x)):
            i, j = rows[k], columns[k]
            rest = 1.0 * (i == j)
            for m in range(j, i):
                rest -= C[i, m] * inverse[m, j]
            inverse[i, j] = rest / C[i, i]
        for k in range(len(x)):
            i, j, entry = rows[k], columns[k], 0.0
            for m in range(i, n):
                entry += inverse[m, i] * inverse[m, j]
            g[k] = flat_S[k] - entry * scales[k]
        return f

    def inverse_square(x: Array) -> Array:
        """∇²f is P⁻¹ ⊗ P⁻¹, whose extreme eigenvalues are those of P⁻²."""
        P = np.zeros((n, n))
        P[rows, columns] = x / scales
        return np.diag(eigvalsh(P) ** -2.0)

    top = norm(S, 2)
    ell = Ell(2 * top**2, 2, 2, lambda u: (top + u) ** 2)
    f = Examined(value, gradient, None, inverse_square, terms=10.0 * n, has_boundary=True)
    start, solution = (P[rows, columns] * scales for P in (np.eye(n), np.linalg.inv(S)))
    draft = Problem("precision", f, start, ell, 0.0, solution, convex=True)
    error = norm(draft.gradients(solution[None])) * draft.R
    return replace(draft, f_star=draft.values(solution[None])[0], f_star_error=float(error))
