"""Every numbered statement of the original, with how we test it, or that we do not."""

from collections.abc import Mapping

from gensmooth.core.records import Record
from gensmooth.core.verdicts import Outcome, Verdict, combine
from gensmooth.render.labels import verdict_on
from gensmooth.render.table import Cell, Table

_SEARCH = "search for a counterexample"
_RUNS = "the claims at every iterate, and the rate"
_THROUGH_REMARK = f"{_RUNS}; specialised through Remark 3.4"
_NOT_TESTED = ["not tested", ""]


def table(records: Mapping[str, Record]) -> Table:
    def lemmas(*keys: str) -> str:
        found = records["lemmas"].result["statements"]
        outcome = combine(Outcome(Verdict(found[key]["verdict"]), key) for key in keys)
        return verdict_on(keys[0], outcome.verdict)

    def verdict(name: str) -> str:
        return verdict_on(name, records[name].outcome.verdict)

    rows: list[list[Cell]] = [
        ["Assumptions 1–4, Defs 1–4, Rem. 3.1", "the hypotheses",
         "at sample points; each instance is closed by construction", ""],
        ["Proposition 3.2", "the definitions agree",
         f"{_SEARCH}, with a locally Lipschitz gradient (Proposition 4)",
         lemmas("to_local", "from_local")],
        ["Lemma 3.3, Rem. 3.4", "smoothness on a ball", _SEARCH,
         lemmas("ball", "lipschitz", "upper_bound")],
        ["Lemma 3.5, Cor. 3.6", "gap bounds gradient", _SEARCH,
         lemmas("reverse_pl", "sublevel")],
        ["its Table 2", "examples", "ℓ and the least ρ proved for one function of each class",
         verdict("function_class")],
        ["Proposition 3.7", "self-concordance", *_NOT_TESTED],
        ["Lemma 4.1", "gradient never grows", _SEARCH, lemmas("gradient_step")],
        ["Theorem 4.2", "convex GD", _THROUGH_REMARK, verdict("convex_gd")],
        ["Theorem 4.3", "strongly convex GD", "as Theorem 4.2", verdict("strongly_convex_gd")],
        ["Theorem 4.4", "NAG (Algorithm 1)", _RUNS, verdict("nag")],
        ["Lemma 5.1", "the gap never grows", _SEARCH, lemmas("short_step", "long_step")],
        ["Theorem 5.2", "non-convex GD", _RUNS, verdict("nonconvex_gd")],
        ["Theorem 5.3", "SGD", "many seeds at one accuracy; the rate at a tuned step",
         verdict("sgd")],
        ["Theorem 5.4", "the lower bound",
         "a sweep of the step, in the range where we prove it (Proposition 3)",
         verdict("lower_bound")],
        ["Theorems 4.2–4.4, 5.2", "the worst function",
         "search in one variable, within limits on the start", verdict("worst_case")],
        ["its Appendix C", "NAG, sub-linear ℓ", *_NOT_TESTED],
        ["its Appendix D", "strongly convex NAG", *_NOT_TESTED],
    ]  # fmt: skip
    header = ["Statement", "Subject", "How it is tested", "Verdict"]
    return Table("llll", header, rows, inches={0: 1.25, 1: 1.2, 2: 2.2, 3: 0.62})
