"""A theorem of your own, to copy and change. docs/own_method.md explains every part.

gensmooth check "cosh(x) - 1" --x0 x=9 --theorem docs/my_theorem.py
"""

from gensmooth import Method, at_most, distance_sq_scale, gap_scale

TITLE = "GD at a local step"
STATEMENT = r"""With $\eta_t = 1/(2\ell(2\|\nabla f(x_t)\|))$,
$f(x_T) - f^* \le \ell(2\|\nabla f(x_0)\|) R^2/T$."""
HYPOTHESES = ["convex", "minimiser"]  # Every f is also ℓ-smooth and bounded below.
MEASURE = "gap"  # What `bound` is a bound on.


def constants(problem):
    """Worked out before the run. The other parts read them as c.L and so on."""
    return {"L": problem.ell(2 * problem.g0)}


def update(s, f):
    """One step. s.g is the gradient at s.x, and s.u is its norm. It returns the step size."""
    eta = 1 / (2 * f.ell(2 * s.u))
    s.x -= eta * s.g
    s.total += eta
    return eta


def method(problem, c):
    """The rule keeps one number, the sum of its steps, which the potential below reads."""
    return Method(update, {"total": 0.0}, recorded=["total"])


def bound(problem, c, T):
    """T is an array of step counts. The bound is checked at every one."""
    return c.L * problem.R**2 / T


def claims(problem, c, b):
    """Further claims. `b` holds a stretch of the run, with one entry for each iterate."""
    potential = b.total * b.gap + b.distance**2 / 2
    # The size of the terms that cancel in it, so that rounding is not taken for a rise.
    scale = b.total * gap_scale(problem, b) + distance_sq_scale(problem, b)
    return [at_most("potential", potential[1:], potential[:-1], scale[1:])]
