import tracemalloc

import numpy as np
import pytest
import sympy as sp

from gensmooth.core.problem import Problem
from gensmooth.core.smoothness import Ell
from gensmooth.problems.formula import Formula
from gensmooth.verify.hypotheses import Hypotheses


def chain(dimension, ell=4.0):
    """Half the sum of the squared differences of neighbours, with 0 beyond both ends."""
    x = sp.symbols(f"x:{dimension}", real=True)
    f = sp.Add(*((a - b) ** 2 / 2 for a, b in zip([0, *x], [*x, 0], strict=True)))
    start = np.ones(dimension)
    return Problem("chain", Formula(f, x), start, Ell(ell), 0.0, 0 * start, convex=True)


def test_the_spectrum_of_coupled_variables():
    lowest, norm = chain(9).spectrum(np.ones((20, 9)))
    assert lowest == pytest.approx([2 - 2 * np.cos(np.pi / 10)] * 20)
    assert norm == pytest.approx([2 + 2 * np.cos(np.pi / 10)] * 20)


def test_an_ell_that_only_the_coupling_breaks_fails():
    checks = Hypotheses(chain(9, ell=3.9)).standing()
    assert [check.name for check in checks if check.failures] == ["ℓ-smooth"]


@pytest.mark.slow
def test_the_memory_is_a_few_copies_of_the_sample_points():
    Hypotheses(problem := chain(80), np.ones((1, 80))).standing()
    tracemalloc.start()
    checks = Hypotheses(problem).named(["convex"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not any(check.failures for check in checks)
    # A Hessian at every point would be 80 copies.
    assert peak < 10 * 1025 * 80 * 8
