"""The configuration: every key, its default and its valid range.

A job gets its block's values as a parameter, so this file is no input of the experiments, and an
edit reruns only those whose values change. Keep out of it any code that they call.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    Field,
    field_validator,
    model_validator,
)

from gensmooth.checking.request import AnyProblem
from gensmooth.core.validation import (
    Count,
    Number,
    Positive,
    Seed,
    Seeds,
    Settings,
    Source,
    validated,
)
from gensmooth.render.look import Look
from gensmooth.study.accuracies import AccuracyRange
from gensmooth.study.contest_names import CONTESTS, ContestName


def _distinct(values: list[float]) -> list[float]:
    return sorted(set(values))


def _ours_first(names: list[Any]) -> list[str]:
    given = set(map(str, names))
    return [*(name for name in CONTESTS if name in given), *sorted(given - set(CONTESTS))]


class ConvexGd(AccuracyRange):
    pass


class StronglyConvexGd(AccuracyRange):
    eps_max: Positive = 1e-10
    eps_min: Positive = 1e-20
    mu: Annotated[list[Positive], Field(min_length=1), AfterValidator(_distinct)] = Field(
        default=[0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0]
    )


class Nag(AccuracyRange):
    cosh_eps_min: Positive = 1e-4


class NonconvexGd(AccuracyRange):
    eps_min: Positive = 10**-2.5


class Sgd(AccuracyRange):
    seed: Seed = 0
    seeds: Seeds = 1024
    sigma: Annotated[Number, Field(ge=0, le=1e6)] = 0.6
    delta: Annotated[Number, Field(gt=0, lt=1)] = 0.5
    eps: Positive = 2.0
    floor_seeds: Seeds = 128
    floor_steps: Annotated[Count, Field(ge=1000)] = 10_000_000
    rate_seeds: Seeds = 200
    rate_sigma: Annotated[Number, Field(ge=0, le=1e6)] = 2.0
    rate_step_sizes: Annotated[Count, Field(le=40)] = 15
    rate_longer_steps: Annotated[Seed, Field(le=40)] = 12
    rate_refinement: Annotated[Count, Field(le=8)] = 2
    eps_max: Positive = 10**-0.7
    eps_min: Positive = 10**-1.6
    stress_seeds: Seeds = 128


class LowerBound(Settings):
    L0: Positive = 16.0
    L2: Positive = 1.0
    G0: Number = 2.0
    K: Annotated[list[Number], Field(min_length=1), AfterValidator(_distinct)] = Field(
        default=[float(K) for K in range(10, 31)]
    )
    max_steps: Count = 100_000_000

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self.G0 <= 1:
            raise ValueError(
                f"G0 = {self.G0:g} must exceed 1: Theorem 5.4 is false for G0 ≤ 1, "
                "where every admissible start is already 1-stationary"
            )
        if self.L0 < self.L2:
            raise ValueError(
                f"L0 = {self.L0:g} is below L2 = {self.L2:g}, which is outside our construction"
            )
        if self.L0 > 1e100 * self.L2:
            raise ValueError("L0/L2 must be at most 1e100, or our construction overflows")
        if self.K[0] < 10 or self.K[-1] > 30:
            raise ValueError(
                "every K = L2·F0 must lie in [10, 30]: Theorem 5.4 needs K ≥ 10, "
                "and float64 loses the trap not far above 30"
            )
        return self


class FunctionClass(Settings):
    points: Annotated[Count, Field(ge=20, le=10**5)] = 400


class Lemmas(Settings):
    points: Annotated[Count, Field(ge=100, le=10**6)] = 1000
    generations: Annotated[Count, Field(le=10**4)] = 60


class Controls(Settings):
    pass


class Curvature(Settings):
    seed: Seed = 0
    seeds: Seeds = 3
    samples: Annotated[Count, Field(ge=50, le=1797)] = 500
    steps: Count = 400
    every: Count = 10


class RealData(Settings):
    eps: Positive = 1e-6
    gradient_eps: Positive = 1e-3
    max_steps: Count = 20_000_000
    attack_evaluations: Count = 8000


class Comparison(Settings):
    seed: Seed = 0
    instances: Annotated[list[ContestName], Field(min_length=1), AfterValidator(_ours_first)] = (
        CONTESTS
    )
    max_steps: Count = 20_000_000
    trial_steps: Count = 400_000


class Constants(Comparison):
    pass


class Adaptivity(Comparison):
    instances: Annotated[list[Any], Field(min_length=1), AfterValidator(_ours_first)] = CONTESTS
    """Also names from `problems`."""
    starts: Annotated[Count, Field(le=100)] = 5
    seeds: Seeds = 128
    sigma: Annotated[Number, Field(ge=0, le=1e6)] = 2.0
    noisy_steps: Count = 20_000


class NagBeyond(Settings):
    starts: Annotated[Count, Field(ge=2, le=10**4)] = 16
    max_steps: Count = 200_000


class WorstCase(Settings):
    seed: Seed = 0
    rho: Annotated[
        list[Annotated[Number, Field(ge=0, le=2)]], Field(min_length=1), AfterValidator(_distinct)
    ] = Field(default=[0.0, 0.5, 1.0, 1.5, 2.0])
    horizons: Annotated[
        list[Annotated[Count, Field(le=100_000)]], Field(min_length=1), AfterValidator(_distinct)
    ] = Field(default=[10, 100, 1000, 10_000])
    generations: Annotated[Count, Field(le=10**4)] = 60

    @field_validator("rho")
    @classmethod
    def _within_every_theorem(cls, rho: list[float]) -> list[float]:
        if rho[0] == 2:
            raise ValueError("needs a value under 2, for Theorems 4.4 and 5.2")
        if any(1.8 < value < 2 for value in rho):
            raise ValueError("between 1.8 and 2, Theorem 4.4's step is too short for float64")
        return rho


class Followups(Settings):
    seed: Seed = 0
    eps: Positive = 1e-3
    distances: Annotated[
        list[Annotated[Number, Field(ge=1, le=300)]], Field(min_length=1), AfterValidator(_distinct)
    ] = Field(default=[2.0, 4.0, 6.0, 8.0, 10.0, 12.0, 16.0, 24.0, 32.0, 48.0, 64.0])
    K: Annotated[
        list[Annotated[Number, Field(ge=10, le=30)]], Field(min_length=1), AfterValidator(_distinct)
    ] = Field(default=[10.0, 14.0, 18.0, 22.0, 26.0, 30.0])
    max_steps: Count = 10_000_000
    horizons: Annotated[
        list[Annotated[Count, Field(le=100_000)]], Field(min_length=1), AfterValidator(_distinct)
    ] = Field(default=[1, 10, 100])
    generations: Annotated[Count, Field(le=10**4)] = 30


class TheoremRuns(AccuracyRange):
    """For each theorem that has no experiment of its own."""

    eps_min: Positive = 1e-3
    max_steps: Count = 10_000_000


class Config(Settings):
    outdir: Path = Path()
    seed: Seed = 0
    seeds_per_job: Annotated[Seeds, Field(le=4096)] = 128
    figures: Look = Look()
    convex_gd: ConvexGd = ConvexGd()
    strongly_convex_gd: StronglyConvexGd = StronglyConvexGd()
    nag: Nag = Nag()
    nonconvex_gd: NonconvexGd = NonconvexGd()
    sgd: Sgd = Sgd()
    lower_bound: LowerBound = LowerBound()
    function_class: FunctionClass = FunctionClass()
    lemmas: Lemmas = Lemmas()
    controls: Controls = Controls()
    curvature: Curvature = Curvature()
    real_data: RealData = RealData()
    constants: Constants = Constants()
    adaptivity: Adaptivity = Adaptivity()
    nag_beyond: NagBeyond = NagBeyond()
    worst_case: WorstCase = WorstCase()
    followups: Followups = Followups()
    problems: list[AnyProblem] = Field(default_factory=list)
    theorems: list[Path] = Field(default_factory=list)
    theorem_runs: TheoremRuns = TheoremRuns()

    @field_validator("theorems", mode="before")
    @classmethod
    def _files(cls, value: Any) -> Any:
        files = [value] if isinstance(value, str) else value or []
        if not isinstance(files, list) or not all(isinstance(file, str | Path) for file in files):
            raise ValueError("should be a list of Python files, as in [my_theorem.py]")
        if any({"{", "}"} & set(str(file)) for file in files):
            raise ValueError("cannot hold braces, which Snakemake reads as wildcards")
        return [Path(file).expanduser() for file in files]

    @field_validator("problems", mode="before")
    @classmethod
    def _none_is_empty(cls, value: Any) -> Any:
        return [] if value is None else value

    @field_validator("problems")
    @classmethod
    def _distinct_names(cls, problems: list[AnyProblem]) -> list[AnyProblem]:
        for name, count in Counter(problem.name for problem in problems).items():
            if count > 1:
                raise ValueError(f"each needs a name of its own, and {count} are named {name!r}")
        return problems

    @model_validator(mode="after")
    def _compares_what_exists(self) -> Self:
        known = [*CONTESTS, *(problem.name for problem in self.problems)]
        for name in self.adaptivity.instances:
            if name not in known:
                raise ValueError(
                    f"config key adaptivity.instances: {name!r} is neither ours nor the name of "
                    f"one of your problems; those are {', '.join(known)}"
                )
        return self

    def own_problems(self) -> dict[str, AnyProblem]:
        """By file stem, sorted. Only those with noise, and no seed of their own, get the seed."""
        return {
            p.stem: p.model_copy(update={"seed": self.seed})
            if p.sigma is not None and "seed" not in p.model_fields_set
            else p
            for p in sorted(self.problems, key=lambda p: p.name)
        }

    @field_validator("outdir", mode="before")
    @classmethod
    def _folder(cls, value: Any) -> Path:
        if not isinstance(value, str | int | Path) or isinstance(value, bool) or value == "":
            raise ValueError("should be the name of a folder")
        if {"{", "}"} & set(str(value)):
            raise ValueError("cannot hold braces, which Snakemake reads as wildcards")
        return Path(str(value)).expanduser()

    @field_validator("sgd", "curvature", "constants", "adaptivity", "worst_case", "followups")
    @classmethod
    def _one_seed(cls, block: Settings) -> Settings:
        if "seed" in block.model_fields_set:
            raise ValueError("seed is a top-level key; the number of runs is seeds")
        return block

    def settings_of(self, experiment: str) -> Settings:
        """That experiment's block, with the top-level seed if it draws random numbers."""
        block: Settings = getattr(self, experiment)
        seeded = "seed" in type(block).model_fields
        return block.model_copy(update={"seed": self.seed}) if seeded else block


EXPERIMENTS: dict[str, type[Settings]] = {
    name: type(field.default)
    for name, field in Config.model_fields.items()
    if isinstance(field.default, Settings) and name not in ("figures", "theorem_runs")
}
SIX_THEOREMS = ["convex_gd", "strongly_convex_gd", "nag", "nonconvex_gd", "sgd", "lower_bound"]
"""The experiments on the original's theorems."""
NOT_IN_EVERY_RELEASE = ["worst_case", "followups"]
"""The experiments that stored results may lack."""
WRITE_THEIR_TABLE = ["followups"]
"""The experiments whose own rule writes paper/generated/NAME.tex."""


def read_config(raw: Mapping[str, Any], sources: Sequence[Source] = ()) -> Config:
    return validated(Config, raw, "config key", sources)
