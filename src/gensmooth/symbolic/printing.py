"""Formulas as text that can be read back."""

from collections.abc import Mapping

import sympy as sp


def written(expression: sp.Expr, names: Mapping[sp.Symbol, str]) -> str:
    return str(_Printer(names).doprint(with_decimals(expression))).replace("**", "^")


def as_printed(x: float) -> sp.Rational:
    """The shortest decimal of a float, exactly: 1/10 for 0.1."""
    return sp.Rational(repr(float(x)))


def with_decimals(expression: sp.Expr) -> sp.Expr:
    """For printing: 0.1 in place of 1/10, where the decimal is exact."""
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
