"""Takes each window's samples and reported tones, and says which signal each belongs to.

A confirmed track is announced here, since that depends on what it lies within.
"""

import numpy as np

from tracker.core.families.memory import Families, close_family
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.report import Report, WindowRow, is_due, write_event
from tracker.core.signals import tuning
from tracker.core.signals.background import (
    Background,
    compare,
    forget_background,
    keep_doubting,
    learn,
    new_background,
)
from tracker.core.signals.bursts import NONE, Bursts, follow_bursts, map_owners, new_bursts, rest_bursts
from tracker.core.signals.harmonic import Harmonics, end_harmonic, enrol, list_harmonic, new_harmonics
from tracker.core.signals.ledger import NO_ID, Ledger, count_changes, new_ledger, publish, set_time
from tracker.core.signals.novelty import Novelty, learn_look, new_novelty
from tracker.core.signals.spectrogram import (
    Spectrogram,
    block_at,
    cut_line,
    find_lines,
    measure_step,
    new_spectrogram,
    past,
    point_at,
    take_look,
    total,
    tune_spectrogram,
)
from tracker.core.signals.survey import Survey, new_survey, survey_humps
from tracker.core.signals.tone import (
    Trail,
    Trails,
    describe_tone_signal,
    end_tone_signal,
    new_trails,
    release,
    restart_tone_signal,
    sight,
    start_tone_signal,
    watch_tone_signal,
)
from tracker.core.signals.verdict import is_lone_line
from tracker.core.signals.wide import Wides, describe_wide, end_bursts, list_wides, review_bursts
from tracker.core.tracks.memory import Track, Tracks
from tracker.results.columns import SATURATED

_BUFFER_ROWS = 256
_EVENTS_EACH = 4
"""In one window, a track or a burst can start a signal, grow into another, and end."""


class Signals(State):
    report: Report
    tracks: Tracks
    gram: Spectrogram
    background: Background
    bursts: Bursts
    survey: Survey
    wides: Wides
    harmonics: Harmonics
    trails: Trails
    ledger: Ledger
    novelty: Novelty
    windows: int
    silence: int
    """Looks that have just been left out for it."""
    resumed: int
    """The look before the last long silence, which no survey may span."""


def new_signals(n: int, real: bool, report: Report, families: Families, hold_s: float | None) -> Signals:
    gram, tracks = new_spectrogram(n, real), families.tracks
    background, novelty = new_background(gram), new_novelty(gram)
    bursts = new_bursts(background)
    listed = len(bursts.rows) + len(families.rows)
    most = len(tracks.rows) + listed
    ledger = new_ledger(most, _BUFFER_ROWS + _EVENTS_EACH * most, _BUFFER_ROWS + listed)
    trails = new_trails(ledger, novelty, len(tracks.rows))
    shared = {"bursts": bursts, "ledger": ledger, "novelty": novelty, "trails": trails, "tracks": tracks}
    wides = Wides(hold_s=np.nan if hold_s is None else hold_s, min_duration_s=report.min_duration_s, **shared)
    return Signals(
        report=report,
        gram=gram,
        background=background,
        survey=new_survey(bursts),
        wides=wides,
        harmonics=new_harmonics(families, report, trails),
        **shared,
    )


def tune_signals(signals: Signals) -> None:
    """Follow the report's units. Its gain is 2 if mixing has kept one half of real samples' spectrum."""
    report, trails = signals.report, signals.trails
    tune_spectrogram(signals.gram, report.low, report.high, report.bin_hz, report.shift_hz, report.gain)
    trails.bin_hz, trails.power_scale = report.bin_hz, 0.5 if signals.gram.real else 1 / report.gain


@kernel
def has_room(signals: Signals) -> bool:
    """For all that one more window could write."""
    ledger, listed = signals.ledger, len(signals.bursts.rows) + len(signals.harmonics.lives)
    most = min(signals.tracks.count + signals.report.max_order, len(signals.tracks.rows)) + listed
    has_events = ledger.event_count + _EVENTS_EACH * most <= len(ledger.events)
    return has_events and ledger.part_count + listed <= len(ledger.parts)


@kernel
def _look(signals: Signals, re: Floats, im: Floats, first_tone: int) -> None:
    gram, background, report = signals.gram, signals.background, signals.report
    if not gram.looks:
        forget_background(background)
        gram.step, signals.bursts.held[:] = np.inf, 0
    take_look(gram, re, im)
    learn_look(signals.novelty)
    if gram.looks <= tuning.FIRST_LOOKS or gram.looks % tuning.HISTORY == 0 or gram.step == np.inf:
        measure_step(gram, re)
        if not gram.real:  # in near silence, only one part may stir
            measure_step(gram, im)
    if gram.blocks < tuning.LEAST_BLOCKS:
        return
    find_lines(gram, background.floor)
    for i in range(report.tone_count - first_tone):  # lines too close, or too fast, to stand out
        trail = signals.trails.rows[signals.tracks.rows[report.owners[i]].trail]
        if trail.steady or report.tones[first_tone + i].harmonic > 0:
            sweep = abs(trail.drift_hz_per_s) / (report.bin_hz * gram.point_hz)
            noise = background.floor[block_at(gram, trail.freq_hz)] / tuning.BLOCK
            cut_line(
                gram,
                point_at(gram, trail.freq_hz),
                0.5 * (tuning.BLOCK + sweep),
                min(noise, trail.power / tuning.FAINT),
            )


@kernel
def _burst_at(signals: Signals, trail: Trail) -> int:
    """The burst that a line lies in, or is a skirt or a product of; or NONE."""
    bursts, block = signals.bursts, block_at(signals.gram, trail.freq_hz)
    index = bursts.owner[block] if bursts.owner[block] != NONE else bursts.skirt[block]
    if index != NONE:
        return index if bursts.rows[index].parent == NONE else bursts.rows[index].parent
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if burst.open and burst.parent == NONE and not burst.surveyed:
            is_together = abs(trail.start_s - burst.first_s) <= (tuning.TOGETHER + 0.5) * bursts.look_s
            is_splatter = burst.on and signals.background.rise > tuning.EDGE and trail.start_s > burst.first_s
            if (is_together or is_splatter) and tuning.WEAKER * trail.power < burst.level:
                return index
    return NONE


@kernel
def _is_in_wide(signals: Signals, trail: Trail) -> bool:
    index = _burst_at(signals, trail) if signals.bursts.count else NONE
    return index != NONE and signals.bursts.rows[index].entry != NONE


@kernel
def _is_within(signals: Signals, trail: Trail, index: int) -> bool:
    burst = signals.bursts.rows[index]
    return burst.low <= point_at(signals.gram, trail.freq_hz) <= burst.high


@kernel
def _belongs(signals: Signals, trail: Trail, index: int) -> bool:
    """Whether a lasting line is a wide signal's own: a carrier or a pilot within it, or a product."""
    burst = signals.bursts.rows[index]
    is_within = _is_within(signals, trail, index)
    if burst.surveyed:
        return is_within
    is_later = trail.start_s >= burst.first_s - (tuning.TOGETHER + 0.5) * signals.bursts.look_s
    return is_later and (
        is_within or trail.start_s < burst.first_s + tuning.PENDING_LOOKS * signals.bursts.look_s
    )


@kernel
def _is_plain_line(signals: Signals, trail: Trail, looks: int) -> bool:
    """Whether lines have made up most of what stood around it, over the last few looks."""
    gram, block = signals.gram, block_at(signals.gram, trail.freq_hz)
    start, stop = max(block - 1, 0), block + 2
    power = in_lines = 0.0
    for ago in range(looks):
        power += total(gram.totals[past(gram, ago)][start:stop])
        in_lines += total(gram.in_lines[past(gram, ago)][start:stop])
    return in_lines > tuning.MOSTLY_LINES * power


@kernel
def _stands_out(signals: Signals, trail: Trail) -> bool:
    """Of the floor in the latest look, if there is a floor yet."""
    gram, background = signals.gram, signals.background
    if gram.looks <= tuning.FIRST_LOOKS or gram.blocks < tuning.LEAST_BLOCKS:
        return True
    block = block_at(gram, trail.freq_hz)
    least = tuning.FAINT if background.rise > tuning.EDGE else tuning.HUMP  # a click's spectrum is lumpy
    return gram.totals[past(gram, 0), block] > least * background.rise * background.floor[block]


@kernel
def _must_wait(signals: Signals, trail: Trail, index: int, last_chance: bool) -> bool:
    """Whether it may yet prove to be part of a wide signal: a pending burst, or a hump to be surveyed."""
    gram = signals.gram
    if gram.blocks < tuning.LEAST_BLOCKS:
        return False
    is_early = gram.looks < tuning.HISTORY
    if not trail.stood_out and (trail.time_s - trail.start_s) * signals.report.bin_hz < tuning.ONSET_LENGTHS:
        return True  # a click, or a step in the noise
    if last_chance:  # it has gone, so if its power is still there, it was only a part of something
        block = block_at(gram, trail.freq_hz)
        around = total(gram.totals[past(gram, 0)][max(block - 2, 0) : block + 3])
        return is_early and gram.looks > 0 and around > trail.power / tuning.FADED
    if (signals.ledger.time_s - trail.start_s) * signals.report.bin_hz < tuning.ONSET_LENGTHS:
        return True
    if index != NONE:
        return not (_is_within(signals, trail, index) and is_lone_line(signals.bursts, index))
    return is_early and not (trail.steady and _is_plain_line(signals, trail, gram.looks))


@kernel
def _consider(signals: Signals, track: Track, last_chance: bool) -> None:
    """Announce a track that is due, unless it only comes and goes within a wide signal."""
    trail = signals.trails.rows[track.trail]
    index = _burst_at(signals, trail) if signals.bursts.count else NONE
    entry = NONE if index == NONE else signals.bursts.rows[index].entry
    if entry == NONE and signals.harmonics.lives[track.family].open:
        family = signals.harmonics.families.rows[track.family]
        if family.settled or (last_chance and 2.0 * family.on_for >= track.on_for):
            track.announced = True
            enrol(signals.harmonics, track)
            write_event(signals.report, track, False)
            return
        if not last_chance:
            return
    if entry != NONE and trail.lasting < tuning.LASTING:
        trail.doubt = tuning.CLEAR_SIGHTINGS
        return
    if entry == NONE and (trail.doubt or _must_wait(signals, trail, index, last_chance)):
        return
    track.announced = True
    if entry != NONE and _belongs(signals, trail, index):
        track.signal, trail.doubt = signals.ledger.entries[entry].signal, tuning.CLEAR_SIGHTINGS
        signals.ledger.entries[entry].tracks += 1
    else:
        start_tone_signal(signals.trails, track)
    write_event(signals.report, track, False)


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
        if is_member and is_elsewhere and (trail.entry != NONE or not _is_in_wide(signals, trail)):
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
                tuning.CLEAR_SIGHTINGS * track.announced,
            )
            continue
        if trail.entry != NONE:
            watch_tone_signal(trails, track, tone)
            tone.signal = track.signal
            continue
        index = _burst_at(signals, trail) if signals.bursts.count else NONE
        entry = NONE if index == NONE else signals.bursts.rows[index].entry
        tone.signal = NO_ID if entry == NONE else ledger.entries[entry].signal
        if entry != NONE:
            trail.doubt = tuning.CLEAR_SIGHTINGS
        elif trail.doubt:
            trail.doubt -= 1
            if not trail.doubt and track.announced:  # it has outlived its wide signal or its family
                restart_tone_signal(trails, track, tone)
                tone.signal = track.signal


@kernel
def _sum_followed(signals: Signals) -> None:
    """Tell the survey what power lay in the tracks that lasted through its span, and start a new span."""
    followed, span_s = signals.survey.followed, tuning.HISTORY * signals.bursts.look_s
    followed[:] = 0.0
    for index in range(signals.tracks.count):
        trail = signals.trails.rows[signals.tracks.rows[index].trail]
        is_settled = trail.entry != NONE and trail.time_s - trail.start_s > 2 * span_s
        if trail.recent_s > (tuning.SETTLED_LASTING if is_settled else tuning.LASTING) * span_s:
            followed[block_at(signals.gram, trail.freq_hz)] += trail.recent_energy / trail.recent_s
        trail.recent_s = trail.recent_energy = 0.0


@kernel
def _follow_wides(signals: Signals, re: Floats, im: Floats, first_tone: int) -> None:
    bursts, gram, time_s = signals.bursts, signals.gram, signals.ledger.time_s
    elapsed_s, bursts.time_s, bursts.overflowed = time_s - bursts.time_s, time_s, False
    if not len(re):
        rest_bursts(bursts, elapsed_s)
        signals.silence += 1
    else:
        if signals.silence > tuning.HOLD_LOOKS:
            signals.resumed = gram.looks
            keep_doubting(signals.background)
        signals.silence = 0
        _look(signals, re, im, first_tone)
        if gram.blocks < tuning.LEAST_BLOCKS:
            return
        if gram.looks > tuning.FIRST_LOOKS:
            compare(signals.background)
            follow_bursts(bursts, elapsed_s)
        if gram.looks % tuning.HISTORY == 0:
            _sum_followed(signals)
            if gram.looks >= signals.resumed + tuning.HISTORY:
                map_owners(bursts)
                survey_humps(signals.survey)
    if bursts.count:
        review_bursts(signals.wides, False)
        map_owners(bursts)
    if len(re):
        learn(signals.background)


@kernel
def follow(signals: Signals, window: WindowRow, re: Floats, im: Floats, hop: float) -> None:
    """Take in a window whose tones have been written. `re` is empty if it is silent or bad."""
    report, tracks, trails, bursts = signals.report, signals.tracks, signals.trails, signals.bursts
    set_time(signals.ledger, window)
    stride = max(int(0.5 / hop), 1)
    trails.hop_s, bursts.look_s = hop / report.bin_hz, stride * hop / report.bin_hz
    first_tone = report.tone_count - window.tone_count
    for i in range(window.tone_count):
        sight(trails, tracks.rows[report.owners[i]], report.tones[first_tone + i])
    window.signal_count = 0
    for index in range(len(signals.harmonics.lives) if window.tone_count else 0):
        if signals.harmonics.families.rows[index].present or signals.harmonics.lives[index].announced:
            list_harmonic(signals.harmonics, index, window, first_tone)
    if window.signal_count:
        _enrol_announced(signals, window, first_tone)
    signals.windows += 1
    if signals.windows == 1:  # no look yet, so that a lone window costs nothing
        half_s = 0.5 * (1.0 - 1.0 / len(signals.gram.taper)) / report.bin_hz
        signals.wides.began_s, bursts.time_s = max(window.time_s - half_s, 0.0), window.time_s
    elif window.window_index % stride == 0:
        _follow_wides(signals, re, im, first_tone)
    for index in range(tracks.count):
        track = tracks.rows[index]
        if track.trail and not track.announced:
            trail = trails.rows[track.trail]
            is_there = trail.is_level and trail.time_s == window.time_s
            trail.stood_out |= trail.time_s == window.time_s and _stands_out(signals, trail)
            trail.lasting += (is_there - trail.lasting) / tuning.LASTING_LOOKS
            if is_due(report, track):
                _consider(signals, track, False)
    _label(signals, window, first_tone)
    for i in range(signals.ledger.part_count - window.signal_count, signals.ledger.part_count):
        part = signals.ledger.parts[i]  # it may just have inherited a tone signal's id
        part.signal = signals.ledger.entries[part.signal].signal
    if bursts.count:
        list_wides(signals.wides, window)
        end_bursts(signals.wides, False)
        map_owners(bursts)
    window.flags |= SATURATED if bursts.overflowed else 0
    count_changes(signals.ledger, window)


@kernel
def end_track(signals: Signals, track: Track, stands: bool) -> None:
    """Write the events of a track that is about to be dropped. One that `stands` needs no confirming."""
    if not track.trail:
        return
    if not track.announced and (stands or is_due(signals.report, track)):
        _consider(signals, track, True)
    if track.announced:
        write_event(signals.report, track, True)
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
    end_harmonic(signals.harmonics, index)
    close_family(signals.harmonics.families, index)


@kernel
def end_all(signals: Signals) -> None:
    """The stream is over: end every track and signal, and forget them."""
    review_bursts(signals.wides, True)
    map_owners(signals.bursts)
    signals.gram.looks = 0
    # In a stream of one window no later one can confirm a track, so that window's word stands.
    stands = signals.windows == 1 and not signals.report.min_duration_s
    for index in range(len(signals.harmonics.lives)):
        if signals.harmonics.families.rows[index].live:
            end_family(signals, index, stands)
    for index in range(signals.tracks.count):
        end_track(signals, signals.tracks.rows[index], stands)
    end_bursts(signals.wides, True)
    signals.bursts.skirt[:] = NONE
    map_owners(signals.bursts)
    signals.windows = signals.silence = signals.resumed = 0
    signals.bursts.overflowed = False


@kernel
def list_all(signals: Signals) -> None:
    """Write a start event, with the figures so far, for each live track and signal."""
    ledger, trails, bursts = signals.ledger, signals.trails, signals.bursts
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
    for index in range(bursts.count):
        if bursts.rows[index].open and bursts.rows[index].entry != NONE:
            describe_wide(signals.wides, index)
            publish(ledger, bursts.rows[index].entry, False)
