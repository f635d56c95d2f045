"""Wrong variants, passed through the same checks as the real runs. Each must be caught.

A false hypothesis must read as `not applicable`, never as a counterexample. Its conclusion is
evaluated all the same, so that the conclusion's check is seen to fire too.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from gensmooth.problems.catalogue import instance
from gensmooth.verify.checks import Check, judge
from gensmooth.verify.runs import verify
from gensmooth.verify.statement import Statement


class Trial(NamedTuple):
    """The checks of one wrong variant of one statement."""

    variant: str
    false_hypothesis: str | None
    statement: str
    instance: str
    hypotheses: Iterable[Check]
    claims: Iterable[Check]

    def as_row(self) -> dict[str, str | bool]:
        hypotheses = [check.name for check in self.hypotheses if check.failures]
        claims = [check.name for check in self.claims if check.failures]
        named = self.false_hypothesis in hypotheses if self.false_hypothesis else not hypotheses
        return {
            "variant": self.variant,
            "statement": self.statement,
            "instance": self.instance,
            "hypotheses": ", ".join(hypotheses),
            "claims": ", ".join(claims),
            "verdict": judge("", self.hypotheses, self.claims).verdict,
            "caught": named and bool(claims),
        }


def trials(theorem: Statement, steps: int, uncompiled: int = 0) -> Iterator[Trial]:
    """A theorem that the engine cannot run from its parts gives its finished trials instead."""
    theorem = theorem.with_horizon(steps)
    statement = f"Theorem {theorem.number}" if theorem.number else theorem.name
    for control in theorem.controls():
        if isinstance(control, Trial):
            yield control
            continue
        chosen = control.instance or theorem.instances[0]
        problem = instance(chosen) if isinstance(chosen, str) else chosen
        run = verify(theorem, problem, [], steps, method=control.method, uncompiled=uncompiled)
        yield Trial(
            control.variant, control.false_hypothesis, statement, problem.name,
            run.hypotheses.values(), run.checks.values(),
        )  # fmt: skip
