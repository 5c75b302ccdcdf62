"""Raw files, their names, and .npy."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.files import binary
from sources.files.names import read_name
from tests.sources.files.reading import read, refusal, saved, seeded, two_tones
from tools.scenes import forms


@pytest.mark.parametrize(
    "name, format, rate_hz, center_hz",
    [
        ("g001_433.92M_250k.cu8", "cu8", 250e3, 433.92e6),
        ("G001_868.3MHz_1.024Msps.CS16", "cs16", 1.024e6, 868.3e6),
        ("g001_433.92M_250k.data", "cu8", 250e3, 433.92e6),
        ("RTL-SDR-20230101_120000-433_92MHz-1MSps-2MHz.complex16u", "cu8", 1e6, 433.92e6),
        ("USRP-2_45GHz-2_5MSps.complex32s", "cs16", 2.5e6, 2.45e9),
        ("g002_433_250ksps.cu8", "cu8", 250e3, None),
        ("gqrx_20200101_101010_145800000_1800000_fc.raw", "cf32", 1.8e6, 145.8e6),
        ("x-f4.339200e+08-s2.000000e+06-t2020.cfile", "cf32", 2e6, 433.92e6),
        ("horus_48k_iq_s16.raw", "cs16", 48e3, None),
        ("either_100M_2.4M.cf32", "cf32", None, None),
        ("real_or_iq_pairs.bin", None, None, None),
        ("audio_s16.raw", None, None, None),
        ("in_250k/mark2k.s16", "s16", None, None),
    ],
)
def test_names(name, format, rate_hz, center_hz):
    hints = read_name(name)
    assert (hints.format and hints.format.name, hints.rate_hz, hints.center_hz) == (
        format,
        rate_hz,
        center_hz,
    )


@seeded(100)
@given(st.integers(1, 6_000_000), st.integers(1, 20_000), st.text("abcxyz_", max_size=8), st.booleans())
def test_rtl_433_names_round_trip(center_khz, rate_khz, stem, upper):
    name = f"{stem}_{center_khz / 1000}M_{rate_khz}k.cu8"
    hints = read_name(name.upper() if upper else name)
    assert (hints.center_hz, hints.rate_hz) == (center_khz * 1000, rate_khz * 1000)


def test_a_real_signals_name_is_not_taken_for_a_tuning(tmp_path):
    info = read(saved(tmp_path / "motor_50Hz_10k.csv", "1.5\n-2.5\n0.5\n")).info
    assert info.center_hz is None and info.rate_hz is None


@pytest.mark.parametrize(
    "name, content, words",
    [
        ("absent.cf32", None, "does not exist"),
        ("empty.cf32", b"", "is empty"),
        ("tiny.cf32", b"\0\0\0", "no samples"),
        ("what.bin", bytes(range(256)), "add --format"),
        ("a.cf32.gz", b"\x1f\x8b\x08\0", "unpack"),
        ("a.xlsx", b"PK\3\4", "cut off or damaged"),
        ("a.ods", b"PK\3\4", "save it as .xlsx or CSV"),
        ("g001_433.92M_250k.cu8", b"\n<!DOCTYPE html>\n<html>" + b"<a>1</a>\n" * 900, "web page"),
        ("a.csv", b'<?xml version="1.0"?>\n<a>\n1\n2\n</a>', "is XML"),
        ("a.dat", b"SIMPLE  =                    T" + bytes(2850), "is FITS"),
        ("a.tmp", b"BLUEEEEIEEEI" + bytes(900), "is MIDAS BLUE"),
        ("a.mat", b"# Created by Octave 8\n# name: x\n# type: matrix\n 1\n 2\n", "Octave's text"),
        ("C1.trc", b"#9000001350WAVEDESC" + bytes(900), "LeCroy"),
        ("a.wfm", b"\x0f\x0f:WFM#003" + bytes(900), "Tektronix"),
        ("a.wfm", b"\xa5\xa5\x38\0DS2072" + bytes(900), "Rigol"),
        ("a.bin", b"\xa5\xa5\xa4\1DS1204B" + bytes(900), "Rigol"),
        ("a.seed", b"      D ANMO 00BHZIU\x07\xe8" + bytes(900), "miniSEED"),
        ("a.wfm", bytes(900), "instrument's own"),
        ("a.bin", b"AG10\x90\3\0\0\1\0\0\0" + bytes(900), "Keysight"),
        ("a.dxd", b"MULTI_STREAM_FILE_VER02105" + bytes(900), "Dewesoft"),
        ("a.mf4", b"MDF     4.10    " + bytes(900), "MDF"),
        ("IU.ANMO.2024.001", b"000001D ANMO 00BHZIU\x07\xe8" + bytes(900), "miniSEED"),
        ("a.ms3", b"MS\3\0\0\0\0\0\xe8\x07" + bytes(900), "miniSEED"),
        ("a.xdf", b"XDF:\1\x3a\1\0<?xml" + bytes(900), "XDF"),
        ("a.nc", b"CDF\1" + bytes(900), "classic netCDF"),
        ("a.sigmf-collection", b'{"collection": {}}', "SigMF collection"),
        ("a.sdriq", bytes(900), "damaged .sdriq header"),
        ("a.npy", pickle.dumps([1.0]), "damaged .npy header"),
        ("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff{", "damaged .npy header"),
        ("a.npy", b"\x93NUMPY\1\0\x28\x23" + b"(" * 9000, "damaged .npy header"),
        ("a.mp3", bytes(5000), "not a readable sound file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals(name, content, words, tmp_path):
    if content is not None:
        saved(tmp_path / name, content)
    message = refusal(tmp_path / name)
    assert words in message and name in message
    assert ("--format" in message) == (name == "what.bin")


def test_a_folder_is_pointed_to_batch(tmp_path):
    assert "ordertrack batch" in refusal(tmp_path)


def test_the_wrong_type_is_named(tmp_path):
    path = saved(tmp_path / "a.bin", forms.pack(two_tones() / 4, "u1"))
    assert "looks like cu8" in refusal(path)
    assert "--format cu8" in read(path, format="cf32").notes[0]
    assert read(path, format="cu8").notes == []


@pytest.mark.parametrize("name", ["a.sav", "a_s16.bin"])
def test_no_type_is_suggested_against_the_name(name, tmp_path):
    assert "looks like" not in refusal(saved(tmp_path / name, forms.pack(two_tones() / 4, "u1")))


@pytest.mark.parametrize("dtype, format", [("u1", "cu8"), ("i1", "cs8")])
@pytest.mark.parametrize("level", [0.05, 0.5, 0.9, 0.98])
def test_a_loud_carrier_is_not_taken_for_the_other_type(dtype, format, level, tmp_path):
    n = np.arange(9000)
    carrier = level * np.exp(1j * (0.4 * n + 3 * np.sin(0.02 * n)))
    assert read(saved(tmp_path / f"a.{format}", forms.pack(carrier, dtype))).notes == []


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<c8", ">c16", "<i8", "<f2"])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("transposed", [False, True])
def test_time_is_the_longer_axis_of_an_array(dtype, order, transposed, tmp_path, monkeypatch):
    monkeypatch.setattr(binary, "BLOCK_BYTES", 100)
    channels = np.arange(150).reshape(3, 50) * (1 + 2j if "c" in dtype else 1)
    np.save(tmp_path / "a.npy", np.array(channels.T if transposed else channels, dtype, order=order))
    np.testing.assert_array_equal(read(tmp_path / "a.npy").samples, channels)


@pytest.mark.parametrize(
    "array, words",
    [
        (np.array([{}, 1], object), "pickled"),
        (np.array(["a"]), "plain array"),
        (np.zeros((2, 3, 4)), "shape"),
        (np.zeros(0), "no samples"),
    ],
)
def test_arrays_that_are_no_signal(array, words, tmp_path):
    np.save(tmp_path / "a.npy", array)
    assert words in refusal(tmp_path / "a.npy")


def test_a_real_suffix_is_iq_only_under_satdumps_pattern(tmp_path):
    assert read(saved(tmp_path / "pass_48000SPS_100000000Hz.s16", bytes(400))).info.real


def test_a_name_with_two_rates_gives_none(tmp_path):
    assert read(saved(tmp_path / "from_2Msps_to_48ksps.cf32", bytes(400))).info.rate_hz is None
