"""Lists as steps, in the forms that people type."""

import numpy as np
import pytest
import sympy as sp

from gensmooth.attacking.confirmation import HighPrecision
from gensmooth.checking.language.reading import IN_A_STEP, read_ell, read_rule
from gensmooth.checking.request import CheckRequest
from gensmooth.core.errors import InputError
from gensmooth.core.validation import read_yaml, validated
from gensmooth.symbolic.floats import numpy_function
from gensmooth.symbolic.functions import written

u, _, t, *_ = IN_A_STEP


def rule_of(**keys):
    return read_rule(validated(CheckRequest, keys, "the value of"))


def first_steps(step, count=4):
    expression = rule_of(step=step).step
    return [float(expression.subs(t, k).subs(u, 2)) for k in range(count)]


@pytest.mark.parametrize(
    "step",
    [
        "[1.5, 2.9]", "1.5,2.9", "1.5, 2.9", "(1.5, 2.9)", "[1.5,2.9,]", "1.5, 2.9,",
        "eta = [1.5, 2.9]", "[3, 5.8]/u", "u*(0.75, 1.45)", "[3/u, max(1,u) + 0.9]", "[3/u, 5.8/u]",
        "[15,29]/10", [1.5, 2.9], ("3/u", 2.9), np.array([1.5, 2.9]), [np.float32(1.5), "2.9"],
    ],
)  # fmt: skip
def test_each_form_repeats(step):
    assert first_steps(step) == [1.5, 2.9, 1.5, 2.9]


def test_floats_keep_every_digit():
    steps = np.random.default_rng(0).lognormal(0, 30, 1023)
    assert [float(entry) for entry in rule_of(step=steps).step.args[1:]] == list(steps)


def test_a_comma_in_max_is_no_list():
    assert first_steps("max(0,5)") == [5] * 4


def test_a_list_is_written_as_it_is_typed():
    assert written(rule_of(step="[1.1, 2.9]/u").step, {u: "u", t: "t"}) == "[1.1, 2.9]/u"


def test_mpmath_gets_the_decimals_that_were_meant():
    tenths = rule_of(step=[f"{k}.1" for k in range(100)]).step
    precise = HighPrecision(40)
    step = precise.function(numpy_function([t], [tenths]))
    for k in range(150):
        [entry] = step(precise.mp.mpf(k))
        assert abs(entry * 10 - (10 * (k % 100) + 1)) < 1e-35
        assert tenths.subs(t, k) == k % 100 + sp.Rational(1, 10)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        *((step, "for a decimal") for step in ["0,5", "[0,5]", "1,5/u", "1/(1,5 + u)", "1,000"]),
        *((step, "for a decimal") for step in ["[1,5, 2,9]", ["1,5"], ["1,5", "2,9"], "2,5e-3"]),
        ("1.5 2.9", "operator is missing"), ("[1.5 2.9]", "comma is missing"),
        ("[0.5 -0.2]", "comma is missing"), ("[1.5; 2.9]", "commas part"),
        ("[1,,2]", "term is missing"), ("[]", "empty"), ([], "empty"),
        ("[[1, 2], 3]", "another list"), (np.ones((2, 2)), "flat"), ([1, None], "flat"),
        ([1, True], "flat"), ([1, np.nan], "nan is unknown"),
        ("[1.5]*3", "repeats by itself"), ("3*[1.5] + [2.9]", "sum of lists"),
        ("[1, 2][t]", "not an index"), (np.ones(2049), "2,048"), ("1, " * 2048 + "1", "2,048"),
    ],
    ids=lambda value: str(value)[:20],
)  # fmt: skip
def test_a_slip_is_named(step, message):
    with pytest.raises(InputError, match=message):
        rule_of(step=step)


@pytest.mark.parametrize("typed", ["[1, 2]", "1, 2", [1, 2]])
def test_a_bound_and_an_ell_take_no_list(typed):
    with pytest.raises(InputError, match="only a step or a momentum"):
        rule_of(step=1, bound=typed)
    with pytest.raises(InputError, match="only a step or a momentum"):
        read_ell(str(typed))


@pytest.mark.parametrize(
    "text",
    ["[1.5, 2.9]", "1.5,2.9", "\n  - 1.5\n  - 29e-1", "[min(1.5,u), 2.9]", "'[3, 5.8]/u'"],
)
def test_a_list_in_yaml(tmp_path, text):
    (file := tmp_path / "problem.yaml").write_text(f"step: {text}\n")
    assert first_steps(read_yaml(file)["step"], 3) == [1.5, 2.9, 1.5]


def test_decimal_commas_in_yaml_are_seen(tmp_path):
    (file := tmp_path / "problem.yaml").write_text("step: [1,5, 2,9]\n")
    with pytest.raises(InputError, match="1,5 is ambiguous"):
        rule_of(**read_yaml(file))


def test_a_list_with_a_factor_needs_quotes_in_yaml(tmp_path):
    (file := tmp_path / "problem.yaml").write_text("step: [1.5, 2.9]/ell(u)\n")
    with pytest.raises(InputError, match="in quotes"):
        read_yaml(file)
