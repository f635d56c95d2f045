"""The fits against statsmodels and SciPy, and each ℓ against derivatives that autograd takes."""

import autograd
import autograd.numpy as anp
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import LinearConstraint, minimize

from gensmooth import check
from gensmooth.problems.data.regression import regression

TERMS = {
    "squared": lambda z, y: (z - y) ** 2 / 2,
    "logistic": lambda z, y: anp.logaddexp(0, z) - y * z,
    "poisson": lambda z, y: anp.exp(z) - y * z,
    "gamma": lambda z, y: y * anp.exp(-z) + z,
}
FAMILIES = {
    "squared": sm.families.Gaussian(),
    "logistic": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}
LOSSES = [*((loss, None) for loss in TERMS), ("lp", 4), ("lp", 2.5)]


def features(table):
    return pd.get_dummies(table.drop(columns="y"), drop_first=True, dtype=float).astype(float)


def standardised(X):
    return np.c_[np.ones(len(X)), (X - X.mean()) / X.std(ddof=0)]


def objective(table, loss, p, ridge):
    A, y = standardised(features(table)), table["y"].to_numpy(float)
    term = TERMS.get(loss, lambda z, y: anp.abs(z - y) ** p / p)
    return lambda w: anp.mean(term(anp.dot(A, w), y)) + ridge / 2 * anp.sum(w[1:] ** 2)


@pytest.mark.parametrize("loss", FAMILIES)
def test_the_fit_agrees_with_statsmodels(clinic, loss):
    table = clinic(loss)
    X = sm.add_constant(features(table))
    theirs = sm.GLM(table["y"], X, FAMILIES[loss]).fit(tol=1e-13).params
    answer = check(data=table, target="y", loss=loss, max_steps=20_000)
    assert list(answer.coefficients.values()) == pytest.approx(list(theirs), rel=1e-6)
    assert list(answer.coefficients)[-2:] == ["region=south", "region=west"]
    f_star = np.mean(TERMS[loss](X.to_numpy() @ theirs.to_numpy(), table["y"].to_numpy()))
    assert answer.as_json()["hypotheses"]["f_star"]["value"] == pytest.approx(f_star, abs=1e-12)
    convex_gd = answer.theorems["convex_gd"]
    assert (convex_gd.verdict, convex_gd.reason) == ("holds", "on the whole domain")
    assert answer.ok
    assert answer.recommended


@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize(("loss", "p"), LOSSES)
def test_the_minimiser_and_the_ell(clinic, loss, p, ridge):
    table = clinic(loss)
    f, problem = (
        objective(table, loss, p, ridge),
        regression(table, "y", loss, p, None, ridge).problem,
    )
    gradient, hessian = autograd.grad(f), autograd.hessian(f)
    theirs = minimize(f, problem.x0, jac=gradient, tol=1e-12)
    assert problem.f_star == pytest.approx(theirs.fun, abs=1e-11)
    assert problem.x_star == pytest.approx(theirs.x, abs=1e-5)
    rng = np.random.default_rng(1)
    points = theirs.x + rng.standard_normal((30, 6)) * np.geomspace(1e-3, 30, 30)[:, None]
    slopes = np.array([gradient(w) for w in points])
    assert problem.gradients(points) == pytest.approx(slopes, rel=1e-9, abs=1e-12)
    spectra = np.linalg.eigvalsh([hessian(w) for w in points])
    shares = spectra[:, -1] / problem.ell(np.linalg.norm(slopes, axis=1))
    assert 0.05 < shares.max() <= 1
    assert problem.mu <= spectra[:, 0].min() or problem.mu == 0
    assert (problem.mu > 0.9 * min(1, spectra[:, 0].min()) > 0) == (loss == "squared")


def test_poissons_ell_is_that_of_the_shortest_v():
    data = sm.datasets.cpunish.load_pandas()
    A, y = standardised(data.exog), data.endog.to_numpy()
    rows = LinearConstraint(A, lb=(A**2).sum(axis=1))
    v = minimize(lambda v: v @ v / 100, 20 * np.eye(7)[0], constraints=rows, tol=1e-12).x
    ell = regression(data.data, data.endog_name, "poisson").problem.ell
    assert (ell.L0, ell.Lrho) == pytest.approx((v @ (y @ A) / len(y), np.linalg.norm(v)), rel=1e-3)


def test_rows_that_repeat_are_weighed(clinic):
    table = clinic("poisson")[["region", "y"]]
    coefficients = check(data=table, target="y", loss="poisson", max_steps=9).coefficients
    means = np.log(table.groupby("region")["y"].mean())
    assert list(coefficients.values()) == pytest.approx(
        [means.iloc[0], *(means - means.iloc[0])[1:]]
    )


@pytest.mark.parametrize(
    ("loss", "x", "y", "f_star"),
    [
        ("logistic", [1, 2, 3, 4], [0, 0, 1, 1], 0),
        ("logistic", [1, 2, 2, 3], [0, 0, 1, 1], np.log(2) / 2),
        ("poisson", [0, 0, 1, 1], [0, 0, 1, 3], 1 - np.log(2)),
    ],
)
def test_no_minimiser(loss, x, y, f_star):
    answer = check(data=x, target=y, loss=loss, eps=0.01)
    facts = answer.as_json()["hypotheses"]
    assert (answer.ok, answer.coefficients, facts["x_star"]["value"]) == (True, None, None)
    assert f_star - 1e-9 < facts["f_star"]["value"] <= f_star
    assert "no minimiser" in answer.theorems["convex_gd"].reason
    assert answer.theorems["nonconvex_gd"].verdict == "holds"
    assert check(data=x, target=y, loss=loss, ridge=0.1, max_steps=9).coefficients


@pytest.mark.parametrize("unit", [1e-20, 1])
def test_positive_counts_of_any_size_have_a_minimiser(unit):
    fit = check(
        data=[0, 0, 1, 1], target=unit * np.array([1, 2, 1e6, 2e6]), loss="poisson", max_steps=9
    )
    assert list(fit.coefficients.values()) == pytest.approx(np.log([1.5 * unit, 1e6]))


def test_a_target_far_from_zero(clinic):
    table = clinic("squared")
    near, far = (regression(table.assign(y=table["y"] + c), "y", "squared") for c in (0, 1e9))
    assert far.problem.x_star[1:] == pytest.approx(near.problem.x_star[1:], abs=1e-5)


def test_classes_that_barely_overlap_have_a_minimiser():
    x, y = [-50, -1, 1e-4, -1e-4, 1, 50], [0, 0, 0, 1, 1, 1]
    theirs = sm.Logit(y, sm.add_constant(x)).fit(disp=0, tol=1e-12).params
    ours = check(data=x, target=y, loss="logistic", max_steps=9).coefficients
    assert ours["x1"] == pytest.approx(theirs[1], rel=1e-6)


def test_sgd_says_that_its_noise_is_added(clinic):
    answer = check(
        data=clinic("logistic"), target="y", loss="logistic", sigma=0.1, delta=0.5, eps=1
    )
    assert answer.theorems["sgd"].verdict == "holds"
    assert "adds noise to the full gradient" in " ".join(str(answer).split())
