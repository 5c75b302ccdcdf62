import datetime as dt
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.files import text
from sources.files.table import dates, table_file
from tests.sources.files.reading import read, refusal, saved, seeded

VALUES = np.round(np.random.default_rng(5).normal(0, 900, (2, 40)), 2)
ROWS = [f"{k / 50:.2f},{a:.2f},{b:.2f}" for k, (a, b) in enumerate(VALUES.T)]
NAN = float("nan")


@pytest.fixture
def table(tmp_path):
    return lambda *lines, **options: read(saved(tmp_path / "a.csv", "\n".join(lines) + "\n"), **options)


@pytest.fixture(params=["whole", "in chunks"])
def any_chunks(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(text, "CHUNK_CHARS", 400)
        monkeypatch.setattr(table_file, "HEAD_CHUNKS", 1)


def test_every_way_of_saving_gives_the_clean_result(tmp_path, any_chunks):
    @seeded(150)
    @given(
        separator=st.sampled_from([",", ", ", ";", "\t", " ", "   ", "|"]),
        comma=st.booleans(),
        spelling=st.sampled_from(["{:.2f}", "{:+.7E}", "{:,.2f}", "{:g}"]),
        quote=st.booleans(),
        titles=st.lists(st.sampled_from(["Logger 7, run 3", "", "# Größe: 5", "2024-03-01"]), max_size=3),
        header=st.sampled_from([None, "names", "units"]),
        blanks=st.sets(st.integers(0, 40), max_size=3),
        trailing=st.booleans(),
        footer=st.sampled_from(["", "\n", "\n\n\n", "\nEnd of data\n"]),
        newline=st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
        encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    )
    def check(separator, comma, spelling, quote, titles, header, blanks, trailing, footer, newline, encoding):
        rows = [[f"{k / 50:.2f}", *map(spelling.format, row)] for k, row in enumerate(VALUES.T)]
        if comma:
            rows = [[cell.translate(str.maketrans(".,", ",.")) for cell in row] for row in rows]
        rows = [["Zeit", "Höhe", "Druck"], ["s", "µm", "Pa"]][: [None, "names", "units"].index(header)] + rows
        lines = [
            separator.join(f'"{cell}"' if quote or separator[0] in cell else cell for cell in row)
            + separator * trailing
            for row in rows
        ]
        for position in blanks:
            lines.insert(position, "")
        content = ("\n".join(titles + lines) + footer).replace("\n", newline).encode(encoding)
        got = read(saved(tmp_path / "a.txt", content))
        np.testing.assert_allclose(got.samples, VALUES, rtol=1e-14)
        assert got.info.rate_hz == 50 and got.runs == [(0, 40)]
        assert not header or got.info.channels == ("Höhe", "Druck")

    check()


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "#DIV/0!", "--", "OVER", "12 apples"])
@pytest.mark.parametrize("row", [0, 1, 30])
def test_a_cell_with_no_number_is_one_bad_sample(cell, row, table, any_chunks):
    rows = ROWS.copy()
    rows[row] = f"{row / 50},{cell},{VALUES[1, row]}"
    expected = VALUES.copy()
    expected[0, row] = NAN
    got = table("t_s,a,b", *rows)
    np.testing.assert_allclose(got.samples, expected, rtol=1e-14)
    assert [f"line {row + 2}:" in note for note in got.notes] == [True] * (cell == "12 apples")


def test_empty_rows_with_no_time_to_judge_them_by(table, any_chunks):
    np.testing.assert_array_equal(
        table("a,b", "5,2", ",", "", "1,4", "3,", "2,2", ",").samples,
        [[5, NAN, 1, 3, 2], [2, NAN, 4, NAN, 2]],
    )
    single = table("a", "5", "1", "", "3", "")
    np.testing.assert_array_equal(single.samples, [[5, 1, NAN, 3]])
    assert "line 4: a blank line" in single.notes[0]
    assert table("a", "", "5", "", "1", "", "3").samples.tolist() == [[5, 1, 3]]


def test_between_spaces_a_short_row_is_all_bad(table, any_chunks):
    rows = [row.replace(",", " ") for row in ROWS]
    rows[25] = "0.50 7"
    assert np.isnan(table(*rows).samples).nonzero()[1].tolist() == [25, 25]


def test_lost_rows_are_missing_samples_and_remarks_are_not_rows(table, any_chunks):
    lines = ["t_s,a,b", *ROWS[:25], "# restarted", "t_s,a,b", ",,", "battery low", *ROWS[28:], "Mean,1.5,2.5"]
    got = table(*lines)
    assert got.runs == [(0, 40)]
    np.testing.assert_allclose(
        got.samples, np.where(np.isin(range(40), [25, 26, 27]), NAN, VALUES), rtol=1e-14
    )
    assert table(*lines, start=26).runs == [(26, 14)]


@pytest.mark.parametrize(
    "header, rate_hz",
    [
        (["Time (ms),a,b"], 50e3),
        (["t/µs,a,b"], 50e6),
        (["elapsedMillis,a,b"], 50e3),
        (["time [min],a,b"], 50 / 60),
        (["Hours,a,b"], 50 / 3600),
        (["# time_us,a,b"], 50e6),
        ([",a,b", "Second,Volt,Volt"], 50),
        (["Time,a,b", "(ms),(V),(mV)"], 50e3),
        (["Model,X1,", "Time,a,b", "ms,counts,widgets", "# armed"], 50e3),
        (["TOA5,station,1", "TIMESTAMP,a,b", "s,mV,mV", ",Smp,Smp"], 50),
    ],
)
def test_units_of_time(header, rate_hz, table):
    got = table(*header, *ROWS)
    assert got.info.rate_hz == pytest.approx(rate_hz, rel=1e-12)
    assert got.info.channels == ("a", "b") and got.notes == []


@pytest.mark.parametrize(
    "header", ["Time (ms) Gyro x (rad/s) Gyro y (rad/s)", "Time (ms) left side right side"]
)
def test_names_with_spaces_between_spaces(header, table):
    assert table(header, *(row.replace(",", " ") for row in ROWS)).info.rate_hz == 50e3


def test_an_unknown_unit_gives_a_rate_per_that_unit_and_says_so(table):
    got = table(*(f"{100 + k / 24:.7f} {value}" for k, value in enumerate(VALUES[0])))
    assert got.info.rate_hz == 24 and "per unit of time" in got.notes[0]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d %H:%M:%S",
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d;%H:%M:%S",
        "%d.%m.%Y %H:%M",
        "%d/%m/%y %H:%M:%S,000",
        "%m/%d/%Y %I:%M %p",
        "%d-%b-%Y %H:%M:%S",
        "%a, %d %B %Y %H:%M:%S GMT",
        "%b %d, %Y %H:%M",
    ],
)
def test_dates(spelling, table, any_chunks):
    start = dt.datetime(2024, 3, 1, 23, tzinfo=dt.UTC)
    steps = [*range(30), *range(103, 113)]
    rows = [
        f"{(start + dt.timedelta(minutes=10 * k)):{spelling}};{v}"
        for k, v in zip(steps, VALUES[0], strict=True)
    ]
    got = table(*rows)
    assert got.info.rate_hz == 1 / 600 and got.info.utc_ns == int(start.timestamp()) * 10**9
    assert got.runs == [(0, 30), (103, 10)]


@pytest.mark.parametrize(
    "stamp, utc_s",
    [
        (lambda k: f"2024-03-01T01:00:{k:02d}+01:00", 1_709_251_200),
        (lambda k: f"{1_709_251_200 + k}", 1_709_251_200),
        (lambda k: f"{(1_709_251_200 + k) * 1000}", 1_709_251_200),
        (lambda k: f"{45_352 + k / 86_400:.12f}", 1_709_251_200),
        (lambda k: f"01/03/2024 00:00:{k:02d}", None),  # March or January: the rate is the same
        (lambda k: f"23:59:{40 + k}" if k < 20 else f"00:00:{k - 20:02d}", None),
    ],
)
def test_the_start_time(stamp, utc_s, table):
    got = table("date,level", *(f"{stamp(k)},{value}" for k, value in enumerate(VALUES[0])))
    assert got.info.rate_hz == pytest.approx(1, rel=1e-7) and got.runs == [(0, 40)]
    assert got.info.utc_ns == (utc_s and pytest.approx(utc_s * 10**9, abs=2000))


@pytest.mark.parametrize(
    "header, rate_hz",
    [
        (["Sample rate: 2.5 kHz", "Index,a"], 2500),
        (["Sample Interval,4e-06", "sample,a"], 250e3),
        (["X,a,Start,Increment,", "Sequence,Volt,-6e-3,1e-5,"], 1e5),
        ([",a"], None),
    ],
)
def test_numbered_rows_take_their_rate_from_the_header(header, rate_hz, table):
    got = table(*header, *(f"{k},{value}," for k, value in enumerate(VALUES[0])))
    assert (got.info.rate_hz, got.info.channels) == (rate_hz, ("a",))


def test_measurements_named_like_time_stay_channels(table):
    got = table("T,Rise time (ms)", *(row.partition(",")[2] for row in ROWS))
    assert len(got.info.channels) == 2 and got.info.rate_hz is None


def test_newest_first(table):
    np.testing.assert_array_equal(table("t_s,a,b", *reversed(ROWS)).samples, VALUES)


@pytest.mark.parametrize(
    "names, label",
    [
        ("I,Q", "IQ"),
        ("real,imaginary", "IQ"),
        ("rx1_re (V),rx1_im (V)", "rx1"),
        ("rssi_i,rssi_q", "rssi_i + j rssi_q"),
    ],
)
def test_i_and_q_columns(names, label, table):
    rows = [f"{row},{k % 3}" for k, row in enumerate(ROWS)]
    got = table(f"t_s,{names},rssi", *rows)
    assert (got.info.channels, got.info.real_channels) == ((label, "rssi"), ("rssi",))
    np.testing.assert_array_equal(got.samples, [VALUES[0] + 1j * VALUES[1], np.arange(40) % 3])
    assert table(f"t_s,{names},rssi", *rows, channel=("rssi",)).samples.tolist() == [
        [k % 3 for k in range(40)]
    ]


@pytest.mark.parametrize(
    "lines, expected",
    [
        (["level", "1,5", "2,25", "1,75"], [[1.5, 2.25, 1.75]]),
        (["a,b", "1,5", "2,25", "1,75"], [[1, 2, 1], [5, 25, 75]]),
        (["1,5", "2,05", "1,75"], [[1.5, 2.05, 1.75]]),
        (["a\tb", "1,237\t0.5", "2,004\t-1.5", "1,100\t1"], [[1237, 2004, 1100], [0.5, -1.5, 1]]),
        (["a", "3.220", "742", "1.005"], [[3220, 742, 1005]]),
        (["a", "\u22121.5", "1\u202f200.5", "(3.5)", "2.5D+01"], [[-1.5, 1200.5, -3.5, 25]]),
        (["a", "\uff13\uff0e\uff15", "-1", "2"], [[3.5, -1, 2]]),
        (["a", "3.5 V", "-1 V", "2 V", "9 mV"], [[3.5, -1, 2, NAN]]),
        (['"a,b"', '"1.5,2"', '"-3,4.5"', '"2.5,1"'], [[1.5, -3, 2.5], [2, 4.5, 1]]),
        (["a,note", '1.5,"two\nlines"', "-3,ok", "2,ok"], [[1.5, -3, 2]]),
        (["a,b", "-,-", "1.5,2", "-3,4", "2,1"], [[1.5, -3, 2], [2, 4, 1]]),
    ],
)
def test_spellings(lines, expected, table):
    np.testing.assert_array_equal(table(*lines).samples, expected)


@pytest.mark.parametrize(
    "lines, words",
    [
        (["1,5", "7,2", "3,4"], "two columns or one number with a decimal comma"),
        (["a\tb", "1,237\t5", "2,004\t2", "1,100\t4"], "decimals or thousands"),
        (["0.0,(1+2j)", "0.1,(3-1.5j)", "0.2,(1+0j)"], "columns named I and Q"),
        ([",".join(["1.5"] * 3000)], "rows of 3,000 cells"),
        (["t_s,a,b"], "no rows of numbers"),
        (["t_s,a,b", *ROWS[:30], "0.6,1,2,3", *ROWS[31:]], "line 32: 4 cells"),
        (["time,a", *(f"{(-1) ** k * k},{k % 3}" for k in range(40))], "not evenly spaced"),
        ([",".join(["1.5"] * 600_000)], "one sample per row"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_ambiguous_is_refused_with_its_cause(lines, words, tmp_path):
    assert words in refusal(saved(tmp_path / "a.csv", "\n".join(lines) + "\n"))


def test_a_given_rate_overrules_uneven_times(table):
    got = table("time,a", *(f"{k * k},{k % 3}" for k in range(40)), rate_hz=10.0)
    assert got.runs == [(0, 40)] and got.info.channels == ("a",) and "ignoring" in got.notes[0]


@seeded(40)
@given(
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S.%f+02:00", "%H:%M:%S", "%d.%m.%Y %H:%M:%S,%f", "%m/%d/%Y %I:%M:%S %p"]
    ),
    st.floats(0.01, 99),
    st.booleans(),
)
def test_dates_give_their_seconds_however_ragged(spelling, step_s, ragged):
    start = dt.datetime(2024, 12, 31, 23, 59)
    cells = [f"{start + dt.timedelta(seconds=k * step_s):{spelling}}" for k in range(300)]
    cells = [re.sub(r"(?<= )0|(?<=[.,]\d\d\d\d)0+\b", "", cell) if ragged else cell for cell in cells]
    cells[7], cells[200] = "", "Total"
    reader = dates.DateReader()
    got = np.concatenate([reader.seconds(np.array(cells[k : k + 150], object)) for k in (0, 150)])
    expected = np.arange(300) * step_s
    expected[[7, 200]] = NAN
    np.testing.assert_allclose(got - got[0], expected, rtol=0, atol=1e-5 if "%f" in spelling else 1)


@pytest.mark.parametrize(
    "cells, steps",
    [
        (["23:59:59", "24:00:01", "124:00:01.5"], [2, 360_000.5]),
        (["59:58.5", "59:59.0"], [0.5]),
        (["2024-03-01 23:59:59.5", "2024-03-02", "2024-03-02 00:00:01 "], [0.5, 1]),
        (["30 Sept 2024", "1 October 2024"], [86_400]),
        (["2024-03-31T01:59:00+01", "2024-03-31T03:00:00+02"], [60]),
    ],
)
def test_odd_dates(cells, steps):
    assert np.diff(dates.DateReader().seconds(np.array(cells, object))).tolist() == steps


@pytest.mark.parametrize("padding", range(3))
def test_a_long_table_of_characters_of_several_bytes(padding, table):
    got = table("Höhe" + " " * padding, *["\u22121.5", "\u22122.5"] * 6000)
    assert got.info.channels == ("Höhe",) and got.samples.tolist() == [[-1.5, -2.5] * 6000]


def test_a_quote_that_is_never_closed_takes_no_rows(table):
    rows = [row + (',"6 inch' if k == 30 else ",ok") for k, row in enumerate(ROWS)]
    np.testing.assert_allclose(table("t_s,a,b,note", *rows).samples, VALUES, rtol=1e-14)


def test_a_row_that_lacks_its_last_cell_of_time(table, any_chunks):
    rows = [f"{value},10:00:{k:02d}" for k, value in enumerate(VALUES[0])]
    rows[30] = f"{VALUES[0, 30]}"
    got = table("level,time", *rows)
    np.testing.assert_allclose(got.samples, VALUES[:1], rtol=1e-14)
    assert got.runs == [(0, 40)]


def test_a_column_that_is_nearly_numbers_is_not_dropped_in_silence(table):
    got = table(*(f"{k / 2} {value},checked" for k, value in enumerate(np.abs(VALUES[0]))))
    assert "ignoring column 2" in got.notes[0]


@pytest.mark.parametrize("title", ["IQ_span,1e6", "Waveform Type,IQ", "# I/Q samples"])
def test_a_title_that_says_iq_is_not_ignored(title, tmp_path):
    rows = "".join(f"{k * k % 7}.5,{k * k % 5}.5\n" for k in range(40))
    path = saved(tmp_path / "a.csv", f"{title}\nCH1,CH2\n{rows}")
    assert "says IQ" in refusal(path)
    assert not read(path, iq=True).info.real and read(path, channel=("CH1",)).info.real
    assert not read(saved(path, f"{title}\nI,Q\n{rows}")).info.real
    assert read(saved(path, f"ID,IQ\n{rows}")).info.channels == ("ID", "IQ")


@pytest.mark.parametrize("header", ["I (A),Q (var)", "I,Q\nA,(var)"])
def test_i_and_q_in_different_units_are_two_signals(header, tmp_path):
    rows = "".join(f"{k * k % 7}.5,{k * k % 5}.5\n" for k in range(40))
    assert read(saved(tmp_path / "a.csv", f"{header}\n{rows}")).samples.shape == (2, 40)
