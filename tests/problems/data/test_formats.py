"""Each format of a file gives the fit that statsmodels finds for the same numbers."""

import bz2
import gzip
import json
import lzma
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import sparse

from gensmooth import InputError, check
from gensmooth.cli import main

X = np.array([[0.5, 1], [1, 0], [0, -1], [-1, 0.5], [2, 0], [0, -0.5], [0, 0], [1.5, 2]])
Y = np.array([1, 0, 1, 0, 1, 0, 1, 0])
EXPECTED = pytest.approx(list(sm.Logit(Y, sm.add_constant(X)).fit(disp=0, tol=1e-12).params))


def fit(data, **keys):
    return check(data=data, loss="logistic", max_steps=9, **keys).coefficients


def libsvm(labels=("-1", "+1"), first=1, end="\n"):
    cells = (" ".join(f"{j}:{x:g}" for j, x in enumerate(row, first) if x) for row in X)
    return "".join(f"{labels[y]} {row}{end}" for y, row in zip(Y, cells, strict=True)).encode()


LIBSVM = {
    "signs.svm": libsvm(),
    "one_and_two.libsvm": libsvm("12"),
    "no_extension": libsvm("01"),
    "from_zero.txt": libsvm(first=0),
    "comments.t": b"# made by hand\n\n" + libsvm(end=" # a row\n"),
    "windows.txt": b"\xef\xbb\xbf" + libsvm(end="\r\n"),
    "a.gz": gzip.compress(libsvm()),
    "a.t.bz2": bz2.compress(libsvm()),
    "a.xz": lzma.compress(libsvm()),
}


@pytest.mark.parametrize("name", LIBSVM)
def test_libsvm_needs_no_target(tmp_path, name):
    (tmp_path / name).write_bytes(LIBSVM[name])
    assert list(fit(tmp_path / name).values()) == EXPECTED


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-32"])
def test_encodings(tmp_path, encoding):
    table = pd.DataFrame(X, columns=["É", "“coût” €"]).assign(größe=Y)
    table.to_csv(tmp_path / "t.txt", sep="\t", index=False, encoding=encoding)
    found = fit(tmp_path / "t.txt", target="größe")
    assert (list(found)[1:], list(found.values())) == (["É", "“coût” €"], EXPECTED)


def test_a_workbook(tmp_path):
    table, file = pd.DataFrame(X, columns=["a, b", "c\nd"]).assign(y=Y), tmp_path / "t.xlsx"
    with pd.ExcelWriter(file) as book:
        pd.DataFrame({"About": ["Eight rows"]}).to_excel(book, sheet_name="Notes")
        table.to_excel(book, startrow=2, startcol=1)
    assert list(fit(file, target="y").values()) == EXPECTED
    table.assign(z=[1, 2, 3, None, 5, 6, 7, 8]).to_excel(file, startrow=2, index=False)
    with pytest.raises(InputError, match="the first in line 7"):
        fit(file, target="y")
    table.assign(day=pd.date_range("2020-03-01", periods=8)).to_excel(file, index=False)
    with pytest.raises(InputError, match="'day' holds dates"):
        fit(file, target="y")


def test_arrays_dense_and_sparse(tmp_path):
    np.save(tmp_path / "t.npy", np.c_[X, Y])
    sparse.save_npz(tmp_path / "t.npz", sparse.csr_array(np.c_[Y, X]))
    pd.DataFrame(X).add_prefix("a").assign(y=Y).to_csv(tmp_path / "t.csv.gz", index=False)
    for data, target in [
        (tmp_path / "t.npy", 3),
        (tmp_path / "t.npz", 1),
        (tmp_path / "t.csv.gz", "y"),
        (sparse.csr_matrix(X), Y),
        (sparse.coo_array(X), Y),
    ]:
        assert list(fit(data, target=target).values()) == EXPECTED


def test_a_sparse_matrix_that_would_not_fit_in_memory():
    with pytest.raises(InputError, match="cells, which is the limit"):
        fit(sparse.coo_array((10**6, 10**6)), target=np.zeros(10**6))


def test_an_array_of_objects_is_not_unpickled(tmp_path):
    np.save(tmp_path / "t.npy", np.array([[{}, 1], [{}, 0]]))
    with pytest.raises(InputError, match="Object arrays cannot be loaded"):
        fit(tmp_path / "t.npy", target=2)


@pytest.mark.parametrize(
    ("name", "content", "target", "message"),
    [
        ("t.txt", b"x y\n1 0\n2 1\n", None, "as LIBSVM (a table needs a target)"),
        ("t", libsvm(), "y", "LIBSVM takes no target"),
        ("t.svm", b"1 2:1 1:1\n0 1:1\n", None, "should be sorted"),
        ("t.svm", b"1 1:1\n0 1:nan\n", None, "the first in row 2"),
        ("t.svm", b"1 1:1\n0 99999999999:1\n", None, "cannot read"),
        ("t.gz", gzip.compress(libsvm(), mtime=0)[:30], None, "cannot read"),
        ("t.xlsx", b"x,y\n1,0\n", "y", "cannot read"),
        ("t.npy", b"x,y\n1,0\n", 2, "cannot read"),
    ],
)
def test_a_file_that_is_not_what_it_seems(tmp_path, name, content, target, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=re.escape(message)):
        fit(tmp_path / name, target=target)


def test_as_is_in_a_problem_file_and_on_the_command_line(tmp_path, capsys):
    (tmp_path / "t.svm").write_bytes(libsvm())
    (tmp_path / "p.yaml").write_text("{data: t.svm, loss: logistic, as_is: true, max_steps: 9}")
    stored = ["check", "--json", "--file", str(tmp_path / "p.yaml")]
    typed = ["check", "--json", "--data", str(tmp_path / "t.svm"), "--loss=logistic", "--as-is"]
    for command in (stored, [*typed, "--max-steps=9"]):
        assert main(command) == 0
        found = json.loads(capsys.readouterr().out)["data"]["coefficients"]
        assert list(found.values()) == pytest.approx(list(sm.Logit(Y, X).fit(disp=0).params))
