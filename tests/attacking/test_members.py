"""Every candidate is in its class. The levels here come from quadrature, not from closed forms."""

from itertools import pairwise

import mpmath
import numpy as np
import pytest
from scipy.integrate import quad

from gensmooth import Ell
from gensmooth.api.arguments import stated_ell
from gensmooth.attacking.families import ConvexFamily
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.scoring import Target
from gensmooth.attacking.search import Search
from gensmooth.checking.language.reading import read_ell
from gensmooth.verify.loading import by_name

ELLS = {
    "2": lambda u: 2,
    "1 + 3u": lambda u: 1 + 3 * u,
    "2 + u^2": lambda u: 2 + u * u,
    "1 + sqrt(u)": lambda u: 1 + u**0.5,
    "1 + u^1.5": lambda u: 1 + u**1.5,
    "max(1, u)": lambda u: max(1, u),
    "2 - 1/(1 + u)": lambda u: 2 - 1 / (1 + u),
    "exp(u)": np.exp,
}


def space_of(text, convex=True, **limits):
    return FunctionClass(stated_ell(text)[0], convex, formula=read_ell(text), **limits)


def steepness(problem, ell, x):
    """Between neighbouring points, the change of the level over the distance."""
    g = problem.gradients(x[:, None])[:, 0]
    x, g = x[np.abs(g) < 100], g[np.abs(g) < 100]
    levels = [quad(lambda v: 1 / ell(abs(v)), a, b)[0] for a, b in pairwise(g)]
    return np.array(levels) / np.diff(x), np.diff(g) / np.diff(x)


@pytest.mark.parametrize("text", ELLS)
def test_shapes_are_in_the_class_and_within_the_limits(text):
    space = space_of(text, mu=0.2, R=3.0, g0=2.0, Delta=2.5)
    members = ConvexFamily(space, 10).members(np.random.default_rng(0).random((6, 13)) ** 0.5)
    for problem in map(members.problem, range(6)):
        of_level, of_slope = steepness(problem, ELLS[text], np.linspace(-3, 4, 141))
        assert of_level.max() <= 1 + 1e-6
        assert of_slope.min() >= 0.2 * (1 - 1e-9)
        [[x0], [[g0]], [Delta]] = (
            problem.x0,
            problem.gradients(problem.x0[None]),
            problem.values(problem.x0[None]),
        )
        assert (problem.R, problem.g0, problem.Delta) == (x0, g0, Delta)
        assert (x0 <= 3, g0 <= 2, Delta <= 2.5) == (True, True, True)
        x = np.linspace(0, x0, 2001)
        assert np.trapezoid(problem.gradients(x[:, None])[:, 0], x) == pytest.approx(
            Delta, rel=1e-4
        )


@pytest.mark.parametrize("text", ELLS)
def test_the_steepest_shape_uses_all_of_ell_and_so_is_outside_a_smaller_class(text):
    shapes = ConvexFamily(space_of(text, R=0.8), 10)
    steepest, x = shapes.members(shapes.plainest[None]).problem(0), np.linspace(-0.8, 0.8, 33)
    assert steepness(steepest, ELLS[text], x)[0].min() > 0.998
    assert steepness(steepest, lambda u: 0.99 * ELLS[text](u), x)[0].max() > 1


@pytest.mark.parametrize("text", ["2", "1 + 3u", "1 + u^1.5"])
def test_answers_are_joined_into_a_member_whose_least_value_is_zero(text):
    space = space_of(text, convex=False, Delta=1.0)
    answers = Search(Target(by_name("nonconvex_gd"), 5, eta=0.7), space).family(False, 1)
    with np.errstate(all="ignore"):
        members = answers.members(np.random.default_rng(1).random((12, len(answers.plainest))))
    [within] = np.nonzero(members.Delta <= 1)
    assert len(within) >= 6
    lowest = 0
    for problem in map(members.problem, within):
        x = np.linspace(-1, 1, 201) * 3 * problem.R
        of_level, _ = steepness(problem, ELLS[text], x)
        assert np.abs(of_level).max() <= 1 + 1e-6
        lowest = min(lowest, of_level.min())
        assert problem.values(x[:, None]).min() >= -1e-12
        assert problem.values(problem.x_star[None]) == pytest.approx(0, abs=1e-12)
        x = np.linspace(problem.x_star[0], 0, 4001)
        rise = np.trapezoid(problem.gradients(x[:, None])[:, 0], x)
        assert rise == pytest.approx(problem.Delta, rel=1e-4)
    assert lowest < -0.99


@pytest.mark.parametrize("p", [1e-9, 0.03, 0.09, 0.11, 1.5])
def test_the_closed_forms_keep_their_digits(p):
    with mpmath.workdps(50):
        x = mpmath.mpf(p)
        exact = {
            1: (mpmath.exp(x) - 1 - x, mpmath.exp(x) - 1),
            2: (-mpmath.log(mpmath.cos(x)), mpmath.tan(x)),
        }
    for rho, pair in exact.items():
        found = FunctionClass(Ell(1, 1, rho), True).steepest(p)
        assert found == pytest.approx([*map(float, pair)], rel=1e-14, abs=0)


def test_a_python_ell_gets_a_staircase_under_it():
    ell = Ell(1, 1, 1, lambda u: 1 + np.log1p(u))
    segments = FunctionClass(ell, True).segments
    assert not segments["slope"].any()
    assert np.all(segments["ell"] <= ell(segments["u"]))
    near = segments[1:][segments["u"][1:] < 10]
    assert np.all(segments["ell"][: len(near)] >= 0.98 * ell(near["u"]))
