"""paper/report.html: the notebook paper/report.py, run and set as one self-contained page."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

import jupytext
from docutils.utils.math.latex2mathml import tex2mathml
from jupyter_client.kernelspec import KernelSpecManager
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from nbclient import NotebookClient

from gensmooth.core.files import write_text

# MathML needs no script, so the page reads offline.
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .use(anchors_plugin)
    .use(dollarmath_plugin, renderer=lambda tex, how: tex2mathml(tex, how["display_mode"]))
)


def build(outdir: Path, others: Sequence[str]) -> None:
    notebook = jupytext.read("paper/report.py")
    client = NotebookClient(notebook, kernel_name="python3")
    # With no folders to search, the kernel is this interpreter and not one the user installed.
    kernel = client.create_kernel_manager()
    kernel.kernel_spec_manager = KernelSpecManager(kernel_dirs=[])
    # A socket's whole path must fit in about 100 bytes.
    short = gettempdir() if len(os.fsencode(gettempdir())) < 60 else "/tmp"
    with TemporaryDirectory(dir=short) as sockets:
        kernel.transport, kernel.ip = "ipc", f"{sockets}/kernel"
        run = {"GENSMOOTH_OUTDIR": str(outdir.resolve()), "GENSMOOTH_OTHERS": " ".join(others)}
        client.execute(cwd="paper", env=os.environ | run)
    body = "\n".join(part for cell in notebook.cells for part in _html(cell))
    page = Path("paper/report_page.html").read_text(encoding="utf-8")
    write_text(outdir / "paper" / "report.html", page.replace("<!-- cells -->", body))


def _html(cell: Any) -> Iterator[str]:
    if cell.cell_type == "markdown":
        yield _MARKDOWN.render(cell.source)
    for output in cell.get("outputs", []):
        shown = output.get("data", {})
        yield shown.get("text/html") or _MARKDOWN.render(shown.get("text/markdown", ""))
