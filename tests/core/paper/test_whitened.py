"""The default ladder: the search's own lines, in whitened noise."""

import numpy as np
import pytest
from pytest import approx

from tests.core.runs import bins_of, noise, run, tone
from tools.scenes import catalogue
from tracker import Tracker, fit

N = 256
either = pytest.mark.parametrize("real", [False, True])


@either
@pytest.mark.parametrize("apart", [0.5, 30])
def test_on_steady_tones_in_white_noise_its_rungs_are_the_full_ladders(real, apart):
    samples = tone(N, 40.2, 6, real=real) + tone(N, 40.2 + apart, 4, 1, real=real) + noise(N, real=real)
    tracker = Tracker(window=N)
    tracker.push(samples)
    full = fit(samples, full_ladder=True, max_order=4).ladder
    assert tracker.snapshot().ladder[:4] == approx(full[:4], abs=0.01 * (full[0] - full[3]))


@pytest.mark.parametrize("scene", ["ar1", "pink-real", "hump"])
def test_colour_is_not_counted(scene):
    orders = [run(catalogue.draw(scene, seed, N, 48 * N)[0], hop=N).wmdl for seed in range(8)]
    assert np.mean(np.concatenate(orders) == 0) > 0.75


@pytest.mark.parametrize("scene", ["drift-fast", "fade", "keyed-fast"])
def test_a_line_that_changes_is_one_term(scene):
    results = run(catalogue.draw(scene, 0, N, 48 * N)[0], hop=N)
    assert np.mean((results.q1 == 1) & (results.wmdl == 1)) > 0.9
    assert not results.flagged("knee_uncertain").any()


@either
@pytest.mark.parametrize("criterion", ["q1", "wmdl"])
def test_the_criterion_reports_the_dominant_lines_with_their_shapes(real, criterion):
    dominant = tone(N, 30.3, 20, drift=3, real=real) + tone(N, 70.6, 20, decay=2, real=real)
    samples = dominant + tone(N, 101, 1, real=real) + noise(N, real=real) + 5 * real
    everything, result = fit(samples, sample_rate_hz=N), fit(samples, sample_rate_hz=N, criterion=criterion)
    assert (everything.order, everything.q1, everything.wmdl, result.order) == (3, 2, 2, 2)
    first, second = result.tones
    assert (first.drift_hz_per_s, second.decay_per_s) == approx((3, 2), rel=0.02)
    assert result.noise_power == approx(2 - 0.5 * real, rel=0.2)  # the faint tone is noise now
    assert result.offset == (approx(5, abs=0.3) if real else None)


def test_a_rung_above_the_searchs_order_is_a_peak_of_the_residual():
    samples = tone(N, 50.4, 0.22) + noise(N, seed=3)
    assert fit(samples, false_alarm=1e-9).order == 0
    assert bins_of(fit(samples, false_alarm=1e-9, criterion="wmdl").tones, N) == approx([50.4], abs=0.3)
