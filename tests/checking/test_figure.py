"""The figure of `check` has no empty panel, and does not depend on last digits."""

import numpy as np
import pytest

import gensmooth
from gensmooth.render import style


@pytest.fixture
def figure_of(tmp_path, monkeypatch):
    def draw(*arguments, **keys):
        drawn = []
        monkeypatch.setattr(style, "save", lambda figure, _: drawn.append(figure))
        gensmooth.check(*arguments, max_steps=999, **keys).save(tmp_path)
        return drawn[0]

    return draw


@pytest.mark.parametrize(
    ("formula", "x0", "keys", "titles"),
    [
        ("x^2 + 3*sin(x)^2", "x=3", {}, ["ell", "Steps", "gradient"]),
        ("x^4", "x=2", {"ell": "1 + u"}, ["refuted"]),
        ("x^2", "x=0", {}, ["ell"]),
        ("|x|", "x=2", {}, []),
    ],
)
def test_only_panels_with_something_to_show(formula, x0, keys, titles, figure_of):
    figure = figure_of(formula, x0, **keys)
    for axes, words in zip(figure.axes, titles, strict=True):
        assert words in axes.get_title("left")
        assert any(np.isfinite(line.get_xydata()).all(axis=1).any() for line in axes.lines)
    assert figure.get_suptitle().startswith("f(x) = ")


@pytest.mark.slow
def test_the_last_digit_of_a_logarithm_moves_no_pixel(figure_of):
    """NumPy's logarithm and power differ in it with AVX-512, and so do the limits of the axes."""
    figure, rng = figure_of("cosh(x) + x^4", "x=2"), np.random.default_rng(0)
    pictures = set()
    with style.using():
        style.lay_out(figure)
        limits = np.array([[axes.get_xlim(), axes.get_ylim()] for axes in figure.axes])
        for _ in range(8):
            nudged = limits * (1 + 4e-16 * rng.standard_normal(limits.shape))
            for axes, (x, y) in zip(figure.axes, nudged, strict=True):
                axes.set(xlim=x, ylim=y)
            figure.canvas.draw()
            pictures.add(bytes(figure.canvas.buffer_rgba()))
    assert len(pictures) == 1
