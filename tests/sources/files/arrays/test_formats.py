"""What each instrument's format has beyond the plain signal of `test_forms`."""

import subprocess
import sys
from datetime import timedelta

import h5py
import nptdms
import numpy as np
import pandas as pd
import pytest

from sources.files import is_recording
from sources.files.arrays import comtrade, edf, lvm, npz, uff
from sources.files.table import xlsx
from tests.sources.files.reading import read, refusal, saved
from tools.scenes import instruments as write
from tools.scenes.forms import START_S

N = np.arange(1200)
A, B = np.round([0.9 * np.sin(0.3 * N), 0.5 * np.cos(0.2 * N)], 4)
START_NS = START_S * 10**9
WRITERS = {
    "a.h5": write.hdf5,
    "a.npz": write.npz,
    "a.parquet": write.parquet,
    "a.tdms": write.tdms,
    "a.edf": write.edf,
    "a.cfg": write.comtrade,
    "a.lvm": write.lvm,
    "a.uff": write.uff,
    "a.xlsx": write.xlsx,
}


def written(folder, name):
    WRITERS[name](folder / name, {"drive end": A, "fan": B}, 1000)
    return folder / name


@pytest.mark.parametrize("name", WRITERS)
def test_channels_are_picked_in_one_way(name, tmp_path):
    path = written(tmp_path, name)
    for channel, expected in (((), [A, B]), (("FAN", "drive"), [B, A]), (("1",), [B])):
        np.testing.assert_allclose(read(path, channel=channel).samples, expected, atol=5e-5)
    assert "choose from 0 'drive end" in refusal(path, channel=("pump",))


@pytest.mark.parametrize("name", ["a.h5", "a.parquet", "a.tdms", "a.edf", "a.lvm", "a.uff"])
def test_a_format_is_known_by_its_first_bytes(name, tmp_path):
    assert read(written(tmp_path, name).rename(tmp_path / "capture.dat")).info.rate_hz == 1000


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("share", [0.01, 0.3, 0.8])
@pytest.mark.filterwarnings("error")
def test_a_cut_off_file_gives_true_samples_and_a_warning_or_is_refused(name, share, tmp_path, capfd):
    path = written(tmp_path, name)
    stored = path.with_suffix(".dat") if name == "a.cfg" else path
    stored.write_bytes(stored.read_bytes()[: int(share * stored.stat().st_size)])
    try:
        got = read(path)
    except ValueError:
        assert name in refusal(path)
    else:
        assert any("cut off" in note for note in got.notes)
        np.testing.assert_allclose(got.samples[0], A[: got.samples.shape[1]], atol=5e-5)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    "name, module", {"a.npz": npz, "a.cfg": comtrade, "a.lvm": lvm, "a.uff": uff, "a.xlsx": xlsx}.items()
)
def test_a_file_too_large_to_load_is_refused(name, module, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 5000)
    assert "is loaded whole" in refusal(written(tmp_path, name))


def test_a_missing_library_is_named_with_its_extra(tmp_path, monkeypatch):
    path = written(tmp_path, "a.edf")
    monkeypatch.setitem(sys.modules, "edfio", None)
    assert 'pip install ".[instruments]"' in refusal(path)


def test_hdf5_takes_the_rate_that_stands_nearest(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["slow/x"], file["fast/y"], file["fast/z"] = A, B, np.int16(A * 1000)[:600]
        file.attrs["fs"], file["fast"].attrs["Sample Rate"] = 10, "2000"
        file["fast/z"].attrs.update(dt=0.25, scale_factor=0.001, add_offset=5)
        file["outside"] = h5py.ExternalLink("other.h5", "/")
    assert [read(path, channel=(name,)).info.rate_hz for name in "xyz"] == [10, 2000, 4]
    assert "--rate" in refusal(path)
    np.testing.assert_allclose(read(path, channel=("z",)).samples[0], A[:600] + 5, atol=1e-3)


def test_hdf5_records_are_columns(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["log"] = np.rec.fromarrays([START_S * 1000 + 4 * N, A], names="timestamp,level")
    got = read(path)
    assert (got.info.channels, got.info.rate_hz, got.info.utc_ns) == (("log.level",), 250, START_NS)


def test_a_run_that_ends_early_on_large_chunks_exits(tmp_path):
    x = np.resize(A, 6_000_000) + np.random.default_rng(0).integers(-99, 99, 6_000_000) / 1e3
    write.hdf5(path := tmp_path / "a.h5", {"x": x}, 1000, chunks=(3_000_000,), compression=1)
    command = [sys.executable, "-m", "tracker", "run", path, "--window", "256", "--windows", "2"]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert ended.returncode == 0 and ended.stdout.count('"type":"window"') == 2


def test_npz_never_unpickles(tmp_path):
    np.savez(path := tmp_path / "a.npz", x=np.int16(A * 32768), notes=np.array([{}], object), t=N / 50)
    got = read(path)
    assert (got.info.channels, got.info.rate_hz) == (("x",), 50)
    np.testing.assert_allclose(got.samples[0], A, atol=1 / 32768)


def test_parquet_keeps_units_and_nulls(tmp_path):
    frame = pd.DataFrame({"id": N, "site": "north", "count": pd.array([None, *N[1:] % 7], "Int16")})
    frame.attrs["sample_rate"] = 200
    frame.drop(index=5).to_parquet(path := tmp_path / "a.parquet", row_group_size=500)
    got = read(path)
    assert (got.info.channels, got.info.rate_hz) == (("count",), 200)
    np.testing.assert_array_equal(got.samples[0], np.where(np.isin(N, [0, 5]), np.nan, N % 7))


def test_our_own_results_are_no_recording(tmp_path, tone_file, ordertrack):
    ordertrack("run", tone_file, "--output", path := tmp_path / "a.parquet")
    assert "ordertrack plot" in refusal(path) and not is_recording(str(path))


def test_tdms_applies_its_scale_and_keeps_rates_apart(tmp_path):
    scale = {"NI_Scale[0]_Scale_Type": "Linear", "NI_Scale[0]_Linear_Slope": 0.5, "NI_Number_Of_Scales": 1}
    scale |= {"NI_Scale[0]_Linear_Y_Intercept": 1.0, "wf_increment": 1 / 25_600}
    with nptdms.TdmsWriter(path := tmp_path / "a.tdms") as writer:
        slow = nptdms.ChannelObject("Plant", "heat", B[:12], {"wf_increment": 2.0})
        writer.write_segment([nptdms.ChannelObject("Rig", "strain", np.int16(N % 9), scale), slow])
    got = read(path)
    assert (got.info.channels, got.info.rate_hz) == (("Rig.strain",), 25_600) and "Plant.heat" in got.notes[0]
    np.testing.assert_array_equal(got.samples[0], N % 9 / 2 + 1)
    assert read(path, channel=("heat",)).info.rate_hz == 0.5
    assert "differ in length or rate" in refusal(path, channel=("heat", "strain"))


def test_edf_with_two_rates_and_with_pauses(tmp_path, monkeypatch):
    write.edf(path := tmp_path / "a.edf", {"EEG": A, "Resp": B[:120]}, 100, record=100)
    assert read(path).info.channels == ("EEG (mV)",) and read(path, channel=("Resp",)).info.rate_hz == 10

    import edfio

    edfio.Edf([edfio.EdfSignal(A, 100)], annotations=[edfio.EdfAnnotation(0, None, "start")]).write(path)
    path.write_bytes(path.read_bytes().replace(b"EDF+C", b"EDF+D"))
    assert read(path).info.utc_ns is None
    path.write_bytes(path.read_bytes().replace(b"+11\x14\x14", b"+55\x14\x14"))
    assert "pauses" in refusal(path)

    edfio.Bdf([edfio.BdfSignal(A, 100)]).write(path := tmp_path / "a.bdf")
    np.testing.assert_allclose(read(path).samples[0], A, atol=1e-6)
    monkeypatch.setattr(edf, "MAX_BDF_BYTES", 100)
    assert "is loaded whole" in refusal(path)


def test_comtrade_as_text_by_either_file_or_as_one(tmp_path):
    write.comtrade(path := tmp_path / "a.cfg", {"IA": A}, 1000, "ASCII")
    rows = path.with_suffix(".dat").read_text()
    settings = write.comtrade_settings(["IA"], [(1000, 1200)], "ASCII", 2013) + "-5h30,-5h30\n0,0\n"
    one = saved(tmp_path / "b.cff", f"--- file type: CFG ---\n{settings}--- file type: DAT ASCII ---\n{rows}")
    for each in (path, path.with_suffix(".dat"), one):
        np.testing.assert_allclose(read(each).samples[0], A, atol=1e-9)
    assert read(one).info.utc_ns == START_NS + 19_800 * 10**9
    path.with_suffix(".dat").unlink()
    assert ".dat" in refusal(path)


def test_lvm_segments_keep_their_times_and_no_cache_is_touched(tmp_path):
    starts = [write.START + timedelta(seconds=first / 1024) for first in (0, 1200, 3000)]
    text = write.lvm_heading() + "".join(write.lvm_segment({"F": A}, "0.000977", start) for start in starts)
    got = read(saved(tmp_path / "a.lvm", text))
    assert (got.info.rate_hz, got.info.utc_ns, got.runs) == (1024, START_NS, [(0, 2400), (3000, 1200)])
    assert [path.name for path in tmp_path.iterdir()] == ["a.lvm"]


def test_lvm_with_an_x_column_and_decimal_commas(tmp_path):
    segment = write.lvm_segment({"Höhe": A, "b": B}, "1.000000", x=N / 50).replace(".", ",")
    got = read(saved(tmp_path / "a.lvm", (write.lvm_heading("One", ",") + segment).encode("cp1252")))
    assert (got.info.rate_hz, got.info.channels) == (50, ("Höhe (g)", "b (g)"))
    np.testing.assert_array_equal(got.samples, [A, B])


def test_uff_gives_its_time_records_only(tmp_path):
    spectrum = write.uff_record("PSD", B, 4, function=9)
    got = read(saved(tmp_path / "a.unv", spectrum + write.uff_record("Mic", A, 65_536) * 2))
    assert (got.info.channels, got.info.rate_hz) == (("Mic (Pa) #0", "Mic (Pa) #1"), 65_536)
    assert "no time records" in refusal(saved(tmp_path / "a.unv", spectrum))


def test_a_workbook_gives_its_fullest_sheet_or_the_one_named(tmp_path):
    dated = [[None, write.START + timedelta(minutes=10 * k), value] for k, value in enumerate(A.tolist())]
    dated[7][2] = "#N/A"
    elapsed = [[timedelta(hours=k), str(value)] for k, value in enumerate(B[:100])]
    sheets = {
        "Notes": [["Rig", 7]],
        "Log": [["Site\n4"], [], [None, "when", "level"], *dated],
        "Old": elapsed,
    }
    write.workbook(path := tmp_path / "a.xlsx", **sheets)
    got = read(path)
    assert (got.info.channels, got.info.rate_hz, got.info.utc_ns) == (("level",), 1 / 600, START_NS)
    np.testing.assert_array_equal(got.samples[0], np.where(N == 7, np.nan, A))
    assert got.notes == [f"{path}: reading the sheet 'Log'; pick another as {path}/Old"]
    old = read(f"{path}/Old")
    assert old.info.rate_hz == 1 / 3600 and old.samples[0].tolist() == B[:100].tolist()
    assert "choose from Notes, Log, Old" in refusal(f"{path}/New")


def test_numbers_within_a_sheets_text_are_no_columns(tmp_path):
    rows = [[value, "7 ℃, 43 µm, 88 ㎡, № 93"] for value in A.tolist()]
    write.workbook(path := tmp_path / "a.xlsx", Log=[["level", "note"], *rows])
    np.testing.assert_array_equal(read(path).samples, [A])
