import copy
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.runs import run
from tools.accuracy.signals import logged, matches
from tools.scenes import transmissions
from tools.scenes.catalogue import seeded, white
from tools.scenes.transmissions import LENGTH, LINES, NOISES, TRANSMISSIONS, N, fsk, psk, send, swept, symbols
from tracker import Results, Tracker, fit
from tracker.stream.copying import array_bytes

PSK = partial(psk, each=20)


def air(*spans, real=False, level_db=10, length=LENGTH // 2):
    """Noise with a packet at 0.2 for each span of window lengths."""
    rng = np.random.default_rng(1)
    samples = white(rng, length, real)
    return samples, [send(rng, samples, PSK, 0.2, level_db, int(start * N), end * N) for start, end in spans]


@pytest.mark.parametrize("name", TRANSMISSIONS)
def test_each_transmission_is_one_wide_signal(name):
    samples, sent, _ = TRANSMISSIONS[name](seeded(name, 100))
    wides = [row for row in logged([samples]) if row.kind == "wide"]
    assert len(wides) == len(sent)
    assert sum(any(matches(row, each) for row in wides) for each in sent) >= 0.75 * len(sent)


@pytest.mark.parametrize("name", [*NOISES, *LINES])
def test_noise_and_lines_are_no_wide_signal(name):
    rng = seeded(name, 100)
    samples = NOISES[name](rng) if name in NOISES else (LINES[name](rng) + white(rng, LENGTH))[: LENGTH // 3]
    assert [row for row in logged([samples]) if row.kind == "wide"] == []


@pytest.mark.parametrize(
    "keywords",
    [{"hop": N // 8}, {"hop": N}, {"window": 1009}, {"band": (0.1, 0.3)}, {"band": (0.01, 0.49)}],
    ids=str,
)
@pytest.mark.parametrize("real", [False, True])
def test_the_figures_hold_whatever_the_settings(real, keywords):
    samples, (sent,) = air((60, 80), real=real)
    (row,) = (row for row in run(samples, **{"window": N} | keywords).signal_records() if row.event == "end")
    assert matches(row, sent)
    assert row.snr_db == pytest.approx(10 - 10 * np.log10((sent.high - sent.low) * (1 + real)), abs=1.5)


@pytest.mark.parametrize("real", [False, True])
def test_a_lone_track_is_a_tone_signal(real):
    on = np.arange(100 * N) >= 40 * N
    wave = 3 * on * swept(np.full(len(on), 0.1))
    results = run((wave.real if real else wave) + white(np.random.default_rng(0), len(on), real), N)
    (start, end), track = results.signal_records(), results.track_records()[-1]
    assert (start.event, end.kind, end.tracks, end.signal, end.novel) == (
        "start",
        "tone",
        1,
        track.signal,
        None,
    )
    assert (end.start_s, end.end_s) == (track.start_s, track.time_s)
    assert end.power == pytest.approx(4.5 if real else 9, rel=0.03)
    assert [tone.signal for tone in results[-1].tones] == [end.signal]
    assert results[-1].signals == fit(wave[-N:]).signals == []


def test_the_tones_of_keying_belong_to_its_signal_and_are_not_announced():
    rng = np.random.default_rng(0)
    samples = white(rng, LENGTH // 2)
    send(rng, samples, partial(fsk, each=200, shift_bins=30), 0.2, 20, 30 * N, 90 * N)
    results = run(samples, N)
    during = results[(results.time_s > 49 * N) & (results.time_s < 88 * N)]
    assert results.track_records() == []
    assert during.signal_count.tolist() == [1] * len(during)
    assert during.signals["power"] == pytest.approx(100, rel=0.1)
    assert np.mean(during.tones["signal"] == during.signals["signal"][0]) > 0.95


def test_a_carrier_that_lasts_is_a_track_of_its_wide_signal():
    samples, _ = air((30, 90))
    samples[30 * N : 90 * N] += 2 * swept(np.full(60 * N, 0.2))
    results = run(samples, N)
    (_, signal), (_, track) = results.signal_records(), results.track_records()
    assert (signal.kind, signal.tracks, track.signal) == ("wide", 1, signal.signal)


@pytest.mark.parametrize(("hold_s", "ends"), [(None, [42, 52, 80]), (N, [30, 42, 52, 80]), (30 * N, [80])])
def test_a_pause_ends_a_signal(hold_s, ends):
    samples, _ = air((20, 30), (32.5, 42), (49, 52), (76, 80))
    assert [round(row.end_s / N) for row in logged([samples], hold_s=hold_s)] == ends


def test_a_signal_that_is_on_from_the_start_ends_within_a_narrow_passband():
    rng = np.random.default_rng(0)
    samples = transmissions.passband(rng, 0.008, 0.075)
    sent = [send(rng, samples, partial(psk, each=40), 0.04, 8, a * N, b * N) for a, b in ((0, 50), (90, 120))]
    log = [row for row in logged([samples]) if row.kind == "wide"]
    assert [matches(*pair) for pair in zip(log, sent, strict=True)] == [True, True]


def test_a_burst_at_the_very_start_does_not_hide_the_next():
    rng = np.random.default_rng(0)
    samples = white(rng, LENGTH // 2)
    send(rng, samples, PSK, 0.2, 40, 0, 8 * N)
    later = send(rng, samples, PSK, 0.2, 5, 30 * N, 40 * N)
    assert any(matches(row, later) for row in logged([samples]))


def test_min_duration_leaves_out_short_signals():
    samples, _ = air((20, 25), (40, 70))
    assert [round(row.start_s / N) for row in logged([samples], min_duration_s=10 * N)] == [40]


def test_a_retune_ends_the_signals_and_ids_go_on():
    samples, _ = air((20, 140), length=140 * N)
    tracker = Tracker(window=N, sample_rate_hz=1e5, center_hz=1e8, utc_ns=0, band=(1e4, 3e4))
    tracker.push(samples)
    (live,) = tracker.live_signals()
    assert live.rf_hz == pytest.approx(100.02e6, abs=2e2)
    assert np.datetime64(live.utc[:-1], "ns").astype(float) == pytest.approx(live.end_s * 1e9, abs=2)
    tracker.retune(center_hz=2e8)
    events = [(each.event, each.signal, each.center_hz) for each in tracker.push(samples).signal_records()]
    assert events == [("end", 0, 1e8), ("start", 1, 2e8)]


@settings(derandomize=True, deadline=None, max_examples=8)
@given(st.lists(st.integers(0, 60 * N), max_size=12), st.sampled_from([N // 2, N // 5]))
def test_results_do_not_depend_on_chunking(cuts, hop):
    samples, _ = air((10, 15), (35, 50), length=60 * N)
    samples += swept(np.full(len(samples), -0.1)) * np.where(np.arange(len(samples)) < 40 * N, 1, 5)
    tracker = Tracker(window=N, hop=hop, learn_s=9 * N, run_id="a")
    whole = copy.deepcopy(tracker)
    pieces = Results.concatenate([*map(tracker.push, np.split(samples, sorted(cuts))), tracker.finish()])
    expected = Results.concatenate([whole.push(samples), whole.finish()])
    assert (pieces.records(), pieces.signal_records()) == (expected.records(), expected.signal_records())
    assert sum(each.novel for each in expected.signal_records()) == 6


def test_the_tables_of_a_tracker_are_used_again():
    rng, tracker = np.random.default_rng(0), Tracker(window=128)
    on = np.arange(3 << 14) % 6144 > 4096
    block = 10 * on * (transmissions.psk(rng, len(on), 8)) + white(rng, len(on))
    tracker.push(np.tile(block, 34))  # the floor's memory is full
    size, ended = array_bytes(tracker._fitter._engine), 0
    for _ in range(40):
        ended += tracker.push(block).signal_events["ended"].sum()
    assert ended >= 8 * 40 - 2
    assert array_bytes(tracker._fitter._engine) == pytest.approx(size, rel=0.01)
    assert tracker._fitter._engine._ledger.count < 20


@pytest.mark.parametrize("seed", range(3))
def test_close_stations_that_tracks_follow_stay_tone_signals(seed):
    rng = np.random.default_rng(seed)
    samples = white(rng, LENGTH // 2)
    for first_bin in 100, 105, 110:
        steps = np.convolve(symbols(rng, len(samples), 1920, range(6)), np.hanning(481) / 240, "same")
        samples += 3 * swept((first_bin + 0.53 * steps) / N)
    assert {row.kind for row in logged([samples])} == {"tone"}


def test_packets_between_silences_do_not_settle_as_the_floor():
    rng = np.random.default_rng(0)
    samples = white(rng, LENGTH)
    for start in range(0, 140, 20):
        send(rng, samples, PSK, 0.2, 30, start * N, (start + 10) * N)
        samples[(start + 10) * N : (start + 20) * N] = 0
    later = send(rng, samples, PSK, 0.2, 10, 150 * N, 160 * N)
    assert any(matches(row, later) for row in logged([samples]))
