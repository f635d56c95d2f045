"""The pieces of the report's HTML."""

import html
import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

from gensmooth.study.documents import mathml

_MATHEMATICS = r"(\$\$[^$]+\$\$|\$[^$]+\$)"
_MARKDOWN = (
    MarkdownIt("commonmark", {"html": False})
    .use(anchors_plugin)
    .use(dollarmath_plugin, renderer=lambda tex, how: mathml.from_latex(tex, how["display_mode"]))
)
# With no element around a formula, the punctuation after it can be tied to it.
_MARKDOWN.add_render_rule("math_inline", lambda _, at, k, *rest: mathml.from_latex(at[k].content))


def blocks(markdown: str) -> str:
    return _MARKDOWN.render(markdown)


def inline(markdown: str) -> str:
    return _MARKDOWN.renderInline(markdown)


def with_mathml(text: str) -> str:
    """What lies between dollars is set as mathematics, if it can be. All else stays text."""

    def piece(part: str) -> str:
        if re.fullmatch(_MATHEMATICS, part):
            with suppress(*mathml.ERRORS):
                return mathml.from_latex(part.strip("$"))
        return html.escape(part)

    return "".join(map(piece, re.split(_MATHEMATICS, text)))


def output(path: str, text: str) -> str:
    """A link to a file of the outdir, from paper/report.html there."""
    return f'<a href="../{quote(path)}">{html.escape(text)}</a>'


def verdict(words: str) -> str:
    """A badge, which takes its colour from the first word."""
    return f'<span class="verdict {re.split("[ ,]", words)[0]}">{words}</span>'


def section(anchor: str, label: str, title: str, body: str) -> str:
    """The table of contents lists it as `label`, which is text. The title is HTML."""
    label = html.escape(label)
    return (
        f'<section id="{anchor}" data-contents="{label}">'
        f'<p class="label">{label}</p><h3>{title}</h3>{body}</section>'
    )


def folded_section(anchor: str, label: str, title: str, body: str, aside: str = "") -> str:
    """Only its heading shows at first. Without a label, the table of contents leaves it out."""
    listed = f' data-contents="{html.escape(label)}"' if label else ""
    above = f'<span class="label">{html.escape(label)}</span>' if label else ""
    return (
        f'<details class="topic" id="{anchor}"{listed}>'
        f"<summary>{above}<h3>{title}</h3>{aside}</summary>{body}</details>"
    )


def details(anchor: str, bodies: Mapping[str, str]) -> str:
    """One fold for each heading, which is Markdown, in the section with this anchor."""
    folds = (
        f'<details id="{anchor}-{place}"><summary>{inline(heading)}</summary>{body}</details>'
        for place, (heading, body) in enumerate(bodies.items(), start=1)
    )
    return f'<div class="folds">{"".join(folds)}</div>' if bodies else ""


def contents(page: str) -> str:
    """The page's parts, and under each its labelled sections."""
    parts = re.findall(r'<h2 id="(.+?)">(.+?)</h2>(.*?)(?=<h2 id="|\Z)', page, re.DOTALL)

    def entry(anchor: str, title: str, body: str = "") -> str:
        sections = re.findall(r'<[^<>]+ id="([^"]+)" data-contents="([^"]+)">', body)
        under = f"<ul>{''.join(entry(*found) for found in sections)}</ul>" if sections else ""
        return f'<li><a href="#{anchor}">{title}</a>{under}</li>'

    return f"<ul>{''.join(entry(*part) for part in parts)}</ul>"
