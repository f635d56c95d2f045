"""The project's own files: which of them a job runs, where they came from, and copies of them.

A job's code is an input of its rule, so that Snakemake reruns it after an edit. The copies let the
workflow run outside a checkout.
"""

import ast
import hashlib
import json
import linecache
import logging
import platform
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution, distributions
from pathlib import Path
from typing import Any

import grimp

from gensmooth.core.discovery import PACKAGE, SHIPPED, modules_in
from gensmooth.core.errors import InputError
from gensmooth.core.files import replacing, write_text
from gensmooth.study.experiments import experiment_names

_DISPATCHERS = ["gensmooth.cli", "gensmooth.study.steps"]
"""Every job passes through these. Their functions import what one command or step needs."""


_FILES = [
    "Snakefile", "environment.yml", "config/*.yaml", "profiles/default/*.yaml", "workflow/**/*.*",
    "paper/main.tex", "paper/refs.bib", "paper/report.py", "paper/report_page.*",
    "paper/sections/*.tex", "paper/passages/*.*",
]  # fmt: skip
_DELIVERED = ".gensmooth-files.json"


@cache
def _imports() -> grimp.ImportGraph:
    """Return the graph of the package's imports, without those inside a dispatcher's functions."""
    graph = grimp.build_graph("gensmooth", exclude_type_checking_imports=True, cache_dir=None)
    for importer in _DISPATCHERS:
        for imported in graph.find_modules_directly_imported_by(importer):
            places = graph.get_import_details(importer=importer, imported=imported)
            lines = (linecache.getline(str(_file(importer)), at["line_number"]) for at in places)
            if all(line.startswith(" ") for line in lines):
                graph.remove_import(importer=importer, imported=imported)
    # grimp skips a folder that has no __init__.py. A theorem there may then import any other.
    methods, theorems = (_full_names(folder) for folder in ("methods", "theorems"))
    for unseen in theorems - graph.modules:
        for imported in {"gensmooth.api.names", *methods, *theorems} - {unseen}:
            graph.add_import(importer=unseen, imported=imported)
    return graph


def _full_names(folder: str) -> set[str]:
    return {f"gensmooth.{module}" for module in modules_in(folder).values()}


@cache
def _file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def nearby(path: Path) -> Path:
    """Return a path from the working folder, if it lies within.

    A relative path survives moving the checkout, where an absolute one would rerun everything.
    """
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def code(*modules: str, settings: bool = False) -> list[str]:
    """Return the package's files that a job runs: the command, these modules, and their imports.

    An experiment's `__init__.py` counts only if `settings` is set, since most jobs get the values
    of its settings as a parameter.
    """
    names = {f"gensmooth.{module}" for module in ("__main__", "study.steps", *modules)}
    if missing := sorted(name for name in names if not _file(name).is_file()):
        raise ModuleNotFoundError(f"a rule names {missing[0]}, and there is no such module")
    names = names.union(*map(_imports().find_upstream_modules, names))
    names |= {name.rsplit(".", k)[0] for name in names for k in range(1, name.count(".") + 1)}
    if not settings:
        names -= {f"gensmooth.study.experiments.{name}" for name in experiment_names()}
    # A folder of theorems may have no __init__.py.
    return sorted(str(nearby(file)) for file in map(_file, names) if file.exists())


def parameters_of(experiment: str, part: str) -> set[str]:
    """Return the parameters of a part's function, which name the settings that it reads.

    The file is only parsed, since importing it would load the compiler.
    """
    tree = ast.parse(_file(f"gensmooth.study.experiments.{experiment}.simulation").read_bytes())
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    _span, *settings = functions[part].args.args
    return {parameter.arg for parameter in settings}


def users_imports(theorems: Sequence[Path]) -> list[Path]:
    """Load a user's theorems, and return the files of the user's own modules that they import."""
    if not theorems:
        return []
    from gensmooth.verify.loading import from_files  # It loads the compiler.

    before = set(sys.modules)
    from_files(theorems)
    files = (getattr(sys.modules[name], "__file__", None) for name in sys.modules.keys() - before)
    libraries = [PACKAGE, Path(sysconfig.get_path("stdlib"))]
    own = {
        nearby(path)
        for path in map(Path, filter(None, files))
        if not any(map(path.is_relative_to, libraries))
        and not {"site-packages", "dist-packages"} & set(path.parts)
        and path.is_file()
    }
    return sorted(own - {*theorems})


def digest(file: Path) -> str:
    """Return the SHA-256 of a file."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def write_provenance(path: Path) -> None:
    """Write the commit and the versions. They stay out of the results, which must not differ."""
    versions = {package.name.lower(): package.version for package in distributions()}
    provenance = {
        "format": 1,
        **_commit(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "versions": dict(sorted(versions.items())),
    }
    write_text(path, json.dumps(provenance, indent=1) + "\n")


def _commit() -> dict[str, Any]:
    """Return the commit of the package's checkout, or of the git URL that it was installed from."""
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists() and shutil.which("git"):

        def git(*arguments: str) -> str:
            command = ["git", "-C", str(checkout), *arguments]
            return subprocess.run(command, capture_output=True, encoding="utf-8").stdout.strip()

        edits = git("status", "--porcelain", "--", "src", "workflow", "config", "Snakefile")
        return {"commit": git("rev-parse", "HEAD") or None, "modified": bool(edits)}
    origin = json.loads(distribution("gensmooth").read_text("direct_url.json") or "{}")
    return {"commit": origin.get("vcs_info", {}).get("commit_id"), "modified": None}


def deliver(folder: Path) -> None:
    """Put the workflow, the config and the paper's sources in a folder.

    A file that the user has edited is neither replaced nor removed.
    """
    ledger = folder / _DELIVERED
    try:
        delivered = dict(json.loads(ledger.read_bytes())) if ledger.exists() else {}
    except (ValueError, TypeError):
        raise InputError(f"{ledger} is damaged; delete it, and every file is kept") from None
    shipped = _files_in(SHIPPED)
    # The workflow reads whole folders, so a file that a release dropped would still be used.
    for name in (delivered.keys() - shipped) & _files_in(folder).keys():
        as_delivered = delivered.pop(name)
        if digest(folder / name) == as_delivered:
            (folder / name).unlink()
    for name, file in shipped.items():
        content = file.read_bytes()
        if name == "environment.yml":
            content = content.replace(b"--editable .", json.dumps(_requirement()).encode())
        ours, target = hashlib.sha256(content).hexdigest(), folder / name
        theirs = digest(target) if target.exists() else None
        if theirs not in (None, ours, delivered.get(name)):
            logging.getLogger(__name__).info("Keeping your %s", target)
            continue
        if theirs != ours:
            with replacing(target) as stream:
                stream.write(content)
        delivered[name] = ours
    write_text(ledger, json.dumps(delivered, indent=1) + "\n")


def _requirement() -> str:
    """Return the line by which pip installs this package again, from where it came."""
    installed = distribution("gensmooth")
    origin = json.loads(installed.read_text("direct_url.json") or "{}")
    if not origin:
        return f"gensmooth=={installed.version}"
    if vcs := origin.get("vcs_info"):
        return f"gensmooth @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"gensmooth @ {origin['url']}"


def _files_in(folder: Path) -> dict[str, Path]:
    files = sorted(path for pattern in _FILES for path in folder.glob(pattern))
    return {file.relative_to(folder).as_posix(): file for file in files}
