"""With `as_is`, the fit and ℓ are those of the user's own objective, as autograd sees it."""

import autograd
import autograd.numpy as anp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from gensmooth import check
from gensmooth.problems.data import geometry
from gensmooth.problems.data.regression import regression

TERMS = {
    "squared": lambda z, y: (z - y) ** 2 / 2,
    "logistic": lambda z, y: anp.logaddexp(0, z) - y * z,
    "poisson": lambda z, y: anp.exp(z) - y * z,
    "gamma": lambda z, y: y * anp.exp(-z) + z,
    "lp": lambda z, y: (z - y) ** 4 / 4,
}
RNG = np.random.default_rng(0)
NORMAL, COUNTS = RNG.normal(size=(40, 3)), RNG.poisson(2, 40)
TARGETS = {"logistic": COUNTS % 2, "gamma": COUNTS + 0.5}
MATRICES = {
    "rows around 0": NORMAL * [3, 0.5, 1],
    "positive": np.abs(NORMAL),
    "a column of ones": np.c_[np.ones(40), NORMAL[:, :2]],
    "an indicator and a zero row": np.r_[np.c_[NORMAL[:, 2] > 0, NORMAL[:, :2]][1:], [[0, 0, 0]]],
    "nearly in a half-space": np.tile([[1, 0.01], [-1, 0.01], [0, -1], [0, 0]], (10, 1)),
}


@pytest.mark.slow
@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("loss", TERMS)
def test_the_minimiser_and_the_ell(loss, name, ridge):
    A, y, p = MATRICES[name], TARGETS.get(loss, COUNTS), 4 if loss == "lp" else None

    def f(w):
        return anp.mean(TERMS[loss](anp.dot(A, w), y)) + ridge / 2 * anp.sum(w**2)

    table = pd.DataFrame(A).assign(y=y)
    found = regression(table, "y", loss, p, list(table)[:-1], ridge, as_is=True)
    problem, gradient, hessian = found.problem, autograd.grad(f), autograd.hessian(f)
    theirs = minimize(f, problem.x0, jac=gradient, tol=1e-12)
    assert found.ell_proof
    assert problem.f_star == pytest.approx(theirs.fun, abs=1e-11)
    assert problem.x_star == pytest.approx(theirs.x, abs=1e-5)
    rng = np.random.default_rng(1)
    points = rng.standard_normal((12, A.shape[1])) * np.geomspace(0.01, 10, 12)[:, None]
    # Far along an axis, rows that nearly cancel make the Hessian large and the gradient small.
    far = 20 / np.maximum(A.max(axis=0), 0.01)
    for w in [theirs.x, *points, *np.diag(far), *np.diag(-20 / np.abs(A).max(axis=0))]:
        if (-A @ w if loss == "gamma" else A @ w).max() < 300:
            spectrum = np.linalg.eigvalsh(hessian(w))
            assert spectrum[-1] <= problem.ell(np.linalg.norm(gradient(w)))
            assert problem.mu <= spectrum[0] + 1e-12 * spectrum[-1]


def test_exactly_dependent_columns_stay():
    """Indicators of every level of two factors, and a column of zeros, as in LIBSVM's data."""
    A = np.c_[np.eye(2)[COUNTS % 2], np.zeros(40), np.eye(3)[np.arange(40) % 3]]
    answer = check(data=A, target=NORMAL[:, 0], loss="squared", as_is=True)
    assert list(answer.coefficients.values()) == pytest.approx(np.linalg.pinv(A) @ NORMAL[:, 0])
    assert pytest.approx(np.linalg.norm(A, 2) ** 2 / 40, rel=1e-3) == answer.ell.L0
    assert (answer.as_json()["data"]["left_out"], answer.ok) == ([], True)
    assert "a holds 6 unscaled features" in " ".join(str(answer).split())


def test_more_columns_than_rows_stay():
    A, y = NORMAL.T, [1, 2, 4]
    found = check(data=A, target=y, loss="squared", as_is=True, max_steps=9).coefficients
    assert list(found.values()) == pytest.approx(np.linalg.pinv(A) @ y)


def test_with_no_proof_the_ell_is_undecided():
    """The first two rows cancel, and the third has no row against it."""
    A = [[1, -1], [-1, 1], [1, 1]]
    answer = check(data=A, target=[1, 2, 3], loss="poisson", as_is=True)
    assert (answer.ell, answer.as_json()["smoothness"]["status"]) == (None, "undecided")
    assert "add a column of ones" in " ".join(str(answer).split())
    assert sum(answer.coefficients.values()) == pytest.approx(np.log(3))


@pytest.mark.parametrize("as_is", [False, True])
def test_a_solver_that_fails_costs_only_sharpness(monkeypatch, as_is):
    def fail(*_, **__):
        raise RuntimeError("Maximum number of iterations reached.")

    monkeypatch.setattr(geometry, "nnls", fail)
    A = np.c_[np.ones(4), [-1, -1, 1, 1]]
    ell = check(data=A, target=[1, 2, 3, 6], loss="poisson", as_is=as_is, max_steps=9).ell
    # M = 2, and ℓ(u) is M(ȳ + u), or with no intercept M(‖b‖ + u) for b = (3, 1.5).
    expected = 2 * np.hypot(3, 1.5) if as_is else 6
    assert (ell.L0, ell.Lrho) == pytest.approx((expected, 2), rel=2e-3)
