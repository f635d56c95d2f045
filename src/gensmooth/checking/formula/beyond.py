"""Names that have moved, for the callers that have not."""

from gensmooth.checking.envelope import RHOS as RHOS
from gensmooth.checking.envelope import SETTLED_RISE as SETTLED_RISE
