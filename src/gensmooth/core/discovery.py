"""Theorems and methods are found by their files' names, so that no list of them is kept."""

from pathlib import Path

from gensmooth.core.errors import InputError

PACKAGE = Path(__file__).parents[1]


def modules_in(folder: str) -> dict[str, str]:
    """List the modules in that folder of the package, by their files' stems. None is imported."""
    found: dict[str, str] = {}
    for file in sorted((PACKAGE / folder).rglob("[!_.]*.py")):
        if file.stem in found:
            raise InputError(f"two files under {folder}/ are named {file.name}")
        found[file.stem] = ".".join(file.relative_to(PACKAGE).with_suffix("").parts)
    return found
