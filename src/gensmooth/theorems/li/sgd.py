"""Theorem 5.3: stochastic gradient descent on a non-convex function.

Hypotheses  Those of Theorem 5.2. The noise is unbiased, with E‖noise‖² ≤ σ².
Constants   F = 8(Δ + σ)/δ, G = Γ(F), L = ℓ(2G), η = min{1/(2L), 1/(4G√T)}, T ≥ F/(ηε²).
Claim       With probability at least 1 − δ, ‖∇f(x_t)‖ ≤ G for all t < T and
            (1/T) Σ_{t<T} ‖∇f(x_t)‖² ≤ ε².
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem
from gensmooth.core.verdicts import Outcome, combine, expect, labelled
from gensmooth.engine.jit import inlined
from gensmooth.engine.rule import Method
from gensmooth.engine.seeds import Noise, draws, heavy_tailed, over_seeds, seed_keys
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue
from gensmooth.verify.checks import Check, at_most, judge, require
from gensmooth.verify.hypotheses import Hypotheses
from gensmooth.verify.runs import ControlRun
from gensmooth.verify.statement import ORIGINAL, Constants

KIND = "stochastic"
SOURCE, NUMBER, TITLE = ORIGINAL, "5.3", "SGD"
STATEMENT = r"""Let the gradient's noise be unbiased, with a variance of at most $\sigma^2$. Put
$F = 8(\Delta + \sigma)/\delta$, $G = \Gamma(F)$, $L = \ell(2G)$,
$\eta = \min\{1/(2L), 1/(4G\sqrt{T})\}$ and $T \ge F/(\eta\varepsilon^2)$. With probability at least
$1 - \delta$, SGD keeps the gradient norm under $G$, and its mean square over $T$ steps is at most
$\varepsilon^2$."""
NEEDS = ["f*"]
HYPOTHESES = ["sub_quadratic"]
MEASURE = "mean_gradient_sq"
CONFIDENCE = 0.999


def method(problem: Problem, c: Constants) -> Method:
    """Return gradient descent at the step size η. The driver adds the noise."""
    return gd(c.eta)


def hypotheses(problem: Problem) -> list[Check]:
    """Check the hypotheses on f. `unbiased` checks the one on the noise."""
    return Hypotheses(problem).named(HYPOTHESES)


def unbiased(draws: Array) -> Check:
    """Test that draws of noise of variance 1 have the mean 0, at the level 1e-6.

    The variance is taken as known: with these tails a sample variance is unreliable.
    """
    deviations = -scipy.special.ndtri(0.5e-6)
    return at_most("unbiased noise", abs(draws.mean()), deviations / math.sqrt(draws.size))


@dataclass(frozen=True)
class Guarantee:
    """The theorem's constants for a problem, a noise level σ and a failure probability δ."""

    problem: Problem
    sigma: float
    delta: float

    @property
    def F(self) -> float:
        """F = 8(Δ + σ)/δ, the gap that a run is unlikely to exceed."""
        return 8 * (self.problem.Delta + self.sigma) / self.delta

    @cached_property
    def G(self) -> float:
        """G = Γ(F), the bound on the gradient norm."""
        return self.problem.ell.gradient_bound(self.F)

    @property
    def L(self) -> float:
        """L = ℓ(2G), the bound on the curvature."""
        return self.problem.ell(2 * self.G)

    def steps_promised(self, eps: float) -> float:
        """Return the theorem's T for the accuracy ε."""
        return self.least_steps(eps, self.G, self.L)

    def least_steps(self, eps: float, G: float, L: float) -> float:
        """Return the least T ≥ F/(ηε²) for this G and L, as a float since it can be huge."""
        ratio, G, L = float(self.F) / eps / eps, float(G), float(L)
        return float(np.ceil(max(16 * (G * ratio) * (G * ratio), 2 * L * ratio, 1)))

    def constants(self, T: float) -> Constants:
        """Return G, L and η = min{1/(2L), 1/(4G√T)}."""
        eta = min(1 / (2 * self.L), 1 / (4 * self.G * math.sqrt(T)))
        return Constants(G=self.G, L=self.L, eta=eta)


@dataclass(frozen=True)
class Runs:
    """Independent runs of T steps. A run fails if it breaks either claim, or gives NaN."""

    guarantee: Guarantee
    eps: float
    grad_max: Array
    mean_square: Array

    @property
    def checks(self) -> list[Check]:
        """The two claims, each over all runs. The theorem allows a fraction δ of them to fail."""
        return [
            at_most("gradient", self.grad_max, self.guarantee.G),
            at_most("bound", self.mean_square, self.eps**2),
        ]

    @property
    def failures(self) -> int:
        """The number of runs that fail."""
        passed = (self.grad_max <= self.guarantee.G) & (self.mean_square <= self.eps**2)
        return int(np.count_nonzero(~passed))

    @property
    def failure_rate_bounds(self) -> tuple[float, float]:
        """Clopper and Pearson's limits on the failure rate, each one-sided at `CONFIDENCE`."""
        bad, good = self.failures, len(self.grad_max) - self.failures
        low = scipy.special.betaincinv(bad, good + 1, 1 - CONFIDENCE) if bad else 0.0
        high = scipy.special.betaincinv(bad + 1, good, CONFIDENCE) if good else 1.0
        return float(low), float(high)

    @property
    def claim(self) -> Check:
        """The check that fails only if the runs show the failure rate to be above δ."""
        return require("failure rate", self.failure_rate_bounds[0] <= self.guarantee.delta)

    def outcome(self, hypotheses: list[Check], label: str = "") -> Outcome:
        """Return the verdict, which is inconclusive unless the limits lie on one side of δ."""
        count = labelled(label, f"{self.failures} of {len(self.grad_max)} runs fail")
        settled = self.failure_rate_bounds[1] <= self.guarantee.delta
        shown = expect(settled, f"{count}, which does not settle δ")
        return combine([judge(count, hypotheses, [self.claim]), shown])


def controls() -> list[ControlRun]:
    """Return runs with biased noise, and runs that never move."""
    return [
        _run_control("biased noise", "unbiased noise", noise=_biased),
        _run_control("stalled method", None, step_factor=0.0),
    ]


def _run_control(
    variant: str,
    false_hypothesis: str | None,
    noise: Noise = heavy_tailed,
    step_factor: float = 1.0,
) -> ControlRun:
    """Run a wrong variant on the double well, at the theorem's T for a loose ε."""
    problem, eps, keys = catalogue.double_well(), 8.0, seed_keys(0, "controls", range(32))
    guarantee = Guarantee(problem, sigma=0.6, delta=0.5)
    T = int(guarantee.steps_promised(eps))
    wrong = gd(step_factor * guarantee.constants(T).eta)
    paths = over_seeds(wrong, problem, guarantee.sigma, keys, [T], noise=noise)
    runs = Runs(guarantee, eps, paths.grad_max[0], paths.grad_sq_sum[0] / T)
    checks = [*hypotheses(problem), unbiased(draws(noise, keys, 4096))]
    return ControlRun(
        variant, false_hypothesis, f"Theorem {NUMBER}", problem.name, checks, [runs.claim]
    )


@inlined
def _biased(keys: Array, counter: int, roots: Array, out: Array) -> None:
    """Draw noise whose bias holds the gradient above the control's ε."""
    heavy_tailed(keys, counter, roots, out)
    out += 20
