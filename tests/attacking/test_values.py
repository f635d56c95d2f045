"""Known worst values. For ℓ = 1 they are PEPit's, as benchmarks/worst_cases.py finds."""

import numpy as np
import pytest

import gensmooth

CONVEX = {"convex": True, "R": 1}
NON_CONVEX = {"gap0": 1, "measure": "best_gradient_sq"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("exact", "steps", "options"),
    [
        (1 / 22, 5, CONVEX | {"step": "1"}),
        (1 / 4002, 1000, CONVEX | {"step": "1"}),
        (0.02540687, 5, CONVEX | {"step": "1", "mu": 0.1}),
        (0.9**10 / 2, 5, CONVEX | {"step": "1.9"}),
        (0.3080516, 8, CONVEX | {"step": "0.5", "momentum": "0.9"}),
        (4 / 11, 3, NON_CONVEX | {"step": "1"}),
        (4 / 602, 200, NON_CONVEX | {"step": "1"}),
    ],
)
def test_a_constant_ell_gives_the_exact_worst_case_and_no_more(exact, steps, options):
    assert 0.999 <= gensmooth.attack(ell="1", steps=steps, **options).worst / exact <= 1 + 1e-6


@pytest.mark.slow
def test_theorem_4_2_does_worst_on_a_steepest_piece_and_a_flat_one():
    """On a flat piece of slope g, f(x) = gx + g − (1 + g)log(1 + g). The step is 1/42."""
    g = np.linspace(0, 10, 100_001)
    x = 5 - 10 * g / 42
    gaps = (g * x + g - (1 + g) * np.log1p(g))[x >= np.log1p(g)]
    found = gensmooth.attack("convex_gd", ell="1 + u", R=5, g0=10, steps=10)
    assert found.worst == pytest.approx(gaps.max(), rel=1e-6)
    assert (found.bound, found.broken) == (pytest.approx(25 * 42 / 20), False)
    assert list(found.as_json()["claims"]) == ["bound", "gradient", "potential"]


@pytest.mark.parametrize(("factor", "broken"), [("1", False), ("0.999999", True)])
def test_a_bound_that_is_attained_stands_and_a_slightly_lower_one_falls(factor, broken):
    found = gensmooth.attack(ell="1", steps=5, step="1", bound=f"{factor}R^2/(4T + 2)", **CONVEX)
    assert (found.broken, found.x0) == (broken, 1)
    assert found.ratio == pytest.approx(1, abs=2e-6)


def test_a_bound_is_attacked_at_earlier_steps_too_if_it_names_T():
    def attack(bound):
        return gensmooth.attack(ell="1", steps=5, step="1", bound=bound, **CONVEX)

    assert attack("R^2/(9 + 2T)").as_json()["counterexample"]["step"] < 4
    assert not attack("R^2/19").broken
    assert attack("R^2/23").as_json()["counterexample"]["step"] == 5


def test_a_start_nearer_than_the_limit_is_found():
    """R³ is too small only for R < 1."""
    found = gensmooth.attack(ell="1", steps=5, step="1", bound="R^3/(4T + 2)", convex=True, R=1e7)
    assert found.broken
    assert found.x0 < 1


@pytest.mark.parametrize("step", ["1/3", "1/ell(0)"])
def test_a_rate_that_is_exactly_zero_stands(step):
    rule = {"step": step, "bound": "Delta*(1 - mu/ell(0))^T"}
    assert not gensmooth.attack(ell="3", mu=3, R=1, steps=3, **rule).broken


def test_a_bound_can_break_before_the_step_turns_negative():
    found = gensmooth.attack(ell="1", steps=10, step="1 - t/5", bound="R^2/(100T)", **CONVEX)
    assert (found.broken, found.worst) == (True, None)
    with pytest.raises(gensmooth.InputError, match=r"the step size -0\.2 at t = 6"):
        gensmooth.attack(ell="1", steps=10, step="1 - t/5", bound="R^2", **CONVEX)
