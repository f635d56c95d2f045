"""What made a run. It is kept apart from the results, which must not differ between runs."""

import json
import platform
import shutil
import subprocess
from importlib.metadata import distribution, distributions
from pathlib import Path
from typing import Any

from gensmooth.core.discovery import PACKAGE
from gensmooth.core.files import write_text


def write(path: Path) -> None:
    versions = {package.name.lower(): package.version for package in distributions()}
    found = {
        "format": 1,
        **_commit(),
        "python": platform.python_version(),
        "platform": platform.platform(),
        "versions": dict(sorted(versions.items())),
    }
    write_text(path, json.dumps(found, indent=1) + "\n")


def _commit() -> dict[str, Any]:
    """Of the checkout that holds the package, or of the git URL that it was installed from."""
    checkout = PACKAGE.parents[1]
    if (checkout / ".git").exists() and shutil.which("git"):

        def git(*arguments: str) -> str:
            command = ["git", "-C", str(checkout), *arguments]
            return subprocess.run(command, capture_output=True, encoding="utf-8").stdout.strip()

        edits = git("status", "--porcelain", "--", "src", "workflow", "config", "Snakefile")
        return {"commit": git("rev-parse", "HEAD") or None, "modified": bool(edits)}
    origin = json.loads(distribution("gensmooth").read_text("direct_url.json") or "{}")
    return {"commit": origin.get("vcs_info", {}).get("commit_id"), "modified": None}
