"""The `wide` signals: takes over the transmissions that were found, and announces, lists and ends them."""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import State
from tracker.core.report import Report, WindowRow
from tracker.core.signals.ledger import NONE, WIDE, Entry, Ledger, list_in_window, open_entry, publish
from tracker.core.signals.novelty import NOVEL, USUAL, Novelty, judge
from tracker.core.signals.tone import Trails, end_tone_signal
from tracker.core.signals.tuning import (
    CALM_SAMPLES,
    CLEAR_SIGHTINGS,
    LEAST_FRAMES,
    MOST_WIDES,
    ONSET_SAMPLES,
    PEAK_SWING,
)
from tracker.core.tracks.memory import Tracks
from tracker.core.transmissions.finder import Transmission
from tracker.core.transmissions.frames import Frames, power_between
from tracker.core.transmissions.tuning import DROP, FAINT, SAME_LEVEL, WEAKER

_FIGURES = "start_s end_s low_hz high_hz freq_hz power snr_db level top reach_low_hz reach_high_hz"
ROW = np.dtype(
    [
        *((name, "f8") for name in _FIGURES.split()),  # as `Transmission.figures` gives them
        ("has_onset", "?"),
        ("has_ended", "?"),
        ("entry", "i8"),  # in the ledger, from its start to its end
        ("is_done", "?"),  # its end has been published, and it stays for the windows that still hold it
        ("has_grown", "?"),  # so its figures must start afresh
        ("heard_s", "f8"),  # when it was last on, which may be since the last judgement
    ],
    align=True,
)
Wide = Annotated[Any, ROW, 0]


class Wides(State):
    frames: Frames
    report: Report
    ledger: Ledger
    novelty: Novelty
    trails: Trails
    tracks: Tracks
    rows: Annotated[np.ndarray, ROW, 1]
    decided_s: float
    """Every transmission that began earlier has a row."""
    is_on_air: bool
    overflowed: bool


def post(wides: Wides, posted: list[Transmission], found: list[Transmission]) -> list[Transmission]:
    """Give a row to each transmission just found. Take whose the rows were, and return whose they are."""
    old = dict(zip(posted, wides.rows, strict=True))
    recent_s = wides.frames.end_s - 2 / wides.report.bin_hz
    lingering = [each for each in posted if each not in found and each.end_s > recent_s]
    kept = sorted(found, key=lambda each: each not in old)[:MOST_WIDES]
    wides.overflowed |= len(kept) < len(found)
    posted = sorted([*lingering, *kept], key=lambda each: each.start_s)
    rows = np.zeros(len(posted), ROW)
    for index, each in enumerate(posted):
        entry, is_done = (old[each]["entry"], old[each]["is_done"]) if each in old else (NONE, False)
        figures = each.figures(wides.frames)
        rows[index] = (*(figures[name] for name in (ROW.names or ())[:-4]), entry, is_done, False, each.end_s)
    wides.rows = rows
    return posted


@kernel
def _slack_s(wides: Wides) -> float:
    """How far beyond a transmission's end lies the centre of a window that still holds some of it."""
    return 0.5 / wides.report.bin_hz + ONSET_SAMPLES * wides.frames.sample_s


@kernel
def _swings_to(wide: Wide, freq_hz: float) -> bool:
    return abs(2.0 * freq_hz - wide.low_hz - wide.high_hz) <= PEAK_SWING * (wide.high_hz - wide.low_hz)


@kernel
def is_in_open_band(wides: Wides, freq_hz: float) -> bool:
    """Only the next judgement can tell whether that transmission has ended, or has left its known edges."""
    for index in range(len(wides.rows)):
        if not wides.rows[index].has_ended and _swings_to(wides.rows[index], freq_hz):
            return True
    return False


@kernel
def _began_in(wides: Wides, wide: Wide, first_s: float, last_s: float, freq_hz: float, power: float) -> bool:
    """Whether a line began as a part of the transmission, or as its by-product."""
    slack_s = _slack_s(wides)
    if not wide.start_s - slack_s <= first_s <= wide.heard_s + slack_s or power > SAME_LEVEL * wide.top:
        return False
    if _swings_to(wide, freq_hz):
        return True
    if wide.reach_low_hz <= freq_hz <= wide.reach_high_hz and SAME_LEVEL * power < wide.top:
        return True
    if not wide.has_onset:
        return False
    is_splatter = wide.has_ended and last_s <= wide.end_s + slack_s and FAINT * power < wide.top
    return is_splatter or (first_s <= wide.start_s + 2.0 * slack_s and WEAKER * power < wide.top)


@kernel
def find_origin(wides: Wides, first_s: float, last_s: float, freq_hz: float, power: float) -> int:
    """The row of the transmission in which a line began, the nearest if there are several; or NONE."""
    found, nearest = NONE, np.inf
    for index in range(len(wides.rows)):
        wide = wides.rows[index]
        distance = max(wide.low_hz - freq_hz, freq_hz - wide.high_hz, 0.0)
        if distance <= nearest and _began_in(wides, wide, first_s, last_s, freq_hz, power):
            found, nearest = index, distance
    return found


@kernel
def is_heard_at(wides: Wides, index: int, time_s: float) -> bool:
    return time_s <= wides.rows[index].heard_s + _slack_s(wides)


@kernel
def _band_hz(report: Report) -> tuple[float, float]:
    return report.shift_hz + report.low * report.bin_hz, report.shift_hz + report.high * report.bin_hz


@kernel
def _describe(wides: Wides, wide: Wide, entry: Entry) -> None:
    low_hz, high_hz = _band_hz(wides.report)
    entry.low_hz, entry.high_hz = (
        max(min(wide.low_hz, high_hz), low_hz),
        min(max(wide.high_hz, low_hz), high_hz),
    )
    if wide.has_onset or not entry.start_s < wide.start_s:  # or it began as the tone that it took over
        entry.start_s = wide.start_s
    entry.end_s, entry.freq_hz = wide.end_s, wide.freq_hz
    entry.kind, entry.power, entry.snr_db = WIDE, wide.power, wide.snr_db


@kernel
def is_its_carrier(wides: Wides, wide: Wide, first_s: float, freq_hz: float, power: float) -> bool:
    """Whether a line is one of a transmission's main ones. It may have led in, unmodulated."""
    lead_s = _slack_s(wides) + CALM_SAMPLES * wides.frames.sample_s if wide.has_onset else np.inf
    is_with_it = wide.start_s - lead_s <= first_s <= wide.end_s and wide.low_hz <= freq_hz <= wide.high_hz
    return is_with_it and wide.power < WEAKER * power < WEAKER * SAME_LEVEL * wide.top


@kernel
def _take_over_tones(wides: Wides, wide: Wide) -> None:
    """Tone signals that turn out to be its own lines end. The first goes on as the wide one."""
    trails, ledger = wides.trails, wides.ledger
    for number in range(wides.tracks.count):
        track = wides.tracks.rows[number]
        trail = trails.rows[track.trail]
        is_signal = track.trail and trail.entry != NONE and trail.time_s >= wide.start_s
        if is_signal and is_its_carrier(wides, wide, trail.start_s, trail.mean_hz, trail.level):
            if wide.entry == NONE:
                wide.entry, trail.entry = trail.entry, NONE
            else:
                end_tone_signal(trails, track)
                ledger.entries[wide.entry].tracks += 1
            track.signal, trail.doubt = ledger.entries[wide.entry].signal, CLEAR_SIGHTINGS
            trail.since_s = max(trail.since_s, wide.start_s)  # or it would seem to outlive the row


@kernel
def _start(wides: Wides, wide: Wide, novel: int) -> None:
    wide.entry = open_entry(wides.ledger, WIDE)
    entry = wides.ledger.entries[wide.entry]
    entry.start_s, entry.novel = wide.start_s, novel
    _describe(wides, wide, entry)
    publish(wides.ledger, wide.entry, False)


@kernel
def start_wides(wides: Wides) -> None:
    """Announce or update the rows just posted. A usual signal that has grown goes on as a novel one."""
    ledger, (low_hz, high_hz) = wides.ledger, _band_hz(wides.report)
    for index in range(len(wides.rows)):
        wide = wides.rows[index]
        is_wanted = (
            low_hz <= wide.freq_hz <= high_hz and wide.end_s - wide.start_s >= wides.report.min_duration_s
        )
        if wide.is_done or (wide.entry == NONE and not is_wanted):
            continue
        novel = judge(wides.novelty, True, wide.low_hz, wide.high_hz, wide.level)
        if wide.entry == NONE:
            _take_over_tones(wides, wide)
        elif novel == NOVEL and ledger.entries[wide.entry].novel == USUAL:
            wide.start_s, wide.power, wide.has_grown = ledger.entries[wide.entry].end_s, wide.level, True
            publish(ledger, wide.entry, True)
            wide.entry = NONE
        if wide.entry == NONE:
            _start(wides, wide, novel)
        _describe(wides, wide, ledger.entries[wide.entry])


@kernel
def end_wides(wides: Wides) -> None:
    for index in range(len(wides.rows)):
        wide = wides.rows[index]
        if wide.has_ended and wide.entry != NONE:
            publish(wides.ledger, wide.entry, True)
            wide.entry, wide.is_done = NONE, True


@kernel
def list_wides(wides: Wides, window: WindowRow) -> None:
    """List those that are on in the window's newest frames, with their power there."""
    frames = wides.frames
    wides.is_on_air = False
    for index in range(len(wides.rows)):
        wide = wides.rows[index]
        if wide.has_ended:
            continue
        count = max(frames.count - frames.counted, LEAST_FRAMES)
        power = power_between(frames, wide.low_hz, wide.high_hz, count)
        noise = wide.power * math.pow(10.0, -0.1 * wide.snr_db)
        if power > max(wide.level / DROP, min(noise, 0.5 * wide.level)):
            wide.heard_s, wides.is_on_air = window.time_s, True
            if wide.entry != NONE:
                list_in_window(
                    wides.ledger, wide.entry, window, power, min(10.0 * math.log10(power / noise), 300.0)
                )
