import copy
import json

import numpy as np
import pytest
from pytest import approx
from scipy.signal import butter, sosfilt

from tests.core.runs import noise, run, tone
from tracker import Results, Tracker

RATE_HZ = 8192
SETTINGS = {"window": 1024, "sample_rate_hz": RATE_HZ}


def hiss(seconds, seed=0):
    return noise(round(seconds * RATE_HZ), 1, True, seed)


def louder(rise_db, start_s=10, end_s=14):
    samples = hiss(18)
    samples[round(start_s * RATE_HZ) : round(end_s * RATE_HZ)] *= 10 ** (rise_db / 20)
    return samples


def alarms(results, event="end"):
    return [each for each in results.signal_records() if each.rise_db is not None and each.event == event]


@pytest.fixture
def baseline(tmp_path):
    run(hiss(8, seed=1), **SETTINGS, learn_s="all", baseline=tmp_path / "usual.json")
    return tmp_path / "usual.json"


@pytest.mark.parametrize("window", [64, 1024, 32768])
def test_a_rise_of_all_bands_is_one_alarm_whatever_the_window(window):
    (alarm,) = alarms(run(louder(12), window, sample_rate_hz=RATE_HZ, learn_s=8))
    assert (alarm.kind, alarm.novel, alarm.low_hz, alarm.high_hz) == ("wide", True, 0, RATE_HZ / 2)
    assert (alarm.start_s, alarm.end_s) == (10, 14)
    assert [alarm.rise_db, alarm.snr_db, 10 * np.log10(alarm.power)] == approx([12] * 3, abs=0.2)


def test_a_resonance_names_its_bands_though_the_whole_is_hardly_louder():
    ringing = sosfilt(butter(4, [500, 700], "band", fs=RATE_HZ, output="sos"), hiss(18, seed=2))
    (alarm,) = alarms(
        run(hiss(18) + 5 * ringing * (np.arange(ringing.size) > 10 * RATE_HZ), **SETTINGS, learn_s=8)
    )
    assert 380 < alarm.low_hz < 520 and 680 < alarm.high_hz < 850


@pytest.mark.parametrize(
    ("rise_db", "end_s", "settings", "count"),
    [
        (4, 14, {}, 0),
        (4, 14, {"novel_db": 3}, 1),
        (8, 14, {}, 1),
        (8, 14, {"novel_db": 10}, 0),
        (40, 10.3, {}, 0),
        (12, 14, {"min_duration_s": 5}, 0),
    ],
)
def test_a_rise_must_be_large_and_last(rise_db, end_s, settings, count):
    assert len(alarms(run(louder(rise_db, end_s=end_s), **SETTINGS, learn_s=8, **settings))) == count


@pytest.mark.parametrize(("range_db", "novel"), [(None, False), (80, True)])
def test_what_lies_far_under_the_usual_power_is_ignored(range_db, novel):
    n = 18 * RATE_HZ
    spur = tone(n, 18 * 1234.5, 3e-4, real=True) * (np.arange(n) > 10 * RATE_HZ)
    samples = 100 + tone(n, 18 * 400.3, real=True) + spur + 1e-5 * hiss(18)
    results = run(samples, **SETTINGS, learn_s=8, dynamic_range_db=range_db)
    assert {each.novel for each in results.signal_records() if abs(each.freq_hz - 1234.5) < 1} == {novel}
    assert not alarms(results)


def test_events_and_ids_do_not_depend_on_chunking_or_copying():
    samples = louder(12) + tone(18 * RATE_HZ, 9000.3, real=True) * (np.arange(18 * RATE_HZ) > 11 * RATE_HZ)
    tracker, parts = Tracker(**SETTINGS, learn_s=7.9, run_id="a"), []
    for piece in np.array_split(samples, 53):
        parts.append((tracker := copy.deepcopy(tracker)).push(piece))
    pieces = Results.concatenate([*parts, tracker.finish()])
    whole = run(samples, **SETTINGS, learn_s=7.9, run_id="a")
    starts = [each.signal for each in whole.signal_records() if each.event == "start"]
    assert len(alarms(whole)) == 1 and len(set(starts)) == len(starts) > 1
    assert pieces.signal_records() == whole.signal_records()
    assert pieces.changes.tolist() == whole.changes.tolist()


def test_an_alarm_is_live_until_it_ends(baseline):
    tracker = Tracker(**SETTINGS, baseline=baseline)
    (started,) = alarms(tracker.push(4 * hiss(2)), "start")
    assert [each.signal for each in tracker.live_signals() if each.rise_db] == [started.signal]


@pytest.mark.parametrize("length", [600, 2560])
def test_a_short_snapshot_is_judged_by_all_that_it_has(baseline, length):
    for gain, count in (1, 0), (4, 1):
        results = run(gain * hiss(1)[:length], 256, sample_rate_hz=RATE_HZ, baseline=baseline)
        assert len(alarms(results)) == count


def test_an_older_baseline_gives_levels_from_its_mean_spectrum(baseline):
    held = json.loads(baseline.read_text())
    del held["levels"]
    baseline.write_text(json.dumps(held))
    (alarm,) = alarms(run(louder(12), **SETTINGS, baseline=baseline))
    assert (alarm.start_s, alarm.rise_db) == (10, approx(12, abs=0.3))


def test_a_rise_over_silence_is_finite():
    (alarm,) = alarms(run(np.r_[np.zeros(RATE_HZ), hiss(2)], **SETTINGS, learn_s=1))
    assert alarm.rise_db == approx(300)


def test_channels_match_by_name_or_else_by_position(tmp_path):
    path = tmp_path / "usual.json"
    for channel, gain in ("b", 10), ("a", 1):
        run(gain * hiss(2), **SETTINGS, learn_s="all", baseline=path, channel=channel, channels="ab")

    def is_loud(channel, channels):
        return bool(alarms(run(10 * hiss(1), **SETTINGS, baseline=path, channel=channel, channels=channels)))

    assert [is_loud(channel, "xy") for channel in "xy"] == [True, False]
    assert [is_loud(channel, "ba") for channel in "ba"] == [False, True]
    for channels in ("x", "xyz", "xa"):
        with pytest.raises(ValueError, match="no baseline of channel x, only of a, b"):
            is_loud("x", channels)
