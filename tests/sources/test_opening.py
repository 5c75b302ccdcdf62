import numpy as np
import pytest

from tests.sources.files.reading import read, refusal, saved, two_tones
from tools.scenes import forms
from tracker import track

X = two_tones(64)
GYRO = '"Time (s)","Gyro x (rad/s)","Gyro y (rad/s)","Max (rad/s)"\n0,1,2,3\n0.5,4,5,6\n1,-7,-8,-9\n'


def test_flags_win_over_a_header_which_wins_over_the_name(tmp_path):
    path = saved(tmp_path / "take_7MHz_96ksps.wav", forms.wav(X, "<i2", forms.BINARY_AUXI))
    stated = read(path).info
    assert (stated.rate_hz, stated.center_hz) == (forms.RATE_HZ, forms.CENTER_HZ)
    given = read(path, rate_hz=5e3, center_hz=0.0)
    assert (given.blocks[0].rate_hz, given.blocks[0].center_hz) == (5e3, 0.0)
    assert given.info.origins["rate_hz"] == given.info.origins["center_hz"] == "flag"
    assert len(given.notes) == 2 and "48000" in given.notes[0]


def test_swap_iq_mends_a_mirrored_recording(tmp_path):
    path = saved(tmp_path / "a.cf64", forms.pack(X.imag + 1j * X.real, "<f8"))
    got = read(path, swap_iq=True)
    np.testing.assert_array_equal(got.samples[0], X)
    assert got.info.options == {"swap_iq": True}


def test_interleaved_channels_are_picked_in_the_order_given(tmp_path):
    path = saved(tmp_path / "a.f32", np.arange(6, dtype="<f4").tobytes())
    got = read(path, channels=3, channel=("2", "0"))
    assert got.info.channels == ("2", "0") and got.samples.tolist() == [[2, 5], [0, 3]]
    assert read(path, iq=True).samples.tolist() == [[1j, 2 + 3j, 4 + 5j]]


@pytest.mark.parametrize("name", ["Gyro y (rad/s)", "gyro Y", "y", "1"])
def test_a_channel_by_name_word_or_number(name, tmp_path):
    assert read(saved(tmp_path / "a.csv", GYRO), channel=(name,)).samples.tolist() == [[2, 5, -8]]


def test_two_picked_channels_make_one_complex_channel(tmp_path):
    got = read(saved(tmp_path / "a.csv", GYRO), channel=("x", "y"), iq=True)
    assert not got.info.real and got.samples.tolist() == [[1 + 2j, 4 + 5j, -7 - 8j]]


@pytest.mark.parametrize(
    "options, words",
    [
        ({"channel": ("z",)}, "is not there: choose from 0 'Gyro x (rad/s)'"),
        ({"channel": ("gyro",)}, "fits several"),
        ({"channel": ("x", "0")}, "twice"),
        ({"iq": True}, "pick I and then Q"),
        ({"swap_iq": True}, "is real"),
        ({"rate_hz": 0.0}, "above 0"),
        ({"center_hz": float("nan")}, "centre"),
        ({"channels": 10**6}, "--channels"),
        ({"format": "cf31"}, "unknown sample format"),
    ],
)
def test_impossible_choices(options, words, tmp_path):
    assert words in refusal(saved(tmp_path / "a.csv", GYRO), **options)


def test_windows_avoid_gaps_and_retunes_and_flag_clipping(tmp_path):
    captures = [
        {"sample_start": 0, "frequency": 1e6},
        {"sample_start": 300, "frequency": 2e6},
        {"sample_start": 600, "frequency": 2e6, "global_index": 1000},
        {"sample_start": 900},
    ]
    x = two_tones(1200)
    x[700] = 32767 / 32768
    saved(tmp_path / "a.sigmf-data", forms.pack(x, "<i2"))
    path = saved(tmp_path / "a.sigmf-meta", forms.sigmf_meta("ci16_le", captures))
    windows = list(track(path, window=256, hop=256))
    assert [(window.start_sample, window.center_hz, set(window.flags)) for window in windows] == [
        (0, 1e6, set()),
        (300, 2e6, {"retuned"}),
        (1000, 2e6, {"gap", "clipped"}),
        (1300, None, {"retuned"}),
    ]
    assert read(path, center_hz=5e6).runs == [(0, 300), (300, 300), (1000, 300), (1300, 300)]
