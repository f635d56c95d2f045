"""The config's block `figures`, as it shows in the written files."""

import json
import re

import numpy as np
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread

from gensmooth.cli import main
from gensmooth.core.errors import InputError
from gensmooth.render import style
from gensmooth.study.config import read_config

FIVE = ["navy", "#ff00ff", "0.5", "tab:olive", [0, 1, 0]]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ({"widht": 4}, "figures.widht is unknown; did you mean width"),
        ({"width": "3in"}, "figures.width: should be a number"),
        ({"width": 140}, "figures.width: should be less than or equal to 12"),
        ({"font_size": 0}, "figures.font_size: should be greater than or equal to 6"),
        ({"width": 3, "font_size": 16}, "needs a width of at least 4.48 inches"),
        ({"palette": "colourblind"}, "figures.palette: is no palette.*got 'colourblind'"),
        ({"palette": "ch:nonsense"}, "figures.palette: is no palette"),
        ({"palette": 3}, "should be the name of a palette, or a list of colours"),
        ({"palette": [*FIVE, "bleu"]}, "'bleu' is no colour"),
        ({"palette": [*FIVE, None]}, "with the quotes"),
        ({"palette": ["red", "#FF0000", "blue"]}, "needs 5 different colours, and has 2"),
    ],
)
def test_a_bad_value_is_named(block, message):
    with pytest.raises(InputError, match=message):
        read_config({"figures": block})


@pytest.mark.parametrize(
    ("palette", "first"), [("colorblind", "#0173b2"), ("Dark2", "#1b9e77"), (FIVE, "#000080")]
)
def test_a_palette_is_a_name_or_a_list(palette, first):
    assert read_config({"figures": {"palette": palette}}).figures.palette[0] == first


def inches(stem):
    box = re.search(rb"/MediaBox \[ 0 0 (\S+) (\S+) \]", stem.with_suffix(".pdf").read_bytes())
    return float(box[1]) / 72, float(box[2]) / 72


def test_redraw_follows_the_config_and_then_a_given_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "config").mkdir()
    (tmp_path / "config/config.yaml").write_text(
        json.dumps({"figures": {"width": 7, "palette": FIVE}})
    )
    (tmp_path / "mine.yaml").write_text("outdir: narrow\nfigures: {width: 3.3, font_size: 11}")
    assert main(["redraw", "definition"]) == 0
    assert main(["redraw", "definition", "--configfile", "mine.yaml"]) == 0
    wide, narrow = tmp_path / "figures/definition", tmp_path / "narrow/figures/definition"
    assert inches(wide)[0] == pytest.approx(7)
    assert inches(narrow)[0] == pytest.approx(3.3)
    assert inches(narrow)[1] > 3.3  # Its two panels are stacked.
    pixels = imread(narrow.with_suffix(".png"))[..., :3]
    assert pixels.shape[1] == round(3.3 * 220)
    assert np.isclose(pixels, to_rgb("#ff00ff")).all(axis=-1).any()


def test_redraw_names_the_file_with_a_typo(tmp_path, capsys):
    (tmp_path / "mine.yaml").write_text("figure: {width: 4}")
    assert main(["redraw", "--configfile", str(tmp_path / "mine.yaml")]) == 2
    assert "mine.yaml: config key figure is unknown; did you mean" in capsys.readouterr().err


@pytest.mark.slow
def test_a_step_takes_the_look_and_writes_the_same_record(tmp_path):
    records = []
    for width in (4, 6):
        outdir, look = tmp_path / str(width), json.dumps({"width": width})
        experiment = ["experiment", "nonconvex_gd", '{"max_steps": 100}']
        assert main(["step", f"--outdir={outdir}", f"--figures={look}", *experiment]) == 0
        assert inches(outdir / "figures/nonconvex_gd")[0] == pytest.approx(width)
        records.append({file.name: file.read_bytes() for file in outdir.glob("results/*/*")})
    assert records[0] == records[1] != {}


def test_text_makes_way():
    with style.using(read_config({"figures": {"font_size": 11}}).figures):
        figure, (axes, _) = style.panels(1, 2)
        [line] = axes.plot([0, 1], [5, 4], label="a line that starts at the top")
        axes.set_title("A title that is much too long for $a + b$ in one line")
        legend = axes.legend(loc="upper left")
        style.lay_out(figure)
    assert axes.xaxis.label.get_fontsize() == 11
    assert axes.get_title("left").count("\n") == 1
    assert line.get_window_extent().y1 < legend.get_window_extent().y0
