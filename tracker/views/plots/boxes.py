"""The signals of saved results. A file of windows has no signal records, so they come from its windows."""

import numpy as np

from tracker.results import Results
from tracker.results.columns import leading_amplitudes
from tracker.results.records import SIGNAL_KINDS
from tracker.views.stream_facts import Stream
from tracker.views.units import power_decibels

BOX = np.dtype(
    [("signal", "i8"), ("kind", "i4"), ("novel", "?")]
    + [(name, "f8") for name in ("start_s", "end_s", "low_hz", "high_hz", "level_db", "rise_db")]
)
TONE, HARMONIC, WIDE = map(SIGNAL_KINDS.index, ("tone", "harmonic", "wide"))


def owners(tones: np.ndarray) -> np.ndarray:
    """Each tone's signal, or -1. One from before its track was announced gets the signal that came next."""
    by_track = np.argsort(tones["track"], kind="stable")
    track, signal = tones["track"][by_track], tones["signal"][by_track]
    is_known = (signal >= 0) | (np.diff(track, append=-2) != 0)  # or the last of its track
    following = np.minimum.accumulate(np.where(is_known, np.arange(len(tones)), len(tones))[::-1])[::-1]
    owner = np.empty_like(signal)
    owner[by_track] = signal[following]
    return owner


def signal_boxes(
    results: Results, stream: Stream, owner: np.ndarray, freq_hz: np.ndarray, half_s: float
) -> np.ndarray:
    """A BOX row for each signal, the novel and the strongest first. Levels are means while on."""
    parts, at = results.signals, np.repeat(np.arange(len(results)), results.signal_count)
    center_hz = np.nan_to_num(results.center_hz[at])
    listed = gathered(
        parts["signal"],
        results.time_s[at],
        center_hz + parts["low_hz"],
        center_hz + parts["high_hz"],
        parts["power"] * (2 if stream.real else 1),
    )
    lasts = len(at) - 1 - np.unique(parts["signal"][::-1], return_index=True)[1]
    listed["kind"], listed["start_s"] = parts["kind"][lasts], parts["start_s"][lasts]
    wide = listed["kind"] == WIDE
    for edge in ("low_hz", "high_hz"):  # a wide signal's edges are refined as it goes on
        listed[edge][wide] = (center_hz + parts[edge])[lasts[wide]]
    recorded = _recorded_wides(results, stream, half_s)
    listed = np.concatenate([listed, recorded[~np.isin(recorded["signal"], listed["signal"])]])

    lone = np.flatnonzero((owner >= 0) & ~np.isin(owner, listed["signal"]))
    time_s, power = results.time_s[results.tone_window[lone]], leading_amplitudes(results.tones)[lone] ** 2
    tones = gathered(owner[lone], time_s, freq_hz[lone], freq_hz[lone], power)
    tones["start_s"] -= half_s

    boxes = np.concatenate([listed, tones])
    boxes["end_s"] += half_s
    events = results.signal_events
    novel = (events["stream"] == results.stream[0]) & (events["novel"] == 1)
    boxes["novel"] = np.isin(boxes["signal"], events["signal"][novel])
    return boxes[np.lexsort((-boxes["level_db"], ~boxes["novel"]))]


def _recorded_wides(results: Results, stream: Stream, half_s: float) -> np.ndarray:
    """Those that have ended, by their records: no window lists a level alarm, or a brief packet."""
    events = results.signal_events
    is_ended = (events["stream"] == results.stream[0]) & (events["kind"] == WIDE) & (events["ended"] == 1)
    is_shown = (events["end_s"] > results.time_s[0] - half_s) & (
        events["start_s"] < results.time_s[-1] + half_s
    )
    events = events[is_ended & is_shown]
    boxes = np.zeros(len(events), BOX)
    for name in "signal", "kind", "start_s", "rise_db":
        boxes[name] = events[name]
    boxes["end_s"] = events["end_s"] - half_s  # as if it were the centre of its last window
    for edge in "low_hz", "high_hz":
        boxes[edge] = np.nan_to_num(events["center_hz"]) + events[edge]
    boxes["level_db"] = power_decibels(events["power"] * (2 if stream.real else 1))
    return boxes


def gathered(
    signal: np.ndarray, time_s: np.ndarray, low_hz: np.ndarray, high_hz: np.ndarray, power: np.ndarray
) -> np.ndarray:
    """For each signal, by id, the box that holds all its sightings."""
    order = np.argsort(signal, kind="stable")
    firsts = np.flatnonzero(np.diff(signal[order], prepend=-1))
    boxes = np.zeros(len(firsts), BOX)
    boxes["signal"], boxes["kind"], boxes["rise_db"] = signal[order][firsts], TONE, np.nan
    boxes["start_s"], boxes["end_s"] = (
        each.reduceat(time_s[order], firsts) for each in (np.minimum, np.maximum)
    )
    boxes["low_hz"] = np.minimum.reduceat(low_hz[order], firsts)
    boxes["high_hz"] = np.maximum.reduceat(high_hz[order], firsts)
    boxes["level_db"] = power_decibels(
        np.add.reduceat(power[order], firsts) / np.diff(firsts, append=len(order))
    )
    return boxes
