import io
import re

import pytest
from rich.console import Console

from tests import scripted
from tests.scripted import tone, window
from tracker.views.closing_summary import SummarySink
from tracker.views.leaders import KEPT, LISTED
from tracker.views.terminal import ProgressSink, TerminalSink

ESCAPES = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


def console(terminal=True):
    return Console(
        file=io.StringIO(), force_terminal=terminal, width=80, height=24, _environ={"TERM": "xterm"}
    )


def last_frame(*batches, truth=None, **run):
    screen = console()
    scripted.play(TerminalSink(truth, screen), *batches, **run)
    return ESCAPES.sub("", screen.file.getvalue().rpartition("\x1b[2K")[2]).splitlines()


def rows(lines):
    return [line.split() for line in lines]


def summary(*batches, **run):
    screen = console(terminal=False)
    scripted.play(SummarySink(screen), *batches, **run)
    return screen.file.getvalue()


def test_the_table_shows_each_tone_at_the_digits_that_it_has_earned():
    tones = [tone(7, 80_022.4321, signal=3), tone(4, 90_000.0, 0.01)]
    events = [scripted.signal("start", 3, 0, 2)]
    lines = last_frame([*events, window(375, tones, center_hz=433.92e6)], finish=scripted.end(gaps=2))
    assert lines[3].startswith("1 signal, 2 tones at 4.01 s") and "Frequency MHz" in lines[4]
    assert rows(lines)[5] == ["3", "tone", "434.0000224", "0.30", "0.100", "-20.0", "20.0", "4", "s"]
    assert rows(lines)[6] == ["-", "tone", "434.0100000", "0.30", "0.0100", "-40.0", "20.0", "new"]
    assert [row[:2] for row in rows(lines)[7:10]] == [["order", "2"], ["q1", "1"], ["WMDL", "1"]]
    assert "gaps 2" in lines[-1]


def test_a_family_and_a_novel_wide_signal_are_described():
    lines = last_frame([*scripted.busy_signals("start", 9), scripted.busy_window(9)])
    assert lines[3].startswith("4 signals, 6 tones")
    family = next(i for i, line in enumerate(lines) if "harmonic " in line)
    assert lines[family].split()[:4] == ["1", "harmonic", "440.00", "0.020"]
    assert lines[family + 1].strip() == "harmonics 1-3, 5 · THD 63.3 %"
    assert [row[2] for row in rows(lines[family + 2 : family + 6])] == ["H1", "H2", "H3", "H5"]
    assert lines[family + 7].strip() == "NOVEL 12000 to 16000 Hz, 4 kHz wide"


def test_a_large_family_lists_its_strongest_tracks_and_keeps_its_thd_in_sight():
    members = [tone(k, 100.0 * k, 0.1 / k, signal=1, harmonic=k) for k in range(1, 100, 2)]
    lines = last_frame([window(0, members, signals=scripted.busy_window(0).signals[:1])])
    assert len(lines) <= 24 and lines[6].strip() == "harmonics 1, 3, 5, 7 and 46 more up to 99 · THD 63.3 %"
    assert [row[2] for row in rows(lines[7:10])] == ["H1", "H3", "H5"]


def test_the_truth_stands_beside_the_tones():
    truth = [(1000.5, 0.1), (7000.0, 0.1)]
    table = rows(last_frame([window(0, [tone(0, 1000.0), tone(1, 3000.0)])], truth=lambda time_s: truth))
    assert [row[4] for row in table if row[-1:] == ["new"]] == ["1000.50", "none"]
    assert ["missed", "7000.00"] in table


@pytest.mark.parametrize("channels", [1, 2, 9])
def test_many_tones_and_channels_fit_80_by_24(channels):
    tones = [tone(k, 100.0 * k, 1e-5 * (k + 1), signal=1_000_000 + k) for k in range(60)]
    more = {"center_hz": 5.8e9, "rpm": 3000.0}
    lines = last_frame([window(0, tones, channel=f"{n}" * 90, **more) for n in range(channels)])
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert any(
        line.split()[:1] == ["1000059"] and line.split()[-1] == "20.0" for line in lines
    )  # the strongest
    assert any("weaker" in line for line in lines) and "no loss" in lines[-1]


@pytest.mark.parametrize("name", [*scripted.AWKWARD_NAMES, "\x1b]0;title\x07"])
def test_names_stay_text(name):
    shown = name.replace("\x1b", r"\x1b").replace("\x07", r"\x07")
    records = [window(0, [tone(0, 1.0)], channel=name), scripted.track("end", 0, 0, 0, channel=name)]
    lines = last_frame(records, start=scripted.header({"name": f"tcp://{name}"}))
    assert shown in lines[0] and shown in lines[3]
    assert shown[:8] in summary(records)


def test_off_a_terminal_the_view_is_plain_and_progress_is_silent():
    view, progress = console(terminal=False), console(terminal=False)
    for sink in (TerminalSink(console=view), ProgressSink(progress)):
        scripted.play(sink, [window(0, [tone(0, 1234.5)])])
    text = view.file.getvalue()
    assert "order 1" in text and "1234.5" in text
    assert "\x1b" not in text and not progress.file.getvalue()


def test_off_a_terminal_a_quick_file_gets_tables_from_along_its_length():
    screen = console(terminal=False)
    windows = [window(i, [tone(0, 1234.5)] * (300 < i < 500)) for i in range(1200)]
    scripted.play(
        TerminalSink(console=screen), windows, start=scripted.header({"length": 1200 * scripted.HOP})
    )
    assert screen.file.getvalue().count("order") == 13 and screen.file.getvalue().count("1234.5") == 2


def test_a_file_shows_its_progress():
    start = scripted.header({"length": 4 * scripted.WINDOW})
    assert "25%" in last_frame([window(0)], start=start, finish=scripted.end("stopped"))[-1]


def test_the_summary_accounts_for_every_sample_and_lists_the_tracks():
    counts = {"samples_received": 96_100, "samples_analysed": 96_000, "samples_pending": 100}
    text = summary([window(0), scripted.track("end", 5, 0, 375, 1234.56)], finish=scripted.end(**counts))
    assert "96,100 received = 96,000 analysed + 0 skipped + 100 pending" in text
    assert "48 kS/s (1.0x real time), no loss" in text
    assert ["5", "0.011", "4.011", "1234.6", "0", "-20.0", "20.0"] in rows(text.splitlines())


def test_a_late_listener_does_not_pass_the_runs_time_off_as_its_own():
    assert "1 of the run's 1,400 windows in" in summary([window(0)], finish=scripted.end(windows=1400))
    assert ": 1 window in" in summary([window(0)], finish=scripted.end(windows=1))


def test_a_rate_learned_late_puts_the_whole_summary_in_hertz_and_seconds():
    in_samples = {"freq_hz": 0.25, "start_s": 4800.0, "time_s": 9600.0}
    early = [
        window(0, sample_rate_hz=1.0, flags=["rate_unknown"]),
        scripted.track("start", 0, 0, 9, **in_samples),
    ]
    late = [scripted.track("end", 0, 0, 9, **in_samples), window(30), scripted.track("end", 1, 30, 60, 12e3)]
    headings, *table = rows(summary(early, late).splitlines())[2:]
    assert headings[:7] == ["Track", "Start", "ms", "End", "ms", "Mean", "Hz"]
    assert [row[:4] for row in table] == [["0", "100", "200", "12000.0"], ["1", "331", "651", "12000.0"]]


def test_the_summary_keeps_only_the_longest_of_endless_tracks():
    screen = console(terminal=False)
    sink = SummarySink(screen)
    batches = [
        [
            scripted.track(event, n, n, n + (500 if n == 42 else 3))
            for n in range(k, k + 100)
            for event in ("start", "end")
        ]
        for k in range(0, 3000, 100)
    ]
    scripted.play(sink, [window(0)], *batches)
    table = rows(screen.file.getvalue().splitlines())
    assert table[1][:2] == ["3,000", "tracks:"] and "42" in [row[0] for row in table]
    assert len(table) - 4 == LISTED and table[-1][:2] == ["and", "2,980"]
    assert len(sink._tracks.ended) <= 2 * KEPT and not sink._tracks.live


def test_the_summary_leads_with_what_is_novel_and_with_the_fundamental():
    lines = summary([*map(scripted.busy_window, range(9)), *scripted.busy_signals("end", 8)]).splitlines()
    assert lines[0] == "Novel: 1 signal from 10.7 ms; the greatest: wide, 12000 to 16000 Hz"
    assert lines[1] == "Fundamental: 440.0 Hz · harmonics 1-3, 5 · THD 63.3 %"


def test_the_summary_gives_a_run_ups_range_and_numbers_its_tracks():
    windows = [scripted.busy_window(i, 400.0 + 50 * i) for i in range(9)]
    text = summary([*windows, scripted.busy_signals("end", 8)[1], scripted.track("end", 3, 0, 8)])
    assert text.startswith("Fundamental: 400 to 800 Hz") and text.endswith("  H3\n")


def test_the_summary_folds_faint_spurs_away_unless_they_are_novel():
    spurs = [scripted.signal("end", n, 0, 99, 16e3 + n, power=1e-9, novel=n == 5) for n in range(1, 9)]
    lines = summary([window(0), scripted.signal("end", 0, 0, 50), *spurs]).splitlines()
    assert [row[0] for row in rows(lines[4:6])] == ["5", "0"]
    assert lines[6].startswith("and 7 briefer or fainter, up to -90.0 dB at 1600")


def test_a_passing_family_does_not_lead_the_summary():
    family = scripted.busy_signals("end", 8)[1]
    assert summary([scripted.busy_window(0), family, scripted.signal("end", 0, 0, 999)]).startswith(
        "Finished"
    )
