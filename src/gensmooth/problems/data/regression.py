"""A loss on a table, as a problem with its ℓ, f* and x*. It starts from w = 0."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.problems.data.bounds import proved_ell, proved_mu
from gensmooth.problems.data.design import Design, design_of
from gensmooth.problems.data.geometry import Geometry, independent_columns, triangle_of
from gensmooth.problems.data.labels import UNNAMED, refuse_totals
from gensmooth.problems.data.losses import Loss, loss_named
from gensmooth.problems.data.newton import Fit, fit
from gensmooth.problems.data.objective import objective_of
from gensmooth.problems.data.reading import (
    MARKS_OF_MISSING,
    column,
    place,
    plain_name,
    unknown_column,
)

_LARGEST_VALUE = 1e150


@dataclass(frozen=True)
class Regression:
    problem: Problem
    proof: str | None
    """The name of the argument for the problem's ℓ. With None, that ℓ only holds its place."""
    loss: Loss
    target: str
    design: Design
    fit: Fit
    has_full_rank: bool
    classes: list[str]
    """What y = 0 and y = 1 stand for, if the target has other names for its two classes."""


@np.errstate(all="ignore")
def regression(
    table: pd.DataFrame,
    target: str | None,
    loss: str,
    p: float | None = None,
    features: Sequence[str] | None = None,
    ridge: float = 0.0,
    as_is: bool = False,
    name: str = "f",
) -> Regression:
    """Fit the loss. With no target named, it is the column y."""
    if len(table) < 2:
        raise InputError(f"a fit needs two or more rows of data, and there are {len(table)}")
    term, table = loss_named(loss, p), _with_names(table)
    target = _named(table, "y" if target is None else target)
    chosen = None if features is None else [*dict.fromkeys(_named(table, f) for f in features)]
    used = Counter(name for name in table if chosen is None or name in (target, *chosen))
    for doubled, count in used.items():
        if count > 1:
            raise InputError(f"{count} columns are named {doubled!r}; rename one")
    refuse_totals(table)
    y, classes = _target(table, target, term)
    design = design_of(table, target, chosen, as_is)
    geometry = _without_dependent_columns(design, term, ridge)
    objective, rows = objective_of(design.A, y, term, ridge, spared=int(not as_is))
    start = np.zeros(design.A.shape[1])
    if not objective.value(start, rows) < _LARGEST_VALUE:
        raise InputError(f"the loss overflows at w = 0: rescale {target!r}, or take a smaller p")
    ell, proof = proved_ell(term, geometry, y) or (Ell(1.0), None)
    draft = Problem(
        name, objective, start, ell, 0.0, convex=True, mu=proved_mu(term, geometry), parameters=rows
    )
    found = fit(draft, objective, term, geometry, y)
    problem = replace(
        draft, f_star=found.f_star, f_star_error=found.error,
        x_star=found.point if found.attained else None,
    )  # fmt: skip
    return Regression(problem, proof, term, target, design, found, geometry.has_full_rank, classes)


def _without_dependent_columns(design: Design, loss: Loss, ridge: float) -> Geometry:
    """Leave out of the design each column that only rounding tells from those before it.

    Such a column hides a direction in which f is neither flat nor within the solver's reach.
    """
    triangle, has_intercept = triangle_of(design.A), not design.as_is
    if loss.name == "lp" or not (ridge or design.as_is):
        kept = independent_columns(triangle, [c.noise for c in design.coefficients])
    else:
        # Fewer columns would be another objective, and no ℓ but lp's needs them independent.
        whole = Geometry(design.A, triangle, has_intercept, ridge)
        columns = range(len(design.names))
        kept = [j for j in columns if j in whole.independent or whole.is_exactly_dependent(j)]
    if design.as_is:
        _refuse_to_lose_whole_numbers(
            design, set(independent_columns(triangle, 0, 1e-13)) - {*kept}
        )
    design.keep_only(kept)
    return Geometry(design.A, triangle[:, kept], has_intercept, ridge)


def _refuse_to_lose_whole_numbers(design: Design, nearly_dependent: set[int]) -> None:
    """Refuse a column such as a time in milliseconds, whose last digits are no rounding."""
    if exact := [j for j in nearly_dependent if not (design.A[:, j] % 1).any()]:
        raise InputError(
            f"column {design.names[min(exact)]!r} differs from a combination of the others only in "
            "digits that the fit cannot resolve. Centre the columns, or leave out as_is"
        )


def _with_names(table: pd.DataFrame) -> pd.DataFrame:
    """A column with no name gets the one that pandas would give it, or goes if it is empty."""
    names, kept = [*map(plain_name, table.columns)], []
    for k, name in enumerate(names):
        if not name:
            names[k] = f"Unnamed: {k}" + ".1" * (f"Unnamed: {k}" in names)
        cells = table.iloc[:, k].dropna() if UNNAMED.fullmatch(names[k]) else [name]
        kept += [k] * any(str(cell).strip() for cell in cells)
    return table.set_axis(names, axis=1).iloc[:, kept]


def _named(table: pd.DataFrame, given: str) -> str:
    """The name of the column that a user means. With no header, its number will do."""
    name, names = plain_name(given), list(table)
    if table.attrs.get("numbered") and name not in names:
        if f"x{name}" in names:
            return f"x{name}"
        raise InputError(
            f"there is no column {name!r}. The first row is data, not a header, so give a column's "
            f"number, from 1 to {len(names)}; or for a LIBSVM file, give no target"
        )
    if name not in names:
        raise unknown_column(name, names)
    return name


def _target(table: pd.DataFrame, name: str, loss: Loss) -> tuple[Array, list[str]]:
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
