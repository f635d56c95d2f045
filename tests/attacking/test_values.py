"""Known worst values. For ℓ = 1 they are PEPit's, as benchmarks/worst_cases.py finds."""

import numpy as np
import pytest

import gensmooth
from gensmooth.attacking.proof.branching import prove, prove_bound
from gensmooth.attacking.proof.question import Question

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
    found = gensmooth.attack(ell="1", steps=steps, variables=1, no_proof=True, **options)
    assert 0.999 <= found.worst / exact <= 1 + 1e-6


@pytest.mark.slow
@pytest.mark.parametrize("no_proof", [False, True])
@pytest.mark.parametrize(
    ("exact", "steps", "options"),
    [
        (0.06081884, 5, CONVEX | {"step": "1", "momentum": "0.5"}),
        (0.32, 4, NON_CONVEX | {"step": "1.5"}),
    ],
)
def test_several_variables_reach_what_one_cannot(exact, steps, options, no_proof):
    found = gensmooth.attack(ell="1", steps=steps, no_proof=no_proof, **options)
    assert (found.worst, found.variables > 1) == (pytest.approx(exact, rel=3e-5), True)
    assert found.upper == (None if no_proof else pytest.approx(exact, rel=3e-5))
    assert gensmooth.attack(ell="1", steps=steps, variables=1, **options).worst < 0.8 * exact


@pytest.mark.slow
def test_a_schedule_of_long_steps_is_far_worse_in_several_variables_with_any_seed():
    sizes = [1.7056, 1.4983, 2.9929, 0.9847, 2.386]
    rule = {"step": f"{sizes}*log(1 + u)/u", "ell": "1 + u", "steps": 5, "no_proof": True}
    first, second = (gensmooth.attack(convex=True, R=10, seed=seed, **rule) for seed in (0, 2))
    x = first.x0
    for size in sizes:
        u = np.linalg.norm(g := first.gradient(x))
        x = x - size * np.log1p(u) / u * g
    assert first.f(x) == pytest.approx(first.worst) == pytest.approx(second.worst, rel=1e-4)
    assert first.worst > 783.89
    assert "restarts disagree" not in str(first)
    with pytest.raises(gensmooth.InputError, match="attack with variables=1"):
        first.f(1.0)


@pytest.mark.slow
def test_a_long_run_of_polyaks_step_is_broken_by_a_sum():
    rule = {"step": "2*gap/u^2", "bound": "0.8^(2*40)*Delta/1000", "ell": "1", "steps": 40}
    found = gensmooth.attack(mu=0.1, gap0=1, variables=2, no_proof=True, **rule).as_json()
    assert (found["broken"], found["variables"], found["function"]["bowls"]) == (True, 2, 0)


@pytest.mark.parametrize(("measure", "exact"), [("distance_sq", 0.9**6), ("gradient_sq", 0.9**6)])
def test_the_measures_at_the_last_iterate(measure, exact):
    """The step 1.9 leaves 0.9 of x on x²/2, and no 0.1-strongly convex function does worse."""
    found = gensmooth.attack(ell="1", steps=3, step="1.9", mu=0.1, R=1, measure=measure)
    assert (found.worst, found.upper) == pytest.approx((exact, exact), rel=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bound", "options", "verdict"),
    [
        ("R^2/(4T + 1)", {}, "holds"),
        ("R^2/(4T + 1)", {"no_proof": True}, "unbroken"),
        ("R^2/(4T + 3)", {}, "violated"),
        # No function of one variable breaks this, and that is no proof.
        ("0.055", {"momentum": "0.5", "variables": 1}, "unbroken"),
        ("0.055", {"momentum": "0.5"}, "violated"),
    ],
)
def test_only_a_proof_gives_holds(bound, options, verdict):
    found = gensmooth.attack(ell="1", steps=5, step="1", bound=bound, **CONVEX, **options)
    assert found.as_json()["verdict"] == verdict
    assert ("it is proved" in " ".join(str(found).split())) == (verdict == "holds")


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_function_that_is_found_exceeds_a_proved_bound(seed):
    rng = np.random.default_rng(seed)
    ell = ["1 + u", "1 + u^2", "1 + sqrt(u)", "2 - 1/(1 + u)"][seed]
    rule = {"step": f"{rng.uniform(0.2, 1):.2f}/ell(2)", "momentum": f"{rng.uniform(0, 0.5):.2f}"}
    limits = {"R": round(rng.uniform(0.5, 3), 1), "g0": 2, "mu": 0.1 * (seed % 2), "convex": True}
    measure = str(rng.choice(["gap", "best_gap", "gradient_sq", "mean_gradient_sq"]))
    found = gensmooth.attack(ell=ell, steps=2, measure=measure, **rule, **limits)
    assert 0 < found.worst <= found.upper < 1.5 * found.worst


@pytest.mark.slow
def test_theorem_4_2_does_worst_on_a_steepest_piece_and_a_flat_one():
    """On a flat piece of slope g, f(x) = gx + g − (1 + g)log(1 + g). The step is 1/42."""
    g = np.linspace(0, 10, 100_001)
    x = 5 - 10 * g / 42
    gaps = (g * x + g - (1 + g) * np.log1p(g))[x >= np.log1p(g)]
    found = gensmooth.attack("convex_gd", ell="1 + u", R=5, g0=10, steps=10, variables=1)
    assert gaps.max() <= found.upper <= 1.02 * gaps.max()
    assert found.worst == pytest.approx(gaps.max(), rel=1e-6)
    assert (found.bound, found.broken) == (pytest.approx(25 * 42 / 20), False)
    assert list(found.as_json()["claims"]) == ["bound", "gradient", "potential"]


@pytest.mark.parametrize(("factor", "broken"), [("1", False), ("0.999999", True)])
@pytest.mark.slow
def test_a_bound_that_is_attained_stands_and_a_slightly_lower_one_falls(factor, broken):
    found = gensmooth.attack(ell="1", steps=5, step="1", bound=f"{factor}R^2/(4T + 2)", **CONVEX)
    assert (found.broken, found.x0) == (broken, 1)
    assert found.ratio == pytest.approx(1, abs=2e-6)


def test_a_bound_is_attacked_at_earlier_steps_too_if_it_names_T():
    def attack(bound):
        return gensmooth.attack(ell="1", steps=5, step="1", bound=bound, variables=1, **CONVEX)

    assert attack("R^2/(9 + 2T)").as_json()["counterexample"]["step"] < 4
    assert not attack("R^2/19").broken
    assert attack("R^2/23").as_json()["counterexample"]["step"] == 5


def test_a_start_nearer_than_the_limit_is_found():
    """R³ is too small only for R < 1."""
    rule = {"step": "1", "bound": "R^3/(4T + 2)", "variables": 1}
    found = gensmooth.attack(ell="1", steps=5, convex=True, R=1e7, **rule)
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


@pytest.mark.slow
def test_a_run_that_overflows_breaks_a_bound_at_T_alone():
    rule = {"step": "4", "bound": "R^2", "ell": "1", "steps": 1000}
    assert gensmooth.attack(mu=1, R=1, variables=1, **rule).broken


@pytest.mark.slow
def test_a_true_bound_beyond_the_range_of_floats_is_not_broken():
    """‖x₁‖ ≤ √10·R, and f ≤ exp ‖x‖."""
    rule = {"step": "3*R/u", "bound": "exp(3.2*R)", "ell": "1 + u", "steps": 1}
    assert not gensmooth.attack(convex=True, R=200, variables=2, no_proof=True, **rule).broken


@pytest.mark.parametrize("bound", ["1/T + sqrt(R - 0.5)", "0.2 + (R - 1)^(1 + mu)"])
def test_a_bound_is_not_proved_only_where_its_base_is_positive(bound):
    question = Question(ell="1", convex=True, R=1, steps=2, step="1", bound=bound)
    assert not prove_bound(question, prove(question), budget=0.1).bound_is_proved
