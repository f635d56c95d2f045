# Heavy simulation, upstream of the experiments, so that no change of analysis or style reruns it.
# A shard is named by its range, and gets only the settings that its part reads.

from llvmlite.binding import get_host_cpu_features

OUR_RACES = [CONTESTS.index(name) for name in CONFIG.adaptivity.instances if name in CONTESTS]
OWN_RACES = {
    stem: problem
    for stem, problem in PROBLEMS.items()
    if problem.name in CONFIG.adaptivity.instances and problem.name not in CONTESTS
}
SHARDS = {
    "sgd": seed_files(
        "sgd",
        statement=CONFIG.sgd.seeds,
        floor=CONFIG.sgd.floor_seeds,
        rate=CONFIG.sgd.rate_seeds,
        stress=CONFIG.sgd.stress_seeds,
    ),
    "lower_bound": shard_files("lower_bound", "sweep", CONFIG.lower_bound.K, width=8),
    "curvature": shard_files("curvature", "training", range(CONFIG.curvature.seeds)),
    "adaptivity": [
        *shard_files("adaptivity", "race", OUR_RACES),
        *(OUT / "work/shards/own_race" / stem / "race.0-0.npz" for stem in OWN_RACES),
        *shard_files("adaptivity", "gain", [0]),
        *shard_files("adaptivity", "noisy", [0, 1]),
        *shard_files("adaptivity", "controls", [0]),
    ],
    "worst_case": shard_files("worst_case", "attack", range(4)),
    "followups": [
        *shard_files("followups", "attack", [0, 1]),
        *shard_files("followups", "distance", [0]),
        *shard_files("followups", "hard", [0]),
    ],
}
KEYS = {
    "statement": ["seed", "sigma", "delta", "eps", "max_steps"],
    "floor": ["seed", "sigma", "delta", "floor_steps"],
    "rate": [
        "seed",
        "rate_sigma",
        "rate_step_sizes",
        "rate_longer_steps",
        "rate_refinement",
        "max_steps",
    ],
    "stress": ["seed", "sigma", "delta", "eps", "max_steps"],
    "sweep": ["K", "L0", "L2", "G0", "max_steps"],
    "training": ["seed", "samples", "steps", "every"],
    "race": ["seed", "starts", "max_steps", "trial_steps"],
    "gain": ["max_steps"],
    "controls": ["seed", "trial_steps"],
    "noisy": ["seed", "seeds", "sigma", "noisy_steps"],
    "attack": ["seed", "rho", "horizons", "generations"],
    "distance": ["eps", "distances", "max_steps"],
    "hard": ["K", "max_steps"],
}
SHARD_RULES = {
    "sgd": "sgd_seeds",
    "lower_bound": "lower_bound_sweep",
    "curvature": "curvature_seeds",
    "adaptivity": "adaptivity_runs",
    "worst_case": "worst_case_search",
    "followups": "followups_runs",
}
VARIABLES = {
    # The count of L-BFGS follows the last digits of the BLAS, so all that can take one kernel.
    "adaptivity": "OPENBLAS_CORETYPE=Haswell " if get_host_cpu_features().get("avx2") else "",
    # Otherwise glibc gives each generation's tables back, and the system zeroes them for the next.
    "worst_case": "MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=500000000 ",
}
# These are found by name, so no import shows them.
FOUND_BY_NAME = {"followups": BUILT_IN.values()}

for experiment, rule_name in SHARD_RULES.items():

    rule:
        name:
            rule_name
        input:
            code(
                f"study.shards.{experiment}_shards",
                "study.shards.files",
                *FOUND_BY_NAME.get(experiment, []),
            ),
        output:
            OUT / "work/shards" / experiment / "{part,[a-z]+}.{span}.npz",
        log:
            LOGS / experiment / "{part}.{span}.log",
        # The longest jobs, with the most still to follow them.
        priority: 2
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=MEMORY,
            runtime=minutes(experiment),
        params:
            name=experiment,
            settings=shard_settings(experiment, KEYS),
            # `shell` is evaluated again as the job starts, when the loop has moved on.
            variables=VARIABLES.get(experiment, ""),
        shell:
            step("shard {params.name} {params.settings:q} {output:q}", "{params.variables}")


rule own_race:
    input:
        code("study.shards.own_race_shards", "study.shards.files"),
        lambda wildcards: data_files(OWN_RACES[wildcards.stem]),
    output:
        OUT / "work/shards/own_race/{stem}/race.0-0.npz",
    log:
        LOGS / "own_race.{stem}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=minutes("adaptivity"),
    params:
        settings=own_race_settings,
        content=lambda wildcards: digests(data_files(OWN_RACES[wildcards.stem])),
    shell:
        step("shard own_race {params.settings:q} {output:q}")
