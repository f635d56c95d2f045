"""The losses that can be fitted to a table, each with the ℓ that is proved for it.

f(w) is the mean, over the rows a of the matrix A, of a term in z = a·w and the target y. M is the
largest ‖a‖², λ is the largest eigenvalue of AᵀA/n, and s² is the least. Each ℓ holds on the whole
space, and our paper's appendix has the proofs.

To add a loss, write one more subclass of `Loss` in this file. `Squared` is the model.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.engine.jit import inlined
from gensmooth.problems import elementary
from gensmooth.problems.data import geometry
from gensmooth.problems.data.geometry import Geometry, in_chunks, rounding_error
from gensmooth.problems.differences import EPS

LOSSES: dict[str, Callable[..., "Loss"]] = {}
"""Every subclass of `Loss` that has a name."""
_MARGIN = 1e-9
"""The relative allowance for rounding in a constant, which is far above the true error."""
_QUARTIC_WORK = 2e10
"""The most multiplications that the sharper constant for p = 4 may take."""


class Proved(NamedTuple):
    """An ℓ, and its proof in words, with mathematics between dollars."""

    ell: Ell
    proof: str


class Loss(ABC):
    """A term that is convex in z. The defaults suit a function of the residual z − y."""

    name: str
    """What a user calls it. The command reads the line `name = "…"` without importing this file."""
    typeset: str
    """The term as a formula, with a backslash before each function's name."""
    term: Callable[[float, float], tuple[float, float]]
    """The kernel (z, y) → the term's value, and its derivative in z."""
    link: Callable[[float], float] = float
    """The map from the mean of y to the constant z that predicts it."""
    targets = "numbers"
    """The values of y that `allows` takes, in words."""
    has_classes = False
    """Whether any two values of the target may stand for 0 and 1."""
    is_affine_in_y = False
    """Whether rows that repeat can be merged into one, with the mean of their targets."""
    needs_full_rank = False
    """Whether its ℓ needs linearly independent columns."""
    lower_bound = -math.inf
    """A number that no term is under. It is used only where f has no minimiser."""
    why_no_minimiser = ""
    """What in the data lets f fall for ever, in words, if `falling_direction` allows that."""
    steepest = math.inf
    """A bound on the size of the term's derivative in z. With one, a batch has bounded noise."""
    p = 2.0
    """The term grows at most like |z − y| to this exponent."""

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            LOSSES[cls.name] = cls

    @property
    def formula(self) -> str:
        """The term in plain text."""
        return self.typeset.replace("\\", "")

    @abstractmethod
    def curvature(self, z: Array, y: Array) -> Array:
        """Return each term's second derivative in z."""

    @abstractmethod
    def ell(self, data: Geometry, y: Array) -> Proved | None:
        """Prove an ℓ for f with its ridge term, or return None if no proof applies to the data."""

    def mu(self, data: Geometry) -> float:
        """Return a constant of strong convexity: by default, that of the ridge term alone."""
        return float(data.ridges.min())

    def allows(self, y: Array) -> Array:
        """Return whether each target is valid."""
        return np.isfinite(y)

    def falling_direction(self, y: Array) -> Array:
        """Return ±1 for each term that falls for ever as z → ±∞, and 0 for one with a minimiser."""
        return np.zeros_like(y)

    def size_of_terms(self, y: Array) -> float:
        """Return the size of what cancels in f near the solution, which sets its rounding error."""
        z = self.link(y.mean())
        return float(np.mean(np.abs(z - y) ** (self.p - 1) * (np.abs(y) + abs(z))))


@cache
def loss_named(name: str, p: float | None = None) -> Loss:
    """Return the loss of this name, with its exponent p if it takes one."""
    return LOSSES[name]() if p is None else LOSSES[name](float(p))


class Squared(Loss):
    """Least squares."""

    name = "squared"
    typeset = "(z − y)²/2"

    @staticmethod
    @inlined
    def term(z: float, y: float) -> tuple[float, float]:
        """Return (z − y)²/2 and its derivative."""
        return (z - y) * (z - y) / 2, z - y

    def curvature(self, z: Array, y: Array) -> Array:
        """Return 1."""
        return np.ones_like(z)

    def ell(self, data: Geometry, y: Array) -> Proved:
        """Prove ℓ = λ."""
        proof = "The Hessian is the mean of $aaᵀ$, and $ℓ$ bounds its largest eigenvalue."
        return Proved(_rounded_up(data.lam + data.ridge), proof)

    def mu(self, data: Geometry) -> float:
        """Return s², rounded down."""
        return max(_four_digits(data.s**2 * (1 - _MARGIN), ROUND_FLOOR), super().mu(data))


class Likelihood(Loss):
    """The negative log-likelihood of a generalised linear model, by default with the link log."""

    link: Callable[[float], float] = math.log
    is_affine_in_y = True

    def size_of_terms(self, y: Array) -> float:
        """Return 1 + |z| at the best constant z."""
        return float(1 + abs(self.link(y.mean())))


class Logistic(Likelihood):
    """Logistic regression."""

    name = "logistic"
    typeset = r"\log(1 + \exp(z)) − yz"
    link = logit
    targets = "two classes, such as 0 and 1"
    has_classes = True
    lower_bound = 0.0
    steepest = 1.0
    why_no_minimiser = "the classes are separable, or some rows of them are"

    @staticmethod
    @inlined
    def term(z: float, y: float) -> tuple[float, float]:
        """Return log(1 + eᶻ) − yz and its derivative, in forms that never overflow or cancel."""
        small = elementary.exp(-abs(z))
        side, rest = 1.0 * (z > 0), small / (1 + small)
        value = (side - y) * z + elementary.log1p_up_to_1(small)
        return value, (side - y) + (1 - 2 * side) * rest

    def curvature(self, z: Array, y: Array) -> Array:
        """Return eᶻ/(1 + eᶻ)²."""
        return expit(z) * expit(-z)

    def ell(self, data: Geometry, y: Array) -> Proved:
        """Prove ℓ = λ/4."""
        proof = "The Hessian is at most a quarter of the mean of $aaᵀ$."
        return Proved(_rounded_up(data.lam / 4 + data.ridge), proof)

    def allows(self, y: Array) -> Array:
        """Return whether y is 0 or 1."""
        return (y == 0) | (y == 1)

    def falling_direction(self, y: Array) -> Array:
        """Return −1 for the class 0, and 1 for the class 1."""
        return 2 * y - 1


class Poisson(Likelihood):
    """Poisson regression, where eᶻ is the expected count."""

    name = "poisson"
    typeset = r"\exp(z) − yz"
    targets = "counts, which are not negative"
    why_no_minimiser = "the features can single out rows whose count is 0"

    @staticmethod
    @inlined
    def term(z: float, y: float) -> tuple[float, float]:
        """Return eᶻ − yz and its derivative."""
        rate = elementary.exp(z)
        return rate - y * z, rate - y

    def curvature(self, z: Array, y: Array) -> Array:
        """Return eᶻ."""
        return np.exp(z)

    def ell(self, data: Geometry, y: Array) -> Proved | None:
        """Prove ℓ(u) = M(ȳ + u), or a line that is lower at twice the first gradient norm."""
        if not data.has_intercept:
            return _without_an_intercept(data, np.ones_like(y), y)
        proof = (
            "If $a·v ≥ ‖a‖²$ in every row, the Hessian's trace is at most $v·(∇f + b)$, where $b$ "
            "is the mean of $ya$. The intercept gives such a $v$, and a quadratic programme the "
            "shortest."
        )
        by_the_intercept = _rounded_up(data.M * y.mean() + data.ridge, data.M, 1.0)
        shortest = _shortest_line(data, y) or by_the_intercept
        u = 2 * np.linalg.norm((1 - y) @ data.A / len(y))
        return Proved(min(by_the_intercept, shortest, key=lambda ell: ell(u)), proof)

    def allows(self, y: Array) -> Array:
        """Return whether y ≥ 0."""
        return y >= 0

    def falling_direction(self, y: Array) -> Array:
        """Return −1 for a count of 0, and otherwise 0."""
        return np.where(y == 0, -1.0, 0.0)

    def size_of_terms(self, y: Array) -> float:
        """Return (1 + |z|)ȳ at the best constant z."""
        return float(super().size_of_terms(y) * y.mean())


class Gamma(Likelihood):
    """Gamma regression, where eᶻ is the expected target."""

    name = "gamma"
    typeset = r"y \exp(−z) + z"
    targets = "positive numbers"

    @staticmethod
    @inlined
    def term(z: float, y: float) -> tuple[float, float]:
        """Return ye⁻ᶻ + z and its derivative."""
        ratio = y * elementary.exp(-z)
        return ratio + z, 1 - ratio

    def curvature(self, z: Array, y: Array) -> Array:
        """Return ye⁻ᶻ."""
        return y * np.exp(-z)

    def ell(self, data: Geometry, y: Array) -> Proved | None:
        """Prove ℓ(u) = M(1 + u)."""
        if not data.has_intercept:
            return _without_an_intercept(data, y, np.ones_like(y))
        proof = (
            "The Hessian's norm is at most the largest $‖a‖²$ times the mean of $y/e^z$, and the "
            "intercept's partial derivative is 1 minus that mean."
        )
        return Proved(_rounded_up(data.M + data.ridge, data.M, 1.0), proof)

    def allows(self, y: Array) -> Array:
        """Return whether y > 0."""
        return y > 0


class Lp(Loss):
    """Regression in the p-norm, for p > 2."""

    name = "lp"
    needs_full_rank = True

    def __init__(self, p: float) -> None:
        @inlined
        def term(z: float, y: float) -> tuple[float, float]:
            slope = abs(z - y) ** (p - 2) * (z - y)
            return slope * (z - y) * (1 / p), slope

        self.p, self.term, self.typeset = p, term, f"|z − y|^{p:g}/{p:g}"

    def curvature(self, z: Array, y: Array) -> Array:
        """Return (p − 1)|z − y|^(p − 2)."""
        return (self.p - 1) * np.abs(z - y) ** (self.p - 2)

    def ell(self, data: Geometry, y: Array) -> Proved:
        """Prove an ℓ with the exponent ρ = (p − 2)/(p − 1)."""
        proof = (
            "Hölder's inequality bounds the Hessian by a multiple of $m^(p−2)$, where $m$ is the "
            "$p$-mean of the residuals. Either $m$ is at most twice its value at a fixed fit, or "
            "$m^(p−1) ≤ 3‖∇f‖/s$, where $s²$ is the least eigenvalue of the mean of $aaᵀ$."
        )
        p, rho = self.p, (self.p - 2) / (self.p - 1)
        s = Geometry(data.A, data.triangle, data.has_intercept, 0.0).s if data.ridge else data.s
        factor = (p - 1) * self._holder_constant(data)
        L0 = factor * (2 * self._mean_residual(data, y)) ** (p - 2)
        return Proved(_rounded_up(L0 + data.ridge, factor * np.divide(3, s) ** rho, rho), proof)

    def _mean_residual(self, data: Geometry, y: Array) -> float:
        """Bound the p-mean of the residuals at a fixed fit, which the ridge term does not weigh."""
        w = np.zeros(data.A.shape[1]) if data.ridge else data.least_squares(y)
        if data.ridge and data.has_intercept:
            w[0] = y.mean()
        residuals = np.abs(data.A @ w - y) + rounding_error(data.A, w) + 1e-12 * np.abs(y).max()
        return residuals.max() * np.mean((residuals / residuals.max()) ** self.p) ** (1 / self.p)

    def _holder_constant(self, data: Geometry) -> float:
        """Return a K with mean(|a·v|^p)^(2/p) ≤ K‖v‖² for every v."""
        K = data.M ** ((self.p - 2) / self.p) * data.lam ** (2 / self.p)
        if self.p != 4 or data.A.size * data.A.shape[1] ** 3 / 4 > _QUARTIC_WORK:
            return K
        # For p = 4 the Gram matrix of the aaᵀ gives another. The unit keeps it from overflowing.
        unit = 2.0 ** round(math.log2(data.M) / 2)
        A, (i, j) = data.A / unit, np.triu_indices(data.A.shape[1])
        products = (A[rows, i] * A[rows, j] * np.where(i == j, 1, 2**0.5) for rows in in_chunks(A))
        gram = sum(P.T @ P for P in products) / len(A)
        return min(K, unit**2 * math.sqrt(np.linalg.eigvalsh(gram)[-1]))


def _without_an_intercept(data: Geometry, q: Array, weights: Array) -> Proved | None:
    """Prove a linear ℓ for the term qeᵗ − weight·t, where t = ±z, if the rows allow one.

    The Hessian is mean(qeᵗaaᵀ), and g = mean(qeᵗa) is within ‖∇f‖ of b = mean(weight·a).
    """
    proof = (
        "The Hessian is a mean of $caaᵀ$ with $c > 0$, and $∇f$ bounds the mean $g$ of $ca$. Rows "
        "with $a·v ≥ ‖a‖²$ for one $v$ add at most $v·g$ to its trace. Rows that surround 0 add at "
        "most a constant and a multiple of $‖g‖$, by Jensen's inequality."
    )
    if shortest := _shortest_line(data, weights):
        return Proved(shortest, proof)
    if (line := geometry.trace_bound(data.A, q / len(q))) is None:
        return None
    (constant, slope), n = line, len(q)
    b = np.abs(weights @ data.A) / n + EPS * np.linalg.norm(weights) * data.sizes * n**0.5
    beyond_u = math.hypot(*b) + math.sqrt(2 * data.ridge * q.mean() / math.e)
    return Proved(_rounded_up(constant + slope * beyond_u + data.ridge, slope, 1.0), proof)


def _shortest_line(data: Geometry, weights: Array) -> Ell | None:
    """Return ℓ(u) = v·mean(weight·a) + ‖v‖u, if a v dominates the rows and there is no ridge."""
    if data.ridge or (v := geometry.dominating_vector(data.A)) is None:
        return None
    products = data.A @ v + rounding_error(data.A, v)
    return _rounded_up(np.mean(weights * products), math.hypot(*v), 1.0)


def _rounded_up(L0: float, Lrho: float = 0.0, rho: float = 0.0) -> Ell:
    """Return L0 + Lrho·u^rho, rounded up to four digits, on which every processor agrees."""
    if not (L0 < 1e300 and Lrho < 1e300):
        raise InputError("the constants of ℓ overflow: rescale the columns")
    L0, Lrho = (_four_digits(c * (1 + _MARGIN), ROUND_CEILING) for c in (max(L0, 1e-300), Lrho))
    return Ell(L0, Lrho, rho)


def _four_digits(x: float, rounding: str) -> float:
    return float(Context(4, rounding).create_decimal(float(x)))
