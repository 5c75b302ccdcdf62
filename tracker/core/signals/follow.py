"""Takes each window's samples and reported tones, and says which signal each belongs to.

A confirmed track is announced here, since that depends on what it lies within.
"""

import numpy as np

from tracker.core.arithmetic import fill
from tracker.core.families.memory import Families, close_family
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.report import Report, WindowRow, is_due, write_event
from tracker.core.signals import tuning
from tracker.core.signals.harmonic import (
    Harmonics,
    end_harmonic,
    end_unannounced,
    enrol,
    list_harmonic,
    new_harmonics,
)
from tracker.core.signals.ledger import NO_ID, NONE, Ledger, count_changes, new_ledger, publish, set_time
from tracker.core.signals.novelty import LEARNING, Novelty, learn_look, new_novelty
from tracker.core.signals.spectrogram import Spectrogram, new_spectrogram, take_look, tune_spectrogram
from tracker.core.signals.tone import (
    Trails,
    describe_tone_signal,
    end_tone_signal,
    judge_line,
    new_trails,
    release,
    restart_tone_signal,
    sight,
    start_tone_signal,
    watch_tone_signal,
)
from tracker.core.signals.waiting import (
    Waiting,
    hand_over_ends,
    is_undecided,
    new_waiting,
    place,
    release_withheld,
    watch_line,
    watch_power,
    withhold_end,
    withhold_signal,
    withhold_track,
)
from tracker.core.signals.wide import ROW, Wides, end_wides, list_wides, start_wides
from tracker.core.tracks.memory import Track, Tracks
from tracker.core.transmissions.frames import Frames, new_frames, note_followed
from tracker.core.transmissions.tuning import WEAKER
from tracker.results.columns import SATURATED

_BUFFER_ROWS = 256
_EVENTS_EACH = 4
"""In one window, a track or a transmission can start a signal, grow into another, and end."""


class Signals(State):
    report: Report
    tracks: Tracks
    gram: Spectrogram
    frames: Frames
    wides: Wides
    waiting: Waiting
    harmonics: Harmonics
    trails: Trails
    ledger: Ledger
    novelty: Novelty
    windows: int


def new_signals(n: int, real: bool, report: Report, families: Families) -> Signals:
    gram, tracks = new_spectrogram(n, real), families.tracks
    novelty = new_novelty(gram)
    listed = tuning.MOST_WIDES + len(families.rows)
    most = len(tracks.rows) + listed + 1
    events = _BUFFER_ROWS + _EVENTS_EACH * most + 2 * tuning.MOST_WAITING
    ledger = new_ledger(most + tuning.MOST_WAITING, events, _BUFFER_ROWS + listed)
    trails = new_trails(ledger, novelty, len(tracks.rows))
    shared = {"ledger": ledger, "novelty": novelty, "trails": trails, "tracks": tracks, "report": report}
    wides = Wides(frames=new_frames(real), rows=np.zeros(0, ROW), decided_s=np.inf, **shared)
    return Signals(
        gram=gram,
        frames=wides.frames,
        wides=wides,
        waiting=new_waiting(wides),
        harmonics=new_harmonics(families, report, trails),
        **shared,
    )


def tune_signals(signals: Signals) -> None:
    """Follow the report's units. Its gain is 2 if mixing has kept one half of real samples' spectrum."""
    report, trails, frames = signals.report, signals.trails, signals.frames
    tune_spectrogram(signals.gram, report.low, report.high, report.bin_hz, report.shift_hz, report.gain)
    trails.bin_hz, trails.power_scale = report.bin_hz, 0.5 if frames.real else 1 / report.gain
    rate_hz = report.bin_hz * len(signals.gram.taper)
    frames.sample_s, frames.gain = 1 / rate_hz, report.gain
    frames.first_hz = report.shift_hz - (0.0 if frames.real else rate_hz / 2)


@kernel
def has_room(signals: Signals) -> bool:
    """For all that one more window could write."""
    ledger = signals.ledger
    listed = min(len(signals.wides.rows), tuning.MOST_WIDES) + len(signals.harmonics.lives)
    most = min(signals.tracks.count + signals.report.max_order, len(signals.tracks.rows)) + listed
    has_events = ledger.event_count + _EVENTS_EACH * most <= len(ledger.events)
    return has_events and ledger.part_count + listed <= len(ledger.parts)


@kernel
def _announce(signals: Signals, track: Track) -> None:
    track.announced = True
    write_event(signals.report, track, False)


@kernel
def _consider_part(signals: Signals, track: Track, index: int) -> None:
    """A line that lasts within a wide signal is a track of it: a carrier, a pilot or a by-product."""
    trail, wide = signals.trails.rows[track.trail], signals.wides.rows[index]
    if trail.lasting < tuning.LASTING or wide.entry == NONE:
        return
    if wide.low_hz <= trail.mean_hz <= wide.high_hz or (wide.has_onset and WEAKER * trail.level < wide.top):
        track.signal = signals.ledger.entries[wide.entry].signal
        signals.ledger.entries[wide.entry].tracks += 1
    else:
        start_tone_signal(signals.trails, track)
    _announce(signals, track)


@kernel
def _consider_member(signals: Signals, track: Track, last_chance: bool) -> bool:
    """Announce a track with its family. Return whether the family has the last word on it."""
    trail, life = signals.trails.rows[track.trail], signals.harmonics.lives[track.family]
    family, entry = signals.harmonics.families.rows[track.family], signals.ledger.entries[life.entry]
    if not (family.settled or (last_chance and 2.0 * family.on_for >= track.on_for)):
        return not last_chance
    if life.announced or not is_undecided(signals.waiting, trail, True):
        track.announced = True
        enrol(signals.harmonics, track)
        write_event(signals.report, track, False)
    elif last_chance and not trail.is_adopted:
        track.signal, trail.is_adopted = entry.signal, True
        entry.tracks += 1
    return True


@kernel
def _consider(signals: Signals, track: Track, last_chance: bool) -> bool:
    """Announce a track that is due, unless it is part of a wide signal. Return whether it has to wait."""
    trail = signals.trails.rows[track.trail]
    index = place(signals.wides, trail)
    if index != NONE:
        _consider_part(signals, track, index)
        return False
    if trail.doubt:
        return False
    if signals.harmonics.lives[track.family].open and _consider_member(signals, track, last_chance):
        return not track.announced
    if (trail.time_s - trail.start_s) * signals.report.bin_hz < tuning.ONSET_LENGTHS:
        is_click = trail.rise > tuning.CLICK * trail.mean_power  # or a step in the noise
        if is_click or not last_chance:
            return False
        trail.is_restless = True  # it may be the very edge of a packet
    if is_undecided(signals.waiting, trail, False):
        if signals.novelty.mode == LEARNING:
            judge_line(signals.trails, trail, trail.level)
        return True
    if trail.is_adopted:
        trail.doubt = tuning.CLEAR_SIGHTINGS
    else:
        start_tone_signal(signals.trails, track)
    _announce(signals, track)
    return False


@kernel
def _enrol_announced(signals: Signals, window: WindowRow, first_tone: int) -> None:
    """Tracks that were announced before they were members join their family's signal."""
    harmonics, report = signals.harmonics, signals.report
    for i in range(window.tone_count):
        track = signals.tracks.rows[report.owners[i]]
        trail, life = signals.trails.rows[track.trail], harmonics.lives[track.family]
        is_member = (
            report.tones[first_tone + i].harmonic > 0 and harmonics.families.rows[track.family].settled
        )
        is_elsewhere = track.announced and track.signal != signals.ledger.entries[life.entry].signal
        if is_member and is_elsewhere and (trail.entry != NONE or place(signals.wides, trail) == NONE):
            enrol(harmonics, track)


@kernel
def _label(signals: Signals, window: WindowRow, first_tone: int) -> None:
    """Give each of the window's tones its signal."""
    report, trails, ledger = signals.report, signals.trails, signals.ledger
    for i in range(report.tone_count - first_tone):
        track, tone = signals.tracks.rows[report.owners[i]], report.tones[first_tone + i]
        trail, life = trails.rows[track.trail], signals.harmonics.lives[track.family]
        if life.open and (tone.harmonic > 0 or track.signal == ledger.entries[life.entry].signal):
            if trail.entry != NONE:  # its own signal goes on until the family settles
                watch_tone_signal(trails, track, tone)
            tone.signal, trail.doubt = (
                ledger.entries[life.entry].signal,
                tuning.CLEAR_SIGHTINGS if track.announced else max(trail.doubt - 1, 0),
            )
            continue
        if trail.entry != NONE or (trail.is_unlisted and track.signal == NO_ID):
            watch_tone_signal(trails, track, tone)
            tone.signal = track.signal
            continue
        index = place(signals.wides, trail)
        entry = NONE if index == NONE else signals.wides.rows[index].entry
        tone.signal = NO_ID if entry == NONE else ledger.entries[entry].signal
        if index == NONE and trail.doubt:
            if track.announced and trail.doubt == 1:  # it has outlived its wide signal or its family
                if is_undecided(signals.waiting, trail, False):
                    continue
                restart_tone_signal(trails, track, tone)
                tone.signal = track.signal
            trail.doubt -= 1


@kernel
def _sight_tones(signals: Signals, window: WindowRow, first_tone: int) -> None:
    """Also tell the search for transmissions which power lies in lines. A short window cannot know."""
    report, trails, in_steady_lines, heard = signals.report, signals.trails, 0.0, 0.0
    resolves = len(signals.gram.taper) >= tuning.RESOLVING_WINDOW
    for i in range(window.tone_count):
        track, tone = signals.tracks.rows[report.owners[i]], report.tones[first_tone + i]
        sight(trails, track, tone)
        trail = trails.rows[track.trail]
        is_member = tone.harmonic > 0 and signals.harmonics.families.rows[track.family].settled
        has_lasted = track.on_for > max(tuning.CALM_LENGTHS, tuning.LASTING * track.age)
        power = trail.power * (tone.on_fraction if tone.on_fraction < 1.0 else 1.0)
        in_steady_lines += power if is_member or (trail.steady and power == trail.power) else 0.0
        heard += trail.level if is_due(report, track) else 0.0
        if resolves and (is_member or trail.steady or has_lasted or not signals.windows):
            note_followed(signals.frames, trail.freq_hz, power, is_member)
    for index in range(len(signals.wides.rows)):
        heard += signals.wides.rows[index].power
    fade = 1.0 + trails.hop_s * report.bin_hz / tuning.LOUDEST_LENGTHS
    trails.loudest = max(heard, trails.loudest / fade)
    # No line can be steady yet in a stream's first window.
    watch_power(signals.waiting, window.time_s, trails.hop_s, in_steady_lines if signals.windows else np.inf)
    for i in range(window.tone_count):
        watch_line(signals.waiting, trails.rows[signals.tracks.rows[report.owners[i]].trail])


@kernel
def follow(signals: Signals, window: WindowRow, re: Floats, im: Floats, hop: float) -> None:
    """Take in a window whose frames and tones have been written. `re` is empty if it is silent or bad."""
    report, tracks, trails = signals.report, signals.tracks, signals.trails
    set_time(signals.ledger, window)
    trails.hop_s = hop / report.bin_hz
    first_tone = report.tone_count - window.tone_count
    _sight_tones(signals, window, first_tone)
    window.signal_count = 0
    for index in range(len(signals.harmonics.lives) if window.tone_count else 0):
        if signals.harmonics.families.rows[index].present or signals.harmonics.lives[index].announced:
            list_harmonic(signals.harmonics, index, window, first_tone)
    families = window.signal_count
    list_wides(signals.wides, window)
    if families:
        _enrol_announced(signals, window, first_tone)
    signals.windows += 1
    is_look = len(re) and signals.windows > 1 and window.window_index % max(int(0.5 / hop), 1) == 0
    if is_look and signals.novelty.mode == LEARNING:
        take_look(signals.gram, re, im)
        learn_look(signals.novelty)
    for index in range(tracks.count):
        track = tracks.rows[index]
        if track.trail and not track.announced:
            trail = trails.rows[track.trail]
            is_there = trail.time_s == window.time_s
            if (window.time_s - trail.since_s) * report.bin_hz <= 1.0:
                trail.rise = max(trail.rise, signals.waiting.rise)
            trail.lasting += ((is_there and trail.is_level) - trail.lasting) / tuning.LASTING_WINDOWS
            if is_due(report, track):
                _consider(signals, track, False)
    _label(signals, window, first_tone)
    first_part = signals.ledger.part_count - window.signal_count
    for i in range(first_part, first_part + families):
        part = signals.ledger.parts[i]  # it may just have inherited a tone signal's id
        part.signal = signals.ledger.entries[part.signal].signal
    window.flags |= SATURATED if signals.wides.overflowed else 0
    signals.wides.overflowed = False
    count_changes(signals.ledger, window)


@kernel
def take_judgement(signals: Signals) -> None:
    """The transmissions have been posted: publish them, and settle the lines that waited for that."""
    hand_over_ends(signals.waiting)
    start_wides(signals.wides)
    release_withheld(signals.waiting)
    for index in range(signals.tracks.count):
        track = signals.tracks.rows[index]
        if track.trail and signals.trails.rows[track.trail].entry == NONE:
            row = place(signals.wides, signals.trails.rows[track.trail])
            if row != NONE and not track.announced and is_due(signals.report, track):
                _consider_part(signals, track, row)
    end_wides(signals.wides)


@kernel
def end_track(signals: Signals, track: Track, stands: bool) -> None:
    """Write the events of a track that is about to be dropped. One that `stands` needs no confirming."""
    if not track.trail:
        return
    if not track.announced and (stands or is_due(signals.report, track)) and _consider(signals, track, True):
        withhold_track(signals.waiting, track)
    if track.announced:
        write_event(signals.report, track, True)
    if signals.trails.rows[track.trail].entry != NONE:
        withhold_end(signals.waiting, track)
    if signals.trails.rows[track.trail].entry != NONE:
        end_tone_signal(signals.trails, track)
    release(signals.trails, track)


@kernel
def end_family(signals: Signals, index: int, stands: bool) -> None:
    """Drop a family, and write its events. Its tracks go on alone."""
    for number in range(signals.tracks.count):
        track = signals.tracks.rows[number]
        is_waiting = track.family == index and track.trail and not track.announced
        if is_waiting and (stands or is_due(signals.report, track)):
            _consider(signals, track, True)
    life = signals.harmonics.lives[index]
    if life.open and not life.announced and signals.ledger.entries[life.entry].tracks:  # they had to wait
        end_unannounced(signals.harmonics, index)
        withhold_signal(signals.waiting)
    end_harmonic(signals.harmonics, index)
    close_family(signals.harmonics.families, index)


@kernel
def end_all(signals: Signals) -> None:
    """The stream is over, and its last transmissions have been posted: end every track and signal."""
    take_judgement(signals)
    # In a stream of one window no later one can confirm a track, so that window's word stands.
    stands = signals.windows == 1 and not signals.report.min_duration_s
    for index in range(len(signals.harmonics.lives)):
        if signals.harmonics.families.rows[index].live:
            end_family(signals, index, stands)
    for index in range(signals.tracks.count):
        end_track(signals, signals.tracks.rows[index], stands)
    release_withheld(signals.waiting)
    signals.windows, signals.wides.is_on_air, signals.wides.overflowed = 0, False, False
    signals.waiting.unrest, signals.trails.loudest = 0, 0.0
    fill(signals.waiting.swept_s, -np.inf)
    signals.waiting.usual_power, signals.waiting.rise, signals.waiting.calm_s = np.inf, 0.0, 0.0


@kernel
def list_all(signals: Signals) -> None:
    """Write a start event, with the figures so far, for each live track and signal."""
    ledger, trails = signals.ledger, signals.trails
    for index in range(signals.tracks.count):
        track = signals.tracks.rows[index]
        if track.announced:
            write_event(signals.report, track, False)
            entry = trails.rows[track.trail].entry
            if entry != NONE:
                describe_tone_signal(trails, track, ledger.entries[entry])
                publish(ledger, entry, False)
    for index in range(len(signals.harmonics.lives)):
        if signals.harmonics.lives[index].announced:
            publish(ledger, signals.harmonics.lives[index].entry, False)
    for index in range(len(signals.wides.rows)):
        if signals.wides.rows[index].entry != NONE:
            publish(ledger, signals.wides.rows[index].entry, False)
