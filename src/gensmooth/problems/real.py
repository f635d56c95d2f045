"""Convex problems on public data, each with a global ℓ that is computed from the data.

The proofs are in our paper's appendix. x* comes from SciPy's trust-region solver or a closed form.
The kernels avoid the BLAS, whose last digits vary by processor: a tuned step amplifies them.

poisson    RAND Health Insurance Experiment (Cameron and Trivedi, 2005), from statsmodels
l4         diabetes (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn
precision  wine (Forina et al., UCI repository), from scikit-learn
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
import scipy
from numpy.linalg import eigvalsh, norm

from gensmooth.core.arrays import Array
from gensmooth.core.jit import compiled, inlined, scratch
from gensmooth.core.smoothness import Ell
from gensmooth.problems import elementary
from gensmooth.problems.problem import Problem, extreme_eigenvalues


@dataclass(frozen=True)
class OnData:
    value: Callable[[Array, Array], float]
    gradient: Callable[[Array, Array, Array], float]
    hessian: Callable[[Array], Array]
    """∇²f, or any symmetric matrix with the same extreme eigenvalues."""
    terms: float
    """The size of the terms that are summed in f."""
    has_boundary: bool = False
    compiles = True

    @property
    def lane_gradient(self) -> Callable[[Array, Array, Array], None]:
        raise NotImplementedError("SGD is not run on data")

    def derivatives(self, order: int, points: Array, p: Array) -> Array:
        points = np.ascontiguousarray(points)
        if order == 0:
            return np.array([self.value(x, p) for x in points])
        slopes = np.empty_like(points)
        for x, g in zip(points, slopes, strict=True):
            self.gradient(x, p, g)
        return slopes

    @np.errstate(all="ignore")
    def spectrum(self, points: Array, p: Array) -> tuple[Array, Array]:
        return extreme_eigenvalues(np.array([self.hessian(x) for x in points]))

    def rounding_scale(self, x: Array, p: Array) -> float:
        return self.terms


def _solved(name: str, f: OnData, x0: Array, ell: Ell, x_star: Array | None = None) -> Problem:
    draft = Problem(name, f, x0, ell, 0.0, convex=True)

    def value_and_slope(x: Array) -> tuple[float, Array]:
        return draft.values(x[None])[0], draft.gradients(x[None])[0]

    if x_star is None:
        x_star = scipy.optimize.minimize(
            value_and_slope, x0, jac=True, hess=f.hessian, method="trust-exact", tol=1e-12
        ).x
        # The solver stops when f is flat to rounding, a little before the gradient is.
        x_star = x_star - np.linalg.solve(f.hessian(x_star), value_and_slope(x_star)[1])
    f_star, slope = value_and_slope(x_star)
    error = float(norm(slope) * norm(x0 - x_star))
    return replace(draft, f_star=f_star, x_star=x_star, f_star_error=error)


def _sum_over_rows(A: Array, loss: Callable[[float, int], tuple[float, float]]) -> tuple[Any, Any]:
    """The kernels of Σᵢ loss(aᵢ·w, i), where `loss` gives its value and its slope."""
    (count, dimension), At = A.shape, np.ascontiguousarray(A.T)
    size = (0,) * dimension

    @inlined
    def losses(w: Array) -> Array:
        found = np.empty((2, count))
        for i in range(count):
            z = 0.0
            for j in range(dimension):
                z += w[j] * At[j, i]
            found[0, i] = z
        # In one loop with the above, the chain of dependent operations would be too long.
        for i in range(count):
            found[0, i], found[1, i] = loss(found[0, i], i)
        return found

    @compiled
    def value(w: Array, _: Array) -> float:
        found, f = losses(w), 0.0
        for i in range(count):
            f += found[0, i]
        return f

    @compiled
    def gradient(w: Array, _: Array, g: Array) -> float:
        found, f, totals = losses(w), 0.0, scratch(size)
        for j in range(dimension):
            totals[j] = 0.0
        for i in range(count):
            f += found[0, i]
            for j in range(dimension):
                totals[j] += found[1, i] * At[j, i]
        for j in range(dimension):
            g[j] = totals[j]
        return f

    return value, gradient


@cache
def poisson() -> Problem:
    """mean(exp(a·w) − y a·w), with an intercept and the features scaled to [0, 1]."""
    data = import_module("statsmodels.datasets.randhie").load_pandas()
    X, y = data.exog.to_numpy(float), data.endog.to_numpy(float)
    design = np.c_[np.ones(len(y)), (X - X.min(axis=0)) / np.ptp(X, axis=0)]
    # Most rows repeat, so each is kept once, with its share of the rows and of the visits.
    A, row_of = np.unique(design, axis=0, return_inverse=True)
    shares, visits = np.bincount(row_of) / len(y), np.bincount(row_of, y) / len(y)

    @inlined
    def loss(z: float, i: int) -> tuple[float, float]:
        rate = shares[i] * elementary.exp(z)
        return rate - visits[i] * z, rate - visits[i]

    def hessian(w: Array) -> Array:
        return A.T * (shares * np.exp(A @ w)) @ A

    f, dimension = OnData(*_sum_over_rows(A, loss), hessian, terms=4 * y.mean()), A.shape[1]
    ell = Ell((visits @ A).sum(), math.sqrt(dimension), 1)
    return _solved("poisson", f, np.zeros(dimension), ell)


@cache
def l4() -> Problem:
    """mean((Aw − y)⁴)/4, with an intercept and the features and y standardised."""
    X, target = import_module("sklearn.datasets").load_diabetes(return_X_y=True)
    n = len(target)
    A = np.c_[np.ones(n), (X - X.mean(axis=0)) / X.std(axis=0)]
    y, At = (target - target.mean()) / target.std(), np.ascontiguousarray(A.T)

    @inlined
    def loss(z: float, i: int) -> tuple[float, float]:
        residual = z - y[i]
        slope = residual * residual * residual * (1 / n)
        return slope * residual / 4, slope

    m0_squared = math.sqrt(np.mean((A @ np.linalg.lstsq(A, y)[0] - y) ** 4))
    s, K = math.sqrt(eigvalsh(At @ A / n)[0]), math.sqrt(eigvalsh((A @ At) ** 2 / n)[-1])
    ell = Ell(12 * K * m0_squared, 3 * K * (3 / s) ** (2 / 3), 2 / 3)
    f = OnData(*_sum_over_rows(A, loss), lambda w: 3 * At * (A @ w - y) ** 2 @ A / n, terms=1.0)
    return _solved("l4", f, np.zeros(len(At)), ell)


@cache
def precision() -> Problem:
    """tr(SP) − log det P. x is P's lower triangle, scaled so that ‖x‖ is P's Frobenius norm."""
    X = import_module("sklearn.datasets").load_wine().data
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    S = (Z[:, :, None] * Z[:, None, :]).mean(axis=0)
    n, (rows, columns) = len(S), np.tril_indices(len(S))
    scales = np.where(rows == columns, 1.0, math.sqrt(2))
    flat_S = S[rows, columns] * scales

    @compiled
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

    @compiled
    def value(x: Array, _: Array) -> float:
        return value_and_cholesky(x)[0]

    @compiled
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
    f = OnData(value, gradient, inverse_square, terms=10.0 * n, has_boundary=True)
    start, solution = (P[rows, columns] * scales for P in (np.eye(n), np.linalg.inv(S)))
    return _solved("precision", f, start, ell, solution)
