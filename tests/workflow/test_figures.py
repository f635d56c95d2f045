"""What every figure of a run must do, whatever it shows."""

import re

import pytest
from matplotlib.text import Text

from gensmooth.core.discovery import modules_in
from gensmooth.render import style
from gensmooth.study import steps
from gensmooth.study.config import EXPERIMENTS
from gensmooth.study.documents import passages

pytestmark = pytest.mark.slow

FIGURES = [*EXPERIMENTS, "overview", "definition", "theorems/vankov_convex"]
CODE_NAME = re.compile(r"[a-z]_[a-z]|\bl4\b|\bpoisson\b")


def words(text):
    return re.sub(r"\$[^$]*\$", "", text)


@pytest.mark.parametrize("name", FIGURES)
def test_no_code_name_and_no_legend_over_data(name, finished_once, monkeypatch):
    drawn = []
    monkeypatch.setattr(style, "save", lambda figure, _: drawn.append(figure))
    steps.figure(finished_once.path, name)
    [figure] = drawn
    with style.using():
        style.lay_out(figure)
    # A heading may quote the record's reason, which names keys of the config.
    texts = {text.get_text() for text in figure.findobj(Text)} - {figure.get_suptitle()}
    assert [text for text in texts if CODE_NAME.search(words(text))] == []
    for axes in figure.axes:
        if legend := axes.get_legend():
            paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
            box = legend.get_window_extent()
            assert not any(path.intersects_bbox(box, filled=False) for path in paths)


@pytest.mark.parametrize("name", [*(name.partition("/")[0] for name in FIGURES), "problems"])
def test_a_caption_has_alternative_text_and_leaves_it_out(name, root):
    text, latex = (
        passages.alternative_text(name, root),
        passages.figure_caption(name, "latex", root),
    )
    assert len(text.split()) > 25
    assert not CODE_NAME.search(text + words(latex.replace(r"\_", "_")))
    assert "alt:" not in latex + passages.figure_caption(name, "html5", root)


def test_a_new_look_redraws_everything_and_reruns_no_shard(finished):
    drawing = {*EXPERIMENTS, "overview", "definition", "problem", *modules_in("theorems")}
    documents = {"tables", "html", "pdf", "provenance", "verdict", "all"}
    assert finished.planned("--config", "figures={width: 7}") - documents == drawing
