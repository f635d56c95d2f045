import tomllib
from importlib.metadata import version

import pytest

import gensmooth
from gensmooth.cli import main
from gensmooth.core.validation import read_yaml


def test_environment_yml_has_the_packages_dependencies(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    python, pip, *conda, section = read_yaml(root / "environment.yml")["dependencies"]
    *from_pip, package = section["pip"]
    assert python.startswith(f"python{project['requires-python']}")
    assert (pip, package) == ("pip", "--editable .")
    listed = [
        requirement.replace("_", "-").replace(".yaml", "-yaml") for requirement in conda + from_pip
    ]
    assert sorted(listed) == sorted(project["dependencies"])


def test_there_is_one_version(root, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"gensmooth {version('gensmooth')}\n"
    assert read_yaml(root / "CITATION.cff")["version"] == gensmooth.__version__
    assert gensmooth.__version__ == version("gensmooth")
