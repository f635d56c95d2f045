# From the records to the overview, the tables and the paper.

FIGURES = [*EXPERIMENTS, "overview", "definition"]
CAPTIONS = [
    PROJECT / f"workflow/captions/{name}.rst" for name in [*FIGURES, "problems", "theorems"]
]
PAPER = [PROJECT / "paper/main.tex", *sorted(PROJECT.glob("paper/sections/*.tex"))]
PASSAGES = sorted(PROJECT.glob("paper/passages/*.md"))
REPORT = OUT / "paper/report.html"
GENERATED = [
    "summary",
    "scope",
    "instances",
    "examples",
    "lemmas",
    "controls",
    "real_data",
    "constants",
    "adaptivity",
    "noisy",
    "nag_beyond",
    "worst_case",
    "problems",
    "theorems",
    "numbers",
    "captions",
    "passages",
]
OTHER_RECORDS = [OUT / "results" / name / "result.json" for name in OTHERS]
OTHER_FIGURES = [OUT / "figures" / f"{name}.png" for name in OTHERS]


localrules:
    definition,
    overview,
    tables,
    pdf,
    provenance,
    verdict,


rule definition:
    input:
        code("study.figures.definition", *DRAWING),
    output:
        figure_files("definition"),
    log:
        LOGS / "definition.log",
    conda:
        ENVIRONMENT
    params:
        figures=LOOK,
    shell:
        drawing_step("figure definition")


rule overview:
    input:
        code("study.figures.overview", *DRAWING),
        [OUT / "results" / name / "result.json" for name in SIX_THEOREMS],
    output:
        figure_files("overview"),
    log:
        LOGS / "overview.log",
    conda:
        ENVIRONMENT
    params:
        figures=LOOK,
    shell:
        drawing_step("figure overview")


rule tables:
    input:
        code("study.documents.generated", settings=True),
        RECORDS,
        OTHER_RECORDS,
        CAPTIONS,
        PASSAGES,
        PAPER,
    output:
        [OUT / "paper/generated" / f"{name}.tex" for name in GENERATED],
    log:
        LOGS / "tables.log",
    conda:
        ENVIRONMENT
    params:
        others=OTHERS,
    shell:
        document_step("tables {params.others:q}")


rule pdf:
    input:
        code("study.documents.pdf"),
        PAPER,
        PROJECT / "paper/refs.bib",
        rules.tables.output,
        [OUT / "paper/generated" / f"{name}.tex" for name in WRITE_THEIR_TABLE],
        [OUT / "figures" / f"{name}.pdf" for name in FIGURES],
    output:
        OUT / "paper/main.pdf",
    log:
        LOGS / "pdf.log",
    conda:
        ENVIRONMENT
    shell:
        document_step("pdf")


rule provenance:
    input:
        code("study.provenance"),
        RECORDS,
        OTHER_RECORDS,
    output:
        OUT / "provenance.json",
    log:
        LOGS / "provenance.log",
    conda:
        ENVIRONMENT
    shell:
        step("provenance {output:q}")


EVIDENCE = [
    *rules.provenance.output,
    *rules.definition.output,
    *rules.overview.output,
    *rules.tables.output,
    REPORT,
    *(rules.pdf.output if shutil.which("latexmk") else []),
]


# Snakemake deletes the outputs of a failed job, so a violation fails this rule and no other.
rule verdict:
    input:
        code("study.stored"),
        RECORDS,
        OTHER_RECORDS,
        EVIDENCE,
    output:
        OUT / "work/no_violation",
    log:
        LOGS / "verdict.log",
    conda:
        ENVIRONMENT
    params:
        others=OTHERS,
    shell:
        step("verdict {output:q} {params.others:q}")
