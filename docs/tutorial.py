# %% [markdown]
# # Generalized smoothness in ten minutes
#
# Run this as a script, or open it as a notebook with `jupytext --to ipynb docs/tutorial.py`.
#
# ## What ℓ-smoothness means
#
# The textbook analysis of gradient descent (GD) needs a bound L on the curvature, and takes the
# step 1/L. The function f(x) = cosh x − 1 has no such bound, since f″ = cosh x. But it is sharply
# curved only where it is steep: cosh x ≤ 1 + |sinh x|, so f″ ≤ 1 + |f′|.
#
# That is the definition. A function is **ℓ-smooth** if ‖∇²f‖ ≤ ℓ(‖∇f‖) for a positive,
# non-decreasing ℓ. We write u for the gradient norm, so here ℓ(u) = 1 + u.

# %%
import matplotlib.pyplot as plt
import numpy as np

import gensmooth

x = np.linspace(0, 3, 200)
u = np.sinh(x)
_, axes = plt.subplots(figsize=(5, 3), layout="constrained")
axes.plot(u, 1 + u, "k--", label="ℓ(u) = 1 + u")
axes.plot(u, np.cosh(x), label="the curvature of cosh")
axes.set(xlabel="gradient norm u", ylabel="curvature")
axes.legend()
plt.show()

# %% [markdown]
# `check` proves such a claim, or refutes it with a point. Without `ell`, it finds an ℓ itself.

# %%
f, start = "cosh(x) - 1", {"x": 3}
answer = gensmooth.check(f, start, ell="1 + u")
print("1 + u:", answer.as_json()["global"]["claim"]["status"])

too_small = gensmooth.check(f, start, ell="1 + u/2").as_json()["smoothness"]
print("1 + u/2:", too_small["status"], too_small["note"])

# %% [markdown]
# ## A run that diverges, and one that does not
#
# At the minimiser the curvature is ℓ(0) = 1, which suggests the step 1. From x = 3 that step
# overshoots to a steeper place, and the next one overshoots further.
#
# Theorem 4.2 of Li et al. takes the step from the gradient norm G at the start instead:
# η = 1/(2ℓ(2G)). It promises that after T steps the *gap* f − f* is at most R²/(2ηT), where R is
# the distance from the start to the minimiser. `check` has run that theorem already.

# %%
theorem = answer.theorems["convex_gd"]
print(f"Theorem 4.2 {theorem.verdict}, with G = {theorem.G:.3g} and η = {theorem.eta:.3g}")

safe = gensmooth.minimise("gd", f, start, eta=theorem.eta, steps=100)
bold = gensmooth.minimise("gd", f, start, eta=1, steps=100)
print(f"At the step 1, the run stops at step {bold.stopped_at}: {bold.stop}")

T = np.arange(1, 101)
_, axes = plt.subplots(figsize=(5, 3), layout="constrained")
axes.semilogy(np.minimum(bold.values, 1e6), "o-", color="C1", label="step 1: diverges")
axes.semilogy(T, 3**2 / (2 * theorem.eta * T), "k--", label="the theorem's bound")
axes.semilogy(safe.values, color="C0", label="the theorem's step")
axes.set(xlabel="step t", ylabel="gap", ylim=(1e-3, 1e5))
axes.legend()
plt.show()

# %% [markdown]
# ## Test a conjecture
#
# That step is safe, but it stays short after the gradient has become small. Why not follow the
# gradient, with η = 1/ℓ(u) at each step? One might hope for the textbook bound with ℓ(0) as the
# constant: a gap of at most ℓ(0)R²/(2T). `check` runs the rule, and tests the bound at every step.

# %%
conjecture = {"ell": "1 + u", "step": "1/ell(u)", "bound": "ell(0)*R^2/(2*T)"}
print("On this function it", gensmooth.check(f, start, **conjecture).theorems["own"].verdict)

# %% [markdown]
# ## Attack it
#
# One function is weak evidence. `attack` searches the convex ℓ-smooth functions for the one
# that comes nearest to breaking the bound, here from within R = 10. We keep to one variable, so as
# to draw its graph. In two the gap is larger still.

# %%
found = gensmooth.attack(convex=True, R=10, steps=5, variables=1, no_proof=True, **conjecture)
print(f"Broken: {found.broken}. After 5 steps the gap is {found.ratio:.3g} times the bound.")

x = np.linspace(0, found.x0, 200)
_, axes = plt.subplots(figsize=(5, 3), layout="constrained")
axes.plot(x, [found.f(point) for point in x])
axes.plot(found.x0, found.f(found.x0), "o", label="the start")
axes.set(xlabel="x", ylabel="the worst function")
axes.legend()
plt.show()

# %% [markdown]
# The rule moves by u/(1 + u), which is under 1. So five steps cover only half of the way down a
# steep slope, and the gap is still large. The counterexample is confirmed in high precision, so it
# settles the matter. At a constant step, `attack` can also prove that no function, in any number of
# variables, is much worse than the one that it finds.

# %%
found = gensmooth.attack(convex=True, ell="1 + u", R=10, g0=10, steps=5, step="1/ell(10)")
print(f"The worst gap after 5 steps lies between {found.worst:.4g} and {found.upper:.4g}.")

# %% [markdown]
# ## Your own function
#
# Print an answer to see all of it: each theorem's constants and verdict, and the method that needed
# the fewest gradients. In place of a formula you can give NumPy functions, in any dimension. ℓ is
# then tested at sample points, and not proved.


# %%
def loss(x):
    return np.sum(np.cosh(x) - 1)


x0 = np.linspace(-1, 1, 50)
print(gensmooth.check(loss, x0, gradient=np.sinh, ell="1 + u", max_steps=5000))

# %% [markdown]
# From here, [Your own function](own_function.md) explains that answer,
# [Your own method](own_method.md) takes a method with state, and [The worst function](attack.md)
# has the options of the search.
