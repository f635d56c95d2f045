"""A theorem's labels, in words."""

import re
import textwrap
from collections.abc import Mapping
from typing import Any

from pylatexenc.latex2text import LatexNodes2Text

Labels = Mapping[str, Any]
_HYPOTHESES = {
    "minimiser": "with a minimiser",
    "strongly_convex": "μ-strongly convex",
    "sub_quadratic": "with a sub-quadratic ℓ",
}
_NOTATION = (
    "Δ = f(x₀) − f*, R = ‖x₀ − x*‖, and G(F) is the largest u with u² ≤ 2ℓ(2u)F. "
    "Every f is ℓ-smooth and bounded below."
)


def citation(labels: Labels) -> str:
    """Empty for a theorem that names no source."""
    return f"{labels['source']}, {labels['number']}" if labels["source"] else ""


def hypotheses(labels: Labels) -> str:
    return ", ".join(_HYPOTHESES.get(name, name) for name in labels["hypotheses"])


def listing(theorems: Mapping[str, Labels]) -> str:
    entries = []
    for name, labels in theorems.items():
        head = "; ".join(filter(None, [f"{name}: {labels['title']}", citation(labels)]))
        assumed = f"For f {hypotheses(labels)}. " if labels["hypotheses"] else ""
        body = assumed + _plain(labels["statement"])
        entries.append(f"{head}\n{textwrap.indent(textwrap.fill(body, 96), '    ')}")
    return "\n\n".join([*entries, textwrap.fill(_NOTATION, 100)])


def _plain(latex: str) -> str:
    """pylatexenc drops the bars of a norm, the space after ≤, and operators such as min."""
    latex = latex.replace(r"\|", "‖").replace(r"\le ", "≤ ")
    latex = re.sub(r"\\(min|max|inf|sup|exp|log)\b", r"\1", latex)
    return LatexNodes2Text(strict_latex_spaces="based-on-source").latex_to_text(latex)
