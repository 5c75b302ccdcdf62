"""A line may be part of a transmission that has not been judged yet. Then it waits, and so do its records."""

from typing import Annotated

import numpy as np

from tracker.core.arithmetic import count_above, sum_of
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State, copy_row
from tracker.core.report import Report, write_event
from tracker.core.signals import tuning
from tracker.core.signals.ledger import NO_ID, NONE, TONE, Entries, open_entry, publish
from tracker.core.signals.novelty import NOVEL
from tracker.core.signals.tone import Trail, describe_tone_signal, is_outshone, judge_line
from tracker.core.signals.wide import Wides, find_origin, is_heard_at, is_in_open_band, is_its_carrier
from tracker.core.tracks.memory import Track
from tracker.core.transmissions.frames import bin_at, is_restless, power_between
from tracker.core.transmissions.tuning import FRAME, KEYED_PAUSES, PULSE, PULSE_S, STEP
from tracker.results import columns

_ENDED = np.dtype(
    [
        ("first_s", "f8"),
        ("last_s", "f8"),
        ("freq_hz", "f8"),
        ("power", "f8"),
        ("has_track", "?"),
        ("has_signal", "?"),
        ("entry", "i8"),  # in the ledger, of a tone signal whose start is out already
    ],
    align=True,
)


class Waiting(State):
    wides: Wides
    report: Report
    usual_power: float
    """Of all the samples. It follows a fall at once, and a rise slowly."""
    rise: float
    rise_s: float
    """The latest jump over that, and when it was."""
    calm_s: float
    """Since when steady lines have made up what stands over the floor."""
    unrest: int
    """Until the first judgement, it rises with each window in which they have not, and else falls."""
    swept_s: Floats
    """For each short bin, when an undecided line that has swept was last seen there."""
    ended: Annotated[np.ndarray, _ENDED, 1]
    """The tracks and families that ended while they waited."""
    tracks: Annotated[np.ndarray, columns.TRACK, 1]
    signals: Entries
    """Their last records."""
    count: int


def new_waiting(wides: Wides) -> Waiting:
    return Waiting(
        wides=wides,
        report=wides.report,
        usual_power=np.inf,
        swept_s=np.full(len(wides.frames.floor), -np.inf),
        ended=np.empty(tuning.MOST_WAITING, _ENDED),
        tracks=np.empty(tuning.MOST_WAITING, columns.TRACK),
        signals=np.empty(tuning.MOST_WAITING, columns.SIGNAL),
    )


@kernel
def _settling_s(waiting: Waiting) -> float:
    return max(
        tuning.CALM_LENGTHS / waiting.report.bin_hz, tuning.CALM_SAMPLES * waiting.wides.frames.sample_s
    )


@kernel
def watch_power(waiting: Waiting, time_s: float, hop_s: float, in_steady_lines: float) -> None:
    """Take in the latest window's frames."""
    frames = waiting.wides.frames
    if not frames.count:
        return
    over = power_between(frames, -np.inf, np.inf, max(frames.count - frames.counted, tuning.LEAST_FRAMES))
    floor = sum_of(frames.floor)
    power, usual = over + floor, min(waiting.usual_power, over + floor)
    if (time_s - waiting.rise_s) * waiting.report.bin_hz > 1.0:
        waiting.rise = 0.0
    if power > tuning.ONSET * usual and power - usual > waiting.rise:
        waiting.rise, waiting.rise_s = power - usual, time_s
    waiting.usual_power = usual + min(hop_s / _settling_s(waiting), 1.0) * (power - usual)
    is_calm = in_steady_lines >= tuning.CALM_SHARE * (over - 0.5 * floor)
    waiting.calm_s = waiting.calm_s if is_calm else time_s
    waiting.unrest = (
        max(waiting.unrest + (-1 if is_calm else tuning.UNREST), 0) if not frames.has_floor else 0
    )


@kernel
def is_undecided(waiting: Waiting, trail: Trail, is_member: bool) -> bool:
    """Whether a line is newer than the last judgement, and its band was restless or more came on with it."""
    wides = waiting.wides
    if trail.since_s < wides.decided_s:
        return False
    calm_for_s = trail.time_s - max(waiting.calm_s, trail.since_s)
    if (trail.steady or is_member) and calm_for_s >= max(_settling_s(waiting), tuning.CALM_S):
        return False
    if not wides.frames.has_floor and (waiting.calm_s >= trail.time_s or waiting.unrest > tuning.MOST_UNREST):
        return True  # no band has been judged yet
    if trail.is_restless or trail.restless_sightings > 0 or trail.rise > tuning.ONSET * trail.level:
        return True
    return is_in_open_band(wides, trail.mean_hz)


@kernel
def _is_pulse(waiting: Waiting, first_s: float, last_s: float) -> bool:
    """Whether a line was short enough to be one of a keyed carrier's pulses, given the window's smear."""
    frame_s = STEP * waiting.wides.frames.sample_s
    return last_s - first_s < max(PULSE * frame_s, PULSE_S) + frame_s


@kernel
def _follows_a_pulse(waiting: Waiting, trail: Trail) -> bool:
    sample_s = waiting.wides.frames.sample_s
    for index in range(max(waiting.count - tuning.RECENT_ENDS, 0), waiting.count):
        ended = waiting.ended[index]
        is_near = abs(ended.freq_hz - trail.freq_hz) * sample_s * FRAME < 1.0
        is_recent = trail.time_s - ended.last_s < KEYED_PAUSES[1] * STEP * sample_s
        if is_near and is_recent and _is_pulse(waiting, ended.first_s, ended.last_s):
            return True
    return False


@kernel
def _has_swept(waiting: Waiting, trail: Trail) -> bool:
    return (trail.high_hz - trail.low_hz) * waiting.wides.frames.sample_s * FRAME > tuning.SWEEP_BINS


@kernel
def _follows_a_sweep(waiting: Waiting, trail: Trail) -> bool:
    middle, since_s = bin_at(waiting.wides.frames, trail.freq_hz), trail.time_s - _settling_s(waiting)
    near = waiting.swept_s[max(middle - tuning.JUMP_BINS, 0) : middle + tuning.JUMP_BINS + 1]
    return count_above(near, since_s) > 0


@kernel
def watch_line(waiting: Waiting, trail: Trail) -> None:
    """Take in the surroundings of a line that is in the latest window."""
    frames, age_s = waiting.wides.frames, trail.time_s - trail.since_s
    if trail.since_s < waiting.wides.decided_s:
        return
    lengths = age_s * waiting.report.bin_hz
    if trail.sightings == 1:
        trail.restless_sightings += _follows_a_pulse(waiting, trail) or _follows_a_sweep(waiting, trail)
    elif _has_swept(waiting, trail):
        waiting.swept_s[bin_at(frames, trail.freq_hz)] = trail.time_s
    # Its own onset is restless too, so only the frames that follow its first window count against it.
    later = int(age_s / (STEP * frames.sample_s) + 0.5) - 1
    is_settled, count = (
        later >= tuning.SETTLED_FRAMES,
        max(frames.count - frames.counted, tuning.RECENT_FRAMES),
    )
    count = min(count, later) if is_settled else count
    has_moved = abs(trail.freq_hz - trail.mean_hz) * frames.sample_s * FRAME > 2.0  # ahead of the frames
    now = is_restless(frames, trail.freq_hz, count) or (
        has_moved and is_restless(frames, trail.mean_hz, count)
    )
    trail.is_restless = now or (trail.is_restless and lengths < tuning.ONSET_LENGTHS)
    trail.restless_sightings += now and is_settled


@kernel
def place(wides: Wides, trail: Trail) -> int:
    """The row of the transmission that a line was part of when last seen, or NONE.

    A line that outlasts one starts afresh, so the same track may serve packet after packet.
    """
    for _ in range(2):
        index = find_origin(wides, trail.since_s, trail.time_s, trail.mean_hz, trail.mean_power)
        if index != NONE and is_heard_at(wides, index, trail.time_s):
            trail.doubt, trail.part_until_s = tuning.CLEAR_SIGHTINGS, trail.time_s
            return index
        if index != NONE:
            trail.doubt = tuning.CLEAR_SIGHTINGS
        elif not trail.since_s <= trail.part_until_s < trail.time_s:
            break
        trail.since_s, trail.rise, trail.restless_sightings = trail.time_s, 0.0, 0
    return NONE


@kernel
def _has_room(waiting: Waiting) -> bool:
    waiting.wides.overflowed |= waiting.count == len(waiting.ended)
    return waiting.count < len(waiting.ended)


@kernel
def withhold_track(waiting: Waiting, track: Track) -> None:
    """Keep the last record of a track that ends undecided, and its tone signal's unless it is a family's."""
    if not _has_room(waiting):
        return
    report, trails = waiting.report, waiting.wides.trails
    trail, ended, entry = (
        trails.rows[track.trail],
        waiting.ended[waiting.count],
        waiting.signals[waiting.count],
    )
    ended.first_s, ended.last_s, ended.freq_hz, ended.power = (
        trail.since_s,
        trail.time_s,
        trail.mean_hz,
        trail.mean_power,
    )
    write_event(report, track, True)
    report.event_count -= 1
    copy_row(waiting.tracks[waiting.count], report.events[report.event_count])
    copy_row(entry, trails.ledger.blank[0])
    describe_tone_signal(trails, track, entry)
    entry.signal, entry.kind, entry.novel = NO_ID, TONE, judge_line(trails, trail, trail.level)
    is_listed = entry.novel == NOVEL or not is_outshone(trails, trail)
    ended.has_track, ended.has_signal, ended.entry = True, is_listed and not trail.is_adopted, NONE
    waiting.count += 1


@kernel
def withhold_signal(waiting: Waiting) -> None:
    """Take back the event just published: the end of a family that was never announced."""
    ledger = waiting.wides.ledger
    ledger.event_count -= 1
    if _has_room(waiting):
        entry, ended = ledger.events[ledger.event_count], waiting.ended[waiting.count]
        ended.first_s, ended.last_s, ended.freq_hz, ended.power = (
            entry.start_s,
            entry.end_s,
            entry.freq_hz,
            entry.power,
        )
        ended.has_track, ended.has_signal, ended.entry = False, True, NONE
        copy_row(waiting.signals[waiting.count], entry)
        waiting.count += 1


@kernel
def withhold_end(waiting: Waiting, track: Track) -> None:
    """Keep a tone signal open that was brief, swept or turned restless: it may be the start of a wide one."""
    trails = waiting.wides.trails
    trail = trails.rows[track.trail]
    is_modulated = 3 * trail.restless_sightings > trail.sightings or _is_pulse(
        waiting, trail.start_s, trail.time_s
    )
    is_modulated |= _has_swept(waiting, trail)
    if is_modulated and trail.start_s >= waiting.wides.decided_s and waiting.count < len(waiting.ended):
        ended = waiting.ended[waiting.count]
        ended.first_s, ended.last_s, ended.freq_hz, ended.power = (
            trail.start_s,
            trail.time_s,
            trail.mean_hz,
            trail.mean_power,
        )
        describe_tone_signal(trails, track, trails.ledger.entries[trail.entry])
        ended.has_track, ended.has_signal, ended.entry, trail.entry = False, False, trail.entry, NONE
        waiting.count += 1


@kernel
def hand_over_ends(waiting: Waiting) -> None:
    """Such a tone signal goes on as the wide one, if that has no id yet."""
    wides = waiting.wides
    for number in range(waiting.count):
        ended = waiting.ended[number]
        for index in range(len(wides.rows)):
            wide = wides.rows[index]
            is_free = ended.entry != NONE and wide.entry == NONE and not wide.is_done
            if is_free and is_its_carrier(wides, wide, ended.first_s, ended.freq_hz, ended.power):
                wide.entry, ended.entry = ended.entry, NONE


@kernel
def _publish_withheld(waiting: Waiting, index: int) -> None:
    ledger, report, ended = waiting.wides.ledger, waiting.report, waiting.ended[index]
    signal = waiting.signals[index].signal
    if ended.has_signal:
        number = open_entry(ledger, TONE)
        signal = ledger.entries[number].signal if signal == NO_ID else signal
        copy_row(ledger.entries[number], waiting.signals[index])
        ledger.entries[number].signal = signal
        publish(ledger, number, False)
        publish(ledger, number, True)
    for has_ended in range(2 if ended.has_track else 0):
        event = report.events[report.event_count]
        report.event_count += 1
        copy_row(event, waiting.tracks[index])
        event.ended = has_ended
        if ended.has_signal:
            event.signal = signal


@kernel
def release_withheld(waiting: Waiting) -> None:
    """After a judgement: publish what was no part of a transmission, and keep what is still undecided."""
    wides, kept = waiting.wides, 0
    for index in range(waiting.count):
        ended = waiting.ended[index]
        if ended.entry != NONE:
            if ended.first_s < wides.decided_s:
                publish(wides.ledger, ended.entry, True)
                continue
        elif find_origin(wides, ended.first_s, ended.last_s, ended.freq_hz, ended.power) != NONE:
            continue
        if ended.first_s < wides.decided_s:
            _publish_withheld(waiting, index)
            continue
        copy_row(waiting.ended[kept], ended)
        copy_row(waiting.tracks[kept], waiting.tracks[index])
        copy_row(waiting.signals[kept], waiting.signals[index])
        kept += 1
    waiting.count = kept
