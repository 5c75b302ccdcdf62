"""Short forms of the accuracy study, held to the promised rates themselves."""

import numpy as np
import pytest

from tests.core.runs import noise, run, tone
from tools.accuracy.scenes import SEEDS, right_in_stream, runs
from tools.figures import at_least
from tools.scenes import catalogue
from tracker import fit

PROMISED = [name for name, scene in catalogue.SCENES.items() if scene.target]


@pytest.mark.parametrize("name", PROMISED)
def test_the_share_of_windows_with_the_right_order(name):
    """The study's own figure at a hop of N, so this and the guard agree on what is a known miss."""
    n, target = catalogue.SCENES[name].n, at_least(catalogue.SCENES[name].target)
    right = np.concatenate([right_in_stream(*drawn, n, n) for drawn in runs(name, n, SEEDS)])
    assert len(right) > 250
    assert right.mean() >= target.low


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("n", [16, 64, 256])
def test_false_alarms_are_within_a_factor_of_two_of_the_setting(n, real):
    count, rate = 2_560_000 // n, 0.02  # short windows are cheap, and lie nearest the limits
    alarms = np.count_nonzero(run(noise(n * count, real=real), n, hop=n, false_alarm=rate).order)
    assert rate / 2 <= alarms / count <= 2 * rate


@pytest.mark.parametrize("name", ["ar1", "pink-real", "rolloff", "ar1-tones"])
def test_one_window_with_no_history_has_a_local_floor(name):
    drawn = [catalogue.draw(name, seed, 256, 1024) for seed in range(300)]
    wrong = sum(fit(samples[:256]).order != len(truth.lines) for samples, truth in drawn)
    assert wrong / len(drawn) <= 0.05


@pytest.mark.parametrize("warm_start", [True, False])
def test_a_start_stop_or_hop_is_right_in_the_first_window_after_it(warm_start):
    rng, n, wrong = np.random.default_rng(0), 256, 0
    for _ in range(300):
        freqs = np.sort(catalogue.spaced(rng, n, 3))
        change = int(rng.integers(8 * n, 9 * n))
        samples = catalogue.white(rng, 11 * n)
        for freq, span in zip(freqs, [np.s_[:], np.s_[:change], np.s_[change:]], strict=True):
            samples[span] += tone(11 * n, 11 * n * freq, 3)[span]
        results = run(samples, hop=n // 4, warm_start=warm_start)
        found = results[results.start_sample >= change][:1].tones["freq_hz"]
        wrong += found != pytest.approx(freqs[[0, 2]], abs=0.1 / n)
    assert wrong / 300 <= 0.02


@pytest.mark.parametrize("real", [False, True])
def test_a_strong_burst_never_gives_order_0_wherever_it_lies(real):
    rng = np.random.default_rng(0)
    for _ in range(50):
        length = rng.integers(32, 200)
        start = rng.integers(256 - length)
        samples = catalogue.white(rng, 256, real)
        samples[start : start + length] += tone(length, rng.uniform(0.1, 0.4) * length, 30, real=real)
        assert fit(samples).order > 0, (start, length)
