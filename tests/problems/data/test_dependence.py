"""The proof is about the problem that is run, whatever its columns' sizes and dependence."""

import mpmath as mp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from gensmooth import check
from gensmooth.problems.data.regression import regression

HOURS = np.random.default_rng(0).integers(10, 200, 30)
NOISE = np.random.default_rng(1).normal(size=30).round(2)


def days(digits):
    return pd.DataFrame({"hours": HOURS, "days": [float(f"{h / 24:.{digits}g}") for h in HOURS]})


def powers(first_year):
    return pd.DataFrame({f"p{k}": (first_year + 1.0 * np.arange(30)) ** k for k in range(1, 6)})


TABLES = {
    **{f"days to {digits} digits": days(digits) for digits in (17, 15, 12, 10, 6)},
    **{f"powers from {year}": powers(year) for year in (1990, 1000)},
}


@pytest.mark.parametrize("keys", [{}, {"ridge": 1e-3}, {"as_is": True}], ids=str)
@pytest.mark.parametrize("name", TABLES)
@mp.workdps(120)
def test_ell_holds_far_along_the_weakest_direction(name, keys):
    found = regression(TABLES[name].assign(y=NOISE), "y", "lp", 4, **keys)
    A, n, ell = mp.matrix(found.design.A), len(NOISE), found.problem.ell
    weakest = mp.eigsy(A.T * A)[1][:, 0]
    P = mp.diag([0, *[keys.get("ridge", 0)] * (A.cols - 1)])
    for size in (1, 1e3, 1e9, 1e30):
        w = weakest * size / mp.norm(A * weakest)
        residuals = A * w - mp.matrix(NOISE)
        u = mp.norm(A.T * residuals.apply(lambda r: r**3) / n + P * w)
        hessian = A.T * mp.diag([3 * r**2 / n for r in residuals]) * A + P
        assert max(mp.eigsy(hessian)[0]) <= ell(float(u))


@pytest.mark.parametrize("keys", [{}, {"as_is": True}], ids=str)
@pytest.mark.parametrize("name", TABLES)
@mp.workdps(120)
def test_the_least_value_and_mu_are_those_of_the_columns_that_are_run(name, keys):
    found = regression(TABLES[name].assign(y=NOISE), "y", "squared", **keys)
    A, y = mp.matrix(found.design.A), mp.matrix(NOISE)
    residuals = A * mp.lu_solve(A.T * A, A.T * y) - y
    assert found.problem.f_star == pytest.approx(float(mp.norm(residuals) ** 2 / 60), rel=1e-4)
    assert 0.99 < found.problem.mu / min(mp.eigsy(A.T * A / 30)[0]) <= 1


@pytest.mark.parametrize(("loss", "p"), [("squared", None), ("poisson", None), ("lp", 3)])
def test_a_dependent_column_is_left_out(clinic, loss, p):
    table, keys = clinic(loss), {"target": "y", "loss": loss, "p": p, "max_steps": 9}
    table["dose"] += 52.5
    fahrenheit = [float(f"{1.8 * x + 32:.15g}") for x in table["dose"]]
    answer = check(data=table.assign(months=12 * table["age"], fahrenheit=fahrenheit), **keys)
    alone = check(data=table, **keys)
    assert answer.as_json()["data"]["left_out"] == ["months", "fahrenheit"]
    assert (answer.coefficients, answer.ell) == (pytest.approx(alone.coefficients), alone.ell)
    assert "to within rounding: 'months', 'fahrenheit'" in " ".join(str(answer).split())


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_a_wide_column_does_not_coarsen_the_others(unit):
    height = 170 + 10 * NOISE
    span = height + np.cos(HOURS)
    table = pd.DataFrame({"time": (1.7e15 + HOURS % 20) * unit, "height": height, "span": span})
    found = check(data=table, target=5 * (span - height), loss="squared", max_steps=9)
    assert list(found.coefficients.values())[1:] == pytest.approx([0, -5, 5], abs=1e-6)


def test_a_ridge_term_keeps_more_columns_than_rows():
    X = np.random.default_rng(0).normal(size=(6, 9))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    theirs = Ridge(alpha=6 * 0.1).fit(X, NOISE[:6])
    ours = check(data=X, target=NOISE[:6], loss="squared", ridge=0.1, max_steps=9).coefficients
    assert list(ours.values()) == pytest.approx([theirs.intercept_, *theirs.coef_])


@pytest.mark.slow
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "lp"])
def test_scaling_a_column_changes_no_verdict(clinic, loss):
    rng, table = np.random.default_rng(0), clinic(loss)
    table["days"] = table["age"] * 365.25

    def facts(table):
        p = 4 if loss == "lp" else None
        answer = check(data=table, target="y", loss=loss, p=p, max_steps=2000)
        verdicts = {name: theorem.verdict for name, theorem in answer.theorems.items()}
        result = answer.as_json()
        f_star = pytest.approx(result["hypotheses"]["f_star"]["value"])
        return verdicts, answer.ell, result["data"]["left_out"], f_star

    expected = facts(table)
    assert "holds" in expected[0].values()
    for name in ("age", "income", "dose", "days"):
        factor = rng.choice([-1, 1]) * 10 ** rng.uniform(-30, 30)
        assert facts(table.assign(**{name: table[name] * factor})) == expected
