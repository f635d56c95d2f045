"""The diagnosis of NumPy callables: a descent, a survey around it, and the facts that they show."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from gensmooth.checking import facts
from gensmooth.checking.callables import searches
from gensmooth.checking.callables.survey import EllFit, Sample, Survey
from gensmooth.checking.facts import AGREES, Diagnosis, Fact, Facts, Smoothness, not_convex
from gensmooth.checking.request import CheckRequest
from gensmooth.core.arrays import Array
from gensmooth.core.problem import Problem, Sampled
from gensmooth.core.smoothness import Ell
from gensmooth.engine.noise import Supplied
from gensmooth.problems.callables import Callables, check_derivatives
from gensmooth.problems.differences import norm
from gensmooth.verify.rates import slope

_CLEAR_TREND = 0.2


class CallablesRequest(CheckRequest):
    """A request to check callables. Its own fields are Python objects, which no record holds."""

    f: InstanceOf[Callables] = Field(exclude=True)
    x_star: InstanceOf[np.ndarray] | None = Field(exclude=True)
    ell: InstanceOf[Ell] | None = Field(exclude=True)
    """Without it, one is fitted."""
    ell_text: str | None = Field(exclude=True)
    """How to show an ℓ that its three constants may not describe."""
    supplied: InstanceOf[Supplied] | None = Field(None, exclude=True)
    """The user's own stochastic gradient."""

    @property
    def is_noisy(self) -> bool:
        """Whether noise is added, or the user's function draws it."""
        return super().is_noisy or self.supplied is not None


@np.errstate(all="ignore")
def diagnose(request: CallablesRequest) -> Diagnosis:
    """Find the facts of callables, by sampling them around a descent from x₀."""
    f, x_star = request.f, request.x_star
    check_derivatives(f)
    end = searches.descend(f, x_star if x_star is not None and np.isfinite(f(x_star)) else f.x0)
    attained = searches.is_minimiser(f, end)
    if attained and x_star is None:
        end = searches.edge_of_plateau(f, end)
    # A descent that runs off says nothing of the scale, so only its first stretch counts.
    travel = norm(end - f.x0)
    fraction = 1.0 if attained or not travel else min(1.0, 16 * f.scale / travel)
    centre = end if fraction == 1 else f.x0 + fraction * (end - f.x0)
    survey = Survey(f, centre, 2 * max(fraction * travel, f.scale), request.ell)
    survey.measure_value(end)
    if request.ell:
        survey.try_to_refute()
    else:
        survey.fit_ell()
    if not survey.is_refuted:
        survey.look_for_blow_up(searches.stationary_point(f, end) if attained else centre)
    return _Evidence(request, f, survey, end, attained).diagnosis()


@dataclass(frozen=True)
class _Evidence:
    """The survey and the end of the descent, from which each fact is read."""

    request: CallablesRequest
    f: Callables
    survey: Survey
    end: Array
    attained: bool
    """Whether the descent ends at a minimiser."""

    @np.errstate(all="ignore")
    def second_look(self, iterates: Iterable[Array]) -> Diagnosis:
        """Diagnose f again, with samples along a run that failed."""
        self.survey.follow_run(iterates)
        return self.diagnosis(also=", and along a run that failed")

    def diagnosis(self, also: str = "") -> Diagnosis:
        """State the facts. `also` says where else f was sampled."""
        f, survey = self.f, self.survey
        region = Sampled(sum(s.origin != "search" for s in survey.samples), survey.radius)
        smoothness, (convex, mu) = self._smoothness(region, also), self._convexity()
        f_star = self._f_star(convex)
        known = Facts(self._domain(), convex, mu, f_star, self._minimiser(f_star))
        problem, obstacle = None, facts.first_obstacle(smoothness, known)
        if not obstacle:
            error = 2 * np.nan_to_num(np.fmax(f.value_error(self.end), survey.run_error))
            if self.attained:
                error += norm(f.grad(self.end)) * survey.radius
            problem = Problem(
                "f", f, f.x0, survey.ell, f_star.value, known.x_star.value, convex.value, mu.value,
                f_star_error=float(error), diagnosed=True, region=region,
                resting_point=self.end if self.attained and not convex.value else None,
            )  # fmt: skip
        steps = searches.budget(f, 100_000, 100)
        shown = pd.DataFrame(survey.shown(), columns=Sample._fields).drop(columns="distance")
        return Diagnosis(
            "", _names(f.x0), f.x0, smoothness, known,
            shown.astype({"gradient": float, "curvature": float}),
            problem, obstacle, steps, steps, self.second_look,
            ell_is_claimed=survey.ell_is_claimed, f_star_is_exact=self._comes_down_to(f_star),
        )  # fmt: skip

    def _smoothness(self, region: Sampled, also: str) -> Smoothness:
        """Return what the samples show of ℓ: that it fails, that none fits, or that it holds."""
        survey, claim = self.survey, self.request.ell_text
        ell, (_, point, secant), blow_up = survey.ell, survey.ratio, survey.blow_up
        if survey.is_refuted and point is not None and secant is not None:
            u = secant.gradient
            note = facts.against_ell(_at(point), u, secant.curvature, ell(u))
            return Smoothness("refuted", ell, region, point, note, claim)
        if not region.points:
            note = "the gradient is not finite around any sample point"
            return Smoothness("undecided", self.request.ell, region, None, note, claim)
        if blow_up and not blow_up.is_a_kink:
            return Smoothness("undecided", None, region, blow_up.point, _unbounded(blow_up))
        if (kink := blow_up.point if blow_up else survey.kink) is not None:
            note = f"the gradient seems to jump at {_at(kink)}, and no ℓ fits a kink"
            return Smoothness("undecided", None, region, kink, note)
        samples = (
            f"differences of the gradient{' and products of hvp' if self.f.has_hvp else ''} at "
            f"{region.points:,} points, within {region.radius:.3g} of the start or of a descent "
            f"from it{also}"
        )
        note, growth = f"fitted to {samples}, and to an ascent on ‖∇²f‖/ℓ", EllFit(survey).growth()
        if survey.ell_is_claimed:
            note = f"by {samples}, and by an ascent on ‖∇²f‖/ℓ out to {survey.distances[-1]:.3g}"
        else:
            note += _trend_left_out(survey)
        if growth.trend == "growing":
            note += (
                ". Warning: further out the curvature keeps growing while the gradient does not, "
                f"so no ℓ seems to hold everywhere: ℓ({growth.u:.3g}) must be {growth.ell[0]:.3g} "
                f"within {growth.scales[0]:.3g}, and {growth.ell[-1]:.3g} within "
                f"{growth.scales[-1]:.3g}"
            )
        return Smoothness("sampled", ell, region, None, note, claim, growth)

    def _domain(self) -> Fact:
        """Return the fact on closedness, which is taken on trust unless a run meets an edge."""
        if (edge := self.survey.open_edge) is None:
            return Fact(True, "supplied", "wherever f is finite")
        note = f"f is not closed, or overflows: it stops at {_at(edge)} without tending to +∞"
        return Fact(False, "sampled", note)

    def _convexity(self) -> tuple[Fact, Fact]:
        """Return the facts on convexity and on μ."""
        request, (least, point, _) = self.request, self.survey.least_curvature
        if least < 0 and point is not None:
            return not_convex(request, "sampled", f"the curvature is negative at {_at(point)}")
        if self._is_above_lowest(self._tangent_at_lowest(), self.end):
            note = f"{self._lowest_sample()}, below the tangent at the end of a descent"
            return not_convex(request, "sampled", note)
        if request.convex is False:
            return not_convex(request, "supplied", "")
        convex = Fact(True, "supplied" if request.convex else "sampled")
        if request.mu and request.mu > least and point is not None:
            measured, claimed = facts.apart(least, request.mu)
            note = f"the least curvature at {_at(point)} is {measured}, under {claimed}"
            return convex, Fact(0.0, "refuted", note)
        if request.mu:
            return convex, Fact(request.mu, "supplied")
        return convex, Fact(0.0, "undecided", "μ is not supplied")

    def _tangent_at_lowest(self) -> float:
        """Return a value that no convex f is under at the lowest sample, going by the descent."""
        f, point = self.f, self.survey.lowest.point
        if point is None:
            return -np.inf
        slope = 2 * norm(f.grad(self.end)) + 16 * f.eps * self.survey.ell(0.0) * f.scale
        return f(self.end) - slope * norm(point - self.end)

    def _f_star(self, convex: Fact) -> Fact:
        """Return the fact on f*: the end of the descent if f is convex, or else the user's."""
        supplied, f = self.request.f_star, self.f
        if supplied is not None and self._is_above_lowest(supplied):
            return Fact(None, "refuted", f"{self._lowest_sample()}, below the supplied f_star")
        if convex.value and self.attained and not self._is_above_lowest(f(self.end), self.end):
            value = _shortest(f(self.end), f.value_error(self.end) / 8)
            return Fact(value, "sampled", "at a stationary point of a convex function")
        if supplied is not None:
            lowest = min(supplied, self.survey.lowest.value)
            return Fact(lowest, "supplied", "no value was found lower, beyond rounding")
        note = "f may go lower than the local descent does, so supply f_star"
        return Fact(None, "undecided", note)

    def _minimiser(self, f_star: Fact) -> Fact:
        """Return the fact on x*: the end of the descent, unless the user's x* is refuted."""
        if (x_star := self.request.x_star) is not None:
            value = self.f(x_star) - AGREES * (self.f(self.f.x0) - self.survey.lowest.value)
            if not np.isfinite(value):
                return Fact(None, "refuted", "f is not finite at the supplied x*")
            if self._is_above_lowest(value, x_star):
                note = f"{self._lowest_sample()}, lower than at the supplied x*"
                return Fact(None, "refuted", note)
        if self.attained and self._comes_down_to(f_star):
            return Fact(self.end, "sampled", "f attains f* there, to rounding")
        return Fact(None, "undecided", "no minimiser was found")

    def _comes_down_to(self, f_star: Fact) -> bool:
        """Say whether the descent ends at f*, to rounding."""
        return f_star.value is not None and self.f(self.end) - f_star.value <= self._slack(self.end)

    def _is_above_lowest(self, value: float, x: Array | None = None) -> bool:
        """Say whether a value, typed or else measured at x, is clearly above the lowest sample."""
        return value > self.survey.lowest.value + self._slack(x)

    def _slack(self, x: Array | None) -> float:
        """Return how far two values of f may differ by typing, and by rounding at x."""
        error = 0.0 if x is None else np.nan_to_num(self.f.value_error(x))
        typed = AGREES * abs(self.survey.lowest.value)
        return float(error + typed + 1e-12 * min(abs(self.f(self.f.x0)), 1))

    def _lowest_sample(self) -> str:
        point = self.survey.lowest.point
        return "" if point is None else f"f is {self.f(point):.10g} at {_at(point)}"


def _trend_left_out(survey: Survey) -> str:
    """Describe a rise of the curvature with u along the descent, if the fitted ℓ passes over it."""
    flow = np.reshape([s[:2] for s in survey.samples if s.origin == "descent"], (-1, 2))
    u, curvature = flow[(flow > 0).all(axis=1)].T
    power = slope(np.log(u), np.log(curvature))
    if not (power > _CLEAR_TREND and np.ptp(np.log(curvature / survey.ell(u))) > np.log(3)):
        return ""
    return (
        f". Along the descent the curvature goes about as u^{power:.2g}. This ℓ lies above that, "
        "as it covers the search's points too, and aims at a long constant step; Probe fits a run"
    )


def _unbounded(blow_up: searches.BlowUp) -> str:
    """Describe a blow-up of the curvature that is no kink."""
    point, far, near = blow_up
    point = np.array([_shortest(x, near.distance) for x in point])
    gradient = "as u falls to 0" if near.gradient < far.gradient / 16 else "while u does not"
    return (
        f"the curvature seems to grow without bound {gradient}, and no ℓ fits that: it is "
        f"{far.curvature:.3g} within {far.distance:.2g} of {_at(point)}, and "
        f"{near.curvature:.3g} within {near.distance:.2g}, where u = {near.gradient:.3g}"
    )


def _shortest(value: float, error: float) -> float:
    """Return the decimal with the fewest digits within `error` of the value."""
    decimals = (float(f"{value:.{digits}g}") for digits in range(1, 17))
    return next((short for short in (0.0, *decimals) if abs(short - value) <= error), value)


def _names(point: Array) -> list[str]:
    return [f"x{i}" for i in range(len(point))]


def _at(point: Array) -> str:
    return facts.written_point(_names(point), point)
