"""`--window auto` on generated files and streams, and the advice that a stream gets without it."""

import time
from threading import Event

import numpy as np
import pytest
import scipy.signal
import soundfile

from sources.block import Block, SourceError, SourceOptions
from sources.opening import open_source
from tests.tracker.pipeline.test_runner import Recorder, Scripted, adds_up, pieces, run
from tracker import read_results, track
from tracker.batch import tasks
from tracker.batch.job import Recipe
from tracker.pipeline import opening, sampling
from tracker.pipeline.auto_window import choose_for

RATE, SIZE = 48_000, 1 << 17
N = np.arange(SIZE)
T = N / RATE


def noise(size=SIZE, seed=0):
    return np.random.default_rng(seed).normal(size=size)


def cosine(freq_hz):
    return np.cos(2 * np.pi * np.cumsum(np.broadcast_to(freq_hz, SIZE)) / RATE)


def hum():
    return sum(cosine(50.0 * k) / k for k in range(1, 21)) / 5 + 1e-4 * noise()


def hump(width_hz):
    sections = scipy.signal.butter(3, [6000, 6000 + width_hz], "band", fs=RATE, output="sos")
    return scipy.signal.sosfilt(sections, noise()) + 0.01 * noise(seed=1)


def chirps():
    return cosine(5000 + 3000 * (N % 2400) / 2400) * (N % 7200 < 2400) + 0.01 * noise()


def wandering():
    freq_hz = 800 + 60 * np.interp(N, N[::300], noise(len(N[::300])))
    return sum(cosine(k * freq_hz) for k in (1, 2, 3))


def chosen(tmp_path, samples, **asked):
    np.save(tmp_path / "scene.npy", samples)
    with open_source(tmp_path / "scene.npy", SourceOptions(rate_hz=RATE)) as source:
        return choose_for(source, asked)[1].window


KEPT = {
    "tones": lambda: cosine(1000.0) + cosine(3300.0) / 10 + noise() / 10,
    "white noise": noise,
    "a little noise": lambda: noise(3000),
    "brown noise": lambda: np.cumsum(noise()),
    "complex rumble": lambda: scipy.signal.lfilter([1], [1, -0.99], noise(2 * SIZE).view(complex)),
    "a narrow hump": lambda: hump(150),
    "a wide hump": lambda: hump(900),
    "BPSK": lambda: cosine(9000.0) * np.sign(noise())[N // 40] + noise(seed=1) / 10,
    "FSK": lambda: cosine(6000 + 700 * (1e3 * noise() % 4 // 1)[N // 200]) + noise(seed=1) / 10,
    "stations that hop": lambda: sum(
        cosine(1500 * k + 30 * (1e3 * noise(seed=k) % 4 // 1)[N // 900]) for k in range(1, 9)
    ),
    "OOK": lambda: cosine(6000.0) * (noise() > 0.8)[N // 150] + noise(seed=1) / 10,
    "vibrato": lambda: sum(cosine(330 * k * (1 + 0.04 * cosine(5.5))) / k for k in range(1, 15)),
    "clicks": lambda: noise() + 300 * (noise(seed=1) > 3.7),
    "silence": lambda: np.zeros(SIZE),
    "no numbers": lambda: np.full(SIZE, np.nan),
}


@pytest.mark.parametrize("scene", KEPT)
def test_1024_stays_unless_another_length_is_clearly_better(tmp_path, scene):
    assert chosen(tmp_path, KEPT[scene]()) == 1024


CHANGED = {
    "hum": (hum, 8192, 8192),
    "hum, tiny and off zero": (lambda: 1e-30 * (hum() + 100), 8192, 8192),
    "hum with lost samples": (lambda: np.where(noise(seed=2) > 3.5, np.nan, hum()), 4096, 8192),
    "hum in the second of two channels": (lambda: np.c_[1e3 * noise(), hum()], 8192, 8192),
    "a close pair": (lambda: cosine(5000.0) + cosine(5094.0) + noise() / 10, 2048, 4096),
    "a faint tone": (lambda: 0.12 * cosine(5000.0) + noise(), 4096, 32768),
    "three cycles": (lambda: np.sign(cosine(14.4))[:10_000], 10_000, 10_000),
    "under one cycle": (lambda: cosine(7.3)[:4800] + noise(4800) / 100, 4800, 4800),
    "a pulse that wanders": (wandering, 256, 512),
    "chirps": (chirps, 128, 256),
    "chirps over rumble": (lambda: chirps() + scipy.signal.lfilter([0.2], [1, -0.98], noise()), 128, 256),
}


@pytest.mark.parametrize("scene", CHANGED)
def test_a_clearly_better_length_is_taken(tmp_path, scene):
    make, least, most = CHANGED[scene]
    assert least <= chosen(tmp_path, make()) <= most


def test_records_of_one_rig_get_one_window_however_loud_its_noise(tmp_path):
    shaft = sum(cosine(29.5 * k) for k in range(1, 30)) / 30
    windows = {chosen(tmp_path, shaft + gain * hump(900) + noise(seed=3) / 20) for gain in (0, 0.3, 1, 3)}
    assert 8192 <= min(windows) <= max(windows) <= 2 * min(windows)


def test_a_band_lengthens_the_window_only_while_its_tones_hold_still(tmp_path):
    band = {"band": (600.0, 1600.0)}
    assert chosen(tmp_path, cosine(697.0) + 3 * noise(), **band) == 32768
    assert chosen(tmp_path, cosine(697.0) + 10 * chirps(), **band) == 32768
    presses = cosine(697.0) * (T % 0.7 < 0.2) + noise() / 100
    assert chosen(tmp_path, presses, **band) <= 4096


def test_the_other_settings_bound_the_choice(tmp_path):
    assert chosen(tmp_path, chirps(), hop=512) >= 512
    assert chosen(tmp_path, chirps(), max_order=150) >= 512


def test_the_whole_of_a_long_file_is_sampled(tmp_path):
    late = np.concatenate([np.zeros(5 << 20), *[hum()] * 8]).astype("f4")
    assert chosen(tmp_path, late) == 8192


@pytest.mark.parametrize("ahead", [1 << 22, 1 << 16])
def test_a_table_is_read_once_and_whole(tmp_path, monkeypatch, ahead):
    monkeypatch.setattr(sampling, "_READ_AHEAD", ahead)
    np.savetxt(path := tmp_path / "hum.csv", np.c_[T, hum()], "%.9f", ",", header="time (s),x", comments="")
    auto, given = track(path).collect(), track(path, window=8192).collect()
    assert len(auto) == 31
    assert auto.tones.tobytes() == given.tones.tobytes()


def test_a_fault_in_the_sample_comes_after_the_results_before_it():
    def fail():
        raise SourceError("damaged")

    source = Scripted([Block(np.exp(1j * N[np.newaxis, :4096]), 0), fail], estimated_length=10_000)
    with pytest.raises(SourceError, match="damaged"):
        run(source, {}, recorder=(recorder := Recorder()))
    assert len(recorder.results) == 7


def test_run_says_and_records_its_choice_and_batch_agrees(ordertrack, tmp_path):
    soundfile.write(path := tmp_path / "hum.wav", hum(), RATE)
    outcome = ordertrack("run", path, "--output", tmp_path / "out.csv")
    header = read_results(tmp_path / "out.csv").header
    assert header.settings["window"] == 8192
    assert f"--window auto chose 8192: {header.window_reason}" in outcome.err
    assert header.window_reason.startswith("lines hold")

    segments, choice = tasks.plan_segments(str(path), Recipe(), "1s")
    digests = [tasks.fit_segment(str(path), Recipe(), "run", each, choice)[1] for each in segments]
    assert len(digests) > 1
    assert all(digest.header.settings == header.settings for digest in digests)
    assert track(path, window=1024).header.window_reason is None


@pytest.mark.parametrize("repeats", [1, 12])
def test_a_stream_keeps_its_window_and_is_told_once_of_a_better_one(repeats):
    samples = np.tile(hum()[:96_000], repeats)[np.newaxis] + 0j
    recorder = run(Scripted(pieces(8192, samples)), {"hop": 1 << 16})
    assert recorder.header.settings["window"] == 1024
    (advice,) = (line for line in recorder.lines if "would be better" in line)
    assert advice.startswith("--window 8192")


def test_a_stream_that_its_window_suits_gets_no_advice():
    recorder = run(Scripted(pieces(8192, np.exp(1j * N)[np.newaxis] + noise(2 * SIZE).view(complex))), {})
    assert not [line for line in recorder.lines if "would be better" in line]


def humming(repeats=1):
    return np.tile(scipy.signal.hilbert(hum()[:96_000]), repeats)[np.newaxis]


@pytest.mark.parametrize(("size", "live"), [(999, False), (50_000, False), (8192, True)])
def test_a_stream_chooses_from_its_first_samples_and_loses_none(size, live):
    samples = np.c_[humming(2)[:, :SIZE], np.exp(1j * N)[np.newaxis]]
    heard = run(Scripted(pieces(size, samples), live), {"window": "auto"}, max_lag_s=60)
    given = run(Scripted(pieces(size, samples)), {"window": heard.statuses[-1].settings["window"]})
    assert heard.statuses[-1].settings["window"] in (4096, 8192)
    assert heard.results.tones.tobytes() == given.results.tones.tobytes()
    assert heard.end.counters.samples_skipped == 0 and adds_up(heard.end.counters)


def test_the_wait_for_the_choice_is_no_overload():
    first, *rest = pieces(SIZE // 4, humming(2)[:, :SIZE])
    heard = run(Scripted([first, lambda: time.sleep(0.2), *rest], True), {"window": "auto"}, max_lag_s=0.01)
    assert heard.results.start_sample[0] == 0 and heard.end.counters.samples_skipped == 0


def test_a_slow_stream_chooses_from_its_first_30_s():
    samples = np.c_[np.exp(1j * N[:6000])[np.newaxis], humming()]
    heard = run(Scripted(pieces(1000, samples, rate_hz=200.0)), {"window": "auto"})
    assert heard.statuses[-1].settings["window"] == 1024


def test_a_stream_that_falls_silent_is_not_waited_for(monkeypatch):
    monkeypatch.setattr(opening, "_SECONDS", 0.1)
    recorder, written, in_time = Recorder(), Event(), []
    recorder.write = lambda results: written.set()
    script = [Block(np.exp(1j * N[np.newaxis, :4096]), 0), lambda: in_time.append(written.wait(20))]
    run(Scripted(script, True), {"window": "auto"}, recorder=recorder)
    assert in_time == [True]


def test_a_stop_while_choosing_keeps_what_has_come():
    stop = Event()
    script = [Block(np.exp(1j * N[np.newaxis, :4096]), 0), stop.set]
    heard = run(Scripted(script, True), {"window": "auto"}, stop=stop)
    assert (len(heard.results), heard.end.reason) == (7, "stopped")


def test_a_stream_that_ends_early_chooses_as_its_file_does(tmp_path):
    samples = np.exp(2j * np.pi * 0.7 * N[:4800] / 4800) + noise(4800) / 100
    heard = run(Scripted(pieces(1000, samples[np.newaxis])), {"window": "auto"})
    assert heard.statuses[-1].settings["window"] == chosen(tmp_path, samples) == 4800


@pytest.mark.parametrize("demod", ["am", "fm"])
def test_a_demodulated_stream_chooses_for_what_modulates(demod):
    """The default of 32768 would smear a sweep that the carrier alone does not show."""
    wave = cosine(300 + 200 * T) / 2
    samples = (1 + wave) * np.exp(1j * N) if demod == "am" else np.exp(1j * np.cumsum(1 + wave / 50))
    blocks = pieces(8192, samples[np.newaxis], rate_hz=RATE)
    heard = run(Scripted(blocks, True), {"window": "auto", "demod": demod}, max_lag_s=60)
    assert 1024 <= heard.statuses[-1].settings["window"] <= 8192
    for result in heard.results:
        strongest = max(result.tones, key=lambda tone: tone.amplitude)
        assert strongest.freq_hz == pytest.approx(300 + 200 * result.time_s, abs=1)
