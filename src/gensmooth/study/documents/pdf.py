"""paper/main.pdf, built in a scratch folder so that it sees this run's outputs and no others."""

import os
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from gensmooth.core.errors import InputError
from gensmooth.core.files import replacing

NO_LATEXMK = (
    "paper/main.pdf needs latexmk; on Debian: "
    "apt-get install texlive-latex-base texlive-latex-recommended lmodern latexmk"
)


def build(outdir: Path) -> None:
    if not shutil.which("latexmk"):
        raise InputError(NO_LATEXMK)
    with TemporaryDirectory() as scratch:
        paper = Path(scratch, "paper")
        shutil.copytree("paper/sections", paper / "sections")
        shutil.copytree(outdir / "paper" / "generated", paper / "generated")
        shutil.copytree(outdir / "figures", paper.with_name("figures"))
        for name in ("main.tex", "refs.bib"):
            shutil.copy(Path("paper", name), paper)
        latexmk = subprocess.run(
            ["latexmk", "-pdf", "-norc", "-halt-on-error", "-interaction=nonstopmode", "main"],
            cwd=paper,
            env=os.environ | {"SOURCE_DATE_EPOCH": "0", "FORCE_SOURCE_DATE": "1"},
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
        if latexmk.returncode:
            raise InputError(f"LaTeX could not build the paper:\n{latexmk.stdout[-2000:]}")
        with replacing(outdir / "paper" / "main.pdf") as stream:
            stream.write((paper / "main.pdf").read_bytes())
