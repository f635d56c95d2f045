"""What evaluations alone tell of a function, against dense linear algebra and closed forms."""

import numpy as np
import pytest

from gensmooth.problems.differences import bisect, sharpest_change


def test_bisection_stays_on_the_good_side():
    assert 2**0.5 - 1e-9 < bisect(lambda x: x * x < 2, 0.0, 2.0, 40) < 2**0.5


def test_a_jump_stays_and_a_smooth_change_shrinks():
    place, jump = sharpest_change(lambda x: np.array([x + 3 * (x > 0.3)]), 0.0, 1.0, 40)
    assert (place, jump) == pytest.approx((0.3, 3))
    assert sharpest_change(lambda x: np.array([x]), 0.0, 1.0, 40)[1] < 1e-9
