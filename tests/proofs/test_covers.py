"""A cell about which nothing is known must never pass."""

import mpmath
import numpy as np
import pytest
import sympy as sp

from gensmooth.checking.language.reading import read_function
from gensmooth.core.smoothness import Ell
from gensmooth.proofs.covers import BoxCover, Cover, PowerEll
from gensmooth.proofs.enclosures import enclose

ONE = sp.S.One


@pytest.mark.parametrize(
    ("gradient", "curvature", "demand"),
    [(0, 6, 3), (1, 6, 1.2), (1e-320, 6, 3), (0, 0, 0), (0, np.inf, np.inf), (5, np.nan, np.inf)],
)
@np.errstate(all="ignore")
def test_the_demand_of_a_cell(gradient, curvature, demand):
    cover = Cover.on_cells(
        np.array([gradient], dtype=float), np.array([curvature], dtype=float), ONE
    )
    for same in (cover, cover.times(enclose(ONE), enclose(ONE))):
        [found] = same.demand(PowerEll(2, 3, ONE))
        assert demand <= found == pytest.approx(demand)


@np.errstate(all="ignore")
def test_a_cell_that_reaches_an_end_needs_the_power():
    cover = Cover(np.array([np.inf]), np.array([6.0]))
    assert cover.demand(PowerEll(1e300, 3, ONE)) == pytest.approx([2])
    assert cover.demand(PowerEll(1e300, 0, ONE)) == np.inf


@pytest.mark.parametrize("rho", [0, sp.Rational(2, 3), 1, 3])
@np.errstate(all="ignore")
def test_the_demand_is_a_tight_upper_bound_at_every_scale(rho):
    rho, rng = sp.S(rho), np.random.default_rng(0)
    for gradient, curvature, L0, Lrho in 10 ** rng.uniform(-30, 30, (200, 4)):
        cover = Cover.on_cells(np.array([gradient]), np.array([curvature]), rho)
        [demand] = cover.demand(PowerEll(L0, Lrho, rho))
        with mpmath.workprec(300):
            power = mpmath.mpf(gradient) ** (mpmath.mpf(rho.p) / rho.q)
            exact = curvature / (L0 + Lrho * power)
            assert exact <= demand <= exact * (1 + 1e-11)


@pytest.mark.parametrize(
    ("formula", "ell", "proved"),
    [
        ("x^2", Ell(2.000001), True),
        ("x^2", Ell(2 - 1e-15), False),
        ("cosh(x)", Ell(1.05, 1.05, 1), True),
        ("cosh(x)", Ell(1 - 1e-15, 100, 1), False),
        ("x^2 + abs(x)", Ell(100.0), False),
    ],
)
@np.errstate(all="ignore")
def test_a_box_proves_only_a_true_ell(formula, ell, proved):
    cover = BoxCover(read_function(formula, "x=1"), np.array([[-2.0, 3.0]]), ell)
    assert cover.proves(ell) == proved
