"""Names that have moved, for the callers that have not."""

from gensmooth.symbolic.functions import as_printed as as_printed
