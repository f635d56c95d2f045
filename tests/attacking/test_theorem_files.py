"""A user's theorem under attack: each of its claims, and what mpmath makes of a failure."""

import textwrap

import numpy as np
import pytest

import gensmooth
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import target_of
from gensmooth.attacking.search import Search
from gensmooth.verify.loading import by_name

HEAD = """
import math
import numpy as np
from gensmooth import Method, at_most
STATEMENT, HYPOTHESES = "", ["convex", "minimiser"]
def method(problem, c): return Method.named("gd", eta=1.0)
def bound(problem, c, T): return problem.R**2 / (2 * T)
"""


@pytest.fixture
def attack(tmp_path):
    def run(parts, steps=3, ell="1", variables=1, no_proof=True, **limits):
        file = tmp_path / "mine.py"
        file.write_text(HEAD + textwrap.dedent(parts))
        return gensmooth.attack(
            file, ell=ell, steps=steps, variables=variables, no_proof=no_proof, **limits or {"R": 1}
        )

    return run


@pytest.mark.slow
def test_a_false_claim_is_found_beside_a_true_bound(attack):
    found = attack("""
        def claims(problem, c, b):
            return [
                at_most("descent", np.diff(b.gap), 0),
                at_most("halves", np.log1p(b.gap[1:]), np.log1p(b.gap[:-1] / 2)),
            ]
    """)
    claims = found.as_json()["claims"]
    assert {name: claim["broken"] for name, claim in claims.items()} == {
        "bound": False, "descent": False, "halves": True,
    }  # fmt: skip
    assert found.f(found.x0 - found.gradient(found.x0)) > found.f(found.x0) / 2
    assert str(found).startswith("The claim 'halves' is broken at step 1")


def test_the_constants_are_each_functions_own(attack):
    """Theorem 4.2 again. With the step of the limit, and the function's own g₀, it is false."""
    found = attack(
        """
        def constants(problem): return {"eta": 1 / (2 * problem.ell(2 * problem.g0))}
        def method(problem, c): return Method.named("gd", eta=c.eta)
        def bound(problem, c, T): return problem.ell(2 * problem.g0) * problem.R**2 / T
        """,
        ell="1 + u", R=5, g0=10,
    )  # fmt: skip
    assert not found.broken
    assert found.ratio == pytest.approx(3 / 8, rel=1e-3)


def test_a_failure_that_only_rounding_causes_is_no_counterexample(attack):
    found = attack("""
        def update(s, f):
            s.x[0] -= (1e17 + s.g[0]) - 1e17
            return math.sqrt(1.0)
        def method(problem, c): return Method(update)
    """)
    assert not found.broken
    assert found.ratio < 1
    assert found.as_json()["verify"]["verdict"] == "violated"
    assert "the cause is rounding" in " ".join(str(found).split())


def test_code_that_mpmath_cannot_run_is_named(attack):
    found = attack("""
        def bound(problem, c, T): return np.nextafter(problem.R**2 / (20 * T), 0)
    """)
    assert (found.broken, found.as_json()["verdict"]) == (False, "inconclusive")
    assert "mine.py, line 9" in found.as_json()["reason"]


@pytest.mark.slow
def test_a_rule_that_closes_over_a_constant_runs_as_plain_python(attack):
    parts = """
        def method(problem, c):
            eta = 1 / (1 + problem.g0)
            def update(s, f):
                s.x -= eta * s.g
                return eta
            return Method(update)
        def bound(problem, c, T): return 1.0
    """
    found = attack(parts, steps=1)
    g0 = found.gradient(found.x0)
    assert found.worst == pytest.approx(found.f(found.x0 - g0 / (1 + g0)))
    with pytest.raises(gensmooth.InputError, match="plain Python, so the limit on steps is 1,000"):
        attack(parts, steps=1001)


@pytest.mark.slow
def test_only_functions_that_meet_the_further_hypotheses_count(attack):
    parts = """
        def further_hypotheses(problem): return [at_most("gentle", problem.g0, {} * problem.R)]
    """
    found = attack(parts.format(0.01))
    assert found.gradient(found.x0) == pytest.approx(0.01 * found.x0, rel=1e-3)
    with pytest.raises(gensmooth.InputError, match="meets the hypothesis gentle"):
        attack(parts.format(-1))


def test_an_error_in_a_rule_names_its_line(attack):
    with pytest.raises(gensmooth.InputError, match=r"mine\.py, line 9: IndexError"):
        attack("""
            def update(s, f): s.x[1] = 0; return 1.0
            def method(problem, c): return Method(update, compiles=False)
        """)


DESCENT_LEMMA = """
    def constants(problem): return {"eta": %s}
    def method(problem, c): return Method.named("gd", eta=c.eta)
    def bound(problem, c, T): return problem.ell(0) * problem.R**2 / T
    def claims(problem, c, b):
        return [
            at_most("descent", b.gap[1:], b.gap[:-1] - c.eta * b.grad_norm[:-1] ** 2 / 2),
            at_most("gradient", b.grad_norm**2 - 2 * problem.ell(0) * b.gap, 0),
        ]
"""


@pytest.mark.slow
@pytest.mark.parametrize("eta", ["1 / problem.ell(0)", "float(1 / problem.ell(0))"])
def test_true_claims_that_cancel_to_nothing_stand(attack, eta):
    assert attack(DESCENT_LEMMA % eta, ell="3").as_json()["verdict"] == "unbroken"


@pytest.mark.slow
def test_a_proved_bound_does_not_vouch_for_the_other_claims(attack):
    assert attack("", no_proof=False).as_json()["verdict"] == "holds"
    found = attack(DESCENT_LEMMA % "1 / problem.ell(0)", steps=2, no_proof=False).as_json()
    assert (found["verdict"], found["reason"]) == (
        "unbroken", "the bound is proved, and the other claims are not",
    )  # fmt: skip
    assert [claim["proved"] for claim in found["claims"].values()] == [True, False, False]


@pytest.mark.slow
def test_a_claim_named_bound_is_not_taken_for_the_one_that_is_proved(attack):
    parts = """
        def method(problem, c): return Method.named("heavy_ball", eta=1.0, beta=0.5)
        def bound(problem, c, T): return problem.R**2
        def claims(f, c, b): return [at_most("bound", b.gap[b.t == 5], 0.055 * f.R**2)]
    """
    assert attack(parts, steps=5, no_proof=False).as_json()["verdict"] == "unbroken"
    assert attack(parts, steps=5, no_proof=False, variables=2).broken


def test_a_proof_that_a_run_exceeds_is_withdrawn(attack):
    parts = """
        def method(f, c): return Method.named("gd", eta=0.1 if isinstance(f.R, float) else 1.0)
    """
    found = attack(parts, steps=1, no_proof=False).as_json()
    assert (found["upper"], found["verdict"]) == (None, "unbroken")
    assert "exceeds what was proved" in found["proof"]["reason"]


@pytest.mark.slow
def test_a_claim_that_is_false_only_in_several_variables_is_broken(attack):
    """In one variable, a step of 1/ℓ goes straight towards x*."""
    parts = """
        def claims(problem, c, b):
            return [at_most("straight", b.distance[1:], b.distance[:-1] - b.grad_norm[:-1])]
    """
    assert not attack(parts, steps=1).broken
    found = attack(parts, steps=1, variables=None)
    g = found.gradient(found.x0)
    assert found.as_json()["counterexample"]["claim"] == "straight"
    assert np.linalg.norm(found.x0 - g) > 1.01 * (np.linalg.norm(found.x0) - np.linalg.norm(g))


@pytest.mark.slow
def test_an_exact_line_search_does_worst_on_an_ill_conditioned_quadratic(attack):
    """Each step leaves ((L − μ)/(L + μ))² of the gap, by Kantorovich's inequality."""
    parts = """
        def update(s, f):
            low, high = 0.0, 10.0
            for _ in range(50):
                middle = (low + high) / 2
                falls = (f.gradient(s.x - middle * s.g) * s.g).sum() > 0
                low, high = (middle, high) if falls else (low, middle)
            s.x -= low * s.g
            return low
        def method(problem, c): return Method(update)
        def bound(problem, c, T): return 0.01**T * problem.Delta
    """
    found = attack(parts, steps=2, variables=2, mu=0.1, gap0=1)
    assert (found.broken, found.variables) == (True, 2)
    assert found.ratio * 1e-4 == pytest.approx((9 / 11) ** 4, rel=1e-5)
    assert "the run asks at more than 33 points" in " ".join(str(found).split())


@pytest.mark.slow
def test_a_rule_for_one_variable_is_still_searched_there(attack):
    parts = """
        def update(s, f):
            s.x -= s.g.item()
            return 1.0
        def method(problem, c): return Method(update, compiles=False)
    """
    found = attack(parts, steps=1, variables=None)
    assert found.worst == pytest.approx(1 / 6, rel=1e-4)
    assert "mine.py, line 10" in found.as_json()["searched"]["left_out"]["several variables"]


@pytest.mark.slow
def test_our_accelerated_method_is_not_blamed_for_the_precision_of_its_search():
    space = FunctionClass(gensmooth.Ell(1, 1, 1), True, R=3.0)
    target = target_of(by_name("vankov_accelerated"), space, 3)
    assert Search(target, space, variables=1).worst("descent").score <= 1


def test_a_float_in_the_precise_run_does_not_break_a_true_bound(attack):
    parts = """
        def method(problem, c): return Method.named("gd", eta=float(1 / problem.ell(0)))
        def bound(f, c, T): return f.Delta * (1 - f.mu / f.ell(0)) ** (2 * T)
    """
    assert not attack(parts, ell="3", mu=2.9999999, R=1).broken


@pytest.mark.slow
def test_a_claim_can_break_at_the_start(attack):
    parts = 'def claims(problem, c, b): return [at_most("small", b.gap, problem.R**2 / 4)]'
    assert attack(parts).as_json()["counterexample"]["step"] == 0


@pytest.mark.slow
def test_rounding_does_not_hide_a_rise_in_a_claim_against_zero(attack):
    parts = """
        HYPOTHESES = []
        def method(problem, c): return Method.named("gd", eta=1 / problem.ell(problem.g0))
        def bound(problem, c, T): return np.inf
        def claims(problem, c, b): return [at_most("descent", np.diff(b.gap), 0)]
    """
    assert attack(parts, steps=10, ell="1 + u", gap0=3).as_json()["counterexample"]["lhs"] > 0


def test_constants_are_worked_out_only_within_the_hypotheses(attack):
    parts = """
        def further_hypotheses(problem): return [at_most("far", 1.001, problem.R)]
        def constants(problem): return {"root": math.sqrt(math.log(problem.R))}
    """
    assert attack(parts, R=3).ratio == pytest.approx(6 / 14)
