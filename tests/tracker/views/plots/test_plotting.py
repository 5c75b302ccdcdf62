import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.io import wavfile

import tracker
from tests import scripted
from tracker.cli import main
from tracker.results import Results
from tracker.results.columns import TONES, WINDOW
from tracker.storage.formats import open_output
from tracker.views.plots import spectrogram
from tracker.views.plots.chart import Chart
from tracker.views.plots.spectrogram import array_blocks

pyplot.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


def steady(count=40, freq_hz=3000.0, **more):
    return Results.from_records(
        [scripted.window(i, [scripted.tone(7, freq_hz)], **more) for i in range(count)]
    )


def hopping_samples(count=40):
    """3 kHz, then 9 kHz from halfway."""
    n = np.arange(count * scripted.HOP + scripted.HOP)
    return 0.1 * np.exp(2j * np.pi * np.where(n < len(n) // 2, 3000, 9000) * n / scripted.RATE)


def peaks(figure):
    """The frequency and level of the spectrogram's peak, near its left and right edges."""
    picture = figure.axes[0].images[0]
    levels = picture.get_array()
    freq = np.linspace(*picture.get_extent()[2:], len(levels))
    columns = [levels[:, levels.shape[1] * k // 10] for k in (1, 9)]
    return [freq[column.argmax()] for column in columns], [column.max() for column in columns]


def test_tones_are_drawn_at_their_time_and_radio_frequency():
    axes = tracker.plot(steady(center_hz=100e6)).axes[0]
    expected = [(1e3 * scripted.time_of(i), 100.003) for i in range(40)]
    np.testing.assert_allclose(axes.collections[0].get_offsets(), expected)
    assert axes.get_ylabel() == "Frequency (MHz)"
    assert [text.get_text() for text in axes.texts] == ["7"]


def test_the_spectrogram_lines_up_with_the_axes():
    freq_hz, level_db = peaks(tracker.plot(steady(), hopping_samples(), band=(0, 12e3)))
    assert freq_hz == pytest.approx([3000, 9000], abs=47)
    assert level_db == pytest.approx([-20, -20], abs=1.5)


def test_the_recording_is_read_as_the_saved_run_read_it(tmp_path):
    recording, saved = tmp_path / "mirrored.bin", tmp_path / "out.csv"
    hopping_samples().conj().astype("c8").tofile(recording)
    assert main(["run", str(recording), "--format=cf32", "--rate=48k", "--swap-iq", "-o", str(saved)]) == 0
    assert peaks(tracker.plot(saved, recording))[0] == pytest.approx([3000, 9000], abs=47)


def test_frames_are_the_same_however_blocks_are_cut_and_none_spans_a_gap(monkeypatch):
    monkeypatch.setattr(spectrogram, "_SEEK_BEYOND", 20)
    samples, (whole,) = np.arange(300.0), array_blocks(np.arange(300.0))(0)

    def blocks(start):
        return (
            type(whole)(samples[None, i : i + 7], i) for i in range(0, 300, 7) if i + 7 > start and i != 49
        )

    starts = np.array([0, 3, 3, 30, 45, 56, 200, 295])
    frames = {int(starts[i]): frame.tolist() for i, frame in spectrogram._frames(blocks, starts, 16)}
    assert frames == {start: list(range(start, start + 16)) for start in (0, 3, 30, 56, 200)}


def test_a_million_windows_draw_few_marks_and_hide_no_outlier():
    windows, tones = np.zeros(10**6, WINDOW), TONES.blank(10**6)
    windows[:] = steady(1).windows[0]
    windows["time_s"] += np.arange(10**6) * 1e-4
    tones["freq_hz"], tones["amplitude"] = 1000.0, 0.1
    tones["freq_hz"][123_456], windows["order"][654_321] = 2000.0, 9
    tracks, _, orders = tracker.plot(Results(windows=windows, tones=tones, streams=(("run", "0"),))).axes
    marks = tracks.collections[0].get_offsets()
    assert len(marks) < 2000 and marks[:, 1].max() == 2000
    assert len(orders.lines[0].get_xdata()) < 2000 and orders.get_ylim()[1] > 9


@pytest.mark.parametrize(("suffix", "magic"), [(".png", b"\x89PNG"), (".svg", b"<?xml"), (".pdf", b"%PDF")])
def test_the_command_saves_each_format_and_keeps_names_as_text(tmp_path, suffix, magic):
    saved, picture = tmp_path / "out.jsonl", tmp_path / f"out{suffix}"
    scripted.play(open_output(saved), scripted.varied_windows(r"$\nonsense$ <b>")[:3])
    assert main(["plot", str(saved), "--output", str(picture)]) == 0
    assert picture.read_bytes().startswith(magic)


def busy(count=40, **more):
    """Its family's fundamental rises from 400 Hz."""
    return Results.from_records([scripted.busy_window(i, 400.0 + i, **more) for i in range(count)])


def test_each_signal_has_a_numbered_box_and_strong_tones_are_bolder():
    results = Results.concatenate([busy(), Results.from_records(scripted.busy_signals("end", 39))])
    axes = tracker.plot(results).axes[0]
    assert {text.get_text() for text in axes.texts} == {"0", "1 harmonic", "2 wide novel", "3"}
    corners = [axes.transLimits.inverted().transform(box.get_bbox().get_points()) for box in axes.patches]
    assert len(corners) == 4
    np.testing.assert_allclose(corners[0], [(0, 12e3), (1e3 * scripted.time_of(39.5), 16e3)], atol=1e-6)
    dots = axes.collections[0]
    strong, faint = (dots.get_offsets()[:, 1] == freq_hz for freq_hz in (-6000, -15e3))
    assert dots.get_sizes()[strong].min() > 4 * dots.get_sizes()[faint].max()
    assert dots.get_facecolors()[strong, 3].min() > 2 * dots.get_facecolors()[faint, 3].max()


def test_a_box_begins_before_its_track_was_announced():
    tones = [[scripted.tone(7, 3000.0, signal=None if i < 9 else 4)] * (i >= 5) for i in range(40)]
    chart = Chart.of(Results.from_records(map(scripted.window, range(40), tones)), None, roomy=False)
    assert chart.boxes[["signal", "start_s"]].tolist() == [(4, pytest.approx(scripted.time_of(4.5)))]


def test_a_family_shows_its_fundamental_and_its_harmonics_against_rpm():
    fundamental = tracker.plot(busy()).axes[3]
    np.testing.assert_allclose(fundamental.lines[0].get_ydata(), 400.0 + np.arange(40))
    (axes,) = tracker.plot(busy(), panels=["rpm"]).axes
    assert [line.get_label() for line in axes.lines] == ["1", "2", "3", "5"]
    for line, number in zip(axes.lines, (1, 2, 3, 5), strict=True):
        np.testing.assert_allclose(line.get_ydata(), 20 * np.log10(0.2 / number))
        assert 60 * 400 <= line.get_xdata().min() < line.get_xdata().max() <= 60 * 439


def test_one_window_in_the_wrong_octave_does_not_flatten_the_fundamental():
    results = busy(100)
    results.signals["fundamental_hz"][0] = 800.0
    axes = tracker.plot(results, panels=["fundamental"]).axes[0]
    assert 380 < axes.get_ylim()[0] < 401 and 499 < axes.get_ylim()[1] < 520
    assert axes.lines[1].get_xdata() == pytest.approx([scripted.time_of(0)])


def test_a_resonance_shows_at_its_rpm_in_its_shaft_order():
    rng, windows = np.random.default_rng(0), []
    for i, rpm in enumerate(np.linspace(1000, 4000, 300)):
        levels = {2.0: 0.1, 3.37: 0.01 + 0.5 * np.exp(-(((rpm - 2500) / 200) ** 2)), rng.uniform(5, 60): 0.05}
        tones = [
            scripted.tone(0, k * rpm / 60, a, shaft_order=rng.normal(k, 0.01)) for k, a in levels.items()
        ]
        windows.append(scripted.window(i, tones, rpm=rpm))
    steady_order, resonant = tracker.plot(windows).axes[-1].lines
    assert (steady_order.get_label(), resonant.get_label()) == ("2", "3.37")
    assert resonant.get_xdata()[np.nanargmax(resonant.get_ydata())] == pytest.approx(2500, abs=30)


def test_a_spike_of_q1_does_not_flatten_the_orders():
    results = steady()
    results.windows["q1"][20] = 60
    orders = tracker.plot(results).axes[2]
    assert orders.get_ylim()[1] < 2
    (spike,) = (line for line in orders.lines if line.get_label() == "off the scale")
    assert spike.get_xdata() == pytest.approx([1e3 * scripted.time_of(20)])


def test_four_channels_keep_the_width_of_one():
    figure = tracker.plot(Results.concatenate([steady(channel=name) for name in "abcd"]))
    figure.draw_without_rendering()
    width, height = figure.get_size_inches()
    tracks = [axes.get_position() for axes in figure.axes if axes.get_ylabel().startswith("Frequency")]
    assert len(tracks) == 4 and all(box.width > 0.45 and box.height * height > 2 for box in tracks)
    assert width <= 13


def test_each_channel_has_a_row_unless_one_is_picked():
    both = Results.concatenate([steady(channel="x"), steady(channel="y", freq_hz=500.0)])
    assert len(tracker.plot(both).axes) == 6
    tracks, _, _ = tracker.plot(both, channel="y", time_s=(0.1, 0.2)).axes
    x, y = np.mean(tracks.collections[0].get_segments(), axis=1).T  # so few windows are dashes
    assert set(y) == {500} and x.min() >= 100 and x.max() <= 200


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "out.gif"], ".png, .svg or .pdf"),
        (["-o", "out.jsonl"], "exists"),
        (["-o", "out.jsonl", "--force"], ".png, .svg or .pdf"),
        (["-o", "nowhere/a.png"], "no folder"),
        (["-o", "a.png", "--time", "5:6"], "results run from"),
        (["-o", "a.png", "--band", "1M:2M"], "within -24000:24000"),
        (["-o", "a.png", "--panels", "tracks,speed"], "picked from tracks, levels"),
        (["-o", "a.png", "--panels", "fundamental"], "no harmonic family"),
        (["-o", "a.png", "--panels", "rpm"], "--tacho"),
        (["-o", "a.png", "--channel", "z"], "not there"),
        (["-o", "a.png", "--window", "64"], "taken as saved results"),
        (["-o", "a.png", "--recording", "absent.cf32"], "absent.cf32"),
        (["-o", "a.png", "--recording", "-"], "live source"),
    ],
)
def test_bad_usage_gets_one_line(tmp_path, monkeypatch, capsys, flags, cause):
    monkeypatch.chdir(tmp_path)
    scripted.play(open_output("out.jsonl"), steady().records())
    assert main(["plot", "out.jsonl", *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in tmp_path.iterdir()] == ["out.jsonl"]


def test_faint_spurs_neither_set_the_scale_nor_get_a_box():
    spurs = [scripted.tone(k, 16e3 + 100 * k, 3e-5, signal=k) for k in range(1, 9)]
    windows = [scripted.window(i, [scripted.tone(0, 300.0, signal=0), *spurs]) for i in range(40)]
    axes = tracker.plot(windows).axes[0]
    assert axes.get_ylim()[1] < 1000 and len(axes.patches) == 1
    assert "8 faint signals left out" in axes.get_title("left")
    assert len(tracker.plot(windows, band=(15e3, 18e3)).axes[0].patches) == 8


@pytest.fixture
def drawn(ordertrack, tmp_path, monkeypatch):
    """Runs `plot`, and gives its figure and its summary."""
    figures = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: figures.append(figure))

    def draw(*args):
        outcome = ordertrack("plot", *args, "--output", tmp_path / "picture.png")
        assert outcome.status == 0, outcome.err
        return figures.pop(), outcome.err

    return draw


def record(path, shape, seconds=2, noise=0.001, seed=0):
    t = np.arange(8000 * seconds) / 8000
    wavfile.write(path, 8000, (shape(t) + np.random.default_rng(seed).normal(0, noise, t.size)).astype("f4"))
    return path


def hum(t):
    return sum(size * np.cos(2 * np.pi * 200 * k * t) for k, size in ((1, 0.5), (2, 0.05), (3, 0.0375)))


def test_a_recording_is_analysed_with_the_flags_of_run_and_drawn_over_its_spectrogram(drawn, tmp_path):
    figure, summary = drawn(record(tmp_path / "hum.wav", hum), "--window", 512)
    assert "Fundamental: 200.0 Hz · harmonics 1-3 · THD 12.5 %" in summary
    assert "window 512" in figure.axes[0].get_title("left")
    assert peaks(figure)[0] == pytest.approx([200, 200], abs=8)
    spectrum = figure.axes[-1]
    mean, floor, family = spectrum.lines
    assert mean.get_ydata().max() == pytest.approx(20 * np.log10(0.5), abs=0.36)  # a quarter bin off
    # A Hann taper is 1.5 bins wide, and a real tone's amplitude is twice that in its bin.
    assert floor.get_ydata()[-1] == pytest.approx(10 * np.log10(4 * 1.5 * 0.001**2 / 512), abs=1.5)
    assert {text.get_text() for text in spectrum.texts} == {"H1", "H2", "H3"}
    assert family.get_label() == "0: harmonics of 200.0 Hz, THD 12.5 %"


def test_a_table_of_samples_is_a_recording_and_a_few_windows_lead_with_their_spectrum(drawn, tmp_path):
    t = np.arange(4000) / 8000
    samples = hum(t) + np.random.default_rng(0).normal(0, 0.001, t.size)
    np.savetxt(tmp_path / "hum.csv", np.c_[t, samples], delimiter=",", header="time,volts", comments="")
    figure, _ = drawn(tmp_path / "hum.csv", "--window", 1024)
    assert [axes.get_ylabel() for axes in figure.axes] == ["Level (dB)", "Frequency (Hz)"]


def test_a_demodulated_run_is_drawn_over_the_spectrogram_of_its_envelope(drawn, ordertrack, tmp_path):
    def station(t):
        return 0.3 * (1 + 0.5 * np.cos(2 * np.pi * 90 * t)) * np.cos(2 * np.pi * 2000 * t)

    recording, flags = (
        record(tmp_path / "am.wav", station),
        ("--demod=am", "--band=1500:2500", "--window=2048"),
    )
    assert ordertrack("run", recording, *flags, "--output", tmp_path / "am.jsonl").status == 0
    for figure in drawn(recording, *flags)[0], tracker.plot(tmp_path / "am.jsonl", recording):
        assert figure.axes[0].get_ylabel() == "Modulation frequency (Hz)"
        freq_hz, level_db = peaks(figure)
        assert freq_hz == pytest.approx([90, 90], abs=3) and level_db == pytest.approx([-6, -6], abs=0.5)


def test_a_history_shows_each_files_level_its_lines_and_its_alarms(drawn, ordertrack, tmp_path):
    def shaft(t):
        return 0.01 * np.cos(2 * np.pi * 500 * t)

    files = [record(tmp_path / f"{n}.wav", shaft, 1, 0.01 if n < 5 else 0.05, n) for n in range(7)]
    flags = "--window=512", "--baseline", tmp_path / "usual.json"
    assert ordertrack("run", *files[:4], "--learn=all", *flags).status == 0
    figure, summary = drawn(*files, *flags)
    assert "(file 6); the greatest: level +" in summary
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    expected = 10 * np.log10(0.01**2 + 2 * np.r_[[0.01] * 5, [0.05] * 2] ** 2)
    assert lines["overall"].get_ydata() == pytest.approx(expected, abs=0.7)
    assert lines["500 Hz"].get_ydata()[:5] == pytest.approx([-40] * 5, abs=0.5)
    assert lines["level alarm"].get_xdata().tolist() == [6, 7]


def test_one_window_shows_even_the_faintest_harmonic_of_its_family():
    members = [scripted.tone(k, 440.0 * k, size, signal=1, harmonic=k) for k, size in ((1, 1.0), (5, 1e-4))]
    spectrum = tracker.plot([scripted.window(0, members, signals=scripted.busy_window(0).signals[:1])]).axes[
        0
    ]
    assert spectrum.get_xlim()[1] > 2200 and [text.get_text() for text in spectrum.texts] == ["H1", "H5"]
