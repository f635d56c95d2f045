from dataclasses import replace
from functools import cache

import numpy as np
import pytest
import sympy as sp
from hypothesis import assume, given
from hypothesis import strategies as st

from gensmooth.core.smoothness import Ell
from gensmooth.problems import catalogue
from gensmooth.problems.formula import Formula
from gensmooth.study.experiments.lemmas.analysis import attack
from gensmooth.theorems.li.lemmas import LEMMAS, Choices
from gensmooth.verify.checks import at_most
from gensmooth.verify.loading import by_name
from gensmooth.verify.runs import verify

PROBLEMS = catalogue.distinct_instances()


@pytest.mark.slow
@pytest.mark.parametrize("key", LEMMAS)
@given(data=st.data(), a=st.floats(1e-3, 1e3), excess=st.floats(1, 100))
def test_a_lemma_holds_at_any_point(key, data, a, excess):
    problem = data.draw(st.sampled_from([p for p in PROBLEMS if LEMMAS[key].applies_to(p)]))
    size = len(problem.x0)
    vector = st.lists(st.integers(-(10**6), 10**6), min_size=size, max_size=size)
    x, v, w = (np.array([data.draw(vector)]) / (1e6 * size**0.5) for _ in range(3))
    x = problem.centre + x * problem.reach / 2
    assume(np.isfinite(problem.values(x)[0]) and v.any() and problem.gradients(x).any())
    probe = Choices(problem, x, v, w, np.array([a]), np.array([excess]))
    assert at_most(key, *LEMMAS[key].inequality(probe)).failures == 0


@pytest.mark.parametrize(
    ("key", "sides"),
    [
        # x⁴/4 + x²/2 at 1: f = 3/4, f′ = 2, f″ = 4. With ℓ = 2 + u and a = 1: r = 1/5, m = 5.
        ("to_local", (1.2**3 + 1.2 - 2, 1)),
        ("from_local", (4, 5)),
        ("upper_bound", (1.2**4 / 4 + 0.72 - 0.75 - 0.4, 0.1)),
        ("reverse_pl", (4, 9)),
        ("sublevel", (2, (3 + 21**0.5) / 2)),
        ("co_coercivity", (0.431**2 / 5, 0.0431)),
        ("gradient_step", (0.9**3 + 0.9, 2)),
    ],
)
def test_both_sides_by_hand(key, sides):
    one = np.ones((1, 1))
    probe = Choices(replace(catalogue.quartic(1), ell=Ell(2, 1, 1)), one, one, 0 * one, *one, *one)
    assert np.ravel(LEMMAS[key].inequality(probe)[:2]) == pytest.approx(sides)


def test_the_search_finds_what_random_points_miss():
    barely_wrong = replace(catalogue.radial_quartic(), ell=Ell(0.95, 2.85, 2 / 3))
    found = attack(LEMMAS["to_local"], barely_wrong, 100, 150)
    assert found.random.failures == 0
    assert found.check.failures > 0


@cache
def moved(change):
    """A ladder of two rungs, after a change that no verdict may notice."""
    x, y = variables = sp.symbols("x y", real=True)
    rotation = sp.Matrix([[3, -4], [4, 3]]) / 5 if change == "rotated" else sp.eye(2)
    centre = sp.Matrix([100, -7] if change == "translated" else [0, 0])
    offset = 1000 if change == "raised" else 0
    u, v = rotation.T * (sp.Matrix([x, y]) - centre)
    f = Formula(sp.cosh(u) + sp.cosh(v) / 4 - sp.Rational(5, 4) + offset, variables)
    x0, x_star = (np.array(p, float).ravel() for p in (rotation * sp.ones(2, 1) + centre, centre))
    return replace(
        catalogue.cosh_ladder(), objective=f, x0=x0, x_star=x_star, f_star=float(offset), mu=0.25
    )


@pytest.mark.parametrize("change", ["raised", "translated", "rotated"])
@pytest.mark.parametrize("name", ["convex_gd", "strongly_convex_gd", "nag", "nonconvex_gd"])
def test_a_theorem_is_invariant(name, change):
    theorem = by_name(name)
    runs = [verify(theorem, moved(c), [1e-2, 1e-6], 10**6) for c in ("none", change)]
    assert [run.outcome.verdict for run in runs] == ["holds", "holds"]
    assert runs[0].trajectory.hits == runs[1].trajectory.hits
    # Long after convergence, where nothing is left but rounding error.
    assert verify(theorem, moved(change), [], 20_000).outcome.verdict == "holds"


@pytest.mark.slow
@pytest.mark.parametrize("change", ["none", "raised", "translated", "rotated"])
def test_the_lemmas_are_invariant(change):
    right = moved(change)
    for problem, verdict in [(right, "holds"), (replace(right, ell=Ell(0.1)), "violated")]:
        lemmas = [lemma for lemma in LEMMAS.values() if lemma.applies_to(problem)]
        assert {attack(lemma, problem, 300, 10).check.verdict for lemma in lemmas} == {verdict}
