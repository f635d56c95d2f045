"""A class in losses.py is all that a new loss needs."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize

from gensmooth.core.discovery import PACKAGE, loss_names
from gensmooth.problems.data.losses import LOSSES

LOG_COSH = r"""
class LogCosh(Loss):
    name = "logcosh"
    typeset = r"\log(\cosh(z − y))"

    @staticmethod
    @inlined
    def term(z, y):
        return math.log(math.cosh(z - y)), math.tanh(z - y)

    def curvature(self, z, y):
        return np.cosh(z - y) ** -2.0

    def ell(self, data, y):
        return Proved(_rounded_up(data.lam + data.ridge), "No term curves by more than 1.")
"""


def test_the_names_in_the_source_are_those_of_the_classes():
    assert loss_names() == tuple(LOSSES)


@pytest.mark.slow
def test_a_new_loss_is_offered_fitted_and_proved(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "gensmooth")
    with (tmp_path / "gensmooth/problems/data/losses.py").open("a", encoding="utf-8") as file:
        file.write(LOG_COSH)
    x, y = np.array([0.5, 1, 3, 2.5, 4, 7]), np.array([1, 3, 2, 9, 5, 6])
    np.save(tmp_path / "t.npy", np.c_[x, y])

    def check(*options):
        command = [sys.executable, "-m", "gensmooth", "check", *options]
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")

    assert "logcosh" in check("--help")
    answer = check("--data=t.npy", "--target=2", "--loss=logcosh", "--max-steps=99", "--json")
    result = json.loads(answer)
    theirs = minimize(lambda w: np.log(np.cosh(w[0] + w[1] * x - y)).mean(), [0, 0], tol=1e-12)
    assert list(result["data"]["coefficients"].values()) == pytest.approx(theirs.x, rel=1e-5)
    assert result["theorems"]["convex_gd"]["verdict"] == "holds"
    assert "No term curves by more than 1." in answer
