"""What the page shows and explains."""

from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests import scripted
from tests.tracker.views.test_terminal import summary
from tests.tracker.views.web.browsing import column, feed, open_busy, pixels, read_out, settle
from tracker.results import Results
from tracker.results.columns import FLAGS
from tracker.results.records import Counters
from tracker.views.units import PALETTE
from tracker.views.web import WebSink

OVERFLOWING = """() => [...document.querySelectorAll("body *:not(.uplot, .uplot *, option)")]
  .filter((node) => node.checkVisibility())
  .filter((node) => {
    const own = node.getBoundingClientRect();
    const outer = (node.closest("section") ?? document.body).getBoundingClientRect();
    const scrolls = node.matches(".scroll") && node.scrollWidth > node.clientWidth;
    return own.left < outer.left - 1 || own.right > outer.right + 1 || scrolls;
  })
  .map((node) => node.outerHTML.slice(0, 80))"""


def test_it_leads_with_the_signals_and_opens_them_to_their_tracks(page, sink):
    open_busy(page, sink)
    expect(page.locator(".place span:not(.badge)")).to_have_text(
        ["-15000 Hz", "-6000 Hz", "harmonics of 440 Hz", "wide, 12000 to 16000 Hz"]
    )
    expect(column(page, "signals", 1)).to_have_text(["2", "0", "1", "3"])  # the novel one, then the strongest
    expect(page.locator("#signals .novel")).to_contain_text("novel12000 to 16000 Hz, 4 kHz wide")
    expect(page.locator("#signals tr.strong")).to_contain_text(["-6000.0", "440.00"])
    expect(page.locator("#signals tr.faint")).to_contain_text(["-15000.0"])
    family = page.locator("#signals tbody", has_text="harmonics 1-3, 5 · THD 63.3 %")
    family.locator(".opener").click()
    expect(family.locator(".track:not(.note) td:nth-child(2)")).to_have_text(["H1", "H2", "H3", "H5"])

    assert pixels(page, "waterfall", "#ff5470") > 1000  # the novel signal's box
    assert pixels(page, "waterfall", PALETTE[0]) > 200 > 20 > pixels(page, "waterfall", PALETTE[3])
    assert read_out(page, "waterfall", 0.5, 10 / 48).startswith("signal 2 · wide, novel")
    assert read_out(page, "waterfall", 20.5 / 40, 30 / 48).startswith(
        "signal 0 · track 0\n-6000 Hz at 224.0 ms"
    )
    on_mark = read_out(page, "spectrum", 18 / 48, 16 / 100)  # the axis runs from 10 dB to -90
    assert on_mark.startswith("signal 0 · track 0\n-6000.0 Hz ± 0.30 Hz · -6.0 dB")


def test_every_term_is_explained_by_hover_focus_and_tap(page, sink):
    open_busy(page, sink)
    sink.write(Results.from_records([scripted.signal("end", 8, 0, 5)]))
    every_flag = scripted.busy_window(
        40, flags=[flag for flag in FLAGS if flag != "rate_unknown"], rpm=3000.0
    )
    feed(sink, every_flag, **{name: 1 for name in Counters.__struct_fields__ if name != "samples_analysed"})
    expect(page.locator("#health")).to_contain_text("records missed")
    named = page.eval_on_selector_all("[data-term]", "nodes => nodes.map((node) => node.dataset.term)")
    explained = page.evaluate("import('./static/terms.js').then(({ TERMS }) => Object.keys(TERMS))")
    assert {"order", "q1", "WMDL", "ladder", "knee", "±", "SNR", "digits", "zoom", "gap"} <= set(named)
    assert {*named, *FLAGS} <= set(explained)

    page.hover("#signals [data-term=SNR]")
    expect(page.locator("#tip")).to_contain_text("a tall peak can have a negative SNR")
    page.focus("#figures [data-term=q1]")
    expect(page.locator("#tip")).to_contain_text("knee")
    page.tap("[data-term=clipped]")
    expect(page.locator("#tip")).to_contain_text("rail")
    page.keyboard.press("Escape")
    expect(page.locator("#tip")).to_be_hidden()


def test_a_waiting_listener_names_its_endpoint_and_an_empty_panel_says_why(page):
    with closing(WebSink(0, endpoint="tcp://127.0.0.1:5556")) as sink:
        page.goto(sink.url)
        expect(page.locator("#state-note")).to_have_text(
            "No results have come from tcp://127.0.0.1:5556 yet."
        )
        expect(page.locator(".empty")).to_have_text(["Waiting for the first window."] * 6)
        feed(sink, scripted.window(0), spectra=False)
        expect(page.locator("#count")).to_have_text("only noise")
    reasons = ["no samples", "--full-ladder", "Nothing stands out", "No signal has ended"]
    expect(page.locator(".empty:visible")).to_contain_text(reasons)


def test_the_ended_list_keeps_the_strong_says_it_is_cut_and_sorts(page, sink):
    keys = [
        scripted.signal("end", n, n, n + 9, freq_hz, power=0.1 + n)
        for n, freq_hz in enumerate((697.0, 1209.0))
    ]
    dust = [scripted.signal("end", n, n, n + 3, 2000.0 + n, power=1e-14) for n in range(2, 500)]
    sink.write(Results.from_records([*keys, *dust, scripted.track("end", 77, 1, 10, 1209.0, signal=1)]))
    feed(sink, scripted.window(600))
    page.goto(sink.url)
    frequencies = column(page, "ended", 3)
    expect(frequencies.nth(0)).to_have_text("1209.0")
    expect(frequencies.nth(1)).to_have_text("697.0")
    expect(page.locator("#ended .cut")).to_contain_text("130 of 500")
    page.locator("#ended .opener").first.click()
    expect(page.locator("#ended .track")).to_contain_text(["track 77", "peak -20.0 dB"])
    for first in ("697.0", "2499.0"):
        page.click("#ended th:has-text('Frequency')")
        expect(frequencies.first).to_have_text(first)


def test_names_stay_text(page, sink):
    names = ["<script>document.body.remove()</script>", "<img src=x onerror=alert(1)>", "=1+1"]
    sink.start(scripted.header({"name": "<b>bold.csv"}))
    feed(sink, *(scripted.window(0, channel=name) for name in names))
    page.goto(sink.url)
    expect(page.locator("#channel option")).to_have_text(names)
    expect(page.locator("#source")).to_have_text("<b>bold.csv")
    assert page.locator("body script, body img, header b").count() == 0


@pytest.mark.parametrize("width", [400, 1100])
def test_nothing_is_cut_off(page, sink, width):
    page.set_viewport_size({"width": width, "height": 800})
    open_busy(page, sink, center_hz=1296.2e6, flags=["knee_uncertain", "transient"], rpm=3000.0)
    sink.start(scripted.header({"name": "a_long_name_without_any_break" * 3}))
    sink.write(Results.from_records([scripted.signal("end", 12345, 0, 5, center_hz=1296.2e6)]))
    sink.board.flush()
    expect(page.locator("#ended")).to_contain_text("12345")
    page.locator("#signals tbody", has_text="THD").locator(".opener").click()
    for chart, across, down in (("spectrum", 18 / 48, 0.16), ("waterfall", 0.98, 10 / 48)):
        assert read_out(page, chart, across, down).startswith("signal")
        assert page.evaluate(OVERFLOWING) == []
    page.hover("#signals [data-term=SNR]")
    settle(page)
    assert page.evaluate(OVERFLOWING) == []


def test_an_ended_signal_has_its_end_its_sweep_and_its_harmonic_numbers(page, sink):
    open_busy(page, sink)
    sweep = scripted.signal("end", 7, 0, 30, 2000.0, low_hz=1000.0, high_hz=3000.0)
    third = scripted.track("end", 3, 0, 39, 1320.0, signal=1)
    sink.write(Results.from_records([third, sweep, *scripted.busy_signals("end", 39)]))
    sink.board.flush()
    expect(page.locator("#ended th").nth(4)).to_contain_text("End")
    swept = page.locator("#ended tbody", has_text="moves over 1000 to 3000 Hz")
    expect(swept.locator("td").nth(4)).to_have_text("331")
    family = page.locator("#ended tbody", has_text="harmonics 1-3, 5 · THD 63.3 %")
    family.locator(".opener").click()
    expect(family.locator(".track:not(.note) td:nth-child(2)")).to_have_text(["H3"])


def test_an_unconfirmed_tone_has_no_dash_before_its_frequency(page, sink):
    feed(sink, scripted.window(0, [scripted.tone(0, 15_621.0)]))
    page.goto(sink.url)
    expect(page.locator(".place > *:not(.badge)")).to_have_text(["new", "15621 Hz"])


def test_a_real_tone_has_one_level_while_on_when_ended_and_in_the_summary(page, sink):
    start = scripted.header({"real": True})
    window = scripted.window(9, [scripted.tone(0, 1000.0, 0.1, signal=0)])
    ended = scripted.signal("end", 0, 0, 9, power=0.1**2 / 2)
    sink.start(start)
    sink.write(Results.from_records([ended]))
    feed(sink, window)
    page.goto(sink.url)
    expect(column(page, "signals", 6)).to_have_text(["-20.0"])
    expect(column(page, "ended", 7)).to_have_text(["-20.0"])
    assert summary([window, ended], start=start).splitlines()[3].split()[5] == "-20.0"


def test_a_level_alarm_is_named_with_its_rise_and_holds_the_loudest_window(page, sink):
    alarm = {"kind": "wide", "low_hz": 2e3, "high_hz": 6e3, "novel": True, "rise_db": 12.0, "power": 1.0}
    sink.start(scripted.header({"length": 40 * scripted.HOP}))
    hums = [scripted.window(i, [scripted.tone(0, 440.0, 0.1 if i < 20 else 0.05)]) for i in range(40)]
    feed(sink, *hums, live=[scripted.signal("start", 5, 30, 33, 4e3, **alarm)])
    page.goto(sink.url)
    expect(page.locator("#places")).to_contain_text("level +12.0 dB, 2000 to 6000 Hz")
    expect(page.locator("#signals .novel")).to_contain_text("2000 to 6000 Hz is 12.0 dB louder than usual")
    settle(page)
    assert read_out(page, "waterfall", 0.95, 20 / 48).startswith("signal 5 · level +12.0 dB")

    sink.write(Results.from_records([scripted.signal("end", 5, 30, 39, 4e3, **alarm)]))
    sink.interlude(scripted.end(windows=40))
    expect(column(page, "ended", 2)).to_have_text(["level"])
    expect(page.locator("#when")).to_contain_text("loudest")
    expect(page.locator("#places")).to_contain_text("level +12.0 dB")


def test_a_laptops_screen_has_room_for_the_ended_list_and_the_spectrums_read_out(page, sink):
    page.set_viewport_size({"width": 1280, "height": 800})
    sink.write(Results.from_records([scripted.signal("end", n, 0, 5) for n in range(10, 40)]))
    open_busy(page, sink)
    expect(column(page, "ended", 1).nth(9)).to_be_in_viewport(ratio=0.9)
    assert read_out(page, "spectrum", 18 / 48, 0.16).startswith("signal 0")
    words, plot = (page.locator(f"#spectrum {part}").bounding_box() for part in ("output", ".u-over"))
    assert words["y"] + words["height"] <= plot["y"] + 1
