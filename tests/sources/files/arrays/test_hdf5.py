"""What netCDF's conventions and Digital RF say of an HDF5 file's numbers."""

import h5py
import numpy as np
import pytest

from tests.sources.files.reading import read, refusal
from tools.scenes.forms import START_S

N = np.arange(1200)
COUNTS = np.int16(np.rint(9000 * np.sin(0.3 * N)))


def netcdf(path, values, steps=N, axis="time", along=0, axis_attributes=(), **attributes):
    with h5py.File(path, "w") as file:
        file["level"], file[axis] = values, steps
        file["level"].attrs.update(attributes)
        file[axis].attrs.update(dict(axis_attributes))
        file[axis].make_scale()
        file["level"].dims[along].attach_scale(file[axis])
    return path


@pytest.mark.parametrize(
    "units, calendar, step_s, start",
    [
        ("ms", "", 0.002, None),
        ("hours since 2024-01-01", "", 7200, "2024-01-01T10"),
        ("nanoseconds since 2024-01-01T00:00:00Z", "proleptic_gregorian", 2e-9, "2024-01-01"),
        ("minutes since 1950-1-1 0:0:0 -06:00", "gregorian", 120, "1950-01-01T06:10"),
        ("days since 2000-01-01", "360_day", 2 * 86_400, None),
        ("days since 0001-01-01", "standard", 2 * 86_400, None),
    ],
)
@pytest.mark.parametrize("axis", ["t", "juld"])
def test_units_give_the_rate_and_the_start(axis, units, calendar, step_s, start, tmp_path):
    stated = {"units": np.bytes_(units), "calendar": calendar}
    got = read(netcdf(tmp_path / "a.nc", COUNTS, np.int32(10 + 2 * N), axis, axis_attributes=stated))
    assert (got.info.channels, got.notes) == (("level",), []) and got.info.rate_hz == pytest.approx(
        1 / step_s
    )
    assert got.info.utc_ns == (start and np.datetime64(start, "ns").astype(int))


def test_units_count_without_dimensions(tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["a/x"], file["a/time"], file["b/y"], file["b/dt"] = COUNTS, N / 1.0, COUNTS[:99], 0.5
        file["a/time"].attrs["Units"] = file["b/dt"].attrs["units"] = "ms"
    assert [read(path, channel=(name,)).info.rate_hz for name in "xy"] == [1000, 2000]
    with h5py.File(path, "r+") as file:
        file["a/time"].attrs["Units"] = "months since 2000-01-01"
    assert "a.time is in 'months since" in refusal(path)


@pytest.mark.parametrize("axis, units", [("f", "Hz"), ("frequency", ""), ("time", "years since 1900-01-01")])
def test_a_dimension_that_is_no_even_time_is_refused(axis, units, tmp_path):
    assert repr(units or axis) in refusal(netcdf(tmp_path / "a.nc", COUNTS, N, axis, 0, {"units": units}))


def test_time_may_be_the_shorter_dimension_and_its_bounds_are_no_signal(tmp_path):
    values = COUNTS.reshape(40, 30) / 1.0
    path = netcdf(tmp_path / "a.nc", values, N[:30], "time", 1, {"units": "s", "bounds": "edges"})
    with h5py.File(path, "r+") as file:
        file["edges"] = np.transpose([N[:30], N[1:31]])
    np.testing.assert_array_equal(read(path).samples, values)


@pytest.mark.parametrize(
    "dtype, mark, attributes, scale",
    [
        ("<i2", -32767, {"_FillValue": np.int16(-32767), "scale_factor": 0.01}, 0.01),
        (">i2", -9999, {"missing_value": [-9998, -9999]}, 2**-15),
        ("<f4", 1e20, {"missing_value": 1e20, "_FillValue": np.nan}, 1),
    ],
)
def test_marked_values_are_missing(dtype, mark, attributes, scale, tmp_path):
    values = np.where(N % 100 == 7, mark, COUNTS / 1.0).astype(dtype)
    got = read(netcdf(tmp_path / "a.nc", values, **attributes))
    np.testing.assert_allclose(got.samples[0], np.where(N % 100 == 7, np.nan, COUNTS * scale), rtol=1e-6)


@pytest.mark.parametrize("fields", ["r,i", "re,im", "Real,Imag", "I,Q"])
def test_a_pair_of_fields_is_complex(fields, tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["x"] = np.rec.fromarrays([COUNTS[:, None], -COUNTS[:, None]], names=fields)
    np.testing.assert_array_equal(read(path).samples[0], COUNTS * (1 - 1j) / 32768)


@pytest.mark.parametrize("array", [np.zeros((600, 2), "i2,i2"), np.zeros((20, 20, 3))])
def test_nothing_is_read_in_place_of_a_larger_array_that_is_not_understood(array, tmp_path):
    with h5py.File(path := tmp_path / "a.h5", "w") as file:
        file["data"], file["gains"] = array, COUNTS[:50]
    assert f"data has the shape {array.shape}" in refusal(path)
    assert read(path, channel=("gains",)).info.length == 50


def test_digital_rf_has_its_rate_its_gaps_and_its_filler(tmp_path):
    stored = np.rec.fromarrays([np.c_[COUNTS, -COUNTS], np.c_[-COUNTS, COUNTS]], names="r,i")
    stored[9] = filler = np.array((-32768, -32768), stored.dtype)
    with h5py.File(path := tmp_path / "rf@1700000000.000.h5", "w") as file:
        samples = file.create_dataset("rf_data", data=stored, fillvalue=filler)
        samples.attrs.update(sample_rate_numerator=np.uint64(10**7), sample_rate_denominator=np.uint64(4))
        file["rf_data_index"] = np.uint64([[START_S * 2_500_000, 0], [START_S * 2_500_000 + 703, 700]])
    got = read(path)
    assert (got.info.rate_hz, got.info.utc_ns, got.runs) == (2.5e6, START_S * 10**9, [(0, 700), (703, 500)])
    expected = np.where(N == 9, np.nan, COUNTS * (1 - 1j) / 32768)
    np.testing.assert_array_equal(got.samples, [expected, -expected])


@pytest.mark.parametrize(
    "dtype, attributes, low, high, scale",
    [
        ("<i2", {"valid_range": np.int16([-8000, 7000])}, -8000, 7000, 2**-15),
        (">i2", {"valid_max": 7000, "scale_factor": 0.01}, -np.inf, 7000, 0.01),
        ("<i2", {"valid_range": [-70.0, 80.0], "scale_factor": -0.01}, -8000, 7000, -0.01),
        ("<i8", {"valid_min": -8000, "valid_max": 1e30}, -8000, np.inf, 1),
        ("<f4", {"valid_min": -8000.0}, -8000, np.inf, 1),
        ("<f8", {"valid_range": "-8000, 7000"}, -8000, 7000, 1),
    ],
)
def test_values_outside_the_valid_range_are_missing(dtype, attributes, low, high, scale, tmp_path):
    counts = np.r_[-8001, -8000, 7000, 7001, COUNTS[4:]]
    got = read(netcdf(tmp_path / "a.nc", counts.astype(dtype), **attributes))
    expected = np.where((counts < low) | (counts > high), np.nan, counts * scale)
    np.testing.assert_allclose(got.samples[0], expected, rtol=1e-6)


@pytest.mark.parametrize("packing", [{"scale_factor": 0.5}, {}])
def test_signed_integers_may_stand_for_unsigned_ones(packing, tmp_path):
    counts = np.uint16(np.r_[65_535, 65_531, 65_530, 33_000 + COUNTS[3:].astype(int)])
    marks = {"_FillValue": np.int16(-1), "valid_range": np.int16([0, -6]), "_Unsigned": "true"}
    got = read(netcdf(tmp_path / "a.nc", counts.view("i2"), **marks, **packing))
    expected = read(netcdf(tmp_path / "b.nc", counts, **packing)).samples
    np.testing.assert_array_equal(got.samples, np.where(N < 2, np.nan, expected))
