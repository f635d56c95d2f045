"""What makes a comparison fair: staying hits, equal budgets, wide grids, starts and rotations."""

import math
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import scipy
import sympy as sp

from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest
from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.engine.driver import drive
from gensmooth.methods.gd import gd, normalised
from gensmooth.methods.momentum import adam, heavy_ball
from gensmooth.problems import catalogue
from gensmooth.problems.formula import Formula
from gensmooth.verify.comparison import (
    TUNED,
    Comparison,
    guaranteed,
    lbfgs,
    random_rotation,
    random_start,
    rotated,
)
from gensmooth.verify.loading import built_in
from gensmooth.verify.runs import ending
from gensmooth.verify.tuning import TRIALS, Attempt, Goal, Grid, Setting, contained, method_at, tune

QUADRATIC = catalogue.quadratic()
GOAL = Goal("gap", [1e-3], 1000)
THEOREMS = [theorem for theorem in built_in() if theorem.kind == "deterministic"]


@pytest.mark.parametrize("beta", [0.0, 0.9, 0.99, 0.998])
def test_a_hit_counts_only_if_it_stays_met(beta):
    x, m, met = 1.0, 0.0, []
    for _ in range(20_000):
        met.append(x * x / 2 <= 1e-3)
        m = beta * m + x
        x -= 0.05 * m
    settles = next(t for t in range(9000) if all(met[t : t + max(t, 100) + 1]))
    attempt = Attempt(QUADRATIC, GOAL._replace(max_steps=9000)).finish(heavy_ball(0.05, beta))
    assert attempt.arrivals[1e-3].calls == (settles, 0)
    assert (met.index(True) < settles) == (beta > 0)


def test_a_run_that_only_passes_through_never_arrives():
    """The iterates are 1, 0.7, 0.4, 0.1, −0.2, 0.1, and so on."""
    attempt = Attempt(QUADRATIC, Goal("gap", [0.03, 0.01], 500)).finish(normalised(0.3))
    assert {eps: hit.steps for eps, hit in attempt.arrivals.items()} == {0.03: 3}
    assert ending(attempt.stop, QUADRATIC) == "unfinished"


def test_a_run_that_is_thrown_down_the_tail_is_marked():
    tail, goal = catalogue.log_tail(), Goal("grad_norm", [0.02], 10**5)
    thrown, walked = (Attempt(tail, goal).finish(gd(eta)).arrivals[0.02] for eta in (3.0, 0.03))
    assert (thrown.steps, thrown.thrown, walked.thrown) == (1, True, False)


@pytest.mark.parametrize("method", TUNED)
def test_every_method_gets_the_same_number_of_trials(method):
    also = contained(method, {"gd": Setting(0.5), "normalised": Setting(0.01)})
    assert len(tune(method, [QUADRATIC], GOAL, also).trials) == TRIALS


@pytest.mark.parametrize(
    ("method", "other"), [("clipped", "gd"), ("clipped", "normalised"), ("heavy_ball", "gd")]
)
def test_a_method_makes_the_steps_of_one_that_it_contains(method, other):
    problem, setting = catalogue.double_well(), Setting(1e-4)
    [limit] = contained(method, {other: setting, "adam": setting})
    ours, theirs = (
        [block.gap.tolist() for block in islice(drive(method_at(name, chosen), problem), 6)]
        for name, chosen in ((method, limit), (other, setting))
    )
    assert ours == theirs


def test_a_method_never_scores_worse_than_one_that_it_contains():
    task = [catalogue.double_well()], Goal("grad_norm", [1e-3], 1000)
    plain = tune("gd", *task)
    also = contained("heavy_ball", {"gd": plain.best})
    assert tune("heavy_ball", *task).steps > tune("heavy_ball", *task, also).steps == plain.steps


def test_tuning_finds_the_step_that_suits_a_quadratic():
    tuned = tune("gd", [QUADRATIC], Goal("gap", [1e-30], 1000))
    assert (tuned.best.eta, tuned.at_edge) == (pytest.approx(1, abs=0.02), False)


def test_the_race_finds_what_running_every_trial_to_its_end_would():
    starts = [replace(catalogue.quartic(0.01), x0=np.array([x])) for x in (2.0, -1.3, 0.7)]
    tuned = tune("gd", starts, GOAL)

    def slowest(setting):
        runs = [Attempt(start, GOAL).finish(gd(setting.eta)) for start in starts]
        return max(run.steps if run.arrivals else math.inf for run in runs)

    assert tuned.steps == slowest(tuned.best) == min(map(slowest, tuned.trials))


@pytest.mark.parametrize("best", [Setting(3e4, 1.0), Setting(2e-3, 10.0), Setting(30.0, 1e3)])
def test_a_grid_whose_best_is_at_its_edge_is_widened(best):
    def scores(settings):
        return [abs(np.log(np.divide(setting, best))).sum() for setting in settings]

    found = Grid(np.geomspace(0.1, 1e3, 9), [0.1, 1, 10, 100]).search(scores)
    assert (found.setting, found.at_edge) == (pytest.approx(best, rel=0.1), False)


def test_a_best_value_that_no_widening_reaches_is_flagged():
    grid = Grid(np.geomspace(1, 1e7, 36), [0.0])
    assert grid.search(lambda settings: [-setting.eta for setting in settings]).at_edge


def test_leaving_the_domain_is_told_from_diverging():
    barrier, quartic = replace(catalogue.log_barrier(), x0=np.array([5.0])), catalogue.quartic(0.01)
    fates = [ending(Attempt(f, GOAL).finish(gd(10.0)).stop, f) for f in (barrier, quartic)]
    assert fates == ["leaves the domain", "diverges"]


def test_random_starts_stay_in_the_domain_and_about_as_high():
    barrier, rng = catalogue.log_barrier(), np.random.default_rng(0)
    x = np.array([random_start(barrier, rng).x0[0] for _ in range(50)])
    gaps = (x - np.log(x) - 1) / (0.05 - math.log(0.05) - 1)
    assert len(set(x)) == 50
    assert np.all((gaps >= 1 / 4) & (gaps <= 4))


def test_only_adam_can_see_a_rotation():
    Q, plane = random_rotation(2, np.random.default_rng(1)), catalogue.steepest_plane(3.0)
    assert pytest.approx(np.eye(2), abs=1e-15) == Q @ Q.T

    def differs(method):
        plain = replace(method, compiles=False)
        gaps = [list(drive(plain, f, 7))[-1].gap for f in (plane, rotated(plane, Q))]
        return gaps[0] != pytest.approx(gaps[1], rel=1e-8)

    others = [method_at(name, Setting(0.01, 0.5)) for name in TUNED if name != "adam"]
    others += [entry.method(plane) for entry in guaranteed(THEOREMS, plane, GOAL).values()]
    assert [differs(method) for method in [adam(0.1), *others]] == [True] + [False] * 13


def test_lbfgs_is_charged_for_every_call_that_scipy_makes():
    ladder = catalogue.cubic_ladder()
    hit = lbfgs(ladder, GOAL).arrivals[1e-3]
    result = scipy.optimize.minimize(
        lambda x: ladder.values(x[None])[0], ladder.x0, jac=lambda x: ladder.gradients(x[None])[0],
        method="L-BFGS-B", options={"maxiter": hit.steps, "ftol": 0, "gtol": 0},
    )  # fmt: skip
    assert result.fun <= 1e-3
    assert hit.calls == (result.njev, result.nfev)


def test_lbfgs_backs_away_from_the_edge_of_the_domain():
    assert lbfgs(replace(catalogue.log_barrier(), x0=np.array([30.0])), GOAL).arrivals


@pytest.mark.slow
def test_the_summary_against_a_closed_form():
    """Theorem 4.2's step halves x, and the classical one ends at the minimiser."""
    methods = guaranteed(THEOREMS, QUADRATIC, GOAL)
    comparison = Comparison(QUADRATIC, GOAL, methods, 200)
    starts = [attempt.problem.x0[0] for attempt in comparison.entries[0].attempts]
    steps = sorted(math.ceil(math.log(x * x / 2e-3, 4)) for x in starts)
    summary = comparison.summary()
    found = summary["theory"]["convex_gd"]
    assert len(set(starts)) == 5
    assert [found[key] for key in ("fewest", "calls", "most")] == steps[::2]
    assert summary["baselines"]["classical"]["most"] == 1
    assert summary["theory"]["vankov_polyak"]["calls"] == 2 * found["calls"]
    assert "strongly_convex_gd" not in summary["theory"]


def test_lbfgs_keeps_its_hit_when_the_gap_underflows():
    x, y = sp.symbols("x y", real=True)
    bowl = Problem("", Formula(x**2 + 10 * y**2, [x, y]), np.ones(2), Ell(20), 0.0, np.zeros(2))
    assert lbfgs(bowl, GOAL).arrivals[1e-3].steps < 10


def test_the_walls_of_a_box_are_no_edge_of_the_domain():
    boxed = diagnose(FormulaRequest(formula="x^4", x0="x=2")).problem
    free = boxed.within(boxed.region.widened(np.inf))
    fates = [ending(Attempt(f, GOAL).finish(gd(10.0)).stop, f) for f in (boxed, free)]
    assert fates == ["leaves the box", "diverges"]
