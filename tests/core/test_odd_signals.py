"""Signals that are no sum of a few tones have no right order, but their results must still make sense."""

import msgspec
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.core.runs import noise, run
from tracker import Results, Tracker

SIGNALS = {
    "impulses": lambda t, n: t % (n + 3) == 5,
    "pulse train": lambda t, n: t % (n // 3) == 0,
    "steps": lambda t, n: t // (1.3 * n) % 2,
    "ramp": lambda t, n: t / n,
    "square": lambda t, n: np.sign(np.sin(0.37 * t)),
    "sweep": lambda t, n: np.exp(0.3j * t * t / n),
    "fm": lambda t, n: np.exp(1j * t + 5j * np.sin(8 * t / n)),
    "psk": lambda t, n: np.exp(1j * t + 1j * np.pi * (t // 5 % 7 > 2)),
    "random walk": lambda t, n: np.cumsum(noise(len(t))),
    "one bit": lambda t, n: np.round(noise(len(t), 0.4)),
}
SETTINGS = [
    {},
    {"max_order": 1, "ignore_dc": True},
    {"false_alarm": 0.9},
    {"criterion": "mdl", "max_order": 2},
]


def drawn(signal, n, real):
    samples = SIGNALS[signal](np.arange(5 * n), n) + 0j
    return samples.real.copy() if real else samples


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("n", [8, 13, 97])
@pytest.mark.parametrize("real", [False, True])
def test_results_are_finite_and_consistent(signal, n, real):
    for asked in SETTINGS:
        results = run(drawn(signal, n, real), n, **asked)
        tones, events = results.tones, results.events
        decays = {"decay_std_per_s", "start_amplitude", "start_amplitude_std"}
        assert all(np.isfinite(tones[name][tones["decay_per_s"] != 0]).all() for name in decays)
        for name in set(tones.dtype.names) - {"on_fraction", "shaft_order", *decays}:
            assert np.isfinite(tones[name]).all(), (name, asked)
        assert np.isfinite(results.noise_power).all() and (np.isfinite(results.offset) == real).all()
        assert ((tones["freq_hz"] >= (0 if real else -0.5)) & (tones["freq_hz"] <= 0.5)).all()
        assert (results.order == results.tone_count).all()
        assert len(set(zip(results.tone_window, tones["track"], strict=True))) == len(tones)
        assert sorted(events["track"][events["ended"] == 0]) == sorted(events["track"][events["ended"] == 1])


@pytest.mark.parametrize("signal", SIGNALS)
@pytest.mark.parametrize("real", [False, True])
def test_results_do_not_depend_on_chunking(signal, real):
    samples, tracker = drawn(signal, 61, real), Tracker(window=61, hop=7)
    pieces = Results.concatenate(tracker.push(piece) for piece in np.array_split(samples, 23))
    whole = run(samples, 61, hop=7)
    for name in ("track", "freq_hz", "amplitude"):
        assert pieces.tones[name].tolist() == whole.tones[name].tolist()


def stretch(kind, length, rng):
    """One of the things that a real recording passes through."""
    t, freq = np.arange(length), rng.uniform(0.02, 0.4)
    if kind == "silence":
        return np.zeros(length, complex)
    if kind == "constant":
        return np.full(length, 0.3 + 0.1j)
    if kind == "noise":
        return noise(length, seed=rng.integers(99))
    if kind == "tone":
        return np.exp(2j * np.pi * freq * t)
    if kind == "noiseless FM":
        swing = np.convolve(rng.normal(size=length), np.hanning(31), "same")
        return np.exp(2j * np.pi * np.cumsum(freq + 0.004 * swing))
    return SIGNALS[kind](t, 256) + 0j


STRETCHES = st.tuples(
    st.sampled_from(["silence", "constant", "noise", "tone", "noiseless FM", *SIGNALS]),
    st.integers(40, 9000),
    st.sampled_from([1e-20, 1e-6, 1.0, 1e9]),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(STRETCHES, min_size=1, max_size=4), st.booleans(), st.integers(0, 99))
@example([("constant", 6000, 1.0), ("noiseless FM", 9000, 1.0)], False, 0)
def test_every_figure_is_finite_and_possible(stretches, real, seed):
    rng = np.random.default_rng(seed)
    samples = np.concatenate([gain * stretch(kind, length, rng) for kind, length, gain in stretches])
    results = run(samples.real.copy() if real else samples, 256)
    for record in (*results.records(), *results.event_records()):
        # A figure that is not finite is written as null, which only an optional key may be.
        assert msgspec.json.decode(msgspec.json.encode(record), type=type(record)) == record
    for rows in (results.tones, results.events, results.signals, results.signal_events):
        assert (abs(rows["snr_db"]) <= 300).all()
    for rows in (results.signals, results.signal_events):
        assert ((rows["power"] >= 0) & (rows["low_hz"] <= rows["high_hz"])).all()
    assert (results.signal_events["start_s"] <= results.signal_events["end_s"]).all()
