"""The instances on which the rates are measured, as problems/catalogue.py defines them."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.table import Cell, Math, Table

_LINEAR = Math("1 + u", "$1 + u$")
_WELL = Math("125 + 1.5·25^(5/3)·∛u", r"$125 + 1.5 \cdot 25^{5/3}u^{1/3}$")

# The function, the start and ℓ.
ROWS: dict[str, tuple[Cell, Cell, Cell]] = {
    "cubic_ladder": (
        Math(
            "Σ 4⁻ⁱ(xᵢ²/2 + |xᵢ|³/3), i = 0…11", r"$\sum_{i=0}^{11} 4^{-i}(x_i^2/2 + |x_i|^3/3)$"
        ),
        "all 3",
        Math("1 + 2√u", r"$1 + 2\sqrt{u}$"),
    ),
    "cosh_ladder": (
        Math("Σ 4⁻ⁱ(cosh xᵢ − 1), i = 0…11", r"$\sum_{i=0}^{11} 4^{-i}(\cosh x_i - 1)$"),
        "all 3",
        _LINEAR,
    ),
    "ramp": (
        Math(
            "Huberₛ(x) + (cosh(30 max{|x| − 1, 0}) − 1)/900",
            r"$\mathrm{Huber}_s(x) + (\cosh(30\max\{|x| - 1, 0\}) - 1)/900$",
        ),
        "1.1",
        Math("1 + 30u", "$1 + 30u$"),
    ),
    "quartic": (
        Math("μx²/2 + x⁴/4", r"$\mu x^2/2 + x^4/4$"),
        "2",
        Math("μ + 3u^(2/3)", r"$\mu + 3u^{2/3}$"),
    ),
    "log_tail": (
        Math(
            "e⁻ˣ/2 + log((10⁸ + x²)/(1 + x²))/2", r"$e^{-x}/2 + \log((10^8 + x^2)/(1 + x^2))/2$"
        ),
        Math("−4", "$-4$"),
        _LINEAR,
    ),
    "log_tail_valley": (
        Math("the log tail of x₁, plus x₂²/2", "the log tail of $x_1$, plus $x_2^2/2$"),
        Math("(−4, 0)", "$(-4, 0)$"),
        _LINEAR,
    ),
    "double_well": (
        Math(
            "|25x|^(5/2)/2.5 − (25x)²/10 + 0.2⁵/10", "$|25x|^{5/2}/2.5 - (25x)^2/10 + 0.2^5/10$"
        ),
        "0.04",
        _WELL,
    ),
    "hilltop": ("the double well, from beside its maximum", Math("10⁻⁶", "$10^{-6}$"), _WELL),
}  # fmt: skip


def table(_: Mapping[str, Record]) -> Table:
    header: list[Cell] = ["Instance", Math("f", "$f$"), "Start", Math("ℓ(u)", r"$\ell(u)$")]
    rows = [[readable(name), *cells] for name, cells in ROWS.items()]
    return Table("llll", header, rows, inches={1: 2.6}, padding=6)
