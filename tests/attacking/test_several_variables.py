"""Sums and hulls are in their class. Differences of the gradient judge them, and SciPy's SLSQP."""

import numpy as np
import pytest
from scipy.optimize import minimize

from gensmooth.api.arguments import stated_ell
from gensmooth.attacking import hull
from gensmooth.attacking.confirmation import HighPrecision, _precise_problem, confirm
from gensmooth.attacking.function_class import FunctionClass
from gensmooth.attacking.interpolation import Answers, Interpolation
from gensmooth.attacking.scoring import Target
from gensmooth.attacking.search import Search
from gensmooth.checking.language.reading import read_ell
from gensmooth.verify.loading import by_name

ELLS = {
    "2": lambda u: 2,
    "1 + 3u": lambda u: 1 + 3 * u,
    "2 + u^2": lambda u: 2 + u * u,
    "1 + sqrt(u)": lambda u: 1 + u**0.5,
}
SHAPES = [(True, 0.0), (True, 0.3), (False, 0.0)]


def space_of(text, convex, mu):
    return FunctionClass(stated_ell(text)[0], convex, mu, 2.0, 3.0, 1.5, read_ell(text))


def random_hull(space, rng):
    """From answers that no function gives."""
    answers = Answers(*rng.normal(0, 0.5, (2, 6, 3)), rng.uniform(0, 0.5, 6))
    return Interpolation(space, space.convex, 3).member(answers).problem(0)


def random_sum(space, rng):
    search = Search(Target(by_name("convex_gd"), 3, eta=0.3), space)
    family = search.family(space.convex, 3)
    with np.errstate(all="ignore"):
        members = family.members(rng.random((12, len(family.plainest))))
    return members.problem(int(np.nanargmax(members.Delta)))


def steepness(problem, ell, rng):
    """The largest ‖∇²f·v‖/ℓ(‖∇f‖) and the least ⟨v, ∇²f·v⟩, over random points and directions."""
    x = problem.x_star + rng.normal(0, 0.4, (60, 3))
    v = rng.normal(size=x.shape)
    v *= 1e-6 / np.linalg.norm(v, axis=1, keepdims=True)
    inside = np.isfinite(problem.values(x))
    x, v = x[inside], v[inside]
    g, change = problem.gradients(x), problem.gradients(x + v) - problem.gradients(x - v)
    rise = problem.values(x + v) - problem.values(x - v)
    assert rise == pytest.approx(2 * (g * v).sum(axis=1), rel=1e-5, abs=1e-11)
    assert len(x) > 30
    assert problem.values(x).min() >= 0
    ratios = np.linalg.norm(change, axis=1) / 2e-6 / ell(np.linalg.norm(g, axis=1))
    return ratios.max(), (change * v).sum(axis=1).min() / 2e-12


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_hull, random_sum])
@pytest.mark.parametrize(("convex", "mu"), SHAPES)
@pytest.mark.parametrize("text", ELLS)
def test_a_member_is_in_its_class_and_within_the_limits(text, convex, mu, make):
    rng = np.random.default_rng(0)
    problem = make(space_of(text, convex, mu), rng)
    largest, least = steepness(problem, ELLS[text], rng)
    assert 0.2 < largest <= 1 + 1e-5
    assert not convex or least >= mu - 1e-5
    [Delta, at_x_star] = problem.values(np.array([problem.x0, problem.x_star]))
    g0, R = np.linalg.norm(
        [problem.gradients(problem.x0[None])[0], problem.x0 - problem.x_star], axis=1
    )
    assert (R, g0, Delta, at_x_star) == pytest.approx((problem.R, problem.g0, problem.Delta, 0))
    assert (R <= 2, g0 <= 3, Delta <= 1.5) == (True, True, True)


def test_a_hull_is_outside_a_smaller_class_and_need_not_be_convex():
    rng = np.random.default_rng(0)
    largest, least = steepness(random_hull(space_of("2", False, 0.0), rng), lambda u: 1.9, rng)
    assert (largest > 1, least < -0.1) == (True, True)


def test_a_hull_is_the_least_mixture_of_its_bowls():
    """For ℓ = 1 + 3u, the steepest bowl is (e³ʳ − 1 − 3r)/9."""
    rng = np.random.default_rng(1)
    problem = random_hull(space_of("1 + 3u", True, 0.0), rng)
    centres, heights = problem.parameters.centres, problem.parameters.lowest

    def mixture(weights, x):
        r = np.linalg.norm(x - weights @ centres)
        return (np.expm1(3 * r) - 3 * r) / 9 + weights @ heights

    simplex = {"bounds": [(0, 1)] * 7, "constraints": {"type": "eq", "fun": lambda w: w.sum() - 1}}
    for x in rng.normal(0, 0.5, (8, 3)):
        least = minimize(mixture, np.full(7, 1 / 7), (x,), "SLSQP", tol=1e-13, **simplex).fun
        assert hull.value_and_gradient(x, problem.parameters)[0] == pytest.approx(least, abs=1e-8)


def test_the_answers_of_a_member_are_given_back():
    points = np.random.default_rng(2).normal(0, 0.4, (8, 3))
    curvatures = np.array([2.0, 1.0, 0.3])
    answers = Answers(points, curvatures * points, points**2 @ curvatures / 2)
    for convex, mu in SHAPES:
        problem = Interpolation(space_of("2", convex, mu), convex, 3).member(answers).problem(0)
        assert problem.values(points) == pytest.approx(answers.values, abs=1e-10)
        assert problem.gradients(points) == pytest.approx(answers.gradients, abs=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize("make", [random_hull, random_sum])
@pytest.mark.parametrize(("convex", "mu"), SHAPES)
def test_mpmath_runs_the_same_function(convex, mu, make):
    problem = make(space_of("1 + 3u", convex, mu), np.random.default_rng(3))
    first, second = (_precise_problem(problem, HighPrecision(digits)) for digits in (40, 80))
    assert [float(first.Delta), float(first.g0)] == pytest.approx([problem.Delta, problem.g0])
    assert 0 < abs(first.Delta - second.Delta) + abs(first.g0 - second.g0) < 1e-35


def test_a_start_outside_the_limits_is_no_counterexample():
    problem = random_hull(space_of("2", True, 0.0), np.random.default_rng(0))
    false = by_name("convex_gd").but(bound=lambda f, c, T: 0 * T + 1e-9, claims=None)
    for g0, is_confirmed in [(3.0, True), (problem.g0 * (1 - 1e-10), False)]:
        target = Target(false, 1, limits=(2.0, g0, 1.5))
        assert bool(confirm(target, problem, "bound", 1, True).counterexample) == is_confirmed
