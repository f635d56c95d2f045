"""A stand-in, until its importers are relinked."""

# ruff: noqa
from gensmooth.verify.loading import built_in, by_name, from_files
