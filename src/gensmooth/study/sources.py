"""The files behind a workflow step, so that Snakemake reruns it when one changes."""

import hashlib
import linecache
import sys
import sysconfig
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import grimp

from gensmooth.core.discovery import PACKAGE, modules_in

_SETTINGS = "gensmooth.study.settings"
_DISPATCHERS = ["gensmooth.cli", "gensmooth.study.steps"]
"""Every job passes through these. Their functions import what one command or step needs."""


@cache
def _imports() -> grimp.ImportGraph:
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
        for imported in {"gensmooth.api", *methods, *theorems} - {unseen}:
            graph.add_import(importer=unseen, imported=imported)
    return graph


def _full_names(folder: str) -> set[str]:
    return {f"gensmooth.{module}" for module in modules_in(folder).values()}


def _file(module: str) -> Path:
    path = PACKAGE.joinpath(*module.split(".")[1:])
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def nearby(path: Path) -> Path:
    """The path from the working folder, if it lies within.

    A relative path survives moving the checkout, where an absolute one would rerun everything.
    """
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path


def code(*modules: str, settings: bool = False) -> list[str]:
    """The package's files that a job runs: the command, these modules, and all that they import.

    settings.py counts only if `settings` is set. Most steps get its values as parameters.
    """
    names = {f"gensmooth.{module}" for module in ("__main__", *modules)}
    names = names.union(*map(_imports().find_upstream_modules, names))
    packages = {name.rsplit(".", k)[0] for name in names for k in range(1, name.count(".") + 1)}
    files = map(_file, (names | packages) - (set() if settings else {_SETTINGS}))
    return sorted(str(nearby(file)) for file in files if file.exists())


def users_modules(names: Iterable[str]) -> list[Path]:
    """The files of those loaded modules that are neither Python's, installed, nor ours."""
    files = (getattr(sys.modules[name], "__file__", None) for name in names)
    libraries = [PACKAGE, Path(sysconfig.get_path("stdlib"))]
    return sorted(
        nearby(path)
        for path in map(Path, filter(None, files))
        if not any(map(path.is_relative_to, libraries))
        and not {"site-packages", "dist-packages"} & set(path.parts)
        and path.is_file()
    )


@cache
def digest(file: Path) -> str:
    """The SHA-256 of a user's file, for a rule's parameters.

    Snakemake looks at an input's content only if it is newer than the output, so it would miss an
    older file that is moved into its place.
    """
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
