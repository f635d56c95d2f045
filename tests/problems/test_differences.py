"""What evaluations alone tell of a function, against dense linear algebra and closed forms."""

import numpy as np
import pytest

from gensmooth.problems.differences import bisect, lanczos, sharpest_change


@pytest.mark.parametrize(
    ("eigenvalues", "extremes"), [([-1, 2, 3, 9], [-1, 9]), ([-9, 1, 2, 3], [-9]), ([4] * 4, [4])]
)
def test_lanczos_gives_the_least_and_then_the_largest_curvature(eigenvalues, extremes):
    rng = np.random.default_rng(0)
    axes, _ = np.linalg.qr(rng.standard_normal((4, 4)))
    hessian = axes @ np.diag(eigenvalues) @ axes.T
    directions = lanczos(lambda v: hessian @ v, rng.standard_normal(4), 10)
    assert [v @ hessian @ v for v in directions] == pytest.approx(extremes)


def test_lanczos_gives_nothing_if_a_product_is_not_finite():
    assert lanczos(lambda v: v * np.nan, np.ones(3), 10) == []


def test_bisection_stays_on_the_good_side():
    assert 2**0.5 - 1e-9 < bisect(lambda x: x * x < 2, 0.0, 2.0, 40) < 2**0.5


def test_a_jump_stays_and_a_smooth_change_shrinks():
    place, jump = sharpest_change(lambda x: np.array([x + 3 * (x > 0.3)]), 0.0, 1.0, 40)
    assert (place, jump) == pytest.approx((0.3, 3))
    assert sharpest_change(lambda x: np.array([x]), 0.0, 1.0, 40)[1] < 1e-9
