"""Each theorem on each real problem."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.labels import readable
from gensmooth.render.table import EPS, ETA, Cell, Math, Table, exact, joined, number, steps

NUMBERS = {"convex_gd": "4.2", "nag": "4.4", "nonconvex_gd": "5.2", "sgd": "5.3"}
BASELINES: dict[str, Cell] = {
    "classical_step": Math("GD at 1/ℓ(0)", r"GD at $1/\ell(0)$"),
    "nag_at_gd_step": "NAG at GD's step",
    "nag_at_relaxed_step": Math("NAG at 1/(2L)", "NAG at $1/(2L)$"),
}
_LEAST = Math("f* = ", "$f^*$ = ")
UNFINISHED = {"budget": "unfinished", "rounding level": "unfinished", "not finite": "fails"}


def table(records: Mapping[str, Record]) -> Table:
    rows: list[list[Cell]] = []
    for name, instance in records["real_data"].result["instances"].items():
        rows.append([joined(f"The {readable(name)}, with ", _LEAST, number(instance["f_star"]))])
        for key, theorem in NUMBERS.items():
            run = instance["theorems"][key]
            cells: list[Cell] = [""] * 4
            if "constants" in run:
                observed: Cell = steps(run.get("steps_observed"))
                if run.get("steps_observed") is None:
                    observed = joined("> ", steps(run["steps"])) if "steps" in run else "not run"
                cells = [
                    exact(run["eps"]),
                    number(run["constants"]["eta"]),
                    steps(run["steps_promised"]),
                    observed,
                ]
            rows.append([theorem, *cells, run["verdict"]])
        for key, label_text in BASELINES.items():
            if run := instance[key]:
                observed = (
                    steps(run["steps"]) if run["steps"] is not None else UNFINISHED[run["stop"]]
                )
                eps = exact(records["real_data"].result["settings"]["eps"])
                rows.append([label_text, eps, number(run["eta"]), "", observed, "no guarantee"])
    header: list[Cell] = [
        "Theorem or step",
        EPS,
        ETA,
        "Promised",
        "Observed",
        "Verdict",
    ]
    return Table("lrrrrl", header, rows, padding=6)
