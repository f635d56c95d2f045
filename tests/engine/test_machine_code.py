"""What we ask of LLVM, beside numba's own choices."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest

from gensmooth.engine.jit import allocating
from gensmooth.engine.numba_internals import LANES, add_product, prefetch

# It only compiles, so this processor need not have the instructions.
ASSEMBLY_OF_A_LOOP = """
import numpy as np
from gensmooth.engine.jit import compiled

@compiled
def roots(x):
    for k in range(len(x)):
        x[k] = np.sqrt(x[k])

print(roots.compile_for((np.ones(1),)).compilation.library.get_asm_str())
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instructions")
def test_a_loop_fills_the_wide_registers_of_a_xeon():
    xeon = {"NUMBA_CPU_NAME": "icelake-server", "NUMBA_CPU_FEATURES": "+avx512f,+avx512vl"}
    command = [sys.executable, "-c", ASSEMBLY_OF_A_LOOP]
    assembly = subprocess.check_output(command, env=os.environ | xeon, text=True)
    assert any("vsqrtpd" in line and "%zmm" in line for line in assembly.splitlines())


def test_a_product_is_rounded_and_then_added_in_each_lane_and_nowhere_else():
    @allocating
    def update(rows):
        add_product(rows[1], rows[0], rows[2])
        prefetch(rows[2])
        add_product(rows[1], 0.1, rows[0])

    rows = np.random.default_rng(0).standard_normal((3, LANES))
    a, b, c = rows.copy()
    update(rows)
    assert np.array_equal(rows, [a, b + a * c + 0.1 * a, c])
