"""A data file as a table. Its name gives the format, and a library reads each one."""

import csv
from importlib import import_module
from io import BytesIO, TextIOWrapper
from pathlib import Path

import numpy as np
import pandas as pd
from bs4 import UnicodeDammit
from pandas.io.common import get_handle
from scipy.sparse import load_npz

from gensmooth.core.errors import InputError
from gensmooth.problems.data.columns import as_table
from gensmooth.problems.data.csv_file import read_csv

LARGEST_FILE, _ENCODINGS = 1_500_000_000, ["utf-8", "cp1252"]
_TABLES = {".csv", ".tsv", ".xlsx", ".npy", ".npz"}


def read_table(path: Path, target: str | None) -> pd.DataFrame:
    """The table in a file, which may be compressed. With no target, its format is LIBSVM's."""
    kinds = {suffix.lower() for suffix in path.suffixes[-2:]}
    if (libsvm := target is None) and kinds & _TABLES:
        raise InputError(f"{path} needs a target, which is the column to predict")
    try:
        with get_handle(path.absolute(), "rb", compression="infer", is_text=False) as file:
            if not 3 < len(content := file.handle.read(LARGEST_FILE + 1)) <= LARGEST_FILE:
                raise InputError(f"it is {'over the limit, 1.5 GB' if content[3:] else 'empty'}")
        if kinds & {".npy", ".npz"}:
            return as_table((np.load if ".npy" in kinds else load_npz)(BytesIO(content)), 1)
        if path.suffix.lower() == ".xlsx":
            book = pd.read_excel(BytesIO(content), None, header=None, na_filter=False)
            sheet = max(book.values(), key=lambda sheet: target in sheet.head(300).to_numpy())
            content = sheet.replace("[\r\n]", " ", regex=True).to_csv(header=False, index=False)
        content = str(UnicodeDammit(content, user_encodings=_ENCODINGS).unicode_markup).encode()
        if libsvm:
            X, y = import_module("sklearn.datasets").load_svmlight_file(BytesIO(content))
            return as_table(X, 1).assign(y=y)
        return read_csv(TextIOWrapper(BytesIO(content), "utf-8"), str(target))
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = "look for a stray quote" if type(error) is csv.Error else [error, *error.args][-1]
        how = " as LIBSVM (a table needs a target)" if libsvm else " (LIBSVM takes no target)"
        raise InputError(f"cannot read {path}{how * (not kinds & _TABLES)}: {cause}") from None
