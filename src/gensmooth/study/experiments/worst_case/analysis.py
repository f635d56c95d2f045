"""The verdict of the searches for the worst function, and the checks of the search itself."""

from pathlib import Path
from typing import Any

import pandas as pd

from gensmooth.attacking.function_class import FunctionClass
from gensmooth.core.records import Record
from gensmooth.core.smoothness import Ell
from gensmooth.core.verdicts import Outcome, Verdict, expect, labelled
from gensmooth.study.experiments.worst_case import WorstCaseSettings
from gensmooth.study.searches import width_of
from gensmooth.study.shards import read_json_shards

STEP_ACCURACY = 0.01
"""How near the measured step for convex GD's gradient must come to the exact one."""
SHARE_ACCURACY = 0.001
"""By what part of it the search may fall short of a baseline's share."""


def run(settings: WorstCaseSettings, *shards: Path) -> Record:
    """Collect each theorem's searches, and check them against the baselines and the controls."""
    attacks = read_json_shards(shards, "attack")
    theorems = {searched.pop("name"): searched for searched in attacks}
    tables = {
        stem: pd.DataFrame(
            {"theorem": name} | row for name in theorems for row in theorems[name].pop(stem)
        )
        for stem in ("shares", "functions", "brackets")
    }
    shares, brackets = tables["shares"], tables["brackets"]
    classical = {name: searched.pop("classical") for name, searched in theorems.items()}
    outcomes = [each for row in brackets.to_dict("records") for each in _of_a_bracket(row)]
    for row in shares.itertuples():
        verdict, reason = row.outcome
        place = f"{row.theorem}, ρ = {row.rho:g}, T = {row.T}"
        outcomes.append(Outcome(Verdict(verdict), reason and labelled(place, reason)))
    for name, searched in theorems.items():
        own = shares[shares["theorem"] == name]
        searched |= {"least_share": own["share"].min(), "largest_share": own["share"].max()}
        searched |= _longer_steps(searched)
        reaches = searched["share"] >= max(classical[name].values()) * (1 - SHARE_ACCURACY)
        outcomes.append(expect(reaches, f"{name}: the search misses the classical worst case"))
        several = searched["several_variables"]
        verdict, reason = several["outcome"]
        place = f"{name}, in several variables"
        outcomes.append(Outcome(Verdict(verdict), reason and labelled(place, reason)))
        if not (searched["control"]["caught"] and several["control"]["caught"]):
            outcomes.append(Outcome(Verdict.VIOLATED, f"{name}: the tightened bound is not caught"))
    exact = exact_step(theorems["convex_gd"])
    measured = theorems["convex_gd"]["breaks_at"]["gradient"]
    is_near = measured is not None and exact <= measured <= exact * (1 + STEP_ACCURACY)
    outcomes.append(
        expect(is_near, "the search misses the exact step at which GD's gradient grows")
    )
    return Record.of(
        settings,
        outcomes,
        tables | {"shares": shares.drop(columns="outcome")},
        attacks=len(shares),
        functions=shares["functions"].sum(),
        controls_caught=sum(searched["control"]["caught"] for searched in theorems.values()),
        exact_step=exact,
        theorems=theorems,
        classical=classical,
        brackets=_summary(brackets) | {"steps_of_the_claims": several["T"]},
    )


def _of_a_bracket(row: dict[Any, Any]) -> list[Outcome]:
    """Check that what was found lies over the baseline, and under what is proved and stated."""
    place, found = f"{row['theorem']}, T = {row['T']}", row["found"]
    if found > row["proved"]:
        return [Outcome(Verdict.VIOLATED, f"{place}: a function exceeds the proved bound")]
    reaches = found >= row["least_ell"] * (1 - SHARE_ACCURACY)
    return [
        expect(reaches, f"{place}: the search misses the worst case of the constant ℓ(0)"),
        expect(not found > row["bound"], f"{place}: the worst case exceeds the theorem's bound"),
    ]


def _summary(brackets: pd.DataFrame) -> dict[str, Any]:
    """Return each bracket at the longest horizon, and what holds of them all."""
    rows = brackets.assign(share=brackets["found"] / brackets["bound"]).to_dict("records")
    last = {
        row["theorem"] + ("" if row["step_of"] == row["theorem"] else "_at_a_longer_step"): row
        for row in rows
    }
    proved = brackets.dropna(subset="upper")
    widest = (proved["proved"] / proved["found"]).map(width_of).max()
    return last | {
        "proved": len(proved),
        "widest_in_percent": round(100 * (widest - 1), 6),
        "gain_of_more_variables": (brackets["found"] / brackets["one_variable"]).max(),
    }


def _longer_steps(searched: dict[str, Any]) -> dict[str, Any]:
    """Return the claim that a larger step size breaks first, and by what factor it can grow."""
    steps = {claim: eta for claim, eta in searched["breaks_at"].items() if eta is not None}
    first = min(steps, key=steps.__getitem__, default=None)
    room = None if first is None else steps[first] / searched["eta"]
    return {"first_to_break": first, "step_can_grow_by": room}


def exact_step(searched: dict[str, Any]) -> float:
    """Return 2q(G)/G, the largest η at which GD keeps |f′| ≤ G on every convex f of one variable.

    q(G) is the least distance in which the slope can fall from G to 0, and a step goes ηG.
    """
    space = FunctionClass(Ell(1, 1, searched["rho"]), **searched["limits"])
    G = space.limits["g0"]
    return 2 * space.level(G) / G
