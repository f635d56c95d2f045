# One rule for each folder of study/experiments, under its name. It writes results/NAME, with the
# CSV files that it lists, and figures/NAME. Heavy simulation has a rule of its own upstream, so
# that no change of analysis or style reruns it.

from llvmlite.binding import get_host_cpu_features


rule experiment_template:
    log:
        LOGS / "experiment.log",
    # A long job that started last would leave the other cores idle.
    priority: 1
    resources:
        mem_mb=MEMORY,
        runtime=lambda wildcards, rulename: minutes(rulename),
    params:
        figures=LOOK,
    shell:
        step("--figures={params.figures:q} experiment {params.experiment:q} {input.shards:q}")


rule shard_template:
    log:
        LOGS / "shard.log",
    # The longest jobs, with the most still to follow them.
    priority: 2
    params:
        variables="",
    shell:
        step("shard {params.experiment} {params.settings:q} {output:q}", "{params.variables}")


# rule convex_gd: Theorem 4.2
use rule experiment_template as convex_gd with:
    input:
        **experiment_inputs("convex_gd"),
    output:
        outputs(
            "convex_gd",
            ["complexity", "promised", "trajectories", "ramps", "classical_step"],
            labels=True,
        ),
    log:
        LOGS / "convex_gd.log",
    params:
        experiment=name_and_settings("convex_gd"),


# rule strongly_convex_gd: Theorem 4.3
use rule experiment_template as strongly_convex_gd with:
    input:
        **experiment_inputs("strongly_convex_gd"),
    output:
        outputs(
            "strongly_convex_gd", ["complexity", "promised", "trajectories", "slopes"], labels=True
        ),
    log:
        LOGS / "strongly_convex_gd.log",
    params:
        experiment=name_and_settings("strongly_convex_gd"),


# rule nag: Theorem 4.4
use rule experiment_template as nag with:
    input:
        **experiment_inputs("nag"),
    output:
        outputs(
            "nag",
            [
                "complexity",
                "promised",
                "gd_complexity",
                "relaxed_complexity",
                "units",
                "trajectories",
            ],
            labels=True,
        ),
    log:
        LOGS / "nag.log",
    params:
        experiment=name_and_settings("nag"),


# rule nonconvex_gd: Theorem 5.2
use rule experiment_template as nonconvex_gd with:
    input:
        **experiment_inputs("nonconvex_gd"),
    output:
        outputs("nonconvex_gd", ["complexity", "promised", "trajectories"], labels=True),
    log:
        LOGS / "nonconvex_gd.log",
    params:
        experiment=name_and_settings("nonconvex_gd"),


# rule sgd: Theorem 5.3
use rule experiment_template as sgd with:
    input:
        **experiment_inputs(
            "sgd",
            seed_files("sgd", "statement", CONFIG.sgd.seeds),
            seed_files("sgd", "floor", CONFIG.sgd.floor_seeds),
            seed_files("sgd", "rate", CONFIG.sgd.rate_seeds),
            seed_files("sgd", "stress", CONFIG.sgd.stress_seeds),
        ),
    output:
        outputs(
            "sgd",
            ["complexity", "statement", "floor", "best_steps", "noiseless", "stress"],
            labels=True,
        ),
    log:
        LOGS / "sgd.log",
    params:
        experiment=name_and_settings("sgd"),


# rule sgd_seeds: a range of SGD's seeds
use rule shard_template as sgd_seeds with:
    input:
        simulation_code("sgd"),
    output:
        OUT / "work/shards/sgd/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "sgd/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("sgd"),
    params:
        experiment="sgd",
        settings=lambda wildcards: shard_settings("sgd", wildcards.part),


# rule lower_bound: Theorem 5.4
use rule experiment_template as lower_bound with:
    input:
        **experiment_inputs(
            "lower_bound", shard_files("lower_bound", "sweep", CONFIG.lower_bound.K, width=8)
        ),
    output:
        outputs(
            "lower_bound", ["complexity", "growth", "sweep", "function", "trajectory"], labels=True
        ),
    log:
        LOGS / "lower_bound.log",
    params:
        experiment=name_and_settings("lower_bound"),


# rule lower_bound_sweep: every step size, for a few values of K
use rule shard_template as lower_bound_sweep with:
    input:
        simulation_code("lower_bound"),
    output:
        OUT / "work/shards/lower_bound/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "lower_bound/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("lower_bound"),
    params:
        experiment="lower_bound",
        settings=sweep_settings,


# rule function_class: the examples of the original's Table 2
use rule experiment_template as function_class with:
    input:
        **experiment_inputs("function_class"),
    output:
        outputs("function_class", ["curves"]),
    log:
        LOGS / "function_class.log",
    params:
        experiment=name_and_settings("function_class"),


# rule lemmas: a search against each lemma
use rule experiment_template as lemmas with:
    input:
        **experiment_inputs("lemmas"),
    output:
        outputs("lemmas", ["ratios"]),
    log:
        LOGS / "lemmas.log",
    params:
        experiment=name_and_settings("lemmas"),


# rule controls: the wrong variants, which the checks must catch
use rule experiment_template as controls with:
    input:
        **experiment_inputs("controls"),
    output:
        outputs("controls", ["controls"]),
    log:
        LOGS / "controls.log",
    params:
        experiment=name_and_settings("controls"),


# rule curvature: curvature against gradient norm, during training
use rule experiment_template as curvature with:
    input:
        **experiment_inputs(
            "curvature", shard_files("curvature", "training", range(CONFIG.curvature.seeds))
        ),
    output:
        outputs("curvature", ["paths", "fits"]),
    log:
        LOGS / "curvature.log",
    params:
        experiment=name_and_settings("curvature"),


# rule curvature_seeds: the training runs of one seed
use rule shard_template as curvature_seeds with:
    input:
        simulation_code("curvature"),
    output:
        OUT / "work/shards/curvature/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "curvature/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("curvature"),
    params:
        experiment="curvature",
        settings=lambda wildcards: shard_settings("curvature", wildcards.part),


# rule real_data: the theorems on three real problems
use rule experiment_template as real_data with:
    input:
        **experiment_inputs("real_data"),
    output:
        outputs("real_data", ["trajectories", "curvature"]),
    log:
        LOGS / "real_data.log",
    params:
        experiment=name_and_settings("real_data"),


# rule constants: the price of each guarantee
use rule experiment_template as constants with:
    input:
        **experiment_inputs("constants"),
    output:
        outputs("constants", ["prices", "scaling", "gradients_met"]),
    log:
        LOGS / "constants.log",
    params:
        experiment=name_and_settings("constants"),


OUR_RACES = [CONTESTS.index(name) for name in CONFIG.adaptivity.instances if name in CONTESTS]
OWN_RACES = {*CONFIG.adaptivity.instances} - {*CONTESTS}


# rule adaptivity: what adaptive step sizes and momentum gain
use rule experiment_template as adaptivity with:
    input:
        **experiment_inputs(
            "adaptivity",
            shard_files("adaptivity", "race", OUR_RACES),
            [
                OUT / "work/shards/own_race" / stem / "race.0-0.npz"
                for stem, problem in PROBLEMS.items()
                if problem.name in OWN_RACES
            ],
            shard_files("adaptivity", "gain", [0]),
            shard_files("adaptivity", "noisy", [0, 1]),
            shard_files("adaptivity", "controls", [0]),
        ),
    output:
        outputs("adaptivity", ["runs", "gain_by_eps", "gains", "noisy", "controls"]),
    log:
        LOGS / "adaptivity.log",
    params:
        experiment=name_and_settings("adaptivity"),


# rule adaptivity_runs: one comparison of methods
use rule shard_template as adaptivity_runs with:
    input:
        simulation_code("adaptivity"),
    output:
        OUT / "work/shards/adaptivity/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "adaptivity/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("adaptivity"),
    params:
        experiment="adaptivity",
        settings=lambda wildcards: shard_settings("adaptivity", wildcards.part),
        # The count of L-BFGS follows the last digits of the BLAS, so all that can take one kernel.
        variables="OPENBLAS_CORETYPE=Haswell " if get_host_cpu_features().get("avx2") else "",


# rule nag_beyond: the step sizes at which NAG fails
use rule experiment_template as nag_beyond with:
    input:
        **experiment_inputs("nag_beyond"),
    output:
        outputs("nag_beyond", ["runs"]),
    log:
        LOGS / "nag_beyond.log",
    params:
        experiment=name_and_settings("nag_beyond"),


# rule worst_case: how near the worst function comes to each bound
use rule experiment_template as worst_case with:
    input:
        **experiment_inputs("worst_case", shard_files("worst_case", "attack", range(4))),
    output:
        outputs("worst_case", ["shares", "functions"]),
    log:
        LOGS / "worst_case.log",
    params:
        experiment=name_and_settings("worst_case"),


# rule worst_case_search: the searches against one theorem
use rule shard_template as worst_case_search with:
    input:
        simulation_code("worst_case"),
    output:
        OUT / "work/shards/worst_case/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "worst_case/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("worst_case"),
    params:
        experiment="worst_case",
        settings=lambda wildcards: shard_settings("worst_case", wildcards.part),
        # Otherwise glibc gives each generation's tables back, and the system zeroes them again.
        variables="MALLOC_MMAP_MAX_=0 MALLOC_TRIM_THRESHOLD_=500000000 ",


# rule followups: the theorems that followed the original
use rule experiment_template as followups with:
    input:
        **experiment_inputs(
            "followups",
            shard_files("followups", "attack", [0, 1]),
            shard_files("followups", "distance", [0]),
            shard_files("followups", "hard", [0]),
            [
                OUT / "results/theorems" / s / "result.json"
                for s in THEOREMS
                if THEOREMS[s] in BUILT_IN
            ],
        ),
    output:
        outputs("followups", ["shares", "distances", "hard"], labels=True),
        OUT / "paper/generated/followups.tex",
    log:
        LOGS / "followups.log",
    params:
        experiment=name_and_settings("followups"),


# rule followups_runs: their runs. It finds the theorems by name, so no import shows them.
use rule shard_template as followups_runs with:
    input:
        simulation_code("followups", *BUILT_IN.values()),
    output:
        OUT / "work/shards/followups/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "followups/{part}.{span}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("followups"),
    params:
        experiment="followups",
        settings=lambda wildcards: shard_settings("followups", wildcards.part),
