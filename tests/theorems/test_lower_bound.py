from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensmooth.engine.driver import Stop
from gensmooth.problems.hard import Adversary
from gensmooth.theorems.li import lower_bound as theorem
from gensmooth.theorems.li.lower_bound import follow

ADVERSARY = Adversary(16, 1, 2, 20)


def unmet(instance, G0=2, F0=20):
    return {check.name for check in theorem.hypotheses(instance, G0, F0) if check.failures}


# From an independent implementation.
@pytest.mark.parametrize(
    ("K", "threshold", "steps"),
    [(10, 3.08998e-3, 70), (20, 2.07851e-5, 10_378), (30, 1.40047e-7, 1_540_136)],
)
def test_reference_runs(K, threshold, steps):
    adversary = Adversary(16, 1, 2, K)
    eta = 0.99 * adversary.threshold
    assert adversary.threshold == pytest.approx(threshold, rel=1e-5, abs=0)
    assert follow(adversary.against(eta), eta, 10**7) == (Stop.REACHED, steps)


@given(
    st.floats(1, 100), st.floats(0.1, 10), st.floats(1.05, 5), st.floats(10, 18), st.floats(0, 1)
)
def test_every_step_above_the_threshold_is_trapped(lam, L2, G0, K, position):
    adversary = Adversary(lam * L2, L2, G0, K / L2)
    limit = 2 / adversary.L0
    eta = float(
        np.clip(limit * (adversary.threshold / limit) ** position, adversary.threshold, limit)
    )
    instance = adversary.against(eta)
    assert unmet(instance, G0, K / L2) == set()
    assert follow(instance, eta, 10**6).stop is Stop.TRAPPED


def test_running_out_of_steps_is_not_being_stuck():
    eta = ADVERSARY.threshold
    assert follow(ADVERSARY.against(eta), eta, 10) == (Stop.BUDGET, 10)


def test_a_long_step_diverges():
    assert follow(ADVERSARY.against(0.14), 0.14, 10**5).stop is Stop.NOT_FINITE


def test_the_trap_holds_only_for_its_own_step():
    instance = ADVERSARY.against(1e-3)
    assert [theorem.trap_holds(instance, eta) for eta in (1e-3, 0.9e-3)] == [True, False]


def test_a_quadratic_in_place_of_the_hard_function_breaks_the_bound():
    fate = follow(ADVERSARY.quadratic(), 0.05, 100)
    assert fate == (Stop.REACHED, 1)
    assert theorem.claims(20, fate)[0].verdict == "violated"


def test_each_hypothesis_can_fail():
    instance = ADVERSARY.against(1e-3)
    assert unmet(instance, G0=1.5) == {"|f′(x₀)| ≤ G₀"}
    assert unmet(instance, F0=5) == {"L₂F₀ ≥ 10", "f(x₀) − f* ≤ F₀"}
    torn = instance.problem.parameters * [1, 1, 1, 1, 1, 1.01, 1, 1]
    broken = replace(instance, problem=replace(instance.problem, parameters=torn))
    assert unmet(broken) == {"f has no jump", "f′ has no jump"}
