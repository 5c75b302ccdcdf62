"""What is reported of a tone, against what was put in."""

import numpy as np
import pytest
from pytest import approx

from tests.core.runs import bins_of, noise, run, tone
from tools.scenes import catalogue
from tools.scenes.truth import wrap
from tracker import fit

either = pytest.mark.parametrize("real", [False, True])
RATE = 8000.0


@either
@pytest.mark.parametrize("n", [32, 101, 256, 1009])
def test_steady_tones(n, real):
    truth = [(0.11 * n, 2.0, -2.5), (0.37 * n, 0.5, 1.0)]
    samples = sum(tone(n, *one, real=real) for one in truth) + noise(n, 1e-3, real)
    result = fit(samples, sample_rate_hz=RATE)
    assert (result.order, result.flags) == (2, [])
    for found, (bins, amplitude, phase) in zip(result.tones, truth, strict=True):
        assert found.freq_hz == approx(bins * RATE / n, abs=2e-3 * RATE / n)
        assert (found.amplitude, found.phase_rad) == approx((amplitude, phase), abs=2e-3)
        assert (found.drift_hz_per_s, found.decay_per_s, found.on_fraction) == (0, 0, None)


@either
@pytest.mark.parametrize(("drift", "decay"), [(0.5, 0), (-4, 0), (0, 1), (0, -0.5), (2, 2)])
def test_a_drifting_or_decaying_tone_is_one_tone_given_at_the_centre(real, drift, decay):
    n, per_s = 256, RATE / 256
    result = fit(tone(n, 40.3, 3, 0.7, drift, decay, real) + noise(n, 0.01, real), sample_rate_hz=RATE)
    (found,) = result.tones
    assert (found.freq_hz / per_s, found.amplitude, found.phase_rad) == approx((40.3, 3, 0.7), abs=0.01)
    assert (found.drift_hz_per_s / per_s**2, found.decay_per_s / per_s) == approx((drift, decay), abs=0.01)


@either
@pytest.mark.parametrize("pulses", [[(0, 64)], [(100, 256)], [(90, 130)], [(20, 70), (150, 220)]], ids=str)
def test_a_burst_has_its_share_of_the_window_and_its_amplitude_while_on(real, pulses):
    on = np.zeros(256)
    for start, stop in pulses:
        on[start:stop] = 1
    result = fit(on * tone(256, 70.4, 2, real=real) + noise(256, 0.05, real))
    (found,) = result.tones
    assert "transient" in result.flags
    assert found.on_fraction == approx(on.mean(), abs=0.01)
    assert (found.amplitude, found.freq_hz * 256) == approx((2, 70.4), abs=0.15)


@either
def test_snr_noise_power_and_offset(real):
    samples = tone(256 * 200, 50.3 * 200, 3, real=real) + noise(256 * 200, 0.5, real) + 7 * real
    results = run(samples, hop=256)
    # The means of 200 windows have deviations of about 0.6 %, 0.03 dB and 0.002.
    assert results.noise_power.mean() == approx(0.25, rel=0.025)
    assert np.median(results.tones["snr_db"]) == approx(10 * np.log10(18 if real else 36), abs=0.2)
    assert results.offset.mean() == approx(7 if real else np.nan, abs=0.01, nan_ok=True)


def test_snr_is_against_the_floor_at_the_tones_own_frequency():
    rng = np.random.default_rng(0)
    density, _ = catalogue.rolloff(rng, 256)
    truth = catalogue.lines_over(rng, density, np.array([0.05, 0.4]), [10, 10], real=False)
    tones = run(catalogue.in_noise(rng, 256 * 100, truth)[0])[40:].tones
    for freq in (0.05, 0.4):  # the floor is 40 dB higher at the first
        assert np.median(tones["snr_db"][abs(tones["freq_hz"] - freq) < 0.002]) == approx(10, abs=1.5)


@pytest.mark.parametrize("scene", ["four", "eight-real"])
def test_frequency_errors_meet_the_bound_and_the_stated_deviation(scene):
    samples, truth = catalogue.draw(scene, 0, 256, 256 * 400)
    results = run(samples, hop=256)
    tones = results[results.order == len(truth.lines)].tones.reshape(-1, len(truth.lines))
    freqs = truth.freqs(np.zeros(1), 256)[0]
    errors = wrap(tones["freq_hz"] - np.sort(freqs))
    assert errors.size > 1500  # so the next two figures have deviations under 0.02 and 0.006
    assert np.sqrt(np.mean((errors / truth.bound(0, 256)[freqs.argsort()]) ** 2)) == approx(1, abs=0.1)
    assert np.mean(abs(errors) < 2 * tones["freq_std_hz"]) == approx(0.95, abs=0.025)


@pytest.mark.parametrize("n", [64, 255])
@pytest.mark.parametrize("phase", [0.3, 1.2, -2.0])
@pytest.mark.parametrize("edge", [0.7, 1.3, 2.5, -0.7, -1.3])
def test_a_real_tone_beside_0_hz_or_nyquist_is_told_from_its_mirror_and_the_mean(n, phase, edge):
    bins = edge % (n / 2)
    result = fit(5 + tone(n, bins, 2, phase, real=True) + noise(n, 1e-4, real=True))
    (found,) = result.tones
    assert (found.freq_hz * n, found.amplitude, found.phase_rad) == approx((bins, 2, phase), abs=2e-3)
    assert result.offset == approx(5, abs=2e-3)


@pytest.mark.parametrize("n", [64, 255])
@either
def test_a_tone_at_nyquist(n, real):
    samples = 2 * (-1.0) ** np.arange(n) + noise(n, 1e-3, real)
    (found,) = fit(samples).tones
    assert (abs(found.freq_hz), found.amplitude) == approx((0.5, 2), abs=1e-3)
    again = tone(n, found.freq_hz * n, found.amplitude, found.phase_rad, real=real)
    assert abs(samples - again).max() < 0.01


@either
@pytest.mark.parametrize("value", [0, 3])
def test_a_constant_is_an_offset_if_real_and_a_tone_if_complex(real, value):
    results = run(np.full(1024, value, float if real else complex))
    assert set(results.order) == {int(bool(value) and not real)}
    assert results.tones["amplitude"] == approx(value)
    assert results.offset == approx(value if real else np.nan, nan_ok=True)
    assert results.noise_power == approx(0)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("n", [16, 100, 1024])
def test_a_noiseless_tone_is_one_tone(dtype, n):
    for freq in (0.25, 0.125, *np.random.default_rng(n).uniform(0.1, 0.4, 4)):
        results = run(tone(4 * n, 4 * n * freq, 0.7, 1.0, real="f" in dtype).astype(dtype), n)
        assert set(results.order) == {1}, freq
        assert results.tones["freq_hz"] == approx(freq, abs=1e-7)


@either
@pytest.mark.parametrize("bad", [np.inf, -np.inf])
def test_an_infinite_sample_is_a_missing_one(real, bad):
    samples = tone(4096, 700.3, real=real) + noise(4096, 0.1, real)
    samples[2000] = bad
    results = run(samples)
    holds = (results.start_sample <= 2000) & (results.start_sample + 256 > 2000)
    assert (results.flagged("missing_samples") == holds).all()
    for orders in (results.order, results.q1, results.wmdl):
        assert (orders == 1).all()
    assert len(set(results.tones["track"])) == 1


@either
@pytest.mark.parametrize("criterion", ["auto", "wmdl"])
@pytest.mark.parametrize(
    "lost", [[100], range(100, 125), range(3, 250, 10)], ids=["one", "a run", "scattered"]
)
def test_missing_samples_get_no_weight(real, criterion, lost):
    samples = (
        tone(256, 40.3, 5, 1, real=real) + tone(256, 90.8, 3, real=real) + noise(256, 0.01, real) + 7 * real
    )
    samples[list(lost)] = np.nan
    result = fit(samples, criterion=criterion)
    assert "missing_samples" in result.flags
    assert bins_of(result.tones, 256) == approx([40.3, 90.8], abs=0.002)
    assert [found.amplitude for found in result.tones] == approx([5, 3], abs=0.005)
    assert result.noise_power == approx(1e-4, rel=0.35)
    assert result.offset == (approx(7, abs=0.005) if real else None)


@either
def test_a_window_with_over_a_tenth_missing_is_not_fitted(real):
    samples = tone(256, 40.3, real=real)
    samples[100:126] = np.nan
    result = fit(samples)
    assert (result.order, result.flags) == (-1, ["bad_samples", "rate_unknown"])


@pytest.mark.parametrize("scene", ["graded", "harmonics", "keyed", "drift", "ar1-tones"])
@pytest.mark.parametrize("scale", [1e-9, 1e9, 2.0**-30, 2.0**30])
def test_scaling_changes_only_the_units(scene, scale):
    samples, _ = catalogue.draw(scene, 0, 256, 256 * 12)
    plain, scaled = run(samples), run(samples * scale)
    assert (plain.order == scaled.order).all()
    for name in ("q1", "wmdl"):
        assert (plain.windows[name] == scaled.windows[name]).all()
    assert scaled.tones["amplitude"] / scale == approx(plain.tones["amplitude"], rel=1e-3)
    assert scaled.tones["snr_db"] == approx(plain.tones["snr_db"], abs=0.01)
    assert scaled.noise_power / scale**2 == approx(plain.noise_power, rel=1e-3)


@pytest.mark.parametrize("apart", [0.25, 0.5, 1])
def test_a_cold_start_resolves_tones_closer_than_a_bin(apart):
    samples = tone(256, -30) + tone(256, apart - 30, phase=1.5) + noise(256, 0.01)
    assert bins_of(fit(samples).tones, 256) == approx([-30, apart - 30], abs=0.02)


@pytest.mark.parametrize("n", [64, 256, 1024])
@pytest.mark.parametrize("cycles", [0.8, 1, 1.6, "nyquist"])
def test_a_strong_real_tone_at_either_end_of_the_band_is_never_missed(n, cycles):
    for seed in range(25):
        wave = 45 * (-1.0) ** np.arange(n) if cycles == "nyquist" else tone(n, cycles, 45, seed, real=True)
        assert fit(wave + noise(n, real=True, seed=seed)).order > 0, seed


def test_a_drifting_dc_offset_is_one_tone_and_no_cancelling_pair():
    samples = np.linspace(0, 300, 10240) + noise(10240)
    results = run(samples, 1024)
    assert np.median(results.order) == 1
    assert results.tones["amplitude"].max() < 300


@either
@pytest.mark.parametrize("criterion", ["q1", "wmdl", "map"])
def test_every_criterion_weighs_its_tones_against_the_same_floor(real, criterion):
    samples = tone(2048, 330.4, 30, 0.7, real=real) + noise(2048, real=real)
    by_auto, by_rule = (run(samples, 256, criterion=name, max_order=4) for name in ("auto", criterion))
    for ours, theirs in zip(by_auto, by_rule, strict=True):
        first, second = (max(result.tones, key=lambda one: one.amplitude) for result in (ours, theirs))
        assert second.snr_db == approx(first.snr_db, abs=0.5)
        assert second.freq_std_hz == approx(first.freq_std_hz, rel=0.1)
