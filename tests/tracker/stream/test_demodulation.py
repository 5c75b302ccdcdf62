from threading import Thread

import numpy as np
import pytest
import zmq
from pytest import approx
from scipy.signal import lfilter

from tests.core.runs import noise, run
from tracker import Results, Tracker, fit, track

RATE_HZ = 48_000
T = np.arange(40_000) / RATE_HZ
SETTINGS = {"window": 8192, "sample_rate_hz": RATE_HZ}


def modulated(kind, size, freq_hz=150.0, carrier_hz=9e3):
    angle, carrier = 2 * np.pi * freq_hz * T, 2 * np.pi * carrier_hz * T
    if kind == "am":
        return (1 + size * np.cos(angle)) * np.exp(1j * carrier) + noise(T.size, 1e-3)
    return np.exp(1j * (carrier + size / freq_hz * np.sin(angle))) + noise(T.size, 1e-3)


def strongest(result):
    return max(result.tones, key=lambda tone: tone.amplitude)


@pytest.mark.parametrize("part", [np.real, np.asarray])
@pytest.mark.parametrize(("kind", "size"), [("am", 0.3), ("fm", 500)])
def test_the_depth_or_deviation_is_read_beside_a_stronger_neighbour(kind, size, part):
    samples = part(modulated(kind, size) + 30 * np.exp(2j * np.pi * 13e3 * T))
    results = run(samples, **SETTINGS, demod=kind, band=(7e3, 11e3), center_hz=1e8)
    assert list(results.start_sample) == list(range(0, T.size - 8191, 4096))
    for result in results:
        tone = strongest(result)
        assert (tone.freq_hz, tone.amplitude) == (approx(150, abs=0.01), approx(size, rel=2e-3))
        assert np.exp(1j * tone.phase_rad) == approx(np.exp(2j * np.pi * 150 * result.time_s), abs=2e-3)
        assert (tone.rf_hz, result.sample_rate_hz) == (None, RATE_HZ)
    assert {each.rf_hz for each in [*results.track_records(), *results.signal_records()]} == {None}


@pytest.mark.parametrize(("part", "freq_hz"), [(np.real, 150), (np.asarray, 150), (np.asarray, 9000)])
def test_fm_takes_the_whole_analytic_signal(part, freq_hz):
    result = fit(part(modulated("fm", 800, freq_hz))[:4097], sample_rate_hz=RATE_HZ, demod="fm")
    assert (strongest(result).amplitude, result.offset) == (approx(800, rel=5e-3), approx(9e3, abs=1))


def test_impacts_show_under_a_far_stronger_mesh():
    t = np.arange(48_000) / 12_000
    ringing = lfilter([1], [1, 0.3, 0.85], np.diff(np.floor(107.2 * t), prepend=0))
    mesh = 5 * (1 + 0.3 * np.cos(2 * np.pi * 21.3 * t)) * np.cos(2 * np.pi * 724.2 * t)
    results = run(ringing + mesh + noise(t.size, 0.2, True), None, sample_rate_hz=12_000, demod="am")
    loudest = max(results.signal_records(), key=lambda each: each.power)
    assert loudest.fundamental_hz == approx(107.2, abs=0.05)
    assert results.offset == approx(1, abs=0.02)


@pytest.mark.parametrize("settings", [{"demod": "am"}, {"demod": "fm", "band": (7e3, 11e3)}])
def test_results_do_not_depend_on_chunking(settings):
    samples = (modulated("am", 0.3) * modulated("fm", 300, 40, 0)).real
    tracker = Tracker(**SETTINGS, **settings)
    pieces = Results.concatenate([tracker.push(piece) for piece in np.array_split(samples, 37)])
    whole = run(samples, **SETTINGS, **settings)
    assert len(whole.tones) and pieces.tones["freq_hz"].tolist() == whole.tones["freq_hz"].tolist()


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_lost_samples_flag_only_their_own_windows(value):
    samples = modulated("am", 0.3)
    samples[10_000:10_020] = value
    results = run(samples, **SETTINGS, demod="am", band=(7e3, 11e3))
    assert np.flatnonzero(results.flagged("missing_samples")).tolist() == [1, 2]
    assert strongest(results[3]).amplitude == approx(0.3, rel=2e-3)


@pytest.mark.parametrize("kind", ["am", "fm"])
@pytest.mark.parametrize(
    "samples", [np.zeros(256), np.ones(300), np.full(256, np.nan), np.zeros(256, complex)]
)
def test_silence_has_no_tones(kind, samples):
    assert fit(samples, demod=kind).tones == []


def test_bad_settings_are_named():
    with pytest.raises(ValueError, match="demod must be am or fm"):
        Tracker(demod="ssb")
    with pytest.raises(ValueError, match="window of 256 samples or more"):
        Tracker(demod="am", window=64)


def test_a_baseline_serves_only_the_same_demodulation(tmp_path):
    same = {**SETTINGS, "demod": "am", "band": (7e3, 11e3), "baseline": tmp_path / "usual.json"}
    run(modulated("am", 0.3), **same, learn_s="all")
    results = run(modulated("am", 0.3) * modulated("am", 0.1, 37, 0), **same)
    novel = {round(each.freq_hz): each.novel for each in results.signal_records()}
    assert (novel[150], novel[37]) == (False, True)
    for other in ({"demod": None}, {"demod": "fm"}, {"band": (8e3, 11e3)}):
        with pytest.raises(ValueError, match="was learned with --demod am --band=7000:11000"):
            Tracker(**same | other)


@pytest.mark.parametrize(("kind", "size"), [("am", 0.3), ("fm", 500.0)])
def test_a_live_source_is_demodulated(kind, size):
    with zmq.Context() as context, context.socket(zmq.PUSH) as sender:
        sender.linger, sender.sndtimeo = 0, 20_000
        endpoint = f"tcp://127.0.0.1:{sender.bind_to_random_port('tcp://127.0.0.1')}"
        with track(endpoint, socket="pull", demod=kind, band=(6e3, 12e3), windows=8, **SETTINGS) as live:
            sending = Thread(target=sender.send, args=[modulated(kind, size).astype(np.complex64)])
            sending.start()
            found = [(tone.freq_hz, tone.amplitude) for tone in map(strongest, live)]
            sending.join()
    assert found == [approx((150, size), rel=0.01)] * 8
