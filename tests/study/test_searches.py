"""The brackets, the searches of the claims and the controls that two experiments share."""

import math
from dataclasses import replace

import pytest

from gensmooth.attacking.cases import outcome_of, worst_cases
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import target_of
from gensmooth.attacking.search import Search
from gensmooth.core.smoothness import Ell
from gensmooth.study import searches
from gensmooth.verify.checks import at_most
from gensmooth.verify.loading import by_name

BUDGET = searches.budget_of(20, 4)
AFFINE = FunctionClass(Ell(1, 1, 1), True, R=5.0, g0=10.0)


def test_a_lower_end_is_rounded_down_and_a_tie_falls_the_same_way():
    values = [13.8999, 0.5, math.nextafter(0.5, 0), math.nextafter(0.5, 1), 0.0]
    assert list(map(searches.round_down, values)) == [13.8, 0.499, 0.499, 0.499, 0.0]


def test_no_width_is_shown_that_the_proof_does_not_reach():
    assert [searches.width_of(ratio) for ratio in (1.0, 1.021)] == list(searches.WIDTHS)
    assert all(math.isnan(searches.width_of(ratio)) for ratio in (100.0, math.nan))


@pytest.mark.slow
def test_the_bracket_of_one_step_holds_the_gap_on_a_ramp():
    """The wall eˣ − 1 − x reaches the slope 10 at log 11, and runs straight from there."""
    gap = 10 - math.log(11) + 10 * (5 - 10 / 42 - math.log(11))
    row = searches.bracket_row(target_of(by_name("convex_gd"), AFFINE, 1), AFFINE, 0, BUDGET)
    assert row["found"] == pytest.approx(gap, rel=1e-6)
    assert row["lower"] <= gap <= row["proved"] <= row["upper"] <= 1.03 * gap


@pytest.mark.slow
def test_a_bracket_with_no_proof_has_no_upper_end():
    space = FunctionClass(Ell(1, 1, 1), False, Delta=1.0)
    row = searches.bracket_row(target_of(by_name("tyurin_nonconvex"), space, 1), space, 0, BUDGET)
    assert row["lower"] > 0
    assert math.isnan(row["upper"])


@pytest.mark.slow
def test_a_claim_that_is_true_in_one_variable_only_is_broken():
    """On a line, Polyak's step goes straight towards x*, and so gains its whole length."""

    def claims(problem, c, b):
        after = b.distance[1:] + 0.9 * b.gap[:-1] / b.grad_norm[:-1]
        return [at_most("straight", after, b.distance[:-1])]

    target = target_of(by_name("vankov_polyak").but(claims=claims), AFFINE, 2)
    on_a_line = worst_cases(Search(target, AFFINE, 0, BUDGET, variables=1))
    assert outcome_of(on_a_line).verdict == "unbroken"
    verdict, reason = searches.every_claim(target, AFFINE, 0, BUDGET)["outcome"]
    assert (verdict, reason.partition(" ")[0]) == ("violated", "straight")


@pytest.mark.slow
def test_the_control_of_polyaks_step_is_missed_in_one_variable_and_caught_in_several():
    space = replace(AFFINE, R=0.3)
    target = target_of(by_name("vankov_polyak"), space, 4)
    caught = [searches.control(target, space, 0.03, 0, BUDGET, n)["caught"] for n in (1, None)]
    assert caught == [False, True]
