# One job for each function or table under `problems` in the config.


rule problem:
    input:
        code("checking.checked", "checking.figure", *DRAWING, *BUILT_IN.values()),
        lambda wildcards: data_files(PROBLEMS[wildcards.stem]),
    output:
        record_files("problems/{stem}", ["curvature", "trajectories"]),
        OUT / "results/problems/{stem}/labels.json",
        figure_files("problems/{stem}"),
    log:
        LOGS / "problem.{stem}.log",
    conda:
        ENVIRONMENT
    threads: 1
    resources:
        mem_mb=MEMORY,
        runtime=30,
    params:
        figures=LOOK,
        settings=lambda wildcards: PROBLEMS[wildcards.stem].model_dump_json(),
        content=lambda wildcards: digests(data_files(PROBLEMS[wildcards.stem])),
    shell:
        drawing_step("problem {wildcards.stem:q} {params.settings:q}")


rule problems:
    input:
        [OUT / "results/problems" / stem / "result.json" for stem in PROBLEMS],
