import json
from functools import partial

import numpy as np
import pytest
import soundfile

from tools.scenes.catalogue import white
from tools.scenes.transmissions import psk, send, swept
from tracker.storage.cuts import Tuner

RATE = 250_000
PACKETS = (40_000, 52_000), (120_000, 150_000)


def air(real=False):
    """Two packets at 50 kHz, beside a carrier that is always on."""
    rng = np.random.default_rng(0)
    samples, carrier = white(rng, 200_000, real), swept(np.full(200_000, 0.37))
    for start, end in PACKETS:
        send(rng, samples, partial(psk, each=20), 0.2, 15, start, end)
    return 0.03 * (samples + (carrier.real if real else carrier))


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "capture_433.92M_250k.cu8"
    np.rint(127.5 + 127.5 * air().view(float)).astype(np.uint8).tofile(path)
    return path


def cuts_in(folder):
    metas = sorted(folder.glob("*.sigmf-meta"))
    return [(json.loads(each.read_text()), each.with_suffix(".sigmf-data").read_bytes()) for each in metas]


@pytest.mark.parametrize(("flags", "pad"), [([], 1250), (["--pad", "20ms"], 5000)])
def test_each_packet_is_saved_with_the_sources_bytes(ordertrack, capture, tmp_path, flags, pad):
    outcome = ordertrack("cut", capture, "--output", tmp_path / "cuts", *flags)
    assert outcome.out.startswith("wrote 2 cuts")
    for (meta, data), (start, end) in zip(cuts_in(tmp_path / "cuts"), PACKETS, strict=True):
        (stretch,) = meta["captures"]
        first = stretch["core:global_index"]
        assert (meta["global"]["core:datatype"], stretch["core:frequency"]) == ("cu8", 433.92e6)
        assert data == capture.read_bytes()[2 * first :][: len(data)]
        assert (first, first + len(data) // 2) == pytest.approx((start - pad, end + pad), abs=400)


@pytest.mark.parametrize(("subtype", "datatype"), [("PCM_16", "ri16_le"), ("PCM_24", "rf32_le")])
def test_a_cut_holds_its_own_channel(ordertrack, tmp_path, subtype, datatype):
    path = tmp_path / "pair.wav"
    soundfile.write(path, np.c_[np.zeros(200_000), air(real=True)], RATE, subtype)
    ordertrack("cut", path, "--output", tmp_path / "cuts", "--channel", 0, "--channel", 1, "--time", ":0.4")
    ((meta, data),) = cuts_in(tmp_path / "cuts")
    assert meta["global"]["core:datatype"] == datatype
    kind = "int16" if subtype == "PCM_16" else "float32"
    samples, first = np.frombuffer(data, kind), meta["captures"][0]["core:global_index"]
    assert samples.tolist() == soundfile.read(path, len(samples), first, dtype=kind)[0][:, 1].tolist()


def test_a_tuned_cut_holds_the_signal_at_0_hz(ordertrack, capture, tmp_path):
    ordertrack("cut", capture, "--output", tmp_path / "cuts", "--tune", "--pad", 0)
    meta, data = cuts_in(tmp_path / "cuts")[1]
    samples, rate_hz = np.frombuffer(data, "c8"), meta["global"]["core:sample_rate"]
    assert meta["captures"][0]["core:frequency"] == pytest.approx(433.97e6, abs=1e3)
    assert RATE / 12 < rate_hz < RATE / 5
    assert len(samples) / rate_hz == pytest.approx(0.12, rel=0.03)
    assert np.mean(abs(samples) ** 2) == pytest.approx(0.03**2 * 10**1.5, rel=0.1)
    assert np.angle(np.vdot(samples[:-1], samples[1:])) == pytest.approx(0, abs=0.15)


def test_tuning_does_not_depend_on_the_blocks():
    samples, tuner = swept(np.full(5000, 0.101)) + swept(np.full(5000, 0.2)), Tuner(0.1, 0.02)
    pieces = [tuner.push(samples[start : start + 77], start) for start in range(0, 5000, 77)]
    made = np.concatenate([*pieces, tuner.flush()])
    assert made == pytest.approx(np.concatenate([tuner.push(samples, 0), tuner.flush()]))
    expected = np.exp(2j * np.pi * (0.101 + 0.001 * np.arange(0, 5000, tuner.factor)))
    assert made[10:-10] == pytest.approx(expected[10:-10], abs=2e-3)


def test_earlier_cuts_are_never_overwritten(ordertrack, capture, tmp_path):
    ordertrack("cut", capture, "--output", tmp_path / "cuts")
    before = cuts_in(tmp_path / "cuts")
    outcome = ordertrack("cut", capture, "--output", tmp_path / "cuts", "--pad", 0)
    assert (outcome.status, cuts_in(tmp_path / "cuts")) == (2, before)
    assert "holds cuts already" in outcome.err


def test_what_cannot_be_cut_is_refused(ordertrack, tone_file, tmp_path):
    for source, cause in ("-", "record it to a file"), (tone_file, "give --rate"):
        outcome = ordertrack("cut", source, "--output", tmp_path / "cuts")
        assert (outcome.status, cause in outcome.err, (tmp_path / "cuts").exists()) == (2, True, False)
