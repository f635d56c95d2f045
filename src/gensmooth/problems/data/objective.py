"""Where checking/data.py finds the rows."""

from gensmooth.problems.data.regression import Rows

__all__ = ["Rows"]
