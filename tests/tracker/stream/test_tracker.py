import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.tracker.stream.signals import assert_same, push_in_pieces, tones
from tracker import Results, Tracker, fit

PAIR = (0.1, 1.0), (0.23, 0.3)
NOON_NS = 1_700_000_000 * 10**9


def test_defaults():
    tracker = Tracker()
    results = tracker.push(tones(2100, *PAIR))
    assert results.start_sample.tolist() == [0, 512, 1024]
    assert results.window_index.tolist() == [0, 1, 2]
    assert results.time_s.tolist() == [511.5, 1023.5, 1535.5]
    assert results.order.tolist() == [2, 2, 2]
    assert [result.flags for result in results] == [["rate_unknown"]] * 3
    assert [tone.freq_hz for tone in results[-1].tones] == pytest.approx([0.1, 0.23], abs=1e-5)
    assert tracker.counts == (2048, 0, 52)


def test_a_rate_and_a_centre_give_units():
    result = fit(tones(256, (-0.1, 2.0)), sample_rate_hz=1e6, center_hz=433e6)
    assert (result.flags, result.center_hz, result.offset) == ([], 433e6, None)
    assert result.tones[0].rf_hz == pytest.approx(432.9e6, abs=5)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(
    cuts=st.lists(st.integers(0, 3000), max_size=12),
    hop=st.sampled_from([7, 32, 64, 150]),
    real=st.booleans(),
)
def test_results_do_not_depend_on_chunking(cuts, hop, real):
    samples = tones(3000, *PAIR, noise=0.3, real=real)
    samples[1000:1700] += tones(700, (0.4, 1.0), noise=0, real=real)
    samples[2200] = np.nan
    keywords = {"window": 64, "hop": hop, "sample_rate_hz": 48e3, "utc_ns": NOON_NS}
    assert_same(push_in_pieces(Tracker(**keywords), samples, cuts), Tracker(**keywords).push(samples))


@pytest.mark.parametrize(
    "dress",
    [
        lambda x: x.tolist(),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(">f4"),
        lambda x: x.astype(np.longdouble),
        lambda x: x.astype(object),
        lambda x: x.repeat(3)[::3],
        lambda x: x[:, np.newaxis],
        lambda x: np.frombuffer(x.tobytes()),
    ],
)
def test_any_form_of_the_same_numbers_gives_the_same_results(dress):
    samples = np.round(tones(300, (0.1, 1000), noise=5, real=True))
    results = Tracker(window=128).push(dress(samples))
    assert_same(results, Tracker(window=128).push(samples))
    assert results.tones["amplitude"] == pytest.approx(1000, rel=0.01)


def test_a_huge_push_is_converted_piece_by_piece():
    tracker, samples = Tracker(window=256, hop=1 << 16), np.zeros(1 << 23, np.int8)
    tracker.warm_up(real=True)
    tracemalloc.start()
    results = tracker.push(samples)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(results) == 128
    assert peak < samples.nbytes


def test_real_and_complex_do_not_mix_and_the_refusal_loses_nothing():
    tracker = Tracker(window=64)
    tracker.push([])
    tracker.push(tones(60, *PAIR))
    with pytest.raises(ValueError, match="real samples in a stream that began complex"):
        tracker.push(np.ones(10), start_sample=500)
    assert tracker.push(tones(4, *PAIR, start=60)).start_sample.tolist() == [0]


def test_a_jump_restarts_the_windows_and_keeps_the_tracks():
    tracker = Tracker(window=64, hop=32, sample_rate_hz=1.0)
    before = tracker.push(tones(650, *PAIR))
    assert not len(tracker.push(tones(40, *PAIR, start=700), start_sample=700))
    after = tracker.push(tones(100, *PAIR, start=740))
    assert after.start_sample.tolist() == [700, 732, 764]
    assert (before.window_index[-1], after.window_index.tolist()) == (18, [22, 23, 24])
    assert [result.flags for result in after] == [["gap"], [], []]
    assert after.time_s[0] == 731.5
    assert after.tones["track"][:2].tolist() == before.tones["track"][-2:].tolist()
    assert tracker.counts == (640 + 128, 10, 12)


def test_a_loss_of_unknown_length_ends_the_tracks_and_the_time_of_day():
    tracker = Tracker(window=64, sample_rate_hz=1e3, utc_ns=NOON_NS)
    before = tracker.push(tones(640, *PAIR))
    after = tracker.push(tones(64, *PAIR), gap=True)
    assert (after[0].flags, after[0].start_sample, after[0].utc) == (["gap"], 640, None)
    ended = {track.track for track in after.track_records() if track.event == "end"}
    assert ended == set(before.tones["track"][-2:])
    assert not ended & set(after.tones["track"])


def test_a_late_start_is_no_gap_and_is_as_exact_as_an_early_one():
    start, rate, samples = 10**13, 2.4e6, tones(512, *PAIR)
    keywords = {"window": 256, "sample_rate_hz": rate, "utc_ns": NOON_NS}
    early, late = Tracker(**keywords).push(samples), Tracker(**keywords).push(samples, start_sample=start)
    assert not late.flags.any()
    assert late.window_index.tolist() == [start // 128 + k for k in range(3)]
    assert late.time_s * rate - start == pytest.approx([127.5, 255.5, 383.5], abs=0.01)
    assert late.utc_ns[0] - NOON_NS == pytest.approx((2 * start + 255) * 10**9 // 4_800_000, abs=2)
    assert late.tones["freq_hz"] == pytest.approx(early.tones["freq_hz"], abs=0.01)


def test_indices_may_not_go_back():
    tracker = Tracker()
    tracker.push(np.zeros(10))
    with pytest.raises(ValueError, match="goes back"):
        tracker.push(np.zeros(10), start_sample=9)


def test_times_stay_true_across_a_change_of_rate():
    tracker = Tracker(window=100, hop=100, sample_rate_hz=1000, center_hz=1e6)
    tracker.push(tones(1050, *PAIR), utc_ns=NOON_NS)
    tracker.retune(sample_rate_hz=2000)
    result = tracker.push(tones(100, *PAIR))[0]
    assert (result.flags, result.start_sample, result.center_hz) == (["retuned"], 1050, 1e6)
    assert result.time_s == pytest.approx(1.05 + 49.5 / 2000)
    assert result.utc == "2023-11-14T22:13:21.074750000Z"
    assert result.tones[0].freq_hz == pytest.approx(200, abs=0.1)


def test_a_centre_can_become_unknown():
    tracker = Tracker(window=64, sample_rate_hz=1e3, center_hz=5e6)
    tracker.push(tones(40, *PAIR))
    tracker.retune(center_hz=None)
    result = tracker.push(tones(64, *PAIR))[0]
    assert (result.flags, result.center_hz, result.tones[0].rf_hz) == (["retuned"], None, None)


def test_a_retune_that_changes_nothing_or_comes_first_is_no_break():
    tracker = Tracker(window=64)
    tracker.retune(sample_rate_hz=1e3, center_hz=5e6)
    tracker.push(tones(40, *PAIR))
    tracker.retune(sample_rate_hz=1e3, center_hz=5e6)
    result = tracker.push(tones(24, *PAIR, start=40))[0]
    assert (result.flags, result.sample_rate_hz, result.center_hz) == ([], 1e3, 5e6)


def test_reset_gives_a_new_tracker():
    tracker, samples = Tracker(window=64), tones(500, *PAIR)
    first = tracker.push(samples)
    tracker.push(tones(333, (0.3, 9.0), noise=2))
    tracker.reset()
    second = tracker.push(samples)
    assert_same(first, second)
    assert first[0].run_id != second[0].run_id


def test_tracks_are_announced_live_and_ended():
    tracker = Tracker(window=64, channel="left", center_hz=100.0)
    assert (tracker.live_tracks(), tracker.snapshot(), len(tracker.finish().events)) == ([], None, 0)
    results = tracker.push(tones(2000, (0.1, 1.0)))
    (live,) = tracker.live_tracks()
    start, end = Results.concatenate([results, tracker.finish()]).track_records()
    assert (start.event, end.event, end.channel, end.track) == ("start", "end", "left", live.track)
    assert end.rf_hz == pytest.approx(100.1, abs=1e-3)
    assert tracker.live_tracks() == []


def test_snapshot_shows_the_last_window():
    tracker = Tracker(window=256, sample_rate_hz=256.0)
    results = tracker.push(tones(1000, (0.25, 3.0)))
    snapshot = tracker.snapshot()
    assert snapshot.time_s == results.time_s[-1]
    assert snapshot.freq_hz[snapshot.spectrum.argmax()] == pytest.approx(64)
    assert snapshot.spectrum.max() == pytest.approx(9, rel=0.01)


def test_ignore_dc():
    samples = tones(256, (0.0, 2.0), (0.2, 1.0))
    assert (fit(samples).order, fit(samples, ignore_dc=True).order) == (2, 1)


@pytest.mark.parametrize("real", [False, True])
def test_the_shortest_window(real):
    result = fit(tones(8, (0.2, 1.0), noise=1e-4, real=real))
    assert [tone.freq_hz for tone in result.tones] == pytest.approx([0.2], abs=1e-3)


def test_fit_refuses_what_is_not_one_window():
    with pytest.raises(ValueError, match="8 to"):
        fit([1, 2, 3])
    with pytest.raises(ValueError, match="use Tracker"):
        fit(np.zeros(100), window=50)
