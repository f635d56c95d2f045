# %% [markdown]
# # A model with automatic derivatives
#
# Run this as a script, or open it as a notebook with `jupytext --to ipynb docs/autograd_model.py`.
#
# `check` takes a function of one flat vector, its gradient, and optionally the product of its
# Hessian with a vector. autograd gives both derivatives. With JAX, in float32 or float64, they are
#
# ```python
# gradient = jax.jit(jax.grad(loss))
# hvp = jax.jit(lambda x, v: jax.jvp(gradient, (x,), (v,))[1])
# ```
#
# The model is a rank-2 factorisation UVᵀ of a 5×5 matrix.

# %%
import autograd
import autograd.numpy as np
from numpy.random import default_rng

import gensmooth

rng = default_rng(0)
M = rng.standard_normal((5, 5))
x0 = rng.standard_normal(20)


def loss(x):
    U, V = np.reshape(x, (2, 5, 2))
    return np.sum((U @ V.T - M) ** 2) / 2


gradient, hvp = autograd.grad(loss), autograd.hessian_vector_product(loss)

# %% [markdown]
# Without `ell`, one is fitted to samples around a descent from the start. It gives steps that work
# there, and the answer warns that it fails further out. A non-convex function needs `f_star`, for
# which any lower bound will do.

# %%
answer = gensmooth.check(loss, x0, gradient=gradient, hvp=hvp, f_star=0, max_steps=500)
print(answer)

# %% [markdown]
# The warning is right. Along (cU, V/c) the loss stays at its minimum while the curvature grows like
# c², so no ℓ holds everywhere. With `ell="20 + 2u"`, the answer is `refuted`, and gives a point.
