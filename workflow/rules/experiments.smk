# One rule per experiment, under its name. It writes the record, these tables and the figure.

TABLES = {
    "convex_gd": ["complexity", "promised", "trajectories", "ramps", "classical_step"],
    "strongly_convex_gd": ["complexity", "promised", "trajectories", "slopes"],
    "nag": [
        "complexity",
        "promised",
        "gd_complexity",
        "relaxed_complexity",
        "units",
        "trajectories",
    ],
    "nonconvex_gd": ["complexity", "promised", "trajectories"],
    "sgd": ["complexity", "statement", "floor", "best_steps", "noiseless", "stress"],
    "lower_bound": ["complexity", "growth", "sweep", "function", "trajectory"],
    "function_class": ["curves"],
    "lemmas": ["ratios"],
    "controls": ["controls"],
    "curvature": ["paths", "fits"],
    "real_data": ["trajectories", "curvature"],
    "constants": ["prices", "scaling", "gradients_met"],
    "adaptivity": ["runs", "gain_by_eps", "gains", "noisy", "controls"],
    "nag_beyond": ["runs"],
    "worst_case": ["shares", "functions"],
    "followups": ["shares", "distances", "hard"],
}
READS = {"followups": [OUT / "results/theorems" / stem / "result.json" for stem in LATER_THEOREMS]}

for experiment in EXPERIMENTS:
    own_table = [experiment] if experiment in WRITE_THEIR_TABLE else []
    labelled = [experiment] if experiment in [*SIX_THEOREMS, *WRITE_THEIR_TABLE] else []

    rule:
        name:
            experiment
        input:
            code=code(
                f"study.experiments.{experiment}",
                f"study.figures.{experiment}",
                *(f"study.tables.{name}" for name in own_table),
                *DRAWING,
            ),
            shards=[*SHARDS.get(experiment, []), *READS.get(experiment, [])],
        output:
            record_files(experiment, TABLES[experiment]),
            figure_files(experiment),
            [OUT / "paper/generated" / f"{name}.tex" for name in own_table],
            [OUT / "results" / name / "labels.json" for name in labelled],
        log:
            LOGS / f"{experiment}.log",
        # A long job that started last would leave the other cores idle.
        priority: 1
        conda:
            ENVIRONMENT
        threads: 1
        resources:
            mem_mb=MEMORY,
            runtime=minutes(experiment),
        params:
            figures=LOOK,
            name=experiment,
            settings=CONFIG.settings_of(experiment).model_dump_json(),
        shell:
            drawing_step("experiment {params.name} {params.settings:q} {input.shards:q}")
