"""Seeded properties of `check`'s answers. mpmath judges them, from a function of its own.

Each random formula is a pair: its text, and a Python function of mpmath numbers. mpmath
differentiates that numerically, so neither SymPy nor our intervals take part in the judgement.
"""

import itertools
import random
from dataclasses import replace

import mpmath as mp
import numpy as np
import pytest
import sympy as sp

from gensmooth.checking.facts import Fact
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest

pytestmark = pytest.mark.slow

# A term in z, its function, and the values of z between which the start must lie.
TERMS = [
    ("({z})^2", lambda z: z**2, None),
    ("({z})^4", lambda z: z**4, None),
    ("cosh({z})", mp.cosh, None),
    ("exp({z})", mp.exp, None),
    ("sin({z})", mp.sin, None),
    ("exp(-({z})^2)", lambda z: mp.exp(-(z**2)), None),
    ("log(1 + exp({z}))", lambda z: mp.log1p(mp.exp(z)), None),
    ("log(cosh({z}))", lambda z: mp.log(mp.cosh(z)), None),
    ("sqrt(1 + ({z})^2)", lambda z: mp.sqrt(1 + z**2), None),
    ("atan({z})^2", lambda z: mp.atan(z) ** 2, None),
    ("abs({z})^3", lambda z: abs(z) ** 3, None),
    ("cosh(abs({z}))", mp.cosh, None),
    ("max(0, {z})^2", lambda z: max(0, z) ** 2, None),
    ("1/(1 + exp({z}))", lambda z: 1 / (1 + mp.exp(z)), None),
    ("({z})^1.5", lambda z: z ** mp.mpf(1.5), (0, mp.inf)),
    ("1/({z})^2", lambda z: z**-2, (0, mp.inf)),
    ("(-log(({z})^2 - 1))", lambda z: -mp.log(z**2 - 1), (1, mp.inf)),
    ("1/(1 - cos({z}))", lambda z: 1 / (1 - mp.cos(z)), (0, 6.283185307179586)),
]


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(60):
        yield


class RandomFormula:
    def __init__(self, seed, names="x"):
        rng, self.names, self._terms = random.Random(seed), names, []
        self.x0 = [rng.randint(-15, 15) / 8 for _ in names]
        for k in range(rng.randint(2, 3)):
            template, function, piece = rng.choice(TERMS[:3] if k == 0 else TERMS)
            slopes = [rng.choice([-2, -1, -0.5, 0.5, 1, 1.5]) for _ in names]
            offset = (2 if piece else rng.randint(-8, 8) / 4) - np.dot(slopes, self.x0)
            weight = rng.choice([0.25, 1, 3, *[-0.5] * (k > 0)])
            self._terms.append((template, function, piece, slopes, float(offset), weight))

    def text(self, variable="{}"):
        """`variable` is what stands for each variable, such as "({} - 5)"."""
        inner = [variable.format(name) for name in self.names]
        return " + ".join(
            f"({weight})*"
            + template.format(z="+".join([*map("({})*{}".format, slopes, inner), f"({offset})"]))
            for template, _, _, slopes, offset, weight in self._terms
        )

    def __call__(self, *x):
        return sum(w * f(mp.fdot(a, x) + b) for _, f, _, a, b, w in self._terms)

    def in_piece(self, x):
        limited = (term for term in self._terms if term[2])
        return all(low < mp.fdot(a, x) + b < high for _, _, (low, high), a, b, _ in limited)

    def derivatives(self, point):
        """‖∇f‖, ‖∇²f‖ and the least eigenvalue, a hair off the point in case it is on a seam."""
        x = [mp.mpf(float(v)) + mp.mpf(10) ** -25 / (k + 1) for k, v in enumerate(point)]
        unit = np.eye(len(x), dtype=int)
        gradient = [mp.diff(self, x, tuple(row)) for row in unit.tolist()]
        hessian = mp.matrix([[mp.diff(self, x, (a + b).tolist()) for a in unit] for b in unit])
        spectrum = mp.eigsy(hessian, eigvals_only=True)
        return mp.norm(gradient), max(map(abs, spectrum)), min(spectrum)


def found(text, names, x0, **keys):
    return diagnose(FormulaRequest(formula=text, x0=dict(zip(names, x0, strict=True)), **keys))


def point_in(note):
    return [float(pair.split("=")[1]) for pair in note.partition(" at ")[2].split(",")]


def false_statements(f, d):
    """Each certified statement of the diagnosis that mpmath contradicts."""
    rng, s, facts = np.random.default_rng(0), d.smoothness, d.facts
    corners = np.array([*itertools.product(*s.box)])
    points = np.vstack([corners, rng.uniform(*s.box.T, (60, len(s.box)))])
    if not all(map(f.in_piece, corners)):
        yield "box"
        return
    table = [f.derivatives(x) for x in points]
    if s.status == "certified":
        L0, Lrho, rho = map(mp.mpf, (s.ell.L0, s.ell.Lrho, s.ell.rho))
        if any(curvature > L0 + Lrho * u**rho for u, curvature, _ in table):
            yield "ell"
    _, convex, mu, f_star, x_star = facts
    least = min(row[2] for row in table) + 1e-20
    if convex.status == "certified" and convex.value and least < 0:
        yield "convex"
    if convex.status == "certified" and not convex.value:
        witness = point_in(convex.note)
        if not (f.in_piece(witness) and f.derivatives(witness)[2] < 0):
            yield "not convex"
    if mu.status == "certified" and mu.value and least < mu.value:
        yield "mu"
    if x_star.value is not None and not f.in_piece(x_star.value):
        yield "x* outside"
    if f_star.status == "certified":
        far = f.x0 + rng.standard_normal((300, len(f.x0))) * np.geomspace(0.01, 300, 300)[:, None]
        tried = [*points, *far, *[x_star.value] * (x_star.value is not None)]
        lowest = min(f(*map(mp.mpf, x)) for x in tried if f.in_piece(x))
        if lowest < f_star.value - 1e-40:
            yield "f*"
    if x_star.status == "certified" and abs(f(*map(mp.mpf, x_star.value)) - f_star.value) > 1e-25:
        yield "x*"


@pytest.mark.parametrize(
    ("seed", "names"), [*((k, "x") for k in range(24)), *((k, "xy") for k in range(4))]
)
def test_every_certified_statement_is_true(seed, names):
    f = RandomFormula(seed, names)
    d = found(f.text(), names, f.x0)
    assert d.smoothness.status == "certified"
    assert list(false_statements(f, d)) == []


def test_the_judge_sees_a_false_certificate():
    f = RandomFormula(0)
    d = found(f.text(), "x", f.x0)
    halved = replace(d.smoothness.ell, L0=d.smoothness.ell.L0 / 2, Lrho=d.smoothness.ell.Lrho / 2)
    facts = d.facts._replace(f_star=Fact(1e9, "certified"), mu=Fact(1e9, "certified"))
    false = replace(d, smoothness=replace(d.smoothness, ell=halved), facts=facts)
    assert {"ell", "mu", "f*"} <= set(false_statements(f, false))


def largest(function, low, high):
    """The maximum on an interval: the best of a grid, refined by ternary search."""
    grid = mp.linspace(low, high, 81)
    k = max(range(81), key=lambda k: function(grid[k]))
    a, b = grid[max(k - 1, 0)], grid[min(k + 1, 80)]
    for _ in range(50):
        left, right = (2 * a + b) / 3, (a + 2 * b) / 3
        a, b = (a, right) if function(left) > function(right) else (left, b)
    return function(a)


@pytest.mark.parametrize("seed", range(100, 108))
def test_a_claim_false_by_one_part_in_a_million_is_never_certified(seed):
    f = RandomFormula(seed)
    low, high = f.x0[0] - 0.25, f.x0[0] + 0.25

    def ratio(x):
        u, curvature, _ = f.derivatives([x])
        return curvature / (1 + u)

    def answer(**claim):
        return found(f.text(), "x", f.x0, box={"x": [low, high]}, **claim)

    tight = largest(ratio, low, high)
    false, true = (
        answer(ell=f"{float(tight * k)!r}*(1 + u)").smoothness for k in (1 - 1e-6, 1.001)
    )
    assert (false.status, true.status) == ("refuted", "certified")
    assert low <= false.witness[0] <= high
    assert ratio(false.witness[0]) > tight * (1 - 1e-6)
    mu = -largest(lambda x: -f.derivatives([x])[2], low, high)
    if mu > 0:
        assert answer(mu=float(mu * (1 + 1e-6))).facts.mu.status != "certified"


def contradictions(answers):
    """Among answers about one function, each with the factor by which it multiplies f."""
    convex = {d.facts.convex.value for d, _ in answers}
    closed = {d.facts.domain.value for d, _ in answers}
    trends = {d.smoothness.growth and d.smoothness.growth.trend for d, _ in answers}
    statuses = {d.smoothness.status for d, _ in answers}
    stars = [(d.facts.f_star, d.facts.x_star, factor) for d, factor in answers]
    minima = [f.value / factor for f, x, factor in stars if "attains" in x.note]
    floors = [f.value / factor for f, _, factor in stars if f.status == "certified"]
    unbounded = any("unbounded" in f.note for f, _, _ in stars)
    opposed = {
        "convex": {True, False} <= convex,
        "closed": {True, False} <= closed,
        "trend": {"settles", "growing"} <= trends,
        "smoothness": {"certified", "refuted"} <= statuses,
        "bounded": unbounded and bool(minima + floors),
        "f*": any(a > b + 1e-6 * (1 + abs(b)) for a in minima + floors for b in minima),
    }
    return [name for name, is_opposed in opposed.items() if is_opposed]


def forms(f):
    [x0] = f.x0
    yield f.text(), x0, 1
    yield f.text("({} - 4096)"), x0 + 4096, 1
    yield f"1e6*({f.text('(1024*{})')})", x0 / 1024, 1e6
    yield f"1e-6*({f.text('({}/1024 + 3)')})", (x0 - 3) * 1024, 1e-6


@pytest.mark.parametrize("seed", range(200, 210))
def test_shifted_and_rescaled_forms_never_contradict_each_other(seed):
    answers = [(found(text, "x", [x0]), factor) for text, x0, factor in forms(RandomFormula(seed))]
    assert contradictions(answers) == []


@pytest.mark.parametrize("seed", range(8))
def test_expanded_and_factored_forms_never_contradict_each_other(seed):
    rng, x = random.Random(seed), sp.Symbol("x")
    centre = rng.choice([1, 30, 100, 1000])
    root = x - centre - rng.randint(0, 2)
    f = (x - centre) ** rng.choice([2, 4]) * rng.choice([1, root**2]) + rng.choice([0, 1]) * root**2
    least = min(f.subs(x, z) for z in sp.Poly(f.diff(x)).real_roots()).evalf(30)
    answers = [(found(str(e), "x", [centre + 3], f_star=float(least)), 1) for e in (f, f.expand())]
    assert not any(d.claim_refuted for d, _ in answers)
    assert contradictions(answers) == []


def test_two_functions_do_contradict_each_other():
    answers = [(found(text, "x", [1]), 1) for text in ("x^2", "x^2 + 1", "x^3")]
    assert contradictions(answers) == ["convex", "bounded", "f*"]
