import numpy as np
import pytest

from gensmooth.core.verdicts import Outcome, Verdict, combine, expect
from gensmooth.verify.checks import at_most, judge, merge, require


@pytest.mark.parametrize(
    ("lhs", "rhs", "scale", "verdict"),
    [
        (1.0, 2.0, 0, "holds"),
        (0.1 + 0.2, 0.3, 0, "holds"),
        (1 + 1e-12, 1.0, 0, "violated"),
        (2e-30, 1e-30, 0, "violated"),
        (2e-16, 1e-16, 1.0, "inconclusive"),
        (np.nan, 1.0, 0, "violated"),
        (1.0, np.nan, 0, "violated"),
        (np.inf, np.inf, 0, "violated"),
        (1.0, np.inf, 0, "inconclusive"),
        (np.array([]), np.array([]), 0, "inconclusive"),
    ],
)
def test_only_rounding_error_is_forgiven(lhs, rhs, scale, verdict):
    assert at_most("claim", lhs, rhs, scale).verdict == verdict


def test_tallies_add_up():
    parts = [at_most("claim", np.array([1.0, 3.0]), 2.0), at_most("claim", 1.0, 4.0)]
    total = merge(parts)["claim"]
    assert (total.points, total.failures, total.worst_ratio) == (3, 1, 1.5)


def test_a_false_hypothesis_is_no_counterexample():
    outcome = judge("f", [require("convex", False)], [require("bound", False)])
    assert outcome == Outcome(Verdict.NOT_APPLICABLE, "f: hypothesis fails: convex")


def test_the_most_serious_verdict_wins():
    assert combine([expect(True, ""), expect(False, "why")]) == Outcome(Verdict.INCONCLUSIVE, "why")
    assert combine([expect(False, ""), Outcome(Verdict.VIOLATED)]).verdict == "violated"
    assert combine([]).verdict == "inconclusive"


@pytest.mark.parametrize("alone", [2.0, np.array([2.0]), np.array([[2.0]])])
def test_one_number_stands_for_every_point_in_each_place(alone):
    values = np.arange(100.0)
    assert at_most("claim", values, alone).failures == 97
    assert at_most("claim", alone, values).failures == 2
    assert at_most("claim", 1e-15 * values, 0.0, alone / 2**-44 * 2.525e-14).failures == 49
    assert at_most("claim", alone, alone, values).points == 100
    assert at_most("claim", values[:0], alone).points == 0
