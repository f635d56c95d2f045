import math

import pytest
import sympy as sp
from hypothesis import given
from hypothesis import strategies as st

from gensmooth.checking.language.reading import read_function
from gensmooth.core.errors import InputError
from gensmooth.symbolic.floats import numpy_function


def value(text, **start):
    f = read_function(text, start)
    return numpy_function(f.symbols, [f.expression])(*f.x0)[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x**3", 8), ("x³", 8), ("x⁻²", 0.25), ("-x^2", -4), ("x^-1", 0.5), ("2^x^3", 256),
        ("ln(x) + log(x)", math.log(4)), ("e^x", math.exp(2)), ("e^{2x}", math.exp(4)),
        ("2e^x", 2 * math.exp(2)), ("|1 - x| + abs(x)", 3), ("||x - 5| - 7|", 4), ("3|x|", 6),
        ("2x", 4), ("(x+1)(x-1)", 3), ("x(x+1)", 6), ("1e-3x", 0.002), ("1 − x", -1),
        ("f(x) = x·x", 4), ("\ufeff x\u00a0+ 1\r\n", 3), ("sin(pi x/4)^2", 1), ("x/4*2", 1),
        ("sec(x) + arctan(x)", 1 / math.cos(2) + math.atan(2)), ("log10(50x)", 2),
    ],
)  # fmt: skip
def test_formulas_as_people_type_them(text, expected):
    assert value(text, x=2) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["x1", "beta", "lambda", "E", "S", "I", "gamma", "θ", "v1"])
def test_any_name_is_a_variable(name):
    assert value(f"{name}^2 + y", **{name: 3, "y": 1}) == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1/2x", r"ambiguous.*character 4"), ("e^2x", "ambiguous"), ("|2|x|-1|", "ambiguous"),
        ("sin x", "needs brackets"), ("1,5x", "comma"), ("x[0]", "square"), ("(x", "too soon"),
        ("x y", "y is missing"), ("erf(x)", "not a function"), ("x - x", "constant"), ("", "empty"),
        ("__import__('os').getcwd()", "unexpected"), ("x + 9^9^9^9", "limit on an exponent"),
        ("(x^999)^999", "limit on an exponent"), ("(1.0001^999)^999 x", "limit on an exact"),
        ("x + 1e999999999", "range"), ("x + exp(exp(exp(10)))", "overflows"), ("x/0", "zero"),
        ("(" * 2000 + "x" + ")" * 2000, "nesting"), ("x" + "+x" * 5000, "characters"),
        ("log(-x)", "outside the domain"), ("1/(x-2)", "pole"), ("sqrt(-x)^2", "outside"),
    ],
    ids=lambda text: text[:20],
)  # fmt: skip
def test_a_refusal_names_the_cause(text, message):
    with pytest.raises(InputError, match=message):
        read_function(text, "x=2")


@pytest.mark.parametrize(
    ("start", "message"),
    [("x=1,y=2", "not a variable"), ("x=nan", "finite"), ("x=1,x=2", "twice"), ("2", "name")],
)
def test_a_bad_start(start, message):
    with pytest.raises(InputError, match=message):
        read_function("x^2", start)


def _joined(parts):
    """Each is the text of a formula, and its value at x = 0.7 by Python's own arithmetic."""
    pair = st.tuples(parts, parts)
    return st.one_of(
        pair.map(lambda p: (f"{p[0][0]} + {p[1][0]}", p[0][1] + p[1][1])),
        pair.map(lambda p: (f"{p[0][0]} − ({p[1][0]})", p[0][1] - p[1][1])),
        pair.map(lambda p: (f"({p[0][0]})({p[1][0]})", p[0][1] * p[1][1])),
        parts.map(lambda p: (f"-({p[0]})²", -(p[1] ** 2))),
        parts.map(lambda p: (f"2cos({p[0]})", 2 * math.cos(p[1]))),
        parts.map(lambda p: (f"|({p[0]})|", abs(p[1]))),
    )


@pytest.mark.slow
@given(
    st.recursive(st.sampled_from([("x", 0.7), ("1.5", 1.5), ("2e-1", 0.2)]), _joined, max_leaves=6)
)
def test_a_formula_has_its_value_and_its_echo_reads_back(case):
    text, expected = f"x^7 + {case[0]}", 0.7**7 + case[1]
    f = read_function(text, "x=0.7")
    assert value(text, x=0.7) == pytest.approx(expected)
    assert value(f.show(f.expression), x=0.7) == pytest.approx(expected)


@given(st.lists(st.sampled_from([*"x2e.+-*/^()|²√ ,=", "log(", "9^9", "1e9"]), max_size=12))
def test_any_text_is_read_or_refused(pieces):
    try:
        f = read_function("".join(pieces), "x=0.7")
    except InputError:
        return
    assert isinstance(f.expression, sp.Expr)
