"""Opt-in: docs/running.md gives the command."""

import platform

import pytest

pytestmark = [
    pytest.mark.slow,
    pytest.mark.processor,
    pytest.mark.skipif(platform.machine() != "x86_64", reason="names x86 instructions"),
]
WITHOUT_WIDE_INSTRUCTIONS = {
    "OPENBLAS_CORETYPE": "Nehalem",
    "NPY_DISABLE_CPU_FEATURES": "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    "NUMBA_CPU_NAME": "generic",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F",
}


def test_the_full_run_changes_no_tracked_file(fresh):
    tracked = fresh.outputs()
    assert {"figures/overview.png", "paper/generated/lemmas.tex"} <= tracked.keys()
    # The count of L-BFGS is known to follow the BLAS's kernel.
    usual_blas = {k: v for k, v in WITHOUT_WIDE_INSTRUCTIONS.items() if k != "OPENBLAS_CORETYPE"}
    fresh.run("snakemake", "--cores", "all", "--until", "adaptivity_runs", **usual_blas)
    output = fresh.run("snakemake", "--cores", "all", **WITHOUT_WIDE_INSTRUCTIONS)
    made = fresh.outputs()
    assert [name for name in tracked if made[name] != tracked[name]] == []
    assert output.endswith("\nThe numbers match the published ones.\n")
