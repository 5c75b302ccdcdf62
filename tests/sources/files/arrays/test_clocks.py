"""Each channel keeps its own rate, start, skew and axis, and so does each of its segments."""

from datetime import timedelta

import nptdms
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sources.files.timing.stated_clock import Segment, breaks, rounded_rate, stretches
from sources.files.timing.stretch import Rows
from tests.sources.files.reading import read, refusal, saved, seeded
from tools.scenes import instruments as write
from tools.scenes.forms import START_S
from tracker import track

N = np.arange(1200)
A, B = np.round([0.9 * np.sin(0.3 * N), 0.5 * np.cos(0.2 * N)], 4)
START_NS = START_S * 10**9


def after(seconds):
    return write.START + timedelta(seconds=seconds)


def tdms(path, *segments):
    """Each segment gives the values and the properties of its channels, by `group.name`."""
    with nptdms.TdmsWriter(path) as writer:
        for channels in segments:
            writer.write_segment(
                [nptdms.ChannelObject(*name.split("."), *stored) for name, stored in channels.items()]
            )
    return path


def waveform(start_s=0.0, interval=0.001, **more):
    return {"wf_increment": interval, "wf_start_time": after(start_s), **more}


def record(path, signals, rates, edit=lambda settings: settings):
    write.comtrade(path, signals, rates[0][0])
    return saved(path, edit(write.comtrade_settings([*signals], rates, "BINARY")))


def phase_errors(results, freq_hz):
    """Of cos(2 pi f t), in each window."""
    tones = [(max(each.tones, key=lambda tone: tone.amplitude), each.time_s) for each in results]
    return np.array([np.angle(np.exp(1j * (t.phase_rad - 2 * np.pi * freq_hz * at))) for t, at in tones])


@seeded(100)
@given(
    st.lists(
        st.tuples(st.integers(1, 50), st.sampled_from([100.0, 250.0, 48e3]), st.sampled_from([0, 1, 700])),
        min_size=1,
        max_size=8,
    ),
    st.sets(st.integers(1, 400), max_size=8),
)
def test_segments_give_each_row_its_rate_and_place_however_they_are_chunked(layout, cuts):
    stated, places, rates_hz, end_s = [], [], [], 0.0
    for count, rate_hz, lost in layout:
        lost *= bool(stated)
        stated.append(Segment(len(places), rate_hz, start_ns=round((end_s + lost / rate_hz) * 1e9)))
        places += ((places[-1] + 1 if places else 0) + lost + np.arange(count)).tolist()
        rates_hz += [rate_hz] * count
        end_s += (lost + count) / rate_hz
    chunks = np.split(np.zeros((1, len(places))), sorted(cut for cut in cuts if cut < len(places)), axis=1)
    index, found = 0, []
    for stretch in stretches(breaks(stated), map(Rows, chunks)):
        index += stretch.lost
        found += [(index + k, stretch.rate_hz, stretch.gap) for k in range(stretch.values.size)]
        index += stretch.values.size
    assert found == [(place, rate_hz, False) for place, rate_hz in zip(places, rates_hz, strict=True)]


@seeded(300)
@given(st.integers(1, 200_000), st.sampled_from(["{:.6f}", "{:.5E}"]))
def test_a_rounded_interval_is_within_its_margin(true_hz, spelling):
    rate_hz, margin = rounded_rate(spelling.format(1 / true_hz), 1.0)
    assert abs(rate_hz / true_hz - 1) <= 1.001 * (margin or 0.002 * rate_hz.is_integer())


@pytest.mark.parametrize("fast_hz, slow_hz", [(2400, 1200), (10_000, 600)])
@pytest.mark.parametrize("fast_rows", [40, 900])
def test_comtrade_keeps_each_of_its_rates(fast_hz, slow_hz, fast_rows, tmp_path):
    rates = [(fast_hz, fast_rows), (slow_hz, 1100), (fast_hz, 1200)]
    got = read(record(tmp_path / "a.cfg", {"IA": A}, rates))
    steps_hz = np.concatenate([[block.rate_hz] * block.samples.size for block in got.blocks])
    np.testing.assert_array_equal(steps_hz, np.where((fast_rows - 1 <= N) & (N < 1099), slow_hz, fast_hz))
    np.testing.assert_allclose(got.samples[0], A, atol=5e-5)
    assert got.blocks[-1].stop == got.info.length == 1200 and f"{fast_hz}, {slow_hz} Hz" in got.notes[0]


def test_times_and_phases_hold_across_a_change_of_rate(tmp_path):
    times = np.cumsum(np.where(N < 600, 1 / 4000, 1 / 1000)) - 1 / 4000
    path = record(tmp_path / "a.cfg", {"IA": np.cos(100 * np.pi * times)}, [(4000, 600), (1000, 1200)])
    results = list(track(path, window=256))
    assert {each.sample_rate_hz for each in results} == {4000, 1000}
    assert np.abs(phase_errors(results, 50)).max() < 1e-3


@pytest.mark.parametrize("kind", ["cfg", "tdms", "lvm"])
def test_phases_refer_to_the_common_clock(kind, tmp_path):
    early, late = (np.cos(2 * np.pi * 430 * (N / 1000 + skew_s)) for skew_s in (0, 250e-6))
    path = tmp_path / f"a.{kind}"
    if kind == "cfg":
        skewed = lambda text: text.replace("Q,,,A,5e-5,0,0", "Q,,,A,5e-5,0,250")  # noqa: E731
        record(path, {"I": early, "Q": late}, [(1000, 1200)], skewed)
    elif kind == "tdms":
        tdms(path, {"g.I": (early, waveform()), "g.Q": (late, waveform(wf_start_offset=250e-6))})
    else:
        segment = write.lvm_segment({"I": early, "Q": late}, "0.001000")
        saved(path, write.lvm_heading() + segment.replace("0.0E+0\t0.0E+0", "0.0E+0\t2.5E-4"))
    results = list(track(path, window=600))
    assert len({each.channel for each in results}) == 2
    assert np.abs(phase_errors(results, 430)).max() < 1e-3
    assert "different times" in refusal(path, iq=True)


@pytest.mark.parametrize("year, full", [("23", 2023), ("00", 2000), ("98", 1998)])
def test_comtrade_as_old_recorders_write_it(year, full, tmp_path):
    write.comtrade(path := tmp_path / "a.cfg", {"IA": A}, 1000, "ASCII")
    settings = write.comtrade_settings(["IA"], [(1000, 1200)], "ASCII", 2013).replace("/2023", f"/{year}")
    saved(path, settings + "+1,+1\r\n0,0\r\n\x1a")
    rows = path.with_suffix(".dat").read_text().splitlines()
    rows[5:7] = "6, 5000, 99999", "7,6000,"
    saved(path.with_suffix(".dat"), "\r\n" + "\r\n\r\n".join(rows) + "\r\n \r\n\x1a")
    got = read(path)
    assert np.datetime64(got.info.utc_ns, "ns") == np.datetime64(f"{full}-11-14T21:13:20") and not got.notes
    np.testing.assert_allclose(got.samples[0], np.where(np.isin(N, [5, 6]), np.nan, A), atol=1e-9)


def test_a_current_and_a_reactive_power_are_not_iq(tmp_path):
    path = record(tmp_path / "a.cfg", {"I": A, "Q": B}, [(1000, 1200)])
    assert read(path).info.channels == ("IQ",)
    saved(path, path.read_text().replace("Q,,,A", "Q,,,var"))
    assert read(path).info.channels == ("I (A)", "Q (var)")


def test_tdms_segments_keep_their_starts_and_rates(tmp_path):
    timings = [waveform(), waveform(1.2), {}, waveform(60), waveform(61.2, 0.0005), waveform(5, 0.0005)]
    got = read(tdms(tmp_path / "a.tdms", *({"g.x": (A, each), "g.y": (B, each)} for each in timings)))
    assert got.runs == [(0, 3600), (60_000, 1200), (61_200, 1200), (62_400, 1200)]
    dated = [((block.utc_ns - START_NS) / 1e9, block.rate_hz, block.gap) for block in got.blocks]
    assert [(round(at, 5), *rest) for at, *rest in dated] == [
        (0, 1000, False),
        (60, 1000, False),
        (61.2, 2000, False),
        (5, 2000, True),
    ]
    np.testing.assert_array_equal(got.samples, np.tile([A, B], 6))
    assert read(tmp_path / "a.tdms", start=60_100).runs[0] == (60_100, 1100)


def test_a_hosts_jitter_between_segments_is_no_pause(tmp_path):
    starts_s = 1.2 * np.arange(20) + np.random.default_rng(0).uniform(0, 0.02, 20) + 30 * (np.arange(20) > 11)
    got = read(tdms(tmp_path / "a.tdms", *({"g.x": (A, waveform(start_s))} for start_s in starts_s)))
    assert [length for _, length in got.runs] == [12 * 1200, 8 * 1200]


def test_tdms_timing_that_is_written_last_holds_from_the_top(tmp_path):
    got = read(tdms(tmp_path / "a.tdms", {"g.x": (A, {"wf_increment": 1.0})}, {"g.x": (A[:0], waveform())}))
    assert (got.info.rate_hz, got.info.utc_ns, got.runs) == (1000, START_NS, [(0, 1200)])


def test_runs_of_one_length_are_not_read_together(tmp_path):
    path = tdms(tmp_path / "a.tdms", {"One.x": (A, waveform()), "Two.x": (B, waveform(7200))})
    got = read(path)
    assert (got.info.channels, got.info.utc_ns) == (("One.x",), START_NS) and "Two.x" in got.notes[0]
    assert read(path, channel=("Two.x",)).info.utc_ns == START_NS + 7200 * 10**9
    assert "in their times" in refusal(path, channel=("One.x", "Two.x"))


@pytest.mark.parametrize("unit, unit_s", [("s", 1), ("ms", 1e-3), ("us", 1e-6), ("min", 60)])
def test_an_axis_keeps_its_unit(unit, unit_s, tmp_path):
    segment = write.lvm_segment({"x": A}, "0.250000").replace("X0", f"X_Unit_Label\t{unit}\t\nX0")
    for path in (
        tdms(tmp_path / "a.tdms", {"g.x": (A, waveform(interval=0.25, wf_xunit_string=unit))}),
        saved(tmp_path / "a.uff", write.uff_record("x", A, 4).replace(" s  ", f" {unit:3}")),
        saved(tmp_path / "a.lvm", write.lvm_heading() + segment),
    ):
        assert read(path).info.rate_hz == pytest.approx(4 / unit_s, rel=1e-11)


@pytest.mark.parametrize("key, axis", [("wf_xunit_string", "Hz"), ("wf_xname", "Distance")])
def test_an_axis_that_is_not_time_is_named(key, axis, tmp_path):
    spectrum = {"g.PSD": (A, waveform(**{key: axis}))}
    assert f"PSD runs along an axis of {axis!r}" in refusal(tdms(tmp_path / "a.tdms", spectrum))
    got = read(tdms(tmp_path / "a.tdms", spectrum | {"g.x": (B[:600], waveform())}))
    assert got.info.channels == ("x",) and "PSD" in got.notes[0]


def test_an_axis_that_counts_samples_gives_no_rate(tmp_path):
    got = read(tdms(tmp_path / "a.tdms", {"g.x": (A, waveform(interval=1.0, wf_xname="Samples"))}))
    assert (got.info.rate_hz, got.info.length) == (None, 1200)


def test_an_interval_is_exact_unless_its_text_was_rounded(tmp_path):
    def lvm(interval):
        return read(saved(tmp_path / "a.lvm", write.lvm_heading() + write.lvm_segment({"x": A}, interval)))

    assert read(tdms(tmp_path / "a.tdms", {"g.x": (A, waveform(0, 0.0175))})).info.rate_hz == 57.1428571429
    assert lvm("0.017500").info.rate_hz == 57.1428571429
    assert (lvm("1.953125E-4").info.rate_hz, lvm("1.953125E-4").notes, lvm("0.000500").notes) == (
        5120,
        [],
        [],
    )
    assert "uncertain by 0.26 %" in lvm("0.000195").notes[0] and "2.5 %" in lvm("0.000020").notes[0]


def test_lvm_segments_keep_their_rates(tmp_path):
    segments = write.lvm_segment({"x": A}, "0.001000") + write.lvm_segment({"x": B}, "0.000500", after(10))
    first, second = read(saved(tmp_path / "a.lvm", write.lvm_heading() + segments)).blocks
    assert (first.rate_hz, second.rate_hz, second.utc_ns) == (1000, 2000, START_NS + 10**10)
    assert second.start == 1200 + 8.8 * 2000


@pytest.mark.parametrize("restarts", [False, True])
def test_an_x_column_is_placed_by_its_segments_start(restarts, tmp_path):
    segments = [
        write.lvm_segment({"x": A}, "0.001000", after(at), N / 1000 + at * (not restarts)) for at in (0, 5)
    ]
    got = read(saved(tmp_path / "a.lvm", write.lvm_heading("One") + "".join(segments)))
    assert (got.info.utc_ns, got.runs) == (START_NS, [(0, 1200), (5000, 1200)])


def test_each_channel_has_its_own_column_of_times(tmp_path):
    head = "\t\nChannels\t2\t\t\t\n***End_of_Header***\t\nX_Value\tslow\tX_Value\tfast\tComment\n"
    rows = "".join(f"{n / 1000:f}\t{A[n]}\t{n / 2000:f}\t{B[n]}\n" for n in N)
    saved(tmp_path / "a.lvm", write.lvm_heading("Multi") + head + rows)
    np.savez(tmp_path / "a.npz", slow=A, t_slow=N / 1000, fast=B, t_fast=N / 2000)
    for path in tmp_path.iterdir():
        assert [read(path, channel=(name,)).info.rate_hz for name in ("slow", "fast")] == [1000, 2000]
        assert read(path).info.channels == ("slow",) and "leaving out fast," in read(path).notes[0]


@pytest.mark.parametrize("pause_s", [60, 3600])
def test_segments_shorter_than_the_usual_window_are_each_tracked_on_defaults(pause_s, tmp_path):
    sizes = [700, 699, 701, 700]
    segments = [{"g.a": (A[:size], waveform(pause_s * k))} for k, size in enumerate(sizes)]
    results = list(track(tdms(tmp_path / "a.tdms", *segments)))
    assert [each.time_s // pause_s for each in results] == [0, 1, 2, 3]
    assert [each.tones[0].freq_hz for each in results] == pytest.approx([300 / (2 * np.pi)] * 4, rel=1e-4)
