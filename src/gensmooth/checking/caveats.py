"""The study's way to the caveats."""

from gensmooth.checking.tables import caveats

__all__ = ["caveats"]
