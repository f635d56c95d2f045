"""The methods that a user can name."""

from gensmooth.methods import accelerated, gd, momentum, nag

_ALL = [
    accelerated.accelerated, momentum.adam, gd.clipped, gd.gd, momentum.heavy_ball, nag.nag,
    gd.normalised, gd.optimal, gd.polyak, gd.smoothed, gd.tyurin,
]  # fmt: skip
METHODS = {method.__name__: method for method in _ALL}
