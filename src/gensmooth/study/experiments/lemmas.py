"""Every lemma on every catalogue problem to which it applies, and how near to equality it gets."""

import pandas as pd

from gensmooth.core.progress import Progress
from gensmooth.core.records import Record
from gensmooth.core.verdicts import combine
from gensmooth.problems.catalogue import everything
from gensmooth.study.analysis.lemma_search import attack
from gensmooth.study.settings import Lemmas
from gensmooth.theorems.li.lemmas import LEMMAS
from gensmooth.verify.checks import merge, tallies


def run(settings: Lemmas) -> Record:
    rows, outcomes, statements, progress = [], [], {}, Progress("lemmas")
    problems = everything()
    for key, lemma in LEMMAS.items():
        attacks = {
            problem.name: attack(lemma, problem, settings.points, settings.generations)
            for problem in problems
            if lemma.applies_to(problem)
        }
        outcome = combine(found.outcome(name) for name, found in attacks.items())
        total = merge(found.check for found in attacks.values())[lemma.name]
        statements[key] = total.as_json() | {
            "name": lemma.name,
            "verdict": outcome.verdict,
            "problems": len(attacks),
            # The search's path, and so its count of points in the domain, varies with rounding.
            "random_points": sum(found.random.points for found in attacks.values()),
            "loosest_ratio": min(found.check.worst_ratio or 0.0 for found in attacks.values()),
            "hypotheses": tallies(c for found in attacks.values() for c in found.hypotheses),
        }
        rows += [
            (
                lemma.name,
                name,
                found.check.points,
                found.random.worst_ratio,
                found.check.worst_ratio,
            )
            for name, found in attacks.items()
        ]
        outcomes.append(outcome)
        progress.update("%d of %d statements", len(outcomes), len(LEMMAS))
    table = pd.DataFrame(rows, columns=["statement", "instance", "points", "random", "searched"])
    return Record.of(
        settings,
        outcomes,
        {"ratios": table},
        statements=statements,
        statement_count=len(statements),
        problem_count=len(problems),
        points=table["points"].sum(),
        random_points=sum(statement["random_points"] for statement in statements.values()),
        failures=sum(statement["failures"] for statement in statements.values()),
        largest_gain_from_search=(table["searched"] - table["random"]).max(),
    )
