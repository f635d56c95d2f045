"""A step, a momentum and a conjectured bound, as they were typed."""

from typing import NamedTuple

import sympy as sp

from gensmooth.checking.language.meaning import read
from gensmooth.checking.settings import Claims
from gensmooth.core.errors import InputError

CONSTANTS = sp.symbols("g0 R Delta mu", nonnegative=True)
_STEPS_TAKEN = sp.Symbol("t", nonnegative=True, integer=True)
IN_A_STEP = [*sp.symbols("u gap", nonnegative=True), _STEPS_TAKEN, *CONSTANTS]
IN_A_BOUND = [sp.Symbol("T", positive=True, integer=True), *CONSTANTS]
_GREEK = {"Delta": "Δ", "mu": "μ"}


class Rule(NamedTuple):
    step: sp.Expr
    momentum: sp.Expr
    bound: sp.Expr | None

    def uses(self, name: str) -> bool:
        return any(s.name == name for part in self if part is not None for s in part.free_symbols)


def read_rule(claims: Claims) -> Rule | None:
    if claims.step is None:
        return None
    return Rule(
        _formula("step", claims.step, IN_A_STEP),
        _formula("momentum", "0" if claims.momentum is None else claims.momentum, IN_A_STEP),
        None if claims.bound is None else _formula("bound", claims.bound, IN_A_BOUND),
    )


def _formula(what: str, text: str, symbols: list[sp.Symbol]) -> sp.Expr:
    names = {symbol.name: symbol for symbol in symbols}
    unknown = f"is unknown: a {what} may use {', '.join(names)} and ell( )"
    greek = {letter: names[name] for name, letter in _GREEK.items()}
    try:
        return read(text, names | greek, unknown, with_ell=True).expression
    except InputError as error:
        raise InputError(f"{what}: {error}") from None
