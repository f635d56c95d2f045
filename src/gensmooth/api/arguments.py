"""A function, a start and an ℓ, as Python gives them."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gensmooth.checking.diagnosis.claim import as_ell
from gensmooth.checking.language import statement
from gensmooth.core.arrays import Array
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables

NumpyFunction = Callable[[Array], Any]
HessianProduct = Callable[[Array, Array], Any]
Start = str | Mapping[str, float] | ArrayLike
GIVEN_FUNCTION = "the given function"


def stated_ell(ell: str | Ell) -> tuple[Ell, str | None]:
    """The ℓ, and how to show it if its three constants may not describe it."""
    if isinstance(ell, Ell):
        return ell, GIVEN_FUNCTION if ell.function else None
    if callable(ell):
        raise InputError("give a callable ell with its envelope: Ell(L0, Lrho, rho, function)")
    typed = statement.ell(str(ell))
    return as_ell(typed), statement.show_ell(typed)


def refuse_gradient(gradient: NumpyFunction | None, hvp: HessianProduct | None = None) -> None:
    if gradient is not None:
        raise InputError("a formula is differentiated exactly, so it takes no gradient")
    if hvp is not None:
        raise InputError("a formula is differentiated exactly, so it takes no hvp")


def as_callables(
    f: NumpyFunction, gradient: NumpyFunction | None, x0: Start, hvp: HessianProduct | None = None
) -> tuple[Callables, Array]:
    if not (callable(f) and callable(gradient)):
        raise InputError("f must be a formula, or a callable given together with gradient=")
    x = as_vector(x0, "x0")
    with np.errstate(all="ignore"):
        value = f(x.copy())
        if value is None or np.size(value) != 1 or np.size(gradient(x.copy())) != len(x):
            raise InputError(f"f must return one number, and gradient {len(x)}, as x0 has")
        if hvp is not None and _size_of_product(hvp, x) != len(x):
            raise InputError(f"hvp(x, v) must return the vector ∇²f(x)v, of {len(x)} numbers")
    return Callables(f, gradient, x, hvp), x


def _size_of_product(hvp: HessianProduct, x: Array) -> int:
    try:
        product = hvp(x.copy(), np.ones_like(x))
    except TypeError as error:
        raise InputError(f"hvp must be a function of two vectors, x and v: {error}") from error
    except (ArithmeticError, ValueError) as error:
        raise InputError(f"hvp fails at the start: {error}") from error
    return 0 if product is None else int(np.size(product))


def as_vector(values: Any, what: str, length: int | None = None) -> Array:
    try:
        x = np.array(values, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        raise InputError(f"for callables, {what} must be a vector of numbers") from None
    if x.shape != (length or len(x),) or not (x.size and np.isfinite(x).all()):
        raise InputError(
            f"{what} must be a flat vector of {length or 'one or more'} finite numbers"
        )
    return x
