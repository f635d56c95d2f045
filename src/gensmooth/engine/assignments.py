"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.engine.user_code import as_python
