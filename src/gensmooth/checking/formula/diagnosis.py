"""The diagnosis of a formula, step by step: boxes, samples, ℓ, convexity, f*, x* and a lemma."""

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import sympy as sp

from gensmooth.checking.envelope import StepSizeCriterion
from gensmooth.checking.facts import (
    Diagnosis,
    Fact,
    Facts,
    GlobalSmoothness,
    Smoothness,
    first_obstacle,
    levels_off,
)
from gensmooth.checking.formula import curvature, minimum, sampling
from gensmooth.checking.formula.sampling import LARGEST
from gensmooth.checking.language.reading import TypedProblem, read_problem
from gensmooth.checking.request import FormulaRequest
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import EVERYWHERE, Box, Problem, contains
from gensmooth.problems.formula import Formula
from gensmooth.proofs.function import Function, shortened
from gensmooth.proofs.intervals import Interval, norm
from gensmooth.proofs.whole_domain import Proof
from gensmooth.proofs.wording import Sentence, inequality, latex_lemma, listed, named, say, shown
from gensmooth.symbolic.functions import MaxOrMin, as_printed
from gensmooth.symbolic.graph import TooLargeError

_RUN_WORK = 1e9
"""Arithmetic operations for one run."""
_BY_MACHINE = say("The inequalities are verified by gensmooth, in interval arithmetic.")


@np.errstate(all="ignore")
def diagnose(settings: FormulaRequest) -> Diagnosis:
    """Find the facts of a typed formula, and the problem on which the theorems can run."""
    typed = read_problem(settings)
    try:
        _ = typed.f.enclosure
    except TooLargeError:
        return undiagnosed(settings, "the Hessian of this formula is too large for the budget")
    return _diagnose(settings, typed, iterates=[])


@np.errstate(all="ignore")
def _diagnose(
    settings: FormulaRequest, typed: TypedProblem, iterates: Iterable[Array]
) -> Diagnosis:
    """Take each step in turn. On a second look, `iterates` are those of a run that failed."""
    f = typed.f
    f0, g0 = _at_start(f)

    # Where to look: boxes around the descents from x₀ and from the user's x*.
    path, from_x_star = sampling.path_from(f, f.x0), []
    if typed.x_star is not None and f.piece.contains(typed.x_star[None]):
        from_x_star = [sampling.path_from(f, typed.x_star)]
    if typed.box is not None:
        boxes = [_checked_box(f, typed.box)]
    elif not (boxes := sampling.choose_boxes(f, path, [other[-1] for other in from_x_star])):
        return undiagnosed(settings, "no box around the start is proved to lie in the domain")
    open_edge = _open_edge(f, boxes[0]) if f.domain else None
    visited = np.array([f.x0, *iterates])
    visited = visited[f.piece.contains(visited)]
    low = minimum.find_lowest(f, boxes[0], [*from_x_star, path, visited], bool(from_x_star))
    end = path[contains(boxes[0], path)][-1]
    anchors = np.vstack([visited, end, low.point if low.attained else end])
    samples = sampling.draw_samples(f, boxes, anchors)

    # ℓ. Theorem 5.2 is the only one for a non-convex function, so its step size then counts.
    Delta = max(0.0, f0 - low.lower)
    needs_Delta = np.any(samples.lowest < 0) and not low.unbounded and Delta < LARGEST
    criterion = StepSizeCriterion(g0 or 1.0, Delta if needs_Delta else None)
    smoothness, whole, proof = curvature.find_ell(typed, samples, boxes, criterion, end)
    box = boxes[0] if smoothness.box is None or smoothness.status == "refuted" else smoothness.box

    # The other hypotheses, on that box or everywhere.
    convex, mu = curvature.convexity(f, samples, box, settings)
    if smoothness.ell is None and convex.value:
        convex = mu = Fact(None, "undecided", "the Hessian cannot show it here")
    convex, mu = curvature.convexity_everywhere(proof, convex, mu)
    f_star = minimum.optimal_value(f, low, box, convex, proof, Delta)
    if settings.f_star is not None:
        f_star = minimum.supplied_value(f, low, f_star, convex, settings.f_star)
    x_star = minimum.minimiser(f, low, f_star, typed.x_star)
    has_kink = smoothness.witness is not None and smoothness.ell is None
    if has_kink and not low.attained and x_star.status not in ("certified", "refuted"):
        x_star = Fact(None, "undecided", "not examined, because of the kink")
    facts = Facts(_domain(f, boxes[0], open_edge, proof), convex, mu, f_star, x_star)

    # The problem for the theorems.
    objective, is_exact = _stopping_at_a_box(f), minimum.comes_down_to(low, f_star)
    problem, obstacle = None, first_obstacle(smoothness, facts)
    if smoothness.ell and not obstacle:
        problem = Problem(
            "f", objective, f.x0, smoothness.ell, f_star.value,
            x_star=low.point if x_star.value is not None and low.attained and is_exact else None,
            convex=bool(convex.value),
            mu=mu.value or 0.0,
            f_star_error=minimum.gap_error(f, low, f_star, box, np.vstack([end, visited[1:]])),
            diagnosed=True,
            resting_point=None if convex.value else end,
        ).within(Box(box))  # fmt: skip
    # A compiled kernel runs several seeds at once.
    draws_work = _RUN_WORK * (2 if objective.inlines else 1 / 2)
    drawn = samples.inside(box if smoothness.box is None else smoothness.box)
    return Diagnosis(
        f.show(f.expression), f.names, f.x0, smoothness, facts,
        pd.DataFrame({"gradient": drawn.gradient, "curvature": drawn.curvature}),
        problem, obstacle,
        affordable_steps=int(_RUN_WORK / (60 + f.enclosure.cost)),
        affordable_draws=int(draws_work / (10 + f.enclosure.cost)),
        second_look=partial(_diagnose, settings, typed),
        ell_is_claimed=typed.claimed is not None,
        global_smoothness=whole, box_is_given=typed.box is not None,
        lemma=_lemma(f, smoothness, whole, typed.claimed), f_star_is_exact=is_exact,
    )  # fmt: skip


def undiagnosed(settings: FormulaRequest, why: str) -> Diagnosis:
    """Return a diagnosis in which every fact is undecided, for this reason."""
    f = read_problem(settings).f
    unknown = Fact(None, "undecided", "not examined")
    return Diagnosis(
        f.show(f.expression), f.names, f.x0, Smoothness("undecided", note=why),
        Facts(*[unknown] * len(Facts._fields)),
        pd.DataFrame({"gradient": [], "curvature": []}), None, why, 0, 0,
    )  # fmt: skip


def _at_start(f: Function) -> tuple[float, float]:
    """Return f(x₀) and ‖∇f(x₀)‖, once float64 is seen to cope with them."""
    start = f"the start {f.show_point(f.x0)}"
    if all(slope == 0 for slope in f.formula.partials):
        raise InputError("the function is constant, so there is nothing to minimise")
    value, gradient = (f.derivative(order, f.x0[None])[0] for order in (0, 1))
    if np.isfinite(value) and np.isnan(gradient).any() and abs(value) < LARGEST:
        raise InputError(f"the gradient cannot be evaluated at {start}: a kink, or overflow")
    if not np.all(np.abs([value, *gradient, *f.x0]) < LARGEST):
        raise InputError(
            f"overflow at {start}: x, f and its gradient must be under "
            f"{LARGEST:g}, and every part of the formula must fit in float64"
        )
    # Around the start, at every distance from its own size down.
    sizes = (1 + np.abs(f.x0)) * np.geomspace(1e-9, 64, 64)[:, None]
    near = f.x0 + sizes * f.rng.uniform(-1, 1, sizes.shape)
    near = np.vstack([f.x0, near[f.piece.allows(near)]])
    last_digit = f.enclosure.gradients(Interval(*np.nextafter(near, [[[-np.inf]], [[np.inf]]])))
    blur = np.hypot.reduce(last_digit.high - last_digit.low, axis=1, initial=0.0)
    if np.all(blur > np.maximum(norm(last_digit).high / 100, 1e-290)):
        raise InputError(
            f"float64 cannot resolve f at {start}: around it, the gradient is lost in rounding. "
            "Either f is constant, or the formula needs a shift or a form with less cancellation"
        )
    return float(value), float(np.hypot.reduce(gradient, initial=0.0))


def _checked_box(f: Function, box: Array) -> Array:
    """Return the user's box, once it is seen to be usable."""
    if np.abs(box).max() > LARGEST:
        raise InputError(f"the box must lie within ±{LARGEST:g}, or squares overflow")
    if not f.piece.proves(box):
        raise InputError(
            f"the box must be proved to lie inside the domain, {_conditions(f)}; shrink it"
        )
    return box


def _conditions(f: Function) -> str:
    conditions = [f"{f.show(condition)} > 0" for condition in f.domain]
    if len(conditions) > 4:
        conditions[3:] = [f"{len(conditions) - 3} more"]
    return " and ".join(conditions) or "everywhere"


def _open_edge(f: Function, box: Array) -> Array | None:
    """Return a point of the boundary at which f does not tend to +∞, if random rays find one."""
    rays = f.rng.standard_normal((64, len(box))) * np.ptp(box, axis=1)
    rays[::2] *= f.rng.integers(len(box), size=(32, 1)) == np.arange(len(box))
    edges = f.piece.towards(f.x0 + np.vstack([rays * scale for scale in (1, 30, 1000)]))
    # A walk can also end at its target or for lack of work, with every condition far from 0.
    edges = edges[np.any(f.piece.margins(edges) < 1e-9 * f.piece.margins(f.x0[None]), axis=1)]
    # Approach each edge in eleven steps, each ten times nearer.
    points = edges[:, None] + (f.x0 - edges)[:, None] * 10.0 ** -np.arange(1, 12)[:, None]
    flat = points.reshape(-1, len(box))
    margins, values = f.piece.conditions.at(flat), f.values(flat)
    # Nearer the edge than this, a value says more of rounding than of f.
    blur = (values.high - values.low) / (values.magnitude + f.values(f.x0[None]).magnitude)
    resolved = np.all(margins.low > 0.99 * margins.high, axis=1) & (blur < 1e-3)
    distances = np.abs(flat - np.repeat(edges, 11, axis=0)).max(axis=1)
    resolved &= distances > 1e-13 * np.abs(flat).max(axis=1)
    rows = zip(edges, values.high.reshape(-1, 11), resolved.reshape(-1, 11), strict=True)
    for edge, approach, usable in rows:
        if usable.sum() >= 3 and levels_off(*approach[usable][-3:]):
            return edge
    return None


def _domain(f: Function, box: Array, open_edge: Array | None, proof: Proof) -> Fact:
    """Return whether f is closed, with its domain in the note."""
    if not f.domain:
        return Fact(True, "certified", "everywhere", EVERYWHERE)
    may_go_on = open_edge is not None and not _ends_the_domain(f, open_edge)
    domain = _conditions(f) + (" is examined" if may_go_on else "")
    if proof.is_closed:
        return Fact(True, "certified", f"{domain}; f tends to +∞ at its boundary", EVERYWHERE)
    if open_edge is None:
        return Fact(True, "sampled", f"{domain}; f tends to +∞ at every pole or edge found")
    where = f.show_point(shortened(open_edge, 1e-7 * np.ptp(box, axis=1)))
    if may_go_on:
        return Fact(None, "undecided", f"{domain}; f stays finite at {where}, and may go on")
    return Fact(False, "sampled", f"{domain}; f is not closed: it does not tend to +∞ at {where}")


def _ends_the_domain(f: Function, edge: Array) -> bool:
    """Return whether a condition is negative just past the edge, so that f cannot go on there."""
    return bool(np.any(f.piece.margins(edge + np.outer([1e-9, 1e-6, 1e-3], edge - f.x0)) < 0))


def _stopping_at_a_box(f: Function) -> Formula:
    """Return f with the ends of a box as its parameters, so that a run which leaves it stops."""
    ends = sp.symbols(f"end:{2 * len(f.symbols)}", real=True)
    sides = zip(f.symbols, ends[::2], ends[1::2], strict=True)
    margins = [margin for x, low, high in sides for margin in (x - low, high - x)]
    return f.formula.within([*margins, *f.domain], ends)


def _lemma(f: Function, used: Smoothness, whole: GlobalSmoothness, claimed: sp.Expr | None) -> str:
    """State what is proved on the whole domain, or else on the box, in LaTeX, if anything is."""
    variables = listed(shown(f, x) for x in f.symbols)
    let = say("Let $f({}) = {}${}.", variables, shown(f, f.expression), _domain_in_words(f))
    if whole.status == "refuted":
        claim = "{} Then no non-decreasing function $ℓ$ has $‖∇²f‖ ≤ ℓ(‖∇f‖)$ with $∇f$ continuous."
        return latex_lemma(say(claim, let), whole.proof)
    # The Hessian need not exist where an abs, max or min switches.
    where = "almost everywhere" if f.expression.has(sp.Abs, MaxOrMin) else "everywhere"
    if (ell := claimed if claimed is not None and used.everywhere else whole.ell) is not None:
        proof = say("{} {}", whole.proof, _BY_MACHINE) if whole.ell else _BY_MACHINE
        return latex_lemma(say("{} Then {} {}.", let, where, inequality(ell)), proof)
    if used.status != "certified" or used.box is None:
        return ""
    sides = (
        say("${} ≤ {} ≤ {}$", _number(low), shown(f, x), _number(high))
        for x, (low, high) in zip(f.symbols, used.box, strict=True)
    )
    bound = inequality(used.ell if claimed is None else claimed)
    statement = say("{} Then {} on the box {}, {}.", let, where, listed(sides), bound)
    return latex_lemma(statement, say("By bisection of the box. {}", _BY_MACHINE))


def _domain_in_words(f: Function) -> Sentence:
    if not f.domain:
        return say("")
    conditions = listed(say("${} > 0$", shown(f, condition)) for condition in f.domain)
    start = listed(map(_number, f.x0))
    return say(", on the connected set around $({})$ where {}", start, conditions)


def _number(x: float) -> Sentence:
    return named(as_printed(x), {})
