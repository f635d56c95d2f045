"""Every enclosure is compared with mpmath at 200 bits."""

import mpmath
import numpy as np
import pytest
import sympy as sp

from gensmooth.problems.formula import Formula
from gensmooth.proofs.enclosures import Enclosure, Tape
from gensmooth.proofs.intervals import FUNCTIONS, Interval
from gensmooth.symbolic.floats import FLOAT_FUNCTIONS

x, y = sp.symbols("x y", real=True)
EXPRESSIONS = [
    *(getattr(sp, name)(x) for name in FUNCTIONS if name not in FLOAT_FUNCTIONS),
    x + y, x * y - sp.Rational(1, 10), x / y, x**2, x**3, x**-2, x**-3, sp.sqrt(x), x**y,
    x ** sp.Rational(2, 3), sp.pi * x - sp.E,
]  # fmt: skip


def cells(rng, count, largest):
    low = rng.standard_normal((count, 2)) * 10 ** rng.uniform(-3, largest, (count, 1))
    widths = np.abs(low) * 10 ** rng.uniform(-17, 1, low.shape)
    return Interval(low, low + widths)


@pytest.mark.parametrize("expression", EXPRESSIONS, ids=str)
def test_an_interval_holds_the_true_value(expression):
    boxes = cells(np.random.default_rng(0), 400, 3)
    low, high = Tape([expression], [x, y])(boxes).pick((..., 0))
    true, compared = sp.lambdify([x, y], expression, "mpmath"), 0
    with mpmath.workprec(200):
        for k in np.flatnonzero(~(np.isnan(low) | np.isnan(high))):
            for point in np.linspace(boxes.low[k], boxes.high[k], 3):
                # A complex value is at a point outside the domain.
                if isinstance(value := true(*map(mpmath.mpf, point)), mpmath.mpf):
                    assert low[k] <= value <= high[k]
                    compared += 1
    assert compared > 100


def test_bounds_hold_throughout_a_cell():
    f = 100 * (y - x**2) ** 2 + sp.exp(x * y) * sp.sin(y)
    boxes = cells(np.random.default_rng(1), 60, 0)
    bounds, _ = Enclosure(Formula(f, [x, y])).over(boxes)
    true = sp.lambdify(
        [x, y], [f, sp.Matrix([f]).jacobian([x, y]), sp.hessian(f, [x, y])], "mpmath"
    )
    with mpmath.workprec(200):
        for k, corners in enumerate(zip(*boxes, strict=True)):
            for point in corners:
                value, gradient, hessian = true(*map(mpmath.mpf, point))
                spectrum = mpmath.eigsy(hessian, eigvals_only=True)
                exact = value, mpmath.norm(gradient), max(map(abs, spectrum)), min(spectrum)
                for (low, high), quantity in zip(bounds[:4], exact, strict=True):
                    assert low[k] <= quantity <= high[k]
