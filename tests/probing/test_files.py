"""A probe's points outlast a crash, and no save loses them."""

import shutil

import numpy as np
import pandas as pd
import pytest

from gensmooth import InputError, Probe, check
from gensmooth.probing.figure import draw


def probed(path=(3, 2.5, np.nan, 2, 1), **options):
    probe = Probe(gradient=np.sinh, **options)
    for x in path:
        probe.measure([x, 0.1])
    return probe


def test_a_log_holds_each_point_as_it_comes(tmp_path):
    probe = probed([], log=tmp_path / "new" / "run.csv")
    for step, x in (0, 3), (10, np.nan), (None, 1):
        probe.measure([x], step=step)
        loaded = Probe.load(tmp_path / "new" / "run.csv")
        pd.testing.assert_frame_equal(loaded.points, probe.points, rtol=1e-14)
    assert (list(loaded.points.index), loaded.fit()) == ([0, 10, 11], probe.fit())
    with pytest.raises(InputError, match="resume=True"):
        loaded.measure([1])


def test_a_crash_inside_a_line_loses_that_line_at_most(tmp_path):
    whole = probed(log=(log := tmp_path / "run.csv")).points
    content = log.read_bytes()
    last_line = len(content.splitlines()[-1]) + 1
    for cut in range(1, last_line + 1):
        log.write_bytes(content[:-cut])
        probed([0.5], log=log, resume=True)
        points = Probe.load(log).points
        pd.testing.assert_frame_equal(points[:-1], whole[: 5 if cut == 1 else 4])
        assert points["curvature"].iloc[-1] == pytest.approx(np.cosh(0.5))


@pytest.mark.parametrize("content", [None, "my notes\n", "step,loss\n1,2\n"])
def test_a_log_is_never_written_over(content, tmp_path):
    probed(log=(log := tmp_path / "run.csv"))
    if content:
        log.write_text(content)
    before = log.read_bytes()
    with pytest.raises(InputError, match="its first line lacks" if content else "resume=True"):
        probed(log=log)
    assert log.read_bytes() == before


def test_a_log_that_is_lost_is_made_again(tmp_path):
    probe = probed(log=(log := tmp_path / "run" / "points.csv"))
    shutil.rmtree(log.parent)
    probe.measure([1, 1])
    pd.testing.assert_frame_equal(Probe.load(log).points, probe.points)


def test_a_column_of_the_users_is_read_past_and_never_dropped(tmp_path):
    points = probed().points
    points.assign(note="mine").to_csv(log := tmp_path / "run.csv")
    pd.testing.assert_frame_equal(Probe.load(log).points, points)
    with pytest.raises(InputError, match="columns of your own"):
        probed(log=log, resume=True)


def test_points_that_a_spreadsheet_saved_again(tmp_path):
    points = probed(log=(log := tmp_path / "run.csv")).points
    log.write_bytes(b"\xef\xbb\xbf" + log.read_bytes().replace(b"\n", b"\r\n") + b",,,,\r\n")
    pd.testing.assert_frame_equal(Probe.load(log).points, points)


@pytest.mark.slow
def test_a_save_replaces_a_save_but_no_log_and_no_other_answer(tmp_path):
    probed([1, 2]).save(tmp_path)
    check("x^2", "x=1", max_steps=1).save(tmp_path)
    assert len(Probe.load(tmp_path).points) == 2
    paths = probed().save(tmp_path)
    names = {"points.csv", "probe.pdf", "probe.png", "probe.txt", "probe.written.json"}
    assert {path.name for path in paths} == names
    assert (tmp_path / "result.json").exists()
    Probe.load(tmp_path).save(tmp_path)
    probed().save(tmp_path)
    logging = probed([], log=tmp_path / "points.csv", resume=True)
    with pytest.raises(InputError, match="would be overwritten"):
        probed([1]).save(tmp_path)
    logging.measure([4])
    assert {path.name for path in logging.save(tmp_path)} == names
    with pytest.raises(InputError, match="would be overwritten"):
        probed().save(tmp_path)
    assert len(Probe.load(tmp_path).points) == 6
    assert (tmp_path / "probe.txt").read_text("utf-8") == f"{logging}\n"


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("path", [[], [np.nan], [1], [1, 1], [1, 50, 700, 1000]])
def test_any_points_can_be_saved(path, tmp_path):
    probe = probed(path)
    probe.save(tmp_path)
    pd.testing.assert_frame_equal(Probe.load(tmp_path).points, probe.points)


def test_the_figure_shows_each_point_in_the_colour_of_its_time():
    points = probed(np.linspace(5, 1, 9)).points
    hessian, secant, bar = draw(points).axes
    for axes, name in (hessian, "curvature"), (secant, "secant"):
        [dots] = axes.collections
        assert np.array_equal(dots.get_offsets(), points[["grad_norm", name]].dropna())
        assert (np.diff(dots.get_facecolors()[:, 1]) > 0).all()  # Green rises along viridis.
    assert bar.get_ylim() == (0, 8)
