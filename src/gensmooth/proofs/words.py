"""Names that have moved, for the callers that have not."""

from gensmooth.proofs.wording import named as named
from gensmooth.proofs.wording import say as say
