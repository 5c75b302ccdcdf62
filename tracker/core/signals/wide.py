"""The life of a `wide` signal: a burst is confirmed, described, and ended by a long pause."""

import math

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import State
from tracker.core.report import WindowRow
from tracker.core.signals.background import adopt
from tracker.core.signals.bursts import NONE, Burst, Bursts, close_burst, find_edges, span
from tracker.core.signals.ledger import WIDE, Ledger, list_in_window, open_entry, publish
from tracker.core.signals.novelty import NOVEL, USUAL, Novelty, judge
from tracker.core.signals.spectrogram import point_at, rounding_noise, total
from tracker.core.signals.tone import Trails, end_tone_signal
from tracker.core.signals.tuning import (
    BLOCK,
    CLEAR_SIGHTINGS,
    FLOOR_LOOKS,
    GROWN_SIGHTINGS,
    HISTORY,
    HOLD_LOOKS,
    HOLD_PAUSES,
    LEAST_LOOKS,
    PENDING_LOOKS,
    SPECTRUM_RANGE,
    SURELY_WIDE,
    TOGETHER,
    WEAKER,
)
from tracker.core.signals.verdict import is_broad, is_ripe, is_wide
from tracker.core.tracks.memory import Tracks


class Wides(State):
    bursts: Bursts
    ledger: Ledger
    novelty: Novelty
    trails: Trails
    tracks: Tracks
    hold_s: float
    """NaN to suit each signal."""
    min_duration_s: float
    began_s: float
    """When the stream's first sample was taken."""


@kernel
def _snr_db(bursts: Bursts, burst: Burst, power: float) -> float:
    """Over the noise between its edges, which is at least rounding: the floor may date from a silence."""
    start, stop = span(burst)
    inverse, least = 0.0, max(rounding_noise(bursts.gram), SPECTRUM_RANGE * power)
    for b in range(start, stop):  # the harmonic mean, since its own tails may have got into the floor
        inverse += BLOCK / max(bursts.background.floor[b], least)
    per_point = (stop - start) / inverse
    return 10.0 * (math.log10(power) - math.log10(per_point * (burst.high - burst.low)))


@kernel
def _life(wides: Wides, burst: Burst) -> tuple[float, float]:
    """Its start and end. A look that it only partly fills has that part of its power."""
    look_s, mean = wides.bursts.look_s, burst.energy / burst.looks
    early = min(burst.head[0] / mean, 1.0) + min(burst.head[1] / mean, 1.0)
    late = min(burst.tail[0] / mean, 1.0) + min(burst.tail[1] / mean, 1.0)
    start_s = max(burst.first_s + (1.5 - early) * look_s, wides.began_s)
    return start_s, max(burst.last_s - (1.5 - late) * look_s, start_s + look_s)


@kernel
def describe_wide(wides: Wides, index: int) -> None:
    bursts, gram = wides.bursts, wides.bursts.gram
    burst = bursts.rows[index]
    spectrum = bursts.spectra[index][BLOCK * burst.start : BLOCK * burst.stop]
    entry = wides.ledger.entries[burst.entry]
    moment = 0.0
    for i in range(len(spectrum)):
        moment += i * spectrum[i]
    entry.freq_hz = gram.first_hz + (BLOCK * burst.start + moment / total(spectrum)) * gram.point_hz
    entry.start_s, entry.end_s = _life(wides, burst)
    entry.power = burst.energy * bursts.look_s / (entry.end_s - entry.start_s)
    entry.snr_db = _snr_db(bursts, burst, burst.energy / burst.looks)
    _copy_edges(wides, burst)


@kernel
def _copy_edges(wides: Wides, burst: Burst) -> None:
    entry, gram = wides.ledger.entries[burst.entry], wides.bursts.gram
    entry.low_hz = gram.first_hz + burst.low * gram.point_hz
    entry.high_hz = gram.first_hz + burst.high * gram.point_hz


@kernel
def _date_back(burst: Burst, first_s: float, look_s: float) -> None:
    """It was on from then, at its mean power."""
    looks = max(int((burst.first_s - first_s) / look_s + 0.5), 0)
    if looks:
        mean = burst.energy / burst.looks
        burst.first_s, burst.looks = burst.first_s - looks * look_s, burst.looks + looks
        burst.energy += looks * mean
        burst.head[:] = mean


@kernel
def _take_over_tones(wides: Wides, index: int) -> None:
    """Tone signals that turn out to be its own lines end. It inherits the first one's entry and start."""
    bursts, trails, ledger = wides.bursts, wides.trails, wides.ledger
    burst = bursts.rows[index]
    lead_s = (2 * HISTORY if burst.surveyed else HISTORY) * bursts.look_s
    for number in range(wides.tracks.count):
        track = wides.tracks.rows[number]
        trail = trails.rows[track.trail]
        if (
            track.trail
            and trail.entry != NONE
            and burst.low <= point_at(bursts.gram, trail.freq_hz) <= burst.high
            and burst.first_s - lead_s <= trail.start_s
            and burst.first_s - TOGETHER * bursts.look_s <= trail.time_s
            and WEAKER * trail.energy > burst.level * trail.sightings * trails.hop_s
        ):
            _date_back(burst, trail.start_s, bursts.look_s)
            if burst.entry == NONE:
                burst.entry, trail.entry = trail.entry, NONE
            else:
                end_tone_signal(trails, track)
                ledger.entries[burst.entry].tracks += 1
            track.signal, trail.doubt = ledger.entries[burst.entry].signal, CLEAR_SIGHTINGS


@kernel
def _judge(wides: Wides, burst: Burst) -> int:
    entry = wides.ledger.entries[burst.entry]
    return judge(wides.novelty, True, entry.low_hz, entry.high_hz, min(burst.power, burst.level))


@kernel
def _start(wides: Wides, index: int) -> None:
    burst, ledger = wides.bursts.rows[index], wides.ledger
    if burst.surveyed:
        look_s, is_first = wides.bursts.look_s, burst.born - burst.earlier <= 1
        _date_back(burst, wides.began_s if is_first else burst.first_s - burst.earlier * look_s, look_s)
    _take_over_tones(wides, index)
    if burst.entry == NONE:
        burst.entry = open_entry(ledger, WIDE)
    entry = ledger.entries[burst.entry]
    is_new, entry.kind = entry.kind == WIDE, WIDE
    describe_wide(wides, index)
    if is_new:
        entry.novel = judge(wides.novelty, True, entry.low_hz, entry.high_hz, burst.energy / burst.looks)
        publish(ledger, burst.entry, False)


@kernel
def _end(wides: Wides, index: int) -> None:
    find_edges(wides.bursts, index)
    describe_wide(wides, index)
    publish(wides.ledger, wides.bursts.rows[index].entry, True)


@kernel
def _watch(wides: Wides, index: int) -> None:
    """A usual signal that has grown ends, and goes on as a novel one."""
    bursts, ledger = wides.bursts, wides.ledger
    burst = bursts.rows[index]
    burst.grown = burst.grown + 1 if _judge(wides, burst) == NOVEL else 0
    if burst.grown < GROWN_SIGHTINGS:
        return
    _end(wides, index)
    spectrum = bursts.spectra[index][BLOCK * burst.start : BLOCK * burst.stop]
    for i in range(len(spectrum)):
        spectrum[i] *= burst.power / burst.energy
    burst.first_s, burst.looks, burst.energy = bursts.time_s, 1, burst.power
    burst.head[:] = burst.power
    burst.entry = open_entry(ledger, WIDE)
    describe_wide(wides, index)
    ledger.entries[burst.entry].novel = NOVEL
    publish(ledger, burst.entry, False)


@kernel
def _dissolve(bursts: Bursts, index: int) -> None:
    """Hand a burst that is no wide signal to the background, with its products."""
    burst = bursts.rows[index]
    start, stop = burst.start, burst.stop
    for other in range(bursts.count):
        product = bursts.rows[other]
        if product.open and product.parent == index:
            start, stop = min(start, product.start), max(stop, product.stop)
    if burst.parent == NONE and burst.in_lines < SURELY_WIDE * burst.energy and is_broad(bursts, index):
        start, stop = 0, bursts.gram.blocks  # the noise has changed, on its flanks too
    for b in range(start, stop):
        if bursts.owner[b] in (NONE, index) or bursts.rows[bursts.owner[b]].parent == index:
            adopt(bursts.background, b)
    close_burst(bursts, index, NONE)


@kernel
def _is_over(wides: Wides, burst: Burst) -> bool:
    look_s = wides.bursts.look_s
    if wides.hold_s >= 0.0:
        return burst.pause_s > wides.hold_s
    if burst.looks < LEAST_LOOKS and burst.parent == NONE:  # or clicks would add up to a signal
        return burst.pause_s > (TOGETHER + 0.5) * look_s
    return burst.pause_s > max((HOLD_LOOKS - 0.5) * look_s, HOLD_PAUSES * burst.longest_pause_s)


@kernel
def review_bursts(wides: Wides, finish: bool) -> None:
    """Confirm, dissolve or end each burst. With `finish`, the stream is over."""
    bursts = wides.bursts
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if not burst.open:
            continue
        is_over = finish or _is_over(wides, burst)
        if burst.parent != NONE:
            # Beside a lasting signal, it is left to the survey to tell a neighbour from a skirt.
            if burst.looks >= PENDING_LOOKS and bursts.rows[burst.parent].looks > 2 * FLOOR_LOOKS:
                _dissolve(bursts, index)
        elif burst.entry == NONE and (burst.on or is_over) and is_ripe(bursts, index):
            last_chance = is_over or burst.looks >= PENDING_LOOKS
            if not (burst.surveyed or is_wide(bursts, index, last_chance)):
                if last_chance and not is_over:
                    _dissolve(bursts, index)
            elif burst.last_s - burst.first_s >= wides.min_duration_s:
                _start(wides, index)
        if burst.open and burst.entry != NONE:
            _copy_edges(wides, burst)
            if burst.on and wides.ledger.entries[burst.entry].novel == USUAL:
                _watch(wides, index)


@kernel
def end_bursts(wides: Wides, finish: bool) -> None:
    """Close those that have paused for too long, or all."""
    bursts = wides.bursts
    for index in range(bursts.count):
        burst = bursts.rows[index]
        if burst.open and (finish or _is_over(wides, burst)):
            if burst.entry != NONE:
                _end(wides, index)
            if burst.on_slope and not (finish or burst.silent):  # at last the floor can be seen
                _dissolve(bursts, index)
            close_burst(bursts, index, NONE)


@kernel
def list_wides(wides: Wides, window: WindowRow) -> None:
    for index in range(wides.bursts.count):
        burst = wides.bursts.rows[index]
        if burst.open and burst.on and burst.entry != NONE:
            snr_db = _snr_db(wides.bursts, burst, burst.power)
            list_in_window(wides.ledger, burst.entry, window, burst.power, snr_db)
