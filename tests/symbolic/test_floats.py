"""Forms that do not overflow: their floats, kernels and enclosures against mpmath."""

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from gensmooth.problems import formula
from gensmooth.problems.formula import Formula
from gensmooth.proofs.enclosures import Tape
from gensmooth.symbolic.floats import stable

x = sp.Symbol("x", real=True)
LOSSES = [
    sp.log(1 + sp.exp(x)), sp.log(1 + sp.exp(-5 * x)) / 5, sp.log(sp.cosh(x)),
    sp.log(sp.exp(x) + sp.exp(-x) + sp.exp(x / 2)), sp.log(sp.exp(x) + sp.exp(2 * x)) - 2 * x,
    1 / (1 + sp.exp(x)), -sp.log(1 - 1 / (1 + sp.exp(x))), sp.tanh(x), sp.exp(-(x**2)) - 1,
]  # fmt: skip
POINTS = np.array([s * size for size in (1e-9, 0.3, 2, 40, 130, 800, 3000) for s in (-1, 1)])[
    :, None
]


@pytest.mark.slow
@pytest.mark.parametrize("loss", LOSSES, ids=str)
def test_a_loss_and_its_derivatives_at_every_size(loss):
    f = Formula(stable(loss), [x])
    enclosures = Tape([f.expression, *f.partials, *f.second_partials], [x]).at(POINTS)
    for order in range(3):
        # The form as typed cancels, by up to 7,000 digits.
        with mp.workdps(8000):
            true = [*map(sp.lambdify(x, loss.diff(x, order), "mpmath"), map(mp.mpf, POINTS.flat))]
        low, high = enclosures.pick((..., order))
        assert all(a <= t <= b for a, t, b in zip(low, true, high, strict=True))
        floats = f.derivatives(order, POINTS, np.empty(0)).ravel()
        assert floats == pytest.approx(
            [*map(float, true)], rel=1e-11, abs=1e-15 if order else 1e-300
        )
    assert f.derivatives(0, np.array([[1e300], [-1e300]]), np.empty(0)).max() < np.inf


@pytest.mark.slow
@pytest.mark.parametrize("longest", [0, formula.LONGEST_KERNEL], ids=["interpreted", "compiled"])
def test_the_kernels_at_every_size(monkeypatch, longest):
    monkeypatch.setattr(formula, "LONGEST_KERNEL", longest)
    loss = sp.Add(*LOSSES)
    f, slope = Formula(stable(loss), [x]), np.empty(1)
    assert f.inlines == bool(longest)
    true = sp.lambdify(x, [loss, loss.diff(x)], "mpmath")
    for point in POINTS:
        f.gradient(point, np.empty(0), slope)
        with mp.workdps(8000):
            expected = [*map(float, true(mp.mpf(point[0])))]
        assert [f.value(point, np.empty(0)), *slope] == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_enclosures_near_large_multiples_of_a_right_angle(name):
    with mp.workdps(400):
        # The last is the float that is nearest of all to such a multiple.
        points = [
            *(float(k * mp.pi / 2) for k in (1, 2, 29, 204551, 10**15)),
            6381956970095103 * 2.0**797,
        ]
        low, high = Tape([getattr(sp, name)(x)], [x]).at(np.array(points)[:, None]).pick((..., 0))
        true = [getattr(mp, name)(point) for point in points]
        assert not any(t < a or t > b for a, t, b in zip(low, true, high, strict=True))


def test_a_long_weighted_sum_is_still_compiled():
    variables = sp.symbols("x:200", real=True)
    weighted_sum = sp.Add(*(v**4 / (k + 1) for k, v in enumerate(variables)))
    assert Formula(weighted_sum, variables).inlines
    assert not Formula(weighted_sum + variables[0] * variables[1], variables).inlines
