"""Wrong variants, passed through the same checks as the real runs. Each must be caught.

A false hypothesis must read as `not applicable`, never as a counterexample to the original. Its
conclusion is evaluated all the same, so that the conclusion's check is seen to fire too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gensmooth.checks import Check, judge
from gensmooth.experiments import lower_bound_shards, wrong_methods
from gensmooth.experiments.attack import attack
from gensmooth.experiments.function_class import survey
from gensmooth.experiments.runs import verify
from gensmooth.methods.gd import gd
from gensmooth.methods.noise import Noise, draws, heavy_tailed, seed_keys
from gensmooth.methods.seeds import over_seeds
from gensmooth.problems import catalogue
from gensmooth.problems.examples import EXAMPLES
from gensmooth.problems.hard import Adversary
from gensmooth.problems.problem import Problem
from gensmooth.records import Record
from gensmooth.settings import Controls
from gensmooth.smoothness import Ell
from gensmooth.theorems import convex_gd, nag, nonconvex_gd, sgd, strongly_convex_gd
from gensmooth.theorems import lower_bound as theorem_5_4
from gensmooth.theorems.lemmas import LEMMAS
from gensmooth.theorems.statement import UpperBound
from gensmooth.verdicts import Outcome, Verdict

THEOREMS = (convex_gd, strongly_convex_gd, nag, nonconvex_gd, sgd, theorem_5_4)
FOR_GD: list[UpperBound] = [convex_gd, strongly_convex_gd, nonconvex_gd]
STATEMENTS = [
    "Table 2",
    *(lemma.name for lemma in LEMMAS.values()),
    *(f"Theorem {theorem.NUMBER}" for theorem in THEOREMS),
]
STEPS = 20_000


class Trial(NamedTuple):
    statement: str
    instance: str
    hypotheses: Iterable[Check]
    claims: Iterable[Check]


class Control(NamedTuple):
    variant: str
    false_hypothesis: str | None
    trials: list[Trial]


def controls() -> Iterator[Control]:
    quartic, quadratic = catalogue.quartic(1), catalogue.quadratic()
    understated = replace(catalogue.rational(), ell=Ell(0.1, 0.1, 1.5))
    classical = replace(quartic, ell=Ell(0.5))
    example = replace(EXAMPLES[1], ell=Ell(2, 1, 1))
    row = Trial("Table 2", example.name, [], [survey(example, 200).envelope])
    yield Control("false constant in the table", None, [row])
    yield Control("understated ℓ", "ℓ-smooth", [
        *(_lemma(key, understated) for key in LEMMAS),
        _theorem(convex_gd, classical), _theorem(nonconvex_gd, classical),
    ])  # fmt: skip
    well = replace(catalogue.hilltop(), convex=True)
    yield Control("non-convex f declared convex", "convex", [
        _lemma("co_coercivity", well), _lemma("gradient_step", well), _theorem(convex_gd, well),
    ])  # fmt: skip
    too_convex = replace(catalogue.quartic(0.01), mu=1.0)
    yield Control("overstated μ", "μ-strongly convex", [_theorem(strongly_convex_gd, too_convex)])
    raised = replace(quartic, f_star=5.0)
    yield Control("f* above an attained value", "f ≥ f*", [
        _lemma("reverse_pl", raised), _lemma("sublevel", raised), _theorem(nonconvex_gd, raised),
    ])  # fmt: skip
    yield Control("step 2.5% past the limit", "step size", [
        _lemma(key, quadratic, stretch=1.025) for key in ("gradient_step", "long_step")
    ])  # fmt: skip
    for variant, wrong in {
        "GD passed off as NAG": wrong_methods.no_momentum,
        "NAG with its z-step doubled": wrong_methods.doubled_z_step,
    }.items():
        yield Control(variant, None, [_theorem(nag, quartic, wrong)])
    yield Control("biased noise", "unbiased noise", [_sgd(noise=wrong_methods.biased)])
    yield Control("stalled method", None, [
        *(_theorem(theorem, quartic, wrong_methods.stalled) for theorem in FOR_GD),
        _sgd(share_of_step=0.0),
    ])  # fmt: skip
    yield Control("one NaN", None, [_theorem(convex_gd, quartic, wrong_methods.one_nan)])
    yield Control("quadratic as the hard instance", None, [_easy_instance()])


def run(settings: Controls) -> Record:
    rows = [_row(control, trial) for control in controls() for trial in control.trials]
    table = pd.DataFrame(rows)
    missed = [f"{r['variant']} is not caught on {r['statement']}" for r in rows if not r["caught"]]
    missed += [f"no control covers {s}" for s in STATEMENTS if s not in set(table["statement"])]
    return Record.of(
        settings,
        [Outcome(Verdict.VIOLATED, "; ".join(missed)) if missed else Outcome(Verdict.HOLDS)],
        {"controls": table},
        statements=STATEMENTS,
        trials=len(table),
        caught=table["caught"].sum(),
        variants=table["variant"].nunique(),
        by_potential_alone=(table["claims"] == "potential").sum(),
    )


def _row(control: Control, trial: Trial) -> dict[str, str | bool]:
    verdict = judge("", trial.hypotheses, trial.claims).verdict
    hypotheses = [check.name for check in trial.hypotheses if check.failures]
    claims = [check.name for check in trial.claims if check.failures]
    named = control.false_hypothesis in hypotheses if control.false_hypothesis else not hypotheses
    return {
        "variant": control.variant,
        "statement": trial.statement,
        "instance": trial.instance,
        "hypotheses": ", ".join(hypotheses),
        "claims": ", ".join(claims),
        "verdict": verdict,
        "caught": named and bool(claims),
    }


def _lemma(key: str, problem: Problem, stretch: float = 1.0) -> Trial:
    found = attack(LEMMAS[key], problem, points=500, generations=5, stretch=stretch)
    claim = replace(found.check, name="inequality")
    return Trial(LEMMAS[key].name, problem.name, found.hypotheses, [claim])


def _theorem(theorem: UpperBound, problem: Problem, method: Any = None) -> Trial:
    run = verify(theorem, problem, [], STEPS, method=method)
    statement = f"Theorem {theorem.NUMBER}"
    return Trial(statement, problem.name, run.hypotheses.values(), run.checks.values())


def _sgd(noise: Noise = heavy_tailed, share_of_step: float = 1.0) -> Trial:
    """At the theorem's T for a loose ε."""
    problem, eps, keys = catalogue.double_well(), 8.0, seed_keys(0, "controls", range(32))
    guarantee = sgd.Guarantee(problem, sigma=0.6, delta=0.5)
    T = int(guarantee.steps_promised(eps))
    eta = share_of_step * guarantee.constants(T).eta
    paths = over_seeds(gd(eta), problem, guarantee.sigma, keys, [T], noise=noise)
    trial = sgd.Trial(guarantee, eps, paths.grad_max[0], paths.grad_sq_sum[0] / T)
    hypotheses = [*sgd.hypotheses(problem), sgd.unbiased(draws(noise, keys, 4096))]
    return Trial(f"Theorem {sgd.NUMBER}", problem.name, hypotheses, [trial.claim])


def _easy_instance() -> Trial:
    K, G0 = 20, 2
    adversary = Adversary(L0=16, L2=1, G0=G0, F0=K)
    easy = adversary.quadratic()
    etas = np.geomspace(adversary.threshold, 1 / adversary.L0, 8)
    first, *rest = (
        c
        for eta in etas
        for c in lower_bound_shards.check(K, lower_bound_shards.follow(easy, eta, STEPS))
    )
    hypotheses = theorem_5_4.hypotheses(easy, G0, K)
    return Trial(f"Theorem {theorem_5_4.NUMBER}", "quadratic", hypotheses, [sum(rest, first)])
