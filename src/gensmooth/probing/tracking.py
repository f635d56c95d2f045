"""One measurement after another along a run, each helped by the one before."""

import logging
import math
import random
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import ModuleType
from typing import Any, NamedTuple, Protocol

import numpy as np

from gensmooth.core.errors import InputError, is_out_of_memory
from gensmooth.problems.lanczos import Spectrum, Vector, lanczos, length

ACCURACY = 0.02
"""The fraction of the spectral norm within which an estimate is meant to lie."""
TOLERANCE = 0.002
"""The relative residual at which Lanczos stops. It is far under the accuracy, since the usual error
is to settle on the second eigenvalue, and the first then shows only as a small residual."""
MOST_PRODUCTS = 60
_ROOM = 6
"""The vectors that Lanczos keeps. The weights, the gradient and a product bring them to ten."""
_RANDOM_PART, _RUNNER_UP_PART, _RESIDUAL_PART = 0.3, 0.3, 0.12
"""What a start holds beside the last eigenvector, whose part is 1."""
_log = logging.getLogger("gensmooth")


class Point(NamedTuple):
    """One measurement. What could not be measured is NaN."""

    grad_norm: float
    curvature: float
    """The Hessian's spectral norm."""
    secant: float
    """‖∇f(x) − ∇f(x′)‖/‖x − x′‖, where x′ is the point before."""
    products: int
    """How many products of the Hessian with a vector it took."""


class Derivatives(NamedTuple):
    """What a point gives: its gradient as a flat vector, its secant, and v ↦ ∇²f(x)v."""

    gradient: Vector
    secant: float
    product: Callable[[Vector], Vector]


def secant(x: Vector, gradient: Vector, x_before: Vector, gradient_before: Vector) -> float:
    """Return the change of the gradient over that of the point. It is NaN if that has not moved."""
    return length(gradient - gradient_before) / (length(x - x_before) or math.nan)


class Source(Protocol):
    """What gives the derivatives: a PyTorch loss, or functions of arrays."""

    xp: ModuleType

    def gaussian(self, like: Vector, seed: int) -> Vector:
        """Draw a vector, and leave the user's generators alone."""

    def at(self, x: Any) -> AbstractContextManager[Derivatives | None]:
        """Give the derivatives for the length of a block. None if the point is not finite."""


class Tracker:
    """Measures points in turn, and starts Lanczos at each from what it found at the last."""

    def __init__(self, source: Source, tolerance: float) -> None:
        self._source, self._tolerance = source, tolerance
        self._measured = 0
        self._guess: Vector | None = None

    def measure(self, x: Any) -> Point:
        """Measure at x. Once a point has been measured, a numerical error only gives NaN."""
        try:
            with _keeping_global_generators(), self._source.at(x) as here:
                if here is not None:
                    return self._measure(here)
        except InputError:
            raise
        except Exception as error:
            if is_out_of_memory(error):
                raise
            # At NaN many a function raises, but at the first point a mistake is likelier.
            may_be_nan = self._measured and isinstance(error, ValueError | RuntimeError)
            if not (may_be_nan or isinstance(error, ArithmeticError)):
                kind = type(error).__name__
                raise InputError(f"this point cannot be measured: {kind}: {error}") from error
            _log.warning("The probe records NaN, after %r", error)
        return Point(math.nan, math.nan, math.nan, 0)

    def _measure(self, here: Derivatives) -> Point:
        # A start that is all random is the likeliest to miss, and comes only once.
        tolerance = self._tolerance / (10 if self._guess is None else 1)
        spectrum = lanczos(
            here.product, self._start(here.gradient), xp=self._source.xp,
            tolerance=tolerance, most_products=MOST_PRODUCTS, room=_ROOM,
        )  # fmt: skip
        self._measured += 1
        if spectrum.norm > 0:
            self._guess = self._next_guess(spectrum)
        return Point(length(here.gradient), spectrum.norm, here.secant, spectrum.products)

    def _start(self, like: Vector) -> Vector:
        """Return a random vector plus the last guess, unless more has been unfrozen since."""
        start = self._source.gaussian(like, self._measured)
        guess, self._guess = self._guess, None
        if guess is not None and len(guess) == len(start):
            start *= _RANDOM_PART / length(start)
            start += guess
        return start

    def _next_guess(self, spectrum: Spectrum) -> Vector:
        """Mix into the leading eigenvector those that may overtake it by the next point.

        In many dimensions a random vector holds too little of any one of them to show a crossing.
        They are the other estimates, weighted by their size, and the residual. Subtracting that
        strengthens each eigenvector just under the leading one, from point to point.
        """
        _, vectors, guess, _ = spectrum
        weights = _RUNNER_UP_PART * (spectrum.values / spectrum.norm) ** 2
        weights[0] = 1.0
        guess *= -_RESIDUAL_PART
        guess += self._source.xp.asarray(weights, dtype=guess.dtype, device=guess.device) @ vectors
        return guess


@contextmanager
def _keeping_global_generators() -> Iterator[None]:
    """Put back the state of Python's generator and of NumPy's, which a loss may draw from."""
    pythons, numpys = random.getstate(), np.random.get_state(legacy=False)  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(pythons)
        np.random.set_state(numpys)  # noqa: NPY002
