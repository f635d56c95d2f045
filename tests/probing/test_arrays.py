"""The probe on NumPy's functions, against closed forms."""

import random
import subprocess
import sys
import tracemalloc
from collections import OrderedDict, namedtuple

import numpy as np
import pytest
from scipy.optimize import rosen_der, rosen_hess, rosen_hess_prod

from gensmooth import InputError, Probe


def along(path, **arguments):
    probe = Probe(**arguments)
    for x in path:
        probe.measure(x)
    return probe.points


@pytest.mark.parametrize("hvp", [rosen_hess_prod, None])
def test_each_column_on_rosenbrocks_function(hvp):
    path = np.linspace(np.cos(np.arange(30)) * 2, np.ones(30), 12)
    points = along(path, gradient=rosen_der, hvp=hvp)
    gradients = np.array([rosen_der(x) for x in path])
    changes, moves = (np.linalg.norm(np.diff(rows, axis=0), axis=1) for rows in (gradients, path))
    assert list(points) == ["grad_norm", "curvature", "secant", "products"]
    assert points["grad_norm"].to_numpy() == pytest.approx(np.linalg.norm(gradients, axis=1))
    true = [np.linalg.norm(rosen_hess(x), 2) for x in path]
    assert points["curvature"].to_numpy() == pytest.approx(true, rel=0.02)
    assert points["secant"].to_numpy() == pytest.approx([np.nan, *changes / moves], nan_ok=True)


def test_products_are_counted_and_the_last_point_saves_some():
    calls, diagonal = [], 1 / np.sqrt(np.arange(1, 5000))
    points = along(
        np.ones((5, 4999)),
        gradient=diagonal.__mul__,
        hvp=lambda x, v: calls.append(1) or diagonal * v,
    )
    assert points["products"].sum() == len(calls)
    assert points["products"][1:].max() < points["products"][0]


@pytest.mark.parametrize("size", [3, 50, 5000])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("count", [8, 30])
def test_a_crossing_is_seen_though_the_last_eigenvector_stays_exact(size, sign, count):
    """f = Σ x⁴/12 has the Hessian diag(x²). Its second entry rises past the first."""
    rising, signs = np.linspace(5, 13.4, count), np.r_[1, sign, np.ones(size - 2)]
    path = [np.sqrt(np.r_[10, second, 6 / np.arange(1, size - 1)]) for second in rising]
    points = along(path, gradient=lambda x: signs * x**3 / 3, hvp=lambda x, v: signs * x**2 * v)
    assert points["curvature"].to_numpy() == pytest.approx(np.maximum(rising, 10), rel=0.02)


@pytest.mark.parametrize(
    ("dtype", "shift", "unit"),
    [(float, 0, 1), (float, 1e6, 1), (float, 0, 1e-9), (float, 0, 1e9), (np.float32, 20, 1)],
)
def test_differences_follow_the_scale_down_to_a_minimiser(dtype, shift, unit):
    zs = [np.array([3, -1, 0.5]) * 0.01**k for k in range(12)]
    points = along(
        [(shift + unit * z).astype(dtype) for z in zs],
        gradient=lambda x: np.exp((x - shift) / unit) - 1 + (x - shift) / unit,
    )
    true = [(np.exp(z).max() + 1) / unit for z in zs]
    assert points["curvature"].to_numpy() == pytest.approx(true, rel=0.005)


@pytest.mark.parametrize(
    ("gradient", "path", "true"),
    [
        (lambda x: x + np.sin(x), np.float32([1000]), 1 + np.cos(1000)),
        (lambda x: x + np.sin(x), np.float32([10_000]), np.nan),
        (lambda x: x - 1e-3 / x, [[10, 1e-4]], 1 + 1e5),
        (lambda x: x - 1e-3 / x, np.float32([[10, 1e-4]]), np.nan),  # The pole is too near.
        (lambda x: x + np.tanh(100 * x), [1e9, 1e-3], 1 + 100 / np.cosh(0.1) ** 2),
        (lambda x: np.tanh(x - 1), np.float32([[1e-12, 1e-12]]), 1 / np.cosh(1) ** 2),
        (lambda x: x - 1, [[1e-30, 1e-30]], 1),
        (lambda x: np.float32([1e4, 0]) + np.float32([5, 1]) * x, np.float32([[0.01] * 2]), np.nan),
        (np.ones_like, [[1, 2]], 0),
    ],
)
def test_differences_are_not_taken_from_afar_or_in_rounding(gradient, path, true):
    found = along(path, gradient=gradient)["curvature"].iloc[-1]
    assert found == pytest.approx(true, rel=0.02, nan_ok=True)


Pair = namedtuple("Pair", ["w", "b"])


@pytest.mark.parametrize(
    ("x", "gradient"),
    [
        ([[1, 2], [3, 4]], lambda x: x**3),
        ([np.array([1, 4]), np.array([2])], lambda x: tuple(part**3 for part in x)),
        (OrderedDict(w=[1, 2], b=4), lambda x: {"b": x["b"] ** 3, "w": x["w"] ** 3}),
        (Pair(np.float32([4]), 1.0), lambda x: Pair(x.w**3, x.b**3)),
    ],
)
def test_the_forms_of_a_point(x, gradient):
    assert Probe(gradient=gradient).measure(x).curvature == pytest.approx(3 * 4**2, rel=0.005)


def test_differences_that_resolve_nothing_give_no_number(caplog):
    probe = Probe(gradient=lambda x: np.sin(1e15 * x))
    assert np.isnan(probe.measure(np.ones(50)).curvature)
    assert "the gradient is finite" in str(probe)
    assert "Give hvp" in caplog.text


def test_the_secant_sees_a_kink_and_the_answer_says_so():
    probe = Probe(gradient=lambda x: x + np.sign(x))
    for x in 0.01, -0.01:
        point = probe.measure(x)
    assert (point.curvature, point.secant) == pytest.approx((1, 101))
    assert "kinks" in str(probe)


def test_a_point_keeps_its_structure_and_is_not_changed():
    def gradient(weights):
        weights["W"] *= 3
        return {"b": [np.sinh(weights["b"][0])], "W": weights["W"]}

    weights = {"W": np.ones((2, 2)), "b": [np.array([2.0])]}
    assert Probe(gradient=gradient).measure(weights).curvature == pytest.approx(np.cosh(2))
    assert (weights["W"] == 1).all()
    assert Probe(gradient=lambda W: W @ np.diag([1, 5])).measure(np.eye(2))[1] == pytest.approx(5)


def test_a_point_that_is_updated_in_place_has_a_secant():
    probe, x, reused = Probe(gradient=lambda x: np.multiply(x, 3, out=reused)), *np.ones((2, 4))
    probe.measure(x)
    x *= 2
    assert probe.measure(x).secant == pytest.approx(3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1000.0, -1.0])
def test_a_point_that_is_not_finite_is_recorded(bad):
    def gradient(x):
        if x[0] < 0:
            raise ValueError("math domain error")
        return np.sinh(x)

    probe = Probe(gradient=gradient)
    for x in 1, bad, 2:
        probe.measure([x])
    expected = [np.cosh(1), np.nan, np.cosh(2)]
    assert probe.points["curvature"].to_numpy() == pytest.approx(expected, nan_ok=True)
    assert "not finite: 1 point." in str(probe)


def test_a_random_gradient_is_refused_and_the_generators_are_left_alone():
    def state():
        return random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]  # noqa: NPY002

    before = state()
    with pytest.raises(InputError, match=r"differs between two calls\. It may take a fresh batch"):
        Probe(gradient=lambda x: x * random.random() + np.random.rand()).measure([1.0])  # noqa: NPY002
    assert state() == before


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Probe(), "Probe.gradient=g."),
        (lambda: Probe(np.sinh), "Probe.gradient=g."),
        (lambda: Probe(gradient=np.sinh, hvp=1), "hvp must be a function"),
        (lambda: Probe(gradient=np.sinh, tolerance=0), "tolerance"),
        (lambda: Probe(gradient=np.sinh, resume=True), "needs a log"),
        (lambda: Probe(gradient=np.sinh).measure(), "needs a point"),
        (lambda: Probe(gradient=np.sinh).measure("x=1"), "array of real numbers"),
        (lambda: Probe(gradient=np.sinh).measure([1j]), "array of real numbers"),
        (lambda: Probe(gradient=np.sinh).measure([1], step=0.5), "whole number"),
        (
            lambda: Probe(gradient=np.sum).measure([1, 2]),
            r"of shape \(\), and x is of shape \(2,\)",
        ),
        (
            lambda: Probe(gradient=np.eye(3).__matmul__).measure([1, 2]),
            "cannot be measured: ValueError",
        ),
        (lambda: Probe(gradient=np.sinh).measure({}), "array of real numbers"),
        (lambda: Probe(gradient=np.transpose).measure(np.ones((2, 3))), "shape"),
        (lambda: Probe(gradient=lambda x: [x["w"]]).measure({"w": np.ones(2)}), r"x is \['w'\]"),
        (lambda: Probe(gradient=np.sinh, hvp=np.sum).measure([1, 2]), "cannot be measured"),
        (lambda: Probe(gradient=np.sinh, log=True), "must be a path"),
        (lambda: Probe(gradient=np.sinh).fit(), "nothing to fit"),
        (lambda: Probe(gradient=np.sinh).fit(-1), "rho"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.slow
def test_the_memory_is_that_of_a_dozen_vectors():
    diagonal = 1 / np.sqrt(np.arange(1, 2_000_000))
    probe = Probe(gradient=diagonal.__mul__, hvp=lambda x, v: np.multiply(v, diagonal, out=v))
    tracemalloc.start()
    for _ in range(2):
        probe.measure(diagonal)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 12.5 * diagonal.nbytes


@pytest.mark.slow
def test_no_framework_is_imported():
    script = """
import sys
class Refusal:
    def find_spec(self, name, *_):
        if name in ("torch", "jax"):
            sys.exit(name)
sys.meta_path.insert(0, Refusal())
import gensmooth
probe = gensmooth.Probe(gradient=lambda x: 2 * x)
print(round(probe.measure([1, 2]).curvature))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "2\n"
