"""Convex problems on public data, each with a global ℓ that is computed from the data.

The first two are what `gensmooth check --data` makes of their tables.

poisson    RAND Health Insurance Experiment (Cameron and Trivedi, 2005); see randhie.txt
l4         diabetes (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn
precision  wine (Forina et al., UCI repository), from scikit-learn
"""

import math
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.linalg import eigvalsh, norm

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Examined, Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import allocating
from gensmooth.problems.data.regression import regression


@cache
def poisson() -> Problem:
    """Return the Poisson regression of visits to a doctor on nine features."""
    table = pd.read_csv(Path(__file__).with_name("randhie.csv.gz"))
    return replace(regression(table, "mdvis", "poisson").problem, name="poisson")


@cache
def l4() -> Problem:
    """Return the regression in the 4-norm of the disease's progress, which is standardised."""
    from sklearn.datasets import load_diabetes

    table = load_diabetes(as_frame=True).frame
    y = table["target"].to_numpy()
    table["target"] = (y - y.mean()) / y.std()
    return replace(regression(table, "target", "lp", p=4).problem, name="l4")


@cache
def precision() -> Problem:
    """Return tr(SP) − log det P, whose minimiser is the inverse of the correlation matrix S.

    x is P's lower triangle, scaled so that ‖x‖ is P's Frobenius norm. The kernels avoid the BLAS,
    whose last digits vary by processor: a tuned step size amplifies them.
    """
    from sklearn.datasets import load_wine

    X = load_wine().data
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    S = (Z[:, :, None] * Z[:, None, :]).mean(axis=0)
    n, (rows, columns) = len(S), np.tril_indices(len(S))
    scales = np.where(rows == columns, 1.0, math.sqrt(2))
    flat_S = S[rows, columns] * scales

    @allocating
    def value_and_cholesky(x: Array) -> tuple[float, Array]:
        """Return f and the Cholesky factor of P. f is NaN outside the domain."""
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
        """Return a matrix like P⁻², which has the extreme eigenvalues of ∇²f = P⁻¹ ⊗ P⁻¹."""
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
