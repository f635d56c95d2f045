"""A table as people save it gives the answer of a clean one, or a message that names the cause."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from gensmooth import InputError, check
from gensmooth.cli import main
from gensmooth.problems.data import reading


def european(text):
    return text.replace(",", ";").replace(".", ",")


SAVED_AS = {
    "semicolons and decimal commas": european,
    "semicolons and decimal points": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: european(text).replace(";", "\t"),
    "quoted decimal commas": lambda text: re.sub(r"(-?\d+)\.([\de-]+)", r'"\1,\2"', text),
    "thousands with commas": lambda text: re.sub(r"(\d\d)(\d{3}\.\d+)", r'"\1,\2"', text),
    "thousands with points": lambda text: re.sub(r";(\d\d)(\d{3},)", r";\1.\2", european(text)),
    "thousands with spaces": lambda text: re.sub(r";(\d\d)(\d{3},)", r";\1 \2", european(text)),
    "a byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "spaces": lambda text: " " + text.replace(",", " , ").replace("\n", "\u00a0\n"),
    "empty rows": lambda text: (
        "\n" + text.replace("\n", "\n\n,,,,\n , ,,,\n  \n\t\n", 3) + ",,,,\n\n"
    ),
    "spaces between the cells": lambda text: text.replace(",", " "),
    "aligned with spaces": lambda text: re.sub(
        r"(.*?)([,\n])", lambda m: f"{m[1]:>12}{m[2]}", text
    ).replace(",", " "),
    "NumPy's header": lambda text: "# " + text.replace(",", " "),
    "an empty column": lambda text: text.replace("\n", ",\n"),
    "a title": lambda text: "Visits, by region\n\n" + text,
    "a title that names the target": lambda text: "y,,,,\ny, in spring\n" + text,
    "all at once": lambda text: (
        "\ufeffsep=;\nVisits 2024;;;;\n;;;;\n" + european(text) + ";;;;\n"
    ).replace("\n", "\r\n"),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_a_spreadsheet_saves_it(clinic, fit, change):
    clean = clinic("poisson").to_csv(index=False)
    assert fit(change(clean)).as_json() == fit(clean).as_json()


def test_a_file_a_frame_and_arrays_agree(clinic, fit):
    table, keys = clinic("poisson").drop(columns="region"), {"loss": "poisson", "max_steps": 9}
    X, y = table.drop(columns="y"), table["y"]
    answers = [
        fit(table.to_csv(index=False)),
        check(data=table, target="y", **keys),
        check(data=X, target=y, **keys),
        check(data=X.to_numpy(), target=y.to_numpy(), **keys),
    ]
    assert len({tuple(answer.coefficients.values()) for answer in answers}) == 1
    assert list(table.columns) == ["age", "income", "dose", "y"]


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("x,y\n1,2\n\n,3\n2,1\n", {}, "'x' is missing 1 of its cells, the first in line 4"),
        ("x,y\n1,2\n3\n2,1\n", {}, "'y' is missing"),
        ("x,y\n1,2\nNA,3\n2,1\n", {}, "'NA' in line 3 cannot be read"),
        ("x,y\n1,2\ninf,3\n2,1\n", {}, "inf in line 3"),
        ("x,y\n1,2\n2,-3\n", {}, "not negative, and the target 'y' has -3 in line 3"),
        ("x,y\n1,2\n2,0\n", {"loss": "gamma"}, "positive numbers"),
        ("x,y\n1,2\n2,0\n3,1\n", {"loss": "logistic"}, "two classes"),
        ("x,y\n1,a\n2,b\n", {}, "is text"),
        ("x,Y\n1,2\n2,3\n", {}, "no column 'y'. Did you mean 'Y'"),
        ("x,y\n1,2\n2,3\n", {"features": "z"}, "no column 'z'"),
        ("x,y\n1,2\n2,3\n", {"features": "x,y"}, "cannot be a feature"),
        ("x,y\n1,2\n2,2\n", {}, "target 'y' is constant"),
        ("x,y\n1,2\n1,3\n", {}, "no feature is left"),
        ("x,x,y\n1,2,3\n2,1,4\n", {}, "2 columns are named 'x'"),
        (",x,y\n0.5,1,2\n1,2,3\n", {}, "starts with 0.5 has no name"),
        ("x;y\n1;1;2\n1;2;3\n", {}, "line 2 has 3 cells for 2 columns"),
        ("x,y\n1,2\n2,3,4\n", {"features": "x"}, "line 3 has 3 cells for 2 columns"),
        ("x,y\n1,1,2\n2,2,3\n", {"features": "x"}, "line 2 has 3 cells for 2 columns"),
        ('x,y\n"p,1\nq,2\n"q,3\n' + "a,1\nb,2\n" * 4, {}, "stray quote"),
        ("x,y\n" + "10%,1\n20%,2\n" * 4, {}, "'10%' in line 2 cannot be read"),
        ("x;y\n" + "1.200;0,5\n2.200;1,5\n" * 4, {}, "'1.200' in line 2 cannot be read"),
        ("x,y\n" + "0,1\nNA,2\n?,1\n" * 4, {}, "'NA' in line 3 cannot be read"),
        ("x,y\n1,yes\n2,NA\n", {"loss": "logistic"}, "seems to be missing in line 3"),
        ("x,y\n1,2\n2,3\n3,1\n999999999,2\n", {}, "1e+09 in line 5"),
        ("x,y\n" + "1,2\n2,3\n" * 200 + "1,2,3\n", {}, "line 402 has 3 cells"),
        ("1,2\nx,y\n2,3\n4,5\n", {}, "above the header, which names 'y', looks like data"),
        ("1,2\n2,3\n", {}, "give a column's number, from 1 to 2"),
        ("1,0\n2,3\n", {"target": 0}, "give a column's number, from 1 to 2"),
        ("0,1,2\n2.5,3,1\n3.5,1,2\n", {"target": 2}, "may be data or a header"),
        ("1,2\n2,x\n3,1\n4,5\n", {"target": 2}, "'x' in line 2 cannot be read"),
        ("x,y\n1,2\n2,3\n", {"target": None}, "needs a target"),
        ("body mass y z\n1 2 3\n2 3 5\n", {"features": "mass"}, "line 2 has 3 cells for 4"),
        ('x,note,y\n1,"a,\nb\n\nc",2\n2,,3\n?,d,1\n', {"features": "x"}, "'?' in line 7"),
        ('"x\n(cm)",y\n1,2\n2,3\n?,1\n', {}, "'?' in line 5"),
        ('x,y,note\n1,2,a\n2,3,"b\n3,1,c\n4,2,d\n', {"features": "x"}, "line 3 holds whole rows"),
        ('x,y\n"1,2\n' + "2,3\n" * 40_000, {}, "stray quote"),
        ("x;y\n01.03.2020;1\n02.03.2020;2\n", {}, "dates or times, such as 01.03.2020"),
        ("x;z;y\n03.2020;0,5;1\n04.2020;1,5;2\n", {}, "dates or times, such as 03.2020"),
        ("x,y\n11.2020,1\n12.2020,2\n1.2021,2\n", {}, "dates or times"),
        ("x,y\n2020.11,1\n2020.12,2\n2021.01,2\n", {}, "dates or times"),
        ("x,z,y\n2020-03-01,1,1\n2020-03-02,3,2\n2020-03-03,2,2\n", {}, "dates or times"),
        ("x,y\n1/3/2020,1\n2/3/2020,2\n3/3/2020,2\n", {}, "dates or times"),
        ("x,y\n9:30,1\n9:45,2\n10:00,2\n", {}, "dates or times"),
        ("x,y\n1,2\n2,3\n".encode("utf-16-le"), {}, "is no table"),
        ('x,y\n"1,200",2\n"2,500",3\n', {}, "1,200 is ambiguous"),
        ("x;y\n1,5;2\n1.200;3\n2,5;1\n", {}, "'1.200' in line 3"),
        ("x,y\nAnn,2\nBob,3\nCy,1\n", {}, "too many for indicators"),
        ("x,y\n", {}, "two or more rows"),
        ("", {}, "is empty"),
        ("x,y\n1,2\n2,1e90\n", {"loss": "squared"}, "overflows"),
        ("x,y\n1e-60,2\n2e-60,3\n", {"as_is": True}, "rescale it"),
        ("x,y\n1,2\n2,3\n", {"loss": "lp"}, "p above 2"),
        ("x,y\n1,2\n2,3\n", {"p": 3}, "p belongs to the loss lp"),
        ("x,y\n1,2\n2,3\n", {"ell": "1 + u"}, "ell does not go with data"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) else "",
)
def test_bad_input(fit, text, keys, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fit(text, **keys)


def test_a_missing_cell_in_a_column_that_is_not_used(fit):
    assert fit("x,note,y\n1,,2\n2,ok,3\n3,,1\n", features="x").as_json()["data"]["rows"] == 3


def test_the_answer_says_how_the_table_was_read(fit):
    rows = "1,7,None,no\n2,7,NA,yes\n3,7,None,yes\n4,7,NA,no\n5,7,None,no\n3,7,NA,yes\n"
    answer = fit("x,k,kind,y\n" + rows, loss="logistic")
    text = " ".join(str(answer).split())
    assert list(answer.coefficients) == ["(intercept)", "x", "kind=None"]
    for said in ("standardised", "intercept", "'k' is constant", "1 for 'yes'", "not as missing"):
        assert said in text


def test_values_that_look_alike_get_a_warning(fit):
    answer = fit("kind,y\n" + "north,1\nNorth,2\nsouth,3\n" * 2)
    assert "'North' and 'north' count as different" in " ".join(str(answer).split())


def test_a_type_is_that_of_the_whole_column(fit):
    answers = ["true", "false"] * 5025 + ["maybe"]
    rows = "".join(f"{answer},{k % 3}{',0' * 98}\n" for k, answer in enumerate(answers))
    header = ",".join(["answer", "y", *(f"z{k}" for k in range(98))])
    found = fit(f"{header}\n{rows}", features="answer", loss="squared")
    assert list(found.coefficients) == ["(intercept)", "answer=maybe", "answer=true"]


@pytest.mark.slow
def test_two_of_many_columns(fit):
    X = np.random.default_rng(0).normal(size=(6, 8000))
    table = pd.DataFrame(X).add_prefix("g").assign(y=1 + 2 * X[:, 1] - X[:, 2])
    found = fit(table.to_csv(index=False), features="g1,g2", loss="squared")
    assert list(found.coefficients.values()) == pytest.approx([1, 2, -1])


@pytest.mark.parametrize(
    ("text", "target", "expected"),
    [
        ("1,3\n2,5\n4,9\n", 2, {"x1": 2}),
        ("3;1,0\n5;2,0\n9;4,0\n", 1, {"x2": 2}),
        ("Title\n1 3\n2 5\n4 9\n", "x2", {"x1": 2}),
        ("a,1\nb,2\na,1\nb,2\n", 2, {"x1=b": 1}),
        ("kind,2019,2020\na,1,3\na,2,5\na,4,9\n", 2020, {"2019": 2}),
        (",0,1\n0,1,3\n1,2,5\n2,4,9\n", 1, {"0": 2}),
        ("rate,y\n1.1950,3.39\n1.2010,3.402\n1.2050,3.41\n", "y", {"rate": 2}),
        ("month,y\n2020-03,1\n2020-04,2\n2020-03,1\n2020-04,2\n", "y", {"month=2020-04": 1}),
    ],
)
def test_what_is_a_name_and_what_is_data(fit, text, target, expected):
    found = fit(text, target=target, loss="squared").coefficients
    assert found == pytest.approx({"(intercept)": 1} | expected)


def test_a_file_with_no_header_loses_no_row(fit):
    answer = fit("0.5,7,0\n1.5,3,1\n2,4,0\n3.5,1,1\n", target=3, features="1", loss="logistic")
    assert (answer.as_json()["data"]["rows"], list(answer.coefficients)[1:]) == (4, ["x1"])
    assert "The first row is data" in " ".join(str(answer).split())


def test_limits(fit, monkeypatch):
    with pytest.raises(InputError, match="the limit is 500"):
        check(data=np.eye(501), target=np.arange(501), loss="squared")
    monkeypatch.setattr(reading, "MOST_CELLS", 5)
    with pytest.raises(InputError, match="cells, which is the limit"):
        fit("x,y\n1,2\n2,3\n3,1\n")


def test_rows_of_a_frame_and_a_series_must_match(clinic):
    table = clinic("poisson")
    with pytest.raises(InputError, match="different indexes"):
        check(data=table[["age"]], target=table["y"][::-1], loss="poisson")
    with pytest.raises(InputError, match="'age' is missing 1 of its cells, the first in row 0"):
        check(data=pd.DataFrame({"age": [None, 1, 2]}), target=[1, 2, 3], loss="poisson")


def test_the_command_and_a_problem_file(clinic, tmp_path, capsys):
    clinic("poisson").rename(columns={"age": "age, years"}).to_csv(tmp_path / "t.csv", index=False)
    (tmp_path / "p.yaml").write_text("{data: t.csv, target: y, loss: poisson, max_steps: 9}")
    chosen = ["--features", '"age, years", dose', "--ridge", "0.1", "--json"]
    assert main(["check", "--file", str(tmp_path / "p.yaml"), *chosen]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["variables"] == ["(intercept)", "age, years", "dose"]
    assert (result["global"]["status"], result["global"]["rho"]) == ("certified", 1)
    assert main(["check", "--data", str(tmp_path / "none.csv"), "--target=y", "--loss=gamma"]) == 2
    assert "cannot read" in capsys.readouterr().err
