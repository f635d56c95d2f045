"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.verify.runs import Trajectory, rounding_floor
