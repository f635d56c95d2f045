"""The probe on JAX, against dense Hessians."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.flatten_util import ravel_pytree

from gensmooth import InputError, Probe

_rng = np.random.default_rng(0)
X, Y = _rng.standard_normal((40, 5)), _rng.standard_normal(40)


def network(activation):
    def loss(weights):
        hidden = activation(X @ weights["layer"][0] + weights["layer"][1])
        return jnp.mean((hidden @ weights["readout"] - Y) ** 2)

    rng = np.random.default_rng(1)
    W, b, readout = (jnp.array(rng.standard_normal(shape)) / 2 for shape in [(5, 6), 6, 6])
    return loss, {"layer": (W, b), "readout": readout}


@pytest.mark.parametrize("x64", [False, True])
@pytest.mark.parametrize("source", ["hvp", "traced", "differences"])
def test_a_pytree_along_a_training(source, x64):
    with jax.enable_x64(x64):
        loss, weights = network(jnp.tanh if source == "differences" else jax.nn.relu)
        gradient, (_, unravel) = jax.jit(jax.grad(loss)), ravel_pytree(weights)
        hessian = jax.jit(jax.hessian(lambda flat: loss(unravel(flat))))
        arguments = {
            "hvp": {"hvp": lambda x, v: jax.jvp(gradient, (x,), (v,))[1]},
            "traced": {},
            "differences": {"gradient": lambda x: jax.tree.map(np.asarray, gradient(x))},
        }
        probe = Probe(**{"gradient": gradient} | arguments[source])
        for _ in range(8):
            point, g = probe.measure(weights), gradient(weights)
            assert point.grad_norm == pytest.approx(np.linalg.norm(ravel_pytree(g)[0]), rel=1e-5)
            true = np.linalg.norm(hessian(ravel_pytree(weights)[0]), 2)
            assert point.curvature == pytest.approx(true, rel=0.02)
            weights = jax.tree.map(lambda w, g: w - 0.1 * g, weights, g)


def test_a_float32_gradient_of_a_point_in_float64():
    point = Probe(gradient=jax.grad(lambda x: jnp.cosh(x).sum())).measure(np.array([2.0, 1.0]))
    assert point.curvature == pytest.approx(np.cosh(2), rel=0.005)


def test_a_fresh_key_is_named():
    keys = iter(jax.random.split(jax.random.key(0)))
    with pytest.raises(InputError, match="key that stay fixed"):
        Probe(gradient=lambda x: x * jax.random.normal(next(keys))).measure(jnp.ones(3))
