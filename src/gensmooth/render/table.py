"""Tables and numbers, written once and shown in LaTeX, HTML or a terminal.

What is drawn or printed comes from rounded values, which are the same on every processor.
Plain strings stay text in each form.
"""

import html
import math
import re
import textwrap
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from pylatexenc.latexencode import unicode_to_latex
from tabulate import simple_separated_format, tabulate

from gensmooth.core.records import Record

DRAWN_DIGITS = 4
"""Finer than a pixel, on an axis that starts at 0 or is logarithmic."""


def without_noise(value: float) -> float:
    """Round to ten digits, so that a tie such as 0.125 falls the same way on every processor."""
    return float(f"{value:.10g}")


def for_drawing(record: Record) -> Record:
    """Round the floats in a record's tables to four digits. Counts stay as they are."""
    tables = {
        stem: table.assign(**table.select_dtypes(float).map(_rounded))
        for stem, table in record.tables.items()
    }
    return replace(record, tables=tables)


def _rounded(value: Any) -> float:
    return float(f"{without_noise(value):.{DRAWN_DIGITS}g}")


SCREEN = 100
"""The width of a terminal, in columns."""
_LONG_WORD, _BREAK_EVERY = re.compile(r"(\S{13,})"), 5
# Spaces that cannot stretch leave a wrapped cell ragged, without the array package.
_RAGGED = (
    r"\spaceskip=.33em \medmuskip=3mu \thickmuskip=4mu "
    r"\hbadness=10000 \hyphenpenalty=9999 \linepenalty=5000 %"
)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# What pdfLaTeX cannot set without further packages is shown as its code point.
_NOT_TYPESET = re.compile(r"[^ -~²À-ÏÑ-ïñ-ýÿ-ăĆ-ďĒ-ėĚ-ĥĹ-ľŁ-ňŌ-ťŨ-űŴ-žΑ-ΡΣ-Ωα-ωℓ–—‘’“”≤≥∞…∇]")


class Math(NamedTuple):
    """A cell with a LaTeX form of its own."""

    text: str
    latex: str


Cell = str | Math
ETA, RHO, EPS = Math("η", r"$\eta$"), Math("ρ", r"$\rho$"), Math("ε", r"$\varepsilon$")
AT_EDGE = Math("†", r"$^\dagger$")


def number(value: float | None) -> Math:
    """Show a measurement to three significant digits, as later ones vary between machines."""
    if value is None or math.isnan(value):
        return Math("n/a", "n/a")
    value = value if isinstance(value, int) else without_noise(value)
    if math.isinf(value):
        return Math("∞", r"\ensuremath{\infty}")
    mantissa, exponent = f"{value:.2e}".split("e")
    power = int(exponent)
    if value == 0 or (isinstance(value, int) and power < 3):
        text = latex = str(int(value))
    elif -3 < power < 3:
        text = latex = f"{value:.{2 - power}f}"
    else:
        text = f"{mantissa}×10{str(power).translate(_SUPERSCRIPTS)}"
        latex = rf"{mantissa}{{\times}}10^{{{power}}}"
    return Math(text.replace("-", "−"), rf"\ensuremath{{{latex}}}")


def exact(value: float) -> Math:
    """Show a setting or a count, without padding it to three digits."""
    if value == int(value) and abs(value) < 1e6:
        return Math(f"{int(value):,}", f"{int(value):,}")
    text, latex = number(float(value))
    if "×" not in text:
        return Math(f"{value:.3g}", rf"\ensuremath{{{value:.3g}}}")
    return Math(text.replace("1.00×", ""), latex.replace(r"1.00{\times}", ""))


def steps(value: float | None) -> Math:
    """Show a count of steps, rounded up. From 1,000 on it has three digits."""
    if value is None or not math.isfinite(value):
        return number(None)
    return exact(math.ceil(without_noise(value))) if value < 1000 else number(float(value))


def joined(*cells: Cell) -> Math:
    """Join cells into one, with nothing between them."""
    return Math("".join(map(as_text, cells)), "".join(map(as_latex, cells)))


def as_latex(cell: Cell) -> str:
    """Give a cell's LaTeX. A plain string is escaped, so it stays text."""
    if isinstance(cell, Math):
        return cell.latex
    cell = cell.replace("‖", "||").replace("−", "-")
    text = _NOT_TYPESET.sub(lambda c: f"(U+{ord(c[0]):04X})", unicodedata.normalize("NFC", cell))
    # After \\ or a rule, LaTeX would take a bracket or a star for an argument.
    guard = "{}" if text.lstrip().startswith(("[", "*", "(")) else ""
    return guard + str(unicode_to_latex(text))


def _breakable(cell: Cell) -> str:
    """Give a cell's LaTeX, in which a long word, such as a user's name, may break anywhere."""
    if isinstance(cell, Math):
        return cell.latex
    parts = _LONG_WORD.split(unicodedata.normalize("NFC", cell))
    return "".join(
        r"\allowbreak{}".join(map(as_latex, textwrap.wrap(part, _BREAK_EVERY)))
        if _LONG_WORD.fullmatch(part)
        else as_latex(part)
        for part in parts
    )


def as_text(cell: Cell) -> str:
    """Give a cell's plain text."""
    return cell.text if isinstance(cell, Math) else cell


def _as_html(cell: Cell) -> str:
    """Give a cell's HTML, with the powers in mathematics raised."""
    text = html.escape(as_text(cell))
    power = r"\^(?:\(([^()]+)\)|(-?\d+(?:\.\d+)?))"
    return re.sub(power, r"<sup>\1\2</sup>", text) if isinstance(cell, Math) else text


def _html_class(side: str, cell: Cell) -> str:
    """Choose a cell's CSS class. Only a long cell may break across lines."""
    if side == "r":
        return "r"
    return "long" if len(as_text(cell)) > 24 else "l"


@dataclass(frozen=True)
class Table:
    """A table that can be shown in LaTeX, in HTML or in a terminal."""

    alignment: str
    """One of l and r for each column."""
    header: Sequence[Cell]
    rows: Sequence[Sequence[Cell]]
    """A row of one cell, in a table of several columns, heads the rows under it."""
    notes: Sequence[Cell] = ()
    """Paragraphs under the table. They are part of it, so they go wherever it is pasted."""
    inches: Mapping[int, float] = field(default_factory=dict)
    """By their place, the columns whose cells LaTeX wraps, and their widths."""
    padding: float = 2.5
    """In LaTeX, the points on each side of a cell. The default is for a table with no room."""

    def _is_heading(self, row: Sequence[Cell]) -> bool:
        return len(row) == 1 < len(self.alignment)

    def latex(self) -> str:
        """Write a tabular that needs only booktabs and amsmath. It sets its own small type."""

        def row(cells: Sequence[Cell]) -> str:
            if self._is_heading(cells):
                span = rf"\multicolumn{{{len(self.alignment)}}}{{@{{}}l}}"
                return rf"{span}{{\itshape {as_latex(cells[0])}}} \\"
            shown = (
                _breakable(c) if k in self.inches else as_latex(c) for k, c in enumerate(cells)
            )
            return " & ".join(shown) + r" \\"

        header = " & ".join(map(as_latex, self.header)) + r" \\"
        columns = "".join(
            f"p{{{self.inches[k]}in}}" if k in self.inches else side
            for k, side in enumerate(self.alignment)
        )
        between = "\n\\addlinespace[2pt]\n" if self.inches else "\n"
        lines = [
            "% Generated by gensmooth from the records in results/.",
            r"\begingroup\fontsize{8}{9.5}\selectfont%",
            rf"\setlength{{\tabcolsep}}{{{self.padding}pt}}%",
            *([_RAGGED] if self.inches else []),
            rf"\begin{{tabular}}{{@{{}}{columns}@{{}}}}",
            *(r"\toprule", header, r"\midrule", between.join(map(row, self.rows)), r"\bottomrule"),
        ]
        if self.notes:
            span = rf"\multicolumn{{{len(self.alignment)}}}{{@{{}}p{{0.95\linewidth}}@{{}}}}"
            text = r"\newline ".join(map(_breakable, self.notes))
            lines += [r"\addlinespace[2pt]", rf"{span}{{\raggedright {text}}}"]
        return "\n".join([*lines, r"\end{tabular}\endgroup", ""])

    def html(self, links: Sequence[str] = ()) -> str:
        """Write it as HTML. Each row but a heading links to the next of `links`."""
        targets = iter(links)

        def row(tag: str, cells: Sequence[Cell]) -> str:
            texts = list(map(_as_html, cells))
            if self._is_heading(cells):
                return f"<tr><td colspan={len(self.alignment)}><em>{texts[0]}</em></td></tr>"
            if tag == "td" and (target := next(targets, None)):
                texts[0] = f'<a href="{html.escape(target)}">{texts[0]}</a>'
            kinds = map(_html_class, self.alignment, cells)
            pairs = zip(kinds, texts, strict=True)
            return f"<tr>{''.join(f'<{tag} class={k}>{text}</{tag}>' for k, text in pairs)}</tr>"

        body = "\n".join(row("td", cells) for cells in self.rows)
        notes = "".join(f"<p class=note>{_as_html(note)}</p>" for note in self.notes)
        table = f"<table><thead>{row('th', self.header)}</thead><tbody>{body}</tbody></table>"
        # The keyboard can scroll only what it can reach.
        return f"<div class=scrolls tabindex=0>{table}</div>{notes}"

    def text(self) -> str:
        """Write it for a terminal. The columns close up if they would not fit the screen."""
        full = [self.header, *(row for row in self.rows if not self._is_heading(row))]
        cells = [[as_text(cell) for cell in row] for row in full]
        sides = ["left" if side == "l" else "right" for side in self.alignment]
        cells.insert(1, ["-" * max(map(len, column)) for column in zip(*cells, strict=True)])
        for gap in ("  ", " "):
            style = simple_separated_format(gap)
            table = tabulate(cells, (), style, colalign=sides, disable_numparse=True)
            if len((lines := table.splitlines())[1]) <= SCREEN:
                break
        for place, row in enumerate(self.rows, start=2):
            if self._is_heading(row):
                lines.insert(place, as_text(row[0]))
        return "\n".join([*lines, *(textwrap.fill(as_text(note), SCREEN) for note in self.notes)])


def stacked(*lines: Cell) -> Math:
    """Make a heading that LaTeX sets on several lines."""
    stack = r" \\ ".join(map(as_latex, lines))
    return Math(
        " ".join(map(as_text, lines)), rf"\begin{{tabular}}[b]{{@{{}}l@{{}}}}{stack}\end{{tabular}}"
    )
