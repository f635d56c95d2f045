"""Proved bounds, beside closed forms, PEPit's values and functions that were found."""

import json
import math

import clarabel
import numpy as np
import pytest

from gensmooth.attacking.proof.branching import prove, prove_bound
from gensmooth.attacking.proof.certificate import check_certificate
from gensmooth.attacking.proof.question import Question

CONVEX = {"ell": "1", "convex": True, "R": 1}
NON_CONVEX = {"ell": "1", "convex": False, "Delta": 1, "measure": "best_gradient_sq"}
AFFINE = {"ell": "1 + u", "convex": True, "R": 5, "g0": 10}


@pytest.mark.parametrize(
    ("fields", "exact"),
    [
        (CONVEX | {"steps": 5, "step": "1"}, 1 / 22),
        (CONVEX | {"steps": 20, "step": "1"}, 1 / 82),
        (CONVEX | {"steps": 6, "step": "2.1"}, 1.1**12 / 2),
        (CONVEX | {"steps": 12, "step": "3"}, 2**24 / 2),
        (CONVEX | {"steps": 6, "step": "1", "measure": "best_gradient_sq"}, 1 / 49),
        (CONVEX | {"steps": 4, "step": "1", "mu": 0.3, "measure": "distance_sq"}, 0.7**8),
        (
            CONVEX | {"steps": 4, "step": "1", "R": None, "Delta": 1, "measure": "gradient_sq"},
            2 / 9,
        ),
        (CONVEX | {"steps": 5, "step": "1", "R": 1e4, "Delta": 1e-3}, 1e-3),
        (CONVEX | {"steps": 5, "step": "1e6", "ell": "1e-6", "R": 1e6}, 1e6 / 22),
        (CONVEX | {"steps": 5, "step": "1e-20", "ell": "1e20", "R": 1e-25}, 1e-30 / 22),
        (NON_CONVEX | {"steps": 5, "step": "1"}, 4 / 17),
        (NON_CONVEX | {"steps": 5, "step": "1", "measure": "mean_gradient_sq"}, 2 / 5),
    ],
)
def test_closed_forms(fields, exact):
    assert exact * (1 - 1e-9) <= prove(Question(**fields)).upper <= exact * (1 + 1e-4)


@pytest.mark.parametrize(
    ("fields", "pepit"),
    [
        (CONVEX | {"steps": 5, "step": "1", "momentum": "0.5"}, 0.06081884),
        (CONVEX | {"steps": 10, "step": "1", "momentum": "0.8"}, 0.2359072),
        (
            CONVEX | {"steps": 8, "step": "0.3", "momentum": "0.7", "measure": "best_gap"},
            0.05106891,
        ),
        (CONVEX | {"steps": 8, "step": "25/9", "momentum": "4/9", "mu": 0.04}, 3.447026),
        (CONVEX | {"steps": 6, "step": "[2.9, 1.5]"}, 0.3675459),
        (CONVEX | {"steps": 10, "step": "0.5", "method": "nag"}, 0.02469898),
        (NON_CONVEX | {"steps": 6, "step": "1.2"}, 0.1957713),
        (NON_CONVEX | {"steps": 6, "step": "0.5", "momentum": "0.3"}, 0.2729874),
    ],
)
def test_pepit_to_four_digits_with_a_witness(fields, pepit):
    question = Question(**fields)
    proof = prove(question)
    assert question.is_one_programme
    assert pepit * (1 - 1e-6) <= proof.upper <= pepit * (1 + 5e-5)
    x0, x, g, f = proof.witness
    reached = {"gap": f[-1], "best_gap": f.min(), "best_gradient_sq": (g * g).sum(axis=1).min()}
    assert reached[question.measure] == pytest.approx(pepit, rel=1e-4)
    assert np.array_equal(x0, x[0])
    # The answers and the minimiser at 0 are those of some function of the class.
    x, g, f = np.vstack([x, 0 * x0]), np.vstack([g, 0 * x0]), np.append(f, 0)
    dx, dg, m = x[:, None] - x, g[:, None] - g, question.mu if question.convex else -1
    curved = m / 2 * (dx**2).sum(2) + ((dg - m * dx) ** 2).sum(2) / (2 * (1 - m))
    assert np.all(f[:, None] - f - (g * dx).sum(2) - curved > -1e-5)


@pytest.mark.parametrize(
    ("fields", "found", "within"),
    [
        (AFFINE | {"steps": 10, "step": "1/42"}, 13.8386, 1.02),
        (AFFINE | {"steps": 5, "step": "1/11", "momentum": "0.5"}, 6.03631, 1.02),
        (AFFINE | {"steps": 5, "step": "1e6/11", "ell": "(1 + u)/1e6", "R": 5e6}, 8.70725e6, 1.02),
        (AFFINE | {"steps": 2, "step": "1/ell(u)", "R": 10, "g0": None}, 3164.63, 1.1),
    ],
)
@pytest.mark.slow
def test_a_varying_ell_is_bracketed(fields, found, within):
    assert found <= prove(Question(**fields), found, budget=0.6).upper <= within * found


def test_a_value_from_below_is_only_a_goal():
    question = Question(**AFFINE, steps=3, step="1/11")
    # The slope 5/(1 + 3η·2) of a Huber function of curvature 1 has this gap.
    attained = 25 / (4 * 3 / 11 + 2)
    for found in (0.0, 1.0, math.nan, math.inf):
        assert prove(question, found, budget=0.02).upper >= attained


def test_a_run_that_can_leave_the_domain_has_no_bound():
    # On −log cos x, for which ℓ = 1 + u², this step goes from 1.5 to −12.6.
    proof = prove(Question(ell="1 + u^2", convex=True, R=1.5, steps=1, step="1"), budget=0.05)
    assert (proof.upper, proof.certificate) == (None, None)
    assert "no finite bound" in proof.reason


def test_a_dip_in_ell_is_filled():
    dipping = Question(ell="1 - 0.9*exp(-(1e3*(u - 0.1))^2)", convex=True, R=1, steps=2, step="1")
    assert prove(dipping, budget=0.02).upper >= 1 / 10


def test_the_same_question_gives_the_same_bytes():
    question = Question(**AFFINE, steps=3, step="0.5/ell(u)")
    first, second = (json.dumps(prove(question, 5, budget=0.05).certificate) for _ in range(2))
    assert first == second != "null"


def test_a_panic_of_the_solver_gives_no_proof(monkeypatch):
    class Panic(BaseException):
        pass

    def panic(*_):
        raise Panic

    monkeypatch.setattr(clarabel, "DefaultSolver", panic)
    assert prove(Question(**CONVEX, steps=2, step="1")).upper is None


def with_bound(fields):
    question = Question(**fields)
    return prove_bound(question, prove(question, budget=0.1), budget=0.5)


@pytest.mark.parametrize(
    "fields",
    [
        CONVEX | {"steps": 8, "step": "1", "bound": "1.001*R^2/(4T + 2)"},
        CONVEX | {"steps": 3, "step": "1", "bound": "0.072", "at_every_step": False},
        CONVEX | {"steps": 3, "step": "1", "mu": 0.5, "bound": "0.51*g0^2/mu*(1 - mu)^(2T)"},
        NON_CONVEX | {"steps": 4, "step": "1", "bound": "4.01*Delta/(3T + 2)"},
        AFFINE | {"steps": 5, "step": "1/42", "bound": "21*R^2/T"},
        AFFINE | {"steps": 2, "step": "1/ell(u)", "R": 1, "bound": "ell(0)*R^2/(2T)"},
        AFFINE | {"steps": 2, "step": "1/ell(g0)", "R": 1, "bound": "ell(g0)*R^2/(2T)"},
    ],
)
def test_true_bounds_are_proved(fields):
    proof = with_bound(fields)
    assert proof.bound_is_proved, proof.bound_reason
    checked = check_certificate(json.loads(json.dumps(proof.certificate)))
    assert (checked.upper, checked.bound_is_proved) == (proof.upper, True)
    assert f"is at most {fields['bound']}." in checked.text()


@pytest.mark.parametrize(
    ("fields", "fails_at"),
    [
        (CONVEX | {"steps": 4, "step": "1", "bound": "0.999*R^2/(4T + 2)"}, 1),
        # These two are true at the limit R and the last T.
        (CONVEX | {"steps": 4, "step": "1", "bound": "100*R^3/T"}, 1),
        (CONVEX | {"steps": 4, "step": "1", "bound": "R^2/16"}, 1),
        (CONVEX | {"steps": 4, "step": "1", "bound": "R^2*(0.05 + (T - 3)^2)"}, 3),
        (CONVEX | {"steps": 2, "step": "1", "bound": "R^2/T - 1e-30"}, 1),
        (AFFINE | {"steps": 2, "step": "1/ell(u)", "R": 10, "g0": None, "bound": "R^2/(2T)"}, 1),
    ],
)
def test_false_bounds_are_not_proved(fields, fails_at):
    proof = with_bound(fields)
    assert not proof.bound_is_proved
    assert proof.bound_reason.endswith(f"T = {fails_at}")
    assert not check_certificate(proof.certificate).bound_is_proved
