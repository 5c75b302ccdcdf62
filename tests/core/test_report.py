"""The settings that choose which tones are counted."""

import numpy as np
import pytest
from pytest import approx

from tests.core.runs import bins_of, noise, run, tone
from tracker import fit

SNR_DB = {20.3: 10, 45.0: 40, 77.7: 0, 101.5: 25}
"""By frequency, in bins."""
either = pytest.mark.parametrize("real", [False, True])


def graded(real=False):
    peak = 2**0.5 if real else 1
    tones = sum(tone(256, bins, peak * 10 ** (db / 20), real=real) for bins, db in SNR_DB.items())
    return tones + noise(256, real=real)


def above(least_db):
    return approx([bins for bins, db in SNR_DB.items() if db >= least_db], abs=0.15)


@either
@pytest.mark.parametrize(("max_order", "least_db"), [(1, 40), (2, 25), (3, 10), (4, 0), (5, 0)])
def test_max_order_keeps_the_best_tones_unbiased_and_says_when_it_is_reached(real, max_order, least_db):
    result, everything = fit(graded(real), max_order=max_order), fit(graded(real))
    assert bins_of(result.tones, 256) == above(least_db)
    assert ("saturated" in result.flags) == (max_order <= 4)
    assert {found.freq_hz for found in result.tones} <= {found.freq_hz for found in everything.tones}
    assert max(result.order, result.q1, result.wmdl) <= max_order


@either
@pytest.mark.parametrize(
    ("settings", "least_db"),
    [
        ({}, 0),
        ({"min_snr_db": 5}, 10),
        ({"min_snr_db": 50}, 50),
        ({"dynamic_range_db": 20}, 25),
        ({"dynamic_range_db": 35, "min_snr_db": 18}, 25),
        ({"dynamic_range_db": 5, "min_snr_db": -10}, 40),
    ],
    ids=str,
)
def test_weak_tones_can_be_left_out(real, settings, least_db):
    result = fit(graded(real), **settings)
    assert bins_of(result.tones, 256) == above(least_db)
    assert result.order == len(result.tones)


@pytest.mark.parametrize("criterion", ["auto", "q1", "wmdl", "map"])
def test_ignored_dc_is_not_counted_and_does_not_disturb_its_neighbour(criterion):
    samples = 30 - 40j + tone(256, 1.4, 2, 0.5) + noise(256, 0.01)
    assert bins_of(fit(samples).tones, 256) == approx([0, 1.4], abs=0.01)
    (found,) = fit(samples, ignore_dc=True, criterion=criterion, max_order=4).tones
    assert (found.freq_hz * 256, found.amplitude, found.phase_rad) == approx((1.4, 2, 0.5), abs=0.01)


def test_ignored_dc_does_not_set_the_dynamic_range():
    result = fit(graded() + 1e4, ignore_dc=True, dynamic_range_db=20)
    assert bins_of(result.tones, 256) == above(25)


@pytest.mark.parametrize(("rows", "flagged"), [(512, False), (4, True)])
def test_more_wide_signals_than_there_are_rows_flag_a_window(rows, flagged, monkeypatch):
    monkeypatch.setattr("tracker.core.signals.wide.MOST_WIDES", rows)
    n, count, length = 4096, 8, 48
    samples = noise(n * length)
    for k in range(count):
        spectrum = np.zeros(n * length, complex)
        spectrum[k * (n // count) * length :][: 20 * length] = noise(20 * length, seed=k + 1)
        start = n * (8 + 2 * k)
        samples[start:] += 30 * np.sqrt(n * length) * np.fft.ifft(spectrum)[start:]
    assert run(samples, n).flagged("saturated").any() == flagged


@pytest.mark.parametrize(("count", "flagged"), [(5, False), (9, True)])
def test_more_families_than_there_are_rows_flag_the_window(count, flagged):
    n, fundamentals = 4096, np.random.default_rng(0).uniform(150, 300, count)
    combs = sum(tone(24 * n, 24 * k * each, 3 / k, k) for each in fundamentals for k in range(1, 7))
    assert run(combs + noise(24 * n), n).flagged("saturated").any() == flagged
