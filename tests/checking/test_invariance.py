"""Seeded properties: what must not change an answer does not change it."""

import random
import runpy

import numpy as np
import pytest

import gensmooth
from gensmooth import Method, minimise
from gensmooth.checking.formula.diagnosis import diagnose
from gensmooth.checking.request import FormulaRequest

pytestmark = pytest.mark.slow

# Two spellings of one function of z, and of its square written out.
SPELLINGS = [
    ("abs({z})", "sqrt({square})"),
    ("abs({z})^3", "({square})^1.5"),
    ("max({z},0)^2.5", "((({z})+abs({z}))/2)^2.5"),
    ("sqrt(8)*abs(sinh(({z})/2))^3", "(cosh({z})-1)^1.5"),
    ("sqrt(2)*abs(sin(({z})/2))", "sqrt(1-cos({z}))"),
    ("sqrt(1+({z})^2)", "sqrt({square}+1)"),
    ("cosh({z})", "(exp({z})+exp(-({z})))/2"),
    ("({z})^4", "({square})^2"),
]


@pytest.mark.parametrize("seed", range(2 * len(SPELLINGS)))
def test_two_spellings_of_one_function_get_the_same_facts(seed):
    rng = random.Random(seed)
    a, centre, start = rng.randint(1, 2), rng.randint(-3, 3), rng.randint(-4, 4) + 0.5
    names = {"z": f"x-{a}", "square": f"x^2-{2 * a}*x+{a * a}"}
    one, other = (
        diagnose(
            FormulaRequest(formula=f"(x-({centre}))^2+{text.format(**names)}", x0=f"x={start}")
        )
        for text in SPELLINGS[seed % len(SPELLINGS)]
    )
    assert (one.smoothness.status, one.global_smoothness.status) == (
        other.smoothness.status,
        other.global_smoothness.status,
    )
    assert one.global_smoothness.least_rho == other.global_smoothness.least_rho
    assert one.facts.domain[:2] == other.facts.domain[:2] == (True, "certified")
    assert one.facts.convex.value == other.facts.convex.value
    assert one.facts.x_star.value == pytest.approx(other.facts.x_star.value, abs=1e-8)


@pytest.mark.parametrize("seed", range(6))
def test_adding_a_constant_changes_no_verdict(seed):
    """Unless it hides f − f* in rounding. Then a verdict may be withheld, but never reversed."""
    rng = random.Random(seed)
    formula = rng.choice(["x^2/2", "cosh(x)", "x^4+x^2", "log(1+x^2)", "sqrt(1+x^2)"])
    keys = {"x0": f"x={rng.uniform(0.5, 2):.2f}", "max_steps": 3000, "eps": 0.01, "step": "0.05"}
    keys["bound"] = ["100*(Delta+R^2)/T", "Delta/T^2"][seed % 2]

    def verdicts(constant):
        answer = gensmooth.check(f"{formula}+({constant!r})", **keys)
        return {name: found.verdict for name, found in answer.theorems.items()}

    expected = verdicts(0)
    assert expected["own"] == ["holds", "violated"][seed % 2]
    assert verdicts(rng.choice([-1, 1]) * 10 ** rng.uniform(0, 6)) == expected
    for name, verdict in verdicts(10 ** rng.uniform(9, 20)).items():
        assert verdict in (expected[name], "inconclusive", "not applicable")


STEPS = ["0.1", "2**-(1 + int(s.t) % 3) / 4", "1 / (3 + 2 ** int(s.t) / 2.0**s.t)", "7 // 2 / 30"]
MOVES = [
    "s.x, s.before = new, s.x",
    "s.before, s.x = s.x, new",
    "old = s.x; s.x = new; s.before = old",
    "s.before = s.x.copy(); s.x += new - s.x",
    "swap(s, new)",
]
RULE = """
def swap(s, new):
    s.x, s.before = new, s.x
def update(s, f):
    eta = {step}
    new = s.x - eta * s.g + {beta} * (s.x - s.before)
    {move}
    return eta
"""


@pytest.mark.parametrize("seed", range(10))
def test_a_rule_gives_the_same_run_compiled_and_as_python(seed, tmp_path):
    """The judge is the same source, run on a plain Python object."""
    rng = random.Random(seed)
    parts = {"step": STEPS[seed % len(STEPS)], "move": MOVES[seed % len(MOVES)]}
    (tmp_path / "rule.py").write_text(RULE.format(beta=rng.uniform(0.1, 0.9), **parts))
    update = runpy.run_path(str(tmp_path / "rule.py"))["update"]

    class Plain:
        x, before = np.array([1.0, -2.0]), np.zeros(2)

    s, expected = Plain(), []
    for t in range(80):
        s.t, s.g = float(t), s.x * [1, 2]
        update(s, None)
        expected.append(s.x.copy())
    for compiles in (True, False):
        method = Method(update, vectors=["before"], compiles=compiles)
        run = minimise(method, "x^2/2+y^2", "x=1,y=-2", steps=80, path=True)
        assert run.path[1:] == pytest.approx(np.array(expected), rel=1e-9, abs=1e-15)


@pytest.mark.parametrize("seed", range(4))
def test_check_agrees_with_attack_on_the_function_that_it_finds(seed):
    rng = random.Random(seed)
    steps, h = rng.randint(1, 4), round(rng.uniform(0.3, 1), 2)
    # Drori and Teboulle: the worst gap is R²/(4Th + 2), on Huber's function.
    rule = {"step": str(h), "bound": f"{[0.9, 1.1][seed % 2]}*R^2/(4*T*{h}+2)"}
    found = gensmooth.attack(
        ell="1", steps=steps, convex=True, R=1, variables=1, no_proof=True, **rule
    )
    own = gensmooth.check(
        lambda x: found.f(x[0]),
        [found.x0],
        gradient=lambda x: np.array([found.gradient(x[0])]),
        ell="1.01",
        max_steps=1000,
        **rule,
    ).theorems["own"]
    assert found.broken == (seed % 2 == 0)
    assert own.verdict == ("violated" if found.broken else "holds")
