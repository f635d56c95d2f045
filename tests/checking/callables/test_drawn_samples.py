"""The points that `check` draws for callables explain the ℓ that it draws."""

import numpy as np
import pandas as pd
import pytest

from gensmooth import check
from gensmooth.checking.figure import draw
from gensmooth.core.records import Record
from gensmooth.render import style

from .test_fitted_ell import COSH, POISSON, QUARTIC, ROSENBROCK, factorisation, model, network

pytestmark = pytest.mark.slow


@pytest.fixture
def saved(tmp_path):
    """Check a problem, and read the record back from its files."""

    def record_of(problem, **options):
        check(**problem, **{"max_steps": 1} | options).save(tmp_path / "results/problems/f")
        return Record.read(tmp_path, "problems/f")

    return record_of


def drawn(record):
    """The points in view under each legend entry, with their ratio to the dashed line."""
    with style.using():
        axes = draw(record).axes[0]
    *dots, dashed = axes.lines
    heights, parts = dict(dashed.get_xydata()), []
    for line in dots:
        part = pd.DataFrame(line.get_xydata(), columns=["gradient", "curvature"])
        ell = part["gradient"].map(heights)
        parts.append(part.assign(label=line.get_label(), ratio=part["curvature"] / ell))
    points = pd.concat(parts, ignore_index=True)
    across, up = axes.get_xlim(), axes.get_ylim()
    return points[points["gradient"].between(*across) & points["curvature"].between(*up)]


@pytest.mark.parametrize("problem", [network(), factorisation(0)[0], ROSENBROCK, COSH, POISSON])
def test_a_drawn_point_fixes_the_constant_term(problem, saved):
    record = saved(problem)
    table, ell = record.tables["curvature"], record.result["smoothness"]
    assert (table["curvature"] <= table["envelope"]).all()
    power = ell["Lrho"] * table["gradient"] ** ell["rho"]
    assert ell["L0"] == pytest.approx((1.05 * table["curvature"] - power).max(), rel=0.01)
    points = drawn(record)
    assert 1 / 1.05 / 1.01 < points["ratio"].max() < 1
    assert len(points) == np.isfinite(table.drop_duplicates()["envelope"]).sum()


@pytest.mark.parametrize("problem", [COSH, POISSON, QUARTIC])
def test_far_samples_fix_the_power_and_squash_nothing(problem, saved):
    record = saved(problem)
    table, points = record.tables["curvature"], drawn(record)
    right = points["gradient"].max()
    assert right <= 1e3 * table.query("origin == 'around'")["gradient"].max()
    assert right < table["gradient"].max()
    assert 1 / 1.05**2 / 1.02 < points[points["gradient"] == right]["ratio"].max() < 1


def test_the_search_is_told_from_the_descent(saved):
    highest = drawn(saved(network())).groupby("label")["ratio"].max()
    assert highest["along the descent"] < 0.5
    assert highest["around the descent"] < 0.9 < highest["search for high curvature"]


def test_a_peak_where_the_gradient_vanishes_is_drawn(saved):
    """The curvature is 101 at the minimiser, and near 1 wherever the gradient is not tiny."""
    width = 1e-13
    peaked = model(
        lambda x: x @ x / 2 + 100 * width * np.hypot(x[0], width),
        lambda x: x + 100 * width * x / np.hypot(x, width),
        [3],
    )
    record = saved(peaked)
    assert record.result["smoothness"]["L0"] > 50
    assert drawn(record)["ratio"].max() > 0.94


def test_a_tall_peak_leaves_the_descent_in_view(saved):
    record = saved(ROSENBROCK)
    table = record.tables["curvature"]
    table.loc[table["curvature"].idxmax(), "curvature"] = table["envelope"] = 1e12
    in_view = drawn(record).query("label == 'along the descent'")
    assert len(in_view) == len(table.query("origin == 'descent'").drop_duplicates())


def test_the_point_that_refutes_is_drawn(saved):
    record = saved(factorisation(0)[0], ell="20 + 2u")
    [point] = drawn(record).query("label.str.startswith('refutes')").itertuples()
    assert point.ratio > 1
    note = record.result["smoothness"]["note"]
    assert f"‖∇f‖ = {point.gradient:.6g} and ‖∇²f‖ = {point.curvature:.6g}" in note


def test_a_record_without_origins_is_drawn_with_no_legend(saved):
    record = saved(ROSENBROCK)
    del record.tables["curvature"]["origin"]
    assert drawn(record)["label"].nunique() == 1


def test_a_function_with_no_curvature_has_no_such_panel(saved):
    record = saved(model(lambda x: 0.0, np.zeros_like, [1]))
    with style.using():
        assert not draw(record).axes


def test_a_trend_that_the_fit_passes_over_is_named():
    def note(problem):
        return check(**problem, max_steps=1).as_json()["smoothness"]["note"]

    # As the margin of a logistic loss grows, its curvature comes to equal its gradient.
    logistic = model(lambda x: np.logaddexp(0, -x[0]), lambda x: -1 / (1 + np.exp(x)), [2])
    assert "Along the descent the curvature goes about as u^1." in note(logistic)
    assert "Along the descent" not in note(COSH)
