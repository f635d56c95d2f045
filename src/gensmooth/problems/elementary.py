"""Elementary functions without branches or library calls, so that loops over them vectorise."""

import math

import numpy as np

from gensmooth.engine.jit import inlined

# ln 2 in two parts, the first short enough that its product with an exponent is exact.
_LN2_HIGH = float.fromhex("0x1.62e42fee00000p-1")
_LN2_LOW = float.fromhex("0x1.a39ef35793c76p-33")
# Adding this rounds a float to an integer, and leaves that integer in its low bits.
_ROUNDER = 1.5 * 2.0**52
_TAYLOR = tuple(1 / math.factorial(n) for n in range(14))


@inlined
def _nearest_integer(x: float) -> float:
    return (x + _ROUNDER) - _ROUNDER


@inlined
def _two_to(k: float) -> float:
    """Return 2^k for an integer k from −1022 to 1023."""
    bits = np.float64(k + (_ROUNDER + 1023)).view(np.int64) << 52
    return float(np.int64(bits).view(np.float64))


@inlined
def _reduce(x: float) -> tuple[float, float]:
    """Return k and q such that exp(x) = 2^k (1 + q)."""
    k = _nearest_integer(x * (1 / math.log(2)))
    r = (x - k * _LN2_HIGH) - k * _LN2_LOW
    c, r2 = _TAYLOR, r * r
    r4 = r2 * r2
    low = (c[2] + c[3] * r) + (c[4] + c[5] * r) * r2
    middle = (c[6] + c[7] * r) + (c[8] + c[9] * r) * r2
    high = (c[10] + c[11] * r) + (c[12] + c[13] * r) * r2
    return k, r + r2 * (low + r4 * (middle + r4 * high))


@inlined
def exp(x: float) -> float:
    """Return eˣ."""
    # Written as comparisons, which let a NaN through.
    k, q = _reduce(710.0 if x > 710.0 else -746.0 if x < -746.0 else x)
    half = _nearest_integer(k / 2)
    return (1 + q) * _two_to(half) * _two_to(k - half)


@inlined
def log1p_up_to_1(x: float) -> float:
    """Return log(1 + x) for 0 ≤ x ≤ 1. It is 2s(1 + q/3 + q²/5 + …), with q = s² = (x/(2 + x))²."""
    s = x / (2 + x)
    q = s * s
    q4 = (q * q) * (q * q)
    high = _four_terms(q, 19) + q4 * _four_terms(q, 27)
    tail = q * (_four_terms(q, 3) + q4 * (_four_terms(q, 11) + q4 * high))
    # The first term, 2s, is x − sx, which keeps the rounding of s out of the leading digits.
    return x - s * (x - 2 * tail)


@inlined
def _four_terms(q: float, n: float) -> float:
    """Return 1/n + q/(n + 2) + q²/(n + 4) + q³/(n + 6)."""
    return (1 / n + 1 / (n + 2) * q) + (1 / (n + 4) + 1 / (n + 6) * q) * (q * q)


@inlined
def _half_expm1(x: float) -> float:
    """Return (e^|x| − 1)/2, which overflows where sinh and cosh do."""
    k, q = _reduce(710.6 if abs(x) > 710.6 else abs(x))
    scale = _two_to(k - 2)
    return 2 * (scale * q + (scale - 0.25))


@inlined
def _rest(h: float) -> float:
    """Return (1 − e^−|x|)/2, given h = (e^|x| − 1)/2."""
    h = 1e300 if h > 1e300 else h
    return h / (2 * h + 1)


@inlined
def sinh(x: float) -> float:
    """Return sinh x."""
    h = _half_expm1(x)
    return math.copysign(h + _rest(h), x)


@inlined
def cosh(x: float) -> float:
    """Return cosh x."""
    h = _half_expm1(x)
    return 1 + (h - _rest(h))
