from itertools import islice

import mpmath as mp
import numpy as np
import pytest

from gensmooth.engine.driver import LONGEST_BLOCK, drive
from gensmooth.methods.gd import gd
from gensmooth.methods.nag import nag
from gensmooth.problems.catalogue import quartic
from gensmooth.problems.hard import Adversary


def column(blocks, name, count=8):
    return np.concatenate([getattr(b, name)[b.new] for b in islice(blocks, count)])


def test_gd_on_a_quadratic_is_geometric_across_blocks():
    problem = Adversary(16, 1, 2, 10).quadratic().problem
    t = column(drive(gd(0.001), problem), "t")
    g = 1.5 * (1 - 0.016) ** t
    assert list(t) == list(range(len(t)))
    assert column(drive(gd(0.001), problem), "grad_norm") == pytest.approx(g, rel=1e-12)
    assert column(drive(gd(0.001), problem), "gap") == pytest.approx(g**2 / 32, rel=1e-12)
    assert column(drive(gd(0.001), problem), "grad_sq_sum")[1:] == pytest.approx(
        np.cumsum(g**2)[:-1]
    )


@mp.workdps(50)
def algorithm_1(eta, steps, offset):
    """On x²/2 + x⁴/4 from 2, as printed. `offset` is 1/η there, and 0 in the textbook."""
    x = z = mp.mpf(2)
    B, rows = mp.mpf(0), []
    for _ in range(steps):
        next_B = B + (1 + mp.sqrt(4 * B + 1)) / 2
        A, next_A = B + offset, next_B + offset
        y = x + (1 - A / next_A) * (z - x)
        g = y + y**3
        rows.append([x**2 / 2 + x**4 / 4, abs(g), abs(z), A])
        x, z, B = y - eta * g, z - eta * (next_A - A) * g, next_B
    return np.array(rows, dtype=float).T


@pytest.mark.parametrize("eta", [1e-3, 1e-10])
def test_nag_is_algorithm_1(eta):
    names = ["gap", "grad_norm", "distance", "A"]
    found = np.array([column(drive(nag(eta), quartic(1)), name, 7) for name in names])
    assert found == pytest.approx(algorithm_1(eta, found.shape[1], 1 / mp.mpf(eta)), rel=1e-12)
    assert found[0] != pytest.approx(algorithm_1(eta, found.shape[1], 0)[0], rel=1e-9)


def test_blocks_stop_growing():
    assert (
        max(len(block.t) for block in islice(drive(gd(1e-6), quartic(1)), 20)) == LONGEST_BLOCK + 1
    )
