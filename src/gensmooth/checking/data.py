"""The diagnosis of a loss on a table. Its ℓ and its convexity are proved, not searched for."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from gensmooth.checking.facts import Diagnosis, Fact, Facts, Global, Smoothness
from gensmooth.checking.formula import lemma
from gensmooth.checking.request import DataProblem
from gensmooth.core.arrays import ROUNDING, Array
from gensmooth.core.problem import EVERYWHERE, Problem
from gensmooth.problems.data.objective import Rows
from gensmooth.problems.data.regression import Regression, regression
from gensmooth.proofs.words import named, say
from gensmooth.render.table import Math
from gensmooth.symbolic.printing import as_printed

# Of one run, in cells of the table that are visited. A row's loss counts as so many cells.
RUN_WORK, _CELLS_IN_A_LOSS = 4e9, 10
FEWEST_STEPS, MOST_STEPS = 300, 1_000_000
_LATER_SHARE = 2
"""On a large table the later methods are the ones that can arrive within the budget."""
_UNSOLVED = "the solver does not converge"
_UNPROVED = "no ℓ is proved for these columns without an intercept; add a column of ones"
_SAMPLE_WORK = 1e10

_PROOFS = {
    "squared": "The Hessian is the mean of $aaᵀ$, and $ℓ$ bounds its largest eigenvalue.",
    "logistic": "The Hessian is at most a quarter of the mean of $aaᵀ$.",
    "poisson": "If $a·v ≥ ‖a‖²$ in every row, the Hessian's trace is at most $v·(∇f + b)$, where "
    "$b$ is the mean of $ya$. The intercept gives such a $v$, and a quadratic programme the "
    "shortest.",
    "gamma": "The Hessian's norm is at most the largest $‖a‖²$ times the mean of $y/e^z$, and the "
    "intercept's partial derivative is 1 minus that mean.",
    "lp": "Hölder's inequality bounds the Hessian by a multiple of $m^(p−2)$, where $m$ is the "
    "$p$-mean of the residuals. Either $m$ is at most twice its value at a fixed fit, or "
    "$m^(p−1) ≤ 3‖∇f‖/s$, where $s²$ is the least eigenvalue of the mean of $aaᵀ$.",
    "no intercept": "The Hessian is a mean of $caaᵀ$ with $c > 0$, and $∇f$ bounds the mean $g$ of "
    "$ca$. Rows with $a·v ≥ ‖a‖²$ for one $v$ add at most $v·g$ to its trace. Rows that surround 0 "
    "add at most a constant and a multiple of $‖g‖$, by Jensen's inequality.",
}


@np.errstate(all="ignore")
def diagnose(settings: DataProblem, table: pd.DataFrame | None = None) -> Diagnosis:
    """`table` takes the place of the file."""
    from gensmooth.problems.data.reading import read_table

    s = settings
    table = read_table(s.data, s.target) if table is None else table
    found = regression(table, s.target, s.loss, s.p, s.features, s.ridge, s.as_is)
    headerless = bool(table.attrs.get("numbered") and "row" in table.attrs)
    described = _described(found) | {"headerless": headerless}
    del table  # The runs need its memory.
    problem, ell = found.problem, found.problem.ell
    proved = partial(Fact, status="certified", region=EVERYWHERE)
    mu = proved(problem.mu) if problem.mu else Fact(0.0, "undecided", "none is proved")
    facts = Facts(proved(True), proved(True), mu, *_optimum(found))
    diagnosed = replace(problem, diagnosed=True, f_star_error=ROUNDING * problem.f_scale)
    rows: Rows = problem.parameters
    work = rows.blocks.size + _CELLS_IN_A_LOSS * rows.y.size
    steps = int(np.clip(RUN_WORK / work, FEWEST_STEPS, MOST_STEPS))
    unproved = Diagnosis(
        f"mean({found.loss.formula})" + (f" + {s.ridge:g}‖w‖²/2" if s.ridge else ""),
        found.design.names, problem.x0, Smoothness("undecided", note=_UNPROVED), facts,
        _curvature(problem, found.fit.point, work), None, _UNPROVED, steps, steps,
        f_star_is_exact=True, later_share=_LATER_SHARE, data=described,
    )  # fmt: skip
    if found.proof is None:
        return unproved
    proof = say(_PROOFS[found.proof] + (" The ridge term adds its weight." if s.ridge else ""))
    return replace(
        unproved, smoothness=Smoothness("certified", ell, EVERYWHERE, everywhere=True),
        problem=diagnosed if found.fit.converged else None, obstacle=_UNSOLVED,
        whole=Global("certified", proof, ell), lemma=lemma.lemma(_statement(s, found), proof),
    )  # fmt: skip


def _optimum(found: Regression) -> tuple[Fact, Fact]:
    fit = found.fit
    if not fit.converged:
        unknown = Fact(None, "undecided", f"{_UNSOLVED}; the numbers may span too many digits")
        return unknown, unknown
    if fit.attained:
        how = "by Newton's method, to rounding"
        which = "" if found.design.as_is else ", standardised"
        which += "" if found.has_full_rank else "; the shortest of many"
        return (
            Fact(fit.f_star, "sampled", how, EVERYWHERE),
            Fact(fit.point, "sampled", how + which, EVERYWHERE),
        )
    A, names = found.design.A, found.design.names
    sizes = np.abs(fit.last_step) * np.sqrt(np.einsum("ij,ij->j", A, A))
    sizes[0] *= found.design.as_is  # The intercept separates nothing.
    along = [names[k] for k in np.argsort(-sizes)[:3] if sizes[k] > sizes.max() / 10]
    cause = {
        "logistic": "the classes are separable, or some rows of them are",
        "poisson": "the features can single out rows whose count is 0",
    }[found.loss.name]
    why = f"there is no minimiser: {cause}, mostly by {', '.join(along)}; a ridge term gives one"
    return (
        Fact(fit.f_star, "sampled", "an infimum, to rounding", EVERYWHERE),
        Fact(None, "sampled", why),
    )


def _described(found: Regression) -> dict[str, Any]:
    design, fit = found.design, found.fit
    return {
        "rows": len(design.A),
        "target": found.target,
        "loss": found.loss.name,
        "classes": found.classes,
        "baselines": design.baselines,
        "warnings": design.warnings,
        "constant": design.constant,
        "left_out": design.row_labels + design.dependent,
        "row_labels": design.row_labels,
        "dependent": not found.has_full_rank,
        "means": [c.mean for c in design.coefficients],
        "scales": [c.scale for c in design.coefficients],
        "coefficients": design.in_own_units(fit.point) if fit.attained else None,
    }


def _statement(settings: DataProblem, found: Regression) -> Math:
    term = found.loss.formula.replace("exp", r"\exp").replace("log", r"\log")
    target = f"the column {found.target}"
    if found.classes:
        target = f"1 if {target} is {found.classes[1]} and otherwise 0"
    ridge = say("")
    if settings.ridge:
        weight = named(as_printed(settings.ridge) / 2, {})
        ridge = say(" Add ${}$ times the sum of the features' squared coefficients.", weight)
    features = f"these features: {', '.join(found.design.names)}"
    if not settings.as_is:
        names = ", ".join(found.design.names[1:])
        features = f"an intercept and these features, standardised: {names}"
    return say(
        "Let $f(w)$ be the mean of {} over the {} rows of the data. Here $y$ is {}, $z = a·w$, and "
        "$a$ holds {}.{} Then everywhere {}.",
        say(f"${term}$"), f"{len(found.design.A):,}", target, features,
        ridge, lemma.inequality(found.problem.ell),
    )  # fmt: skip


def _curvature(problem: Problem, end: Array, work: int) -> pd.DataFrame:
    """For the figure: at points from the fit out to beyond the start."""
    count = int(np.clip(_SAMPLE_WORK / (work * len(end)), 8, 200))
    directions = np.random.default_rng(0).standard_normal((count, len(end)))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    distances = (1 + np.linalg.norm(end)) * np.geomspace(1e-3, 2, count)[:, None]
    points = np.vstack([problem.x0, end + distances * directions])
    gradients = np.linalg.norm(problem.gradients(points), axis=1)
    table = pd.DataFrame({"gradient": gradients, "curvature": problem.spectrum(points)[1]})
    return table[np.isfinite(table).all(axis=1)]
