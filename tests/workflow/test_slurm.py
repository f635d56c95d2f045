"""Opt-in: docs/running.md gives the command, and what it needs."""

from pathlib import Path

import pytest

pytestmark = [pytest.mark.slow, pytest.mark.slurm]
CLUSTER = [
    "unshare", "--net", "--uts", "--mount", "--pid", "--fork", "--mount-proc",
    "bash", Path(__file__).with_name("one_node_slurm.sh"),
]  # fmt: skip
PROFILE = [
    "--profile", "workflow/profiles/slurm", "--cores", "100",
    "--slurm-init-seconds-before-status-checks", "2", "--seconds-between-status-checks", "2",
]  # fmt: skip


def test_a_cluster_gives_the_local_results(fresh, finished_once):
    output = fresh.snakemake(*PROFILE, prefix=CLUSTER)
    assert output.count("submitted with SLURM jobid") > 20
    assert fresh.outputs() == finished_once.outputs()


def test_a_failed_job_is_reported(fresh):
    fresh.edit(
        "src/gensmooth/study/experiments/nag/analysis.py", "PER_DECADE = 16", "PER_DECADE = 1 / 0"
    )
    output = fresh.snakemake("nag", *PROFILE, prefix=CLUSTER, status=1)
    assert "Error in rule nag" in output
    assert "FAILED" in output
