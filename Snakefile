# `snakemake --cores all` runs every experiment and builds the figures, tables and documents.


include: "workflow/rules/package.smk"


# config/config.yaml in the working folder, or else beside this file.
configfile: default_config(PROJECT)


include: "workflow/rules/common.smk"
include: "workflow/rules/experiments.smk"
include: "workflow/rules/documents.smk"
include: "workflow/rules/additions.smk"


# The records are named too: a fresh clone has the tracked figures and tables, but not them.
rule all:
    default_target: True
    input:
        RECORDS,
        EVIDENCE,
        rules.verdict.output,


onstart:
    LOCKS.hold({Path(name).parts[0] for name in planned_records()})
    start_jobs_warm()


onsuccess:
    print_summary()


onerror:
    if only_the_verdict_failed():
        print_summary()
