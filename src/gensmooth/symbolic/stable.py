"""Names that have moved, for the callers that have not."""

from gensmooth.symbolic.floats import stable as stable
