"""Strong lines that hide each other, and the noise that must stay noise."""

import numpy as np
import pytest
from pytest import approx
from scipy.signal import firwin, lfilter

from tests.core.runs import noise, run, tone
from tools.scenes import crowds
from tracker import fit

N = 1024
either = pytest.mark.parametrize("real", [False, True])


def share_right(name, trials):
    rng = np.random.default_rng(1)
    records = [crowds.CROWDS[name](rng) for _ in range(trials)]
    return np.mean([fit(samples).order == order for samples, order in records])


@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("5 lines in 21 samples, 10 dB", 0.55),
        ("5 modes 2 bins apart, 40 dB", 0.95),
        ("15 modes in 128 samples, 60 dB", 0.95),
        ("6 lines a bin apart, 37 dB", 0.8),
        ("a hump of noise, 8 bins of 256", 0.9),
    ],
)
def test_the_count_of_a_crowd(name, least):
    assert share_right(name, 100) >= least


@either
def test_modes_get_their_own_frequencies_and_decays(real):
    bins, decays = 100.2 + 2 * np.arange(5), [3, 5.5, 2.2, 4, 5]
    modes = sum(
        tone(N, *line, real=real) for line in zip(bins, [0.2] * 5, range(5), [0] * 5, decays, strict=True)
    )
    tones = fit(modes + noise(N, 1e-3, real), sample_rate_hz=N).tones
    assert [found.freq_hz for found in tones] == approx(bins, abs=0.02)
    assert [found.decay_per_s for found in tones] == approx(decays, rel=0.05)


@either
@pytest.mark.parametrize("seed", range(3))
def test_a_cluster_that_starts_beside_a_wide_signal_is_found_and_kept(real, seed):
    rng, length = np.random.default_rng(seed), 50 * N
    wide = 30 * lfilter(firwin(255, [0.6, 0.75], pass_zero=False), 1, noise(length, real=real, seed=9 + seed))
    cluster = sum(tone(length, 50 * (90.3 + 1.2 * k), 100, rng.uniform(-3, 3), real=real) for k in range(5))
    starts = np.arange(length) / N
    results = run(wide * (starts > 8) + cluster * (starts > 20) + noise(length, real=real, seed=seed), N)
    inside = abs(results.tones["freq_hz"] * N - 93) < 20
    assert np.mean(np.bincount(results.tone_window[inside], minlength=len(results))[52:] == 5) > 0.9


@pytest.mark.parametrize("cycles", [2, 8])
@pytest.mark.parametrize("swing", [0.1, 0.1j])
def test_a_modulated_carrier_is_one_tone(cycles, swing):
    n, rng = 64 * cycles, np.random.default_rng(cycles)
    t = (np.arange(n) - (n - 1) / 2) / 3200
    for seed in range(10):
        freq, lag = rng.uniform(0.5, 0.6 * cycles + 0.8), rng.uniform(0, 6)
        carrier = np.exp(swing * np.cos(2 * np.pi * freq * t + lag) + 2j * np.pi * 50 * t).real
        best = max(fit(carrier + noise(n, 1e-4, True, seed)).tones, key=lambda found: found.amplitude)
        assert best.amplitude * np.exp(1j * best.phase_rad) == approx(np.exp(swing * np.cos(lag)), abs=0.03)
