import mpmath
import numpy as np
import pytest
from scipy import stats

from gensmooth.engine.seeds import draws, heavy_tailed, over_seeds, seed_keys
from gensmooth.methods.gd import gd
from gensmooth.problems.catalogue import double_well, log_tail_valley, quartic


@pytest.fixture(scope="module")
def noise():
    return draws(heavy_tailed, seed_keys(0, "test", range(256)), 4096)


def test_noise_has_the_stated_law(noise):
    # |noise| = U^(−3/8)/2 is Pareto with index 8/3, so its second moment is 1.
    law = stats.pareto(8 / 3, scale=0.5)
    assert law.moment(2) == pytest.approx(1)
    assert stats.kstest(np.abs(noise).ravel(), law.cdf).pvalue > 1e-3
    assert stats.binomtest(int((noise > 0).sum()), noise.size).pvalue > 1e-3


def test_noise_has_its_moments_and_its_tail(noise):
    size, standard_error = np.abs(noise), noise.size**-0.5
    assert abs(noise.mean()) < 4 * standard_error
    assert size.mean() == pytest.approx(0.8, abs=4 * 0.6 * standard_error)
    for level in (2, 8, 32):
        beyond = stats.binomtest(int((size > level).sum()), size.size, (2 * level) ** (-8 / 3))
        assert beyond.pvalue > 1e-3


def independence(a, b):
    """The p-value of a χ² test, on 16 equally likely classes of each."""
    classes = [(8 + 8 * np.sign(x) * (2 * abs(x)) ** (-8 / 3)).astype(int).ravel() for x in (a, b)]
    return stats.chisquare(np.bincount(16 * classes[0] + classes[1], minlength=256)).pvalue


@pytest.mark.parametrize("lag", [1, 2, 64])
def test_steps_and_seeds_are_independent(noise, lag):
    assert independence(noise[:, lag:], noise[:, :-lag]) > 1e-3
    assert independence(noise[lag:], noise[:-lag]) > 1e-3
    assert independence(noise, draws(heavy_tailed, seed_keys(lag, "test", range(256)), 4096)) > 1e-3
    assert independence(noise[:, lag:], np.copysign(noise[:, :-lag], noise[:, lag:])) < 1e-9


@mpmath.workprec(100)
def test_noise_is_splitmix64_to_the_last_digits():
    def mix(z):
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    for counter, draw in enumerate(draws(heavy_tailed, np.array([12345], np.uint64), 3000)[0]):
        bits = mix(12345 ^ mix(counter * 0x9E3779B97F4A7C15 % 2**64))
        size = (mpmath.mpf(2 * (bits >> 12) + 1) / 2**53) ** -0.375 / 2
        assert abs(draw - (size if bits & 1 else -size)) < 1.5e-15 * size


def test_sgd_follows_its_recursion():
    keys = seed_keys(0, "test", range(5))
    noise = draws(heavy_tailed, keys, 40).T.reshape(20, 2, 5) * 2 / np.sqrt(2)
    x, y, norms = np.full(5, -4.0), np.zeros(5), []
    for on_x, on_y in noise:
        slope = -np.exp(-x) / 2 + x / (1e8 + x**2) - x / (1 + x**2)
        norms.append(np.hypot(slope, y))
        x, y = x - 0.01 * (slope + on_x), y - 0.01 * (y + on_y)
    paths = over_seeds(gd(0.01), log_tail_valley(), 2.0, keys, [7, 19])
    assert paths.grad_norm == pytest.approx(np.array(norms)[[7, 19]], rel=1e-12)
    assert paths.grad_sq_sum[1] == pytest.approx(np.sum(np.square(norms[:19]), axis=0), rel=1e-12)
    assert paths.grad_max[1] == pytest.approx(np.max(norms[:19], axis=0), rel=1e-12)


@pytest.mark.parametrize("problem", [double_well(), log_tail_valley()], ids=lambda p: p.name)
def test_a_seeds_path_does_not_depend_on_its_shard(problem):
    def run(seeds, checkpoints):
        return over_seeds(
            gd(1e-3), problem, 0.6, seed_keys(3, "test", seeds), checkpoints
        ).grad_sq_sum[-1]

    parts = [run(range(3), [9, 500]), run(range(3, 200), [500]), run(range(200, 300), [500])]
    assert np.array_equal(run(range(300), [500]), np.concatenate(parts))


def test_a_diverging_seed_leaves_the_others_alone():
    keys = seed_keys(0, "test", range(64))
    together = over_seeds(gd(0.1), quartic(1), 6.0, keys, [300]).grad_sq_sum[0]
    finite = np.isfinite(together)
    assert 0 < finite.sum() < 64
    alone = over_seeds(gd(0.1), quartic(1), 6.0, keys[finite], [300]).grad_sq_sum[0]
    assert np.array_equal(together[finite], alone)
