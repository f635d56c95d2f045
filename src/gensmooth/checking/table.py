"""The theorems on one function, as a table."""

from gensmooth.checking.caveats import caveats
from gensmooth.core.records import Record
from gensmooth.render.table import ETA, Cell, Math, Table, exact, number


def theorems_table(record: Record) -> Table:
    header: list[Cell] = [
        "Theorem", "Method", Math("G", "$G$"), Math("L", "$L$"), ETA,
        "Promised", "Observed", "Verdict",
    ]  # fmt: skip
    rows = [
        [
            found["theorem"],
            record.labels[name]["title"],
            *(number((found["constants"] or {}).get(key)) for key in ("G", "L", "eta")),
            *(
                number(None) if found[key] is None else exact(found[key])
                for key in ("steps_promised", "steps_observed")
            ),
            found["verdict"],
        ]
        for name, found in record.result["theorems"].items()
    ]
    return Table("llrrrrrl", header, rows, caveats(record.result))
