import math

import mpmath
import numpy as np
import pytest

from gensmooth.problems import elementary

POINTS = np.concatenate([np.geomspace(1e-300, 700, 400), np.linspace(0.01, 40, 1500)])


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh"])
def test_within_three_units_in_the_last_place_of_mpmath(name):
    with mpmath.workdps(40):
        for x in [*POINTS, *-POINTS]:
            exact = getattr(mpmath, name)(x)
            assert abs(getattr(elementary, name)(x) - exact) <= 3 * math.ulp(float(exact)), x


@pytest.mark.parametrize("name", ["exp", "sinh", "cosh"])
@pytest.mark.parametrize("x", [0.0, 709.7, 709.8, 710.4, 710.5, 730.0, 1e300, math.inf, math.nan])
def test_overflow_underflow_and_nan_are_those_of_numpy(name, x):
    with np.errstate(all="ignore"):
        for signed in (x, -x):
            expected = pytest.approx(getattr(np, name)(signed), rel=1e-14, abs=1e-322, nan_ok=True)
            assert getattr(elementary, name)(signed) == expected


def test_log1p_is_as_close_to_mpmath():
    with mpmath.workdps(40):
        for x in [0.0, *np.geomspace(5e-324, 1, 400), *np.linspace(0, 1, 1500)]:
            exact = mpmath.log1p(x)
            assert abs(elementary.log1p_up_to_1(x) - exact) <= 3 * math.ulp(float(exact)), x
    assert math.isnan(elementary.log1p_up_to_1(math.nan))
