"""The probe on JAX, against dense Hessians."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental.ode import odeint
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


def test_a_point_of_integers():
    probe = Probe(gradient=lambda x: 4 * x**3, hvp=lambda x, v: 12 * x**2 * v)
    assert probe.measure(jnp.array([1, 2])).curvature == pytest.approx(48)


def test_a_gradient_with_no_forward_derivative():
    """The solution of y′ = xy at time 1 is eˣ."""

    def loss(x):
        return odeint(lambda y, _, x: x * y, jnp.ones(2), jnp.array([0.0, 1.0]), x)[-1].sum()

    point = Probe(gradient=jax.grad(loss)).measure(jnp.array([0.5, 1.0]))
    assert point.curvature == pytest.approx(np.e, rel=0.005)


@pytest.mark.parametrize("count", [200, 2000])
def test_differences_of_a_relu_network_in_float32_are_right_or_nan(count):
    rng = np.random.default_rng(0)
    rows, labels = rng.standard_normal((count, 10)), rng.choice([-1, 1], count)

    def loss(w):
        return jax.nn.softplus(-labels * (jax.nn.relu(rows @ w[:10]) @ w[10])).mean()

    for w in np.float32(rng.standard_normal((4, 11, 32)) / 3):
        true = np.linalg.norm(jax.hessian(loss)(w).reshape(w.size, -1), 2)
        assert Probe(gradient=jax.grad(loss)).measure(w)[1] == pytest.approx(true, rel=0.02)
        found = Probe(gradient=lambda w: np.asarray(jax.grad(loss)(w))).measure(w).curvature
        assert np.isnan(found) or found == pytest.approx(true, rel=0.02)


def test_a_fresh_key_is_named():
    keys = iter(jax.random.split(jax.random.key(0)))
    with pytest.raises(InputError, match="key that stay fixed"):
        Probe(gradient=lambda x: x * jax.random.normal(next(keys))).measure(jnp.ones(3))
