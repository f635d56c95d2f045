"""The workflow, config and paper sources, put in a folder so that they run outside a checkout."""

import hashlib
import json
import logging
from importlib.metadata import distribution
from pathlib import Path

from gensmooth.core.discovery import PACKAGE
from gensmooth.core.errors import InputError
from gensmooth.core.files import replacing, write_text

_FILES = [
    "Snakefile", "environment.yml", "config/*.yaml", "profiles/default/*.yaml", "workflow/**/*.*",
    "paper/main.tex", "paper/refs.bib", "paper/report.py", "paper/report_page.*",
    "paper/sections/*.tex", "paper/passages/*.md",
]  # fmt: skip
_DELIVERED = ".gensmooth-files.json"


def deliver(folder: Path) -> None:
    """A file that the user has edited is neither replaced nor removed."""
    source = PACKAGE / "template" if (PACKAGE / "template").is_dir() else PACKAGE.parents[1]
    ledger = folder / _DELIVERED
    try:
        delivered = dict(json.loads(ledger.read_bytes())) if ledger.exists() else {}
    except (ValueError, TypeError):
        raise InputError(f"{ledger} is damaged; delete it, and every file is kept") from None
    shipped = _files_in(source)
    # The workflow reads whole folders, so a file that a release dropped would still be used.
    for name in (delivered.keys() - shipped) & _files_in(folder).keys():
        as_delivered = delivered.pop(name)
        if _digest((folder / name).read_bytes()) == as_delivered:
            (folder / name).unlink()
    for name, file in shipped.items():
        content = file.read_bytes()
        if name == "environment.yml":
            content = content.replace(b"--editable .", json.dumps(_requirement()).encode())
        ours, target = _digest(content), folder / name
        theirs = _digest(target.read_bytes()) if target.exists() else None
        if theirs not in (None, ours, delivered.get(name)):
            logging.getLogger(__name__).info("Keeping your %s", target)
            continue
        if theirs != ours:
            with replacing(target) as stream:
                stream.write(content)
        delivered[name] = ours
    write_text(ledger, json.dumps(delivered, indent=1) + "\n")


def _requirement() -> str:
    """The line by which pip installs this package again, from where it came."""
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


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
