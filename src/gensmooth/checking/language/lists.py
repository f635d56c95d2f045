"""The refusal of lists that their author may have meant otherwise.

A comma is *tight* if no space follows it. Between two whole numbers it may be a decimal comma.
"""

import re
from itertools import pairwise
from typing import Any

from lark import Token, Tree

from gensmooth.checking.language.syntax import MAX_ENTRIES, TOO_MANY_ENTRIES, MistakeError


def refuse_slips(tree: Tree[Token], text: str) -> None:
    """Raise a `MistakeError` at a list that is nested, long or ambiguous."""
    for node in tree.iter_subtrees():
        if node.data == "listed":
            _refuse_in_a_list(node, text)
        elif node.data in ("sum", "product"):
            _refuse_python(node)
        elif node.data == "adjacent" and text[node.meta.start_pos] == "[":
            raise MistakeError(node.meta.start_pos, "write * before a list; it is not an index")


def _refuse_in_a_list(node: Tree[Token], text: str) -> None:
    entries = [child for child in node.children if isinstance(child, Tree)]
    if len(entries) > MAX_ENTRIES:
        raise MistakeError(node.meta.start_pos, TOO_MANY_ENTRIES)
    for entry in entries:
        if inner := next(entry.find_data("listed"), None):
            raise MistakeError(inner.meta.start_pos, "a list cannot hold another list")
        start, end = entry.meta.start_pos, entry.meta.end_pos
        if spaced := re.compile(r"[0-9.]\s+[-−]?[0-9.]").search(text, start, end):
            raise MistakeError(spaced.start() + 1, "a comma is missing between these numbers")
    _refuse_a_decimal_comma(node, entries)


def _refuse_a_decimal_comma(node: Tree[Token], entries: list[Tree[Token]]) -> None:
    """Refuse 0,5 and [1,5, 2,9], but not [1,2] or 1.5,2,3, whose commas are all alike."""
    tight = [b.meta.start_pos == a.meta.end_pos + 1 for a, b in pairwise(entries)]
    has_points = any(entry.data == "number" and "." in str(entry.children[0]) for entry in entries)
    is_plainly_a_list = all(tight) and (has_points or _is_in_square_brackets(node))
    for before, after in pairwise(entries):
        whole, first = _tokens(before)[-1], _tokens(after)[0]
        digits = re.match(r"[0-9]+(?![0-9.])", first)
        if not (whole.isdecimal() and digits and whole.end_pos + 1 == first.start_pos):
            continue
        if not is_plainly_a_list or (whole == "0" and not has_points) or re.match("0.", digits[0]):
            cure = f"{whole}.{digits[0]} for a decimal, or a space after the comma for a list"
            raise MistakeError(whole.end_pos, f"{whole},{digits[0]} is ambiguous: write {cure}")


def _tokens(node: Tree[Token]) -> list[Any]:
    return list(node.scan_values(lambda _: True))


def _refuse_python(node: Tree[Token]) -> None:
    """Refuse [1.5]*3 and 3*[1.5] + [2.9], with which Python repeats and joins lists."""
    parts: list[Any] = node.children
    if node.data == "sum" and len(terms := list(filter(_is_a_python_list, parts))) > 1:
        raise MistakeError(terms[1].meta.start_pos, "a sum of lists is ambiguous: write one list")
    for left, sign, right in zip(parts, parts[1:], parts[2:], strict=False):
        if _is_in_square_brackets(left) and sign == "*" and _is_whole(right):
            cure = f"write {right.children[0]}.0 to scale it; a list repeats by itself"
            raise MistakeError(sign.start_pos, f"a list times a whole number is ambiguous: {cure}")


def _is_a_python_list(node: Any) -> bool:
    """Return whether it is a list in square brackets, or a whole number times one."""
    if isinstance(node, Tree) and node.data == "product" and _is_whole(node.children[0]):
        node = node.children[-1]
    return _is_in_square_brackets(node)


def _is_whole(node: Any) -> bool:
    return bool(node.data == "number" and node.children[0].isdecimal())


def _is_in_square_brackets(node: Any) -> bool:
    return isinstance(node, Tree) and node.data == "listed" and node.children[0] == "["
