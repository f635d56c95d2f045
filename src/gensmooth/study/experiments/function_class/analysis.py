"""The proof of each example's ℓ and least ρ, and a survey that tests both."""

from typing import Any, NamedTuple

import mpmath
import numpy as np
import pandas as pd
import sympy as sp
from scipy.optimize import minimize_scalar

from gensmooth.checking.envelope import StepSizeCriterion, prove_everywhere
from gensmooth.checking.facts import GlobalSmoothness
from gensmooth.checking.formula.sampling import draw_samples
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.verdicts import expect
from gensmooth.problems.catalogue import EXAMPLES, Example, x
from gensmooth.problems.formula import Formula
from gensmooth.proofs.function import Function
from gensmooth.proofs.whole_domain import Proof
from gensmooth.study.experiments.function_class import FunctionClassSettings
from gensmooth.verify.checks import Check, at_most, judge
from gensmooth.verify.rates import slope

RHO_WITHIN = 0.02


class CurvatureSurvey(NamedTuple):
    """The curvature at sampled points, its check against ℓ, and the exponent ρ that fits it."""

    curve: pd.DataFrame
    envelope: Check
    rho: float


def run(settings: FunctionClassSettings) -> Record:
    """Prove an ℓ for each example, and compare it with the survey."""
    outcomes, curves, examples = [], {}, {}
    for example in EXAMPLES:
        name, smoothness = example.name, proved(example)
        if smoothness.ell is None or smoothness.least_rho is None:
            outcomes.append(expect(False, f"{name}: no ℓ is proved with ρ = {example.rho}"))
            continue
        surveyed, least = survey(example, smoothness.ell, settings.points), smoothness.least_rho
        agrees = abs(surveyed.rho - least) <= RHO_WITHIN
        outcomes += [judge(name, [], [surveyed.envelope]), expect(agrees, f"{name}: ρ disagrees")]
        curves[name] = surveyed.curve
        examples[name] = {
            "formula": str(example.f),
            "rho": {
                "claimed": least if example.claims_every_larger_rho else smoothness.ell.rho,
                "claimed_above": example.claims_every_larger_rho,
                "tested": smoothness.ell.rho,
                "least": least,
                "measured": surveyed.rho,
            },
            "L0": smoothness.ell.L0,
            "Lrho": smoothness.ell.Lrho,
            "proof": smoothness.proof.text,
            "checks": {"envelope": surveyed.envelope.as_json()},
            **assumptions(example),
        }
    table = pd.concat(curves, names=["example"]).reset_index(level=0)
    return Record.of(settings, outcomes, {"curves": table}, examples=examples)


@np.errstate(all="ignore")
def proved(example: Example) -> GlobalSmoothness:
    """Prove an ℓ on the whole domain with the example's ρ, and as low as possible at u = 2."""
    domain = [x] if example.half_line else []
    f = Function(["x"], [x], example.f, domain, np.ones(1))
    samples = draw_samples(f, [np.array([[0.5, 2.0]])], f.x0[None])
    return prove_everywhere(Proof(f), samples, StepSizeCriterion(g0=1.0, Delta=None), example.rho)


def survey(example: Example, ell: Ell, points: int) -> CurvatureSurvey:
    """Compare |f″| with ℓ(|f′|) along the example's range, and fit ρ where it is steepest."""
    f = Formula(example.f, [x])
    derivatives = sp.lambdify(x, [*f.partials, *f.second_partials], "mpmath")

    def logs(s: float) -> list[float]:
        """Return log₁₀ of |f′|, |f″| and ℓ(|f′|), and the ratio of the last two."""
        u, curvature = map(abs, derivatives(mpmath.exp(s) if example.half_line else mpmath.mpf(s)))
        envelope = ell.L0 + ell.Lrho * u**ell.rho
        return [
            *map(float, map(mpmath.log10, (u, curvature, envelope))),
            float(curvature / envelope),
        ]

    start, end = example.probe
    grid = np.geomspace(start, end, points) if start * end > 0 else np.linspace(start, end, points)
    columns = ["log10_gradient", "log10_curvature", "log10_envelope", "ratio"]
    curve = pd.DataFrame(map(logs, grid), columns=columns)
    peak = int(curve["ratio"].argmax())
    around = sorted(grid[[max(peak - 1, 0), min(peak + 1, points - 1)]])
    refined = -minimize_scalar(lambda s: -logs(s)[3], bounds=around, method="bounded").fun
    steep = curve.tail(points // 5)
    rho = slope(steep["log10_gradient"], steep["log10_curvature"])
    return CurvatureSurvey(curve, at_most("envelope", np.append(curve["ratio"], refined), 1.0), rho)


def assumptions(example: Example) -> dict[str, Any]:
    """Tell whether f is closed, is bounded below and has a minimiser, from its two limits."""
    # SymPy 1.14 takes the limit of 2ˣ at −∞ to be ∞, so the left end is approached through +∞.
    left = sp.limit(example.f.subs(x, 1 / x if example.half_line else -x), x, sp.oo)
    lowest_end = sp.Min(left, sp.limit(example.f, x, sp.oo))
    return {
        "closed": not example.half_line or left == sp.oo,
        "bounded_below": lowest_end != -sp.oo,
        # The others are monotone, so only a function that rises at both ends has a minimiser.
        "minimiser": lowest_end == sp.oo,
    }
