"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.verify.runs import ControlRun as Trial
from gensmooth.verify.runs import run_controls as trials
