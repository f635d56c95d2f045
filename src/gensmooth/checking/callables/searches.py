"""The searches that propose points at which to measure callables.

A descent finds a minimiser. An ascent on ‖∇²f‖/ℓ(‖∇f‖) finds the floor of a valley, where the
curvature is large and the gradient is not. A search along lines finds a blow-up: a point where the
curvature is unbounded and the gradient is not, such as a kink, or 0 for |x|^1.5. No ℓ fits that.
Random samples miss all three. A wall is a part of the domain where f is very steep.
"""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise, takewhile
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize, root

from gensmooth.core.arrays import Array
from gensmooth.core.smoothness import Ell
from gensmooth.problems.callables import Callables, Secant
from gensmooth.problems.differences import EPS, bisect, noise, norm, random_direction

ValueAndGradient = tuple[float, Array]
_UNDERFLOW = 1e-280
_DESCENT_RESTARTS = 12
_INTERVALS, _PIECES = 16, 8
_SMOOTH = 1e-7
"""A gradient is smooth where its third differences are under this fraction of its first."""
_HALVINGS = 5
"""At a blow-up the curvature rises over this many halvings of the distance, and does not level."""


def budget(f: Callables, most: int, fewest: int) -> int:
    """Return a budget: `most` up to 1,000 variables, then falling in proportion to `fewest`."""
    return int(np.clip(most * 1000 // len(f.x0), fewest, most))


def _lbfgs(loss: Callable[[Array], ValueAndGradient | None], like: Array, **options: float) -> Any:
    """Run L-BFGS from 0, on a loss that is None where it is not finite."""

    def walled(z: Array) -> ValueAndGradient:
        return loss(z) or (norm(z), np.zeros_like(z))  # At NaN, L-BFGS would give up.

    return minimize(walled, np.zeros_like(like), jac=True, method="L-BFGS-B", options=options)


# The descent.


def descend(f: Callables, x: Array) -> Array:
    """Minimise f from x by L-BFGS, restarted while it gains: a steep wall spoils its memory."""
    iterations = budget(f, 5000, 200)
    for _ in range(_DESCENT_RESTARTS):
        lower, used = _descend_once(f, x, lambda point, _: f(point), iterations)
        iterations -= used
        if not f(lower) < f(x):
            break
        x = lower
        if iterations <= 0:
            return x
    # Near a minimiser f is flat to rounding, but the trapezoid rule still gives its changes.
    at_x = f.grad(x)
    polished, _ = _descend_once(f, x, lambda point, g: (at_x + g) @ (point - x) / 2, 50)
    is_level = f(polished) <= f(x) + f.value_error(x)
    return polished if is_level and norm(f.grad(polished)) < norm(at_x) else x


def _descend_once(
    f: Callables, x: Array, value: Callable[[Array, Array], float], iterations: int
) -> tuple[Array, int]:
    """Minimise value(point, gradient) in units that make the first step and slope 1."""
    steepness = norm(f.grad(x))
    if not steepness > _UNDERFLOW:
        return x, 0
    unit, level = f.scale / 4, value(x, f.grad(x))

    def scaled(z: Array) -> ValueAndGradient | None:
        g = f.grad(point := x + unit * z)
        rise = (value(point, g) - level) / unit / steepness
        return (rise, g / steepness) if np.isfinite(rise) and np.isfinite(g).all() else None

    memory = 30 if len(x) <= 1000 else 5  # L-BFGS stores two vectors for each.
    limits = {"maxiter": iterations, "maxfun": 3 * iterations, "maxls": 60, "maxcor": memory}
    result = _lbfgs(scaled, x, ftol=0, gtol=1e-30, **limits)
    return x + unit * result.x, result.nit


def is_minimiser(f: Callables, end: Array) -> bool:
    """Say whether the gradient turns round just past the end of a descent, and f stops falling."""
    g, way = f.grad(end), end - f.x0
    if not np.isfinite(g).all() or f.grad(end + way / 10) @ way < 0:
        return False
    if norm(g) <= _UNDERFLOW:
        return not _fades_out(f, end)
    step, downhill = 1e-5 * max(norm(way), f.scale) + 16 * EPS * norm(end), -g / norm(g)
    is_small = norm(g) <= 1e-5 * norm(f.grad(f.x0)) or norm(way) <= step
    return bool(is_small and f.grad(end + step * downhill) @ downhill >= 0)


def _fades_out(f: Callables, end: Array) -> bool:
    """Say whether the gradient only underflows on the way to `end`, as that of e⁻ˣ does."""

    def steepness(t: float) -> float:
        return norm(f.grad(f.x0 + t * (end - f.x0)))

    if not norm(f.grad(f.x0)) > _UNDERFLOW or f.grad(2 * end - f.x0) @ (end - f.x0) > 0:
        return False
    return steepness(bisect(lambda t: steepness(t) > _UNDERFLOW, 0.0, 1.0, 20)) < 1e-200


def edge_of_plateau(f: Callables, end: Array) -> Array:
    """Return the first minimiser on the way to `end`, if a descent has overshot onto a plateau."""

    def is_flat(t: float) -> bool:
        point = f.x0 + t * (end - f.x0)
        return not f.grad(point).any() and f(point) <= f(end)

    return f.x0 + bisect(is_flat, 0.999, 0.0, 50) * (end - f.x0) if is_flat(0.999) else end


def stationary_point(f: Callables, end: Array) -> Array:
    """Go on from the end of a descent by the gradient alone, as f is flat to rounding there."""
    g = f.grad(end)
    if not (u := norm(g)) > 0:
        return end
    unit = u * f.width(end) / norm(f.grad(end - f.width(end) / u * g) - g)
    if not 0 < unit < np.inf:
        return end
    limits = {"maxfev": budget(f, 2048, 32), "ftol": f.eps}
    result = root(lambda z: f.grad(end + unit * z) / u, 0 * end, method="df-sane", options=limits)
    return end + unit * result.x if norm(result.fun) < 1 else end


def gradient_flow(f: Callables) -> Iterator[Array]:
    """Yield points near the gradient flow from x₀, which short steps follow and L-BFGS does not."""
    x, g, length, steps, trials = f.x0, f.grad(f.x0), f.scale / 16, 0, budget(f, 2048, 32)
    yield x
    for _ in range(trials):
        if not norm(g) > _UNDERFLOW:
            return
        ahead = x - length / norm(g) * g
        g_ahead = f.grad(ahead)
        if f(ahead) < f(x) and norm(g_ahead - g) <= norm(g) / 2:
            x, g, length, steps = ahead, g_ahead, 1.25 * length, steps + 1
            if steps <= trials // 16 or steps % 8 == 0:  # The flow changes fastest at first.
                yield x
        else:
            length /= 2


# The ascent.


class Ascent:
    """An ascent on ‖∇²f‖/ℓ(‖∇f‖) in balls around a centre."""

    def __init__(self, f: Callables, centre: Array) -> None:
        self.f, self.centre, self._rng = f, centre, np.random.default_rng(0)

    def random_point(self, radius: float) -> Array:
        """Draw a point at this distance from the centre, or nearer if the domain ends first."""
        offset = self._rng.standard_normal(len(self.centre))
        offset *= radius / norm(offset)
        points = (self.centre + offset / 2**k for k in range(30))
        return next(filter(self.f.is_finite, points), self.centre)

    def climb(self, ell: Ell, x: Array, radius: float, small: float) -> tuple[Array, Array | None]:
        """Climb from x, and return the end with its direction v of largest curvature, if any.

        A round moves x for a fixed v, and Lanczos then turns v to the largest curvature again.
        If `small` is not 0, the first rounds follow valleys where ‖∇f‖ is about that small.
        """
        ratio, valley = partial(self._log_ratio, ell), partial(self._tilted, small * radius)
        rounds = [valley, valley, valley, ratio] if small else [ratio, ratio]
        for height in [*rounds, None]:  # The last pass only finds v.
            if not (self.f.is_finite(x) and (directions := self.f.extreme_directions(x))):
                return x, None
            if height:
                x = self._maximise(partial(height, v=directions[-1]), x, radius)
        return x, directions[-1]

    def _maximise(self, height: Callable[..., ValueAndGradient], x: Array, radius: float) -> Array:
        """Maximise from x in the ball. A point outside it stands for the nearest point inside."""
        unit, level = radius / 16, height(x)[0]
        if not math.isfinite(level):
            return x

        def inside(z: Array) -> tuple[Array, float]:
            offset = x - self.centre + unit * z
            shrink = radius / max(norm(offset), radius)
            return shrink * offset, shrink

        def loss(z: Array) -> ValueAndGradient | None:
            offset, shrink = inside(z)
            value, uphill = height(self.centre + offset)
            if not (math.isfinite(value) and np.isfinite(uphill).all()):
                return None
            if shrink < 1:
                uphill = shrink * (uphill - (uphill @ offset) / radius * offset / radius)
            return level - value, -unit * uphill

        # An evaluation takes about four gradients, or one gradient and three products.
        result = _lbfgs(loss, x, maxfun=budget(self.f, 50, 4), maxcor=20 if len(x) <= 1000 else 3)
        return self.centre + inside(result.x)[0]

    def _log_ratio(self, ell: Ell, x: Array, v: Array) -> ValueAndGradient:
        """Return log(|vᵀ∇²f v|/ℓ(‖∇f‖)) and its gradient in x."""
        if not math.isfinite(self.f(x)):
            return math.nan, x
        g = self.f.grad(x)
        (value, uphill), u = self._log_curvature(x, v, g), norm(g)
        if (exponent := np.log(ell(1.001 * u) / ell(u)) / math.log(1.001)) > 0:
            uphill -= exponent / u * self.f.hvp(x, g / u, g)
        return value - np.log(ell(u)), uphill

    def _tilted(self, unit: float, x: Array, v: Array) -> ValueAndGradient:
        """Return log|vᵀ∇²f v| − f/unit and its gradient in x.

        A penalty on ‖∇f‖ squares the condition number of a valley, and this one on f does not.
        """
        g = self.f.grad(x)
        value, uphill = self._log_curvature(x, v, g)
        return value - self.f(x) / unit, uphill - g / unit

    def _log_curvature(self, x: Array, v: Array, g: Array) -> ValueAndGradient:
        """Return log|vᵀ∇²f v| and its gradient in x, by central differences. g is ∇f(x)."""
        # Far out the gradient is large, and so is the rounding in its second difference.
        h = max(self.f.width(x), 1e-6 * norm(x - self.centre))
        if self.f.has_hvp:
            ahead, behind = self.f.hvp(x + h * v, v, g), self.f.hvp(x - h * v, v, g)
            curvature, rise = (ahead + behind) @ v / 2, (ahead - behind) / (2 * h)
        else:
            ahead, behind = self.f.grad(x + h * v) - g, self.f.grad(x - h * v) - g
            curvature, rise = (ahead - behind) @ v / (2 * h), (ahead + behind) / h / h
        return np.log(abs(curvature)), rise / curvature


# The search along lines.


class Line(NamedTuple):
    """The points within `reach` of the centre, along a unit vector."""

    centre: Array
    direction: Array
    reach: float


class Zoom(NamedTuple):
    """What the gradient does along a line, within one distance of a point."""

    distance: float
    curvature: float
    gradient: float
    change: float
    """How far the mean curvatures are from those at twice the distance."""
    error: float
    """A bound on the part of that change which is rounding."""

    @property
    def is_level(self) -> bool:
        """Whether the curvature has all but stopped changing, as it never does at a jump."""
        return self.change + self.error < self.curvature / 10

    def as_secant(self) -> Secant:
        """Return the same measurement in the form that is compared with ℓ."""
        gradient = self.gradient + self.curvature * self.distance
        return Secant(self.curvature - self.error, gradient, np.inf, self.distance)


class BlowUp(NamedTuple):
    """A point towards which the curvature keeps rising, with a measurement far from it and near."""

    point: Array
    far: Zoom
    near: Zoom

    @property
    def is_a_kink(self) -> bool:
        """Whether the gradient's change stays, however short the step."""
        return self.near.change * self.near.distance > self.far.change * self.far.distance / 2


def lines(x0: Array, end: Array, radius: float) -> Iterator[Line]:
    """Yield the lines to search: through the end of the descent, through 0, and through x₀."""
    direction = partial(random_direction, np.random.default_rng(0), len(x0))
    for fraction in (2**-10, 2**-5, 1, 2**-15):
        yield Line(end, direction(), fraction * radius)
    # The kink of a norm is a single point, which no other line meets.
    if norm(end) <= 2 * radius:
        yield Line(np.zeros_like(end), direction(), 2**-10 * radius)
    # In pieces, since a steep wall at one end would draw the search away from the rest.
    way = (x0 - end) / norm(x0 - end) if norm(x0 - end) else direction()
    for centre, v in (end, way), (x0, direction()):
        for place in np.linspace(1, -1, _PIECES):
            yield Line(centre + place * radius * v, v, 1.5 * radius / _PIECES)


def roughest_point(f: Callables, line: Line, radius: float) -> tuple[Array, list[Zoom]]:
    """Close in on the roughest point of the line, and measure ever nearer to it.

    There is no measurement if the gradient is smooth on a large scale there, or is unbounded.
    """
    (x, v, reach), widest = _narrowed(f, line), f.eps**0.2 * radius
    if reach > widest / 2**_HALVINGS or not np.isfinite(f(x)):
        return x, []
    # Rounding takes x this far off the line, where the kink of a norm would look smooth.
    drift = f.eps * line.reach * (len(x) > 1)
    zooms = list(takewhile(lambda zoom: zoom.distance > 32 * drift, _zooms(f, x, v, widest)))
    return x, zooms if all(zoom.gradient <= 2 * zooms[0].gradient for zoom in zooms) else []


def blow_up_at(f: Callables, x: Array, zooms: list[Zoom]) -> BlowUp | None:
    """Describe the curvature's rise towards x, if it goes on for as long as floats can tell."""
    clear = list(takewhile(lambda zoom: zoom.error < zoom.change < np.inf, zooms))
    if len(last := clear[-1 - _HALVINGS :]) <= _HALVINGS:
        return None
    # A curvature with a limit changes less at each halving. A logarithm changes by the same.
    rises = all(b.curvature > a.curvature and b.change > 0.8 * a.change for a, b in pairwise(last))
    if not (rises and last[-1].change > 0.98 * last[0].change):
        return None
    # A corner, as of Huber's function, passes for an error at one distance, and the limit follows.
    if any(zoom.change + zoom.error < last[-1].change / 2 for zoom in zooms[len(clear) :]):
        return None
    blow_up = BlowUp(x, min(clear, key=lambda zoom: zoom.curvature), last[-1])
    is_rounding = blow_up.is_a_kink and last[-1].change * last[-1].distance < f.gradient_error()
    return None if is_rounding else blow_up


def _resolution(f: Callables, x: Array) -> float:
    """Return the shortest distance that the gradient's precision resolves at x."""
    return f.eps * max(norm(x), f.eps * f.scale)


def _narrowed(f: Callables, line: Line) -> Line:
    """Narrow the line to the largest third difference of the gradient, until it is smooth."""
    x, v, reach = line
    while reach > _resolution(f, x):
        spacing, recent, roughest = 2 * reach / _INTERVALS, list[Array](), (0.0, 0.0)
        # The grid is off centre, since a gradient may be 0/0 at the very point.
        for place in spacing * (np.arange(_INTERVALS + 1) - _INTERVALS / 2 + 0.1234):
            recent = [*recent[-3:], f.grad(x + place * v)]
            if len(recent) == 4:
                first = recent[2] - recent[1]
                third = norm(recent[3] - recent[0] - 3 * first)
                if _SMOOTH * norm(first) + 16 * f.eps * norm(recent[1]) < third < np.inf:
                    roughest = max(roughest, (third, place - 1.5 * spacing))
        if not roughest[0]:
            break
        x, reach = x + roughest[1] * v, 2 * spacing
    return Line(x, v, reach)


def _zooms(f: Callables, x: Array, v: Array, h: float) -> Iterator[Zoom]:
    """Halve the distance h from x, until the curvature is constant or floats run out."""
    before = _mean_curvatures(f, x, 2 * h * v)
    underflow = float(np.finfo(float if f.eps == EPS else np.float32).tiny)
    while h > 32 * _resolution(f, x):
        now, sides = _mean_curvatures(f, x, h * v), (x - h * v, x + h * v)
        curvature, gradient = max(map(norm, now)), max(norm(f.grad(side)) for side in sides)
        change = norm([norm(a - b) for a, b in zip(now, before, strict=True)])
        error = min(noise(f.grad, side, h / 64 * v, f.eps) for side in sides) + underflow
        error = 8 * (error + 4 * curvature * _resolution(f, x)) / h
        yield (zoom := Zoom(h, curvature, gradient, change, error))
        if change <= error and (zoom.is_level or not curvature):
            return
        before, h = now, h / 2


def _mean_curvatures(f: Callables, x: Array, step: Array) -> list[Array]:
    """Return ∇²f·v on average over the first quarter, the middle half and the last of x ± step."""
    pairs = pairwise((place, f.grad(x + place * step)) for place in (-1, -0.5, 0.5, 1))
    return [(after - before) / ((b - a) * norm(step)) for (a, before), (b, after) in pairs]
