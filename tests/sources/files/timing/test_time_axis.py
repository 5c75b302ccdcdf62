"""Each kind of clock, from its stamps to the samples in their places."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.block import SourceError
from sources.files.timing.stretch import Rows
from sources.files.timing.time_axis import TimeAxis, TimeColumn
from tests.sources.files.reading import read, refusal, saved, seeded

N = np.arange(5000)
RNG = np.random.default_rng(2)
JITTER, NOISE = RNG.uniform(-0.35, 0.35, N.size), RNG.normal(size=N.size)
SIGNALS = {"noise": NOISE, "slow tone": np.sin(0.3 * N) + 0.01 * NOISE, "fast tone": np.sin(2.5 * N)}
any_signal = pytest.mark.parametrize("signal", SIGNALS.values(), ids=SIGNALS)


def follow(times, values=None, head=None, cuts=(), stated_hz=None, unit_s=1.0):
    """The axis, the samples by their index, and where time went back."""
    values = NOISE[: times.size] if values is None else values
    axis = TimeAxis("a", TimeColumn("t", unit_s), Rows(values[None, :head], times[:head]), stated_hz)
    chunks = map(Rows, np.split(values[None], cuts, axis=1), np.split(times, cuts))
    index, places, samples, gaps = 0, [], [], []
    for stretch in axis.stretches(chunks):
        index += stretch.lost
        gaps += [index] * stretch.gap
        places.append(index + np.arange(stretch.values.shape[1]))
        samples.append(stretch.values[0])
        index += stretch.values.shape[1]
    return axis, np.concatenate(places), np.concatenate(samples), gaps


def bunched(sizes):
    """As a host stamps rows: each bunch once its last row is in, a little late."""
    ends = np.cumsum(np.resize(sizes, N.size))
    bunch = np.searchsorted(ends, N, "right")
    return ends[bunch] + 0.3 * np.abs(NOISE[bunch]) + 0.002 * (N - ends[bunch])


EVEN = {
    "rounded to us": (np.round(N / 44_100, 6), 44_100),
    "300 Hz in ms": (np.round(N / 300, 3), 300),
    "750 Hz in ms": (np.floor(N / 750 * 1000) / 1000, 750),
    "960 Hz in ms": (np.round(N / 960, 3), 960),
    "2500 Hz in ms": (np.round(N / 2500, 3), 2500),
    "whole seconds": (np.floor((N + 7) / 10), 10),
    "few whole seconds": (np.floor((N + 300) / 397), 397),
    "Windows ticks": (np.floor(N / 100 * 64) / 64, 100),
    "jitter": ((N + JITTER) / 100, 100),
    "jitter out of order": ((N + 0.8 * NOISE) / 100, 100),
    "queueing": (np.maximum.accumulate(N + RNG.exponential(2, N.size)) + N * 1e-9, 1),
    "since 1970": (1.7e9 + N / 1000, 1000),
    "float32": ((4096 + N / 1500).astype("f4").astype(float), 1500),
    "late, then a burst": (np.maximum(N, (N // 50) * 50 + 3.5) + N * 1e-9, 1),
    "one long stall": (np.where((N > 900) & (N < 1100), 1100, N + JITTER / 2) + N * 1e-6, 1),
    "blank stamps": (np.where(N % 70 == 9, np.nan, N / 8), 8),
    "a wild stamp": (np.where(N == 1234, 1e7, N / 8), 8),
    "four digits": (np.array([float(f"{t:.3e}") for t in N * 8e-3]), 125),
    "pairs": (bunched(2) / 250, 250),
    "bunches": (bunched(32) / 100, 100),
    "bunches of any size": (bunched(RNG.integers(1, 40, 500)) / 100, 100),
}


@any_signal
@pytest.mark.parametrize("times, rate_hz", EVEN.values(), ids=EVEN)
def test_imperfect_stamps_give_the_long_run_rate_and_every_sample(times, rate_hz, signal, caplog):
    axis, places, samples, gaps = follow(times, signal, cuts=[1700, 1701, 3000])
    assert axis.rate_hz == pytest.approx(rate_hz, rel=3e-4)
    np.testing.assert_array_equal([places, samples], [N, signal])
    assert not gaps and not caplog.messages


def error_and_claim(times, caplog):
    """The share by which the rate misses 97.3 Hz, and by which it may: 0.2 %, unless a line says more."""
    caplog.clear()
    rate_hz = follow(times / 97.3)[0].rate_hz
    said = re.search(r"uncertain by ([\d.]+) %", caplog.text)
    assert len(caplog.messages) == bool(said)
    return abs(rate_hz / 97.3 - 1), float(said[1]) / 100 if said else 0.002


@pytest.mark.parametrize("rows, largest, widest_claim", [(100, 8, 0.02), (300, 20, 0.01), (1000, 60, 0.002)])
def test_a_short_table_in_uneven_bunches_gives_its_rate_or_how_uncertain_it_is(
    rows, largest, widest_claim, caplog
):
    for seed in range(40):
        sizes = np.random.default_rng(seed).integers(1, largest, rows)
        error, claim = error_and_claim(bunched(sizes)[:rows], caplog)
        assert error <= claim <= widest_claim


def test_losses_that_hide_in_the_jitter_make_the_rate_uncertain(caplog):
    for seed in range(20):
        rng = np.random.default_rng(seed)
        truth = N + 2 * np.searchsorted(np.sort(rng.integers(0, N.size, 15)), N)
        error, claim = error_and_claim(truth + rng.normal(size=N.size), caplog)
        assert error <= claim < 0.03


def test_two_bunches_are_not_taken_for_bursts_in_silence(caplog):
    follow(bunched(40)[:80] / 100)
    assert "bursts" in caplog.text and "--rate" in caplog.text


def test_long_bunches_are_told_from_bursts_by_their_samples(caplog):
    times = bunched(200) / 100
    assert follow(times, SIGNALS["slow tone"])[0].rate_hz == pytest.approx(100, rel=1e-3)
    assert follow(times, stated_hz=100)[1][-1] == N[-1] and not caplog.messages
    axis, places, *_ = follow(times, np.sin(5000 * times))
    assert axis.rate_hz == pytest.approx(50_000) and np.count_nonzero(np.diff(places) > 1) == 24
    assert "bursts" in caplog.text and "--rate (about 10" in caplog.text


@seeded(100)
@given(
    st.dictionaries(st.integers(1, 999), st.sampled_from([1, 2, 17, 10**7]), max_size=12),
    st.sampled_from([0, 0.1]),
    st.integers(200, 999),
    st.sets(st.integers(1, 999), max_size=30),
)
def test_losses_are_found_exactly_however_the_column_is_chunked(losses, jitter, head, cuts):
    lost = np.zeros(1000)
    lost[list(losses)] = list(losses.values())
    truth = N[:1000] + np.cumsum(lost)
    _, places, samples, gaps = follow((truth + jitter * JITTER[:1000]) / 200, head=head, cuts=sorted(cuts))
    np.testing.assert_array_equal(samples[~np.isnan(samples)], NOISE[:1000])
    assert np.isnan(samples).sum() == lost[lost < 100].sum() and not gaps
    # With jitter, the step is known too roughly to count a long gap to the row.
    np.testing.assert_allclose(np.diff(places[~np.isnan(samples)]), np.diff(truth), rtol=jitter / 100)


@any_signal
@pytest.mark.parametrize("share", [0.002, 0.03, 0.08])
def test_rows_lost_at_random_are_missing_samples(share, signal):
    kept = np.flatnonzero(np.random.default_rng(7).random(N.size) > share)
    axis, _, samples, _ = follow(kept / 100, signal[kept])
    assert axis.rate_hz == 100
    np.testing.assert_array_equal(samples, np.where(np.isin(N, kept), signal, np.nan)[kept[0] : kept[-1] + 1])


def test_a_row_lost_in_a_rhythm_is_told_from_rounding_by_the_samples():
    kept = N[N % 25 != 9]
    axis, _, samples, _ = follow(kept / 1000, SIGNALS["slow tone"][kept])
    assert axis.rate_hz == 1000 and np.isnan(samples).sum() == 200


@pytest.mark.parametrize(
    "times", [np.floor(N / 10) * 10, bunched(10), N + JITTER], ids=["coarse", "bunched", "jitter"]
)
def test_a_pause_among_rough_stamps(times):
    axis, places, samples, _ = follow(np.delete(times, np.s_[2000:3000]), cuts=[1990, 2005])
    assert axis.rate_hz == pytest.approx(1, rel=1e-4) and not np.isnan(samples).any()
    np.testing.assert_array_equal(places, np.r_[0:2000, 3000:5000])


def test_a_restart_or_a_repeated_row_is_a_gap_of_unknown_length():
    assert follow(np.r_[0:300, 0:200, 199:400] / 50)[3] == [300, 501]


@pytest.mark.parametrize("period, first", [(256, 0), (200, 1), (4096, 0)])
def test_a_counter_that_wraps_shows_only_its_losses(period, first):
    kept = np.delete(N, [255, 256, 700])
    axis, places, samples, gaps = follow(kept % period + first + 0.0, cuts=[256, 4093], unit_s=None)
    assert axis.rate_hz is None and not gaps and places[np.isnan(samples)].tolist() == [255, 256, 700]


UNEVEN = {
    "8 % slower": np.r_[N[:3000], 3000 + 1.08 * N[:2000]],
    "0.5 % slower": np.r_[N[:3000], 3000 + 1.005 * N[:2000]],
    "halved": np.r_[N[:4500], 4500 + 2 * N[:500]],
    "briefly finer": np.r_[N[:2000], 2000 + 0.1 * N[:30], 2003 + N[:2970]],
    "simulator": np.cumsum(np.resize([0.01, 0.02, 0.1, 0.3, 0.7, *[1.0] * 20, 2.5, 2.5, 0.4], N.size)),
    "polled": N + JITTER,
    "random": np.cumsum(RNG.exponential(size=N.size)),
}


@pytest.mark.parametrize("times", UNEVEN.values(), ids=UNEVEN)
def test_uneven_times_are_resampled_and_one_line_says_so(times, caplog):
    axis, places, samples, _ = follow(times, np.sin(0.1 * times))
    assert len(caplog.messages) == 1 and "resampling" in caplog.text
    assert places[-1] / axis.rate_hz == pytest.approx(np.ptp(times), abs=2)
    np.testing.assert_allclose(samples, np.sin(0.1 * (times[0] + places / axis.rate_hz)), atol=5e-3)
    chunked = follow(times, np.sin(0.1 * times), cuts=range(7, 5000, 131))[2]
    np.testing.assert_allclose(chunked, samples, atol=1e-9)


def test_a_step_that_changes_after_the_head_is_resampled_from_there(caplog):
    times = UNEVEN["8 % slower"]
    _, places, samples, _ = follow(times, np.sin(0.1 * times), head=1000, cuts=[1000, 2500])
    np.testing.assert_allclose(samples, np.sin(0.1 * places), atol=1e-4)
    assert places[-1] == 5158 and "resampling" in caplog.text


def test_resampling_makes_nothing_up():
    times = UNEVEN["8 % slower"] + 1000 * (N >= 1000)
    values = np.where(N == 500, np.nan, np.sin(0.1 * times))
    _, places, samples, _ = follow(times, values, cuts=[1000])
    assert places[np.isnan(samples)].tolist() == [500] and places[999:1001].tolist() == [999, 2000]


@pytest.mark.parametrize(
    "times",
    [np.zeros(N.size), RNG.permutation(N), np.floor(UNEVEN["8 % slower"] / 20) + N * 1e-6],
    ids=["stuck", "shuffled", "bunches whose rate changes"],
)
def test_times_of_no_use_are_refused(times):
    with pytest.raises(SourceError, match="--rate"):
        follow(times.astype(float), SIGNALS["slow tone"])


def table(folder, head, *columns):
    lines = [",".join(map(str, row)) for row in zip(*columns, strict=False)]
    return saved(folder / "a.csv", "\n".join([*head, *lines, ""]))


@pytest.mark.parametrize(
    "times", [N % 256, 1_700_000_000_000 + np.rint(4.01 * bunched(3))], ids=["counter", "host"]
)
def test_a_title_wins_over_a_counter_or_stamps(times, tmp_path):
    got = read(table(tmp_path, ["%Sample Rate = 250 Hz"], times, NOISE))
    assert (got.info.rate_hz, got.info.channels, got.runs, got.notes) == (250, ("0",), [(0, 5000)], [])


def test_rates_that_disagree_are_never_settled_in_silence(tmp_path):
    got = read(table(tmp_path, ["Sample rate: 250 Hz", "t_s,x"], N / 100, NOISE))
    assert got.info.rate_hz == 250 and "gives 100" in got.notes[0]
    path = table(tmp_path, ["Sample rate: 250 Hz", "Sample interval: 0.01 s", "x"], NOISE)
    assert "250 Hz" in refusal(path) and "100 Hz" in refusal(path) and read(path, rate_hz=100.0).notes == []


@pytest.mark.parametrize(
    "step, rate_hz, utc_s",
    [(1 / 24, 1 / 3600, 1_709_251_200), (1 / 1440, 1 / 60, 1_709_251_200), (0.01, 100, None)],
)
def test_day_numbers_are_known_by_their_step(step, rate_hz, utc_s, tmp_path):
    info = read(table(tmp_path, ["timestamp,x"], np.round(45_352 + N * step, 8), NOISE)).info
    assert info.rate_hz == pytest.approx(rate_hz) and info.utc_ns == (utc_s and utc_s * 10**9)


def test_a_title_is_not_the_name_of_a_single_column(tmp_path):
    head = ["clip.txt   1 channel (mono)", "Sample Rate: 1000 Hz.", "Length processed: 5000 samples", ""]
    info = read(table(tmp_path, head, NOISE)).info
    assert (info.channels, info.rate_hz) == (("0",), 1000)


@pytest.mark.parametrize("layout", ["fs", "sf", "sfs", "fsf"])
@pytest.mark.parametrize("fast_rows, slow_rows", [(20, 3000), (1000, 3000), (4000, 100)])
@pytest.mark.parametrize("fast_hz", [1300, 10_000, 48_000])
def test_a_faster_stretch_is_not_taken_for_a_bunch(fast_hz, fast_rows, slow_rows, layout):
    steps = {"f": [1 / fast_hz] * fast_rows, "s": [1e-3] * slow_rows}
    times = np.cumsum([step for kind in layout for step in steps[kind]])
    axis, places, samples, gaps = follow(np.round(times, 6), np.sin(314 * times))
    np.testing.assert_allclose(samples, np.sin(314 * (times[0] + places / axis.rate_hz)), atol=5e-3)
    assert not gaps


def test_a_faster_stretch_after_the_head_keeps_its_times():
    times = np.r_[N[:3000], 3000 + 0.1 * N[:2000]]
    _, places, samples, _ = follow(times, np.sin(0.1 * times), head=1000, cuts=[1000, 2500])
    np.testing.assert_allclose(samples, np.sin(0.1 * places), atol=1e-4)


@pytest.mark.parametrize("stated_hz", [None, 1.0])
@pytest.mark.parametrize("stall, quick_step", [(2, 0.3), (5, 0.5), (30, 0.1), (3, 0.75)])
def test_a_logger_that_stalls_and_catches_up_keeps_its_losses(stall, quick_step, stated_hz, caplog):
    times, kept = np.maximum(N, (N > 2009) * (2010 + stall + quick_step * (N - 2010))), N % 100 != 70
    axis, _, samples, gaps = follow(times[kept], SIGNALS["slow tone"][kept], stated_hz=stated_hz)
    np.testing.assert_array_equal(samples, np.where(kept, SIGNALS["slow tone"], np.nan))
    assert axis.rate_hz == pytest.approx(1, rel=1e-4) and not gaps and not caplog.messages


def test_one_row_too_many_is_a_gap_and_the_other_rows_keep_their_places(caplog):
    times = np.sort(np.r_[N[N % 100 != 70], 2000.4])
    _, places, _, gaps = follow(times, np.sin(0.3 * times), stated_hz=1.0)
    assert (places[-1], len(gaps), caplog.messages) == (N.size, 1, [])


def test_uneven_times_that_mostly_keep_a_stated_step_are_followed():
    times = UNEVEN["8 % slower"]
    _, places, samples, _ = follow(times, np.sin(0.1 * times), stated_hz=1.0)
    np.testing.assert_allclose(samples, np.sin(0.1 * places), atol=1e-4)


def test_a_rounded_interval_in_a_title_yields_to_the_times_or_is_called_uncertain(tmp_path):
    got = read(table(tmp_path, ["Sample interval: 0.000195", "t_s,x"], np.round(N / 5120, 6), NOISE))
    assert (got.info.rate_hz, got.notes) == (5120, [])
    assert "uncertain by 0.26 %" in read(table(tmp_path, ["Sample interval: 0.000195", "x"], NOISE)).notes[0]
    assert read(table(tmp_path, ["Sample interval: 0.003", "x"], NOISE)).notes == []


def stalled(*stalls):
    """Each has its row, its wait and the step with which the logger catches up."""
    times = N.astype(float)
    for row, wait, quick_step in stalls:
        times[row:] = np.maximum(times[row:], row + wait + quick_step * N[: N.size - row])
    return times


@any_signal
@pytest.mark.parametrize("stated_hz", [None, 1.0])
@pytest.mark.parametrize("jitter", [0, 0.1])
@pytest.mark.parametrize("wait, quick_step", [(5, 0.9), (20, 0.7), (100, 0.3), (60, 0.9), (400, 0.5)])
def test_a_long_slow_catch_up_keeps_every_sample(wait, quick_step, jitter, stated_hz, signal, caplog):
    times = stalled((1200, wait, quick_step), (3100, wait, quick_step)) + jitter * JITTER
    for head, cuts in ((None, ()), (1000, [1000, 1200, 1201, 1230, 3300])):
        axis, places, samples, gaps = follow(times, signal, head, cuts, stated_hz)
        np.testing.assert_array_equal([places, samples], [N, signal])
        assert axis.rate_hz == pytest.approx(1, rel=1e-4) and not gaps and not caplog.messages


def test_rows_lost_within_a_catch_up_are_counted_and_one_line_says_so(caplog):
    times = np.delete(stalled((1200, 100, 0.5)), [1250, 1300])
    _, places, samples, _ = follow(times)
    assert (places[-1], np.isnan(samples).sum(), len(caplog.messages)) == (N[-1], 2, 1)
    assert "stalled near 1300" in caplog.text


def test_a_pause_before_a_faster_stretch_is_no_stall():
    times = np.cumsum([*[1.0] * 2000, 3000, *[0.5] * 1000, *[1.0] * 1500])
    axis, places, samples, _ = follow(times, np.sin(0.1 * times))
    np.testing.assert_allclose(samples, np.sin(0.1 * (times[0] + places / axis.rate_hz)), atol=1e-4)
