"""The last commit beside a release, each in a fresh clone with its own locked environment.

The two sides take turns, and the median round counts. Prints a Markdown table, a row at a time.
"""

import argparse
import os
import resource
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

CHECKOUT = Path(__file__).parent.parent
CHECK = ["gensmooth", "check", "cosh(x) + x^4", "--x0", "x=2"]
FULL = ["snakemake", "--cores", "all"]
QUICK = [*FULL, "--configfile", "config/quick.yaml"]
FORMULA = '"cosh(x) + x^4", "x=2"'
CALLABLES = "value, np.array([2.0]), gradient=gradient"
FURTHER_CALLS = """
import statistics, timeit, numpy as np, gensmooth
value, gradient = lambda x: np.cosh(x[0]) + x[0] ** 4, lambda x: np.sinh(x) + 4 * x**3
call = lambda: gensmooth.minimise("{method}", {function}, eta=0.01, steps=100)
call()
print(1000 * statistics.median(timeit.repeat(call, number=1, repeat=9)))
"""
SHORT_ROUNDS = 5


class Clone:
    def __init__(self, commit, folder):
        self.folder, self.cache = folder, folder.with_suffix(".cache")
        subprocess.run(["git", "clone", "--quiet", CHECKOUT, folder], check=True)
        subprocess.run(["git", "checkout", "--quiet", "--detach", commit], cwd=folder, check=True)
        self.environment = os.environ | {"VIRTUAL_ENV": str(folder / ".venv")}
        subprocess.run(
            ["uv", "sync", "--quiet", "--locked"], cwd=folder, env=self.environment, check=True
        )
        self.environment |= {"XDG_CACHE_HOME": str(self.cache), "PYTHONDONTWRITEBYTECODE": ""}

    def run(self, program, *arguments):
        command = [self.folder / ".venv/bin" / program, *arguments]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def seconds(self, command, cold):
        """Of a command that finds no earlier result, nor, if `cold`, a compiled loop."""
        clean = ["git", "clean", "-fdxq", "--exclude=.venv", "--exclude=__pycache__"]
        subprocess.run(clean, cwd=self.folder, check=True)
        if cold:
            shutil.rmtree(self.cache / "gensmooth", ignore_errors=True)
        start = cpu_time()
        self.run(*command)
        return cpu_time() - start

    def milliseconds(self, method, function):
        return float(
            self.run("python", "-c", FURTHER_CALLS.format(method=method, function=function))
        )


def cpu_time():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def timing(command, cold=False):
    return partial(Clone.seconds, command=command, cold=cold)


# A row that is not cold finds the cache of the row before it.
GROUPS = {
    "check": {
        "`check`, cold, CPU s": timing(CHECK, cold=True),
        "`check`, warm, CPU s": timing(CHECK),
    },
    "minimise": {
        f"`minimise`, {method.upper()}, {kind}, ms": partial(
            Clone.milliseconds, method=method, function=function
        )
        for kind, function in {"formula": FORMULA, "callables": CALLABLES}.items()
        for method in ("gd", "nag")
    },
    "quick": {"quick run, cold, CPU s": timing(QUICK, cold=True)},
    "full": {"full run, cold, CPU s": timing(FULL, cold=True)},
    "tests": {"tests, cold, CPU s": timing(["pytest"], cold=True)},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="e7b68a5", metavar="COMMIT")
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("--rounds", type=int, default=1, help="of the rows that take minutes")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sides = Clone(options.against, Path(scratch, "then")), Clone("HEAD", Path(scratch, "now"))
        print(f"| What | {options.against} | Now | Ratio |\n|---|--:|--:|--:|")
        for group in options.only:
            count = SHORT_ROUNDS if group in ("check", "minimise") else options.rounds
            for title, measure in GROUPS[group].items():
                rounds = [[measure(side) for side in sides] for _ in range(count)]
                then, now = map(median, zip(*rounds, strict=True))
                print(f"| {title} | {then:.1f} | {now:.1f} | {now / then:.2g} |", flush=True)


if __name__ == "__main__":
    main()
