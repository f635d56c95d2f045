"""Polyak's heavy ball: m ← βm + ∇f, and x ← x − ηm."""

from gensmooth.methods.rule import Method, Oracle, State, coordinates


def heavy_ball(eta: float, beta: float) -> Method:
    return Method(update, {"eta": eta, "beta": beta}, ["m"])


def update(s: State, f: Oracle) -> float:
    for i in coordinates(s.x):
        s.m[i] = s.beta * s.m[i] + s.g[i]
        s.x[i] -= s.eta * s.m[i]
    return s.eta
