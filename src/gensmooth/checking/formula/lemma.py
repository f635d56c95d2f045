"""Names that have moved, for the callers that have not."""

from gensmooth.proofs.wording import inequality as inequality
from gensmooth.proofs.wording import latex_lemma

lemma = latex_lemma
