"""Normalised gradient descent, whose steps all have the length η: x ← x − η∇f/‖∇f‖."""

from gensmooth.methods.rule import Method, Oracle, State, coordinates


def normalised(eta: float) -> Method:
    return Method(update, {"eta": eta})


def update(s: State, f: Oracle) -> float:
    step = s.eta / s.u if s.u != 0 else 0.0
    for i in coordinates(s.x):
        s.x[i] -= step * s.g[i]
    return step
