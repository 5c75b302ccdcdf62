import json
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.docs.pages import Section
from tests.docs.radios import BURST_HZ, LATE_HZ, STEADY_HZ


def recipe(heading):
    return Section("docs/recipes.md", heading)


def test_an_rtl_sdr_logs_its_carriers(shell):
    _, tracker = map(shell.start, recipe("An RTL-SDR").commands)
    tracker.wait_for(lambda: sum('"order":2' in line for line in tracker.lines) > 50)
    tracker.interrupt()
    assert set(pd.read_csv("heard.csv").mean_rf_hz.round(-2)) == {STEADY_HZ, LATE_HZ}


@pytest.mark.parametrize(
    "command", recipe("Other radios, through a pipe").commands, ids=lambda command: command.split()[0]
)
def test_a_pipe_is_described_as_its_tool_was_set(shell, command):
    pipe = shell.start(command)
    pipe.wait()
    tones = pd.json_normalize([json.loads(line) for line in pipe.lines], "tones")
    assert tones.rf_hz.median() == pytest.approx(STEADY_HZ, abs=10)
    assert tones.amplitude.median() == pytest.approx(0.3, rel=0.01)
    assert len(tones) == pytest.approx(len(pipe.lines), rel=0.02)


def test_a_flowgraph_prints_its_tones(shell, needs_gnuradio):
    flowgraph, tracker = map(shell.start, recipe("A GNU Radio flowgraph").commands)

    def printed():
        return [json.loads(line.partition(":")[2]) for line in flowgraph.lines if " s: " in line]

    flowgraph.wait_for(lambda: pytest.approx([-45e3, 20e3], abs=5) in printed())
    tracker.interrupt()


def test_a_vibration_log_gives_its_lines(shell, capfd):
    page = recipe("A vibration CSV")
    make, *commands = page.commands
    shell.start(make).wait()
    for command in commands:
        shell.run(command)
    assert sorted(pd.read_csv("lines.csv").mean_freq_hz) == pytest.approx([24.7, 49.4, 74.1, 88.4], abs=0.05)
    assert Path("pump.png").read_bytes().startswith(b"\x89PNG")
    page.run_python()
    assert [capfd.readouterr().out] == page.blocks("text")


def test_a_run_up_gives_its_speed_and_orders(shell, capfd):
    page = recipe("Speed and orders through a run-up")
    make, command = page.commands
    shell.start(make).wait()
    shell.run(command)
    rows = pd.read_csv("fan.csv")
    assert list(rows.rpm) == pytest.approx(list(600 + 150 * rows.time_s), abs=0.5)
    lasting = rows.groupby("track").shaft_order.agg(["median", "size"]).query("size > 3")
    assert sorted(lasting["median"]) == pytest.approx([1, 2, 7], abs=0.005)
    assert set(lasting["size"]) == {rows.window_index.nunique()}
    page.run_python()
    assert [capfd.readouterr().out] == page.blocks("text")


def figures_of(heading, shell, capfd):
    """The numbers in each line that a recipe prints, which the page must show but for their last digits."""
    page = recipe(heading)
    make, *commands = page.commands
    shell.start(make).wait()
    for command in commands:
        shell.run(command)
    page.run_python()
    printed, shown = (
        np.array([re.findall(r"-?\d+\.\d+", line) for line in text.splitlines()], float)
        for text in (capfd.readouterr().out, *page.blocks("text"))
    )
    np.testing.assert_allclose(printed, shown, rtol=0.01, atol=2e-4)
    return printed.T


def test_a_hammer_test_gives_its_modes(shell, capfd):
    freqs, damping, std, starts = figures_of("Modes and damping from a hammer test", shell, capfd)
    assert list(freqs) == pytest.approx([87, 243, 251, 918], abs=0.15)
    assert (abs(damping - [1.2, 0.8, 0.6, 2]) < 4 * std + 0.0005).all()
    assert list(starts) == pytest.approx([2, 5, 3, 8], rel=0.01)


def test_three_phases_give_their_frequency_angles_and_distortion(shell, capfd):
    freqs, volts, degrees, thd = figures_of("Frequency, THD and the angles of three phases", shell, capfd)
    assert list(freqs) == pytest.approx([49.97] * 3, abs=0.002)
    assert [*volts, *degrees] == pytest.approx([230, 226, 232, 0, -121.5, 119.2], abs=0.15)
    assert list(thd) == pytest.approx([4.89] * 3, abs=0.03)


def summaries_of(page, shell):
    make, *commands = page.commands
    shell.start(make).wait()
    jobs = []
    for command in commands:
        jobs.append(shell.start(command))
        jobs[-1].wait()
    return [job.log for job in jobs]


def test_an_envelope_tells_a_damaged_bearing(shell):
    page = recipe("Is this bearing damaged?")
    january, december = summaries_of(page, shell)
    assert "harmonic" not in january and page.blocks("text")[0] in december
    assert "1 signal:" in december and Path("december.png").read_bytes().startswith(b"\x89PNG")


def test_snapshots_raise_alarms_from_the_month_of_the_crack(shell):
    page = recipe("A machine over months of snapshots")
    assert page.blocks("text")[0] in summaries_of(page, shell)[-1]
    shell.run("ordertrack run year --baseline usual.json --signals signals.csv --output year.jsonl")
    loud = pd.read_csv("signals.csv").query("novel == True")
    assert set(loud.start_s // 3 + 1) == {10, 11, 12}
    shell.start("ordertrack batch year --baseline usual.json --output results --workers 1").wait()
    months = pd.read_csv("results/summary.csv").tail(5)
    assert list(months.level_db.round(1)) == [-28.1, -28.1, -27.3, -25.4, -21.7]
    assert list(months.novel_signals > 0) == [False, False, True, True, True]


def test_a_squelch_tone_is_read_under_speech(shell):
    page = recipe("A squelch tone")
    heading, shown = map(str.split, page.blocks("text")[0].splitlines())
    *_, headings, row = map(str.split, summaries_of(page, shell)[0].splitlines())
    assert headings == heading and (row[3], row[-1]) == (shown[3], shown[-1]) == ("103.500", "500")


def test_a_converter_gives_its_distortion(shell, capfd):
    sinad = -10 * np.log10(5e-4**2 + (0.4**2 + 1 / 12) / (2000**2 / 2))
    figures = figures_of("Testing an ADC", shell, capfd).ravel()
    assert list(figures) == pytest.approx([20 * np.log10(5e-4), sinad, -20 * np.log10(4e-4)], abs=0.2)


def test_a_beacon_gives_the_receivers_error(shell, capfd):
    (ppm,), _ = figures_of("A receiver's error in ppm", shell, capfd)
    assert ppm == pytest.approx(23.417, abs=5e-5)


def test_the_alarm_names_a_new_burst_of_35_ms_alone(shell):
    page = recipe("An alarm on anything new")
    shell.save(*page.blocks("python"))
    _, alarm, tracker = map(shell.start, page.commands)
    alarm.wait_for(lambda: any(line.startswith("new") for line in alarm.lines))
    tracker.interrupt()
    (words,) = (line.split() for line in alarm.lines if line.startswith("new"))
    assert (words[1], float(words[4])) == ("wide", pytest.approx(BURST_HZ / 1e6, abs=0.002))
    assert Path("usual.json").exists()


def test_the_papers_example_prints_what_the_page_shows(capsys):
    page = recipe("The paper's example")
    page.run_python()
    assert [capsys.readouterr().out] == page.blocks("text")


def thermometer(celsius):
    """The keying of a Nexus sensor at 250 kS/s: pulses of 0.5 ms, whose gaps are the bits, in six repeats."""
    bits = f"{0x5A:08b}1000{round(10 * celsius):012b}1111{40:08b}"
    gaps = [1000, *(500 if bit == "1" else 250 for bit in bits)] * 6 + [1000, 0]
    return np.concatenate([np.r_[np.ones(125), np.zeros(gap)] for gap in gaps])


@pytest.mark.skipif(not shutil.which("rtl_433"), reason="rtl_433 is not installed (apt install rtl-433)")
def test_a_decoder_reads_each_cut(shell):
    quiet = np.zeros(100_000)
    key = np.concatenate([quiet, thermometer(21.5), quiet, thermometer(22.5), quiet])
    wave = 80 * key * np.exp(0.7j * np.arange(len(key)))
    parts = wave.view(float) + np.random.default_rng(0).normal(127.5, 2, 2 * len(key))
    np.rint(parts).astype(np.uint8).tofile("sensors_433.92M_250k.cu8")
    cut, decode = recipe("From a row to a decoder").commands
    assert shell.run(cut).out == "wrote 2 cuts to cuts\n"
    decoder = shell.start(decode)
    decoder.wait()
    heard = [json.loads(line) for line in decoder.lines]
    assert [each["temperature_C"] for each in heard if each["model"] == "Nexus-TH"] == [21.5, 22.5]
