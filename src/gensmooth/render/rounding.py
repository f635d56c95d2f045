"""What is drawn or printed comes from rounded values, which are the same on every processor."""

from dataclasses import replace
from typing import Any

from gensmooth.core.records import Record

DRAWN_DIGITS = 4
"""Finer than a pixel, on an axis that starts at 0 or is logarithmic."""


def without_noise(value: float) -> float:
    """So that a tie such as 0.125 is rounded one way, whichever side of it the last digit fell."""
    return float(f"{value:.10g}")


def for_drawing(record: Record) -> Record:
    """Counts are integers, and stay as they are."""
    tables = {
        stem: table.assign(**table.select_dtypes(float).map(_rounded))
        for stem, table in record.tables.items()
    }
    return replace(record, tables=tables)


def _rounded(value: Any) -> float:
    return float(f"{without_noise(value):.{DRAWN_DIGITS}g}")
