"""Callables are refuted only beyond the error of their differences, at their own scale."""

import math
import re
import tracemalloc

import numpy as np
import pytest

from gensmooth import InputError, check, minimise


def wiggle(scale, centre):
    """z² + 3 sin² z in z = scale·(x − centre), from z = 3. Its f″ is scale²·(2 + 6 cos 2z)."""

    def f(x):
        z = scale * (x[0] - centre)
        return z**2 + 3 * math.sin(z) ** 2

    def gradient(x):
        z = scale * (x - centre)
        return scale * (2 * z + 3 * np.sin(2 * z))

    return {"f": f, "gradient": gradient, "x0": [centre + 3 / scale]}


def facts(answer):
    return {name: fact["value"] for name, fact in answer.as_json()["hypotheses"].items()}


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "centre"), [(1, 1e4), (1e4, 0), (1e5, 0), (1e-4, -1e6)])
def test_samples_follow_the_scale_and_position(scale, centre):
    answer = check(**wiggle(scale, centre), ell=repr(8.1 * scale**2), f_star=0, eps=1e-3 * scale)
    assert answer.ok
    assert facts(answer)["convex"] is False
    assert answer.theorems["nonconvex_gd"].verdict == "holds"
    assert 1 < answer.as_json()["smoothness"]["sampled"]["radius"] * scale < 100


def test_a_refuted_ell_gives_its_point_gradient_and_curvature():
    smoothness = check(**wiggle(1, 1e4), ell="7").as_json()["smoothness"]
    [x] = smoothness["witness"]
    assert smoothness["status"] == "refuted"
    assert abs(2 + 6 * math.cos(2 * (x - 1e4))) > 7
    assert re.search("‖∇f‖.*‖∇²f‖|‖∇²f‖.*‖∇f‖", smoothness["note"])


def test_cancellation_refutes_nothing():
    answer = check(
        lambda x: x[0] ** 2 - 2000 * x[0] + 1e6, [1001], gradient=lambda x: 2 * x - 2000,
        ell="2", convex=True, f_star=0,
    )  # fmt: skip
    assert answer.ok


def test_a_narrow_domain():
    answer = check(
        lambda x: 1000 * x[0] - np.log(x[0]), [0.003], ell="2.5e6+2.5*u^2", convex=True,
        gradient=lambda x: np.where(x > 0, 1000 - 1 / x, np.nan),
    )  # fmt: skip
    assert answer.theorems["convex_gd"].verdict == "holds"


def test_the_minimum_of_cosh_from_far_away():
    answer = check(
        lambda x: np.cosh(x[0]), [100], gradient=np.sinh, ell="1+u", convex=True, max_steps=9
    )
    assert facts(answer)["f_star"] == pytest.approx(1)


def test_a_failed_run_gets_a_second_look():
    """A bump, far narrower than the samples are apart, lies where GD's first step lands."""
    width, landing = 1e-7, 1.5

    def f(x):
        return x[0] ** 2 / 2 + 3 * width * math.exp(-(((x[0] - landing) / width - 0.5) ** 2))

    def gradient(x):
        z = (x - landing) / width - 0.5
        return x - 6 * z * np.exp(-(z**2))

    answer = check(f, [3], gradient=gradient, ell="1")
    assert answer.as_json()["smoothness"]["status"] == "refuted"
    assert "violated" not in {theorem.verdict for theorem in answer.theorems.values()}


@pytest.mark.slow
def test_memory_is_a_few_dozen_vectors():
    def peak(d):
        tracemalloc.start()
        check(lambda x: x @ x / 2, np.ones(d), gradient=lambda x: x, ell="1", max_steps=5)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most

    peak(2)  # The first call also loads the compiler.
    assert peak(100_000) < 60 * 8 * 100_000


class Tensor:
    """Stands in for PyTorch's, which refuses NumPy while it requires a gradient."""

    def __init__(self, values, dtype=np.float32, requires_grad=True):
        self.values, self.dtype, self.requires_grad = np.array(values, dtype), dtype, requires_grad

    def detach(self):
        return Tensor(self.values, self.dtype, False)

    def cpu(self):
        return self

    def numpy(self, *_, **__):
        if self.requires_grad:
            raise RuntimeError("Can't call numpy() on Tensor that requires grad")
        return self.values

    __array__ = numpy

    def is_floating_point(self):
        return np.issubdtype(self.dtype, np.floating)

    def double(self):
        return Tensor(self.values, float, self.requires_grad)

    def new_tensor(self, values, requires_grad):
        return Tensor(values, self.dtype, requires_grad)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("f", "gradient", "x0"),
    [
        (lambda x: Tensor(x @ x), lambda x: Tensor(2 * x), [1, 2]),
        (lambda x: Tensor(x @ x, float), lambda x: (Tensor(2 * x, float),), Tensor([1, 2])),
        (lambda x: Tensor(x.values @ x.values), lambda x: Tensor(2 * x.values), Tensor([1, 2])),
        (lambda x: (x.values @ x.values, 2 * x.values), True, Tensor([1, 2], int, False)),
        (lambda x: (Tensor(x @ x), Tensor(2 * x)), True, [1, 2]),
    ],
)
def test_tensors_and_an_f_that_returns_its_gradient(f, gradient, x0):
    run = minimise("gd", f, x0, gradient=gradient, eta=0.25, steps=3)
    assert run.x == pytest.approx([1 / 8, 2 / 8])
    answer = check(f, x0, gradient=gradient, ell="2", x_star=Tensor([0, 0]), max_steps=99)
    assert (answer.ok, answer.theorems["convex_gd"].verdict) == (True, "holds")


def test_a_step_calls_such_an_f_once():
    def calls(steps):
        points = []

        def both(x):
            points.append(x)
            return x @ x, 2 * x

        minimise("gd", both, [1], gradient=True, eta=0.1, steps=steps)
        return len(points)

    assert calls(30) - calls(20) == 10


@pytest.mark.parametrize(
    ("f", "keys", "message"),
    [
        (lambda x, a: a * x @ x, {"gradient": lambda x, a: 2 * a * x, "args": (2,)}, "args"),
        (lambda x: (x @ x, 2 * x), {"jac": True}, "jac"),
        (lambda x: (x @ x, 2 * x), {"gradient": lambda x: 2 * x}, "gradient=True"),
        (lambda x: x @ x, {"gradient": True}, r"the pair \(value, gradient\)"),
        (lambda x: x.pow(2).sum(), {"gradient": lambda x: 2 * x}, "f fails at the start.*pow"),
        (lambda x: Tensor(x @ x, np.float16), {"gradient": lambda x: 2 * x}, "half precision"),
    ],
)
def test_a_slip_in_callables_is_named(f, keys, message):
    with pytest.raises(InputError, match=message):
        check(f, [1, 2], **keys)
    with pytest.raises(InputError, match=message):
        minimise("gd", f, [1, 2], eta=0.1, steps=1, **keys)
