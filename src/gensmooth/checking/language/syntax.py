"""From text to a syntax tree, with messages that point at the place.

A step size or a momentum may hold *lists*, such as [1.5, 2.9]. One that is the whole text needs no
brackets.
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import chain, pairwise

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken
from lark.lark import PostLex

from gensmooth.core.errors import InputError

MAX_LENGTH = 10_000
MAX_ENTRIES = 2048
TOO_MANY_ENTRIES = f"the limit on a list is {MAX_ENTRIES:,} entries"
_LENGTH_OF_A_FLOAT = 25

_GRAMMAR = r"""
?sum: product ((PLUS | MINUS) product)*
?product: signed ((TIMES | OVER) signed | adjacent)*
adjacent: power
?signed: power | (PLUS | MINUS) signed -> sign
?power: atom | atom POWER signed | atom SUPERSCRIPT -> superscript | ROOT power -> root
?atom: NUMBER -> number
     | NAME -> name
     | FUNCTION "(" sum ")" -> call
     | EXTREME "(" sum ("," sum)* ")" -> extreme
     | ("(" sum ")" | "{" sum "}") -> group
     | OPEN sum CLOSE -> absolute

PLUS: "+"
MINUS: /[-−–]/
TIMES: /[*×·⋅∗]/
OVER: /[\/÷]/
POWER.2: "**" | "^"
ROOT: "√"
SUPERSCRIPT: /⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+/
NUMBER: /([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-−+]?[0-9]+)?/
NAME: /[^\W\d⁰¹²³⁴⁵⁶⁷⁸⁹][^\W⁰¹²³⁴⁵⁶⁷⁸⁹]*/
BAR: "|"
%declare FUNCTION EXTREME OPEN CLOSE
%ignore /[\s\u200b\ufeff]+/
"""
_GRAMMAR_OF_LISTS = r"""
?sum_or_list: sum | sum _more -> listed
%extend ?atom: "(" sum _more ")" -> listed | LSQB sum _more? "]" -> listed
_more: (COMMA sum)+ COMMA? | COMMA
COMMA: ","
LSQB: "["
"""
FUNCTIONS = [
    "exp", "log", "ln", "log2", "log10", "sqrt", "abs",
    *(f"{name}{h}" for h in ("", "h") for name in ("sin", "cos", "tan", "cot", "sec", "csc")),
    *(f"{a}{f}{h}" for a in ("a", "arc") for h in ("", "h") for f in ("sin", "cos", "tan")),
]  # fmt: skip
EXTREMES = ["max", "min"]
ELL = ["ell", "ℓ"]
"""A function in a step or a bound, and elsewhere a name like any other."""
_HEAD = re.compile(r"\s*[^\W\d]\w*\s*(\([\w\s,]*\))?\s*:?=")
_ENDS_OPERAND = {"NUMBER", "NAME", "RPAR", "RBRACE", "RSQB", "CLOSE", "SUPERSCRIPT"}
_HINTS = {
    ",": "a comma has no meaning here: decimals take a point, and only max and min take two terms",
    "[": "square brackets are not read: write ( ) to group, and x1 for a coordinate",
    ".": "a point belongs in a number: write exp(x) and x^2, with no prefix",
    "\\": "LaTeX commands are not read: write exp(x), sqrt(x) and a/b",
}
ONLY_STEPS_ARE_LISTS = "only a step or a momentum can be a list"
_HINTS_FOR_LISTS = {
    ",": "a term is missing before this comma, or the function takes only one",
    ";": "commas part the entries of a list, and decimals take a point",
    "]": "a term or a bracket is missing here; a list cannot be empty",
    "[": "a list cannot stand here",
}


class MistakeError(Exception):
    """Something wrong at one place of a formula."""

    def __init__(self, position: int | None, message: str) -> None:
        self.position, self.message = position or 0, message

    def shown_in(self, text: str) -> InputError:
        """Return the error for the user, with the text and a caret under the place."""
        start = max(0, self.position - 40)
        excerpt = "".join(c if c.isprintable() else " " for c in text[start : self.position + 30])
        caret = " " * (self.position - start) + "^"
        return InputError(f"{self.message} (character {self.position + 1})\n  {excerpt}\n  {caret}")


class _Context(PostLex):
    """A pass over the tokens that tells functions from variables, and opening from closing bars."""

    always_accept = ("BAR",)

    def __init__(self, functions: list[str]) -> None:
        self._functions = functions

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        opened: list[str] = []
        # `run_on`: an operand has directly followed a closing bar, as in |a|b|c|.
        previous, run_on = "", False
        for token, following in pairwise(chain(stream, [None])):
            assert token is not None
            kind = token.type
            if kind == "NAME" and token.lower() in self._functions:
                kind = "FUNCTION"
            elif kind == "NAME" and token.lower() in EXTREMES and following == "(":
                kind = "EXTREME"
            elif kind == "BAR":
                closes = previous in _ENDS_OPERAND and opened[-1:] == ["OPEN"]
                kind = "CLOSE" if closes else "OPEN"
                if run_on and kind == "OPEN" and previous in _ENDS_OPERAND:
                    raise MistakeError(token.start_pos, "these bars are ambiguous: write abs( )")
            if previous == "FUNCTION" and kind != "LPAR":
                raise MistakeError(token.start_pos, "a function needs brackets, as in sin(x)^2")
            if previous == "CLOSE" and kind not in ("PLUS", "MINUS", "TIMES", "OVER", "CLOSE"):
                run_on = kind in ("NAME", "NUMBER", "FUNCTION", "EXTREME", "LPAR")
            elif kind in ("PLUS", "MINUS") and not opened:
                run_on = False
            if kind in ("LPAR", "LBRACE", "LSQB", "OPEN"):
                opened.append(kind)
            elif kind in ("RPAR", "RBRACE", "RSQB", "CLOSE") and opened:
                opened.pop()
            previous = kind
            yield token.update(type=kind)


@cache
def _parser(with_ell: bool, with_lists: bool) -> Lark:
    functions = [*FUNCTIONS, *ELL] if with_ell else FUNCTIONS
    more, start = (_GRAMMAR_OF_LISTS, "sum_or_list") if with_lists else ("", "sum")
    return Lark(
        _GRAMMAR + more, start=start, parser="lalr", lexer="basic", postlex=_Context(functions),
        propagate_positions=True,
    )  # fmt: skip


def parse(text: str, with_ell: bool = False, with_lists: bool = False) -> Tree[Token]:
    """Return the syntax tree of a formula. `with_ell` makes ell and ℓ the names of a function."""
    commas = text.count(",") if with_lists else 0
    if commas > MAX_ENTRIES:
        raise InputError(TOO_MANY_ENTRIES)
    if len(text) > (limit := MAX_LENGTH + _LENGTH_OF_A_FLOAT * commas):
        raise InputError(f"the formula has {len(text):,} characters; the limit is {limit:,}")
    body = _HEAD.sub(lambda head: " " * head.end(), text, 1) if _HEAD.match(text) else text
    try:
        return _parser(with_ell, with_lists).parse(body)
    except UnexpectedInput as error:
        if isinstance(error, UnexpectedToken) and error.token.type == "$END":
            ending = "ends too soon: a term or a closing bracket is missing"
            message = f"the formula {ending if body.strip() else 'is empty'}"
            raise MistakeError(len(text.rstrip()), message) from None
        character = text[error.pos_in_stream or 0]
        hints = _HINTS | _HINTS_FOR_LISTS if with_lists else _HINTS
        message = hints.get(character, f"unexpected {character!r}")
        if not with_lists and character in ",[":
            message += f"; {ONLY_STEPS_ARE_LISTS}"
        raise MistakeError(error.pos_in_stream, message) from None
