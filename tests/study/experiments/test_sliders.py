"""The runs behind the report's sliders, against closed forms and loops of their own."""

import math

import numpy as np
import pytest

from gensmooth.study import slider_runs

ROUNDED = 6e-4


@pytest.fixture(scope="module")
def record():
    return slider_runs.run()


def runs_and_paths(record, name):
    paths = record.tables[f"{name}_paths"].groupby("run")
    return [(run, paths.get_group(run.run)) for run in record.tables[f"{name}_runs"].itertuples()]


def test_the_steep_runs_are_those_of_a_plain_loop(record):
    step = 1 / (2 * (1 + 2 * math.sinh(3)))
    for run, path in runs_and_paths(record, "steep"):
        eta, x = run.factor * step, [3.0]
        # The square of the slope overflows beyond 355.
        while abs(x[-1]) < 355 and math.cosh(x[-1]) - 1 > 1e-6:
            x.append(x[-1] - eta * math.sinh(x[-1]))
        assert run.eta == pytest.approx(eta, rel=ROUNDED)
        assert run.steps == len(x) - 1
        assert run.outcome == ("arrives" if eta * math.sinh(3) < 6 else "diverges")
        finite = x if run.outcome == "arrives" else x[:-1]
        assert list(path["x"]) == pytest.approx(finite, rel=ROUNDED)
        assert list(path["gap"]) == pytest.approx(np.cosh(finite) - 1, rel=ROUNDED)
    bound = record.tables["steep_bound"]
    assert list(bound["bound"]) == pytest.approx(list(9 / (2 * step * bound["t"])), rel=ROUNDED)


def test_the_hard_runs_pass_through_slow_stuck_and_divergent(record):
    assert record.outcome.verdict == "holds"
    runs = record.tables["hard_runs"]
    assert runs["eta"].is_monotonic_increasing
    assert list(runs["outcome"].unique()) == ["arrives", "stuck", "diverges"]
    assert list(runs["outcome"] == "diverges") == list(runs["eta"] > 2 / 16)
    assert runs.query("outcome == 'arrives'")["steps"].min() == 70


def test_each_hard_path_is_gd_on_the_function_drawn(record):
    for run, path in runs_and_paths(record, "hard"):
        x, gap, slope = (path[column].to_numpy() for column in ("x", "gap", "slope"))
        after = x - run.eta * np.sign(x) * slope
        assert x[1:] == pytest.approx(after[:-1], rel=4e-3, abs=1e-3)
        assert gap[0] <= 10
        assert slope[0] <= 2
        graph = record.tables["hard_functions"].query(f"run == {run.run}")
        assert np.interp(x[0], graph["x"], graph["f"]) == pytest.approx(gap[0], abs=0.01)
        assert slope[:-1].min() >= 1
        assert (slope[-1] <= 1 and len(path) == run.steps + 1) == (run.outcome == "arrives")
        if run.outcome == "stuck":
            trapped = x[run.steps :]
            assert np.all((run.trap_from <= abs(trapped)) & (abs(trapped) <= run.trap_to))
            assert np.all(trapped[1:] * trapped[:-1] < 0)


def test_the_promises_solve_the_equation_of_theorem_5_2(record):
    rho, Delta, G, _, eta, steps = record.tables["promises"].to_numpy().T
    L = 1 + (2 * G) ** rho
    assert pytest.approx(2 * L * Delta, rel=3e-3) == G**2
    assert eta == pytest.approx(1 / L, rel=3e-3, abs=0)
    assert steps == pytest.approx(2 * Delta * L / 0.1**2, rel=3e-3)
    linear = Delta[rho == 1]
    assert G[rho == 1] == pytest.approx(2 * linear + np.sqrt(4 * linear**2 + 2 * linear), ROUNDED)


def test_every_number_is_rounded_past_what_processors_differ_in(record):
    for table in record.tables.values():
        values = table.select_dtypes(float).dropna().to_numpy().ravel()
        assert all(value == float(f"{value:.4g}") for value in values)
    assert not record.tables["hard_functions"]["x"].abs().between(0, 1e-9, "neither").any()
