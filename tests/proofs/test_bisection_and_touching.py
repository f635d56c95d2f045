"""The bisection and the exact proof for a touching ℓ, against closed forms."""

import math

import numpy as np
import pytest
import sympy as sp

from gensmooth.problems.formula import Formula
from gensmooth.proofs.claims import proved_stretches
from gensmooth.proofs.enclosures import Enclosure, Tape, suspects

x, y, u = sp.symbols("x y u", real=True)
SPIKE = sp.exp(-(10**12) * (x - sp.Rational(3137, 10000)) ** 2)


def highest(f, box, within=1e-6, **options):
    enclosure = Enclosure(Formula(f, [x, y][: len(box)]))
    box = np.array(box, dtype=float)
    return enclosure.maximise(box, lambda b: b.value, lambda seen: seen + within, **options)


@pytest.mark.parametrize(
    ("f", "box", "maximum"),
    [
        (x * sp.exp(-x), [[-1, 7]], 1 / math.e),
        (x**3, [[-2, 1]], 1),
        (SPIKE, [[-1, 1]], 1),
        (sp.sin(x) + sp.sin(y) + sp.sin(x + y), [[0, 3], [0, 2]], 3 * math.sqrt(3) / 2),
    ],
)
def test_the_maximum_is_enclosed(f, box, maximum):
    found = highest(f, box)
    assert found.lower <= maximum <= found.upper <= found.lower + 1.1e-6
    assert f.subs(zip([x, y], found.point, strict=False)) >= found.lower


def test_the_bound_is_true_and_the_cells_cover_the_box_when_work_runs_out():
    found = highest(SPIKE, [[-1, 1]], effort=0)
    assert found.lower < 0.5 < 1 <= found.upper
    order = np.argsort(found.cells.low[:, 0])
    low, high = found.cells.low[order, 0], found.cells.high[order, 0]
    assert [*low, 1] == [-1, *high]


@pytest.mark.parametrize(("shift", "proved"), [(1e-4, True), (0, False), (-1e-12, False)])
def test_a_condition_is_proved_only_with_room_to_spare(shift, proved):
    tape = Tape([x**2 - 2 * x / 3 + sp.Rational(1, 9) + sp.Rational(shift)], [x])
    left = suspects(lambda cells: ~(tape(cells).low[:, 0] > 0), np.array([[-1.0, 2.0]]))
    assert (len(left) == 0) == proved
    assert np.all(abs(left - 1 / 3) < 1e-2)


@pytest.mark.parametrize(
    ("f", "ell", "touch", "box"),
    [
        (sp.cosh(x), 1 + u, 0, [-3, 3]),
        (x**4 / 4, 4 + u, 2, [1, 3]),
        (x - sp.log(x), (1 + u) ** 2, 1, [0.25, 3]),
    ],
)
def test_a_touching_ell_is_proved_and_one_a_hair_lower_is_not(f, ell, touch, box):
    def stretches(claim):
        near, sides = np.array([touch + 1e-9]), np.array([box], dtype=float)
        return list(proved_stretches(f, sp.Lambda(u, claim), near, sides))

    [(low, high)] = stretches(ell)
    assert box[0] <= low < touch < high <= box[1]
    assert stretches(ell - sp.Rational(1, 10**30)) == []


def test_a_stretch_ends_before_the_claim_fails():
    """For x² + x⁴, f″ = 2 + 12x² is under 2 + |f′| only up to |x| = (3 − √7)/2."""
    claim = sp.Lambda(u, 2 + u)
    [(low, high)] = proved_stretches(x**2 + x**4, claim, np.zeros(1), np.array([[-2.0, 2.0]]))
    assert -(3 - math.sqrt(7)) / 2 <= low < 0 < high <= (3 - math.sqrt(7)) / 2
