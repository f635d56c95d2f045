"""The diagnosis of a loss on a table. Its ℓ and its convexity are proved, not searched for."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field, InstanceOf

from gensmooth.checking.facts import Diagnosis, Fact, Facts, GlobalSmoothness, Smoothness
from gensmooth.checking.request import DataRequest
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import EVERYWHERE, Problem
from gensmooth.problems.data.batches import Batches
from gensmooth.problems.data.regression import Regression, Rows, regression
from gensmooth.proofs.wording import inequality, latex_lemma, named, say
from gensmooth.render.table import Math
from gensmooth.symbolic.functions import as_printed

# The work of one run is counted in cells of the table. A row's loss counts as so many cells.
RUN_WORK, _CELLS_IN_A_LOSS = 7e9, 17
FEWEST_STEPS, MOST_STEPS = 300, 1_000_000
_LATER_DIVISOR = 2
"""On a large table the later methods are the ones that can arrive within the budget."""
_UNSOLVED = "the solver does not converge"
_UNPROVED = "no ℓ is proved for these columns without an intercept; add a column of ones"
_SAMPLE_WORK = 1e10
"""The budget of the figure's samples of the Hessian."""


class TableRequest(DataRequest):
    """A request whose table is in memory, and takes the place of the file."""

    table: InstanceOf[pd.DataFrame] = Field(exclude=True)


def fitted(request: DataRequest) -> Regression:
    """Read the table, and fit the loss to it."""
    from gensmooth.problems.data.reading import read_table

    target = request.target
    table = request.table if isinstance(request, TableRequest) else read_table(request.data, target)
    return regression(
        table, target, request.loss, request.p, request.features, request.ridge, request.as_is
    )


@np.errstate(all="ignore")
def diagnose(request: DataRequest) -> Diagnosis:
    """Find the facts of a loss on a table: ℓ from the loss's own bound, and x* by a solver."""
    model, ridge = fitted(request), request.ridge
    problem, ell = model.problem, model.problem.ell
    proved = partial(Fact, status="certified", region=EVERYWHERE)
    mu = proved(problem.mu) if problem.mu else Fact(0.0, "undecided", "none is proved")
    facts = Facts(proved(True), proved(True), mu, *_optimum(model))
    diagnosed = replace(problem, diagnosed=True, f_star_error=ROUNDING * problem.f_scale)
    if request.batch:
        diagnosed = replace(diagnosed, noise=Batches(model, request.batch))
    rows: Rows = problem.parameters
    work = rows.blocks.size + _CELLS_IN_A_LOSS * rows.y.size
    steps = int(np.clip(RUN_WORK / work, FEWEST_STEPS, MOST_STEPS))
    unproved = Diagnosis(
        f"mean({model.loss.formula})" + (f" + {ridge:g}‖w‖²/2" if ridge else ""),
        model.design.names, problem.x0, Smoothness("undecided", note=_UNPROVED), facts,
        _curvature(problem, model.fit.point, rows.blocks.size), None, _UNPROVED, steps, steps,
        f_star_is_exact=True, later_divisor=_LATER_DIVISOR, data=_described(model),
    )  # fmt: skip
    if model.ell_proof is None:
        return unproved
    proof = say(model.ell_proof + (" The ridge term adds its weight." if ridge else ""))
    return replace(
        unproved, smoothness=Smoothness("certified", ell, EVERYWHERE, everywhere=True),
        problem=diagnosed if model.fit.converged else None, obstacle=_UNSOLVED,
        global_smoothness=GlobalSmoothness("certified", proof, ell),
        lemma=latex_lemma(_statement(model, ridge), proof),
    )  # fmt: skip


def _optimum(model: Regression) -> tuple[Fact, Fact]:
    """Return the facts on f* and x*."""
    fit = model.fit
    if not fit.converged:
        unknown = Fact(None, "undecided", f"{_UNSOLVED}; the numbers may span too many digits")
        return unknown, unknown
    if fit.attained:
        how = "by Newton's method, to rounding"
        which = "" if model.design.as_is else ", standardised"
        which += "" if model.has_full_rank else "; the shortest of many"
        return (
            Fact(fit.f_star, "sampled", how, EVERYWHERE),
            Fact(fit.point, "sampled", how + which, EVERYWHERE),
        )
    A, names = model.design.A, model.design.names
    sizes = np.abs(fit.last_step) * np.sqrt(np.einsum("ij,ij->j", A, A))
    sizes[0] *= model.design.as_is  # The intercept separates nothing.
    along = [names[k] for k in np.argsort(-sizes)[:3] if sizes[k] > sizes.max() / 10]
    cause = model.loss.why_no_minimiser
    why = f"there is no minimiser: {cause}, mostly by {', '.join(along)}; a ridge term gives one"
    return (
        Fact(fit.f_star, "sampled", "an infimum, to rounding", EVERYWHERE),
        Fact(None, "sampled", why),
    )


def _described(model: Regression) -> dict[str, Any]:
    """Return the field `data` of a record: how the table was read, and the coefficients."""
    design, fit = model.design, model.fit
    return {
        "rows": len(design.A),
        "target": design.target,
        "loss": model.loss.name,
        "classes": design.classes,
        "baselines": design.baselines,
        "warnings": design.warnings,
        "constant": design.constant,
        "left_out": design.row_labels + design.dependent,
        "row_labels": design.row_labels,
        "dependent": not model.has_full_rank,
        "means": [c.mean for c in design.coefficients],
        "scales": [c.scale for c in design.coefficients],
        "coefficients": design.in_own_units(fit.point) if fit.attained else None,
        "headerless": design.is_headerless,
    }


def _statement(model: Regression, ridge: float) -> Math:
    """State the lemma that the loss on this table is ℓ-smooth."""
    design, target = model.design, f"the column {model.design.target}"
    if design.classes:
        target = f"1 if {target} is {design.classes[1]} and otherwise 0"
    penalty = say("")
    if ridge:
        weight = named(as_printed(ridge) / 2, {})
        penalty = say(" Add ${}$ times the sum of the features' squared coefficients.", weight)
    features = f"an intercept and these features, standardised: {', '.join(design.names[1:])}"
    if design.as_is:
        features = f"these features: {', '.join(design.names)}"
    return say(
        "Let $f(w)$ be the mean of {} over the {} rows of the data. Here $y$ is {}, $z = a·w$, and "
        "$a$ holds {}.{} Then everywhere {}.",
        say(f"${model.loss.typeset}$"), f"{len(design.A):,}", target, features,
        penalty, inequality(model.problem.ell),
    )  # fmt: skip


def _curvature(problem: Problem, end: Array, cells: int) -> pd.DataFrame:
    """Sample ‖∇f‖ and ‖∇²f‖ for the figure, from the fit out to beyond the start."""
    count = int(np.clip(_SAMPLE_WORK / (cells * len(end)), 8, 200))
    directions = np.random.default_rng(0).standard_normal((count, len(end)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = (1 + np.linalg.norm(end)) * np.geomspace(1e-3, 2, count)[:, None]
    points = np.vstack([problem.x0, end + distances * directions])
    gradients = np.linalg.norm(problem.gradients(points), axis=1)
    table = pd.DataFrame({"gradient": gradients, "curvature": problem.spectrum(points)[1]})
    return table[np.isfinite(table).all(axis=1)]
