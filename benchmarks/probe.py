"""The probe beside PyHessian, on the same checkpoints: accuracy, products, time and memory.

It needs PyTorch and PyHessian: see docs/speed.md. The reference is ARPACK in float64, converged to
1e-6. PyHessian runs with its defaults, and both tools see the model in evaluation mode.
"""

import copy
import logging
import os
import resource
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import import_module
from itertools import product
from multiprocessing import get_context
from unittest.mock import patch

import pandas as pd
import torch
from scipy.sparse.linalg import LinearOperator, eigsh
from small_networks import MEASURED_ON, NETWORKS, checkpoints
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import cross_entropy

from gensmooth import Probe

pyhessian = import_module("pyhessian.hessian")
SEEDS, STEPS_BETWEEN, POINTS = range(3), (5, 25), 20
INPUTS, TARGETS = MEASURED_ON
PROBES = {"probe": {}, "probe, 0.01": {"tolerance": 0.01}, "probe, 0.03": {"tolerance": 0.03}}


def reference(model):
    model = copy.deepcopy(model).double()
    weights = list(model.parameters())
    with sdpa_kernel(SDPBackend.MATH):
        loss = cross_entropy(model(INPUTS.double()), TARGETS)
    gradient = torch.cat([g.ravel() for g in torch.autograd.grad(loss, weights, create_graph=True)])

    def times(v):
        parts = torch.autograd.grad(gradient, weights, torch.tensor(v), retain_graph=True)
        return torch.cat([part.ravel() for part in parts]).numpy()

    hessian = LinearOperator((len(gradient),) * 2, times, dtype=float)
    return abs(eigsh(hessian, 2, tol=1e-6, return_eigenvectors=False)).max()


def with_pyhessian(model):
    """Its estimate, products and seconds. It gets a copy, since it changes `.grad`."""
    model = copy.deepcopy(model)
    model.zero_grad()
    counted = patch.object(
        pyhessian, "hessian_vector_product", wraps=pyhessian.hessian_vector_product
    )
    with counted as products, sdpa_kernel(SDPBackend.MATH):
        start = time.perf_counter()
        tool = pyhessian.hessian(model, cross_entropy, data=MEASURED_ON, cuda=False)
        [value], _ = tool.eigenvalues()
        return abs(value), products.call_count, time.perf_counter() - start


def with_the_probe(probe):
    start = time.perf_counter()
    point = probe.measure()
    return point.curvature, point.products, time.perf_counter() - start


def one_run(name, seed, every):
    probes = {}
    for model in checkpoints(name, seed, every, POINTS):
        loss = partial(lambda model: cross_entropy(model(INPUTS), TARGETS), model)
        probes = probes or {tool: Probe(model, loss, **options) for tool, options in PROBES.items()}
        model.eval()
        true = reference(model)
        found = {tool: with_the_probe(probe) for tool, probe in probes.items()}
        found["PyHessian"] = with_pyhessian(model)
        model.train()
        for tool, (value, products, seconds) in found.items():
            yield name, tool, abs(value / true - 1), products, seconds


def copies_of_the_parameters():
    """The probe's peak memory, on a network whose 50 million parameters dwarf its activations."""
    layers = [(torch.nn.Linear(2048, 2048), torch.nn.Tanh()) for _ in range(12)]
    model, x = torch.nn.Sequential(*sum(layers, ())), torch.randn(4, 2048)
    size = sum(p.nbytes for p in model.parameters())
    probe = Probe(model, lambda: model(x).square().sum())
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for _ in range(3):
        probe.measure()
        with torch.no_grad():
            for p in model.parameters():
                p *= 1.05
    unit = 1 if sys.platform == "darwin" else 1024
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) * unit / size


if __name__ == "__main__":
    torch.set_num_threads(1)
    logging.getLogger("gensmooth").setLevel(logging.ERROR)  # The CNN's running statistics move.
    warnings.filterwarnings("ignore", "Using backward.. with create_graph")
    # Otherwise glibc keeps freed blocks, which would count as the probe's.
    os.environ["MALLOC_MMAP_THRESHOLD_"] = "65536"
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        print(f"Peak memory: {fresh.submit(copies_of_the_parameters).result():.1f} copies")
    runs = product(NETWORKS, SEEDS, STEPS_BETWEEN)
    columns = ["network", "tool", "error", "products", "seconds"]
    rows = pd.DataFrame([row for run in runs for row in one_run(*run)], columns=columns)
    rows = pd.concat([rows, rows.assign(network="all")])
    table = rows.groupby(["network", "tool"], sort=False).agg(
        points=("error", "size"),
        over_2_percent=("error", lambda errors: (errors > 0.02).sum()),
        worst_percent=("error", lambda errors: 100 * errors.max()),
        products=("products", "mean"),
        milliseconds=("seconds", lambda seconds: 1000 * seconds.mean()),
    )
    print(table.round(3).to_string())
