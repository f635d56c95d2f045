"""Names that have moved, for the callers that have not."""

from gensmooth.proofs.enclosures import Tape as Tape
