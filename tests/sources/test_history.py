import numpy as np
import pandas as pd
import pytest
from pytest import approx

from tests.core.runs import noise, tone
from tracker import track

RATE = {"sample_rate_hz": 1000}


def snapshot(path, freq_hz, length=2000, gain=1):
    np.save(
        path, gain * (tone(length, freq_hz * length / 1000, real=True) + noise(length, 0.1, True, freq_hz))
    )
    return path


def strongest_hz(results):
    return [round(max(result.tones, key=lambda tone: tone.amplitude).freq_hz) for result in results]


def test_a_folder_is_read_by_name_and_files_in_the_order_given(tmp_path):
    paths = [snapshot(tmp_path / f"run_{number}.npy", 10 * number) for number in (10, 9, 11)]
    (tmp_path / "README.md").write_text("notes")
    results = track(tmp_path, **RATE, window="all").collect()
    assert strongest_hz(results) == [90, 100, 110]
    assert (list(results.start_sample), list(results.flagged("gap"))) == (
        [0, 2000, 4000],
        [False, True, True],
    )
    assert strongest_hz(track(paths, **RATE, window="all")) == [100, 90, 110]


def test_the_default_window_fits_short_files(tmp_path):
    paths = [snapshot(tmp_path / f"{number}.npy", 100, length=200) for number in range(9)]
    assert strongest_hz(track(paths, **RATE)) == [100] * 9


def test_each_file_keeps_its_own_time_of_day(tmp_path):
    for name in ("20240101_120000Z", "20240301_060000Z", "later"):
        snapshot(tmp_path / f"{name}.npy", 100)
    times = [result.utc and result.utc[:19] for result in track(tmp_path, **RATE, window="all")]
    assert times == ["2024-01-01T12:00:00", "2024-03-01T06:00:00", None]


def test_channels_match_by_name_or_else_by_position(tmp_path):
    low, high = (tone(500, bins, real=True) + noise(500, 0.1, True) for bins in (50, 100))
    for number, columns in enumerate([{"u": low, "v": high}, {"v": high, "u": low}, {"a": low, "b": high}]):
        pd.DataFrame(columns).to_csv(tmp_path / f"{number}.csv", index=False)
    results = track(tmp_path, **RATE, window="all").collect()
    assert list(zip(results.channel, strongest_hz(results), strict=True)) == [("u", 100), ("v", 200)] * 3


def test_what_cannot_be_one_history_is_named(ordertrack, tmp_path):
    first = snapshot(tmp_path / "first.npy", 100)
    np.save(tmp_path / "iq.npy", noise(2000))
    (tmp_path / "empty").mkdir()
    for other, cause in [
        (tmp_path / "iq.npy", "iq.npy has 1 complex channel"),
        (tmp_path / "lost.npy", "lost.npy does not exist"),
        (tmp_path / "empty", "holds no recordings"),
        ("-", "only recordings can be joined"),
        ("tcp://127.0.0.1:5555", "only recordings can be joined"),
    ]:
        done = ordertrack("run", first, other, "--rate", 1000)
        assert done.status and cause in done.err


def test_no_file_of_a_history_is_overwritten(ordertrack, tmp_path):
    for name in "ab":
        np.savetxt(tmp_path / f"{name}.csv", noise(2000, 1, True))
    done = ordertrack("run", tmp_path, "--rate", 1000, "--output", tmp_path / "b.csv", "--force")
    assert done.status == 2 and "is the input" in done.err


def test_a_history_is_learned_whole_and_its_loud_file_named(ordertrack, tmp_path):
    paths = [
        snapshot(tmp_path / f"{number}.npy", 100, gain=gain) for number, gain in enumerate([1, 1.2, 1, 9, 1])
    ]
    flags = "--rate", 1000, "--baseline", tmp_path / "usual.json"
    assert ordertrack("run", *paths[:2], "--learn", "all", *flags).status == 0
    assert ordertrack("run", *paths[2:], *flags, "--signals", tmp_path / "log.csv").status == 0
    loud = pd.read_csv(tmp_path / "log.csv").dropna(subset="rise_db")
    assert (set(loud.start_s), set(loud.end_s)) == ({2}, {4})
    assert loud.rise_db.max() == approx(20 * np.log10(9 / 1.1), abs=0.5)


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("held", [b"", b"\x93NUMPY torn"])
def test_a_file_that_cannot_be_read_is_named_once_and_passed_over(tmp_path, caplog, place, held):
    paths = [snapshot(tmp_path / f"{freq_hz}.npy", freq_hz) for freq_hz in (100, 200)]
    (torn := tmp_path / "torn.npy").write_bytes(held)
    paths.insert(place, torn)
    assert set(strongest_hz(track(paths, **RATE))) == {100, 200}
    (line,) = caplog.messages
    assert line.startswith(f"going on without {torn}")


def test_a_history_with_no_readable_file_is_refused_in_one_line(ordertrack, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.npy").write_bytes(b"\x93NUMPY torn")
    done = ordertrack("run", tmp_path, "--rate", 1000)
    assert (done.status, done.err.count("\n")) == (2, 1) and "a.npy" in done.err
