"""Feeding the page, and reading it as a user would."""

import numpy as np
from playwright.sync_api import expect

from tests import scripted
from tracker.results import Results, Snapshot

_COUNT_PIXELS = """(canvas, colour) => {
  const bytes = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
  const wanted = [1, 3, 5].map((i) => parseInt(colour.slice(i, i + 2), 16));
  let count = 0;
  for (let i = 0; i < bytes.length; i += 4) {
    count += wanted.every((value, k) => Math.abs(bytes[i + k] - value) < 12);
  }
  return count;
}"""


def feed(sink, *windows, live=(), spectra=True, **counters):
    """Each window by itself, so that none is left out of the history."""
    for window in windows:
        sink.write(Results.from_records([window]))
        if spectra:
            sink.show(snapshot_of(window))
        sink.board.flush()
    sink.status(scripted.status(signals=live, samples_analysed=windows[-1].start_sample + 1, **counters))


def snapshot_of(window):
    freq_hz, floor = np.linspace(-24e3, 24e3, 961), np.full(961, 1e-7)
    spectrum = floor.copy()
    for tone in window.tones:
        spectrum[np.argmin(np.abs(freq_hz - tone.freq_hz))] = tone.amplitude**2
    ladder = -100.0 * np.arange(8) - window.window_index  # L(0) tells which window it is of
    return Snapshot(window.channel, window.time_s, window.center_hz, freq_hz, spectrum, floor, ladder)


def open_busy(page, sink, **more):
    """The page, with 40 windows of `scripted.busy_window`."""
    sink.start(scripted.header())
    live = scripted.busy_signals("start", 39, center_hz=more.get("center_hz"))
    feed(sink, *(scripted.busy_window(i, **more) for i in range(40)), live=live)
    page.goto(sink.url)
    expect(page.locator("#count")).to_have_text("4 signals, 6 tones")
    settle(page)


def after_two_polls(page):
    """The page asks again only when it has dealt with the last answer."""
    for _ in range(2):
        page.wait_for_event("request")


def settle(page):
    """Wait until what has changed is laid out and drawn."""
    page.evaluate("async () => { for (const _ of [1, 2, 3]) await new Promise(requestAnimationFrame); }")


def place(page, chart, across, down=0.5):
    plot = page.locator(f"#{chart} .u-over")
    plot.scroll_into_view_if_needed()
    box = plot.bounding_box()
    return box["x"] + across * box["width"], box["y"] + down * box["height"]


def read_out(page, chart, across, down=0.5):
    page.mouse.move(*place(page, chart, across, down), steps=2)
    settle(page)
    return page.locator(f"#{chart} output").text_content()


def frequency_at(page, across):
    return float(read_out(page, "spectrum", across, 0.9).split()[0])


def pixels(page, chart, colour):
    return page.locator(f"#{chart} canvas").evaluate(_COUNT_PIXELS, colour)


def column(page, table, number):
    """Of the signals' own rows."""
    return page.locator(f"#{table} tbody tr:first-child td:nth-child({number})")
