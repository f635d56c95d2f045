"""Which argument fits a formula."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial

import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.checking.language.reading import Function
from gensmooth.proofs.argument import Argument
from gensmooth.proofs.bounded import Bounded, LogSumExp
from gensmooth.proofs.changes import Linear, Radial, linear_forms
from gensmooth.proofs.one_variable import OneVariable
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.polynomial import Polynomial
from gensmooth.proofs.products import Product
from gensmooth.proofs.sums import BoundedTerms, Separable


def argument_for(f: Function, known: Landscape | None = None, changed: bool = False) -> Argument:
    """`known` has f's derivatives. If the variables are already `changed`, they stay."""
    land = cache(lambda: known or Landscape(f))
    if len(f.symbols) == 1:
        return _first(lambda: OneVariable(land()), lambda: Bounded(land()))
    linear = [] if changed else [lambda: Linear(f, partial(argument_for, changed=True))]
    return _first(
        lambda: Separable(f, argument_for),
        lambda: BoundedTerms(f, _for_a_term),
        lambda: LogSumExp(f),
        lambda: Bounded(land()),
        *linear,
        lambda: Radial(f),
        lambda: Product(f),
        lambda: Polynomial(f),
    )


def _for_a_term(term: Function) -> Argument:
    """There may be a hundred, so the cheapest argument comes first."""

    def cheaply(f: Function) -> Argument:
        land = Landscape(f)
        return _first(lambda: Bounded(land), lambda: argument_for(f, land))

    along_one_direction = linear_forms(term).rows == 1 < len(term.symbols)
    if along_one_direction:
        return Linear(term, cheaply)
    return _first(lambda: LogSumExp(term), lambda: cheaply(term))


def _first(*attempts: Callable[[], Argument]) -> Argument:
    """The first that gives a ρ, or else the first that fits at all."""
    fitting = []
    for attempt in attempts:
        with suppress(UndecidedError):
            fitting.append(attempt())
            if fitting[-1].rho < sp.oo:
                return fitting[-1]
    if not fitting:
        raise UndecidedError
    return fitting[0]
