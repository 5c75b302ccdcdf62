"""The page beside real runs, and the state that it gives them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
import numpy as np
import pytest
from playwright.sync_api import expect

from tests import scripted
from tests.sources.live.harness import SYSTEM_PYTHON, free_endpoint
from tests.tracker.views.web.browsing import (
    after_two_polls,
    column,
    feed,
    frequency_at,
    open_busy,
    pixels,
    place,
)
from tracker.results import Results
from tracker.views.units import PALETTE
from tracker.views.web import WebSink

FLOWGRAPH = Path(__file__).parents[4] / "examples" / "flowgraph.py"
COMPILING_MS = 600_000

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal and signals")


@contextmanager
def running(*command, **pipes):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def serving(*args):
    """With a terminal for its input, a command's page outlasts its run."""
    keyboard, terminal = os.openpty()
    command = sys.executable, "-m", "tracker", *args, "--web", "0"
    with open(keyboard), open(terminal), running(*command, stdin=terminal, stderr=subprocess.PIPE) as process:
        yield process


def url_of(process):
    return next(url[0] for line in process.stderr if (url := re.search(r"http://\S+", line)))


def expect_dimmed(page, dimmed):
    expect(page.locator("#signals table")).to_have_css("opacity", "0.45" if dimmed else "1")


@needs_posix
def test_the_demo_is_drawn_and_ends_on_its_loudest_window(page):
    with serving("demo", "--fast", "--windows", "900") as demo:
        page.goto(url_of(demo))
        expect(page.locator("#state")).to_have_text("finished", timeout=COMPILING_MS)
        expect(page.locator("#when")).to_contain_text("loudest")
        expect(page.locator("#ended tbody", has_text="wide").last).to_contain_text("kHz wide")
        expect(page.locator("#ended tbody", has_text="harmonic")).to_contain_text("3100.0")
        carrier = page.locator("#signals tr", has_text="5000.00").locator("td").all_text_contents()
        assert float(carrier[2]) == pytest.approx(5000, abs=1)
        colour = PALETTE[int(carrier[0]) % len(PALETTE)]
        drawn = {"spectrum": colour, "waterfall": colour, "orders": "#38bdf8", "ladder": "#fb923c"}
        assert [chart for chart in drawn if pixels(page, chart, drawn[chart]) < 10] == []


@needs_posix
def test_a_listener_follows_gnu_radio_through_an_end_and_a_crash(needs_gnuradio, page):
    samples, results, unused = free_endpoint(), free_endpoint(), free_endpoint()
    run = "run", samples, "--rate", "250k", "--hop", "8192", "--publish", results

    def expect_both_tones():
        expect(page.locator("#state")).to_have_text("running", timeout=COMPILING_MS)
        expect(page.locator("#places")).to_contain_text(re.compile(r"-4[45]\.\d+ kHz.*(19|20)\.\d+ kHz"))
        expect(page.locator("#count")).to_have_text("2 signals, 2 tones")
        expect_dimmed(page, False)

    with (
        running(SYSTEM_PYTHON, FLOWGRAPH, samples, unused),
        serving("listen", results, "--follow") as listener,
        serving(*run) as first,
    ):
        page.goto(url_of(first))
        expect_both_tones()
        expect(page.locator("#spectrum canvas")).to_be_visible()
        page.goto(url_of(listener))
        expect_both_tones()
        first.send_signal(signal.SIGINT)
        expect(page.locator("#state")).to_have_text("stopped")
        expect(page.locator("#ended tbody", has_text="20.000").first).to_be_visible()
        expect_dimmed(page, True)
        first.communicate()

        with serving(*run, "--emit", "changes") as second:
            expect_both_tones()
            expect(page.locator("#state-note")).to_contain_text("only changes")
            expect(column(page, "signals", 8).first).to_have_text(
                re.compile(r"\d s")
            )  # it ages with no change
            second.kill()
            expect(page.locator("#state")).to_have_text("publisher lost")
            expect_dimmed(page, True)


def test_a_new_run_starts_from_nothing(page, sink):
    open_busy(page, sink)
    page.locator("#waterfall .chart").press("+")
    sink.write(Results.from_records(scripted.busy_signals("end", 39)))
    sink.interlude(scripted.end(windows=40, gaps=3))
    expect(page.locator("#run")).to_have_text("finishedThe run had 4 signals.")
    expect(column(page, "ended", 1)).to_have_count(4)
    expect(page.locator("#health .alarm")).to_have_text("gaps3")

    sink.start(msgspec.structs.replace(scripted.header(), run_id="second"))
    feed(sink, scripted.window(0, [scripted.tone(1, 2222.0)], run_id="second"))
    expect(column(page, "signals", 3)).to_have_text(["2222.0"])
    expect(page.locator("#health")).to_contain_text("windows1windows skipped0gaps0")
    expect(page.locator("#ended .empty")).to_be_visible()
    expect(page.locator("#reset")).to_be_disabled()
    assert frequency_at(page, 0.75) == pytest.approx(12_000, abs=300)


def test_it_dims_while_disconnected_and_reconnects_by_itself(page, sink):
    open_busy(page, sink)
    expect_dimmed(page, False)
    sink.close()
    expect(page.locator("#state")).to_have_text("disconnected")
    expect_dimmed(page, True)
    with closing(WebSink(urlsplit(sink.url).port)) as second:
        feed(second, scripted.window(0, [scripted.tone(1, 2222.0)], run_id="second"))
        expect(column(page, "signals", 3)).to_have_text(["2222.0"])
        expect_dimmed(page, False)


@pytest.mark.parametrize(
    "hold",
    [
        lambda page: page.mouse.click(*place(page, "waterfall", 0.5)),
        lambda page: page.click("#pause"),
        lambda page: column(page, "signals", 3).first.locator("span").dblclick(),
    ],
    ids=["picked", "paused", "selected"],
)
def test_a_page_that_stands_still_shows_nothing_of_its_run_after_a_restart(page, sink, hold):
    open_busy(page, sink)
    hold(page)
    expect(page.locator("#when")).to_contain_text(re.compile("paused|select"))
    sink.close()
    with closing(WebSink(urlsplit(sink.url).port)) as second:
        expect(page.locator("#count")).to_have_text("No results yet")
        expect(page.locator("#signals table")).to_be_hidden()
        feed(second, scripted.window(0, [scripted.tone(1, 2222.0)], run_id="second"))
        expect(column(page, "signals", 3)).to_have_text(["2222.0"])
        expect(page.locator("#pause")).to_have_text("Pause")


def test_a_paused_page_lists_the_signals_that_ended_with_the_run(page, sink):
    open_busy(page, sink)
    page.click("#pause")
    after_two_polls(page)
    sink.write(Results.from_records(scripted.busy_signals("end", 39)))
    sink.interlude(scripted.end(windows=40))
    expect(page.locator("#state-note")).to_have_text("The run had 4 signals.")
    expect(column(page, "ended", 1)).to_have_count(4)
    expect(page.locator("#pause")).to_have_text("Resume")


@needs_posix
def test_a_demodulated_run_is_shown_in_the_terms_of_its_modulation(page, tmp_path):
    t, recording = np.arange(48_000) / 48e3, tmp_path / "fm.cf32"
    noise = np.random.default_rng(0).normal(0, 0.003, (t.size, 2)) @ [1, 1j]
    (np.exp(2j * np.pi * 9000 * t + 5j * np.sin(2 * np.pi * 100 * t)) + noise).astype("c8").tofile(recording)
    flags = "--rate=48k", "--center=145M", "--band=5k:13k", "--demod=fm", "--window=8192"
    with serving("run", recording, *flags) as run:
        page.goto(url_of(run))
        expect(page.locator("#state")).to_have_text("finished", timeout=COMPILING_MS)
        expect(page.locator("#settings")).to_contain_text("FM deviation of 145.005 to 145.013 MHz")
        expect(page.locator("#signals thead")).to_contain_text("Deviation")
        assert float(column(page, "signals", 3).first.text_content()) == pytest.approx(100, abs=0.1)
        expect(column(page, "signals", 5).first).to_have_text("500")
        assert frequency_at(page, 0.5) == pytest.approx(6000, abs=100)  # the band is decimated by 2
