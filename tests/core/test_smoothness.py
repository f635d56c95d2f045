import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell

sizes = st.floats(1e-3, 1e3)


@given(sizes, sizes, sizes)
def test_gradient_bound_solves_the_quadratic_when_ell_is_affine(L0, L1, F):
    root = 2 * L1 * F + math.sqrt(4 * L1**2 * F**2 + 2 * L0 * F)
    assert Ell(L0, L1, 1).gradient_bound(F) == pytest.approx(root, rel=1e-13)


@given(sizes, sizes, st.floats(0, 1.8), sizes)
def test_gradient_bound_is_a_root(L0, Lrho, rho, F):
    G = Ell(L0, Lrho, rho).gradient_bound(F)
    assert pytest.approx(2 * F * (L0 + Lrho * (2 * G) ** rho), rel=1e-11) == G**2


def test_a_quadratic_ell_has_no_gradient_bound():
    with pytest.raises(InputError, match="sub-quadratic"):
        Ell(1, 1, 2).gradient_bound(1e-3)


@pytest.mark.parametrize("constants", [(0, 1, 1), (1, -1, 1), (1, 1, -1), (math.nan, 1, 1)])
def test_ell_must_be_positive_and_non_decreasing(constants):
    with pytest.raises(InputError):
        Ell(*constants)


def test_gradient_bound_is_the_largest_of_several_roots():
    # u² = 2ℓ(2u) at u = √2, once on the rise of ℓ, and at u = 10.
    ell = Ell(50, function=lambda u: np.interp(u, [0, 10, 12], [1, 1, 50]))
    assert ell.gradient_bound(1.0) == pytest.approx(10)
    assert ell.gradient_bound(0.25) == pytest.approx(0.5**0.5)


def test_only_the_envelope_decides_what_is_sub_quadratic():
    with pytest.raises(InputError, match="ρ = 2"):
        Ell(2, 2, 2, lambda u: 1 + u).gradient_bound(1.0)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda u: u, "positive"),
        (lambda u: 1 / (1 + u), "non-decreasing"),
        (lambda u: 1 + u**2, "envelope"),
    ],
)
def test_a_general_ell_is_tested(function, message):
    with pytest.raises(InputError, match=message):
        Ell(1, 1, 1, function)
