import math

import pytest

from gensmooth.study.experiments.nag.analysis import overtaking_point
from gensmooth.verify.rates import Rate, exponent


def test_exponent_of_a_power_law():
    assert exponent({10.0**-k: 7 * 100**k for k in range(1, 6)}) == pytest.approx(2)
    assert math.isnan(exponent({0.1: 10, 0.01: 100}))


def test_a_missed_rate_is_inconclusive_and_is_the_one_reported():
    rate = Rate(1, 0.05, {"near": 1.01, "far": 0.5, "short": math.nan})
    assert [o.verdict for o in rate.outcomes] == ["holds", "inconclusive", "inconclusive"]
    assert rate.as_json()["measured"] == 0.5


def test_overtaking_point_of_two_power_laws():
    accuracies = [1e-1, 1e-2, 1e-3, 1e-4]
    slow = {eps: 1 / eps for eps in accuracies}
    assert overtaking_point({e: 20 / e**0.5 for e in accuracies}, slow) == pytest.approx(1 / 400)
    assert overtaking_point({e: 200 / e**0.5 for e in accuracies}, slow) is None
