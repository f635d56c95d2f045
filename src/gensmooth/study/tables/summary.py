"""The original's Table 1, with our measurements beside it."""

from collections.abc import Mapping
from dataclasses import replace

from gensmooth.core.records import Record
from gensmooth.render.labels import verdict_on
from gensmooth.render.table import Cell, Math, Table, exact, joined, number, stacked

_ANY = "No requirement"
_SUB_QUADRATIC = Math("Sub-quadratic ℓ", r"Sub-quadratic $\ell$")
_QUADRATIC = Math("Quadratic ℓ", r"Quadratic $\ell$")

# What the original states. A star marks an optimal rate.
ROWS: dict[str, tuple[Cell, ...]] = {
    "strongly_convex_gd": (
        "GD", "Strongly convex", _ANY, Math("O(log(1/ε))", r"$\mathcal{O}(\log(1/\varepsilon))$"),
    ),
    "convex_gd": ("GD", "Convex", _ANY, Math("O(1/ε)", r"$\mathcal{O}(1/\varepsilon)$")),
    "nonconvex_gd": (
        "GD", "Non-convex", _SUB_QUADRATIC, Math("O(1/ε²)*", r"$\mathcal{O}(1/\varepsilon^2)^*$"),
    ),
    "lower_bound": (
        "GD", "Non-convex", _QUADRATIC,
        Math("Ω(exp. in cond #)", r"$\Omega$(exp.\ in cond~\#)"),
    ),
    "nag": (
        "NAG", "Convex", _SUB_QUADRATIC, Math("O(1/√ε)*", r"$\mathcal{O}(1/\sqrt{\varepsilon})^*$"),
    ),
    "sgd": (
        "SGD", "Non-convex", _SUB_QUADRATIC, Math("O(1/ε⁴)*", r"$\mathcal{O}(1/\varepsilon^4)^*$"),
    ),
}  # fmt: skip
# What a rate is a rate in, if not in 1/ε.
_IN_ACCURACY = Math("1/ε", r"$1/\varepsilon$")
_RATE_IN = {
    "strongly_convex_gd": Math("1/(ημ)", r"$1/(\eta\mu)$"),
    "lower_bound": Math("exp(L₂F₀)", "$e^{L_2F_0}$"),
}
_PREDICTED = 5
"""The place of that column."""


def table(records: Mapping[str, Record]) -> Table:
    attacked = records["worst_case"].result["theorems"] if "worst_case" in records else {}
    header: list[Cell] = [
        "Method",
        "Convexity",
        Math("ℓ-smoothness", r"$\ell$-smoothness"),
        stacked("Gradient", "complexity"),
        "Thm",
        stacked("Predicted", "rate"),
        stacked("Measured", "rate"),
        stacked("Worst", "ratio"),
        *(["Share"] if attacked else []),
        "Verdict",
    ]
    results = {name: records[name].result for name in ROWS if name in records}
    rows = [
        [
            *ROWS[name],
            r["theorem"],
            joined(_predicted(name, records[name]), " in ", _RATE_IN.get(name, _IN_ACCURACY)),
            number(r["rate"]["measured"]),
            _ratio(r["worst_ratio"]),
            *([number(attacked[name]["share"] if name in attacked else None)] if attacked else []),
            verdict_on(name, r["verdict"]),
        ]
        for name, r in results.items()
    ]
    notes = [_RATES, *(scope(records[name]) for name, scope in _SCOPES.items() if name in records)]
    inches = {1: 0.52, 2: 0.72, 3: 0.66, _PREDICTED: 0.54, len(header) - 1: 0.62}
    return Table("l" * len(header), header, rows, notes, inches)


def brief(records: Mapping[str, Record]) -> Table:
    """For a terminal, where the note alone says what each rate is a rate in."""
    whole = table(records)
    header, rows = list(whole.header), [list(row) for row in whole.rows]
    header[3:8] = ["Complexity", "Thm", "Predicted", "Measured", "Ratio"]
    for name, row in zip((name for name in ROWS if name in records), rows, strict=True):
        row[_PREDICTED] = _predicted(name, records[name])
    return replace(whole, header=header, rows=rows)


def _predicted(name: str, record: Record) -> Cell:
    rate = exact(record.result["rate"]["theory"])
    return joined(Math("≥ ", r"$\ge$\,"), rate) if name == "lower_bound" else rate


def _ratio(value: float | None) -> Cell:
    """A power of ten would widen the column."""
    return f"{value:.4f}" if value and 1e-3 <= value < 1e-2 else number(value)


_RATES = joined(
    "A rate is the power by which the steps grow with ", _IN_ACCURACY, ". For Theorem 4.3 it is "
    "that of the steps per digit, with ", _RATE_IN["strongly_convex_gd"], ", and for Theorem 5.4 "
    "that of the steps with ", _RATE_IN["lower_bound"], ". The worst ratio is the nearest that our "
    "instances come to the bound: above 1 it is broken.",
)  # fmt: skip


def _lower_bound_scope(record: Record) -> Cell:
    settings, growth = record.result["settings"], record.tables["growth"]
    G0, ratio, gap = Math("G₀", "$G_0$"), Math("L₀/L₂", "$L_0/L_2$"), Math("L₂F₀", "$L_2F_0$")
    parts: list[Cell] = [
        *("Theorem 5.4 is false as printed if ", G0, " ≤ 1, and for a locally Lipschitz gradient "),
        *("also if ", ratio, " is tiny. We prove it for ", G0, " > 1 and ", ratio, " ≥ 1, "),
        *("and run it at ", G0, " = ", exact(settings["G0"]), " and ", ratio, " = "),
        *(exact(settings["L0"] / settings["L2"]), " only."),
    ]
    # From the table, since older records lack `floor_under_one_step_up_to`.
    if len(trivial := growth["K"][growth["bound"] < 1]):
        parts += [" Its floor is under one step up to ", gap, " = ", exact(trivial.max()), "."]
    return joined(*parts)


def _sgd_scope(record: Record) -> Cell:
    sigma = exact(record.result["settings"]["rate_sigma"])
    return joined(
        "SGD's rate is measured outside Theorem 5.3, at the best constant step, with σ = ",
        sigma,
        ".",
    )


def _share_scope(record: Record) -> Cell:
    rho = record.result["theorems"]["convex_gd"]["rho"]
    ell = Math(f"ℓ(u) = 1 + u^{rho:g}", rf"$\ell(u) = 1 + u^{{{rho:g}}}$")
    return joined(
        "The share is that ratio for the worst function of one variable that a search found, ",
        "within limits on the start, for ",
        Math("ℓ(u) = 1 + u", r"$\ell(u) = 1 + u$") if rho == 1 else ell,
        ".",
    )


_SCOPES = {"worst_case": _share_scope, "lower_bound": _lower_bound_scope, "sgd": _sgd_scope}
