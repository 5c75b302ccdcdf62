"""The stage that finds wide signals, through a `Tracker`."""

from functools import partial

import numpy as np
import pytest

from tests.core.runs import run
from tools.accuracy.signals import matches
from tools.scenes.catalogue import white
from tools.scenes.transmissions import N, fsk, psk, pulse_packet, send, swept, symbols
from tracker import Results, Tracker
from tracker.core.signals import wide
from tracker.stream.copying import array_bytes


def ends(results):
    return [row for row in results.signal_records() if row.event == "end"]


def senders(seed=0, length=200_000):
    """FSK with far lobes, a weak packet during it, and one that the stream ends on."""
    rng = np.random.default_rng(seed)
    samples = white(rng, length)
    return samples, [
        send(rng, samples, partial(fsk, each=60, shift_bins=200), -0.2, 20, 30_000, 110_000),
        send(rng, samples, partial(psk, each=20), 0.3, 0, 45_000, 60_000),
        send(rng, samples, partial(psk, each=10), 0.1, 15, length - 3_000, length),
    ]


@pytest.mark.parametrize("window", [64, 1000, 16384])
def test_wide_signals_do_not_depend_on_the_window(window):
    samples, sent = senders()
    rows, usual = (
        sorted((row for row in ends(run(samples, n)) if row.kind == "wide"), key=lambda row: row.start_s)
        for n in (window, N)
    )
    assert [matches(*pair) for pair in zip(rows, sent, strict=True)] == [True] * 3
    for row, same in zip(rows, usual, strict=True):
        assert (row.start_s, row.low_hz, row.power) == pytest.approx((same.start_s, same.low_hz, same.power))


def test_results_do_not_depend_on_chunking_across_stretches():
    samples, _ = senders()
    cuts = np.sort(np.random.default_rng(0).integers(0, len(samples), 60))
    whole, tracker = Tracker(window=N, run_id="a"), Tracker(window=N, run_id="a")
    expected = Results.concatenate([whole.push(samples), whole.finish()])
    pieces = Results.concatenate([*map(tracker.push, np.split(samples, cuts)), tracker.finish()])
    assert (pieces.records(), pieces.event_records()) == (expected.records(), expected.event_records())


@pytest.mark.parametrize("rate_hz", [48e3, 250e3])
@pytest.mark.parametrize("share", [0.3, 0.55, 0.58, 0.74])
def test_a_row_is_announced_in_time_by_a_window_that_counts_it(rate_hz, share):
    allowed, rng = max(int(rate_hz), 65536), np.random.default_rng(0)
    samples, start = white(rng, 2 * allowed), int(share * allowed)
    send(rng, samples, partial(psk, each=20), 0.2, 10, start, len(samples))
    results = Tracker(window=N, sample_rate_hz=rate_hz).push(samples[: start + allowed])
    (row,) = results.signal_records()
    assert row.start_s * rate_hz == pytest.approx(start, abs=256)
    (announcing,) = np.flatnonzero(results.changes > 0)
    assert results.signal_count.tolist() == [int(i > announcing) for i in range(len(results))]


@pytest.mark.parametrize("window", [256, 4096])
@pytest.mark.parametrize(("pulse", "gaps"), [(125, (500, 1000)), (500, (2000, 4000)), (900, (3000, 6000))])
def test_slow_keying_gives_a_row_for_each_packet(window, pulse, gaps):
    rng = np.random.default_rng(0)
    packets = [pulse_packet(rng, 20, pulse, gaps) for _ in range(3)]
    key = np.concatenate(
        [part for packet in packets for part in (np.zeros(40_000), packet)] + [np.zeros(9_000)]
    )
    rows = ends(run(10 * key * swept(np.full(len(key), 0.13)) + white(rng, len(key)), window))
    assert [row.kind for row in rows] == ["wide"] * 3
    assert [row.end_s - row.start_s for row in rows] == pytest.approx(list(map(len, packets)), abs=400)


def test_a_plain_carrier_does_not_wait_for_a_packet_elsewhere():
    rng = np.random.default_rng(0)
    samples = white(rng, 90_000)
    send(rng, samples, partial(psk, each=20), 0.2, 10, 60_000, 90_000)
    samples[75_000:] += swept(np.full(15_000, -0.3))
    (row,) = Tracker(window=N).push(samples[:80_000]).signal_records()
    assert (row.kind, row.freq_hz) == ("tone", pytest.approx(-0.3, abs=1e-3))


def test_lines_that_end_while_they_wait_keep_their_rows():
    rng = np.random.default_rng(0)
    samples = white(rng, 70_000)
    for freq in 0.1, 0.3:
        samples[10_000:14_000] += 10 * swept(np.full(4_000, freq + 0.007))
    tracker = Tracker(window=N, hold_s=N)
    assert tracker.push(samples[:40_000]).signal_records() == []
    results = tracker.push(samples[40_000:])
    assert sorted(row.freq_hz for row in ends(results)) == pytest.approx([0.107, 0.307], abs=1e-3)
    tracks = [track for track in results.track_records() if track.event == "end"]
    assert [track.signal for track in tracks] == [row.signal for row in ends(results)]


def test_a_crowd_of_narrow_stations_keeps_its_rows_and_its_memory():
    rng, tracker = np.random.default_rng(0), Tracker(window=N, hold_s=4 * N)
    length, logs, sizes = 100 * N, [], []
    for _ in range(8):
        samples = white(rng, length, real=True)
        for k in range(8):
            steps = np.convolve(symbols(rng, length, 1920, range(8)), np.hanning(481) / 240, "same")
            on = np.arange(length) > rng.uniform(12, 20) * N
            samples += rng.uniform(3, 10) * on * swept((100 + 11.3 * k + 0.53 * steps) / N).real
        logs.append(ends(tracker.push(samples)))
        sizes.append(array_bytes(tracker._fitter._engine))
    assert not any(row.kind == "wide" for log in logs for row in log)
    assert len(logs[-1]) >= 8
    assert sizes[-1] < 1.05 * sizes[1]


def test_a_packet_just_before_learning_ends_is_usual():
    rng = np.random.default_rng(0)
    samples = white(rng, 120_000)
    for start, freq in (20_000, 0.2), (70_000, 0.2), (100_000, -0.2):
        send(rng, samples, partial(psk, each=20), freq, 10, start, start + 5_000)
    assert [row.novel for row in ends(run(samples, N, learn_s=26_000))] == [False, False, True]


def test_more_transmissions_than_there_is_room_for_flag_a_window(monkeypatch):
    monkeypatch.setattr(wide, "MOST_WIDES", 1)
    samples, _ = senders()
    assert run(samples, N).flagged("saturated").any()
