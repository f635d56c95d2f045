"""The workflow's steps, one call each. Every import is by name, so a step loads only its code."""

import json
import logging
from importlib import import_module
from pathlib import Path

from gensmooth.checking.request import as_a_problem
from gensmooth.core.discovery import modules_in
from gensmooth.core.files import write_text
from gensmooth.core.verdicts import Verdict
from gensmooth.study.settings import EXPERIMENTS, WRITE_THEIR_TABLE, TheoremRuns


def experiment(outdir: Path, name: str, settings: str = "{}", *shards: str) -> None:
    """Run an experiment, write its record, and draw its figure from the written files."""
    block = EXPERIMENTS[name].model_validate_json(settings)
    record = import_module(f"gensmooth.study.experiments.{name}").run(block, *map(Path, shards))
    record.write(outdir, name)
    figure(outdir, name)
    if name in WRITE_THEIR_TABLE:
        table = import_module(f"gensmooth.study.tables.{name}").table({name: record})
        write_text(outdir / "paper" / "generated" / f"{name}.tex", table.latex())
    outcome = record.outcome
    logging.getLogger(__name__).info(
        ": ".join(filter(None, [name, outcome.verdict, outcome.reason]))
    )


def problem(outdir: Path, stem: str, settings: str) -> None:
    """A user's own function, from the config."""
    from gensmooth.checking import checked

    own = as_a_problem(json.loads(settings))
    record = checked.apply_theorems(checked.diagnose_or_say_why_not(own), own).record()
    record.write(outdir, f"problems/{stem}")
    figure(outdir, f"problems/{stem}")


def theorem(outdir: Path, stem: str, source: str, settings: str, *problems: str) -> None:
    """One that has no experiment of its own. `source` is a user's file, or the name of ours."""
    from gensmooth.study import any_theorem
    from gensmooth.verify.finding import by_name, from_files

    [statement] = [by_name(source)] if source in modules_in("theorems") else from_files([source])
    own = [as_a_problem(json.loads(problem)) for problem in problems]
    record = any_theorem.run(statement, TheoremRuns.model_validate_json(settings), own)
    record.write(outdir, f"theorems/{stem}")
    figure(outdir, f"theorems/{stem}")


def shard(_: Path, name: str, settings: str, file: str) -> None:
    from gensmooth.study.shards.files import parse_name, write_shard

    part, span = parse_name(Path(file))
    simulate = getattr(import_module(f"gensmooth.study.shards.{name}_shards"), part)
    write_shard(Path(file), simulate(span, **json.loads(settings)))


def figure(outdir: Path, name: str) -> None:
    from gensmooth.render.style import using

    with using():
        _figure(outdir, name)


def _figure(outdir: Path, name: str) -> None:
    from gensmooth.render.style import explain_empty_panels, save
    from gensmooth.render.table import for_drawing
    from gensmooth.study.stored import read_record

    kind = name.partition("/")[0]
    drawing = "checking.figure" if kind == "problems" else f"study.figures.{kind}"
    module = import_module(f"gensmooth.{drawing}")
    if name == "definition":
        drawn = module.draw()
    elif name == "overview":
        records = {key: for_drawing(read_record(outdir, key)) for key in module.PANELS}
        reasons = (f"{key}: {r.outcome.reason}" for key, r in records.items() if r.outcome.reason)
        drawn = explain_empty_panels(module.draw(records), reasons)
    elif kind != "problems":
        record = for_drawing(read_record(outdir, name))
        drawn = explain_empty_panels(module.draw(record), [record.outcome.reason])
    else:
        drawn = module.draw(for_drawing(read_record(outdir, name)))
    save(drawn, outdir / "figures" / name)


def tables(outdir: Path, *others: str) -> None:
    from gensmooth.study.documents import generated
    from gensmooth.study.stored import read_run

    generated.write(read_run(outdir, others), outdir)


def sliders(outdir: Path) -> None:
    import_module("gensmooth.study.sliders").run().write(outdir, "sliders")


def report(outdir: Path, *others: str) -> None:
    import_module("gensmooth.study.documents.report").build(outdir, others)


def pdf(outdir: Path) -> None:
    import_module("gensmooth.study.documents.pdf").build(outdir)


def provenance(_: Path, file: str) -> None:
    import_module("gensmooth.study.provenance").write(Path(file))


def publish(outdir: Path, *others: str) -> None:
    """No rule calls this: it makes a run's numbers the ones that later runs are compared with."""
    from gensmooth.study.documents import published
    from gensmooth.study.stored import read_run

    published.publish(read_run(outdir, others))


def verdict(outdir: Path, marker: str, *others: str) -> None:
    """Fail the run on a violation. This comes last, so the evidence is written by then."""
    from gensmooth.study.stored import read_run

    records = read_run(outdir, others)
    if violated := [n for n, r in records.items() if r.outcome.verdict is Verdict.VIOLATED]:
        raise SystemExit(f"violated: {', '.join(violated)}")
    write_text(Path(marker), "no violation\n")
