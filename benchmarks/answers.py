"""How long `gensmooth check` takes at its default budget, from start-up and with no cache."""

import json
import math
import os
import subprocess
import sys
import time
import tracemalloc

import numpy as np
from tabulate import tabulate

import gensmooth

TIMES = [k / 5 for k in range(1, 21)]
BROWN_DENNIS = "+".join(
    f"((a + {t}b - {math.exp(t):.6f})^2 + (c + ({math.sin(t):.6f})d - ({math.cos(t):.6f}))^2)^2"
    for t in TIMES
)
TWO_DECAYS = "+".join(
    f"({2 * math.exp(-0.7 * t) + 1.5 * math.exp(-2.5 * t):.3f} - a*exp(-{t}b) - c*exp(-{t}d))^2"
    for t in TIMES
)
POWELL = "(a + 10b)^2 + 5(c - d)^2 + (b - 2c)^4 + 10(a - d)^4"


def logistic(terms):
    """The loss of so many seeded examples in 12 variables, with a ridge."""
    names, rows = "abcdfghjklmn", np.random.default_rng(0).uniform(-1, 1, (terms, 12))
    margins = ("".join(f"{w:+.2f}{x}" for w, x in zip(row, names, strict=True)) for row in rows)
    ridge = "+".join(f"{x}^2/20" for x in names)
    formula = "+".join([*(f"log(1+exp({margin}))" for margin in margins), ridge])
    return [formula, "--x0", ",".join(f"{x}=1" for x in names)]


CASES = {
    "cosh(x) + x⁴": ["cosh(x) + x^4", "--x0", "x=2"],
    "Rosenbrock": ["100(y - x^2)^2 + (1 - x)^2", "--x0", "x=-1.2,y=1"],
    "Powell, 4 variables": [POWELL, "--x0", "a=3,b=-1,c=0,d=1"],
    "two decays, 4 variables, 20 terms": [TWO_DECAYS, "--x0", "a=1,b=1,c=1,d=3"],
    "Brown and Dennis, 4 variables, 20 terms, with SGD": [
        BROWN_DENNIS, "--x0", "a=25,b=5,c=-5,d=-1", "--sigma", "1",
    ],
    "x² + sin(sin(…x…)), 28 deep": ["x^2+" + "sin(" * 28 + "x" + ")" * 28, "--x0", "x=1"],
    "logistic loss, 12 variables, 10 terms": logistic(10),
    "logistic loss, 12 variables, 90 terms": logistic(90),
}  # fmt: skip
DIMENSION = 100_000


def callables():
    """Σ cosh xᵢ. Its time, and in a second run its peak memory, in vectors of its dimension."""

    def answer():
        start = np.linspace(-1, 1, DIMENSION)
        return gensmooth.check(lambda x: np.cosh(x).sum(), start, gradient=np.sinh, ell="1 + u")

    begin = time.perf_counter()
    status = answer().as_json()["smoothness"]["status"]
    seconds = time.perf_counter() - begin
    tracemalloc.start()
    answer()
    return status, seconds, tracemalloc.get_traced_memory()[1] / (8 * DIMENSION)


def main():
    os.environ["XDG_CACHE_HOME"] = os.devnull
    rows = []
    for title, arguments in CASES.items():
        start = time.perf_counter()
        command = [sys.executable, "-m", "gensmooth", "check", *arguments, "--json"]
        answer = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
        rows.append([title, answer["smoothness"]["status"], time.perf_counter() - start])
    status, seconds, vectors = callables()
    rows.append([f"callables, {DIMENSION:,} variables", status, seconds])
    print(tabulate(rows, ["Function", "Status", "Seconds"], "github", floatfmt=".0f"))
    print(f"Peak memory of the callables: {vectors:.0f} vectors")


if __name__ == "__main__":
    main()
