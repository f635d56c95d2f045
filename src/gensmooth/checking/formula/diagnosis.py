"""The diagnosis of a formula, step by step."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import sympy as sp

from gensmooth.checking import envelope
from gensmooth.checking.facts import Diagnosis, Fact, Facts, Smoothness, first_obstacle
from gensmooth.checking.formula import lemma, minimum, optimum, region, shape
from gensmooth.checking.formula.landscape import Landscape
from gensmooth.checking.formula.smoothness import Examination
from gensmooth.checking.language import reading
from gensmooth.checking.request import OwnProblem
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import EVERYWHERE, Box, Problem, contains
from gensmooth.problems.differences import EPS
from gensmooth.proofs.intervals import Interval, norm
from gensmooth.symbolic.graph import TooLargeError

# Of one run, in arithmetic operations.
RUN_WORK = 1e9
LARGEST = 1e150
_UNDERFLOW = 1e-280


@np.errstate(all="ignore")
def diagnose(settings: OwnProblem) -> Diagnosis:
    f, box, claimed, x_star = reading.read_problem(settings)
    try:
        land = Landscape(f)
    except TooLargeError:
        return undiagnosed(settings, "the Hessian of this formula is too large for the budget")
    return _diagnose(settings, land, box, claimed, x_star, iterates=[])


@np.errstate(all="ignore")
def _diagnose(
    settings: OwnProblem,
    land: Landscape,
    given_box: Array | None,
    claimed: sp.Expr | None,
    x_star: Array | None,
    iterates: Iterable[Array],
) -> Diagnosis:
    """`iterates` are those of a run that failed, if this is the second look."""
    f = land.f
    value, g0 = _at_start(land)
    path = minimum.path_from(land, f.x0)
    supplied = []
    if x_star is not None and land.piece.contains(x_star[None]):
        supplied = [minimum.path_from(land, x_star)]
    if not (boxes := _boxes(land, path, supplied, given_box)):
        return undiagnosed(settings, "no box around the start is proved to lie in the domain")
    domain = _domain(land, boxes[0])
    visited = np.array([f.x0, *iterates])
    visited = visited[land.piece.contains(visited)]
    low = minimum.lowest(land, boxes[0], [*supplied, path, visited], bool(supplied))
    end = path[contains(boxes[0], path)][-1]
    cloud = land.cloud(boxes, np.vstack([visited, end, low.point if low.attained else end]))

    # Theorem 5.2 is the only one that a non-convex function can get, so its step is the aim.
    concave = bool(np.any(cloud.lowest < 0))
    Delta = max(0.0, value - low.lower) if concave and not low.unbounded else None
    aim = envelope.Aim(g0 or 1.0, Delta if Delta is not None and Delta < LARGEST else None)
    examination = Examination(land, cloud, boxes, given_box is None, aim)
    (smoothness, whole), proof = examination.smoothness(claimed, end), examination.proof
    box = boxes[0] if smoothness.box is None or smoothness.status == "refuted" else smoothness.box
    least = shape.least_curvature(land, cloud, box)
    convex, mu = shape.convexity(land, cloud, box, least, settings)
    if smoothness.ell is None and convex.value:
        convex = mu = Fact(None, "undecided", "the Hessian cannot show it here")
    convex, mu = proof.with_shape_everywhere(convex, mu)
    f_star = optimum.optimal_value(land, low, box, convex)
    if not convex.value or not low.attained:
        f_star = proof.with_floor_everywhere(f_star, max(0.0, value - low.lower))
    if settings.f_star is not None:
        f_star = optimum.supplied_value(land, low, f_star, convex, settings.f_star)
    minimiser = optimum.minimiser(land, low, f_star, x_star)
    if smoothness.witness is not None and smoothness.ell is None and not low.attained:
        minimiser = _unless_proved(minimiser, "not examined, because of the kink")
    facts = Facts(proof.with_closed_domain(domain), convex, mu, f_star, minimiser)

    walls, ends = _walls(f.symbols)
    boxed = land.formula.within([*walls, *f.domain], ends)
    problem, obstacle = None, first_obstacle(smoothness, facts)
    if smoothness.ell and not obstacle:
        usable = minimiser.value is not None and optimum.attains(low, f_star)
        problem = Problem(
            "f", boxed, f.x0, smoothness.ell, f_star.value,
            x_star=low.point if usable else None,
            convex=bool(convex.value),
            mu=mu.value or 0.0,
            f_star_error=_gap_error(land, low, f_star, box, np.vstack([end, visited[1:]])),
            diagnosed=True,
            resting_point=None if convex.value else end,
        ).within(Box(box))  # fmt: skip
    # A compiled kernel runs several seeds at once.
    draws_work = RUN_WORK * (2 if boxed.inlines else 1 / 2)
    shown = cloud.inside(box if smoothness.box is None else smoothness.box)
    return Diagnosis(
        f.show(f.expression), f.names, f.x0, smoothness, facts,
        pd.DataFrame({"gradient": shown.gradient, "curvature": shown.curvature}),
        problem, obstacle,
        affordable_steps=int(RUN_WORK / (60 + land.enclosure.cost)),
        affordable_draws=int(draws_work / (10 + land.enclosure.cost)),
        second_look=partial(_diagnose, settings, land, given_box, claimed, x_star),
        ell_is_claimed=claimed is not None, whole=whole, box_is_given=given_box is not None,
        lemma=lemma.of_a_formula(f, smoothness, whole, claimed),
        f_star_is_exact=optimum.comes_down_to(low, f_star),
    )  # fmt: skip


def _unless_proved(fact: Fact, why: str) -> Fact:
    return fact if fact.status in ("certified", "refuted") else Fact(None, "undecided", why)


def _gap_error(
    land: Landscape, low: minimum.Lowest, f_star: Fact, box: Array, points: Array
) -> float:
    """How far a computed f − f* may be from the truth, at the lowest point and at these."""
    # A hair to one side: where an abs, max or min switches, an enclosure must cover both branches.
    aside = 4 * EPS * np.abs(box).max(axis=1) * np.linspace(1, 2, len(box))
    heights, slopes = land.heights(points), land.enclosure.gradients_at(points + aside)
    slope_error = np.linalg.norm(slopes.high - slopes.low, axis=1)
    rounding = heights.high - heights.low + slope_error * np.linalg.norm(points - points[0], axis=1)
    error = 2 * np.fmax.reduce(rounding, initial=0.0)
    if f_star.value == low.floor and optimum.reaches_floor(land, low):
        return float(error + _cancellation(land, low))
    error += low.tolerance
    if low.attained:
        slope = norm(land.enclosure.gradients_at(low.point[None] + aside)).high.item()
        error += low.upper - low.lower + slope * np.linalg.norm(np.ptp(box, axis=1))
    return float(error)


def _cancellation(land: Landscape, low: minimum.Lowest) -> float:
    """The rounding error of f around an exact minimiser, beyond what every check allows for.

    It is all but 0 for x², so that a bound is tested however small it gets, and not for cosh x − 1.
    """
    way = land.f.x0 - low.point
    turned = np.random.default_rng(0).standard_normal((3, len(way))) * np.linalg.norm(way)
    offsets = np.vstack(
        np.geomspace(1, 1e-140, 281)[:, None, None] * np.vstack([way, -way, turned])
    )
    points = low.point + offsets[land.piece.allows(low.point + offsets)]
    heights, slopes = land.heights(points), land.enclosure.gradients_at(points)
    distances = np.linalg.norm(points - low.point, axis=1)
    error = (
        heights.high - heights.low + np.linalg.norm(slopes.high - slopes.low, axis=1) * distances
    )
    sizes = heights.low - low.floor + (np.linalg.norm(low.point) + distances) * norm(slopes).low
    largest = np.fmax.reduce(error[error > ROUNDING * sizes], initial=0.0)
    return float(min(2 * largest, low.tolerance) + _UNDERFLOW)


def undiagnosed(settings: OwnProblem, why: str) -> Diagnosis:
    f, *_ = reading.read_problem(settings)
    unknown = Fact(None, "undecided", "not examined")
    return Diagnosis(
        f.show(f.expression), f.names, f.x0, Smoothness("undecided", note=why),
        Facts(*[unknown] * len(Facts._fields)),
        pd.DataFrame({"gradient": [], "curvature": []}), None, why, 0, 0,
    )  # fmt: skip


def _at_start(land: Landscape) -> tuple[float, float]:
    """f and ‖∇f‖ there, once float64 is seen to cope with them."""
    f = land.f
    if all(slope == 0 for slope in land.formula.partials):
        raise InputError("the function is constant, so there is nothing to minimise")
    value, gradient = (land.derivative(order, f.x0[None])[0] for order in (0, 1))
    if np.isfinite(value) and np.isnan(gradient).any() and abs(value) < LARGEST:
        raise InputError(
            f"the gradient cannot be evaluated at the start {f.at(f.x0)}: a kink, or overflow"
        )
    if not np.all(np.abs([value, *gradient, *f.x0]) < LARGEST):
        raise InputError(
            f"overflow at the start {f.at(f.x0)}: x, f and its gradient must be under "
            f"{LARGEST:g}, and every part of the formula must fit in float64"
        )
    # Around the start, at every distance from its own size down.
    sizes = (1 + np.abs(f.x0)) * np.geomspace(1e-9, 64, 64)[:, None]
    near = f.x0 + sizes * land.rng.uniform(-1, 1, sizes.shape)
    near = np.vstack([f.x0, near[land.piece.allows(near)]])
    last_digit = land.enclosure.gradients_over(
        Interval(*np.nextafter(near, [[[-np.inf]], [[np.inf]]]))
    )
    blur = np.hypot.reduce(last_digit.high - last_digit.low, axis=1, initial=0.0)
    if np.all(blur > np.maximum(norm(last_digit).high / 100, 1e-290)):
        raise InputError(
            f"float64 cannot resolve f at the start {f.at(f.x0)}: around it, the gradient is lost "
            "in rounding. Either f is constant, or the formula needs a shift or a form with less "
            "cancellation"
        )
    return float(value), float(np.hypot.reduce(gradient, initial=0.0))


def _boxes(land: Landscape, path: Array, supplied: list[Array], given: Array | None) -> list[Array]:
    """Choose boxes, from wide to tight, around the descent from the start and the user's x*."""
    if given is not None:
        if np.abs(given).max() > LARGEST:
            raise InputError(f"the box must lie within ±{LARGEST:g}, or squares overflow")
        if not land.piece.proves(given):
            raise InputError(
                f"the box must be proved to lie inside the domain, {_conditions(land)}; shrink it"
            )
        return [given]
    x0 = land.f.x0
    if not minimum.is_stationary(land, path[-1:]):
        # The descent runs off, so the box takes only its first stretch.
        near = np.abs(path - x0).max(axis=1) <= 10 * min(1 + np.abs(x0).max(), 4 * land.length)
        well_inside = (land.margins(path) >= land.margins(x0[None]) / 100).all(axis=1)
        path = path[np.logical_and.accumulate(near & well_inside)]
    minimisers = [other[-1:] for other in supplied if minimum.is_stationary(land, other[-1:])]
    boxes = region.default_boxes(land, np.vstack([path, *minimisers]))
    # The wide box has one width for all variables, which is too much for a small one.
    if boxes[1:] and not np.all(abs(land.derivative(2, land.scatter(boxes[0], [1], 64))) < LARGEST):
        return boxes[1:]
    return boxes


def _conditions(land: Landscape) -> str:
    conditions = [f"{land.f.show(condition)} > 0" for condition in land.f.domain]
    if len(conditions) > 4:
        conditions[3:] = [f"{len(conditions) - 3} more"]
    return " and ".join(conditions) or "everywhere"


def _domain(land: Landscape, box: Array) -> Fact:
    if not land.f.domain:
        return Fact(True, "certified", "everywhere", EVERYWHERE)
    if (edge := region.open_boundary(land, box)) is not None:
        where = land.f.at(edge.point)
        if not edge.is_final:
            note = f"{_conditions(land)} is examined; f stays finite at {where}, and may go on"
            return Fact(None, "undecided", note)
        note = f"{_conditions(land)}; f is not closed: it does not tend to +∞ at {where}"
        return Fact(False, "sampled", note)
    return Fact(True, "sampled", f"{_conditions(land)}; f tends to +∞ at every pole or edge found")


def _walls(symbols: list[sp.Symbol]) -> tuple[list[sp.Expr], list[sp.Symbol]]:
    """The box as a domain, so that a run which leaves it stops there."""
    ends = sp.symbols(f"end:{2 * len(symbols)}", real=True)
    sides = zip(symbols, ends[::2], ends[1::2], strict=True)
    return [margin for x, low, high in sides for margin in (x - low, high - x)], list(ends)
