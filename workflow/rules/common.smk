# What the rules share. Each job is one call of `gensmooth step`: see study/steps.py.

import json
import shutil
import subprocess

from llvmlite.binding import get_host_cpu_features

# Only these six functions look inside Snakemake, which has no other way to tell what they ask.


def config_sources():
    """Return the config's files, in the order in which they merge, and the values of --config.

    We read them again: Snakemake's reader is for YAML 1.1, and drops a doubled key unseen.
    """
    given = workflow.config_settings
    declared = workflow.configfiles[len(given.configfiles) :]
    replaced = given.overwrite_config and given.replace_workflow_config
    return [*([] if replaced else declared), *given.configfiles], given.config


def require_free(folder):
    """Stop if another run is writing this folder of results/. A cluster's job is no other run."""
    if workflow.is_main_process:
        LOCKS.require_free(folder)


def planned_records():
    """Return the names of the records behind this run's targets."""
    jobs = list(workflow.dag.jobs)
    names = {job.rule.name for job in jobs}
    return [
        *(name for name in EXPERIMENTS if name in names),
        *sorted(f"problems/{job.wildcards.stem}" for job in jobs if job.rule.name == "problem"),
        *(f"theorems/{stem}" for stem in THEOREMS if stem in names),
    ]


def only_the_verdict_failed():
    """Tell whether every job but the last has finished."""
    return {job.rule.name for job in workflow.dag.needrun_jobs()} <= {"verdict", "all"}


def start_jobs_warm():
    """Load the libraries once for all jobs, if enough of them run on this machine to gain by it."""
    here = [
        job for job in workflow.dag.needrun_jobs() if job.is_local or not workflow.non_local_exec
    ]
    if len(here) > 6:
        warm_start.start_server()


def rule_names():
    """Return the names that are taken so far."""
    return {rule.name for rule in workflow.rules}


CONFIG = checked_config(*config_sources())
OUT = CONFIG.outdir
LOGS = OUT / "work/logs"
LOCKS = Locks(OUT)
LOOK = CONFIG.figures.model_dump_json()
MEMORY = 2000
BUILT_IN = modules_in("theorems")
PROBLEMS = CONFIG.own_problems()
THEOREMS = CONFIG.further_theorems()
# The records that are no experiment's.
OTHERS = [*(f"problems/{stem}" for stem in PROBLEMS), *(f"theorems/{stem}" for stem in THEOREMS)]

# Steps run on Snakemake's own interpreter. It goes through the environment, and the outdir too,
# because a change in a job's parameters would rerun it.
os.environ.update(
    GENSMOOTH_PYTHON=sys.executable,
    GENSMOOTH_OUTDIR=str(OUT),
    GENSMOOTH_PROJECT=str(PROJECT),
    GENSMOOTH_OUTDIR_FROM_PROJECT=str(OUT if PROJECT == Path() else OUT.absolute()),
)

# The libraries read these as they load, so they are the same for every job.
os.environ.update(ONE_THREAD)
# Otherwise glibc gives each large array back, and the system zeroes it again for the next.
os.environ.update(MALLOC_MMAP_THRESHOLD_="33554432", MALLOC_TRIM_THRESHOLD_="200000000")
# The count of L-BFGS follows the last digits of the BLAS, so all that can take one kernel.
if get_host_cpu_features().get("avx2"):
    os.environ.setdefault("OPENBLAS_CORETYPE", "Haswell")
# A cluster's job reads this file too, and must stay within what it was granted.
os.environ.pop(warm_start.ADDRESS, None)


def step(arguments):
    """Return the shell command of a step."""
    return (
        '"$GENSMOOTH_PYTHON" -P -m gensmooth step --outdir="$GENSMOOTH_OUTDIR" '
        f"{arguments} >{{log:q}} 2>&1"
    )


def document_step(arguments):
    """Return the shell command of a step that reads the paper's sources, in their folder."""
    return (
        '(cd "$GENSMOOTH_PROJECT" && "$GENSMOOTH_PYTHON" -P -m gensmooth step '
        f'--outdir="$GENSMOOTH_OUTDIR_FROM_PROJECT" {arguments}) >{{log:q}} 2>&1'
    )


def code_for(folder, *modules):
    """Return the input function for a job's code. It runs only for the jobs behind a target."""

    def files(wildcards):
        require_free(folder)
        return code(*modules)

    return files


def experiment_inputs(name, *shards):
    """Return an experiment's inputs: its code, and these lists of shards."""
    modules = [f"study.experiments.{name}.{file}" for file in ("analysis", "display")]
    return {"code": code_for(name, *modules, "study.figures"), "shards": list(shards)}


def simulation_code(*modules):
    """Return the input function for a shard's code: its experiment's simulation, and these."""

    def files(wildcards):
        require_free(wildcards.experiment)
        return code(f"study.experiments.{wildcards.experiment}.simulation", *modules)

    return files


def record_of(name):
    """Return the main file of a record, which stands for all of it as an input."""
    return OUT / "results" / name / "result.json"


def record_files(name, tables, labels=False):
    """Return the files of a record, with one CSV file for each of its tables."""
    files = ["result.json", *(f"{table}.csv" for table in tables)]
    return [OUT / "results" / name / file for file in files + ["labels.json"] * labels]


def figure_files(name):
    """Return the PDF, and the PNG with its caption for `snakemake --report`."""
    png = str(OUT / "figures" / f"{name}.png")
    caption = f"../../paper/passages/{Path(name).parts[0]}.rst"
    shown = report(png, caption=caption, category="Figures", labels={"figure": name})
    return [OUT / "figures" / f"{name}.pdf", shown]


def outputs(name, tables, labels=False):
    """Return the files of a record and of its figure."""
    return [*record_files(name, tables, labels), *figure_files(name)]


def name_and_settings(name):
    """Return an experiment's name, and its block of the config as JSON."""
    return [name, CONFIG.settings_of(name).model_dump_json()]


def shard_files(name, part, points, width=1):
    """Return the shards of this width that hold the points."""
    firsts = sorted({int(point // width) * width for point in points})
    return [OUT / "work/shards" / name / f"{part}.{k}-{k + width - 1}.npz" for k in firsts]


def seed_files(name, part, count):
    """Return the shards for so many seeds. None sees the count, so more seeds reuse them."""
    return shard_files(name, part, range(count), CONFIG.seeds_per_job)


def shard_settings(name, part, **changes):
    """Return, as JSON, only those settings that a part reads, so that no other reruns it."""
    block = CONFIG.settings_of(name).model_dump(include=parameters_of(name, part))
    return json.dumps(block | changes)


def sweep_settings(wildcards):
    """Return the settings of one shard of `lower_bound`, with the values of K in its span."""
    first, last = map(int, wildcards.span.split("-"))
    within = [K for K in CONFIG.lower_bound.K if first <= K < last + 1]
    return shard_settings("lower_bound", "sweep", K=within)


def digests(files):
    """Return a parameter that changes with the content of a user's files.

    Snakemake looks at an input only if it is newer than the output, so it would miss an older
    file that is moved into its place.
    """
    return [digest(file) for file in files]


def minutes(name):
    """Return a cluster's time limit, which is generous and grows with `max_steps`."""
    steps = getattr(CONFIG.settings_of(name), "max_steps", 0)
    lanes = CONFIG.seeds_per_job / 16 if name == "sgd" else 1
    return 20 + int(steps * lanes / 2e7)


def print_summary():
    """End with the table of the records behind the targets, and fail if one is violated."""
    if names := planned_records():
        command = [sys.executable, "-P", "-m", "gensmooth", "summary", f"--outdir={OUT}", *names]
        if status := subprocess.run(command).returncode:
            sys.exit(status)
