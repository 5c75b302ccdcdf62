"""Rows as sketches print them, saved from a serial monitor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.files import is_recording
from sources.files.table.printout import Printout
from tests.sources.files.reading import read, refusal, saved, seeded

N = np.arange(300)
VALUES = np.round([np.sin(0.9 * N), 40 * np.cos(0.4 * N), 9.8 + np.sin(2 * N) / 9], 2)
XYZ, NUMBERED = ("X", "Y", "Z"), ("0", "1", "2")


def lines(template, stamp=""):
    stamps = [
        stamp.format(f"23:59:{58 + n / 100:06.3f}" if n < 200 else f"00:00:{n / 100 - 2:06.3f}") for n in N
    ]
    return [opening + template.format(*row) for opening, row in zip(stamps, VALUES.T, strict=True)]


@pytest.mark.parametrize("stamp", ["", "{} -> ", "{} > ", "[{}] "])
@pytest.mark.parametrize(
    "template, labels",
    [
        ("{},{},{}", NUMBERED),
        ("{}\t{}\t{}", NUMBERED),
        ("X:{},Y:{},Z:{}", XYZ),
        ("X:{} Y:{} Z:{}", XYZ),
        ("X: {} \tY: {} \tZ: {} m/s^2", XYZ),
        (" X,Y,Z= {},{},{}", XYZ),
        ("A0 = {} | A1 = {} | A2 = {}", ("A0", "A1", "A2")),
        ("Accel X: {:e}, Y: {:e}, Z: {:e}", ("Accel X", "Y", "Z")),
        ("accel: {}, {}, {}", NUMBERED),
    ],
)
def test_stamps_give_the_rate_and_labels_the_channels(stamp, template, labels, tmp_path):
    got = read(saved(tmp_path / "a.txt", "\r\n".join([*lines(template, stamp), ""])))
    assert (got.info.channels, got.info.rate_hz, got.notes) == (labels, 100 if stamp else None, [])
    np.testing.assert_array_equal(got.samples, VALUES)


@pytest.mark.parametrize("stamp", ["", "{} -> "])
def test_messages_are_skipped_and_a_garbled_row_is_missing(stamp, tmp_path):
    rows, opening = lines("X:{},Y:{},Z:{}", stamp), stamp.format("23:59:58.000")
    rows[70] = rows[70].replace("Y:", "Z:")
    rows.insert(1, opening + "Battery: 87")
    got = read(saved(tmp_path / "a.txt", "\n".join([".12,Z:3", opening + "Sample rate: 100 Hz", *rows, ""])))
    assert (got.info.channels, got.info.rate_hz) == (XYZ, 100)
    np.testing.assert_array_equal(got.samples, np.where(N == 70, np.nan, VALUES))


def test_a_printed_header_names_the_channels_and_a_folder_yields_the_log(tmp_path):
    path = saved(tmp_path / "a.txt", "\n".join(["23:59:57.900 -> X,Y,Z", *lines("{},{},{}", "{} -> "), ""]))
    assert read(path).info.channels == XYZ and is_recording(str(path))


def test_a_log_that_a_spreadsheet_saved_again(tmp_path):
    rows = [line.replace(".", ",") for line in lines('"X:{}";"Y:{}";"Z:{}"')]
    np.testing.assert_array_equal(read(saved(tmp_path / "a.csv", "\n".join([*rows, ""]))).samples, VALUES)


def test_channels_on_lines_of_their_own_are_refused(tmp_path):
    assert "on one line" in refusal(saved(tmp_path / "a.txt", "\n".join(lines("X:{}\nY:{}"))))


@pytest.mark.parametrize("row", ["Mon Jan 4 10:20:15,1", "pump,Jan 4 10:20,1", "10:20:15,1", "1:2", "1,a=2"])
def test_a_plain_table_is_no_printout(row):
    assert not Printout("a", [row] * 20).found


@seeded(300)
@given(st.text("XY:=,;.-> \t\n019e#[]", max_size=60), st.sampled_from(["", "10:20:15.000 -> "]))
def test_any_line_becomes_a_whole_row_or_a_comment(text, stamp):
    rows = Printout("a", [stamp + "X:1,Y:2"]).as_table(text).split("\n")
    assert len(rows) == text.count("\n") + 1
    assert all(row[:1] in "#" or row.count("\t") == 1 + bool(stamp) for row in rows)


@pytest.mark.parametrize("row", [0, 70])
def test_labels_may_change_their_case(row, tmp_path):
    rows = lines("X:{},Y:{},Z:{}")
    rows[row] = rows[row].lower()
    got = read(saved(tmp_path / "a.txt", "\n".join([*rows, ""])))
    assert got.info.channels == XYZ
    np.testing.assert_array_equal(got.samples, VALUES)
