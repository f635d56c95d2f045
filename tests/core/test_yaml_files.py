import pytest

from gensmooth.cli import main
from gensmooth.core.errors import InputError
from gensmooth.core.validation import read_yaml
from gensmooth.study.config import read_config


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "mine.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "mine.yaml"

    return save


@pytest.mark.parametrize(
    ("text", "content"),
    [
        ("x: 010", {"x": 10}),
        ("x: 1:30", {"x": "1:30"}),
        ("x: 1e-3", {"x": 0.001}),
        ("name: 1.10\nell: 4\ndomain:", {"name": "1.10", "ell": "4", "domain": None}),
        ("name: 2024-01-02", {"name": "2024-01-02"}),
        ("x0: {y: 1, no: 2}", {"x0": {"y": 1, "no": 2}}),
        ('{\n\t"a": {\n\t\t"b": 1\n\t}\n}', {"a": {"b": 1}}),
        (
            "a: &a {x: 1, y: 2}\nb: &b {<<: *a, y: 3}\nc: {<<: *b}",
            {"a": {"x": 1, "y": 2}, "b": {"x": 1, "y": 3}, "c": {"x": 1, "y": 3}},
        ),
    ],
)
def test_values_are_those_of_yaml_1_2(saved, text, content):
    assert read_yaml(saved(text)) == content


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(saved, encoding):
    assert read_yaml(saved("name: é\r\nseed: 1\r\n", encoding)) == {"name": "é", "seed": 1}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sgd: {seeds: 2}\nseed: 1\nsgd: {eps: 3}", "key sgd is given twice, on line 1 and line 3"),
        ("problems:\n- x0: {x: 1, x: 1}", "key x is given twice, on line 2"),
        ('{"seed": 1,\n"seed": 2}', "key seed is given twice"),
        ("a: &a {x: 1}\nb: {<<: *a, y: 1, y: 2}", "key y is given twice"),
        ("a: [1", "is not valid YAML"),
        ("- 1", "should hold keys and values"),
    ],
)
def test_a_bad_file_is_named(saved, text, message):
    with pytest.raises(InputError, match=f"mine.yaml.*{message}"):
        read_yaml(saved(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x0: {x: 1,5}", "a comma splits a number"),
        ("x0: {x: }", "x has no value"),
        ("x0: {x:1}", "x:1 needs a space after its colon"),
        ("x0: {x: 1}\nseeds: 1,024", "with no comma in it"),
        ("x0: {x: 1}\nx0: {x: 2}", "given twice"),
    ],
)
def test_a_slip_in_a_problem_file_gets_its_cause_and_the_file(saved, capsys, text, message):
    file = saved(f"formula: x^2\n{text}")
    assert main(["check", "--file", str(file)]) == 2
    said = capsys.readouterr().err
    assert message in said
    assert str(file) in said


def test_a_time_of_day_is_no_start(saved, capsys):
    assert main(["check", "--file", str(saved("formula: x^2\nx0:\n  x: 1:30"))]) == 2
    assert "1:30" in capsys.readouterr().err


def test_the_file_at_fault_is_the_last_that_gave_the_value(saved):
    file = saved("sgd: {seeds: 1,024}")
    bad = read_yaml(file)
    with pytest.raises(InputError, match=r"mine.yaml: config key sgd: a comma splits"):
        read_config(bad, [(file, bad), (file.with_name("other.yaml"), {"sgd": {"eps": 1}})])
    with pytest.raises(InputError, match=r"^config key seed"):
        read_config({"seed": -1}, [(file, {"seed": 1}), (None, {"seed": -1})])
