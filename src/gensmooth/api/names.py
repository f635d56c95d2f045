"""The names of the Python interface, which `gensmooth.__all__` lists."""

from gensmooth.api.answers import Answer, Theorem, check
from gensmooth.api.attacks import Attack, attack
from gensmooth.api.minimising import Iterates, minimise
from gensmooth.api.probe import Probe
from gensmooth.core.errors import InputError
from gensmooth.core.smoothness import Ell
from gensmooth.engine.rule import Method, coordinates
from gensmooth.verify.checks import at_most, distance_sq_scale, gap_scale
from gensmooth.verify.statement import Control

__all__ = [
    "Answer", "Attack", "Control", "Ell", "InputError", "Iterates", "Method", "Probe", "Theorem",
    "at_most", "attack", "check", "coordinates", "distance_sq_scale", "gap_scale", "minimise",
]  # fmt: skip
