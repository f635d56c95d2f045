"""Names that have moved, for the callers that have not."""

from gensmooth.checking.formula.curvature import as_ell as as_ell
