"""The constants against reference values, and every check against a run that must fail it."""

from dataclasses import replace

import numpy as np
import pytest

from gensmooth.core.smoothness import Ell
from gensmooth.problems.catalogue import (
    cosh_ladder,
    cubic_ladder,
    double_well,
    hilltop,
    log_tail,
    quartic,
)
from gensmooth.verify.loading import built_in
from gensmooth.verify.runs import verify

THEOREMS = [theorem for theorem in built_in() if theorem.kind == "deterministic"]
convex_gd, strongly_convex_gd, nag, nonconvex_gd = THEOREMS[:4]
every_theorem = pytest.mark.parametrize("theorem", THEOREMS[:4], ids=lambda theorem: theorem.number)


def failing(checks):
    return {name for name, check in checks.items() if check.failures}


# From an independent implementation.
@pytest.mark.parametrize(
    ("theorem", "problem", "eta", "eps", "steps"),
    [
        (convex_gd, cubic_ladder(), 4.56316e-2, 1e-1, 280),
        (convex_gd, cosh_ladder(), 2.30491e-2, 1e-1, 536),
        (strongly_convex_gd, quartic(1), 2.16411e-2, 1e-20, 1031),
        (strongly_convex_gd, quartic(0.01), 2.61910e-2, 1e-20, 68_991),
        (nag, cubic_ladder(), 9.39946e-6, 1e-5, 292_516),
        (nag, cosh_ladder(), 6.61193e-11, 1e-1, 1_149_210),
        (nonconvex_gd, log_tail(), 3.53683e-3, 1e-1, 15_283),
    ],
)
def test_reference_runs(theorem, problem, eta, eps, steps):
    run = verify(theorem, problem, [eps], 10**7)
    assert run.constants.eta == pytest.approx(eta, rel=1e-5, abs=0)
    assert run.trajectory.hits == {eps: steps}
    assert run.outcome.verdict == "holds"
    points = {name: check.points for name, check in run.checks.items()}
    assert points == {"gradient": steps + 1, "bound": steps, "potential": steps}


@pytest.mark.parametrize(
    ("theorem", "expected"),
    [
        (convex_gd, 4 / (2 * 0.1 * 3)),
        (strongly_convex_gd, 0.9**3 * 4 / (2 * (1 - 0.9**3))),
        (nag, 4 * (6 + 4) / (0.1 * 9 + 4)),
        (nonconvex_gd, 2 * 6 / (0.1 * 3)),
    ],
)
def test_bounds_and_their_inverses_by_hand(theorem, expected):
    problem = quartic(1)  # Δ = 6, R = 2
    c = theorem.constants(problem).but(eta=0.1)
    assert theorem.bound(problem, c, np.array(3.0)) == pytest.approx(expected)
    eps = expected if theorem.measure.accuracy == "gap" else expected**0.5
    assert theorem.steps_promised(problem, c, eps) == pytest.approx(3)


@every_theorem
def test_a_stalled_method_breaks_the_bound_and_the_potential(theorem):
    def stalled(blocks):
        for block in blocks:
            for name, value in {"gap": 6.0, "grad_norm": 10.0, "distance": 2.0}.items():
                block.columns[name][:] = value
            block.grad_sq_sum[:] = 100 * block.t
            yield block

    run = verify(theorem, quartic(1), [], 5000, watch=stalled)
    assert failing(run.checks) == {"bound", "potential"}
    assert run.outcome.verdict == "violated"


@every_theorem
def test_a_run_that_blows_up_breaks_the_gradient_bound(theorem):
    run = verify(
        theorem, quartic(1), [], 100, method=lambda f, c: theorem.method(f, c.but(eta=1.0))
    )
    assert "gradient" in failing(run.checks)
    assert (run.trajectory.stop, run.outcome.verdict) == ("not finite", "violated")


@every_theorem
@pytest.mark.parametrize(
    ("field", "factor"), [("gap", 3.0), ("gap", np.nan), ("grad_norm", np.nan)]
)
def test_one_wrong_iterate_is_noticed(theorem, field, factor):
    def spoiled(blocks):
        for block in blocks:
            getattr(block, field)[block.t == 23] *= factor
            yield block

    assert verify(theorem, quartic(1), [], 100, watch=spoiled).outcome.verdict == "violated"


@pytest.mark.parametrize(
    ("theorem", "problem", "hypothesis"),
    [
        (convex_gd, replace(cosh_ladder(), ell=Ell(1, 0.5, 1)), "ℓ-smooth"),
        (convex_gd, replace(double_well(), convex=True), "convex"),
        (convex_gd, replace(quartic(1), x_star=np.array([0.1])), "minimiser"),
        (strongly_convex_gd, replace(quartic(1), mu=1.01), "μ-strongly convex"),
        (strongly_convex_gd, cubic_ladder(), "μ-strongly convex"),
        (nonconvex_gd, replace(quartic(1), f_star=1e-3), "f ≥ f*"),
        (nonconvex_gd, replace(quartic(1), ell=Ell(4, 1, 2)), "sub-quadratic ℓ"),
        (nag, replace(quartic(1), ell=Ell(4, 1, 2)), "sub-quadratic ℓ"),
        (nonconvex_gd, replace(quartic(1), x0=np.array([np.inf])), "start in the domain"),
    ],
)
def test_a_false_hypothesis_is_named(theorem, problem, hypothesis):
    with np.errstate(invalid="ignore"):
        assert hypothesis in {c.name for c in theorem.hypotheses(problem) if c.failures}


def test_a_longer_step_is_outside_the_theorem():
    outcome = verify(convex_gd, quartic(1), [], 50, eta=1.0).outcome
    assert outcome.verdict == "not applicable"
    assert "step size" in outcome.reason


@pytest.mark.parametrize(
    ("eps", "budget", "stop"), [(1e-6, 5, "budget"), (1e-30, 999, "rounding level")]
)
def test_an_accuracy_out_of_reach_is_inconclusive(eps, budget, stop):
    run = verify(nonconvex_gd, hilltop(), [eps], budget)
    assert (run.trajectory.stop, run.outcome.verdict) == (stop, "inconclusive")
    assert run.trajectory.hits == {}
