# What needs no experiment: each entry of the config's `problems`, and each further theorem.


rule problem:
    input:
        code_for(
            "problems", "checking.check", "checking.figure", "study.figures", *BUILT_IN.values()
        ),
        lambda wildcards: data_files(PROBLEMS[wildcards.stem]),
    output:
        outputs("problems/{stem}", ["curvature", "trajectories"], labels=True),
    log:
        LOGS / "problem.{stem}.log",
    resources:
        mem_mb=MEMORY,
        runtime=30,
    params:
        figures=LOOK,
        problem=lambda wildcards: PROBLEMS[wildcards.stem].model_dump_json(),
        content=lambda wildcards: digests(data_files(PROBLEMS[wildcards.stem])),
    shell:
        step("--figures={params.figures:q} problem {wildcards.stem:q} {params.problem:q}")


rule problems:
    input:
        [record_of(f"problems/{stem}") for stem in PROBLEMS],


# The shard of `adaptivity` on a problem that its `instances` name.
rule own_race:
    input:
        code_for("adaptivity", "study.experiments.adaptivity.simulation", "checking.check"),
        lambda wildcards: data_files(PROBLEMS[wildcards.stem]),
    output:
        OUT / "work/shards/own_race/{stem}/race.0-0.npz",
    log:
        LOGS / "own_race.{stem}.log",
    resources:
        mem_mb=MEMORY,
        runtime=minutes("adaptivity"),
    params:
        problem=lambda wildcards: PROBLEMS[wildcards.stem].model_dump_json(),
        settings=shard_settings("adaptivity", "race"),
        content=lambda wildcards: digests(data_files(PROBLEMS[wildcards.stem])),
    shell:
        step("own_race {params.problem:q} {params.settings:q} {output:q}")


rule theorems:
    input:
        [record_of(f"theorems/{stem}") for stem in THEOREMS],


with exit_on_bad_input():
    USERS_IMPORTS = users_imports(CONFIG.theorems)

# A theorem's rule is named by its file: one in the package's theorems/, or under `theorems` in the
# config. So these rules alone are made in a loop. It comes last, to know the names that are taken.
for stem, source in THEOREMS.items():
    if stem in {"all", *rule_names()}:
        sys.exit(f"{source}: there is a rule named {stem} already; rename the file")
    ours = source in BUILT_IN
    # A user's file can name any method, and any name of the Python interface.
    used = [BUILT_IN[source]] if ours else ["api.names", *modules_in("methods").values()]
    theirs = [] if ours else [Path(source), *USERS_IMPORTS, *data_files(*PROBLEMS.values())]

    rule:
        name:
            stem
        input:
            code_for("theorems", "study.any_theorem", "study.figures", *used),
            theirs,
        output:
            outputs(
                f"theorems/{stem}",
                ["trajectories", "complexity", "promised", "controls"],
                labels=True,
            ),
        log:
            LOGS / f"theorem.{stem}.log",
        resources:
            mem_mb=MEMORY,
            runtime=minutes("theorem_runs"),
        params:
            figures=LOOK,
            stem=stem,
            source=source,
            content=digests(theirs),
            settings=CONFIG.theorem_runs.model_dump_json(),
            problems=[] if ours else [problem.model_dump_json() for problem in PROBLEMS.values()],
        shell:
            step(
                "--figures={params.figures:q} "
                "theorem {params.stem:q} {params.source:q} {params.settings:q} {params.problems:q}"
            )
