"""What the signals keep of each track, and the `tone` signal of a track that stands alone."""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Ints, State, clear_row
from tracker.core.report import ToneRow
from tracker.core.signals.ledger import NO_ID, NONE, TONE, Entry, Ledger, open_entry, publish
from tracker.core.signals.novelty import NOVEL, USUAL, Novelty, judge
from tracker.core.signals.tuning import (
    GROWN_SIGHTINGS,
    LEVEL_PACE,
    LEVEL_RATIO,
    LEVEL_SIGHTINGS,
    LEVEL_STEP,
    LISTED_SHARE,
    MOVED_BINS,
    UNCHANGED_BINS,
    UNCHANGED_RATIO,
    UNCHANGED_SIGMAS,
)
from tracker.core.tracks.memory import Track
from tracker.core.tracks.tuning import CONFIRMED

TRAIL = np.dtype(
    [
        ("entry", "i8"),  # in the ledger, if it is a signal of its own
        ("doubt", "i8"),  # sightings outside a wide signal that it needs before it is announced
        ("lasting", "f8"),  # the share of recent windows in which it was there, at its level
        ("steady", "?"),
        ("is_level", "?"),  # its last power was about its usual one
        # Its last sighting.
        ("time_s", "f8"),
        ("freq_hz", "f8"),
        ("drift_hz_per_s", "f8"),
        ("power", "f8"),
        ("level", "f8"),  # of late, so that one odd window counts for little
        ("mean_power", "f8"),  # that, or less if it has been on for only a part of its windows
        ("grown", "i8"),  # sightings in a row
        ("is_faint", "?"),  # it was followed along its path
        ("is_unproven", "?"),  # a faint tone, which must gain its evidence again before it can be novel
        ("is_unlisted", "?"),  # a faint tone that has been announced, but has no signal yet
        ("restarted", "?"),  # its signal began later than its track
        # Whether it may be part of a transmission.
        ("since_s", "f8"),  # its first sighting, or its first after one that it was part of
        ("part_until_s", "f8"),  # its last within one
        ("rise", "f8"),  # of the whole band's power, as it began
        ("is_restless", "?"),  # its band, at its last sighting
        ("restless_sightings", "i8"),  # since its onset
        ("is_adopted", "?"),  # by a family that ended while it waited
        # Over its signal's life.
        ("sightings", "i8"),
        ("start_s", "f8"),
        ("low_hz", "f8"),
        ("high_hz", "f8"),
        ("mean_hz", "f8"),
        ("snr_db", "f8"),
        ("energy", "f8"),
    ],
    align=True,
)
Trail = Annotated[Any, TRAIL, 0]


class Trails(State):
    ledger: Ledger
    novelty: Novelty
    rows: Annotated[np.ndarray, TRAIL, 1]
    """A track's `trail` is an index here. Row 0 is for those that have never been shown."""
    count: int
    free: Ints
    free_count: int
    power_scale: float
    """A tone's mean square over its amplitude squared."""
    bin_hz: float
    hop_s: float
    loudest: float
    """The power of all the signals together, at its highest of late."""


def new_trails(ledger: Ledger, novelty: Novelty, tracks: int) -> Trails:
    return Trails(
        ledger=ledger, novelty=novelty, rows=np.zeros(tracks + 1, TRAIL), free=np.empty(tracks, int)
    )


@kernel
def _begin(trails: Trails, track: Track) -> None:
    if trails.free_count:
        trails.free_count -= 1
        track.trail = trails.free[trails.free_count]
    else:
        trails.count += 1
        track.trail = trails.count
    trail = trails.rows[track.trail]
    clear_row(trail)
    trail.entry, trail.since_s, trail.part_until_s = NONE, trails.ledger.time_s, -np.inf


@kernel
def release(trails: Trails, track: Track) -> None:
    trails.free[trails.free_count] = track.trail
    trails.free_count += 1
    track.trail = 0


@kernel
def _is_steady(trails: Trails, trail: Trail, tone: ToneRow, power: float) -> bool:
    elapsed_s = trails.ledger.time_s - trail.time_s
    moved_hz = 0.5 * (trail.drift_hz_per_s + tone.drift_hz_per_s) * elapsed_s
    slack_hz = UNCHANGED_BINS * (trails.bin_hz + abs(moved_hz)) + UNCHANGED_SIGMAS * tone.freq_std_hz
    return (
        elapsed_s < 1.5 * trails.hop_s
        and abs(tone.freq_hz - trail.freq_hz - moved_hz) < slack_hz
        and max(power, trail.power) < UNCHANGED_RATIO * min(power, trail.power)
    )


@kernel
def sight(trails: Trails, track: Track, tone: ToneRow) -> None:
    """Take in a track's tone in the latest window."""
    is_new = track.trail == 0
    if is_new:
        _begin(trails, track)
    trail, power = trails.rows[track.trail], trails.power_scale * tone.amplitude**2
    if tone.decay_per_s:  # the mean square of an exponential, over that at its middle
        nepers = tone.decay_per_s / trails.bin_hz * (tone.on_fraction if tone.on_fraction < 1.0 else 1.0)
        power *= math.sinh(nepers) / nepers
    trail.steady = not is_new and _is_steady(trails, trail, tone, power)
    trail.time_s, trail.freq_hz, trail.drift_hz_per_s = (
        trails.ledger.time_s,
        tone.freq_hz,
        tone.drift_hz_per_s,
    )
    trail.power, trail.is_faint = power, track.on_path
    trail.is_unproven = track.on_path and track.path_proof < CONFIRMED
    if not trail.sightings:
        trail.start_s, trail.low_hz, trail.high_hz, trail.energy = (
            trail.time_s,
            tone.freq_hz,
            tone.freq_hz,
            0.0,
        )
    trail.sightings += 1
    trail.low_hz, trail.high_hz = min(trail.low_hz, tone.freq_hz), max(trail.high_hz, tone.freq_hz)
    trail.mean_hz += (tone.freq_hz - trail.mean_hz) / trail.sightings
    trail.snr_db += (tone.snr_db - trail.snr_db) / trail.sightings
    on_s = trails.hop_s * (tone.on_fraction if tone.on_fraction < 1.0 else 1.0)
    trail.energy += power * on_s
    trail.is_level = (
        max(power, trail.level) < LEVEL_RATIO * min(power, trail.level) and not tone.on_fraction < 1.0
    )
    step = min(power, LEVEL_STEP * trail.level) - trail.level
    trail.level = trail.level + LEVEL_PACE * step if trail.sightings > LEVEL_SIGHTINGS else power
    trail.mean_power = min(trail.level, trail.energy / (trail.sightings * trails.hop_s))


@kernel
def describe_tone_signal(trails: Trails, track: Track, entry: Entry) -> None:
    trail = trails.rows[track.trail]
    entry.start_s, entry.end_s = trail.start_s if trail.restarted else track.summary.start_s, trail.time_s
    entry.low_hz, entry.high_hz, entry.freq_hz = trail.low_hz, trail.high_hz, trail.mean_hz
    entry.power = trail.energy / (trail.time_s - trail.start_s + trails.hop_s)
    entry.snr_db, entry.tracks = trail.snr_db, 1


@kernel
def judge_line(trails: Trails, trail: Trail, power: float) -> int:
    """A line beside a usual one is taken for that one having moved, unless that one is still there."""
    power = 0.0 if trail.is_unproven else power
    verdict = judge(trails.novelty, False, trail.freq_hz, trail.freq_hz, power)
    if verdict != NOVEL:
        return verdict
    reach_hz = MOVED_BINS * trails.bin_hz
    for index in range(1, trails.count + 1):
        other = trails.rows[index]
        is_stronger = other.time_s == trail.time_s and other.level > trail.level
        if is_stronger and abs(other.freq_hz - trail.freq_hz) < 2.0 * reach_hz:
            return NOVEL
    return judge(trails.novelty, False, trail.freq_hz - reach_hz, trail.freq_hz + reach_hz, power)


@kernel
def is_outshone(trails: Trails, trail: Trail) -> bool:
    """Every receiver has dozens of faint spurs, which would bury the log of what it hears."""
    return trail.is_faint and trail.mean_power < LISTED_SHARE * trails.loudest


@kernel
def start_tone_signal(trails: Trails, track: Track) -> None:
    trail, ledger = trails.rows[track.trail], trails.ledger
    novel = NOVEL if trail.grown >= GROWN_SIGHTINGS else judge_line(trails, trail, trail.level)
    trail.is_unlisted = novel != NOVEL and is_outshone(trails, trail)
    if trail.is_unlisted:
        track.signal = NO_ID
        return
    trail.entry = open_entry(ledger, TONE)
    entry = ledger.entries[trail.entry]
    describe_tone_signal(trails, track, entry)
    entry.novel, track.signal = novel, entry.signal
    publish(ledger, trail.entry, False)


@kernel
def restart_tone_signal(trails: Trails, track: Track, tone: ToneRow) -> None:
    """Give a track a new signal, from its latest tone on."""
    trail = trails.rows[track.trail]
    trail.sightings, trail.restarted = 0, True
    sight(trails, track, tone)
    start_tone_signal(trails, track)


@kernel
def end_tone_signal(trails: Trails, track: Track) -> None:
    trail = trails.rows[track.trail]
    describe_tone_signal(trails, track, trails.ledger.entries[trail.entry])
    publish(trails.ledger, trail.entry, True)
    trail.entry = NONE


@kernel
def watch_tone_signal(trails: Trails, track: Track, tone: ToneRow) -> None:
    """A usual signal that has grown ends, and goes on as a novel one. An unlisted tone may earn a signal."""
    trail = trails.rows[track.trail]
    if not trail.is_unlisted and trails.ledger.entries[trail.entry].novel != USUAL:
        return
    power = min(trail.power, trail.level)
    trail.grown = trail.grown + 1 if judge_line(trails, trail, power) == NOVEL else 0
    if trail.is_unlisted:
        if trail.grown >= GROWN_SIGHTINGS or not is_outshone(trails, trail):
            start_tone_signal(trails, track)
    elif trail.grown >= GROWN_SIGHTINGS:
        end_tone_signal(trails, track)
        restart_tone_signal(trails, track, tone)
