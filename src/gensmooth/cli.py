"""The `gensmooth` command: its options, and what it prints."""

import argparse
import io
import json
import logging
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout
from pathlib import Path
from typing import Any

from gensmooth import __version__
from gensmooth.checking.request import DataRequest, FormulaRequest, kind_of
from gensmooth.core import progress
from gensmooth.core.discovery import loss_names
from gensmooth.core.errors import InputError, is_out_of_memory
from gensmooth.core.validation import validated
from gensmooth.core.verdicts import Verdict
from gensmooth.render.look import Look

STEPS = [
    "experiment", "shard", "own_race", "figure", "problem", "theorem", "tables", "sliders",
    "report", "pdf", "provenance", "verdict", "publish",
]  # fmt: skip
CLAIMS = {
    "--x0": "the start, as x=1,y=2; it also gives the variables and their order",
    "--ell": "a claimed ℓ, as a formula in u, to certify or refute",
    "--box": "where to certify, as x=-5:5,y=0:1, or -5:5 for every variable",
    "--domain": "limits beyond those that the formula implies, as 'x > 0, y < 1'",
    "--mu": "a constant of strong convexity",
    "--f-star": "the least value of f, or a lower bound on it",
    "--x-star": "a minimiser, as x=1,y=2",
    "--eps": "the accuracy: the gap for the convex theorems, else the gradient norm (default 1e-3)",
    "--max-steps": "the budget of one run (default: a few seconds' worth)",
}
NOISE = {
    "--sigma": "add noise with E‖noise‖² = σ²; a stochastic theorem runs only under noise",
    "--noise": "with --sigma: heavy (default), gaussian, or kicks, which are rare and one-sided",
    "--batch": "with --data, in place of --sigma: take the gradient of so many random rows",
    "--horizon": "the number of steps T at which a stochastic bound is claimed; --step may use T",
    "--delta": "the bound is claimed with probability 1 − δ (default 0.1)",
    "--seeds": "the number of noisy runs (default 128)",
    "--seed": "of the noise, and of the starts of --compare (default 0)",
}
DATA = {
    "--data": "in place of a formula: a CSV, LIBSVM, .xlsx or .npy file, to which a loss is fitted",
    "--target": "with --data: the column to predict, by its number if there is no header",
    "--loss": f"with --data: {', '.join(loss_names()[:-1])} or {loss_names()[-1]}",
    "--p": "the power of the loss lp, above 2",
    "--features": "with --data: the columns to predict from, as a,b,c (default: all the others)",
    "--ridge": "with --data: adds this times half the sum of the squared coefficients in x*",
}
RULE = {
    "--step": "your own step size, as a formula in u, gap, t, ell( ), g0, R, Delta and mu, "
    "and under noise in T, sigma and delta but not gap; "
    "a list in it repeats, as in '[1.5, 2.9]/ell(u)'",
    "--momentum": "with --step: β in x⁺ = x − η∇f(x) + β(x − x⁻), likewise (default 0)",
    "--bound": "with --step: a conjectured bound after T steps, in T, ell( ), g0, R, Delta and mu, "
    "and under noise in sigma and delta",
    "--measure": "what it bounds: gap (default), distance_sq or gradient_sq, at the last iterate; "
    "or best_gap, best_gradient_sq or mean_gradient_sq",
}
CLASS = {
    "--mu": "search the functions that are strongly convex with this constant",
    "--R": "an upper limit on the distance from the start to the minimiser",
    "--g0": "an upper limit on the gradient norm at the start",
    "--gap0": "an upper limit on the gap at the start, which the non-convex class needs",
    "--variables": "the most variables that a function may have (default: one and several)",
    "--seed": "of the search (default 0)",
    "--sigma": "also search a noise of two values, with mean 0 and variance σ², in one variable",
    "--delta": "with --sigma: the probability with which the claims may fail (default 0.1)",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the process's, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if words[:1] in (["check"], ["attack"]):
        # argparse takes -log(x) or -5:5 for an option, unless it holds a space.
        words = [f" {word}" if re.match(r"-(?!-[a-zR]|h$|-$)", word) else word for word in words]
    arguments = _parser().parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(message)s")
    logging.getLogger("gensmooth").setLevel(logging.INFO)
    try:
        status = int(arguments.command(arguments) or 0)
        print(end="", flush=True)  # So that a full disk is an error here, and not at the exit.
        return status
    except (InputError, OSError) as error:
        if isinstance(error, BrokenPipeError) or is_out_of_memory(error):
            raise  # Neither is the input's fault.
        print(f"gensmooth: {error}", file=sys.stderr)
        return 2


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gensmooth", description="Experiments on optimisation under generalized smoothness."
    )
    parser.add_argument("--version", action="version", version=f"gensmooth {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, run: Callable[[argparse.Namespace], Any]) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        added.set_defaults(command=run)
        return added

    check = command("check", _check)
    check.add_argument("formula", nargs="?", help='such as "cosh(x) + x^4"')
    for option, meaning in (CLAIMS | NOISE | DATA | RULE).items():
        check.add_argument(option, help=meaning)
    check.add_argument(
        "--in-expectation", action=argparse.BooleanOptionalAction,
        help="in place of --delta: --bound is claimed for the mean",
    )  # fmt: skip
    check.add_argument(
        "--as-is", action=argparse.BooleanOptionalAction,
        help="with --data: add no intercept, and scale nothing",
    )  # fmt: skip
    check.add_argument("--convex", action=argparse.BooleanOptionalAction, help="whether f is")
    check.add_argument(
        "--theorem", type=Path, action="append", default=[], metavar="FILE.py",
        help="a theorem of your own, as a Python file, which is run",
    )  # fmt: skip
    check.add_argument(
        "--compare", action="store_true",
        help="compare the guaranteed methods with tuned ones, from several starts",
    )  # fmt: skip
    check.add_argument("--file", type=Path, help="a YAML problem file; the options override it")
    check.add_argument(
        "--out", type=Path, metavar="DIR", help="write a figure, a table and a lemma there"
    )
    check.add_argument("--json", action="store_true", help="print only JSON")

    attack = command("attack", _attack)
    attack.add_argument(
        "theorem", nargs="?", help="the name of ours, or your FILE.py, which is run"
    )
    attack.add_argument("--ell", required=True, help="ℓ, as a formula in u")
    attack.add_argument(
        "--steps", "--horizon", required=True, metavar="T",
        help="up to 100,000",
    )  # fmt: skip
    attack.add_argument("--convex", action="store_true", help="search convex functions only")
    for option, meaning in (CLASS | RULE).items():
        attack.add_argument(option, help=meaning)
    attack.add_argument(
        "--in-expectation", action="store_true", help="with --sigma: the bound is on the mean"
    )
    attack.add_argument("--no-proof", action="store_true", help="only search")
    attack.add_argument(
        "--out", type=Path, metavar="DIR", help="write the function and the certificate there"
    )
    attack.add_argument("--json", action="store_true", help="print only JSON")

    certificate = command("certificate", _certificate)
    certificate.add_argument("file", type=Path, metavar="FILE", help="a saved certificate.json")

    theorems = command("theorems", _theorems)
    theorems.add_argument("files", nargs="*", type=Path, metavar="FILE.py", help="yours, to add")

    reproduce = command("reproduce", _reproduce)
    reproduce.add_argument("folder", type=Path, metavar="DIR")
    reproduce.add_argument("arguments", nargs=argparse.REMAINDER, help="passed on to Snakemake")

    redraw = command("redraw", _redraw)
    redraw.add_argument("--outdir", type=Path, help="the run's outdir")
    redraw.add_argument("names", nargs="*", metavar="NAME", help="default: all")
    redraw.add_argument(
        "--configfile", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help="a config, for its figures and its outdir",
    )  # fmt: skip

    summary = command("summary", _summary)
    summary.add_argument("--outdir", type=Path, default=Path(), help="the run's outdir")
    summary.add_argument("names", nargs="*", metavar="NAME", help="default: all")

    step = command("step", _step)
    step.add_argument("--outdir", type=Path, default=Path(), help="the run's outdir")
    step.add_argument("--figures", metavar="JSON", help="the config's block of that name")
    step.add_argument("step", choices=STEPS)
    step.add_argument("arguments", nargs=argparse.REMAINDER)
    return parser


def _check(arguments: argparse.Namespace) -> int:
    """Say whether the theorems apply to a formula or to a loss on data, and at which step size."""
    from gensmooth.api.answers import COMPARISON_FILES, FILES, answer_to, input_files
    from gensmooth.api.saving import require_room
    from gensmooth.core.validation import read_yaml

    keys = FormulaRequest.model_fields | DataRequest.model_fields
    options = {key: getattr(arguments, key, None) for key in keys}
    typed = {key: value for key, value in options.items() if value is not None}
    stored = read_yaml(arguments.file) if arguments.file else {}
    if isinstance(stored.get("data"), str):
        stored["data"] = arguments.file.parent / Path(stored["data"]).expanduser()
    if typed.keys() & (either := {"delta", "in_expectation"}):
        stored = {key: value for key, value in stored.items() if key not in either}
    sources = [(arguments.file, stored), (None, typed)]
    problem = validated(kind_of(stored | typed), stored | typed, "the value of", sources)
    if arguments.out:
        inputs = input_files(problem, [*arguments.theorem, *filter(None, [arguments.file])])
        require_room(arguments.out, FILES + COMPARISON_FILES * arguments.compare, inputs)
    # What a user's theorem prints must not get into the JSON.
    with redirect_stdout(sys.stderr), _progress_on_one_line():
        answer = answer_to(problem, arguments.theorem, arguments.compare)
    _deliver(answer, arguments)
    return not answer.ok


def _attack(arguments: argparse.Namespace) -> int:
    """Search for the worst function, and prove a bound. Exits with 1 if a claim is broken."""
    from gensmooth.api.attacks import FILES, attack
    from gensmooth.api.saving import require_room

    keys = ["ell", "steps", "convex", "no_proof", "in_expectation"]
    keys += [option[2:] for option in CLASS | RULE]
    if arguments.out:
        require_room(arguments.out, FILES, [Path(arguments.theorem)] if arguments.theorem else [])
    with redirect_stdout(sys.stderr), _progress_on_one_line():
        answer = attack(arguments.theorem, **{key: getattr(arguments, key) for key in keys})
    _deliver(answer, arguments)
    return answer.broken


def _certificate(arguments: argparse.Namespace) -> None:
    """Check a proof that `attack` saved, with no solver, and say what it proves."""
    from gensmooth.attacking.proof.certificate import check_certificate

    try:
        certificate = json.loads(arguments.file.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{arguments.file} is not JSON: {error}") from None
    if not (isinstance(certificate, dict) and "question" in certificate):
        raise InputError(
            f"{arguments.file} is no certificate: attack saves one as certificate.json"
        )
    print(check_certificate(certificate).text())


def _deliver(answer: Any, arguments: argparse.Namespace) -> None:
    """Write an answer's files and print it. Each is done even if the other fails."""
    try:
        with redirect_stdout(sys.stderr):
            written = answer.save(arguments.out) if arguments.out else []
    finally:
        print(json.dumps(answer.as_json(), indent=1) if arguments.json else answer)
    if written and not arguments.json:
        print("", "Written:", *(f"  {path}" for path in written), sep="\n")


@contextmanager
def _progress_on_one_line() -> Iterator[None]:
    line = progress.StatusLine(sys.stderr)
    progress.LOGGER.handlers, progress.LOGGER.propagate = [line], False
    try:
        yield
    finally:
        line.clear()
        progress.LOGGER.handlers, progress.LOGGER.propagate = [], True


def _theorems(arguments: argparse.Namespace) -> None:
    """List the theorems, with their hypotheses and statements."""
    from gensmooth.render.labels import listing
    from gensmooth.verify.loading import built_in, from_files

    print(listing({t.name: t.labels for t in [*built_in(), *from_files(arguments.files)]}))


def _reproduce(arguments: argparse.Namespace) -> None:
    """Put the workflow in a folder, and run it there. Files that you edited are kept."""
    from gensmooth.study.config import require_readable
    from gensmooth.study.sources import deliver

    deliver(arguments.folder)
    os.chdir(arguments.folder)
    require_readable(arguments.arguments)
    # Snakemake takes the last --cores, and -P keeps the folder's files from shadowing a module.
    command = [sys.executable, "-P", "-m", "snakemake", "--cores", "all", *arguments.arguments]
    os.execv(sys.executable, command)


def _chosen(names: list[str], outdir: Path, *figures: str) -> list[str]:
    """Return the given names of records or figures, or else all that a run in `outdir` has."""
    from gensmooth.study.experiments import experiment_names, experiments_in

    results, patterns = outdir / "results", ["problems/*/result.json", "theorems/*/result.json"]
    records = sorted(file for pattern in patterns for file in results.glob(pattern))
    others = [*figures, *(str(file.parent.relative_to(results)) for file in records)]
    known = [*experiment_names(), *others]
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"unknown name {unknown[0]}; the names are {', '.join(known)}")
    return names or [*experiments_in(outdir), *others]


def _redraw(arguments: argparse.Namespace) -> None:
    """Draw figures again from the records, without simulating, as the config's `figures` says."""
    from gensmooth.render.style import using
    from gensmooth.study import steps
    from gensmooth.study.config import outdir_and_look

    outdir, look = outdir_and_look(arguments.outdir, arguments.configfile)
    with using(look):
        for name in _chosen(arguments.names, outdir, "overview", "definition"):
            steps.figure(outdir, name)


def _summary(arguments: argparse.Namespace) -> int:
    """Print the summary table, and compare it with what we published. Exits with 1 if violated."""
    from gensmooth.core.records import Record
    from gensmooth.study.documents.summary import summary_lines

    outdir = arguments.outdir
    records = {name: Record.read(outdir, name) for name in _chosen(arguments.names, outdir)}
    for line in summary_lines(records, outdir):
        print(line)
    return any(record.outcome.verdict is Verdict.VIOLATED for record in records.values())


def _step(arguments: argparse.Namespace) -> None:
    """Run one step of the workflow, as a rule does. Not a stable interface."""
    from gensmooth.study import steps

    with ExitStack() as stack:
        if arguments.figures:  # The other steps do not wait for matplotlib.
            from gensmooth.render.style import using

            stack.enter_context(using(Look.model_validate_json(arguments.figures)))
        getattr(steps, arguments.step)(arguments.outdir, *arguments.arguments)
