import numpy as np
import pytest
from pytest import approx
from scipy import signal

from tests.core.runs import noise, run, tone
from tools.accuracy.faint import BEFORE, MOTIONS, ON, N, faint_tone
from tools.scenes.catalogue import draw
from tracker import Results, Tracker
from tracker.core.faint import recursion, tuning
from tracker.core.jit.compile import entry


def tracked(samples, **settings):
    """Seconds are window lengths and hertz are bins."""
    return run(samples, N, sample_rate_hz=N, **settings)


def ends(results):
    return results.events[results.events["ended"] == 1]


@entry
def step(rows, powers, ratios, scratch):
    recursion.write_ratios(ratios, powers, 2.0, 1.0)
    for row in range(len(rows)):
        recursion.advance(rows, row, ratios, 0.125, scratch)


def test_a_step_is_a_circular_convolution_and_noise_gains_no_evidence_on_average():
    rng, points = np.random.default_rng(0), 200_000
    before = rng.uniform(size=(recursion.ROWS, points)).astype("f4")
    rows, powers = before.copy(), rng.exponential(size=points).astype("f4")
    ratios = np.empty(points, "f4")
    step(rows, powers, ratios, np.empty(points + 2 * recursion.REACH, "f4"))
    assert 0.93 < ratios.mean() < 1.01  # the ceiling takes a little
    for row, old, stencil in zip(rows, before, tuning.STENCILS, strict=True):
        moved = sum(chance * np.roll(old * ratios, move) for move, chance in enumerate(stencil, -2))
        np.testing.assert_allclose(row, 0.125 + moved, rtol=1e-5)


@pytest.mark.parametrize("motion", MOTIONS)
def test_a_tone_that_no_window_shows_is_followed_within_its_error_bars(motion):
    held, covered, starts = [], [], []
    for seed in range(5):
        samples, path = faint_tone(seed, *MOTIONS[motion])
        results = tracked(samples)
        own = np.isin(results.tones["track"], ends(results)["track"])
        times, tones = results.time_s[results.tone_window][own] - BEFORE, results.tones[own]
        errors = abs(tones["freq_hz"] - np.interp(times, np.arange(path.size) / N, path))
        held.append(np.sum(errors < 1) / (2 * ON))
        covered.extend(errors < 2 * tones["freq_std_hz"])
        starts.append(ends(results)["start_s"].min())
    assert np.mean(held) > 0.5
    assert np.mean(covered) > 0.8
    assert np.median(starts) == approx(BEFORE, abs=15)


def test_the_mean_frequency_of_a_steady_faint_tone_is_within_its_error_bar():
    errors = []
    for seed in range(12):
        samples, path = faint_tone(seed, 4, 0, 0)
        (end,) = ends(tracked(samples))
        errors.append(abs(end["mean_freq_hz"] - path[0]) / end["mean_freq_std_hz"])
    assert np.sum(np.greater(errors, 2)) <= 2


def test_a_faint_tone_is_let_go_after_it_stops():
    samples, _ = faint_tone(0, 4, 0.2, 0)
    (end,) = ends(tracked(np.r_[samples, noise(100 * N, seed=1)]))
    assert end["time_s"] == approx(BEFORE + ON, abs=20)


def test_faint_tones_do_not_depend_on_chunking():
    samples, _ = faint_tone(1, 3, 0.3, 0)
    tracker = Tracker(window=N, sample_rate_hz=N)
    pieces = Results.concatenate([*map(tracker.push, np.array_split(samples, 97)), tracker.finish()])
    assert pieces.tones.tobytes() == tracked(samples).tones.tobytes()


def test_a_hump_a_band_that_changes_and_a_strong_line_give_no_other_track():
    length, pole = 1000 * N, np.exp(-10 * np.pi / N)
    hump = signal.lfilter([1.7 * (1 - pole)], [1, -1j * pole], noise(length, seed=1))
    band = signal.oaconvolve(noise(length, seed=2), signal.firwin(401, 0.25), "same")
    band *= np.repeat([0, 5, 1, 2, 0, 1, 5, 0], length // 8)
    samples = noise(length) + hump + band + tone(length, -80.3 * 1000, 100)
    assert ends(tracked(samples))["mean_freq_hz"] == approx([-80.3])


def test_a_faint_newcomer_is_novel_only_once_it_has_gained_its_evidence_twice():
    samples, _ = faint_tone(2, 3, 0, 0)
    results = tracked(np.r_[noise(400 * N, seed=1), samples], learn_s=400)
    starts = [each for each in results.signal_records() if each.event == "start"]
    assert [each.novel for each in starts] == [False, True]


def test_a_narrow_hump_starts_no_track_while_the_floor_is_still_young():
    streams = (draw("hump", seed, N, 100 * N)[0] for seed in range(60))
    assert sum(len(ends(tracked(samples))) for samples in streams) <= 1


def test_strong_lines_that_are_slow_to_be_confirmed_stay_with_the_search():
    """A line a bin from another gains evidence slowly, so its path passes the threshold first."""
    t, right = np.arange(30 * N) / N, []
    for seed in range(8):
        rng = np.random.default_rng(seed)
        lines = sum(70 * np.exp(2j * np.pi * ((40.3 + k) * t + rng.random())) for k in range(6))
        order = tracked(np.r_[np.zeros(20 * N), lines] + noise(50 * N, seed=seed)).order
        right.append(np.mean(order[50:] == 6))
    assert np.median(right) > 0.95


def test_a_faint_tone_beside_a_far_stronger_one_has_a_track_but_no_signal():
    samples, path = faint_tone(0, 3, 0, 0)
    alone = tracked(samples)
    assert [each.freq_hz for each in alone.signal_records()] == approx([path[0]] * 2, abs=0.5)
    results = tracked(samples + np.exp(2j * np.pi * (path[0] + 50) / N * np.arange(len(samples))))
    assert sorted(ends(results)["mean_freq_hz"]) == approx([path[0], path[0] + 50], abs=0.1)
    assert [each.freq_hz for each in results.signal_records()] == approx([path[0] + 50] * 2, abs=0.1)


def test_a_tone_on_the_edge_of_the_band_has_its_mean_on_its_own_side():
    for seed in range(20):
        samples = 0.25 * np.exp(-2j * np.pi * (0.5 - 0.03 / N) * np.arange(60 * N)) + noise(60 * N, seed=seed)
        assert ends(tracked(samples))["mean_freq_hz"] == approx([0.03 - N / 2], abs=0.02)
