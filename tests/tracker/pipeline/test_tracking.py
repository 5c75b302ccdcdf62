import threading

import numpy as np
import pytest

from tracker import Tracker, track


def test_gives_what_a_tracker_gives(tone_file):
    expected = Tracker(window=256, sample_rate_hz=8e3).push(np.fromfile(tone_file, np.complex64))
    found = list(track(tone_file, window="32ms", sample_rate_hz=8e3, center_hz=1e6, channel=0))
    assert [tone.freq_hz for result in found for tone in result.tones] == expected.tones["freq_hz"].tolist()
    assert found[0].tones[0].rf_hz == pytest.approx(1_001_000, abs=1)


def test_collects_columns_with_the_header_and_counters(tone_file):
    tracking = track(tone_file, window=256, windows=20)
    results = tracking.collect()
    assert (len(results), results.header.settings["hop"]) == (20, 128)
    assert tracking.counters.samples_analysed == 19 * 128 + 256
    assert [event.event for event in results.track_records()] == ["start", "end"]


@pytest.mark.parametrize("keywords", [{"window": 3}, {"window": 20_000}, {"format": "x"}, {"windows": 0}])
def test_refuses_at_the_call(tone_file, keywords):
    with pytest.raises(ValueError, match=next(iter(keywords))):
        track(tone_file, **keywords)


def test_leaving_the_loop_ends_the_reader(tone_file):
    for _ in track(tone_file, window=8, sample_rate_hz=100, realtime=True):
        (reader,) = [thread for thread in threading.enumerate() if thread.name == "reader"]
        break
    reader.join(30)
    assert not reader.is_alive()
