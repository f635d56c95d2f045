import re
import sys
import tomllib
from importlib.metadata import packages_distributions, version

import grimp
import pytest

import gensmooth
from gensmooth.cli import main
from gensmooth.core.validation import read_yaml


def test_environment_yml_has_the_packages_dependencies(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    python, pip, *conda, section = read_yaml(root / "environment.yml")["dependencies"]
    *from_pip, package = section["pip"]
    assert python == f"python{project['requires-python']}"
    assert (pip, package) == ("pip", "--editable .")
    listed = [
        requirement.replace("_", "-").replace(".yaml", "-yaml") for requirement in conda + from_pip
    ]
    assert sorted(listed) == sorted(project["dependencies"])


def test_every_package_that_the_source_imports_is_a_dependency(root):
    project = tomllib.loads((root / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    declared = {requirement.partition(">")[0] for requirement in project["dependencies"]}
    graph = grimp.build_graph("gensmooth", include_external_packages=True, cache_dir=None)
    imported = {module.partition(".")[0] for module in graph.modules}
    providers = packages_distributions()
    # The probe imports PyTorch or JAX only when it is handed their arrays.
    for package in imported - {"gensmooth", "torch", "jax", *sys.stdlib_module_names}:
        names = {re.sub("[._]", "-", name).lower() for name in providers[package]}
        assert names & declared, package


def test_there_is_one_version(root, capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"gensmooth {version('gensmooth')}\n"
    assert read_yaml(root / "CITATION.cff")["version"] == gensmooth.__version__
    assert gensmooth.__version__ == version("gensmooth")
