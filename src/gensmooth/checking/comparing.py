"""The study's way into the comparison."""

from gensmooth.checking.check import compare_methods as comparison

__all__ = ["comparison"]
