"""Records as the releases wrote them, from tests/released, and what they become."""

import json
import tarfile

import pytest

from gensmooth.core.errors import InputError
from gensmooth.core.records import Record
from gensmooth.core.upgrade import FORMAT

RELEASES = ["1a1cc2a", "e7b68a5"]


@pytest.fixture(scope="module")
def outdirs(root, tmp_path_factory):
    folders = {release: tmp_path_factory.mktemp(release) for release in RELEASES}
    for release, folder in folders.items():
        with tarfile.open(root / "tests/released" / release / "quick_results.tar.xz") as archive:
            archive.extractall(folder, filter="data")
    return folders


def changes(stored, read, path=""):
    """Each stored value that reading has lost or altered, with its path."""
    if isinstance(stored, dict):
        return [c for key in stored for c in changes(stored[key], read[key], f"{path}/{key}")]
    return [] if stored == read else [(path, stored, read)]


@pytest.mark.parametrize("release", RELEASES)
def test_no_stored_value_changes_but_the_format_and_the_verdict_of_a_search(outdirs, release):
    results = outdirs[release] / "results"
    files = sorted(results.rglob("result.json"))
    assert len(files) >= 15
    for file in files:
        name, stored = file.parent.relative_to(results).as_posix(), json.loads(file.read_bytes())
        record = Record.read(outdirs[release], name)
        first, *others = changes(stored, record.result)
        assert first == ("/format", 1, FORMAT)
        is_a_search = name in ("lemmas", "worst_case", "followups")
        assert {change[1:] for change in others} == (
            {("holds", "unbroken")} if is_a_search else set()
        )
        assert {stem: len(record.tables[stem]) for stem in stored["tables"]} == stored["tables"]


def test_what_was_not_measured_is_none_and_is_listed(outdirs):
    record = Record.read(outdirs["e7b68a5"], "curvature")
    assert (record.result["mini_batches"], record.result["lacks"]) == (None, ["mini_batches"])
    assert set(record.tables["paths"]["batch"]) == {"all"}


def test_the_first_release_proved_nothing_beyond_the_box(outdirs):
    record = Record.read(outdirs["1a1cc2a"], "problems/cosh_quartic")
    assert record.result["global"] == {"status": "undecided"}
    assert (record.result["smoothness"]["everywhere"], record.result["rests_on_the_box"]) == (
        False,
        True,
    )
    assert record.labels["nonconvex_gd"]["measure"] == "mean_gradient_sq"


def test_the_first_release_kept_the_runs_without_noise_among_the_others(outdirs):
    record = Record.read(outdirs["1a1cc2a"], "sgd")
    assert set(record.tables["noiseless"]["sigma"]) == {0}


def with_format(outdir, name, number, folder):
    stored = json.loads((outdir / "results" / name / "result.json").read_bytes())
    record = Record.read(outdir, name)
    Record(stored | {"format": number}, record.tables).write(folder, name)
    return Record.read(folder, name)


def test_a_record_of_today_is_left_alone(outdirs, tmp_path):
    assert with_format(outdirs["e7b68a5"], "lemmas", FORMAT, tmp_path).result["verdict"] == "holds"


def test_a_later_format_is_refused(outdirs, tmp_path):
    with pytest.raises(InputError, match=f"it has format {FORMAT + 1}"):
        with_format(outdirs["e7b68a5"], "lemmas", FORMAT + 1, tmp_path)
