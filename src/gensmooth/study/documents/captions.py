"""Each caption is one reStructuredText file, which Snakemake's own report reads as it is."""

from pathlib import Path

from docutils.core import publish_parts

FOLDER = Path("workflow/captions")
_OPTIONS = {
    "_disable_config": True,
    "halt_level": 2,
    "math_output": "MathML",
    # Docutils warns unless these two are set.
    "legacy_column_widths": False,
    "use_latex_citations": True,
}


def caption(name: str, writer: str, project: Path = Path()) -> str:
    """The caption of a figure, for the writer "latex" or "html5"."""
    source = (project / FOLDER / f"{name}.rst").read_text(encoding="utf-8")
    return str(publish_parts(source, writer=writer, settings_overrides=_OPTIONS)["body"]).strip()
