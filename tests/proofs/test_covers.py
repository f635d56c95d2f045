"""A cell about which nothing is known must never pass."""

import numpy as np
import pytest
import sympy as sp

from gensmooth.proofs.covers import Cover, PowerEll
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
