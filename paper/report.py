# %% [markdown]
# # Generalized smoothness, measured
#
# Li, Qian, Tian, Rakhlin and Jadbabaie (*Convex and Non-convex Optimization Under Generalized
# Smoothness*, NeurIPS 2023, arXiv:2306.01264) replace a Lipschitz gradient by
# $\|\nabla^2 f\| \le \ell(\|\nabla f\|)$. They prove that constant-step methods keep their
# classical rates, and that GD can need exponential time if $\ell$ is quadratic. This page runs
# each theorem at its own constants. We call their paper *the original*, and the numbered
# statements are its own. The test functions and all measurements are ours, and they are evidence,
# not proof.

# %%
from gensmooth.study.documents.notebook import Report

report = Report()
report.settings_note()

# %% [markdown]
# ## Summary
#
# The first five columns are the original's Table 1, where a star marks an optimal rate. The
# accuracy $\varepsilon$ is the gap $f - f^*$ in the convex rows, and the gradient norm in the
# others.

# %%
report.table("summary")

# %% [markdown]
# - **Measured rate** is the slope of log steps on $\log(1/\varepsilon)$, on the instance furthest
#   from theory. For Theorem 4.3 it is the exponent in $1/(\eta\mu)$. For Theorem 5.4 it is the
#   growth of log steps with $L_2 F_0$, where the theorem promises at least 1/8.
# - **Worst ratio** is the closest that a run came to the bound. Above 1, the bound is broken.
# - **Verdict** is `holds`, `violated`, `not applicable` (a hypothesis fails) or `inconclusive`
#   (the budget ran out, or a rate missed its target).
#
# Familiar test functions converge much faster than a worst-case rate. Ours join a steep part,
# which fixes the admissible step, to a flat part, which gives the exponent. Below,
# $\Delta = f(x_0) - f^*$, $R = \|x_0 - x^*\|$ and $L = \ell(2G)$. $G(F)$ is the largest $u$ with
# $u^2 \le 2\ell(2u)F$, and bounds the gradient wherever the gap is at most $F$.

# %%
report.figure("overview")

# %% [markdown]
# ## Convex GD
#
# > **Theorem 4.2.** Let $f$ be convex with a minimiser. With $G = \|\nabla f(x_0)\|$ and
# > $\eta = 1/(2L)$, the gradient norm stays under $G$, and $f(x_T) - f^* \le R^2/(2\eta T)$.

# %%
report.say("""
The ladders are sums of twelve copies of one function, each four times flatter than the last. Their
exponents are <<convex_gd/rate/by_instance/cubic_ladder>> and
<<convex_gd/rate/by_instance/cosh_ladder>>. The ramps are Huber functions with an exponential wall.
Their gap reaches <<convex_gd/instances/ramp/checks/bound/worst_ratio>> of the bound, so the bound
is tight up to that factor. On `cosh_ladder` the classical step 1/ℓ(0), which ignores the gradient,
overflows at step <<convex_gd/classical_step/steps>>.
""")

# %%
report.figure("convex_gd")

# %% [markdown]
# Each table like this one gives the worst ratio of a claim to its limit, over every iterate. The
# *potential* is a weighted sum from the classical analysis, which we fitted to the theorem and
# which must not increase. Its ratio is that of one iterate's value to the one before.

# %%
report.checks("convex_gd")

# %% [markdown]
# ## Strongly convex GD
#
# > **Theorem 4.3.** If $f$ is also $\mu$-strongly convex, then with the same constants and
# > $q = (1 - \eta\mu)^T$, $f(x_T) - f^* \le \mu q R^2/(2(1 - q))$.

# %%
report.say(r"""
Each further digit of accuracy costs the same number of steps. That cost has exponent
<<strongly_convex_gd/rate/measured>> in $1/(\eta\mu)$. It is
<<strongly_convex_gd/slope_times_eta_mu>> of the bound's, because near the minimiser the gap
contracts by the square of $1 - \eta\mu$.
""")

# %%
report.figure("strongly_convex_gd")

# %%
report.checks("strongly_convex_gd")

# %% [markdown]
# ## Nesterov's accelerated gradient
#
# > **Theorem 4.4.** Let $f$ be convex with a minimiser, and $\ell$ sub-quadratic. With
# > $G = \max\{\|\nabla f(x_0)\|, G(32(\Delta + R^2))\}$ and $\eta = \min\{1/(16L^2), 1/(2L)\}$,
# > Algorithm 1 has $f(x_T) - f^* \le 4(\Delta + R^2)/(\eta T^2 + 4)$.

# %%
report.say(r"""
The exponents are <<nag/rate/by_instance/cubic_ladder>> and <<nag/rate/by_instance/cosh_ladder>>,
half of GD's. But the step is tiny. NAG overtakes GD on `cubic_ladder` near
$\varepsilon$ = <<nag/overtakes_gd_at/cubic_ladder>>, and on `cosh_ladder` it is still behind
after <<nag/instances/cosh_ladder/steps>> steps.

The authors remark that $\eta = O(1/L)$ is enough if $\ell$ is sub-linear, as on `cubic_ladder`. At
$1/(2L)$, which is our choice and outside Theorem 4.4, NAG needs <<nag/relaxed/steps>> steps there,
against <<nag/units/1/steps>> at the theorem's step and <<nag/relaxed/gd_steps>> for GD. The
theorem's cost also depends on the units of $f$: with $f$ and the gap both multiplied by
<<=nag/units/0/factor>> it is <<nag/units/0/steps>> steps, and by <<=nag/units/2/factor>> it is
<<nag/units/2/steps>>.
""")

# %%
report.figure("nag")

# %%
report.checks("nag")

# %% [markdown]
# ## Non-convex GD
#
# > **Theorem 5.2.** For a sub-quadratic $\ell$, with $G = G(\Delta)$ and $\eta = 1/L$, the gradient
# > norm stays under $G$, and its mean square over $T$ steps is at most $2\Delta/(\eta T)$.

# %%
report.say("""
`log_tail` has an exponential wall and then a slope like $1/x$. Its exponent is
<<nonconvex_gd/rate/measured>>. `hilltop` starts beside a local maximum, so its gradient rises
<<nonconvex_gd/gradient_rise>>-fold, and peaks at
<<nonconvex_gd/instances/hilltop/checks/gradient/worst_ratio>> of $G$.
""")

# %%
report.figure("nonconvex_gd")

# %%
report.checks("nonconvex_gd")

# %% [markdown]
# ## SGD
#
# > **Theorem 5.3.** For a sub-quadratic $\ell$ and unbiased noise of variance $\sigma^2$, put
# > $F = 8(\Delta + \sigma)/\delta$, $G = G(F)$, $\eta = \min\{1/(2L), 1/(4G\sqrt{T})\}$ and
# > $T \ge F/(\eta\varepsilon^2)$. With probability at least $1 - \delta$ the gradient norm stays
# > under $G$, and its mean square is at most $\varepsilon^2$.

# %%
report.say(r"""
1. **The statement.** At the theorem's $T$ = <<sgd/instances/double_well/constants/T>>,
   <<=sgd/instances/double_well/failures>> of <<=sgd/instances/double_well/runs>> runs fail. With
   confidence <<=sgd/instances/double_well/confidence>> the failure rate is at most
   <<sgd/instances/double_well/failure_rate_at_most>>, against $\delta$ = <<=sgd/settings/delta>>.
2. **The noise floor** has exponent <<sgd/floor/exponent>>. The step's schedule dictates that, so
   it is weak evidence for the rate.
3. **The rate, with the step free** and $\sigma$ = <<=sgd/rate/sigma>>, is <<sgd/rate/measured>>
(95%    bootstrap interval <<sgd/rate/interval/0>> to <<sgd/rate/interval/1>>). It takes the best of
   <<=sgd/rate/grid/count>> constant steps for each $\varepsilon$, which is outside the theorem. The
   interval covers the seeds, not the grid or the short range: the slopes between neighbouring
   accuracies run from <<sgd/rate/local_slope/min>> to <<sgd/rate/local_slope/max>>, and the two
   halves of the range give <<sgd/rate/halves/0>> and <<sgd/rate/halves/1>>. Without noise, at one
   fixed step, the exponent is <<sgd/rate/noiseless>>; the best step would throw $x$ down the tail
   and arrive at $t$ = <<=sgd/rate/noiseless_steps_at_best>>.
4. **Longer steps.** The first runs fail at <<sgd/stress/first_failing_factor>> times the
   theorem's step.
""")

# %%
report.figure("sgd")

# %%
report.checks("sgd")

# %% [markdown]
# ## The lower bound
#
# > **Theorem 5.4.** Let $\ell(u) = L_0 + L_2 u^2$ and $L_2 F_0 \ge 10$. For every step size there
# > is a function, and a start with slope at most $G_0$ and gap at most $F_0$, on which GD never
# > reaches a slope of 1 or needs at least $\exp(L_2 F_0/8)/6$ steps.
#
# As printed, the statement is false for $G_0 \le 1$, where every admissible start has arrived
# already, and likewise for a tiny $L_0/L_2$. The construction here is ours, and needs $G_0 > 1$ and
# $L_0 \ge L_2$. It is checked numerically, not proved.

# %%
report.say("""
The verdict is for $G_0$ = <<=lower_bound/settings/G0>>, $L_0$ = <<=lower_bound/settings/L0>> and
$L_2$ = <<=lower_bound/settings/L2>> only. The theorem's floor is under one step up to
$K = L_2F_0$ = <<=lower_bound/floor_under_one_step_up_to>>, so meeting it there says little.

Of <<=lower_bound/runs/all>> runs, <<=lower_bound/runs/stuck>> enter a trap that GD maps into
itself, and <<=lower_bound/runs/diverges>> diverge. Only the <<=lower_bound/runs/arrives>> at the
smallest steps arrive. The fewest steps grow from <<lower_bound/smallest/steps>> to
<<lower_bound/largest/steps>>, at the rate <<lower_bound/rate/measured>> in $K$. On a quadratic,
the fewest steps over the same sweep never exceed <<=lower_bound/quadratic_steps_at_most>>.
""")

# %%
report.figure("lower_bound")

# %% [markdown]
# ## The function class
#
# The original's Table 2 lists classes with $\ell(u) = L_0 + L_\rho u^\rho$. Here is one function of
# each, with the constants and the least $\rho$ that `gensmooth check` proves on its whole domain.
# The largest ratio is that of curvature to envelope, and must not exceed 1. The measured
# $\rho$ is the slope of log curvature on log gradient norm at the steep end. A polynomial needs
# less than the original's $\rho$. The square root is not closed, so it breaks a standing
# assumption, as $-\log x$ alone would by being unbounded below.

# %%
report.table("examples")

# %%
report.figure("function_class")

# %% [markdown]
# ## The lemmas

# %%
report.say("""
We attack <<=lemmas/statement_count>> statements on <<=lemmas/problem_count>> problems, first at
<<lemmas/random_points>> random points and then by differential evolution. Of all the points tried,
<<=lemmas/failures>> break a statement. A ratio of 1 is equality. For Lemmas 4.1 and 5.1 a tiny
step also comes near 1, so there the controls below are the test of tightness.
""")

# %%
report.table("lemmas")

# %%
report.figure("lemmas")

# %% [markdown]
# ## Would a false claim be noticed?

# %%
report.say("""
We pass <<=controls/variants>> wrong variants through the same checks as the real runs, in
<<=controls/trials>> trials, and <<=controls/caught>> are caught. A false hypothesis reads as
`not applicable`, never as a counterexample. NAG with a doubled z-step stays under the final bound,
and only the potential catches it.
""")

# %%
report.figure("controls")

# %%
report.table("controls")

# %% [markdown]
# ## Curvature during training
#
# The original is motivated by the observation of Zhang, He, Sra and Jadbabaie (ICLR 2020) that
# local smoothness grows with the gradient norm. We repeat it on the digits data of Alpaydin and
# Kaynak, as shipped with scikit-learn.

# %%
report.say("""
The result is mixed. For the MLP the Hessian norm follows the gradient norm, with log-log slopes
from <<curvature/models/mlp/hessian/slope/min>> to <<curvature/models/mlp/hessian/slope/max>>. For
the RNN the link is weaker: <<curvature/models/rnn/hessian/slope/min>> to
<<curvature/models/rnn/hessian/slope/max>>. The secant estimate shows a steeper law, but it shows
one on least squares too (<<curvature/models/least_squares/secant/slope/min>> to
<<curvature/models/least_squares/secant/slope/max>>), whose Hessian is constant. A slope along one
trajectory is not ρ, and none of this refutes their experiment on language models. The verdict of
this experiment covers only its instruments.
""")

# %%
report.figure("curvature")

# %% [markdown]
# ## Real problems
#
# Poisson regression on the RAND Health Insurance Experiment (from statsmodels), $\ell_4$ regression
# on the diabetes data of Efron, Hastie, Johnstone and Tibshirani, and the precision matrix of
# Forina's wine data (both from scikit-learn). None is Lipschitz smooth. Each has a global $\ell$,
# which the PDF's appendix proves.

# %%
report.say("""
The step of Theorem 4.2 solves all three. So does the classical step 1/ℓ(0), in
<<real_data/instances/poisson/classical_step/gain_over_convex_gd>> to
<<real_data/instances/l4/classical_step/gain_over_convex_gd>> times fewer steps: what the theorem
adds is a guarantee. The step of Theorem 4.4, which applies to two, is too short to finish within
our budget. But `l4` has a sub-linear ℓ, and at $1/(2L)$, outside the theorem, NAG solves it in
<<real_data/instances/l4/nag_at_relaxed_step/steps>> steps.
""")

# %%
report.figure("real_data")

# %%
report.table("real_data")

# %% [markdown]
# ## What the constants cost
#
# The price of a guarantee is the steps that it promises, over those that the best constant step
# needs. It splits into four factors: $G$ against the largest gradient met, $L$ against the largest
# curvature met at sampled iterates, $\eta$ against the best step, and the rest.

# %%
report.say(r"""
For convex GD, $G$ is exact, and the rest (<<constants/theorems/4.2/rest/min>> to
<<constants/theorems/4.2/rest/max>>) is what any worst-case rate loses on an easier problem. For
NAG, $G$ alone costs up to <<constants/theorems/4.4/gradient/max>>. In Theorem 5.2, $G$ grows as
$\Delta^{1/(2-\rho)}$, and at $\rho$ = 1.75 it is <<constants/exponents/1.75/G_over_met>> times the
gradient of the steepest function in the class.
""")

# %%
report.figure("constants")

# %%
report.table("constants")

# %% [markdown]
# ## Adaptive steps and momentum
#
# For non-convex problems with a sub-quadratic $\ell$ (starred below), the original says that
# adaptive methods gain at most a factor that does not depend on $\varepsilon$. That is about the
# worst case. The other problems are outside the claim, and every tuned run is outside the theorems.

# %%
report.say(r"""
Against Tyurin's step (ICML 2025) the factor levels off, at <<adaptivity/gain_by_eps/tyurin/last>>
under the limit $L/\ell(0)$ = <<adaptivity/gain_limit>>, though over our range its exponent in
$1/\varepsilon$ is still <<adaptivity/gain_by_eps/tyurin/exponent>>. The factor rises to
<<adaptivity/gain/start/last>> as the start moves away, and to <<adaptivity/gain/rho/last>> at
$\rho$ = 1.5.

**Loose constants, or too weak a model?** The ranges are over our five problems in more than two
variables, all convex.

- For a step that follows the gradient norm, it is mostly the constants. Tuning alone makes GD
  <<adaptivity/factors/tuning/min>> to <<adaptivity/factors/tuning/max>> times faster than at the
  theorem's step. Tuned clipping or normalising gains a further
  <<adaptivity/factors/adaptive_step/min>> to <<adaptivity/factors/adaptive_step/max>>. Tyurin's
  step gains <<adaptivity/factors/following_ell/min>> to <<adaptivity/factors/following_ell/max>>
  over the theorem's, and keeps a guarantee. On `quartic`, in one variable, no constant step is
  good, and ℓ explains that too: tuned GD needs <<adaptivity/instances/quartic/tuned/gd/calls>>
  calls, and Tyurin's step <<=adaptivity/instances/quartic/theory/tyurin/calls>>.
- Momentum gains <<adaptivity/factors/momentum/min>> to <<adaptivity/factors/momentum/max>> over
  tuned GD, and Adam <<adaptivity/factors/adam/min>> to <<adaptivity/factors/adam/max>>. But on a
  quadratic, whose ℓ is constant, NAG gains <<adaptivity/factors_at_constant_ell/nag>> and Adam
  <<adaptivity/factors_at_constant_ell/adam>>. So they profit from eigenvalues that lie far apart,
  which no bound on the Hessian's norm describes. They gain nothing on `poisson`, whose condition
  number at the minimiser is only <<real_data/instances/poisson/condition>>.
- Under noise, no method is clearly ahead.

On `hard` a tuned method faces one fixed function, and not the adversary. Polyak's step suffers from
the count, since its gap rises and falls, and its theorem is about the best iterate.
""")

# %%
report.figure("adaptivity")

# %%
report.table("adaptivity")

# %% [markdown]
# The final gradient norm under noise, over fresh seeds:

# %%
report.table("noisy")

# %% [markdown]
# ## The worst function
#
# A search over the $\ell$-smooth functions of one variable, with $\ell(u) = 1 + u^\rho$, attacks
# four theorems. The *share* is the part of a bound that the worst function reaches. A
# counterexample would be a proof; finding none is evidence, and about one variable only.

# %%
report.say(r"""
In <<=worst_case/attacks>> searches the verdict is `<<worst_case/verdict>>`. At
$\rho$ = <<=worst_case/theorems/convex_gd/rho>> the share is <<worst_case/theorems/convex_gd/share>>
for Theorem 4.2, <<worst_case/theorems/nag/share>> for Theorem 4.4 and
<<worst_case/theorems/nonconvex_gd/share>> for Theorem 5.2. Each *control* lowers the bound to nine
tenths of the share, and must be caught. The last three columns of the table give the least step at
which a claim was broken within <<=worst_case/settings/horizons/0>> iterations, outside the theorem.
For the gradient of convex GD, the exact answer in one variable is <<worst_case/exact_step>>.
""")

# %%
report.figure("worst_case")

# %%
report.table("worst_case")

# %% [markdown]
# ## The theorems that followed
#
# Later papers let the step follow the gradient norm $u$. Each of their theorems runs at its own
# parameters, and the search attacks it. Its statement and runs are under *Further theorems*.

# %%
report.table("followups")

# %%
report.say(r"""
The small shares of normalised GD, Polyak's step and accelerated GD say little about their bounds,
since one variable is easy for them. On the steepest function, the logarithm of Theorem 4.2's steps
grows by <<followups/original/convex_gd/growth_in_R>> with each unit of the distance $R$. The later
methods' steps grow as a power of $R$, whose largest exponent is <<followups/largest_exponent>>. On
the hardest instance of Theorem 5.4, the best constant step needs
<<followups/hard/last/best_constant_step>> steps, and Tyurin's <<=followups/hard/last/steps>>.
""")

# %%
report.figure("followups")

# %% [markdown]
# ## Does NAG need a sub-quadratic ℓ?
#
# On a slope of length $R$, Algorithm 1 gathers the kinetic energy $R/4$. It climbs the steepest
# wall to that height, and needs a step that suits the curvature there.

# %%
report.say(r"""
The least failing step is about <<nag_beyond/instances/wall_rho=1/least_failing_step/times_R>>/$R$
at $\rho$ = 1. At $\rho$ = 2 it falls as $e^{-rR}$, with the *rate*
$r$ = <<nag_beyond/instances/wall_rho=2/rate/measured>>; for a smaller $\rho$ it falls as $R^{-r}$.
Our paper proves that at $\rho$ = 2, for any $c < 1/2$ and a large $R$, every step above $e^{-cR}$
queries a point outside the domain of some function. That is about Algorithm 1 at a constant step,
and not about other accelerated methods. Each example in the table is confirmed in high precision.
It breaks the bound of Theorem 4.4 at a step outside that theorem, and does not show that a shorter
step is safe.
""")

# %%
report.figure("nag_beyond")

# %%
report.table("nag_beyond")

# %% [markdown]
# ## Your own functions
#
# These come from `problems` in the config. Each answer says whether its certificate, and each
# verdict, holds on the whole domain or on a box only.

# %%
report.table("problems")

# %%
report.problems()

# %% [markdown]
# ## Further theorems
#
# These are the theorems that followed the original, and the files under `theorems` in the config.
# The *rate* is the slope of log steps on $\log(1/\varepsilon)$. A *control* is a wrong
# variant, which the theorem's checks must catch.

# %%
report.theorems()

# %% [markdown]
# ## Verdicts

# %%
report.verdicts()
