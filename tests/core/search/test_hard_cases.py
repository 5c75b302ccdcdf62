"""Signals modelled on real recordings, each of which needs a rule of the search that the studies do not."""

import numpy as np
import pytest
from scipy.signal import butter, lfilter, sosfilt

from tests.core.runs import noise, run, tone
from tools.scenes import catalogue
from tracker import fit


def struck(seed, n=4096):
    """A hammer test: a soft blow after a pause, and modes that soften as they ring down."""
    rng = np.random.default_rng(seed)
    since = np.maximum(np.arange(n) - rng.integers(20, 400), 0)
    freqs = np.array([0.02, 0.1, 0.17, 0.26, 0.36, 0.45]) + rng.uniform(-0.01, 0.01, 6)
    rings = 0
    for freq, nepers in zip(freqs, rng.uniform(0.5, 1.5, 6) * [2, 15, 10, 30, 40, 60], strict=True):
        envelope = np.exp(-nepers * since / n)
        rings += rng.uniform(0.1, 1) * envelope * np.sin(2 * np.pi * freq * since + 0.3 * (envelope - 1))
    return lfilter([0.1, 0.8, 0.1], 1, rings) + rng.normal(0, 1e-3, n), freqs


def hammer_tests(seeds):
    """The shares of tests with every mode, and with no more than two other tones."""
    whole, clean = [], []
    for samples, freqs in map(struck, seeds):
        found = np.array([found.freq_hz for found in fit(samples).tones])
        whole.append(all(abs(found - freq).min(initial=1) < 0.002 for freq in freqs))
        clean.append(len(found) <= len(freqs) + 2)
    return np.mean(whole), np.mean(clean)


def test_a_hammer_test_gives_each_mode_once():
    assert min(hammer_tests(range(40))) >= 0.9


def test_lines_that_take_the_place_of_a_learned_band_of_noise_are_found():
    rng, n, found = np.random.default_rng(0), 256, []
    for seed in range(10):
        bins = 40 + 2.1 * np.arange(8)
        comb = sum(tone(30 * n, 30 * each, 10, rng.uniform(-3, 3)) for each in bins)
        inside = abs(np.fft.fftfreq(30 * n) * n - bins.mean()) < 8.4
        band = np.fft.ifft(np.fft.fft(noise(30 * n, seed=100 + seed)) * inside)
        samples = np.r_[band * comb.std() / band.std(), comb] + noise(60 * n, seed=seed)
        found.append(run(samples, n, hop=n).order[-10:] == len(bins))
    assert np.mean(found) >= 0.9


@pytest.mark.parametrize("seed", range(20, 26))
def test_a_faint_band_over_rumble_gives_no_tone_far_over_its_own_peak(seed):
    rng = np.random.default_rng(seed)
    rumble = sosfilt(butter(2, 0.002, output="sos"), rng.normal(0, 4, 400_000)) + rng.normal(0, 1e-4, 400_000)
    band = sosfilt(butter(2, [0.74, 0.743], "band", output="sos"), rng.normal(0, 4e-3, 400_000))
    tones = run(rumble + band, 1024).tones
    assert tones["amplitude"][tones["freq_hz"] > 0.2].max() < 2 * abs(band).max()


@pytest.mark.parametrize("real", [False, True])
def test_a_comb_that_fills_the_band_is_found_when_it_starts(real):
    rng, n = np.random.default_rng(0), 256
    bins = np.arange(2.3, n / 2 - 2, 4.1) if real else np.arange(-n / 2, n / 2 - 2, 4.1)
    comb = sum(tone(20 * n, 20 * each, 10, rng.uniform(-3, 3), real=real) for each in bins)
    results = run(np.r_[np.zeros(20 * n), comb] + noise(40 * n, real=real), n, hop=n)
    assert np.mean(results.order[20:] == len(bins)) >= 0.9


def test_a_spur_135_db_down_is_found_in_24_bits():
    n, height = 8192, 0.9 * 2**23
    wave = tone(n, 700.3, height, real=True) + tone(n, 2900.8, height * 10 ** (-135 / 20), real=True)
    tones = fit(np.round(wave + noise(n, 0.5, True))).tones
    assert [20 * np.log10(found.amplitude / height) for found in tones] == pytest.approx([0, -135], abs=1)


def test_a_plain_peak_is_reported_where_the_floor_has_learned_loud_noise():
    n, t = 512, np.arange(60 * 512)
    band = sosfilt(butter(4, [0.39, 0.41], "band", output="sos"), noise(t.size, 300, True))
    results = run(np.where(t < 30 * n, band, np.cos(0.4 * np.pi * t)) + noise(t.size, 0.3, True, 1), n)
    found = results.tone_window[abs(results.tones["freq_hz"] - 0.2) < 1 / n]
    assert set(range(60, len(results))) <= set(found)


@pytest.mark.parametrize("gain", [3, 0.07])
def test_the_gain_changes_no_order_of_a_busy_signal(gain):
    samples = (
        catalogue.draw("fsk", 0, 1024, 80 * 1024)[0] + 9 * catalogue.draw("rolloff", 0, 1024, 80 * 1024)[0]
    )
    assert np.mean(run(samples, 1024).order == run(gain * samples, 1024).order) > 0.97
