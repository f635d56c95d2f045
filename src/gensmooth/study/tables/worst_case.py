"""How near the worst function comes to each bound, and how far each step can grow."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.render.table import ETA, RHO, Cell, Math, Table, exact, joined, number, stacked

CLAIMS = ["gradient", "potential", "bound"]


def table(records: Mapping[str, Record]) -> Table:
    result = records["worst_case"].result
    classical = {name: max(shares.values()) for name, shares in (result["classical"] or {}).items()}
    header: list[Cell] = [
        "Theorem",
        RHO,
        "Share",
        Math("at T", "at $T$"),
        stacked("Classical", "share"),
        stacked("Largest", joined("at any ", RHO)),
        "Control",
        stacked("Theorem's", ETA),
        *(stacked(claim.capitalize(), "breaks at") for claim in CLAIMS),
    ]
    rows: list[list[Cell]] = [
        [
            found["theorem"],
            exact(found["rho"]),
            number(found["share"]),
            exact(found["T"]),
            number(classical.get(name)),
            number(found["largest_share"]),
            "caught" if found["control"]["caught"] else "missed",
            number(found["eta"]),
            *(number(found["breaks_at"][claim]) for claim in CLAIMS),
        ]
        for name, found in result["theorems"].items()
    ]
    return Table("lrrrrrlrrrr", header, rows, padding=3)
