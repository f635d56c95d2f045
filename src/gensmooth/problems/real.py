"""Convex problems on public data, each with a global ℓ that is computed from the data.

The proofs are in our paper's appendix. x* comes from SciPy's trust-region solver or a closed form.

poisson    RAND Health Insurance Experiment (Cameron and Trivedi, 2005), from statsmodels
l4         diabetes (Efron, Hastie, Johnstone and Tibshirani, 2004), from scikit-learn
precision  wine (Forina et al., UCI repository), from scikit-learn
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module

import numpy as np
import scipy
from numpy.linalg import eigvalsh, norm

from gensmooth.core.arrays import Array
from gensmooth.core.jit import compiled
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


@cache
def poisson() -> Problem:
    """mean(exp(a·w) − y a·w), with an intercept and the features scaled to [0, 1]."""
    data = import_module("statsmodels.datasets.randhie").load_pandas()
    X, y = data.exog.to_numpy(float), data.endog.to_numpy(float)
    design = np.c_[np.ones(len(y)), (X - X.min(axis=0)) / np.ptp(X, axis=0)]
    b = y @ design / len(y)
    # Most rows repeat, so each is kept once with its share.
    rows, counts = np.unique(design, axis=0, return_counts=True)
    At, shares = np.ascontiguousarray(rows.T), counts / len(y)

    @compiled
    def weighted_rates(w: Array) -> Array:
        z = w @ At
        for i in range(len(z)):
            z[i] = shares[i] * elementary.exp(z[i])
        return z

    @compiled
    def value(w: Array, _: Array) -> float:
        return float(weighted_rates(w) @ At[0] - b @ w)

    @compiled
    def gradient(w: Array, _: Array, g: Array) -> float:
        rates = weighted_rates(w)
        np.dot(At, rates, g)
        for i in range(len(g)):
            g[i] -= b[i]
        return float(rates @ At[0] - b @ w)

    f = OnData(value, gradient, lambda w: At * (shares * np.exp(w @ At)) @ At.T, terms=4 * y.mean())
    return _solved("poisson", f, np.zeros(len(b)), Ell(b.sum(), math.sqrt(len(b)), 1))


@cache
def l4() -> Problem:
    """mean((Aw − y)⁴)/4, with an intercept and the features and y standardised."""
    X, target = import_module("sklearn.datasets").load_diabetes(return_X_y=True)
    n = len(target)
    A = np.c_[np.ones(n), (X - X.mean(axis=0)) / X.std(axis=0)]
    y, At = (target - target.mean()) / target.std(), np.ascontiguousarray(A.T)

    @compiled
    def value_and_cubes(w: Array) -> tuple[float, Array]:
        residuals, cubes = w @ At, np.empty(n)
        for i in range(n):
            residuals[i] -= y[i]
            cubes[i] = residuals[i] * residuals[i] * (residuals[i] * (1 / n))
        return float(residuals @ cubes) / 4, cubes

    @compiled
    def value(w: Array, _: Array) -> float:
        return value_and_cubes(w)[0]

    @compiled
    def gradient(w: Array, _: Array, g: Array) -> float:
        f, cubes = value_and_cubes(w)
        np.dot(At, cubes, g)
        return f

    m0_squared = math.sqrt(np.mean((A @ np.linalg.lstsq(A, y)[0] - y) ** 4))
    s, K = math.sqrt(eigvalsh(At @ A / n)[0]), math.sqrt(eigvalsh((A @ At) ** 2 / n)[-1])
    ell = Ell(12 * K * m0_squared, 3 * K * (3 / s) ** (2 / 3), 2 / 3)
    f = OnData(value, gradient, lambda w: 3 * At * (A @ w - y) ** 2 @ A / n, terms=1.0)
    return _solved("l4", f, np.zeros(len(At)), ell)


@cache
def precision() -> Problem:
    """tr(SP) − log det P. x is P's lower triangle, scaled so that ‖x‖ is P's Frobenius norm.

    S and the gradient avoid the BLAS: a step near the edge of stability amplifies its last digits.
    """
    X = import_module("sklearn.datasets").load_wine().data
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    S = (Z[:, :, None] * Z[:, None, :]).mean(axis=0)
    n, (rows, columns) = len(S), np.tril_indices(len(S))
    scales = np.where(rows == columns, 1.0, math.sqrt(2))
    flat_S = S[rows, columns] * scales

    @compiled
    def value_and_cholesky(x: Array) -> tuple[float, Array]:
        """NaN outside the domain, where LAPACK's factorisation would raise."""
        C = np.zeros((n, n))
        for k in range(len(x)):
            i, j, rest = rows[k], columns[k], x[k] / scales[k]
            for m in range(j):
                rest -= C[i, m] * C[j, m]
            C[i, j] = math.sqrt(rest) if i == j else rest / C[j, j]
        f = float(flat_S @ x)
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
