"""paper/report.html: the notebook paper/report.py, run and set as one self-contained page."""

import ast
import re
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import jupytext

from gensmooth.core.files import write_text
from gensmooth.study.documents import markup, mathml
from gensmooth.study.documents.notebook import RUN


def build(outdir: Path, others: Sequence[str]) -> None:
    """Run the notebook's cells in this process, and write what they show as one page."""
    RUN.set((outdir.resolve(), others))
    variables: dict[str, Any] = {}
    with chdir("paper"):
        shown = [_shown_by(cell, variables) for cell in jupytext.read("report.py").cells]
    body = "\n".join(html for html in shown if html is not None)
    parts = {
        "style": f"<style>\n{_template('css')}</style>",
        "contents": markup.contents(body),
        "cells": mathml.as_in_tex(body),
        "script": f"<script>\n{_template('js')}</script>",
    }
    # In one pass, so that nothing in a part is taken for a place to fill.
    page = re.sub(f"<!-- ({'|'.join(parts)}) -->", lambda at: parts[at[1]], _template("html"))
    write_text(outdir / "paper" / "report.html", page)


def _template(suffix: str) -> str:
    return Path(f"paper/report_page.{suffix}").read_text(encoding="utf-8")


def _shown_by(cell: Any, variables: dict[str, Any]) -> str | None:
    """Return a cell's HTML. As in Jupyter, code shows the value of its last line, if it has one."""
    if cell.cell_type != "code":
        return markup.blocks(cell.source)
    file = "a cell of paper/report.py"
    code = ast.parse(cell.source, file)
    last = code.body.pop() if code.body and isinstance(code.body[-1], ast.Expr) else None
    exec(compile(code, file, "exec"), variables)
    if not isinstance(last, ast.Expr):
        return None
    value = eval(compile(ast.Expression(last.value), file, "eval"), variables)
    return value._repr_html_() if hasattr(value, "_repr_html_") else None
