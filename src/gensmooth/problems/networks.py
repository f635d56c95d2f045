"""Small models on scikit-learn's digits, as losses of one flat vector of weights.

The data are from the UCI set "Optical Recognition of Handwritten Digits" (E. Alpaydin and
C. Kaynak, 1998), as shipped with scikit-learn.
"""

from collections.abc import Callable
from typing import NamedTuple

import autograd.numpy as anp
import numpy as np
from autograd.misc import flatten
from autograd.scipy.special import logsumexp
from sklearn.datasets import load_digits

from gensmooth.core.arrays import Array

_HIDDEN = 16
_SHAPES = {
    "mlp": [(64, _HIDDEN), (_HIDDEN,), (_HIDDEN, 10), (10,)],
    "rnn": [(8, _HIDDEN), (_HIDDEN, _HIDDEN), (_HIDDEN,), (_HIDDEN, 10), (10,)],
    "least_squares": [(64, 10), (10,)],
}


class Network(NamedTuple):
    """A model's loss, and the weights from which its training starts."""

    loss: Callable[..., float]
    """(weights, rows) → the mean loss on those samples, or with no rows on all of them."""
    start: Array


def network(model: str, samples: int, rng: np.random.Generator) -> Network:
    """Return the model on the first `samples` images, with random weights and biases of 0."""
    pixels, labels = load_digits(return_X_y=True)
    all_images, all_targets = pixels[:samples] / 16, np.eye(10)[labels[:samples]]
    layers = [
        rng.standard_normal(shape) / np.sqrt(shape[0]) * (len(shape) == 2)
        for shape in _SHAPES[model]
    ]
    start, unflatten = flatten(layers)

    def loss(flat: Array, rows: Array | slice = slice(None)) -> float:
        images, targets = all_images[rows], all_targets[rows]
        *inner, readout, offset = unflatten(flat)
        outputs = anp.dot(_features(model, images, inner), readout) + offset
        if model == "least_squares":
            return anp.sum((outputs - targets) ** 2) / (2 * len(images))
        return (anp.sum(logsumexp(outputs, axis=1)) - anp.sum(outputs * targets)) / len(images)

    return Network(loss, start)


def _features(model: str, images: Array, weights: list[Array]) -> Array:
    """Return what the last layer reads. The recurrent model takes an image row by row."""
    if model == "least_squares":
        return images
    if model == "mlp":
        return anp.tanh(anp.dot(images, weights[0]) + weights[1])
    state = np.zeros((len(images), _HIDDEN))
    for row in np.split(images, 8, axis=1):
        state = anp.tanh(anp.dot(row, weights[0]) + anp.dot(state, weights[1]) + weights[2])
    return state
