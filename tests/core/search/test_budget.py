"""Streams that have no work to spare, because it is spent or a wide signal is on the air."""

import numpy as np
import pytest

from tests.core.runs import noise, run
from tools.scenes import catalogue
from tracker import Tracker
from tracker.core.tuning import MOST_SAVED

N, WINDOWS = 1024, 80
LEAD = 64
"""Window lengths within which a wide signal is announced."""
TIME = np.arange(N * WINDOWS) / N
"""In window lengths, so that frequencies are in bins."""


def tones_beside_bpsk(samples):
    """The results, and which of their tones lie clear of the BPSK."""
    samples = np.r_[np.zeros(LEAD * N), samples]
    symbols = np.repeat(np.random.default_rng(1).choice([-5, 5], samples.size // 32), 32)
    carrier = np.exp(2j * np.pi * -300 * np.arange(samples.size) / N)
    bpsk = np.convolve(symbols, np.hanning(33) / 16, "same") * carrier
    results = run(samples + bpsk + noise(samples.size), N)[2 * LEAD :]
    assert np.mean([any(s.kind == "wide" for s in window.signals) for window in results][60:]) > 0.9
    return results, results.tones["freq_hz"] > 0


def share_with(results, clear, order, first=80):
    return np.mean(np.bincount(results.tone_window[clear], minlength=len(results))[first:] == order)


def test_a_close_pair_that_starts_late_is_resolved():
    pair = sum(3 * np.exp(2j * np.pi * bins * TIME) for bins in (200.1, 200.6)) * (TIME > 25)
    assert share_with(*tones_beside_bpsk(pair), order=2) > 0.95


@pytest.mark.parametrize("bins_per_window", [2, 4, 8])
def test_a_line_that_sweeps_from_its_start_is_one_drifting_tone(bins_per_window):
    since = np.maximum(TIME - 41, 0)
    sweep = np.exp(2j * np.pi * (100 * since + 0.5 * bins_per_window * since**2)) * (since > 0)
    results, clear = tones_beside_bpsk(sweep)
    assert share_with(results, clear, order=1, first=84) > 0.95
    drifts = results.tones["drift_hz_per_s"][clear & (results.tone_window > 84)] * N**2
    assert np.median(drifts) == pytest.approx(bins_per_window, rel=0.05)


def test_a_keyed_line_keeps_its_gate():
    on = np.repeat(np.arange(TIME.size // 384 + 1) % 2, 384)[: TIME.size]
    results, clear = tones_beside_bpsk(5 * on * np.exp(2j * np.pi * 200.3 * TIME))
    assert share_with(results, clear, order=1) > 0.95
    assert np.median(results.tones["amplitude"][clear]) == pytest.approx(5, rel=0.02)


def test_a_wandering_carrier_that_has_spent_the_savings_gains_no_sidebands():
    orders = [run(catalogue.draw("wander", seed, N, 48 * N)[0], N, hop=N // 4).order for seed in range(4)]
    assert np.mean(np.concatenate(orders) == 1) > 0.9


def work_of_each_window(samples):
    tracker = Tracker(window=N)
    for block in samples.reshape(-1, N // 2):
        if len(tracker.push(block)):
            yield tracker._fitter._engine._channel.window.work


def test_the_dearest_window_of_wide_fm_takes_about_the_savings():
    dearest = [max(work_of_each_window(catalogue.draw("fm", seed, N, 16 * N)[0])) for seed in range(12)]
    assert np.mean(dearest) < 1.5 * MOST_SAVED


def test_a_step_of_the_noise_late_in_a_window_leaves_no_strong_tone():
    rng = np.random.default_rng(0)
    for _ in range(40):
        gain = np.where(np.arange(6 * N) < rng.integers(4.8 * N, 4.95 * N), 1, 10)
        assert not run(gain * noise(6 * N, seed=rng.integers(2**31)), N).track_records()
