"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.engine.jit import GENERATED
