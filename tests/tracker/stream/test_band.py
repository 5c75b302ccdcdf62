import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tracker.stream.signals import assert_same, push_in_pieces, tones
from tracker import Tracker, fit
from tracker.stream.band import Decimator, plan_band
from tracker.stream.filtering import low_pass

WINDOW = 8192


@pytest.mark.parametrize(("taps", "step", "outputs"), [(1, 1, 1), (37, 3, 4), (200, 16, 11)])
def test_low_pass_is_a_strided_correlation(taps, step, outputs):
    rng = np.random.default_rng(0)
    x, h = rng.normal(size=taps + (outputs - 1) * step), rng.normal(size=taps)
    low_pass(x, h, step, out := np.empty(outputs))
    np.testing.assert_allclose(out, np.correlate(x, h)[::step], atol=1e-12)


@pytest.mark.parametrize(
    ("window", "hop", "width"), [(512, 256, 0.01), (8191, 1009, 0.01), (4096, 64, 0.3), (65536, 512, 0.01)]
)
def test_the_band_passes_unchanged_and_nothing_aliases_into_it(window, hop, width):
    plan = plan_band(0.1, 0.1 + width, window, hop, real=False)
    assert plan.length * plan.factor > 0.92 * window

    aliases = {-1, 1, plan.factor // plan.stages[0].step}  # the nearest of each stage

    def gain(freq):
        return abs(Decimator(plan, window).decimate(tones(window, (freq, 1.0), noise=0), 0))

    for freq in np.linspace(0.1, 0.1 + width, 3):
        np.testing.assert_allclose(gain(freq), 1, atol=1e-4)
        assert max(gain(freq + k / plan.factor).max() for k in aliases) < 10 ** (-120 / 20)


@pytest.mark.parametrize("hop", [2048, 3001])
@pytest.mark.parametrize(
    ("real", "band", "freq"),
    [(False, (-0.21, -0.2), -0.2031), (True, (0.2, 0.21), 0.2031), (True, (0.0, 0.01), 0.0031)],
)
def test_results_are_in_the_terms_of_the_input(real, band, freq, hop):
    rate, start = 1e6, 10**9 + 7
    samples = tones(60_000, (freq, 2.0), noise=0.5, real=real, start=start) + (3.0 if real else 0)
    keywords = {"window": WINDOW, "hop": hop, "sample_rate_hz": rate, "false_alarm": 1e-9}
    whole = Tracker(**keywords).push(samples, start)
    narrow = Tracker(**keywords, band=(band[0] * rate, band[1] * rate)).push(samples, start)
    for name in ("window_index", "start_sample", "time_s", "sample_rate_hz", "order", "flags"):
        np.testing.assert_array_equal(narrow.windows[name], whole.windows[name])
    np.testing.assert_allclose(narrow.offset, whole.offset, atol=0.02)
    assert narrow.noise_power.mean() == pytest.approx(0.25, rel=0.2)
    assert narrow.tones["snr_db"].mean() == pytest.approx(whole.tones["snr_db"].mean(), abs=1)
    assert narrow.tones["freq_std_hz"].mean() == pytest.approx(whole.tones["freq_std_hz"].mean(), rel=0.25)
    assert (abs(narrow.tones["freq_hz"] - freq * rate) < 5 * narrow.tones["freq_std_hz"]).all()
    assert narrow.tones["amplitude"] == pytest.approx(2.0, abs=0.04)
    assert np.exp(1j * (narrow.tones["phase_rad"] - whole.tones["phase_rad"])) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize("real", [False, True])
@pytest.mark.parametrize("outside", [0.2112, 0.214, 0.22, 0.4])
def test_a_tone_90_db_stronger_outside_does_no_harm(real, outside):
    samples = tones(200_000, (0.2031, 1.0), (outside, 10**4.5), noise=1.0, real=real)
    results = Tracker(band=(0.2, 0.21)).push(samples)
    assert results.order.tolist() == [1] * 5
    assert results.tones["amplitude"] == pytest.approx(1.0, abs=0.03)


@pytest.mark.parametrize(("real", "band"), [(False, (0.2, 0.25)), (True, (0.2, 0.25)), (True, (0, 0.02))])
def test_white_noise_keeps_its_power(real, band):
    results = Tracker(band=band).push(tones(1 << 20, noise=2.0, real=real))
    assert results.noise_power.mean() == pytest.approx(4.0, rel=0.03)


def test_a_wide_signal_80_db_stronger_outside_does_no_harm():
    spectrum = np.fft.fft(tones(200_000, noise=1e4))
    spectrum[abs(np.fft.fftfreq(200_000) - 0.25) > 0.03] = 0
    results = Tracker(band=(0.2, 0.21)).push(np.fft.ifft(spectrum) + tones(200_000, (0.2031, 0.1), noise=1.0))
    assert results.tones["freq_hz"] == pytest.approx([0.2031] * 5, abs=2e-6)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(
    cuts=st.lists(st.integers(0, 20_000), max_size=10), hop=st.sampled_from([512, 1009]), real=st.booleans()
)
def test_results_do_not_depend_on_chunking(cuts, hop, real):
    samples = tones(20_000, (0.2031, 1.0), (0.4, 9.0), noise=1.0, real=real)
    keywords = {"window": 2048, "hop": hop, "band": (0.2, 0.22)}
    assert_same(push_in_pieces(Tracker(**keywords), samples, cuts), Tracker(**keywords).push(samples))


@pytest.mark.parametrize("at", [WINDOW - 1, WINDOW])
@pytest.mark.parametrize(
    ("value", "flag"), [(np.nan, "missing_samples"), (np.inf, "missing_samples"), (-4j, "clipped")]
)
def test_one_sample_flags_just_the_windows_that_hold_it(at, value, flag):
    samples = tones(3 * WINDOW, (0.2031, 1.0))
    samples[at] = value
    results = Tracker(window=WINDOW, band=(0.2, 0.21), clip_level=4).push(samples)
    holds = (results.start_sample <= at) & (at < results.start_sample + WINDOW)
    np.testing.assert_array_equal(results.flagged(flag), holds)
    assert results.flagged("clipped").any() == (flag == "clipped") and (results.order >= 1).all()


def test_an_infinite_sample_is_left_out_of_the_offset():
    samples = 3 + tones(WINDOW, (0.2031, 1.0)).real
    samples[100] = -np.inf
    assert Tracker(window=WINDOW, band=(0.2, 0.21)).push(samples)[0].offset == pytest.approx(3, abs=0.01)


def test_radio_frequencies_stay_put_through_retunes_and_track_ids_go_on():
    tracker = Tracker(window=WINDOW, sample_rate_hz=1e6, center_hz=100e6, band=(100.2e6, 100.21e6))
    first = tracker.push(tones(WINDOW, (0.205, 1.0), (0.1, 1.0)))[0]
    tracker.retune(center_hz=200e6)
    out_of_reach = tracker.push(tones(WINDOW, (0.205, 1.0)))[0]
    tracker.retune(center_hz=100.005e6, sample_rate_hz=2e6)
    last = tracker.push(tones(WINDOW, (0.205, 1.0), (0.1, 1.0)))[0]
    assert out_of_reach.order == 0
    assert [tone.rf_hz for tone in first.tones + last.tones] == pytest.approx([100.205e6] * 2, abs=1)
    assert last.tones[0].track > first.tones[0].track
    assert 200e3 - 5e3 <= tracker.snapshot().freq_hz.min() < tracker.snapshot().freq_hz.max() <= 205e3


@pytest.mark.parametrize("length", [64, WINDOW])
def test_fit_with_a_band_and_ignore_dc(length):
    samples = tones(length, (0.0, 2.0), (0.04, 1.0), (0.3, 5.0))
    assert fit(samples, band=(-0.01, 0.06)).order == 2
    (tone,) = fit(samples, band=(-0.01, 0.06), ignore_dc=True).tones
    assert tone.freq_hz == pytest.approx(0.04, abs=1e-4)


def test_the_rungs_are_in_the_terms_of_the_input_too():
    result = fit(tones(WINDOW, (0.2031, 1.0)), band=(0.2, 0.21), full_ladder=True, max_order=3)
    (tone,), (rung,) = result.tones, result.tones_at(1)
    assert (rung.freq_hz, rung.amplitude, rung.phase_rad) == pytest.approx(
        (tone.freq_hz, tone.amplitude, tone.phase_rad), abs=1e-4
    )
