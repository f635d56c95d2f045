"""The records of one run of the workflow."""

from collections.abc import Iterable
from pathlib import Path

from gensmooth.core.records import Record, read_records
from gensmooth.study.settings import EXPERIMENTS


def read_run(outdir: Path, others: Iterable[str]) -> dict[str, Record]:
    """Every experiment, and then the records with these names, such as problems/STEM."""
    return read_records(outdir, [*EXPERIMENTS, *others])
