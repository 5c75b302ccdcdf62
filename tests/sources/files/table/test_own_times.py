"""Tables in which each channel has a column of times of its own."""

import numpy as np
import pytest

from tests.sources.files.reading import read, refusal, saved

N = np.arange(400)
A, B = np.round([np.sin(0.9 * N), np.cos(0.4 * N)], 3)


def table(folder, header, *columns):
    rows = [",".join(str(column[n]) if n < len(column) else "" for column in columns) for n in N]
    return saved(folder / "a.csv", "\n".join([header, *rows, ""]))


def dated(seconds):
    return np.datetime64("2024-03-01T10:00") + np.rint(1000 * seconds).astype("m8[ms]")


@pytest.mark.parametrize(
    "header, spelt",
    [("t1,a,t2,b", np.array), ("Time (s),a,Time (s),b", np.array), ("time_a,a,time_b,b", np.array),
     ("stamp,a,stamp,b", dated)],
)  # fmt: skip
def test_channels_at_different_rates_are_read_each_by_its_own(header, spelt, tmp_path):
    path = table(tmp_path, header, spelt(N / 100), A, spelt(N[:160] / 40), B[:160])
    assert "times 'b' by" in refusal(path) and "--channel" in refusal(path)
    for name, rate_hz, values in (("a", 100, A), ("b", 40, B[:160])):
        got = read(path, channel=(name,))
        assert got.info.rate_hz == pytest.approx(rate_hz)
        np.testing.assert_array_equal(got.samples, [values])


def test_times_in_other_units_are_the_same_and_a_small_lag_is_a_skew(tmp_path):
    got = read(table(tmp_path, "t (s),a,t (ms),b", N / 100, A, 10 * N + 4, B))
    assert (got.info.channels, got.info.rate_hz, got.notes) == (("a", "b"), 100, [])
    assert got.info.skews_s == pytest.approx({"b": 0.004})


@pytest.mark.parametrize("name, other", [("host time (s)", 5000 + N // 100), ("run time (h)", N / 1e6)])
def test_another_clock_among_the_channels_is_mentioned(name, other, tmp_path):
    got = read(table(tmp_path, f"t (s),a,{name},b", N / 100, A, other, B))
    assert (got.info.channels, got.info.rate_hz, len(got.notes)) == (("a", "b"), 100, 1)
    assert name in got.notes[0]
