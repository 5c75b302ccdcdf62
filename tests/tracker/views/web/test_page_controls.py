"""Zooming, pausing, picking a window and selecting text."""

import re

import pytest
from playwright.sync_api import expect

from tests import scripted
from tests.tracker.views.web.browsing import (
    after_two_polls,
    column,
    feed,
    frequency_at,
    open_busy,
    place,
    read_out,
    snapshot_of,
)
from tracker.results import Results
from tracker.views import history


def near(freq_hz):
    return pytest.approx(freq_hz, abs=300)


def numbered(index, **more):
    """A window whose tone, q1 and ladder each tell which it is."""
    return scripted.window(index, [scripted.tone(0, 1000.0 + index)], q1=index, **more)


def expect_window(page, index):
    expect(column(page, "signals", 3)).to_have_text([f"{1000 + index}.0"])
    expect(page.locator("#figures")).to_contain_text(f"q1{index}WMDL")
    assert read_out(page, "ladder", 0.04) == f"L(0) = -{index}.0"


def test_zoom_by_mouse_and_keyboard(page, sink):
    open_busy(page, sink)
    assert frequency_at(page, 0.5) == near(0)
    page.mouse.down()
    page.mouse.move(*place(page, "spectrum", 0.75), steps=2)
    page.mouse.up()
    assert frequency_at(page, 0.5) == near(6000)
    page.click("#reset")
    assert frequency_at(page, 0.75) == near(12_000)
    page.focus("#waterfall .chart")
    for key, freq_hz in (("+", 6000), ("ArrowUp", 10_800), ("-", 12_000), ("+", 6000), ("0", 12_000)):
        page.keyboard.press(key)
        assert frequency_at(page, 0.75) == near(freq_hz), key
    page.click("#fit")
    assert frequency_at(page, 0.5) == near(5000)  # between the strong tone and the wide signal's top


def test_zoom_by_touch(page, sink):
    open_busy(page, sink)
    session = page.context.new_cdp_session(page)

    def slide(*steps):
        for number, shares in enumerate([*steps, ()]):
            fingers = [dict(zip("xy", place(page, "spectrum", share), strict=True)) for share in shares]
            kind = "touchStart" if number == 0 else "touchMove" if shares else "touchEnd"
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})

    slide((0.4, 0.6), (0.35, 0.65), (0.3, 0.7))
    expect(page.locator("#reset")).to_be_enabled()
    assert frequency_at(page, 0.75) == near(6000)
    slide((0.75,), (0.6,), (0.5,))
    assert frequency_at(page, 0.5) == near(6000)


def test_all_panels_show_one_window_which_can_be_picked(page, sink):
    sink.start(scripted.header())
    feed(sink, *map(numbered, range(1, 6)))
    feed(sink, numbered(6), spectra=False)  # a newer window, of which there is no spectrum
    page.goto(sink.url)
    expect_window(page, 5)
    page.mouse.click(*place(page, "waterfall", 2.5 / 6))
    expect_window(page, 3)
    page.keyboard.press(",")
    expect_window(page, 2)
    expect(page.locator("#when")).to_have_text("paused at 32 ms")
    feed(sink, numbered(7))
    after_two_polls(page)
    expect_window(page, 2)
    page.click("#pause")
    expect_window(page, 7)


def test_a_paused_page_shows_another_channel_at_the_same_time(page, sink):
    def both(index):
        other = scripted.window(index, [scripted.tone(0, 2000.0 + index)], channel="y")
        feed(sink, numbered(index, channel="x"), other)

    sink.start(scripted.header())
    both(1)
    page.goto(sink.url)
    expect_window(page, 1)
    page.click("#pause")
    both(2)
    page.select_option("#channel", label="y")
    expect(column(page, "signals", 3)).to_have_text(["2001.0"])
    page.click("#pause")
    expect(column(page, "signals", 3)).to_have_text(["2002.0"])


def test_selected_text_stays_while_the_run_goes_on(page, sink):
    sink.start(scripted.header())
    feed(sink, numbered(1))
    page.goto(sink.url)
    column(page, "signals", 3).locator("span").dblclick()
    feed(sink, numbered(2))
    expect(page.locator("#when")).to_contain_text("while you select")
    after_two_polls(page)
    assert page.evaluate("String(getSelection())") == "1001.0"
    page.click("h1")
    expect_window(page, 2)


def test_a_brief_beep_in_a_long_file_is_the_loudest_window_and_can_be_picked(page, sink):
    count, beep = 6000, range(3333, 3341)
    hum, loud = scripted.tone(0, 440.0, 0.01, signal=0), scripted.tone(1, 9000.0, 0.5, signal=1)
    events = [
        scripted.track("start", 1, beep[0], beep[2]),
        scripted.signal("end", 1, beep[0], beep[-1], 9000.0),
    ]
    windows = [scripted.window(i, [hum, loud] if i in beep else [hum]) for i in range(count)]
    sink.start(scripted.header({"length": count * scripted.HOP}))
    for first in range(0, count, 100):  # only one window of each block has a spectrum
        sink.write(Results.from_records([*windows[first : first + 99], *events * (first == 3300)]))
        sink.write(Results.from_records([windows[first + 99]]))
        sink.show(snapshot_of(windows[first + 99]))
    sink.interlude(scripted.end(windows=count))
    page.goto(sink.url)
    expect(page.locator("#when")).to_contain_text("loudest")
    expect(column(page, "signals", 3)).to_have_text(["9000.0", "440.0"])
    page.mouse.click(*place(page, "waterfall", 0.2, 0.9))
    expect(column(page, "signals", 3)).to_have_text(["440.0"])
    x, y = place(page, "waterfall", 3337 / count, 15 / 48)
    page.mouse.click(x + 2, y)  # on its mark, which is wider than the beep is long
    expect(column(page, "signals", 3)).to_have_text(["9000.0", "440.0"])
    expect(page.locator("#when")).to_contain_text("paused at 35.")


def test_a_picked_window_that_is_no_longer_kept_is_said_to_be_gone(page, sink, monkeypatch):
    monkeypatch.setattr(history, "HISTORY_WINDOWS", 6)
    sink.start(scripted.header())
    feed(sink, *map(numbered, range(1, 7)), spectra=False)
    page.goto(sink.url)
    page.click("#pause")
    after_two_polls(page)
    feed(sink, *map(numbered, range(7, 30)), spectra=False)
    page.mouse.click(*place(page, "waterfall", 2.5 / 6))
    expect(page.locator("#gone")).to_contain_text(re.compile(r"The window at 4\d.* ms is gone"))
    expect(column(page, "signals", 3)).to_have_text(["1006.0"])
    page.click("#pause")
    expect(column(page, "signals", 3)).to_have_text(["1029.0"])
    expect(page.locator("#gone")).to_be_empty()
