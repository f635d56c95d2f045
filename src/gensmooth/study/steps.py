"""The steps of the workflow. A rule runs `gensmooth step NAME ARGUMENTS`, which calls one of these.

Each imports what it needs inside its function, so a job loads only its own code. Settings come as
JSON, and `others` are the names of the records that are no experiment's, such as problems/STEM.
"""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gensmooth.checking.request import config_request
from gensmooth.core.discovery import modules_in
from gensmooth.core.files import write_text
from gensmooth.core.verdicts import Verdict
from gensmooth.study import experiments
from gensmooth.study.experiments import TheoremRunSettings, module_of
from gensmooth.study.shards import write_shard

if TYPE_CHECKING:
    from gensmooth.core.records import Record


def experiment(outdir: Path, name: str, settings: str = "{}", *shards: str) -> None:
    """Run an experiment, write its record, and draw its figure from the written files."""
    declared = experiments.experiment(name)
    block = declared.settings.model_validate_json(settings)
    record = module_of(name, "analysis").run(block, *map(Path, shards))
    record.write(outdir, name)
    figure(outdir, name)
    for stem in declared.tables if declared.writes_its_tables else []:
        table = getattr(module_of(name, "display"), f"{stem}_table")(record)
        write_text(outdir / "paper/generated" / f"{stem}.tex", table.latex())
    said = [name, record.outcome.verdict, record.outcome.reason]
    logging.getLogger(__name__).info(": ".join(filter(None, said)))


def shard(_: Path, name: str, settings: str, file: str) -> None:
    """Simulate the shard that the file's name, PART.FIRST-LAST.npz, asks of an experiment."""
    part, span = Path(file).stem.split(".")
    first, last = map(int, span.split("-"))
    simulate = getattr(module_of(name, "simulation"), part)
    write_shard(Path(file), simulate(range(first, last + 1), **json.loads(settings)))


def own_race(_: Path, problem: str, settings: str, file: str) -> None:
    """Simulate the shard in which `adaptivity` compares its methods on a user's problem."""
    from gensmooth.checking.check import compare_methods, diagnose
    from gensmooth.study.experiments.adaptivity.simulation import THEOREMS, race_shard

    block = json.loads(settings)
    own = config_request(json.loads(problem) | {"seed": block["seed"]})
    budgets = block["max_steps"], block["trial_steps"]
    race = compare_methods(diagnose(own, keep_going=True), own, THEOREMS, budgets, block["starts"])
    write_shard(Path(file), race_shard(own.name, race))


def problem(outdir: Path, stem: str, settings: str) -> None:
    """Apply the theorems to one of the config's problems, and write its record and figure."""
    from gensmooth.checking.check import run_check

    request = config_request(json.loads(settings))
    run_check(request, keep_going=True).record.write(outdir, f"problems/{stem}")
    figure(outdir, f"problems/{stem}")


def theorem(outdir: Path, stem: str, source: str, settings: str, *problems: str) -> None:
    """Run a theorem that has no experiment. `source` is a user's file, or the name of ours."""
    from gensmooth.study import any_theorem
    from gensmooth.verify.loading import by_name, from_files

    [statement] = [by_name(source)] if source in modules_in("theorems") else from_files([source])
    own = [config_request(json.loads(problem)) for problem in problems]
    record = any_theorem.run(statement, TheoremRunSettings.model_validate_json(settings), own)
    record.write(outdir, f"theorems/{stem}")
    figure(outdir, f"theorems/{stem}")


def figure(outdir: Path, name: str) -> None:
    """Draw figures/NAME from the written records."""
    from gensmooth.render.style import save, using
    from gensmooth.study import figures

    with using():
        if name.startswith("problems/"):
            from gensmooth.checking.figure import draw

            drawn = draw(figures.read_for_drawing(outdir, name))
        else:
            drawn = figures.draw(outdir, name)
        save(drawn, outdir / "figures" / name)


def tables(outdir: Path, *others: str) -> None:
    """Write the tables and the macros in paper/generated."""
    from gensmooth.study.documents.paper import write_generated
    from gensmooth.study.tables import read_run

    write_generated(read_run(outdir, others), outdir)


def sliders(outdir: Path) -> None:
    """Write the record behind the report's sliders."""
    from gensmooth.study import slider_runs

    slider_runs.run().write(outdir, "sliders")


def report(outdir: Path, *others: str) -> None:
    """Build paper/report.html."""
    from gensmooth.study.documents.notebook import build_page

    build_page(outdir, others)


def pdf(outdir: Path) -> None:
    """Build paper/main.pdf."""
    from gensmooth.study.documents.paper import build_pdf

    build_pdf(outdir)


def provenance(outdir: Path) -> None:
    """Write the commit and the versions that made the run."""
    from gensmooth.study.sources import write_provenance

    write_provenance(outdir / "provenance.json")


def publish(outdir: Path, *others: str) -> None:
    """Make a run's numbers the ones that later runs are compared with. No rule calls this."""
    from gensmooth.study.documents.summary import publish

    publish(_every_record(outdir, others))


def verdict(outdir: Path, marker: str, *others: str) -> None:
    """Fail the run on a violation. This comes last, so the evidence is written by then."""
    records = _every_record(outdir, others)
    if violated := [n for n, r in records.items() if r.outcome.verdict is Verdict.VIOLATED]:
        raise SystemExit(f"violated: {', '.join(violated)}")
    write_text(Path(marker), "no violation\n")


def _every_record(outdir: Path, others: Sequence[str]) -> dict[str, "Record"]:
    """Read the records of a run that must lack no experiment."""
    from gensmooth.core.records import Record

    return {name: Record.read(outdir, name) for name in [*experiments.experiment_names(), *others]}
