"""A problem: a function to minimise, its start, what is claimed of it, and where that holds."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol, cast

import numpy as np

from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.smoothness import Ell

# The error of f* is overstated hundreds of times, so under this share it is mere rounding.
_NEGLIGIBLE = 1e-11


@dataclass(frozen=True)
class Everywhere:
    """The whole domain, as a region in which something holds."""


@dataclass(frozen=True, eq=False)
class Box:
    """A region that is a range for each variable."""

    sides: Array
    """One row (low, high) for each variable."""

    def widened(self, margin: float) -> "Box":
        """Return the box with each wall moved out by the margin."""
        return Box(self.sides + np.array([-margin, margin]))

    def holding(self, point: Array) -> "Box":
        """Return the least box around this one and the point."""
        low, high = self.sides.T
        return Box(np.column_stack([np.minimum(low, point), np.maximum(high, point)]))


@dataclass(frozen=True)
class Sampled:
    """A region that is only this many points, within `radius` of the start or of its descent."""

    points: int
    radius: float


Region = Everywhere | Box | Sampled
EVERYWHERE = Everywhere()


def contains(box: Array, points: Array) -> Array:
    """Tell for each point whether it lies in the box, which has a row (low, high) a variable."""
    return np.all((box[:, 0] <= points) & (points <= box[:, 1]), axis=-1)


class Objective(Protocol):
    """f and its derivatives. `p` holds the parameters, so that a family compiles once."""

    @property
    def value(self) -> Callable[[Array, Array], float]:
        """The kernel (x, p) → f(x). A kernel is a function that compiled loops can call."""

    @property
    def gradient(self) -> Callable[[Array, Array, Array], float | None]:
        """The kernel (x, p, g) that writes ∇f(x) into g. It may return f(x) too."""

    @property
    def lane_gradient(self) -> Callable[[Array, Array, Array], None]:
        """The gradient's kernel for many points at once, one in each column of x and g."""

    @property
    def has_boundary(self) -> bool:
        """Whether the domain is less than the whole space. Outside it, f is NaN."""

    @property
    def compiles(self) -> bool:
        """Whether the kernels are compiled. If not, the methods run as plain Python too."""

    def derivatives(self, order: int, points: Array, p: Array) -> Array:
        """Evaluate f (order 0), ∇f (1) or, for a formula, ∇²f (2) at each row of `points`."""


class Examinable(Objective, Protocol):
    """An objective whose hypotheses the theorems test for themselves, at sample points."""

    def spectrum(self, points: Array, p: Array) -> tuple[Array, Array]:
        """Return the least eigenvalue of ∇²f, and its norm, at each row of `points`."""

    def rounding_scale(self, x: Array, p: Array) -> float:
        """Return the rounding error of f(x), in units of the machine epsilon."""


@dataclass(frozen=True, eq=False)
class Problem:
    """A function with a start x₀, and the ℓ, f*, x*, convexity and μ that a theorem reads."""

    name: str
    objective: Objective
    x0: Array
    ell: Ell
    f_star: float
    x_star: Array | None = None
    convex: bool = False
    mu: float = 0.0
    parameters: Any = field(default_factory=lambda: np.empty(0))
    """The `p` of the kernels: a vector, or the tables of a function in pieces."""
    f_star_error: float = 0.0
    """How far a computed f* may be from the true one."""
    diagnosed: bool = False
    """Whether a diagnosis has established ℓ, f*, x*, convexity and μ. The theorems then read them
    and sample nothing, and `f_star_error` covers the rounding of f too."""
    region: Region = EVERYWHERE
    """Where ℓ and the other hypotheses are said to hold."""
    resting_point: Array | None = None
    """Where a descent from x₀ ends, if f is not convex. It sets the scale of rounding."""
    noise: Any = None
    """For a stochastic theorem: the `Noise` of the gradient."""
    sigma: float = 0.0
    """The level σ at which that noise meets the theorem's hypotheses."""
    delta: float = np.nan
    """The probability δ with which the theorem may fail."""

    def within(self, box: Box) -> "Problem":
        """Confine the problem to a box, at whose walls a run stops.

        Its objective must take those walls as its parameters.
        """
        return replace(self, region=box, parameters=box.sides.ravel())

    def values(self, points: Array) -> Array:
        """Evaluate f at each row of `points`."""
        return self.objective.derivatives(0, points, self.parameters)

    def gradients(self, points: Array) -> Array:
        """Evaluate ∇f at each row of `points`."""
        return self.objective.derivatives(1, points, self.parameters)

    def hessians(self, points: Array) -> Array:
        """Evaluate ∇²f at each row of `points`, for a formula."""
        return self.objective.derivatives(2, points, self.parameters)

    def spectrum(self, points: Array) -> tuple[Array, Array]:
        """Return the least eigenvalue of ∇²f, and its norm, at each row of `points`.

        It takes so few at a time that their Hessians need no more memory than all the points do.
        """
        groups = np.array_split(points, max(1, min(points.shape)))
        spectra = [self._examinable.spectrum(group, self.parameters) for group in groups]
        lowest, norm = np.concatenate(spectra, axis=1)
        return lowest, norm

    @property
    def _examinable(self) -> Examinable:
        assert not self.diagnosed, "a diagnosed problem is not examined again"
        return cast(Examinable, self.objective)

    @property
    def centre(self) -> Array:
        """The point from which distances are measured: x*, or the next best one that is known."""
        return next(x for x in (self.x_star, self.resting_point, self.x0) if x is not None)

    @property
    def _end_of_runs(self) -> Array:
        return self.centre if self.resting_point is None else self.resting_point

    @cached_property
    def g0(self) -> float:
        """The gradient norm at the start, ‖∇f(x₀)‖."""
        return float(np.linalg.norm(self.gradients(self.x0[None])))

    @cached_property
    def Delta(self) -> float:
        """The gap at the start, f(x₀) − f*. Lost digits round it up, as the theorems allow."""
        error = self._Delta_error if self.diagnosed and self.g0 else 0.0
        return self._first_gap + (error if error > _NEGLIGIBLE * self._first_gap else 0.0)

    @cached_property
    def _first_gap(self) -> float:
        return float(self.values(self.x0[None])[0]) - self.f_star

    @property
    def resolves_Delta(self) -> bool:
        """Whether f(x₀) − f* is known to three digits, which it is not for x² + 10¹⁶."""
        return self._Delta_error <= 1e-3 * self.Delta

    @property
    def _Delta_error(self) -> float:
        """How far the computed f(x₀) − f* may be from the truth, if a diagnosis has found f*."""
        return ROUNDING * self.f_scale if self.diagnosed else 0.0

    @cached_property
    def R(self) -> float:
        """The distance ‖x₀ − x*‖, or NaN if no minimiser is known."""
        return np.nan if self.x_star is None else float(np.linalg.norm(self.x0 - self.x_star))

    @property
    def reach(self) -> float:
        """The distance from the centre within which to look for a counterexample."""
        return 2 * (float(np.linalg.norm(self.x0 - self.centre)) or max(1.0, self.x_scale))

    @cached_property
    def f_scale(self) -> float:
        """The size of what cancels in f − f* near the solution."""
        rounding = 0.0
        if not self.diagnosed:
            rounding = self._examinable.rounding_scale(self.centre, self.parameters)
        return abs(self.f_star) + rounding + self.f_star_error / ROUNDING

    @cached_property
    def gradient_scale(self) -> float:
        """How far the last digit of each coordinate moves ∇f near the solution, in epsilons."""
        signs = np.array(
            [np.zeros(len(self.x0)), np.ones(len(self.x0)), (-1) ** np.arange(len(self.x0))]
        )
        slopes = self.gradients(self._end_of_runs * (1 + 1e-8 * signs))
        return float(np.nan_to_num(np.linalg.norm(slopes[1:] - slopes[0], axis=1).max()) / 1e-8)

    @cached_property
    def x_scale(self) -> float:
        """The size of what cancels in x − x* near the solution."""
        return float(max(np.linalg.norm(self.centre), np.linalg.norm(self._end_of_runs)))


def extreme_eigenvalues(hessians: Array) -> tuple[Array, Array]:
    """Return the least eigenvalue and the norm of each matrix, or NaN if it is not finite."""
    finite = np.isfinite(hessians).all(axis=(1, 2))
    eigenvalues = np.full(hessians.shape[:2], np.nan)
    eigenvalues[finite] = np.linalg.eigvalsh(hessians[finite])
    return eigenvalues[:, 0], np.abs(eigenvalues).max(axis=1)


@dataclass(frozen=True, eq=False)
class Examined:
    """An `Examinable` objective made from compiled kernels and a Hessian in NumPy."""

    value: Callable[[Array, Any], float]
    gradient: Callable[[Array, Any, Array], float]
    lane_gradient: Any
    """None if SGD is not run on it."""
    hessian: Callable[[Array], Array]
    """∇²f, or any symmetric matrix with the same extreme eigenvalues."""
    terms: float
    """The size of the terms that are summed in f."""
    has_boundary: bool = False
    compiles = True

    def derivatives(self, order: int, points: Array, p: Any) -> Array:
        """Evaluate f (order 0) or ∇f (1) at each row of `points`."""
        points = np.ascontiguousarray(points)
        if order == 0:
            return np.array([self.value(x, p) for x in points])
        slopes = np.empty_like(points)
        for x, g in zip(points, slopes, strict=True):
            self.gradient(x, p, g)
        return slopes

    @np.errstate(all="ignore")
    def spectrum(self, points: Array, p: Any) -> tuple[Array, Array]:
        """Return the least eigenvalue of ∇²f, and its norm, at each row of `points`."""
        return extreme_eigenvalues(np.array([self.hessian(x) for x in points]))

    def rounding_scale(self, x: Array, p: Any) -> float:
        """Return the rounding error of f, in units of the machine epsilon."""
        return self.terms
