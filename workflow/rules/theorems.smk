# One rule for each theorem that has no experiment of its own: a file in the package's theorems/,
# or one under `theorems` in the config. It comes last, so that it knows the names that are taken.

for stem, source in THEOREMS.items():
    if stem in {"all", "theorems", *(rule.name for rule in workflow.rules)}:
        sys.exit(f"{source}: there is a rule named {stem} already; rename the file")
    ours = source in BUILT_IN
    # A user's file can name any method, and any name of the Python interface.
    used = [BUILT_IN[source]] if ours else ["api", *modules_in("methods").values()]
    theirs = [] if ours else [Path(source), *THEIR_IMPORTS, *data_files(*PROBLEMS.values())]

    rule:
        name:
            stem
        input:
            code("study.any_theorem", "study.figures.theorems", *DRAWING, *used),
            theirs,
        output:
            record_files(f"theorems/{stem}", ["trajectories", "complexity", "promised", "controls"]),
            OUT / "results/theorems" / stem / "labels.json",
            figure_files(f"theorems/{stem}"),
        log:
            LOGS / f"theorem.{stem}.log",
        conda:
            ENVIRONMENT
        threads: 1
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
            drawing_step(
                "theorem {params.stem:q} {params.source:q} {params.settings:q} {params.problems:q}"
            )


rule theorems:
    input:
        [OUT / "results/theorems" / stem / "result.json" for stem in THEOREMS],
