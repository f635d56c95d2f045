"""Runs on random members of the class meet every inequality, and exceed no proved bound.

The members and the methods are written here, with nothing from the library.
"""

import math

import mpmath
import numpy as np
import pytest
from scipy.stats import ortho_group

from gensmooth.attacking.proof.branching import prove
from gensmooth.attacking.proof.question import Question
from gensmooth.attacking.proof.relaxation import Relaxation
from gensmooth.attacking.proof.staircase import Staircase
from gensmooth.checking.language.reading import read_ell
from gensmooth.proofs.intervals import Interval


def steepest(r):
    """Return the value and the slope of the function with f″ = 1 + |f′|."""
    return math.expm1(abs(r)) - abs(r), math.copysign(math.expm1(abs(r)), r)


def one_variable(rng, convex, mu):
    """Return a function with |f″| ≤ 1 + |f′|, whose least value is 0, at 0."""
    knee, curvature = rng.uniform(0.05, 2), rng.uniform(mu, 1)

    def huber(r):
        (value, slope), beyond = steepest(min(abs(r), knee)), max(abs(r) - knee, 0)
        return value + (slope + mu * beyond / 2) * beyond, math.copysign(slope + mu * beyond, r)

    kinds = [steepest, huber, huber, lambda r: (math.cosh(r) - 1, math.sinh(r))]
    kinds += [lambda r: (curvature * r * r / 2, curvature * r)]
    kinds += [] if convex else [lambda r: (1 - math.cos(r), math.sin(r))] * 3
    return kinds[rng.integers(len(kinds))]


def member(rng, convex, mu):
    """Return a rotated sum of such functions, or a bowl, or a valley, in three variables."""
    parts, turn = [one_variable(rng, convex, mu) for _ in range(3)], ortho_group.rvs(3, 1, rng)
    kind, slope = rng.integers(4), rng.uniform(0.1, 2)

    def of_sum(x):
        values, slopes = zip(
            *(part(r) for part, r in zip(parts, turn @ x, strict=True)), strict=True
        )
        return sum(values), np.array(slopes) @ turn

    def bowl(x):
        value, rise = parts[0](r := np.linalg.norm(x))
        return value, rise * x / (r or 1)

    def valley(x):
        # The Moreau envelope of a weighted 1-norm is as curved as a constant ℓ allows.
        g = np.clip(y := turn @ x, -(limits := slope * np.array([0.1, 1, 10])), limits)
        return g @ y - g @ g / 2, g @ turn

    return bowl if kind == 0 else valley if kind == 1 and not mu else of_sum


def run(f, x, question, step, momentum):
    """Return the points of a run, as x, f and ∇f, with its moves, coefficients and measure."""
    points, before, z, B, products = [(x, *f(x))], x, x, 0.0, {}
    start = {"g0": np.linalg.norm(points[0][2]), "R": np.linalg.norm(x), "Delta": points[0][1]}
    for t in range(question.steps):
        _, gap, g = points[-1]
        seen = start | {"u": np.linalg.norm(g), "gap": gap, "t": t}
        eta, beta = step(seen), momentum(seen)
        products[0, t], products[1, t] = (eta, g), (beta, x - before)
        if question.method == "nag":
            growth = (1 + math.sqrt(4 * B + 1)) / 2
            x, z, B = points[-1][0] - eta * g, z - eta * growth * g, B + growth
            growth = (1 + math.sqrt(4 * B + 1)) / 2
            is_last = t == question.steps - 1 and question.measure == "gap"
            y = x if is_last else x + (z - x) * growth / (B + growth + 1 / eta)
        else:
            x, before = x - eta * g + beta * (x - before), x
            y = x
        points.append((y, *f(y)))
    gaps, squares = [p[1] for p in points], [p[2] @ p[2] for p in points]
    measures = {
        "gap": gaps[-1], "best_gap": min(gaps), "gradient_sq": squares[-1],
        "best_gradient_sq": min(squares), "mean_gradient_sq": np.mean(squares[:-1]),
        "distance_sq": x @ x,
    }  # fmt: skip
    return points, products, measures[question.measure]


def none(_):
    return 0.0


RULES = {
    "constant": ({"step": "0.15"}, lambda s: 0.15, none),
    "momentum": (
        {"step": "0.2/(t + 1)", "momentum": "0.5", "measure": "best_gap"},
        lambda s: 0.2 / (s["t"] + 1), lambda s: 0.5,
    ),
    "nag": ({"step": "0.15", "method": "nag"}, lambda s: 0.15, none),
    "nag's gradient": (
        {"step": "0.15", "method": "nag", "measure": "best_gradient_sq"}, lambda s: 0.15, none,
    ),
    "strongly convex": ({"step": "0.2", "mu": 0.3, "measure": "distance_sq"}, lambda s: 0.2, none),
    "of the start": (
        {"step": "0.5/ell(g0)", "momentum": "0.2", "mu": 0.1, "measure": "gradient_sq"},
        lambda s: 0.5 / (1 + s["g0"]), lambda s: 0.2,
    ),
    "its gap": ({"step": "1/ell(g0)"}, lambda s: 1 / (1 + s["g0"]), none),
    "adaptive": ({"step": "1/ell(u)"}, lambda s: 1 / (1 + s["u"]), none),
    "all adaptive": (
        {"step": "1/(2 + u + gap + R)", "momentum": "0.3/ell(u) - 0.1"},
        lambda s: 1 / (2 + s["u"] + s["gap"] + s["R"]), lambda s: 0.3 / (1 + s["u"]) - 0.1,
    ),
    "non-convex": (
        {"step": "0.1", "convex": False, "R": None, "Delta": 4, "measure": "mean_gradient_sq"},
        lambda s: 0.1, none,
    ),
    "non-convex and adaptive": (
        {"step": "0.3/ell(u)", "convex": False, "Delta": 4, "measure": "best_gradient_sq"},
        lambda s: 0.3 / (1 + s["u"]), none,
    ),
}  # fmt: skip


def random_runs(name, count):
    fields, step, momentum = RULES[name]
    question = Question(**{"ell": "1 + u", "convex": True, "R": 1.8, "steps": 3} | fields)
    rng, runs = np.random.default_rng(0), []
    for _ in range(count):
        x = rng.normal(size=3) * rng.uniform(0, 1, 3) ** 3
        x *= 1.8 * min(1, rng.uniform(0.1, 2)) / np.linalg.norm(x)
        runs.append(run(member(rng, question.convex, question.mu), x, question, step, momentum))
    return question, runs


@pytest.mark.parametrize("name", RULES)
def test_every_row_holds_on_boxes_around_a_run(name):
    (question, runs), rng = random_runs(name, 30), np.random.default_rng(1)
    claim, closest = Relaxation(question), math.inf
    for points, products, measure in runs:
        true = np.array([1, measure, *(q for x, gap, g in points for q in (gap, g @ g, x @ x))])
        spread = 1 + 1e-9 + rng.choice([1e-3, 0.1, 3]) * rng.random((2, len(true)))
        box = Interval(true / spread[0] * (rng.random(len(true)) < 0.9), true * spread[1])
        kappa = 1.0 if claim.runs.factor(box).high == 1 else RULES[name][1]({"g0": true[3] ** 0.5})
        kappa *= 2 if name == "of the start" else 1  # Its step is ½ of the factor.
        vectors = claim.runs.vectors(box, len(points), claim.has_minimiser)
        middles = {(int(not len(d.tie.planes)), d.point): d.tie.middle for d in vectors.deviations}
        basis = [points[0][0]] * bool(claim.has_minimiser) + [kappa * p[2] for p in points]
        basis += [(products[k][0] - middles[k]) * products[k][1] for k in claim.runs.unknown]
        basis = np.array(basis)
        origin = 0 if claim.has_minimiser else points[0][0]
        assert vectors.x.middle @ basis + origin == pytest.approx(np.array([p[0] for p in points]))
        assert np.all(np.linalg.norm(basis, axis=1) <= vectors.lengths * (1 + 1e-9))

        programme = claim.programme(box, len(points), goal=measure)
        power = {"gap": 1, "distance": 0, "gradient": 2}
        power = next(p for word, p in power.items() if word in question.measure)
        scaled = true * kappa ** np.array([0, power, *[1, 2, 0] * len(points)])
        inner = np.sum((programme.left.middle @ basis) * (programme.right.middle @ basis), axis=1)
        rows = programme.linear @ scaled
        rows += np.bincount(programme.owners, programme.weights * inner, len(rows))
        assert rows.min() > -1e-11
        closest = min(closest, rows[programme.owners].min())

        for k in range(1, len(points)):
            unknown = Interval(
                box.low, np.where(np.arange(len(true)) > 2 + 3 * k, np.inf, box.high)
            )
            assert true[3 + 3 * k] <= claim.extended(unknown).high[3 + 3 * k]
    assert closest < 1e-3  # Some row with an inner product is all but attained.


@pytest.mark.parametrize("name", RULES)
def test_no_random_member_exceeds_a_proved_bound(name):
    question, runs = random_runs(name, 300)
    worst = max(measure for *_, measure in runs)
    # A goal under the truth would show any cut that loses a run.
    assert worst <= prove(question, worst / 2, budget=0.15).upper < 5 * worst


@pytest.mark.parametrize(
    ("text", "ell"),
    [
        ("1 + u", lambda v: 1 + v),
        ("0.1 + u^2", lambda v: mpmath.mpf("0.1") + v * v),
        ("2 + atan(u)", lambda v: 2 + mpmath.atan(v)),
        ("exp(u)", mpmath.exp),
    ],
)
def test_the_staircase_has_integrals_just_under_those_of_ell(text, ell):
    stairs, norms = Staircase(read_ell(text)), np.array([1e-3, 0.7, 5.0])

    def is_just_under(ours, integrand, end):
        return 0.998 < ours / mpmath.quad(integrand, [0, end]) < 1 + 1e-12

    for k, u in enumerate(norms):
        assert is_just_under(stairs.q(norms).middle[k], lambda v: 1 / ell(v), u)
        assert is_just_under(stairs.Phi_of_square(norms**2).middle[k], lambda v: v / ell(v), u)
        assert is_just_under(stairs.H(norms).middle[k], lambda v, u=u: (u - v) / ell(v), u)
        assert u <= stairs.q.inverse(float(mpmath.quad(lambda v: 1 / ell(v), [0, u]))) < 1.05 * u
        weight = stairs.pair_weight(norms, norms[::-1])[k]
        other = norms[::-1][k]
        assert is_just_under(weight, lambda t, u=u, b=other: (1 - t) / ell(u + t * (b - u)), 1)
