# One rule for each folder of study/experiments, under its name. It writes results/NAME, with the
# CSV files that it lists, and figures/NAME. Heavy simulation has a rule of its own upstream, so
# that no change of analysis or style reruns it. Each experiment inherits the template below.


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
            ["complexity", "statement", "floor", "best_steps", "noiseless", "stress", "attack"],
            labels=True,
        ),
    log:
        LOGS / "sgd.log",
    params:
        experiment=name_and_settings("sgd"),


# A range of SGD's seeds. The shards of every other experiment inherit this rule.
rule sgd_seeds:
    input:
        simulation_code(),
    output:
        OUT / "work/shards/{experiment}/{part,[a-z]+}.{span}.npz",
    log:
        LOGS / "{experiment}/{part}.{span}.log",
    wildcard_constraints:
        experiment="sgd",
    # The longest jobs, with the most still to follow them.
    priority: 2
    resources:
        mem_mb=MEMORY,
        runtime=lambda wildcards: minutes(wildcards.experiment),
    params:
        settings=lambda wildcards: shard_settings(wildcards.experiment, wildcards.part),
    shell:
        step("shard {wildcards.experiment} {params.settings:q} {output:q}")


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
use rule sgd_seeds as lower_bound_sweep with:
    wildcard_constraints:
        experiment="lower_bound",
    params:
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
use rule sgd_seeds as curvature_seeds with:
    wildcard_constraints:
        experiment="curvature",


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
use rule sgd_seeds as adaptivity_runs with:
    wildcard_constraints:
        experiment="adaptivity",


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
        outputs("worst_case", ["shares", "functions", "brackets"]),
    log:
        LOGS / "worst_case.log",
    params:
        experiment=name_and_settings("worst_case"),


# rule worst_case_search: the searches against one theorem
use rule sgd_seeds as worst_case_search with:
    wildcard_constraints:
        experiment="worst_case",


# rule followups: the theorems that followed the original
use rule experiment_template as followups with:
    input:
        **experiment_inputs(
            "followups",
            shard_files("followups", "attack", [0, 1]),
            shard_files("followups", "distance", [0]),
            shard_files("followups", "hard", [0]),
            [record_of(f"theorems/{stem}") for stem in THEOREMS if THEOREMS[stem] in BUILT_IN],
        ),
    output:
        outputs("followups", ["shares", "distances", "hard"], labels=True),
        OUT / "paper/generated/followups.tex",
        OUT / "paper/generated/later_constants.tex",
    log:
        LOGS / "followups.log",
    params:
        experiment=name_and_settings("followups"),


# rule followups_runs: their runs. It finds the theorems by name, so no import shows them.
use rule sgd_seeds as followups_runs with:
    input:
        simulation_code(*BUILT_IN.values()),
    wildcard_constraints:
        experiment="followups",


# rule clipping: where clipping and normalising beat SGD, and their bias
use rule experiment_template as clipping with:
    input:
        **experiment_inputs(
            "clipping",
            shard_files("clipping", "tuned", [0]),
            shard_files("clipping", "rest", [0]),
        ),
    output:
        outputs("clipping", ["tuned", "rests"]),
    log:
        LOGS / "clipping.log",
    params:
        experiment=name_and_settings("clipping"),


# rule clipping_runs: the tuning, or the runs that come to rest
use rule sgd_seeds as clipping_runs with:
    wildcard_constraints:
        experiment="clipping",
