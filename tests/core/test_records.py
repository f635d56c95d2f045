import json
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gensmooth.core.errors import InputError
from gensmooth.core.files import write_text
from gensmooth.core.records import Record
from gensmooth.core.verdicts import expect
from gensmooth.study.experiments.nag import NagSettings


@pytest.fixture
def folder(tmp_path):
    table = pd.DataFrame({"eps": [10**-2.5, 0.1 + 0.2], "steps": [1, 2]})
    record = Record.of(
        NagSettings(), [expect(True, "")], {"complexity": table}, ratio=np.float64("nan")
    )
    record.write(tmp_path, "nag")
    return tmp_path / "results/nag"


def test_a_record_is_strict_json_at_full_precision(folder):
    result = json.loads((folder / "result.json").read_text(), parse_constant=pytest.fail)
    assert (result["format"], result["verdict"], result["ratio"]) == (2, "holds", None)
    _, *rows = (folder / "complexity.csv").read_text().split()
    assert [float(row.split(",")[0]) for row in rows] == [10**-2.5, 0.1 + 0.2]


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("result.json", '{"format": 1'),
        ("result.json", '{"format": 99}'),
        ("complexity.csv", ""),
        ("complexity.csv", "eps,steps\n0.1,1\n"),
        ("complexity.csv", "eps,steps\n0.1,1\n0.01,2"),
        ("complexity.csv", "eps;steps\n0.1;1\n0.01;2\n"),
        ("complexity.csv", "eps,count\n0.1,1\n0.01,2\n"),
        ("result.json", "[]"),
        ("result.json", '{"format": 1}'),
    ],
)
def test_a_damaged_file_is_named(folder, tmp_path, file, content):
    (folder / file).write_text(content)
    with pytest.raises(InputError, match=file):
        Record.read(tmp_path, "nag")


def test_an_older_record_lists_no_columns_and_opens(folder, tmp_path):
    result = json.loads((folder / "result.json").read_text())
    del result["columns"]
    result["format"] = 1
    (folder / "result.json").write_text(json.dumps(result))
    assert list(Record.read(tmp_path, "nag").tables["complexity"]["steps"]) == [1, 2]
    (folder / "complexity.csv").write_text("eps;steps\n0,1;1\n0,3;2\n")
    with pytest.raises(InputError, match=r"cannot read .*complexity.csv.*by commas"):
        Record.read(tmp_path, "nag")


def test_a_file_is_on_the_disk_before_its_name_and_then_so_are_its_folders(tmp_path, monkeypatch):
    file, synced = tmp_path / "new/a.txt", []

    def fsync(descriptor):
        synced.append((os.fstat(descriptor).st_ino, file.exists()))
        assert os.fstat(descriptor).st_size or file.exists()

    monkeypatch.setattr(os, "fsync", fsync)
    write_text(file, "whole")
    paths = [(file, False), (file.parent, True), (tmp_path, True)]
    assert synced == [(path.stat().st_ino, named) for path, named in paths]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_disk_names_the_file_and_keeps_the_old_one(folder, tmp_path):
    before = (folder / "complexity.csv").read_bytes()
    (folder / "complexity.csv.gensmooth.partial").symlink_to("/dev/full")
    with pytest.raises(OSError, match=r"No space left.*nag/complexity.csv"):
        Record.read(tmp_path, "nag").write(tmp_path, "nag")
    assert (folder / "complexity.csv").read_bytes() == before
