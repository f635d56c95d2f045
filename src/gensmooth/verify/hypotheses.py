"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.verify.checks import HYPOTHESIS_NAMES as NAMES
from gensmooth.verify.checks import Hypotheses, usual_samples
