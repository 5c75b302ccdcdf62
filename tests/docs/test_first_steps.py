"""The README and the quick start."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.docs.pages import ROOT, Section
from tests.docs.radios import CENTER_HZ, LATE_HZ, STEADY_HZ

README = Section("README.md")
DEMO, TESTS, PLOT, RUN_FILE, RUN_LIVE = README.commands
SHOWN_BY_DEMO, SHOWN_BY_PYTHON = README.blocks("text")


def step(heading):
    return Section("docs/quick-start.md", heading)


def carriers(table):
    """The frequencies that a fair share of the windows hold."""
    counts = pd.read_csv(table).rf_hz.round(-3).value_counts()
    return set(counts.index[counts > 20])


def test_the_demo_finds_the_signals_that_the_readme_shows(shell):
    assert step("See it work").commands == [DEMO.removeprefix("uv run ")]
    heading, *shown = SHOWN_BY_DEMO.splitlines()
    summary = shell.run(DEMO.removeprefix("uv run ")).err.splitlines()
    first = summary.index(f"{len(shown)} signals:") + 1
    assert summary[first].split() == heading.split()
    found, shown = (
        np.array(sorted((line.split()[1:5] for line in lines), key=lambda row: float(row[1])))
        for lines in (summary[first + 1 :][: len(shown)], shown)
    )
    assert list(found[:, 0]) == list(shown[:, 0])
    found, shown = found[:, 1:].astype(float), shown[:, 1:].astype(float)
    np.testing.assert_allclose(found[:, :2], shown[:, :2], atol=0.05)  # start and end, to a few hops
    np.testing.assert_allclose(found[:, 2], shown[:, 2], atol=1, rtol=0.01)


def test_ci_calls_the_readmes_test_command():
    assert f"check {TESTS}\n" in (ROOT / ".ci/run").read_text()


def test_the_readmes_python_prints_what_it_shows(capsys):
    README.run_python()
    assert capsys.readouterr().out == SHOWN_BY_PYTHON


def test_the_readme_draws_and_tracks_a_file(shell):
    shell.run(PLOT)
    assert Path("capture.png").read_bytes().startswith(b"\x89PNG")
    shell.run(RUN_FILE)
    assert carriers("tones.csv") == {STEADY_HZ, LATE_HZ}


def test_the_readme_tracks_a_stream(shell):
    tracker = shell.start(RUN_LIVE)
    listener = shell.start("ordertrack listen tcp://127.0.0.1:5556 --windows 100 --output heard.csv")
    shell.start("cat /dev/zero | ordertrack send - tcp://127.0.0.1:5555 --rate 250k")
    listener.wait()
    tracker.interrupt()
    assert len(pd.read_csv("heard.csv").query("order == 0 and sample_rate_hz == 250e3")) == 100


def test_a_recording_is_tracked_saved_and_plotted(shell, capfd):
    info, shown, _ = map(shell.run, step("Track a recording").commands)
    assert Path("capture.png").read_bytes().startswith(b"\x89PNG")
    assert "cu8" in info.out
    assert shown.records[0]["tones"][0]["rf_hz"] == pytest.approx(STEADY_HZ, abs=10)
    keeping = step("Keep the results")
    for command in keeping.commands:
        shell.run(command)
    assert carriers("tones.csv") == set(pd.read_csv("tracks.csv").mean_rf_hz.round(-3))
    assert Path("tones.png").read_bytes().startswith(b"\x89PNG")
    keeping.run_python()
    assert "count" in capfd.readouterr().out


def test_three_terminals_go_live(shell):
    listen, run, send = step("Go live").commands
    listener, tracker = shell.start(listen), shell.start(run)
    tracker.wait_for(lambda: "publishing" in tracker.log)
    while not listener.lines:  # as a user would, play it again if the listener was not up yet
        assert listener.process.poll() is tracker.process.poll() is None
        assert len(shell.jobs) < 30
        shell.start(send).wait()
    tracker.interrupt()
    listener.wait()
    assert f'"center_hz":{CENTER_HZ}' in listener.lines[-1]
