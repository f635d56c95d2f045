"""The functions that formulas need beyond SymPy's, with their derivatives, and formulas as text.

The text of a formula spells each function as a user types it, so that it can be read back.
"""

from collections.abc import Mapping

import sympy as sp


class Abs(sp.Abs):  # type: ignore[misc]
    """|u| for a real u. SymPy cannot tell that √x − 1 is real, and would take a complex modulus."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        """Simplify only if u is known to be real."""
        return sp.Abs(u) if u.is_extended_real else None


class sign(sp.sign):  # type: ignore[misc]
    """The sign of a real u, taken as ±1: it is in derivatives, which hold almost everywhere."""

    @classmethod
    def eval(cls, u: sp.Expr) -> sp.Expr | None:
        """Simplify only if u is known to be real."""
        return sp.sign(u) if u.is_extended_real else None


class MaxOrMin(sp.Function):  # type: ignore[misc]
    """The larger (`direction` 1) or the smaller (−1) of two terms.

    SymPy's own Max and Min compare their arguments, at a cost that nothing bounds.
    """

    direction: int

    @classmethod
    def eval(cls, a: sp.Expr, b: sp.Expr) -> sp.Expr | None:
        """Simplify only if the terms differ by a number."""
        lead = cls.direction * (a - b)
        if lead.is_number and lead.is_comparable:
            return a if lead >= 0 else b
        return None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return 1 where that argument is the one taken, and 0 elsewhere."""
        a, b = self.args
        side = self.direction if argindex == 1 else -self.direction
        return (1 + side * sign(a - b)) / 2

    def _eval_is_extended_real(self) -> bool:
        return True


class maximum(MaxOrMin):
    """max(a, b)."""

    direction = 1

    def _eval_is_extended_nonnegative(self) -> bool | None:
        return any(term.is_nonnegative for term in self.args) or None


class minimum(MaxOrMin):
    """min(a, b)."""

    direction = -1


class Smooth(sp.Function):  # type: ignore[misc]
    """A function that is real and smooth for all real arguments."""

    is_real = True


class log_add_exp(Smooth):
    """log(eᵃ + eᵇ). Softplus is the case b = 0."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative in a or in b."""
        a, b = self.args
        return sigmoid(a - b if argindex == 1 else b - a)


class sigmoid(Smooth):
    """1/(1 + e⁻ᶻ)"""

    is_positive = True

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return sigmoid_slope(self.args[0])


class sigmoid_slope(Smooth):
    """sigmoid(z)·sigmoid(−z). As one function, its enclosure never exceeds ¼."""

    is_positive = True

    @classmethod
    def eval(cls, z: sp.Expr) -> sp.Expr | None:
        """Drop a minus sign, since the function is even."""
        return cls(-z) if z.could_extract_minus_sign() else None

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return -self * tanh(self.args[0] / 2)


class tanh(sp.tanh):  # type: ignore[misc]
    """tanh z, with a derivative that does not cancel as 1 − tanh² does."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return 4 * sigmoid_slope(2 * self.args[0])


class log_cosh(Smooth):
    """log cosh z."""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return tanh(self.args[0])


class expm1(Smooth):
    """eᶻ − 1"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return sp.exp(self.args[0])


class log1p(sp.Function):  # type: ignore[misc]
    """log(1 + z)"""

    def fdiff(self, argindex: int = 1) -> sp.Expr:
        """Return the derivative."""
        return 1 / (1 + self.args[0])


class in_turn(sp.Function):  # type: ignore[misc]
    """in_turn(t, a₀, …, aₙ₋₁) is the entry t mod n of a list that repeats."""

    @classmethod
    def eval(cls, t: sp.Expr, *entries: sp.Expr) -> sp.Expr | None:
        """Pick the entry, if t is a whole number or all are the same."""
        if t.is_Integer:
            return entries[t % len(entries)]
        return entries[0] if len(set(entries)) == 1 else None

    def _eval_is_extended_real(self) -> bool:
        return True


def written(expression: sp.Expr, names: Mapping[sp.Symbol, str]) -> str:
    """Return a formula as text, with these names for its symbols."""
    return str(_Printer(names).doprint(with_decimals(expression))).replace("**", "^")


def as_printed(x: float) -> sp.Rational:
    """Return the shortest decimal of a float as an exact number: 1/10 for 0.1."""
    return sp.Rational(repr(float(x)))


def with_decimals(expression: sp.Expr) -> sp.Expr:
    """Return the formula with 0.1 in place of 1/10, wherever the decimal is exact."""
    decimals = {
        r: sp.Float(r, 15)
        for r in expression.atoms(sp.Rational)
        if r.q > 4 and 10**30 % r.q == 0 and sp.Rational(f"{float(r):.15g}") == r
    }
    with sp.evaluate(False):
        return expression.xreplace(decimals)


class _Printer(sp.StrPrinter):  # type: ignore[misc]
    def __init__(self, names: Mapping[sp.Symbol, str]) -> None:
        super().__init__({"full_prec": False})
        self._names = names

    def _print_Symbol(self, symbol: sp.Symbol) -> str:
        return self._names[symbol]

    def _print_maximum(self, call: sp.Expr) -> str:
        return f"{call.func.__name__[:3]}({self.stringify(call.args, ', ')})"

    _print_minimum = _print_maximum

    def _print_in_turn(self, call: in_turn) -> str:
        return f"[{self.stringify(call.args[1:], ', ')}]"

    def _print_Infinity(self, _: sp.Expr) -> str:
        return "∞"

    def _print_NegativeInfinity(self, _: sp.Expr) -> str:
        return "-∞"

    def _print_Exp1(self, _: sp.Expr) -> str:
        return "e"

    def _print_Abs(self, call: sp.Abs) -> str:
        return f"abs({self._print(call.args[0])})"

    def _print_ComplexRootOf(self, root: sp.CRootOf) -> str:
        return f"{root.evalf(15)}…"
