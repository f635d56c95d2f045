# What the rules share. Each rule is one call of `gensmooth step`.

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from snakemake.common.configfile import load_configfile
from snakemake.utils import update_config

# A clone runs its own code. The logger may have loaded another copy, which is installed.
SOURCE = Path(workflow.basedir).resolve() / "src"
if (SOURCE / "gensmooth/__init__.py").is_file():
    for module in [name for name in sys.modules if name.partition(".")[0] == "gensmooth"]:
        del sys.modules[module]
    sys.path.insert(0, str(SOURCE))

from gensmooth.process import collect_seldom

collect_seldom()  # Before the slow imports.

from gensmooth.checking.language.reading import read_rule
from gensmooth.checking.language.reading import read_problem
from gensmooth.checking.request import DataProblem, file_stem
from gensmooth.core.discovery import modules_in
from gensmooth.core.errors import InputError
from gensmooth.core.files import require_writable
from gensmooth.core.validation import read_yaml
from gensmooth.study import busy
from gensmooth.study.contest_names import CONTESTS
from gensmooth.study.settings import EXPERIMENTS, SIX_THEOREMS, WRITE_THEIR_TABLE, read_config
from gensmooth.study.sources import code, digest, nearby, users_modules

# The paper's sources are here. The outputs, and the paths in a config, start in the working folder.
PROJECT = nearby(SOURCE.parent)


def config_sources():
    """In Snakemake's order. Its own reader is for YAML 1.1, and drops a doubled key unseen."""
    given, defaults = workflow.config_settings, Path("config/config.yaml")
    defaults = defaults if defaults.exists() else PROJECT / defaults
    declared = [Path(file) for file in workflow.configfiles[len(given.configfiles) :]]
    replaced = given.overwrite_config and (given.replace_workflow_config or not defaults.exists())
    for file in [*([] if replaced else declared or [defaults]), *given.configfiles]:
        content = read_yaml(file)
        yield file, load_configfile(file) if "__use_yte__" in content else content
    yield None, given.config


def asked_for():
    """The folders of results/ that the command names, or all. Targets are not yet parsed here."""
    folders = {*EXPERIMENTS, "problems", "theorems"}
    words = {part for word in sys.argv[1:] for part in Path(word).parts}
    words |= {"theorems"} if "followups" in words else set()
    return folders & {"theorems" if word in THEOREMS else word for word in words} or folders


def require_readable(problem):
    """A large table is left to its job, as every start of Snakemake would wait for it."""
    if not isinstance(problem, DataProblem):
        return read_problem(problem, named=True)
    from gensmooth.problems.data.reading import read_table

    if {"{", "}"} & set(str(problem.data)):
        raise InputError(f"{problem.data} holds braces, which Snakemake reads as wildcards")
    read_rule(problem)
    if not problem.data.is_file() or problem.data.stat().st_size < 5e6:
        read_table(problem.data, problem.target)


def data_files(*problems):
    return [problem.data for problem in problems if isinstance(problem, DataProblem)]


try:
    sources = list(config_sources())
    config.clear()
    for _, content in sources:
        update_config(config, content)
    CONFIG = read_config(config, sources)
    for problem in CONFIG.problems:
        require_readable(problem)
    BUILT_IN = modules_in("theorems")
    # The theorems that have no experiment of their own: by stem, the name of ours or a user's file.
    THEOREMS = {
        **{file_stem(name): name for name in BUILT_IN if name not in EXPERIMENTS},
        **{file_stem(file.stem): str(file) for file in sorted(CONFIG.theorems)},
    }
    THEIR_IMPORTS = []
    if CONFIG.theorems:
        # It loads the compiler, which a run without them should not wait for.
        from gensmooth.verify.finding import from_files

        loaded = set(sys.modules)
        from_files(CONFIG.theorems)
        THEIR_IMPORTS = sorted({*users_modules(sys.modules.keys() - loaded)} - {*CONFIG.theorems})
    folders = ["results", "figures", "paper/generated", "work"]
    require_writable(*(CONFIG.outdir / folder for folder in folders))
    if workflow.is_main_process:
        busy.require_free(CONFIG.outdir, asked_for())
except InputError as error:
    sys.exit(str(error))

OUT = CONFIG.outdir
LOGS = OUT / "work/logs"
MEMORY = 2000
LOOK = CONFIG.figures.model_dump_json()
ENVIRONMENT = "../../environment.yml"
RECORDS = [OUT / "results" / name / "result.json" for name in EXPERIMENTS]
PROBLEMS = CONFIG.own_problems()
LATER_THEOREMS = {stem: BUILT_IN[name] for stem, name in THEOREMS.items() if name in BUILT_IN}
# The records that are not those of an experiment.
OTHERS = [*(f"problems/{stem}" for stem in PROBLEMS), *(f"theorems/{stem}" for stem in THEOREMS)]

# Steps run on Snakemake's own interpreter. It goes through the environment, and the outdir too,
# because a change in a rule's parameters would rerun the rule.
os.environ.update(
    GENSMOOTH_PYTHON=sys.executable,
    GENSMOOTH_OUTDIR=str(OUT),
    GENSMOOTH_PROJECT=str(PROJECT),
    GENSMOOTH_OUTDIR_FROM_PROJECT=str(OUT if PROJECT == Path() else OUT.absolute()),
)
if str(SOURCE) in sys.path:
    paths = [str(SOURCE), os.environ.get("PYTHONPATH")]
    os.environ.update(PYTHONPATH=os.pathsep.join(filter(None, paths)))
DRAWING = ["study.stored", "render.style", "render.table"]


onstart:
    folders = {"problem": "problems", **dict.fromkeys(THEOREMS, "theorems")}
    running = {folders.get(job.rule.name, job.rule.name) for job in workflow.dag.jobs}
    busy.hold(OUT, running & {*EXPERIMENTS, "problems", "theorems"})


def step(arguments, variables=""):
    return (
        f'{variables}"$GENSMOOTH_PYTHON" -P -m gensmooth step --outdir="$GENSMOOTH_OUTDIR" '
        f"{arguments} >{{log:q}} 2>&1"
    )


def document_step(arguments):
    """A step that reads the paper's sources, and so runs in their folder."""
    return (
        '(cd "$GENSMOOTH_PROJECT" && "$GENSMOOTH_PYTHON" -P -m gensmooth step '
        f'--outdir="$GENSMOOTH_OUTDIR_FROM_PROJECT" {arguments}) >{{log:q}} 2>&1'
    )


def digests(files):
    return [digest(file) for file in files]


def drawing_step(arguments):
    """Its rule has the parameter `figures=LOOK`."""
    return step(f"--figures={{params.figures:q}} {arguments}")


def figure_files(name):
    """The PDF, and the PNG with its caption for `snakemake --report`."""
    png = str(OUT / "figures" / f"{name}.png")
    caption = f"../captions/{Path(name).parts[0]}.rst"
    shown = report(png, caption=caption, category="Figures", labels={"figure": name})
    return [OUT / "figures" / f"{name}.pdf", shown]


def record_files(name, tables):
    files = ["result.json", *(f"{table}.csv" for table in tables)]
    return [OUT / "results" / name / file for file in files]


def shard_files(name, part, points, width=1):
    """The shards of this width that hold the points."""
    firsts = sorted({int(point // width) * width for point in points})
    return [OUT / "work/shards" / name / f"{part}.{k}-{k + width - 1}.npz" for k in firsts]


def seed_files(name, **counts):
    """A shard never sees the count, so more seeds reuse the finished ones."""
    width = CONFIG.seeds_per_job
    return [
        file
        for part, count in counts.items()
        for file in shard_files(name, part, range(0, count, width), width)
    ]


def shard_settings(name, keys):
    def settings(wildcards):
        block = CONFIG.settings_of(name).model_dump(include=set(keys[wildcards.part]))
        if wildcards.part == "sweep":
            first, last = map(int, wildcards.span.split("-"))
            block["K"] = [K for K in block["K"] if first <= K < last + 1]
        return json.dumps(block)

    return settings


def own_race_settings(wildcards):
    block = CONFIG.settings_of("adaptivity").model_dump(include=set(KEYS["race"]))
    return json.dumps(block | {"problem": OWN_RACES[wildcards.stem].model_dump(mode="json")})


def minutes(name):
    """A cluster's time limit: generous, and growing with `max_steps`."""
    steps = getattr(CONFIG.settings_of(name), "max_steps", 0)
    lanes = CONFIG.seeds_per_job / 16 if name == "sgd" else 1
    return 20 + int(steps * lanes / 2e7)


def only_the_verdict_failed():
    return {job.rule.name for job in workflow.dag.needrun_jobs()} <= {"verdict", "all"}


def print_summary():
    """End with the table of the experiments behind the target, and fail if one is violated."""
    names = {job.rule.name for job in workflow.dag.jobs}
    chosen = [name for name in EXPERIMENTS if name in names]
    stems = [job.wildcards.stem for job in workflow.dag.jobs if job.rule.name == "problem"]
    chosen += sorted(f"problems/{stem}" for stem in stems)
    if chosen := chosen + [f"theorems/{stem}" for stem in THEOREMS if stem in names]:
        command = [sys.executable, "-P", "-m", "gensmooth", "summary", f"--outdir={OUT}", *chosen]
        if status := subprocess.run(command).returncode:
            sys.exit(status)
