"""A product of bounded factors in one variable each, such as x·exp(−x² − y²), so ρ = 0."""

import numpy as np
import sympy as sp

from gensmooth.checking.formula.landscape import Landscape
from gensmooth.checking.language.reading import Function
from gensmooth.proofs.argument import NoEllError
from gensmooth.proofs.bounded import Constant
from gensmooth.proofs.changes import eigenvalue_range
from gensmooth.proofs.one_variable import OneVariable
from gensmooth.proofs.orders import UndecidedError
from gensmooth.proofs.words import say


class Product(Constant):
    reason = say(
        "$f$ is a product of functions of one variable, each bounded along with its first two "
        "derivatives. That bounds every entry of the Hessian."
    )

    def __init__(self, f: Function) -> None:
        factors = _by_variable(f)
        if f.domain or len(factors) < 2:
            raise UndecidedError
        sizes = []
        for x, factor in factors.items():
            k = f.symbols.index(x)
            try:
                alone = OneVariable(Landscape(Function([f.names[k]], [x], factor, [], f.x0[[k]])))
            except NoEllError:
                raise UndecidedError from None
            if alone.rho > 0 or not np.isfinite(bounds := alone.sizes()).all():
                raise UndecidedError
            sizes.append(list(map(sp.Rational, bounds)))

        def entry(i: int, j: int) -> sp.Expr:
            return sp.Mul(*(size[int(k == i) + int(k == j)] for k, size in enumerate(sizes)))

        self.largest = float(eigenvalue_range(sp.Matrix(len(sizes), len(sizes), entry))[1])

    def curves_by(self, mu: sp.Expr) -> bool:
        return False

    def floor(self, margin: float) -> float:
        return -np.inf


def _by_variable(f: Function) -> dict[sp.Symbol, sp.Expr]:
    """A constant factor goes to the first."""
    factors = [
        sp.exp(term) if isinstance(factor, sp.exp) else term
        for factor in sp.Mul.make_args(f.expression)
        for term in (sp.Add.make_args(factor.exp) if isinstance(factor, sp.exp) else [factor])
    ]
    grouped = {x: sp.S.One for x in f.symbols if x in f.expression.free_symbols}
    if not grouped or any(len(factor.free_symbols) > 1 for factor in factors):
        raise UndecidedError
    for factor in factors:
        grouped[next(iter(factor.free_symbols or grouped))] *= factor
    return grouped
