"""Read the records of a run."""

from collections.abc import Iterable
from pathlib import Path

from gensmooth.core.records import Record
from gensmooth.study.settings import EXPERIMENTS

read_record = Record.read


def lacks(record: Record) -> bool:
    """Tell whether a record is an earlier release's, and lacks a value that today's have."""
    return "lacks" in record.result


def read_run(outdir: Path, others: Iterable[str]) -> dict[str, Record]:
    """Read every experiment, and then the records with these names, such as problems/STEM."""
    return {name: Record.read(outdir, name) for name in [*EXPERIMENTS, *others]}
