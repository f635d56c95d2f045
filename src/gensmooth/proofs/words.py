"""The sentences of a proof, written once for the terminal and for LaTeX."""

import re
from collections.abc import Iterable, Mapping

import sympy as sp
from sympy.printing.latex import LatexPrinter

from gensmooth.checking.language.reading import Function
from gensmooth.proofs.orders import t
from gensmooth.render.table import Cell, Math, as_latex, as_text
from gensmooth.symbolic.printing import with_decimals, written

_SIGNS = str.maketrans({
    "″": "''", "′": "'", "‖": r"\|", "∇": r"\nabla ", "²": "^2", "≤": r"\le ", "ρ": r"\rho ",
    "ℓ": r"\ell ", "∞": r"\infty ", "→": r"\to ", "φ": r"\varphi ", "±": r"\pm ",
    "≥": r"\ge ", "ᵀ": r"^\top ", "·": r"\cdot ", "−": "-",
})  # fmt: skip


def say(sentence: str, *parts: Cell) -> Math:
    """Mathematics stands between dollars, and each {} takes one of the parts."""
    latex = re.sub(r"\$.*?\$", lambda maths: maths[0].translate(_SIGNS), sentence)
    latex = re.sub(r"\^(?:\((.*?)\)|([\d.]+))", r"^{{\1\2}}", latex).replace("ö", r"\"o")
    return Math(
        sentence.replace("$", "").format(*map(as_text, parts)), latex.format(*map(as_latex, parts))
    )


def listed(parts: Iterable[Cell], separator: str = ", ") -> Math:
    cells = list(parts)
    return say(separator.join(["{}"] * len(cells)), *cells)


def unused_name(f: Function, letter: str) -> str:
    """For a variable of ours, which must not be taken for one of the user's."""
    return letter if letter not in f.names else unused_name(f, letter + "0")


def shown(f: Function, e: sp.Expr) -> Math:
    """A formula in the variables of f and in t, for use between dollars."""
    return named(e, {t: unused_name(f, "t"), **dict(zip(f.symbols, f.names, strict=True))})


def named(e: sp.Expr, names: Mapping[sp.Symbol, Cell]) -> Math:
    printer = _Latex({"symbol_names": {x: _latex_name(name) for x, name in names.items()}})
    text = written(e, {x: as_text(name) for x, name in names.items()})
    latex = printer.doprint(with_decimals(e))
    return Math(text, latex.replace(r"\operatorname", r"\mathrm"))  # That one needs amsmath.


def _latex_name(name: Cell) -> str:
    if isinstance(name, Math):
        return name.latex
    if parts := re.fullmatch(r"([a-zA-Z])([0-9]*)", name):
        return f"{parts[1]}_{{{parts[2]}}}" if parts[2] else name
    return rf"\mbox{{\itshape {as_latex(name)}}}"


class _Latex(LatexPrinter):  # type: ignore[misc]
    def _print_maximum(self, call: sp.Expr, exp: str | None = None) -> str:
        terms = ", ".join(map(self._print, call.args))
        return rf"\{call.func.__name__[:3]}\left({terms}\right)" + (f"^{{{exp}}}" if exp else "")

    _print_minimum = _print_maximum

    def _print_ComplexRootOf(self, root: sp.CRootOf) -> str:
        return rf"{root.evalf(15)}\ldots"
