"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.verify.tuning import Goal
