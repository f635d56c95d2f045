# From the records and the figures to the report.

SLIDER_TABLES = [
    *(f"steep_{part}" for part in ("runs", "paths", "function", "bound")),
    *(f"hard_{part}" for part in ("runs", "paths", "functions")),
    "promises",
]


localrules:
    sliders,
    html,


rule sliders:
    input:
        code("study.sliders"),
    output:
        record_files("sliders", SLIDER_TABLES),
    log:
        LOGS / "sliders.log",
    conda:
        ENVIRONMENT
    shell:
        step("sliders")


rule html:
    input:
        code("study.documents.report", "study.documents.notebook", settings=True),
        PROJECT / "paper/report.py",
        [PROJECT / f"paper/report_page.{suffix}" for suffix in ("html", "css", "js")],
        rules.sliders.output,
        RECORDS,
        OTHER_RECORDS,
        CAPTIONS,
        PASSAGES,
        [OUT / "figures" / f"{name}.png" for name in FIGURES],
        OTHER_FIGURES,
    output:
        REPORT,
    log:
        LOGS / "html.log",
    conda:
        ENVIRONMENT
    params:
        others=OTHERS,
        links_to_the_pdf=bool(shutil.which("latexmk")),
    shell:
        document_step("report {params.others:q}")
