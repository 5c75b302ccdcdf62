"""Whatever figures a file was written with, it opens whole."""

import math

import msgspec
import numpy as np
import pytest

from tests import scripted
from tracker import read_results
from tracker.results import Results
from tracker.results.decoding import decode
from tracker.results.records import Message
from tracker.storage.formats import open_output
from tracker.storage.logs import SignalLogSink, TrackLogSink

each_value = pytest.mark.parametrize("value", [math.nan, math.inf, -math.inf, -0.25])
PLACES = ("time_s", "start_s", "end_s", "sample_rate_hz")


def spoiled(record, value):
    """With that value for each figure but those that place it in time."""
    fields = msgspec.structs.asdict(record)
    names = [name for name, old in fields.items() if isinstance(old, float) and name not in PLACES]
    return msgspec.structs.replace(record, **dict.fromkeys(names, value))


def windows(value):
    odd = spoiled(scripted.busy_window(1), value)
    odd.tones[0], odd.signals = spoiled(odd.tones[0], value), [spoiled(each, value) for each in odd.signals]
    return [scripted.busy_window(0), odd, scripted.busy_window(2)]


def is_kept(opened, value):
    return opened == value or not (math.isfinite(value) or math.isfinite(opened))


@each_value
@pytest.mark.parametrize("suffix", [".jsonl", ".csv", ".parquet"])
def test_windows_open_and_are_plotted(ordertrack, tmp_path, suffix, value):
    scripted.play(open_output(path := tmp_path / f"out{suffix}"), windows(value))
    results = read_results(path)
    assert results.header == scripted.header()
    assert list(results.tone_count) == [6, 6, 6]
    assert results[2].tones == scripted.busy_window(2).tones
    assert is_kept(results[1].tones[0].snr_db, value) and is_kept(results[1].signals[1].snr_db, value)
    if suffix == ".parquet":  # the one that keeps each value as it is
        assert ordertrack("plot", path, "--output", tmp_path / "out.png").status == 0


@each_value
@pytest.mark.parametrize(
    "name", ["tracks.csv", "tracks.jsonl", "signals.csv", "signals.jsonl", "a.sigmf-meta"]
)
def test_logs_and_annotations_open(tmp_path, name, value):
    path = tmp_path / name
    sink = {"tracks": TrackLogSink, "signals": SignalLogSink, "a": open_output}[path.stem](path)
    events = [
        spoiled(make("end", number, 0, 2), value)
        for make in (scripted.track, scripted.signal)
        for number in (1, 2)
    ]
    scripted.play(sink, [scripted.window(0), *events])
    results = read_results(path)
    figures = [each.peak_snr_db for each in results.track_records()]
    figures += [each.snr_db for each in results.signal_records()]
    assert len(figures) == (4 if path.stem == "a" else 2)
    assert all(is_kept(figure, value) for figure in figures)


def test_a_null_is_nan_only_where_a_number_is_due():
    status = scripted.status([scripted.track("start", 0, 0, 1, snr_db=math.inf)])
    status.settings = {"snr_db": None}
    opened = decode(msgspec.json.encode(status), Message)
    assert np.isnan(opened.tracks[0].snr_db) and opened.settings == {"snr_db": None}
    (window,) = Results.from_records([scripted.window(0)])
    with pytest.raises(msgspec.ValidationError, match="order"):
        decode(msgspec.json.encode(window).replace(b'"order":0', b'"order":null'), Message)
