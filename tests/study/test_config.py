import pytest

from gensmooth.core.errors import InputError
from gensmooth.core.validation import read_yaml
from gensmooth.study.config import Config, read_config
from gensmooth.study.experiments.convex_gd import ConvexGdSettings
from gensmooth.study.experiments.nonconvex_gd import NonconvexGdSettings


def test_the_shipped_config_is_the_default(root):
    shipped = read_config(read_yaml(root / "config/config.yaml"))
    assert shipped.model_dump() | {"problems": []} == Config().model_dump()


@pytest.mark.parametrize("spelling", ["1e-3", "1.0e-3", "0.001", 0.001])
def test_spellings_of_a_number_agree(spelling):
    block = read_config({"convex_gd": {"eps_min": spelling}}).convex_gd
    assert block.model_dump_json() == ConvexGdSettings(eps_min=0.001).model_dump_json()


@pytest.mark.parametrize("spelling", ["1e7", "10000000", 1e7, "10_000_000", "1.0e+7"])
def test_spellings_of_a_count_agree(spelling):
    assert read_config({"nag": {"max_steps": spelling}}).nag.max_steps == 10**7


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ({"outdri": "x"}, "outdri is unknown; did you mean outdir"),
        ({"nag": {"eps_mn": 1}}, "nag.eps_mn is unknown; did you mean eps_min"),
        ({"nag": 3}, "nag: should be a block"),
        ({"sgd": {"delta": 1}}, "sgd.delta: should be less than 1"),
        ({"sgd": {"delta": "0"}}, "sgd.delta: should be greater than 0"),
        ({"sgd": {"seeds": "-4"}}, "sgd.seeds: should be greater than 0"),
        ({"sgd": {"seeds": 2.5}}, "sgd.seeds"),
        ({"sgd": {"seeds": True}}, "sgd.seeds: should be a number"),
        ({"sgd": {"seed": 64}}, "seed is a top-level key"),
        ({"nag": {"eps_min": "nan"}}, "nag.eps_min"),
        ({"nag": {"eps_min": "0,001"}}, "nag.eps_min: should be a number"),
        ({"nag": {"eps_min": 1}}, "eps_min = 1 is above eps_max"),
        ({"lower_bound": {"G0": 1}}, "Theorem 5.4 is false for G0 ≤ 1"),
        ({"lower_bound": {"L0": 0.5}}, "outside our construction"),
        ({"lower_bound": {"K": [9, 12]}}, "must lie in"),
        ({"outdir": "a{b}"}, "outdir: cannot hold braces"),
    ],
)
def test_a_bad_setting_is_named(raw, message):
    with pytest.raises(InputError, match=message):
        read_config(raw)


def test_accuracies_end_at_eps_min():
    assert ConvexGdSettings(eps_min=3e-4).accuracies(1) == [0.1, 0.01, 0.001, 3e-4]
    assert NonconvexGdSettings(eps_min=0.00316).accuracies(2)[-2:] == [0.01, 0.00316]


def test_only_stochastic_experiments_see_the_seed():
    config = read_config({"seed": 7})
    assert config.settings_of("sgd").seed == 7
    assert "seed" not in config.settings_of("nag").model_dump()
