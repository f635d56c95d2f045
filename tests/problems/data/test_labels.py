"""Row labels are left out and totals are refused, but data that only resembles them is fitted."""

import math

import pandas as pd
import pytest

from gensmooth import InputError, check

SNAILS = pd.DataFrame({"bed": ["east"] * 4 + ["west"] * 4, "y": [2, 3, 5, 6, 4, 7, 9, 12]})
# The rates are the beds' means, 4 and 8.
RATES = {"(intercept)": math.log(4), "bed=west": math.log(2)}
NAMES = ["Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal"]
SHUFFLED = [17, 3, 0, 42, 8, 5, 11, 2]
VISITS = "age,income,y\n23,36.6,4\n34,58.38,1\n44,45.82,7\n25,35.37,2\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("rownames", range(1, 9)),
        ("X", range(1, 9)),
        ("", range(8)),
        ("", SHUFFLED),
        ("", [0, 1, 2, 3] * 2),
        ("", NAMES),
        ("Unnamed: 0", SHUFFLED),
        ("ID", SHUFFLED),
        ("index", SHUFFLED),
        ("patient_id", [f"{k}f" for k in SHUFFLED]),
        ("PassengerId", SHUFFLED),
        ("keeper", NAMES),
    ],
)
def test_a_column_of_row_labels(fit, name, cells):
    table = pd.concat([pd.Series(cells, name=name), SNAILS], axis=1)
    in_memory = check(data=table, target="y", loss="poisson", max_steps=9)
    for answer in (fit(table.to_csv(index=False)), in_memory):
        assert answer.coefficients == pytest.approx(RATES)
        assert answer.as_json()["data"]["left_out"] == [name or "Unnamed: 0"]
        assert "only labels the rows" in " ".join(str(answer).split())


@pytest.mark.parametrize(
    "text",
    [
        SNAILS.to_csv(sep=" ", index_label=False, quoting=2),
        SNAILS.set_axis(NAMES).to_csv(sep="\t", index_label=False),
        SNAILS.rename_axis("Unnamed: 0").reset_index().to_csv(),
        SNAILS.assign(id=range(8)).to_csv(index=False),
    ],
    ids=["R's write.table", "names with tabs", "saved twice", "the last column"],
)
def test_row_labels_elsewhere(fit, text):
    assert fit(text).coefficients == pytest.approx(RATES)


@pytest.mark.parametrize(
    ("text", "keys", "fitted"),
    [
        ("x,y\n1,2\n2,3\n3,7\n", {}, ["x"]),
        ("x,k,y\n1,5,2\n2,5,3\n3,5,7\n", {}, ["x"]),
        ("x,x2,y\n1,1,2\n2,4,3\n3,9,7\n4,16,9\n", {}, ["x", "x2"]),
        (",x,y\n0,1,2\n1,2,3\n2,3,7\n", {}, ["x"]),
        ("year,z,y\n2001,4,2\n2002,1,3\n2003,2,7\n", {}, ["year", "z"]),
        ("rank,z,y\n2,4,2\n1,1,3\n3,2,7\n", {}, ["rank", "z"]),
        ("snr,z,y\n0,4,2\n5,1,3\n10,2,7\n", {}, ["snr", "z"]),
        ("id,z,y\n5,4,2\n5,1,3\n8,2,7\n", {}, ["id", "z"]),
        ("index,z,y\n99.5,4,2\n101.2,1,3\n98,2,7\n", {}, ["index", "z"]),
        ("id,z,y\n1,4,2\n2,1,3\n3,2,7\n", {"features": "id,z"}, ["id", "z"]),
    ],
)
def test_a_first_column_that_is_data(fit, text, keys, fitted):
    assert list(fit(text, **keys).coefficients)[1:] == fitted


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (VISITS + "126,176.17,14\n", 6),
        (VISITS + "126,176.2,14\n\n", 6),
        (VISITS + "Total,176.17,14\n", 6),
        (VISITS + "31.5,176.17,14\n", 6),
        (VISITS.replace("y\n", "y\n126,176.17,14\n"), 2),
        (VISITS + "Subtotal,176.17,14\n30,40,3\n31,41,5\n", 6),
        (VISITS + "Mean,44.04,3.5\n", 6),
        (VISITS + "Grand total,44.5,14\n", 6),
    ],
)
def test_a_row_of_totals(fit, text, line):
    with pytest.raises(InputError, match=f"line {line} seems to hold the totals"):
        fit(text, features="income")


def test_totals_in_a_frame():
    table = pd.DataFrame({"x": [3, 1, 4, 1], "y": [5, 9, 2, 6]})
    table.loc["all"] = table.sum()
    with pytest.raises(InputError, match="row all seems to hold the totals"):
        check(data=table, target="y", loss="poisson")


@pytest.mark.parametrize(
    "text",
    [
        VISITS + "50,41.5,14\n",
        "x,y\n1,2\n2,3\n3,5\n",
        "x,y\n" + "".join(f"{2**k},{3 * 2**k}\n" for k in range(20)),
        "firm,x,y\nShell,3,1\nTotal,5,2\nShell,4,6\nTotal,2,3\n",
        "a,b,y\n0,1,0\n1,0,0\n0,0,1\n1,1,1\n",
    ],
    ids=["one sum", "two rows", "doubling", "a firm", "indicators"],
)
def test_a_last_row_that_is_data(fit, text):
    assert fit(text, loss="squared").as_json()["data"]["rows"] == text.count("\n") - 1


@pytest.mark.parametrize("rows", ["252,352.34,28\n31.5,44.04,3.5\n", "31.5,44.04,28\n"])
def test_totals_beside_means_are_refused(fit, rows):
    with pytest.raises(InputError, match="line 10 seems to hold the totals"):
        fit(VISITS + VISITS.partition("\n")[2] + rows, loss="squared")


def test_a_header_of_numbers_is_never_fitted(fit):
    assert list(fit("2019,2020\n1,3\n2,5\n4,9\n", target="2020").coefficients)[1:] == ["2019"]
    with pytest.raises(InputError, match="may be data or a header"):
        fit("0,1\n1.5,3\n2.5,5\n4.5,9\n", target="1")


def test_as_is_leaves_out_no_column_that_is_independent():
    start = pd.Series(range(1, 31)) * 10**9 + 17 * 10**11
    table = pd.DataFrame({"start": start, "end": start + start % 7, "y": start % 7})
    with pytest.raises(InputError, match="'end' differs"):
        check(data=table, target="y", loss="squared", as_is=True, max_steps=9)
