"""The checker accepts what was proved, and rejects each way of spoiling it."""

import copy
import json
import math
import subprocess
import sys

import numpy as np
import pytest

from gensmooth.attacking.proof.branching import prove, prove_bound
from gensmooth.attacking.proof.certificate import check_certificate
from gensmooth.attacking.proof.programme import Ball, is_positive_definite
from gensmooth.attacking.proof.question import Question
from gensmooth.core.errors import InputError


@pytest.fixture(scope="module")
def good():
    """A certificate with an opening, cuts, splits, and a proof of the bound."""
    question = Question(ell="1 + u", convex=True, R=5, g0=10, steps=3, step="1/11", bound="6R^2/T")
    proof = prove_bound(question, prove(question, found=11.0, budget=0.05))
    assert proof.bound_is_proved
    assert len(proof.certificate["tree"]) > 2
    return json.loads(json.dumps(proof.certificate))


def leaf(c):
    return next(node for node in c["tree"] if node["dual"])


def with_a_goal(c):
    return next(each for node in c["tree"] for each in node["rounds"] if each["goal"])


def largest(c, value):
    multipliers = leaf(c)["dual"]["multipliers"]
    multipliers[int(np.argmax(multipliers))] *= value


def first_cut(c):
    return next(cut for each in c["opening"] for cut in each["cuts"])


SPOILT = {
    "a lower bound": (lambda c: c.update(upper=c["upper"] * 0.999), "do not prove the bound"),
    "another multiplier": (lambda c: largest(c, 1.5), "do not prove the bound"),
    "a NaN": (lambda c: largest(c, math.nan), "finite"),
    "a negative multiplier": (lambda c: largest(c, -1), "greater than or equal to 0"),
    "a dropped box": (lambda c: c["tree"].pop(), "do not cover"),
    "no box": (lambda c: c["tree"].clear(), "do not cover"),
    "a box too many": (lambda c: c["tree"].append(leaf(c)), "half of no box"),
    "a box that is called empty": (lambda c: leaf(c).update(dual=None), "not empty"),
    "a tighter edge": (lambda c: first_cut(c).update(edge=first_cut(c)["edge"] / 2), "the edge"),
    "a higher goal": (lambda c: with_a_goal(c).update(goal=1e3), "leaves out runs"),
    "a goal in the opening": (lambda c: c["opening"][-1].update(goal=0.0), "leaves out runs"),
    "a split outside": (lambda c: c["tree"][0].update(split=[3, 1e9]), "outside its edges"),
    "no such column": (lambda c: c["tree"][0].update(split=[999, 1]), "no column"),
    "no such row": (lambda c: leaf(c)["dual"].update(rows=[10**30]), "do not fit"),
    "no such point": (lambda c: c["opening"][0].update(points=10**9), "not shown to lie"),
    "a larger R": (lambda c: c["question"].update(R=5.1), "fails in"),
    "a larger ℓ": (lambda c: c["question"].update(ell="1 + 2u"), "fails in"),
    "another step": (lambda c: c["question"].update(step="1/12"), "fails in"),
    "no convexity": (lambda c: c["question"].update(convex=False, Delta=50), "fails in"),
    "a smaller bound": (lambda c: c["question"].update(bound="R^2/T"), "claimed bound at T = 1"),
    "a dropped horizon": (lambda c: c["bound_trees"].pop(0), "a tree for each T"),
    "no claim": (lambda c: c.update(upper=None, bound_trees=[]), "claims nothing"),
    "no formula": (lambda c: c["question"].update(step="1 +"), "fails in its question"),
    "no measure": (lambda c: c["question"].update(measure="luck"), "do not cover the measure"),
    "a long horizon": (lambda c: c["question"].update(steps=10**6), "less than or equal to 50"),
    "too many boxes": (lambda c: c.update(tree=[{}] * 30_000), "more than 20,000"),
}


def test_it_says_what_was_proved(good):
    checked = check_certificate(good)
    assert (checked.upper, checked.bound_is_proved) == (good["upper"], True)
    for words in ["convex", "ℓ(u) = 1 + u", "‖∇f(x₀)‖ ≤ 10", "η = 1/11", "every T from 1 to 3"]:
        assert words in checked.text()


@pytest.mark.parametrize("name", SPOILT)
def test_a_spoilt_certificate_is_rejected(good, name):
    (spoil, message), certificate = SPOILT[name], copy.deepcopy(good)
    spoil(certificate)
    with pytest.raises(InputError, match=message.replace("+", r"\+")):
        check_certificate(certificate)


@pytest.mark.parametrize("content", [None, [], "text", {}, {"question": 3}, {"format": 2}])
def test_what_is_no_certificate_is_refused(content):
    with pytest.raises(InputError):
        check_certificate(content)


@pytest.mark.slow
def test_it_needs_no_solver(good):
    program = """
import json, sys
sys.modules["clarabel"] = None
from gensmooth.attacking.proof.certificate import check_certificate
print(check_certificate(json.load(sys.stdin)).upper)"""
    done = subprocess.run(
        [sys.executable, "-c", program], input=json.dumps(good), capture_output=True, text=True
    )
    assert done.stdout.strip() == repr(good["upper"]), done.stderr


def test_definiteness_is_not_decided_by_rounding():
    rng = np.random.default_rng(0)
    for _ in range(200):
        # In integers this is exactly singular, though floats often find a positive eigenvalue.
        factor = rng.integers(-1000, 1000, (6, 5)).astype(float)
        singular = factor @ factor.T
        assert not is_positive_definite(Ball.exactly(singular))
        assert is_positive_definite(Ball.exactly(singular + 1e-3 * np.eye(6)))
        assert not is_positive_definite(Ball(singular + 1e-3 * np.eye(6), 1e-3 * np.eye(6)))
