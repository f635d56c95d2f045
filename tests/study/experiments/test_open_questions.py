import json
import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import ortho_group

from gensmooth.core.smoothness import Ell
from gensmooth.engine.driver import drive
from gensmooth.methods.gd import gd
from gensmooth.problems import catalogue, real
from gensmooth.study.experiments import CONTESTS
from gensmooth.study.experiments.adaptivity import AdaptivitySettings, simulation
from gensmooth.study.experiments.adaptivity import analysis as adaptivity
from gensmooth.study.experiments.constants import ConstantsSettings
from gensmooth.study.experiments.constants import analysis as constants
from gensmooth.study.experiments.real_data import RealDataSettings
from gensmooth.study.experiments.real_data import analysis as real_data
from gensmooth.study.shards import json_shard, write_shard
from gensmooth.theorems.li import convex_gd, nonconvex_gd
from gensmooth.verify import comparison
from gensmooth.verify.statement import Statement


@pytest.mark.parametrize(
    ("name", "f_star", "ell_at_one"),
    [
        ("poisson", -0.355187926755, 61.79 + 21.84),
        ("l4", 0.151629772144, 62.39 + 199.2),
        ("precision", 5.33454427077, 5.706**2),
    ],
)
def test_real_problems(name, f_star, ell_at_one):
    problem = getattr(real, name)()
    assert problem.f_star == pytest.approx(f_star, abs=1e-9)
    assert problem.ell(1.0) == pytest.approx(ell_at_one, rel=1e-3)
    x = (problem.x0 + problem.x_star) / 2
    slope = approx_fprime(x, lambda z: problem.values(z[None])[0])
    assert problem.gradients(x[None])[0] == pytest.approx(slope, abs=1e-5)
    spectrum = np.linalg.eigvalsh(approx_fprime(x, lambda z: problem.gradients(z[None])[0]))
    extremes = np.ravel(problem.objective.spectrum(x[None], problem.parameters))
    assert extremes == pytest.approx(spectrum[[0, -1]], rel=1e-3)


@pytest.mark.slow
def test_the_classical_step_against_a_plain_loop():
    result = real_data.run(RealDataSettings(eps=0.01, max_steps=10**5, attack_evaluations=4)).result
    problem = real.precision()
    x, t = problem.x0, 0
    while problem.values(x[None])[0] - problem.f_star > 0.01:
        x, t = x - problem.gradients(x[None])[0] / 4.70585**2, t + 1
    assert result["instances"]["precision"]["classical_step"]["steps"] == t
    relaxed = {name: bool(r["nag_at_relaxed_step"]) for name, r in result["instances"].items()}
    assert relaxed == {"poisson": False, "l4": True, "precision": False}


def test_other_units_and_axes_leave_the_ladder_the_same_problem():
    ladder, Q = catalogue.cubic_ladder(), ortho_group.rvs(12, random_state=0)
    rescaled, rotated = catalogue.rescaled_cubic_ladder(100), comparison.rotated(ladder, Q)
    assert (rescaled.Delta, rescaled.ell(900)) == pytest.approx((100 * ladder.Delta, 100 * 7))
    first = next(drive(gd(0.1), rotated))
    assert (first.gap[0], first.grad_norm[0]) == pytest.approx((ladder.Delta, ladder.g0))
    assert rotated.x0 != pytest.approx(ladder.x0)


def test_the_attack_breaks_an_understated_ell():
    problem = real.precision()
    low = replace(problem, ell=Ell(50, 2, 2, lambda u: 0.99 * problem.ell(u)))
    assert real_data.attack_ell(low, 400)[0].failures
    assert not real_data.attack_ell(problem, 400)[0].failures


@pytest.mark.slow
def test_an_inaccurate_f_star_is_noticed(monkeypatch):
    rough = replace(real.l4(), f_star_error=1e-8)
    monkeypatch.setattr(real, "l4", lambda: rough)
    result = real_data.run(RealDataSettings(eps=0.1, max_steps=2000, attack_evaluations=4)).result
    assert result["verdict"] == "inconclusive"
    assert "l4: f* is not accurate" in result["reason"]
    assert "poisson: f*" not in result["reason"]


@pytest.mark.parametrize("rho", [0, 0.5, 1, 1.5])
def test_the_walls_have_their_slope_and_their_ell(rho):
    bowl, tail = catalogue.bowl(rho, 30), catalogue.wall_and_tail(rho, 30)
    assert bowl.g0 == pytest.approx(30)
    assert bowl.hessians(bowl.x0[None]).item() == pytest.approx(31**rho)
    assert tail.hessians(np.array([[0.1]])).item() < 0
    assert not any(
        check.failures for f in (bowl, tail) for check in Statement.of(nonconvex_gd).hypotheses(f)
    )


def test_the_price_against_closed_forms():
    row, _ = constants.price(Statement.of(convex_gd), "cosh_ladder", ConstantsSettings())
    g0 = math.sinh(3) * math.sqrt(sum(16.0**-i for i in range(12)))
    assert (row["gradient"], row["curvature"]) == pytest.approx((1, (1 + 2 * g0) / math.cosh(3)))
    assert math.prod(row[cause] for cause in constants.CAUSES) == pytest.approx(row["price"])


def test_a_G_with_the_wrong_exponent_is_noticed(monkeypatch):
    monkeypatch.setattr(constants, "RHOS", [1])
    settings = ConstantsSettings(instances=["quartic"], max_steps=1000, trial_steps=100)
    assert "G does not scale" not in constants.run(settings).result["reason"]
    true = Ell.gradient_bound
    monkeypatch.setattr(Ell, "gradient_bound", lambda ell, F: true(ell, F) * (1 + F) ** 0.1)
    assert "G does not scale" in constants.run(settings).result["reason"]


@pytest.mark.slow
def test_a_gain_above_its_limit_is_noticed(monkeypatch, tmp_path):
    monkeypatch.setattr(simulation, "RHOS", [0, 1])
    monkeypatch.setattr(comparison, "TUNED", {"gd": "GD"})
    monkeypatch.setattr(simulation, "NOISY", ["sgd"])
    settings, k = AdaptivitySettings(), CONTESTS.index("log_tail_valley")
    race = simulation.race(range(k, k + 1), 0, 1, settings.max_steps, 100)
    gain = simulation.gain(range(1), settings.max_steps)
    noisy = simulation.noisy(range(1), 0, 8, 1.0, 50)

    names = [f"quadratic_{method}" for method in ("gd", "nag", "normalised", "adam")]
    controls = {"control": np.array(names), "calls": np.ones(4), "first_step": np.ones(4)}
    doubled = json.loads(race["found"][0])
    for row in doubled["runs"]:
        row["at_zero"] *= 2

    def result(race, gain):
        parts = {"race": race, "gain": gain, "noisy": noisy, "controls": controls}
        for part, shard in parts.items():
            write_shard(tmp_path / f"{part}.0-0.npz", shard)
        return adaptivity.run(settings, *tmp_path.iterdir()).result

    assert result(race, gain)["verdict"] == "holds"
    # L/ℓ(0) at half its value: in the sweep over ε, and then in those over the start and ρ.
    assert "under L/ℓ(0)" in result(json_shard(doubled), gain)["reason"]
    assert "under L/ℓ(0)" in result(race, gain | {"limit": gain["limit"] / 2})["reason"]
