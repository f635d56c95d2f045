"""Read the records of a run, and bring those of an earlier release to today's form."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from gensmooth.core.records import Record
from gensmooth.core.verdicts import Verdict
from gensmooth.study.settings import EXPERIMENTS

_SEARCHES = {"lemmas": "statements", "worst_case": "theorems", "followups": "theorems"}
"""The experiments that search for a counterexample, with the field that lists their statements."""
_ADDED = {
    "curvature": ["mini_batches"],
    "adaptivity": ["factors_by_instance"],
    "worst_case": ["classical"],
}
"""Fields that an earlier release did not measure."""


def read_record(outdir: Path, name: str) -> Record:
    """Read results/NAME. What its release did not measure is None, and is listed in `lacks`."""
    record = Record.read(outdir, name)
    result, tables = record.result, dict(record.tables)
    if name in _SEARCHES:
        for part in (result, *result[_SEARCHES[name]].values()):
            if part.get("verdict") == Verdict.HOLDS:
                part["verdict"] = Verdict.UNBROKEN.value
    if lacks := [field for field in _ADDED.get(name, []) if field not in result]:
        result.update(dict.fromkeys(lacks), lacks=lacks)
        if name == "curvature":
            tables["paths"] = tables["paths"].assign(batch="all")
        if name == "worst_case":
            tables["shares"] = tables["shares"].assign(gap_closed=float("nan"))
    return replace(record, tables=tables)


def lacks(record: Record) -> bool:
    """Whether a record is an earlier release's, and lacks a value that today's have."""
    return "lacks" in record.result


def read_run(outdir: Path, others: Iterable[str]) -> dict[str, Record]:
    """Read every experiment, and then the records with these names, such as problems/STEM."""
    return {name: read_record(outdir, name) for name in [*EXPERIMENTS, *others]}
