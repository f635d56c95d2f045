"""Lanczos, against matrices whose eigenvalues are given."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gensmooth.problems.callables import Callables
from gensmooth.problems.lanczos import lanczos, length


def rotated(eigenvalues, seed=0):
    axes, _ = np.linalg.qr(np.random.default_rng(seed).standard_normal((len(eigenvalues),) * 2))
    return axes @ np.diag(eigenvalues) @ axes.T


def estimate(product, size, dtype=float, **options):
    start = np.random.default_rng(1).standard_normal(size).astype(dtype)
    return lanczos(product, start, **{"tolerance": 1e-6, "most_products": 500, "room": 6} | options)


@given(st.lists(st.integers(-50, 50), min_size=1, max_size=30), st.sampled_from([3, 6, 30]))
def test_it_finds_the_spectral_norm_in_any_room(eigenvalues, room):
    hessian = rotated(eigenvalues)
    found = estimate(hessian.__matmul__, len(hessian), room=room, most_products=5000)
    assert found.norm == pytest.approx(max(map(abs, eigenvalues)), rel=1e-6)
    assert found.vectors @ hessian @ found.vectors.T == pytest.approx(
        np.diag(found.values), abs=1e-8
    )


def test_a_short_budget_errs_on_the_low_side_and_leaves_the_residual():
    hessian = rotated(np.linspace(-10, 1, 200))
    found = estimate(hessian.__matmul__, 200, most_products=8)
    assert (found.products, 9 < found.norm < 9.99) == (8, True)
    residual = hessian @ found.vectors[0] / found.values[0] - found.vectors[0]
    assert found.residual == pytest.approx(residual / np.linalg.norm(residual))


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_no_square_overflows(scale):
    assert estimate(lambda v: scale * np.arange(20) * v, 20).norm / scale == pytest.approx(19)


def test_a_long_vector_in_float32_keeps_its_digits():
    diagonal = np.r_[7, np.ones(2_000_000)].astype(np.float32)
    found = estimate(diagonal.__mul__, len(diagonal), np.float32, tolerance=1e-4)
    assert (found.norm, found.vectors.dtype) == (pytest.approx(7, rel=1e-5), np.float32)
    assert length(np.full(2_000_000, 3e30, np.float32)) == pytest.approx(3e30 * 2e6**0.5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_product_that_is_not_finite_gives_no_estimate(bad):
    assert math.isnan(estimate(lambda v: v * bad, 3).norm)


@pytest.mark.parametrize(
    ("eigenvalues", "extremes"), [([-1, 2, 3, 9], [-1, 9]), ([-9, 1, 2, 3], [-9])]
)
def test_callables_get_the_least_and_then_the_largest_curvature(eigenvalues, extremes):
    hessian = rotated(eigenvalues)
    f = Callables(lambda x: x @ hessian @ x / 2, hessian.__matmul__, np.ones(4))
    assert [v @ hessian @ v for v in f.extreme_directions(f.x0)] == pytest.approx(extremes)
