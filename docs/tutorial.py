# %% [markdown]
# # Do the theorems apply to my function?
#
# Run this as a script, or open it as a notebook with `jupytext --to ipynb docs/tutorial.py`.
#
# ## A formula
#
# `check` finds an ℓ, proves it on the whole domain if it can, runs every theorem that applies, and
# says which method needed the fewest gradient calls.

# %%
import numpy as np

import gensmooth

answer = gensmooth.check("cosh(x) + x^4", {"x": 2})
print(answer)

# %% [markdown]
# Each theorem has its constants and its step. Here is GD at the step of Theorem 4.2.

# %%
theorem = answer.theorems["convex_gd"]
run = gensmooth.minimise("gd", "cosh(x) + x^4", {"x": 2}, eta=theorem.eta, steps=1000)
print(f"η = {theorem.eta:.3g} ends at x = {run.x[0]:.3g}, where f = {run.values[-1]:.6f}")

# %% [markdown]
# A false claim is refuted with a point.

# %%
claim = gensmooth.check("cosh(x) + x^4", {"x": 2}, ell="10 + u")
print(claim.ok, claim.as_json()["smoothness"]["note"])

# %% [markdown]
# ## NumPy callables
#
# In any dimension, with an ℓ that you state, or else one that is fitted.
# For a separable sum, ℓ is the largest of the terms',
# and cosh has ℓ(u) = 1 + u. The gradient is checked against f, and ℓ at sample points.


# %%
def f(x):
    return np.sum(np.cosh(x) - 1)


x0 = np.linspace(-1, 1, 50)
answer = gensmooth.check(f, x0, gradient=np.sinh, ell="1 + u", mu=1, max_steps=20_000)
print(answer)

# %% [markdown]
# NAG's own step is too short for that budget. The methods take any step, but a longer one has no
# guarantee.

# %%
eta = answer.theorems["convex_gd"].eta
for method, sigma in [("gd", 0), ("nag", 0), ("sgd", 0.1)]:
    run = gensmooth.minimise(method, f, x0, gradient=np.sinh, eta=eta, steps=200, sigma=sigma)
    print(f"{method}: gradient norm {run.gradient_norms[-1]:.2g}")
