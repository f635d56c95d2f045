"""The diagnosis of NumPy callables. With no formula, all of it is sampled."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gensmooth.checking.callables.blow_up import BlowUp
from gensmooth.checking.callables.descent import descend, edge_of_plateau, is_minimiser
from gensmooth.checking.callables.gradient import check_gradient, check_hvp
from gensmooth.checking.callables.samples import Survey
from gensmooth.checking.callables.search import Search, affordable
from gensmooth.checking.facts import (
    AGREES,
    Diagnosis,
    Fact,
    Facts,
    Growth,
    Smoothness,
    against_ell,
    apart,
    first_obstacle,
    not_convex,
)
from gensmooth.checking.request import Claims
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem, Sampled
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables
from gensmooth.problems.differences import length

STEPS, DESCENT = (100_000, 100), (5000, 200)


@np.errstate(all="ignore")
def diagnose(
    f: Callables,
    x0: Array,
    ell: Ell | None,
    ell_text: str | None,
    claims: Claims,
    x_star: Array | None,
) -> Diagnosis:
    """Without `ell`, one is fitted. `ell_text` shows one that three constants may not describe."""
    check_gradient(f, x0)
    if f.has_hvp:
        check_hvp(f, x0)
    start = x_star if x_star is not None and np.isfinite(f.f(x_star)) else x0
    end = descend(f, start, affordable(DESCENT, len(x0)))
    attained = is_minimiser(f, x0, end)
    if attained and x_star is None:
        end = edge_of_plateau(f, x0, end)
    # A descent that runs off says nothing of the scale, so only its first stretch counts.
    travel = length(end - x0)
    share = 1.0 if attained or not travel else min(1.0, 16 * f.length / travel)
    centre = end if share == 1 else x0 + share * (end - x0)
    radius = 2 * max(share * travel, f.length)
    search = Search(f, x0, centre, radius, ell)
    search.survey.value_at(end)
    if ell:
        search.attack()
    else:
        search.fit()
    if not search.survey.is_refuted:
        search.look_for_a_blow_up(centre, attained)
    return _Findings(x0, end, attained, search, ell_text, claims, x_star).diagnosis()


@dataclass(frozen=True)
class _Findings:
    x0: Array
    end: Array
    """Of the descent."""
    attained: bool
    search: Search
    ell_text: str | None
    claims: Claims
    x_star: Array | None

    @property
    def survey(self) -> Survey:
        return self.search.survey

    @np.errstate(all="ignore")
    def second_look(self, iterates: Iterable[Array]) -> Diagnosis:
        self.search.along(iterates)
        return self.diagnosis(also=", and along a run that failed")

    def diagnosis(self, also: str = "") -> Diagnosis:
        f, x0, survey = self.survey.f, self.x0, self.survey
        smoothness, (convex, mu) = self._smoothness(also), self._convexity()
        f_star = self._f_star(convex)
        facts = Facts(self._domain(), convex, mu, f_star, self._minimiser(f_star))
        problem, obstacle = None, first_obstacle(smoothness, facts)
        if not obstacle:
            error = 2 * np.nan_to_num(np.fmax(f.value_error(self.end), survey.run_error))
            if self.attained:
                error += length(f.slope(self.end)) * self.search.radius
            problem = Problem(
                "f", f, x0, survey.ell, f_star.value, facts.x_star.value, convex.value, mu.value,
                f_star_error=float(error), diagnosed=True, region=self._region(),
                resting_point=self.end if self.attained and not convex.value else None,
            )  # fmt: skip
        steps = affordable(STEPS, len(x0))
        return Diagnosis(
            "", [f"x{i}" for i in range(len(x0))], x0, smoothness, facts,
            pd.DataFrame(survey.plotted, columns=["gradient", "curvature"], dtype=float).dropna(),
            problem, obstacle, steps, steps, self.second_look,
            ell_is_claimed=survey.is_stated, f_star_is_exact=self._comes_down_to(f_star),
        )  # fmt: skip

    def _region(self) -> Sampled:
        return Sampled(len(self.survey.plotted), self.search.radius)

    def _smoothness(self, also: str) -> Smoothness:
        survey, region = self.survey, self._region()
        ell, (_, point, secant) = survey.ell, survey.ratio
        if survey.is_refuted and point is not None and secant is not None:
            limit = ell(secant.gradient)
            note = against_ell(_at(point), secant.gradient, secant.curvature, limit)
            return Smoothness("refuted", ell, region, point, note, self.ell_text)
        if not region.points:
            note = "the gradient is not finite around any sample point"
            stated = ell if survey.is_stated else None
            return Smoothness("undecided", stated, region, None, note, self.ell_text)
        if (found := survey.blow_up) and not found.is_a_kink:
            return Smoothness("undecided", None, region, found.point, _unbounded(found))
        if (kink := found.point if found else survey.kink) is not None:
            note = f"the gradient seems to jump at {_at(kink)}, and no ℓ fits a kink"
            return Smoothness("undecided", None, region, kink, note)
        growth = self.search.growth()
        note = self._evidence(also) + (f". {_warning(growth)}" if growth.trend == "growing" else "")
        return Smoothness("sampled", ell, region, None, note, self.ell_text, growth)

    def _evidence(self, also: str) -> str:
        region, products = self._region(), " and products of hvp" if self.survey.f.has_hvp else ""
        samples = (
            f"differences of the gradient{products} at {region.points:,} points, within "
            f"{region.radius:.3g} of the start or of a descent from it{also}"
        )
        if self.survey.is_stated:
            return (
                f"by {samples}, and by an ascent on ‖∇²f‖/ℓ out to {self.search.distances[-1]:.3g}"
            )
        return f"fitted to {samples}, and to an ascent on ‖∇²f‖/ℓ"

    def _domain(self) -> Fact:
        if (edge := self.survey.open_edge) is None:
            return Fact(True, "supplied", "wherever f is finite")
        note = f"f is not closed, or overflows: it stops at {_at(edge)} without tending to +∞"
        return Fact(False, "sampled", note)

    def _convexity(self) -> tuple[Fact, Fact]:
        claims, (least, point, _) = self.claims, self.survey.least
        if least < 0 and point is not None:
            return not_convex(claims, "sampled", f"the curvature is negative at {_at(point)}")
        if self._is_above_lowest(self._tangent_at_lowest(), self.end):
            note = f"{self._reaches()}, below the tangent at the end of a descent"
            return not_convex(claims, "sampled", note)
        if claims.convex is False:
            return not_convex(claims, "supplied", "")
        convex = Fact(True, "supplied" if claims.convex else "sampled")
        if claims.mu and claims.mu > least and point is not None:
            shown, claimed = apart(least, claims.mu)
            note = f"the least curvature at {_at(point)} is {shown}, under {claimed}"
            return convex, Fact(0.0, "refuted", note)
        if claims.mu:
            return convex, Fact(claims.mu, "supplied")
        return convex, Fact(0.0, "undecided", "μ is not supplied")

    def _tangent_at_lowest(self) -> float:
        """No convex function is under this at the lowest sample, with a margin for the slope."""
        f, point = self.survey.f, self.survey.lowest.point
        if point is None:
            return -np.inf
        slope = 2 * length(f.slope(self.end)) + 16 * f.eps * self.survey.ell(0.0) * f.length
        return f.f(self.end) - slope * length(point - self.end)

    def _f_star(self, convex: Fact) -> Fact:
        supplied, f = self.claims.f_star, self.survey.f
        if supplied is not None and self._is_above_lowest(supplied):
            return Fact(None, "refuted", f"{self._reaches()}, below the supplied f_star")
        if convex.value and self.attained and not self._is_above_lowest(f.f(self.end), self.end):
            value = _shortest(f.f(self.end), f.value_error(self.end) / 8)
            return Fact(value, "sampled", "at a stationary point of a convex function")
        if supplied is not None:
            lowest = min(supplied, self.survey.lowest.value)
            return Fact(lowest, "supplied", "no value was found lower, beyond rounding")
        return Fact(
            None, "undecided", "f may go lower than the local descent does, so supply f_star"
        )

    def _minimiser(self, f_star: Fact) -> Fact:
        f = self.survey.f
        if self.x_star is not None:
            value = f.f(self.x_star) - AGREES * (f.f(self.x0) - self.survey.lowest.value)
            if not np.isfinite(value):
                return Fact(None, "refuted", "f is not finite at the supplied x*")
            if self._is_above_lowest(value, self.x_star):
                return Fact(None, "refuted", f"{self._reaches()}, lower than at the supplied x*")
        if self.attained and self._comes_down_to(f_star):
            return Fact(self.end, "sampled", "f attains f* there, to rounding")
        return Fact(None, "undecided", "no minimiser was found")

    def _comes_down_to(self, f_star: Fact) -> bool:
        value = self.survey.f.f(self.end)
        return f_star.value is not None and value - f_star.value <= self._slack(self.end)

    def _slack(self, x: Array | None) -> float:
        f = self.survey.f
        error = 0.0 if x is None else np.nan_to_num(f.value_error(x))
        typed = AGREES * abs(self.survey.lowest.value)
        return float(error + typed + 1e-12 * min(abs(f.f(self.x0)), 1))

    def _is_above_lowest(self, value: float, x: Array | None = None) -> bool:
        """Beyond the error of both. `x` is where the value was measured, if it was."""
        return value > self.survey.lowest.value + self._slack(x)

    def _reaches(self) -> str:
        _, point, _ = self.survey.lowest
        return "" if point is None else f"f is {self.survey.f.f(point):.10g} at {_at(point)}"


def _unbounded(found: BlowUp) -> str:
    _, far, near = found
    point = np.array([_shortest(x, near.distance) for x in found.point])
    gradient = "as u falls to 0" if near.gradient < far.gradient / 16 else "while u does not"
    return (
        f"the curvature seems to grow without bound {gradient}, and no ℓ fits that: it is "
        f"{far.curvature:.3g} within {far.distance:.2g} of {_at(point)}, and "
        f"{near.curvature:.3g} within {near.distance:.2g}, where u = {near.gradient:.3g}"
    )


def _warning(growth: Growth) -> str:
    return (
        f"Warning: further out the curvature keeps growing while the gradient does not, so no ℓ "
        f"seems to hold everywhere: ℓ({growth.u:.3g}) must be {growth.ell[0]:.3g} within "
        f"{growth.scales[0]:.3g}, and {growth.ell[-1]:.3g} within {growth.scales[-1]:.3g}"
    )


def _shortest(value: float, error: float) -> float:
    decimals = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((short for short in (0.0, *decimals) if abs(short - value) <= error), value)


def _at(point: Array) -> str:
    shown = [f"x{i} = {x:.12g}" for i, x in enumerate(point[: 12 if len(point) <= 12 else 3])]
    return ", ".join(shown if len(point) <= 12 else [*shown, "…"])
