"""An ℓ is fitted to callables, and a stated one is attacked. Closed forms judge both."""

import math
import runpy
import tracemalloc

import autograd
import numpy as np
import pytest
from scipy.optimize import rosen, rosen_der, rosen_hess
from scipy.special import expit

from gensmooth import InputError, check, minimise

A = np.random.default_rng(0).standard_normal((40, 3))
LOGISTIC_L = np.linalg.norm(A, 2) ** 2 / 4
COUNTS = np.random.default_rng(1).poisson(2, len(A))
WEIGHTS = np.arange(1.0, 6)


def model(f, gradient, x0, **more):
    return {"f": f, "gradient": gradient, "x0": np.array(x0, dtype=float), **more}


QUADRATIC = model(lambda x: WEIGHTS @ x**2 / 2, lambda x: WEIGHTS * x, np.ones(5))
COSH = model(lambda x: np.cosh(x).sum(), np.sinh, [9, -1, 0.5])
QUARTIC = model(lambda x: np.sum(x**4), lambda x: 4 * x**3, [2, -1, 0.5])
BARRIER = model(lambda x: sum(v - math.log(v) for v in x), lambda x: 1 - 1 / x, [0.5, 3])
LOGISTIC = model(lambda x: np.logaddexp(0, A @ x).sum(), lambda x: A.T @ expit(A @ x), [1, 2, -1])
POISSON = model(
    lambda x: np.sum(np.exp(A @ x) - COUNTS * (A @ x)),
    lambda x: A.T @ (np.exp(A @ x) - COUNTS),
    np.zeros(3),
)
ROSENBROCK = model(rosen, rosen_der, [-1.2, 1], f_star=0)
PRODUCT = model(lambda x: (x.prod() - 1) ** 2, lambda x: 2 * (x.prod() - 1) * x[::-1], [2, 2])


def factorisation(seed, start=1.0, weight=1.0):
    """weight·‖UVᵀ − M‖²/2, and its Hessian by autograd."""
    rng = np.random.default_rng(seed)
    M = rng.standard_normal((5, 5))

    def f(x):
        U, V = x.reshape(2, 5, 2)
        return weight * ((U @ V.T - M) ** 2).sum() / 2

    def gradient(x):
        U, V = x.reshape(2, 5, 2)
        residual = weight * (U @ V.T - M)
        return np.concatenate([residual @ V, residual.T @ U]).ravel()

    return model(f, gradient, start * rng.standard_normal(20), f_star=0), autograd.hessian(f)


def network():
    """Two layers, with two tanh units."""
    y = np.sin(A.sum(axis=1))

    def f(x):
        return np.mean((np.tanh(A @ x[:6].reshape(3, 2)) @ x[6:] - y) ** 2) / 2

    def gradient(x):
        hidden = np.tanh(A @ x[:6].reshape(3, 2))
        error = (hidden @ x[6:] - y) / len(y)
        return np.append(A.T @ (np.outer(error, x[6:]) * (1 - hidden**2)), error @ hidden)

    return model(f, gradient, np.random.default_rng(0).standard_normal(8) / 2)


def in_float32(problem):
    def rounded(function):
        return lambda *vectors: np.float32(function(*map(np.float32, vectors)))

    return problem | {key: rounded(value) for key, value in problem.items() if callable(value)}


def smoothness(problem, **options):
    return check(**problem, max_steps=1, **options).as_json()["smoothness"]


def ratio(problem, hessian, ell, x):
    return np.linalg.norm(hessian(x), 2) / ell(np.linalg.norm(problem["gradient"](x)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("problem", "rho", "least"),
    [
        (QUADRATIC, 0, {"L0": 5}),
        (in_float32(QUADRATIC), 0, {"L0": 5}),
        (LOGISTIC, 0, {"L0": LOGISTIC_L}),
        (COSH, 1, {"L0": 1, "Lrho": 1}),
        (QUARTIC, 2 / 3, {"Lrho": 12 / 4 ** (2 / 3)}),
        (POISSON, 1, {"Lrho": np.linalg.norm(A, axis=1).max()}),
        (BARRIER, 2, {}),
    ],
)
def test_a_function_with_an_ell_gets_its_power_and_no_warning(problem, rho, least):
    found = smoothness(problem)
    assert (found["status"], found["rho"], found["growth"]["trend"]) == (
        "sampled",
        rho,
        "undecided",
    )
    assert "Warning" not in found["note"]
    for name, value in least.items():
        assert value <= found[name] <= 1.25 * value


@pytest.mark.slow
@pytest.mark.parametrize(
    "problem",
    [
        factorisation(1, start=0.1, weight=2 / 25)[0],
        in_float32(factorisation(2, start=3)[0]),
        PRODUCT,
        in_float32(PRODUCT | {"x0": [0.002, -0.017]}),
        network(),
    ],
)
def test_a_function_with_no_ell_gets_a_warning(problem):
    found = smoothness(problem)
    growth = found["growth"]
    assert (found["status"], growth["trend"]) == ("sampled", "growing")
    assert "keeps growing" in found["note"]
    assert growth["scales"][0] == found["sampled"]["radius"]
    assert growth["ell"][-1] > 100 * growth["ell"][0]


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "hessian"), [factorisation(0), (ROSENBROCK, rosen_hess)])
def test_a_fit_covers_a_run_and_ignores_the_far_points(problem, hessian):
    answer = check(**problem, max_steps=10)
    assert answer.ok
    assert answer.as_json()["smoothness"]["growth"]["trend"] == "growing"
    x, eta, ratios = problem["x0"], answer.theorems["nonconvex_gd"].eta, []
    for steps in [1, 3, 10, 30, 100, 300, 1000, 10_000]:
        ratios.append(ratio(problem, hessian, answer.ell, x))
        x = minimise("gd", problem["f"], x, gradient=problem["gradient"], eta=eta, steps=steps).x
    assert 0.2 < max(ratios) < 1


def test_a_fit_takes_in_a_bump_that_breaks_a_run():
    """It is far narrower than the samples are apart, and lies where GD's first step lands."""
    plain = model(lambda x: x @ x / 2, lambda x: x, [3])
    width, landing = 1e-7, 3 - 3 * check(**plain, max_steps=1).theorems["convex_gd"].eta

    def f(x):
        return x[0] ** 2 / 2 + 3 * width * math.exp(-(((x[0] - landing) / width - 0.5) ** 2))

    def gradient(x):
        z = (x - landing) / width - 0.5
        return x - 6 * z * np.exp(-(z**2))

    answer = check(f, [3], gradient=gradient, f_star=0, max_steps=100)
    assert answer.ok
    assert "a run that failed" in answer.as_json()["smoothness"]["note"]
    assert answer.ell(1.5) > 1 / width


def test_no_ell_is_fitted_to_a_kink_that_breaks_a_run():
    answer = check(
        **model(lambda x: x @ x / 2 + abs(x).sum(), lambda x: x + np.sign(x), [1, 3]), max_steps=50
    )
    found = answer.as_json()["smoothness"]
    assert (answer.ok, answer.ell, found["status"]) == (True, None, "undecided")
    assert np.abs(found["witness"]).min() < 1e-9


@pytest.mark.slow
@pytest.mark.parametrize(
    ("seed", "L0", "L1", "precision"),
    [(0, 20, 2, dict), (1, 20, 2, dict), (2, 20, 2, in_float32), (3, 1e6, 1e3, dict)],
)
def test_the_ascent_refutes_any_ell_of_a_factorisation(seed, L0, L1, precision):
    problem, hessian = factorisation(seed)
    found = smoothness(precision(problem), ell=f"{L0} + {L1}u")
    assert found["status"] == "refuted"
    assert ratio(problem, hessian, lambda u: L0 + L1 * u, np.array(found["witness"])) > 1


@pytest.mark.slow
@pytest.mark.parametrize("precision", [dict, in_float32])
@pytest.mark.parametrize(
    ("problem", "ell"),
    [
        (COSH | {"hvp": lambda x, v: np.cosh(x) * v}, "sqrt(1 + u^2)"),
        (BARRIER, "(1 + u)^2"),
        (LOGISTIC, repr(float(LOGISTIC_L))),
    ],
)
def test_a_tight_ell_survives_and_one_just_under_it_does_not(problem, ell, precision):
    assert smoothness(precision(problem), ell=ell)["status"] == "sampled"
    assert smoothness(precision(problem), ell=f"0.97 * ({ell})")["status"] == "refuted"


def test_a_product_that_overflows_far_out_refutes_nothing():
    """Past x = 355 the square in the second derivative overflows, which leaves 1 in place of 0."""

    def hvp(x, v):
        e = np.exp(x)
        return (e / (1 + e) - e * (e / (1 + e) ** 2)) * v

    softplus = model(
        lambda x: np.logaddexp(0, x).sum() - x.sum() / 2, lambda x: expit(x) - 0.5, [3]
    )
    with np.errstate(over="ignore"):
        assert hvp(np.array([400.0]), 1) == 1
    assert smoothness(softplus, hvp=hvp, ell="1/4")["status"] == "sampled"


def test_float32_is_seen_from_a_start_where_the_slope_is_constant():
    def huber(x):
        return np.where(abs(x) < 1, x**2 / 2, abs(x) - 0.5).sum()

    problem = in_float32(model(huber, lambda x: np.clip(x, -1, 1), [2, -1]))
    assert smoothness(problem, ell="1")["status"] == "sampled"


def test_float32_under_a_float64_term():
    single = in_float32(QUADRATIC)
    mixed = model(
        lambda x: float(single["f"](x)) + x @ x / 20,
        lambda x: single["gradient"](x) + x / 10,
        np.ones(5),
    )
    assert 5.1 <= smoothness(mixed)["L0"] <= 1.1 * 5.1


@pytest.mark.parametrize("precision", [dict, in_float32])
@pytest.mark.parametrize(
    ("hvp", "message"),
    [
        (lambda x, v: 1.01 * WEIGHTS * v, "does not match the gradient"),
        (lambda v, x: WEIGHTS * v, "does not match the gradient"),
        (lambda x, v: np.diag(WEIGHTS), "of 5 numbers"),
        (lambda x: np.diag(WEIGHTS), "two vectors"),
        (lambda x, v: v * np.nan, "not finite"),
    ],
)
def test_a_wrong_product_is_refused(hvp, message, precision):
    with pytest.raises(InputError, match=message):
        check(**precision(QUADRATIC | {"hvp": hvp}))


def test_a_formula_takes_no_product():
    with pytest.raises(InputError, match="takes no hvp"):
        check("x^2", "x=1", hvp=lambda x, v: 2 * v)


def test_a_fit_is_reproducible():
    assert smoothness(PRODUCT) == smoothness(PRODUCT)


@pytest.mark.slow
def test_a_fit_needs_a_few_dozen_vectors():
    d = 20_000
    smoothness(model(lambda x: x @ x / 2, lambda x: x, [1]))  # This loads the compiler.
    tracemalloc.start()
    found = smoothness(model(lambda x: x @ x / 2, lambda x: x, np.ones(d)))
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 1 <= found["L0"] < 1.1
    assert most < 60 * 8 * d


@pytest.mark.slow
def test_the_autograd_example(root):
    names = runpy.run_path(root / "docs/autograd_model.py")
    answer = names["answer"]
    assert (answer.ok, answer.theorems["nonconvex_gd"].verdict) == (True, "holds")
    assert answer.as_json()["smoothness"]["growth"]["trend"] == "growing"
    assert ratio(names, autograd.hessian(names["loss"]), answer.ell, names["x0"]) < 1
