"""A global certificate is never wrong: mpmath judges it out to 1e300, and next to each pole.

A term carries its own first and second derivative, so no code of ours takes part in the judgement.
"""

import random
from fractions import Fraction
from typing import NamedTuple

import mpmath as mp
import numpy as np
import pytest
import sympy as sp
from scipy.optimize import minimize

from gensmooth.checking.envelope import StepSizeCriterion, prove_everywhere
from gensmooth.checking.formula.sampling import draw_samples
from gensmooth.checking.language.reading import read_ell, read_function
from gensmooth.proofs.whole_domain import Proof


@pytest.fixture(autouse=True)
def precision():
    with mp.workdps(350), np.errstate(all="ignore"):
        yield


class Term(NamedTuple):
    text: str
    slopes: object
    """z → the first and the second derivative."""
    needs_positive_z: bool = False


def power(p, text):
    return Term(text, lambda z: (p * z ** (p - 1), p * (p - 1) * z ** (p - 2)), p % 1 > 0 or p < 0)


def softplus(z):
    small = mp.exp(-abs(z))
    return (1 if z > 0 else small) / (1 + small), small / (1 + small) ** 2


def times_log(z):
    return z**2 * (3 * mp.log(z) + 1), z * (6 * mp.log(z) + 5)


def times_sine(z):
    return mp.sin(z) + z * mp.cos(z), 2 * mp.cos(z) - z * mp.sin(z)


STEEP = [
    power(4, "Z^4"),
    power(6, "Z^6"),
    Term("cosh(Z)", lambda z: (mp.sinh(z), mp.cosh(z))),
    Term("abs(Z)^3", lambda z: (3 * z * abs(z), 6 * abs(z))),
]
OTHERS = [
    power(2, "Z^2"),
    power(3, "Z^3"),
    power(2.5, "Z^2.5"),
    power(-1, "1/Z"),
    power(-0.5, "1/sqrt(Z)"),
    Term("log(Z)", lambda z: (1 / z, -(z**-2)), True),
    Term("Z^3*log(Z)", times_log, True),
    Term("exp(Z)", lambda z: (mp.exp(z), mp.exp(z))),
    Term("Z*exp(Z)", lambda z: ((z + 1) * mp.exp(z), (z + 2) * mp.exp(z))),
    Term("exp(-Z^2)", lambda z: (-2 * z * mp.exp(-(z**2)), (4 * z**2 - 2) * mp.exp(-(z**2)))),
    Term("sin(Z)", lambda z: (mp.cos(z), -mp.sin(z))),
    Term("Z*sin(Z)", times_sine),
    Term("atan(Z)", lambda z: (1 / (1 + z**2), -2 * z / (1 + z**2) ** 2)),
    Term("log(1 + exp(Z))", softplus),
    Term("log(1 + Z^2)", lambda z: (2 * z / (1 + z**2), (2 - 2 * z**2) / (1 + z**2) ** 2)),
    Term("sqrt(1 + Z^2)", lambda z: (z / mp.sqrt(1 + z**2), (1 + z**2) ** -1.5)),
]
DISTANCES = [*np.linspace(0.01, 12, 61), *np.geomspace(12, 1e4, 30), *np.geomspace(1e4, 1e300, 8)]


class Sum:
    """Σ weight·term(a·x + b). At x = 0 every term is defined."""

    def __init__(self, seed, names, terms):
        rng, self.names, self.parts = random.Random(seed), names, []
        for k, term in enumerate(terms(rng)):
            a = [rng.choice([-2, -1, -0.5, 0.5, 1, 1.5]) for _ in names]
            b = rng.randint(1 if term.needs_positive_z else -8, 8) / 4
            weight = rng.choice([0.25, 1, 3, *[-0.5, -20] * (k > 0)])
            self.parts.append((weight, term, a, b))

    def __str__(self):
        def z(a, b):
            return f"({' + '.join(map('({})*{}'.format, a, self.names))} + ({b}))"

        return " + ".join(f"({w})*" + t.text.replace("Z", z(a, b)) for w, t, a, b in self.parts)

    def norms(self, x):
        """Of the gradient and the Hessian, and the least eigenvalue. None outside the domain."""
        gradient, hessian = mp.zeros(len(x), 1), mp.zeros(len(x))
        for weight, term, a, b in self.parts:
            if (z := mp.fdot(a, x) + b) <= 0 and term.needs_positive_z:
                return None
            first, second = term.slopes(z)
            gradient += weight * first * mp.matrix(a)
            hessian += weight * second * mp.matrix(a) * mp.matrix(a).T
        spectrum = mp.eigsy(hessian, eigvals_only=True) if len(x) > 1 else hessian
        return mp.norm(gradient), max(map(abs, spectrum)), min(spectrum)

    def points(self):
        """Along rays, among them those on which a term is constant, and towards each pole."""
        rays = [[1]] if len(self.names) == 1 else [[a[1], -a[0]] for _, _, a, _ in self.parts]
        rays += [[1, 0.3]] * (len(self.names) - 1)
        for ray in rays:
            for distance in DISTANCES[:: len(self.names) ** 2]:
                yield from ([side * mp.mpf(distance) * v for v in ray] for side in (1, -1))
        for _, term, a, b in self.parts:
            for distance in DISTANCES if term.needs_positive_z else []:
                yield [(1 / mp.mpf(distance) - b) / a[0]]

    def table(self):
        return [row for row in map(self.norms, self.points()) if row]


def proved(f):
    typed = read_function(str(f), dict.fromkeys(f.names, 0))
    samples = draw_samples(typed, [np.array([[-0.1, 0.1]] * len(f.names))], typed.x0[None])
    proof = Proof(typed)
    return proof, prove_everywhere(proof, samples, StepSizeCriterion(1.0, None))


def largest_ratio(table, L0, Lrho, rho):
    rho = Fraction(rho).limit_denominator(1000)
    exponent = mp.mpf(rho.numerator) / rho.denominator
    return max(curvature / (L0 + Lrho * u**exponent) for u, curvature, _ in table)


def in_one_variable(seed):
    return Sum(seed, "x", lambda rng: [rng.choice(STEEP), *rng.sample(OTHERS, rng.randint(1, 3))])


def in_two_variables(seed):
    """Two terms are separable after a linear change, and three quartics are a polynomial."""
    whole_line = [term for term in STEEP + OTHERS if not term.needs_positive_z]

    def terms(rng):
        return rng.sample(whole_line, 2) if seed % 2 else [STEEP[0]] * 3 + [rng.choice(OTHERS[:2])]

    return Sum(seed, "xy", terms)


FORMULAS = [*map(in_one_variable, range(24)), *map(in_two_variables, range(6))]


@pytest.mark.slow
@pytest.mark.parametrize("f", FORMULAS, ids=str)
def test_what_is_proved_is_true(f):
    (proof, whole), table = proved(f), f.table()
    assert whole.status != "undecided"
    if whole.status == "refuted":
        # Only z·sin z can take every ℓ away, if no steeper term covers it.
        assert "sin" in str(f)
        return
    ell = whole.ell
    assert largest_ratio(table, ell.L0, ell.Lrho, ell.rho) <= 1
    if whole.least_rho:
        assert largest_ratio(table, ell.L0, ell.Lrho, whole.least_rho - 0.05) > 1e3
    if proof.argument.proves_convex(sp.S.Zero):
        # Beside a huge eigenvalue, the judge's own rounding decides the sign of a small one.
        assert all(lowest >= -1e-300 * curvature for _, curvature, lowest in table)


def least_factor(f, rho):
    """The least c for which c·(1 + u^ρ) holds at the table's points, and at the peaks near them."""

    def ratio(x):
        row = f.norms([*map(mp.mpf, x)])
        return float(largest_ratio([row], 1, 1, rho)) if row else 0.0

    ranked = sorted(f.points(), key=ratio, reverse=True)
    starts = [np.array(x, dtype=float) for x in ranked if mp.norm(x) < 100][:3]
    peaks = (minimize(lambda x: -ratio(x), x, method="Nelder-Mead").x for x in starts)
    return max(map(ratio, [ranked[0], *peaks]))


def coupled_quartics():
    """It needs no change of variables, which would cost its ℓ a constant factor."""
    f = in_two_variables(0)
    f.parts = [(1, STEEP[0], a, b) for a, b in [([1, 0], 0.5), ([0, 1], -1), ([1, 1], 0)]]
    return f


@pytest.mark.slow
@pytest.mark.parametrize("f", [*FORMULAS[:8], *FORMULAS[-2:], coupled_quartics()], ids=str)
def test_a_claim_is_proved_with_room_to_spare_and_never_if_barely_false(f):
    room = 1.1 if len(f.names) == 1 else 3
    proof, whole = proved(f)
    rho = Fraction(whole.ell.rho).limit_denominator(1000)
    least = least_factor(f, rho)

    def is_proved(factor):
        return proof.judge(read_ell(f"{factor * least!r}*(1 + u^({rho}))")).proved

    assert [is_proved(factor) for factor in (room, 1 - 1e-6)] == [True, False]


def test_the_judge_sees_a_false_certificate():
    f = FORMULAS[0]
    ell = proved(f)[1].ell
    assert largest_ratio(f.table(), ell.L0 / 2, ell.Lrho / 2, ell.rho) > 1
    assert largest_ratio(f.table(), 1e6 * ell.L0, 1e6 * ell.Lrho, ell.rho - 0.05) > 1
