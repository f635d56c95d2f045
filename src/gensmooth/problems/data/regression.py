"""A loss on a table, as a problem with its ℓ, f* and x*. It starts from w = 0."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.problems.data.bounds import Geometry, proved_ell, proved_mu
from gensmooth.problems.data.columns import MARKS_OF_MISSING, column, place, plain_name
from gensmooth.problems.data.design import Design, design_of
from gensmooth.problems.data.losses import Loss, loss_named
from gensmooth.problems.data.newton import Fit, fit
from gensmooth.problems.data.objective import objective_of
from gensmooth.problems.problem import Problem

_LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class Regression:
    problem: Problem
    loss: Loss
    design: Design
    fit: Fit
    has_full_rank: bool
    classes: list[str]
    """What y = 0 and y = 1 stand for, if the target has other names for its two classes."""


@np.errstate(all="ignore")
def regression(
    table: pd.DataFrame,
    target: str,
    loss: str,
    p: float | None = None,
    features: Sequence[str] | None = None,
    ridge: float = 0.0,
    name: str = "f",
) -> Regression:
    term, target = loss_named(loss, p), plain_name(target)
    y, classes = _target(table, target, term)
    design = design_of(table, target, None if features is None else [*map(plain_name, features)])
    geometry = Geometry(design.A, design.noise)
    objective, rows = objective_of(design.A, y, term, ridge)
    start = np.zeros(design.A.shape[1])
    if not objective.value(start, rows) < _LARGEST_VALUE:
        raise InputError(f"the loss overflows at w = 0: rescale {target!r}, or take a smaller p")
    draft = Problem(
        name, objective, start, proved_ell(term, geometry, y, ridge), 0.0, convex=True,
        mu=proved_mu(term, geometry, ridge), parameters=rows,
    )  # fmt: skip
    found = fit(draft, objective, term, geometry, y, ridge)
    problem = replace(
        draft, f_star=found.f_star, f_star_error=found.error,
        x_star=found.point if found.attained else None,
    )  # fmt: skip
    return Regression(problem, term, design, found, geometry.has_full_rank, classes)


def _target(table: pd.DataFrame, name: str, loss: Loss) -> tuple[Array, list[str]]:
    if len(table) < 2:
        raise InputError(f"a fit needs two or more rows of data, and there are {len(table)}")
    cells = column(table, name)
    values = cells.unique()
    if len(values) == 1:
        raise InputError(f"the target {name!r} is constant, so there is nothing to fit")
    if loss.name == "logistic" and len(values) == 2 and set(values) != {0, 1}:
        classes = sorted(values)
        if marks := [v for v in classes if str(v).casefold() in MARKS_OF_MISSING]:
            where = place(table, cells == marks[0])
            raise InputError(f"the target {name!r} seems to be missing in {where}: {marks[0]!r}")
        shown = [v if isinstance(v, str) else f"{v:g}" for v in classes]
        return (cells == classes[1]).to_numpy(float), shown
    needs = f"the {loss.name} loss needs {loss.needs or 'numbers'}, and the target {name!r}"
    if cells.dtype == object:
        raise InputError(f"{needs} is text with {len(values)} values, such as {values[0]!r:.40}")
    y = cells.to_numpy()
    if (wrong := ~loss.allows(y)).any():
        raise InputError(f"{needs} has {y[wrong][0]:g} in {place(table, wrong)}")
    return y, []
