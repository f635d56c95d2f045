import mpmath as mp
import numpy as np
import pytest

from gensmooth.problems import catalogue


def ladder(rung):
    return lambda *x: sum(rung(v) / 4**i for i, v in enumerate(x))


def ramp(x, s=0.25):
    huber = x**2 / 2 if abs(x) <= s else s * abs(x) - s**2 / 2
    return huber + (mp.cosh(30 * max(abs(x) - 1, 0)) - 1) / 900


def log_tail(x):
    return mp.exp(-x) / 2 + mp.log((10**8 + x**2) / (1 + x**2)) / 2


def double_well(x):
    return abs(25 * x) ** 2.5 / 2.5 - (25 * x) ** 2 / 10 + mp.mpf("0.2") ** 5 / 10


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "f"),
    [
        (catalogue.cubic_ladder(), ladder(lambda v: v**2 / 2 + abs(v) ** 3 / 3)),
        (catalogue.cosh_ladder(), ladder(lambda v: mp.cosh(v) - 1)),
        (catalogue.ramp(0.25), ramp),
        (catalogue.quartic(0.5), lambda x: x**2 / 4 + x**4 / 4),
        (catalogue.log_tail(), log_tail),
        (catalogue.log_tail_valley(), lambda x, y: log_tail(x) + y**2 / 2),
        (catalogue.double_well(), double_well),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
@mp.workdps(40)
def test_kernels_and_derivatives_agree_with_mpmath(problem, f):
    objective, p, units = problem.objective, problem.parameters, np.eye(len(problem.x0), dtype=int)
    for scale in (1, -0.5, 1e-6):
        x = scale * problem.x0 + 0.01 * scale * np.arange(len(units))
        value = pytest.approx(float(f(*map(mp.mpf, x))), rel=1e-12, abs=0)
        gradient = pytest.approx([float(mp.diff(f, x, e)) for e in units], rel=1e-9, abs=0)
        curvature = pytest.approx([float(mp.diff(f, x, 2 * e)) for e in units], rel=1e-9)
        g, lanes = np.empty_like(x), np.empty((len(x), 9))
        objective.gradient(x, p, g)
        objective.lane_gradient(np.repeat(x[:, None], 9, axis=1), p, lanes)
        assert [objective.value(x, p), problem.values(x[None])[0]] == [value] * 2
        for found in (g, lanes[:, 0], lanes[:, 8], problem.gradients(x[None])[0]):
            assert list(found) == gradient
        assert list(np.diag(problem.hessians(x[None])[0])) == curvature


def test_f_is_nan_outside_its_domain_even_where_the_formula_is_finite():
    problem, x = catalogue.rational(), np.array([[-2.0, 2.0]])
    g = np.empty_like(x)
    problem.objective.lane_gradient(x, problem.parameters, g)
    kernel = [problem.objective.value(point, problem.parameters) for point in x.T]
    assert np.array([problem.values(x.T), kernel, g[0]]) == pytest.approx(
        np.array([[np.nan, 2.5], [np.nan, 2.5], [np.nan, 0.75]]), nan_ok=True
    )
