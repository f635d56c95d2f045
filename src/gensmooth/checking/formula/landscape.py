"""Names that have moved, for the callers that have not."""

from functools import partial

from gensmooth.checking.formula.sampling import draw_samples
from gensmooth.proofs.function import Function


class Landscape(Function):
    def __init__(self, f: Function) -> None:
        super().__init__(f.names, f.symbols, f.expression, f.domain, f.x0)
        self.f, self.cloud = self, partial(draw_samples, self)
