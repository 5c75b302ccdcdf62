import numpy as np
import pytest
from pytest import approx

from tests.core.runs import noise, run
from tools.scenes.voices import harmonics, vibrato
from tracker import Results, Tracker, fit

N = 1024


def comb(fundamental, numbers, windows=1, amplitude=2.0, real=True, seed=0):
    """Hertz are bins, and seconds are windows."""
    rng = np.random.default_rng(seed)
    return harmonics(rng, np.full(windows * N, fundamental / N), dict.fromkeys(numbers, amplitude), real)


def noisy(samples, seed=0):
    return samples + noise(len(samples), 1, np.isrealobj(samples), seed)


def fitted(samples, **settings):
    return fit(noisy(samples), sample_rate_hz=N, **settings)


def streamed(samples, **settings):
    return run(noisy(samples), N, sample_rate_hz=N, **settings)


def ends(records):
    return [record for record in records if record.event == "end"]


@pytest.mark.parametrize("real", [True, False])
@pytest.mark.parametrize("numbers", [(1, 2, 3), (3, 4, 5, 6, 7, 8), (1, 3, 5, 7, 9), (1, 5, 7, 11, 13)])
def test_members_are_numbered_among_strangers(numbers, real):
    result = fitted(comb(23.37, numbers, real=real) + comb(331.9, [1], real=real))
    (family,) = result.signals
    assert (family.kind, family.fundamental_hz) == (
        "harmonic",
        approx(23.37, abs=4 * family.fundamental_std_hz),
    )
    assert [tone.harmonic for tone in result.tones] == [*numbers, None]
    assert [tone.signal for tone in result.tones] == [family.signal] * len(numbers) + [None]
    assert family.thd == (approx(np.sqrt(len(numbers) - 1), rel=0.1) if 1 in numbers else None)
    assert family.power == approx(len(numbers) * (2 if real else 4), rel=0.1)


@pytest.mark.parametrize("settings", [{}, {"criterion": "wmdl"}])
def test_two_families_are_told_apart(settings):
    result = fitted(comb(23.37, range(1, 8)) + comb(41.9, range(1, 7), seed=1), **settings)
    assert sorted(each.fundamental_hz for each in result.signals) == approx([23.37, 41.9], abs=0.01)


def test_a_family_below_0_hz_has_a_negative_fundamental():
    (family,) = fitted(comb(-23.37, range(1, 6), real=False)).signals
    assert family.fundamental_hz == approx(-23.37, abs=0.01)


def test_a_band_keeps_the_members_numbers():
    (result, *_) = run(noisy(comb(6.13, range(1, 60), 32)), 8 * N, sample_rate_hz=N, band=(200, 250))
    assert [tone.harmonic for tone in result.tones] == list(range(33, 41))
    assert result.signals[0].fundamental_hz == approx(6.13, abs=1e-3)


@pytest.mark.parametrize("low", [697, 770, 852, 941])
@pytest.mark.parametrize("high", [1209, 1336, 1477])
def test_a_key_of_a_telephone_is_no_family(low, high):
    results = streamed(10 * (comb(low * N / 8000, [1], 8) + comb(high * N / 8000, [1], 8)))
    assert not len(results.signals) and set(results.order) == {2}


def test_faint_lines_between_do_not_halve_the_fundamental():
    (family,) = fitted(comb(50, [1, 2, 3], amplitude=100) + comb(25, [5, 7], amplitude=1)).signals[:1]
    assert family.fundamental_hz == approx(50, abs=1e-3)


def test_a_voice_is_one_signal_and_each_partial_one_track():
    rng, freq = np.random.default_rng(0), vibrato(40 * N, 7.6 / N, 0.04, 0.13 / N)
    results = streamed(harmonics(rng, freq, {k: 100 / k for k in range(1, 15)}))
    (signal,), tracks = ends(results.signal_records()), ends(results.track_records())
    assert (signal.kind, signal.tracks, signal.fundamental_hz) == ("harmonic", 14, approx(7.6, rel=0.01))
    assert [track.signal for track in tracks] == [signal.signal] * 14
    later = results[4:]
    assert len({(tone.track, tone.harmonic) for result in later for tone in result.tones}) == 14
    assert later.signals["fundamental_hz"] == approx(N * freq[later.start_sample + N // 2], rel=1e-3)


def test_faint_members_are_found_through_a_run_up():
    freq = np.linspace(12, 32, 30 * N) / N
    results = streamed(harmonics(np.random.default_rng(0), freq, {1: 3, 4: 0.4, 5: 0.4, 6: 0.4, 8: 0.4}))
    numbers = [{tone.harmonic for tone in result.tones} for result in results[20:]]
    assert np.mean([found == {1, 4, 5, 6, 8} for found in numbers]) > 0.9


def test_a_comb_is_found_that_is_too_faint_for_any_one_window():
    amplitude = np.sqrt(4 * 1.5 / N)  # 1.5 times the noise in a bin
    results = streamed(comb(23.37, range(1, 11), 80, amplitude))
    assert not results.order[:4].any()
    *first_members, signal = ends(results.signal_records())
    assert (signal.kind, signal.fundamental_hz) == ("harmonic", approx(23.37, abs=0.01))
    assert all(each.kind == "tone" and each.end_s < signal.start_s + 5 for each in first_members)
    assert signal.tracks == 10
    assert results.order[100:].mean() > 8  # each member is missed in a sixth of windows, over many combs


def test_a_tone_that_gains_harmonics_goes_on_as_a_family_and_then_alone():
    on = np.repeat([0, 1, 0], [10 * N, 10 * N, 20 * N])
    results = streamed(comb(23.37, [1], 40) + on * comb(23.37, [2, 3, 4], 40))
    family, alone = ends(results.signal_records())
    assert (family.kind, family.start_s, family.end_s) == (
        "harmonic",
        approx(0.5, abs=0.1),
        approx(30, abs=2),
    )
    assert (alone.kind, alone.start_s, alone.end_s) == (
        "tone",
        approx(family.end_s, abs=2),
        approx(39.5, abs=0.1),
    )


@pytest.mark.parametrize("past", ["moved", "paused"])
def test_a_tone_with_another_past_ends_where_its_family_begins(past):
    places = np.interp(np.arange(60 * N), [0, 30 * N], [13.37 if past == "moved" else 23.37, 23.37])
    phase, window = 2 * np.pi * np.cumsum(places) / N, np.arange(60 * N) // N
    on = (past == "moved") | (window < 15) | (window >= 27)
    samples = 2 * on * np.cos(phase) + (window >= 30) * sum(2 * np.cos(k * phase) for k in (2, 3, 4))
    alone, family = ends(streamed(samples).signal_records())
    assert (alone.kind, alone.start_s) == ("tone", approx(0.5, abs=0.1))
    assert (family.kind, family.start_s) == ("harmonic", approx(30, abs=1))
    assert family.fundamental_hz == approx(23.37, abs=0.05)


def test_a_member_that_grows_makes_its_family_novel():
    grown = np.repeat([0, 9], 30 * N) * comb(23.37, [3], 60)
    signals = ends(streamed(comb(23.37, [1, 2, 3], 60) + grown, learn_s=20).signal_records())
    usual, novel = (each for each in signals if each.rise_db is None)
    assert (usual.novel, novel.novel, novel.kind, novel.tracks) == (False, True, "harmonic", 3)
    assert novel.start_s == approx(32, abs=2)


def test_families_do_not_depend_on_chunking():
    freq = vibrato(30 * N, 9.1 / N, 0.03, 0.1 / N)
    samples = noisy(harmonics(np.random.default_rng(0), freq, {k: 4 / k for k in range(1, 15)}))
    tracker = Tracker(window=N)
    pieces = Results.concatenate([tracker.push(piece) for piece in np.array_split(samples, 37)])
    whole = Tracker(window=N).push(samples)
    assert len(whole.signals) > 50
    for name in ("signal", "fundamental_hz", "thd"):
        np.testing.assert_array_equal(pieces.signals[name], whole.signals[name])


def lines(amplitudes, windows=1):
    return sum(
        comb(bins, [1], windows, amplitude, seed=k) for k, (bins, amplitude) in enumerate(amplitudes.items())
    )


@pytest.mark.parametrize("ratio", [18 / 5, 3.585, 5.415])
def test_sidebands_add_to_their_carrier_and_make_no_finer_comb(ratio):
    shaft = 21.3
    sidebands = {shaft * (k * ratio + j): 4 / k for k in (1, 2) for j in (-2, -1, 1, 2)}
    samples = comb(shaft, range(1, 5), amplitude=4) + comb(ratio * shaft, range(1, 5), amplitude=5)
    result = fitted(samples + lines(sidebands))
    weaker, stronger = sorted(result.signals, key=lambda each: each.power)
    assert [weaker.fundamental_hz, stronger.fundamental_hz] == approx([shaft, ratio * shaft], abs=0.01)
    assert stronger.power == approx((4 * 25 + 4 * 16 + 4 * 4) / 2, rel=0.03)
    assert stronger.thd == approx(np.sqrt(3), rel=0.03)
    assert sum(tone.harmonic is None for tone in result.tones) == len(sidebands)


@pytest.mark.parametrize(("first", "stretch"), [(7.04, 3e-4), (31.7, 1e-3)])
def test_stretched_partials_are_one_signal_at_the_first(first, stretch):
    partials = {first * k * np.sqrt(1 + stretch * (k * k - 1)): 40 / k for k in range(1, 15)}
    results = streamed(lines(partials, 10))
    (signal,) = ends(results.signal_records())
    assert (signal.tracks, signal.fundamental_hz) == (14, approx(first, abs=0.01))
    assert [tone.harmonic for tone in results[-1].tones] == list(range(1, 15))


def test_a_fundamental_that_fades_keeps_its_octave():
    fading = np.exp(-np.arange(40 * N) / (3 * N))
    results = streamed(fading * comb(12.3, [1, 3, 5], 40, 20) + comb(12.3, [2, 4, 6], 40, 10))
    assert len(results.signals) == len(results)
    assert results.signals["fundamental_hz"] == approx(12.3, abs=0.02)
    assert [tone.harmonic for tone in results[-1].tones] == [2, 4, 6]


def test_half_orders_that_come_later_leave_the_octave():
    later = np.repeat([0, 1], 15 * N) * comb(20.3, [3, 5, 7, 9], 30, 1)
    results = streamed(comb(40.6, range(1, 5), 30, 8) + later)
    (signal,) = ends(results.signal_records())
    assert (signal.fundamental_hz, signal.tracks) == (approx(40.6, abs=0.01), 8)


@pytest.mark.parametrize("ratio", [2, 3])
def test_a_true_leap_is_a_new_signal(ratio):
    pitches = [11.5, 11.5 * ratio, 11.5]
    freq = np.repeat(pitches, 12 * N + 137) / N
    results = streamed(harmonics(np.random.default_rng(0), freq, {k: 30 / k for k in range(1, 7)}))
    notes = sorted(ends(results.signal_records()), key=lambda each: each.start_s)
    assert [each.fundamental_hz for each in notes if each.kind == "harmonic"] == approx(pitches, rel=0.02)


@pytest.mark.parametrize("first", [5.3, 212.7, 383.1])
@pytest.mark.parametrize("settings", [{}, {"dynamic_range_db": 33}])
def test_distortion_counts_harmonics_that_fold_and_lines_that_are_not_shown(first, settings):
    samples = lines({first: 1000, 2 * first: 30, 3 * first: 40, 91.9: 10})
    (family,) = fitted(samples, **settings).signals
    assert family.thd == approx(0.05, rel=0.01)
    assert family.sinad_db == approx(10 * np.log10(1000**2 / (30**2 + 40**2 + 10**2 + 2)), abs=0.05)
    assert family.sfdr_db == approx(20 * np.log10(1000 / 40), abs=0.05)


def test_one_harmonic_in_a_few_cycles_gives_a_thd():
    (family,) = fitted(lines({4.1: 1000, 12.3: 10})).signals
    assert family.thd == approx(0.01, rel=0.03)
