"""The life of a `harmonic` signal: a family is listed, announced with its first track, and ended."""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.families.memory import Families, reported_number
from tracker.core.families.motion import fundamental
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import State, clear_row, copy_row
from tracker.core.report import Report, WindowRow
from tracker.core.signals.ledger import HARMONIC, NONE, free_entry, list_in_window, open_entry, publish
from tracker.core.signals.novelty import NOVEL, UNKNOWN, USUAL
from tracker.core.signals.tone import Trail, Trails, end_tone_signal, judge_line
from tracker.core.signals.tuning import GROWN_SIGHTINGS, HEAD_START_LENGTHS, LASTING, SAME_PLACE_BINS
from tracker.core.tracks.memory import Track

_DB = 10.0 / math.log(10.0)

LIFE = np.dtype(
    [
        ("open", "?"),
        ("announced", "?"),
        ("entry", "i8"),
        ("sightings", "i8"),
        ("combs", "i8"),  # the sightings that had a fundamental
        ("first_s", "f8"),
        ("energy", "f8"),
        ("grown", "i8"),  # sightings in a row
    ],
    align=True,
)
Life = Annotated[Any, LIFE, 0]


class Harmonics(State):
    families: Families
    report: Report
    trails: Trails
    lives: Annotated[np.ndarray, LIFE, 1]
    """One for each row of `families`."""


def new_harmonics(families: Families, report: Report, trails: Trails) -> Harmonics:
    return Harmonics(
        families=families, report=report, trails=trails, lives=np.zeros(len(families.rows), LIFE)
    )


@kernel
def _open(harmonics: Harmonics, life: Life) -> None:
    ledger = harmonics.trails.ledger
    clear_row(life)
    life.open, life.entry, life.first_s = True, open_entry(ledger, HARMONIC), ledger.time_s
    entry = ledger.entries[life.entry]
    entry.start_s, entry.low_hz, entry.high_hz, entry.fundamental_hz = ledger.time_s, np.inf, -np.inf, 0.0


@kernel
def _judge(harmonics: Harmonics, index: int) -> int:
    """It is novel if any of its members is."""
    tracks, trails, verdict = harmonics.families.tracks, harmonics.trails, UNKNOWN
    for number in range(tracks.count):
        track = tracks.rows[number]
        trail = trails.rows[track.trail]
        if track.family == index and (track.announced or trail.is_adopted) and verdict != NOVEL:
            verdict = judge_line(trails, trail, min(trail.power, trail.level))
    return verdict


@kernel
def _go_on(harmonics: Harmonics, life: Life, start_s: float, novel: int) -> None:
    """End a signal that has leapt, grown or gained a novel member, and start another in its place."""
    ledger = harmonics.trails.ledger
    publish(ledger, life.entry, True)
    life.entry = open_entry(ledger, HARMONIC)
    entry = ledger.entries[life.entry]
    signal = entry.signal
    copy_row(entry, ledger.events[ledger.event_count - 1])
    entry.signal, entry.start_s, entry.novel, entry.tracks = signal, start_s, novel, 0
    life.combs, life.grown = 1, 0
    life.sightings, life.energy, life.first_s = 1, entry.power * harmonics.trails.hop_s, entry.end_s


@kernel
def _shares_past(trails: Trails, trail: Trail, life: Life) -> bool:
    """Whether the family's figures are true of all of a tone's life: it is as young, or has not changed."""
    is_unbroken = trail.sightings * trails.hop_s > LASTING * (trail.time_s - trail.start_s)
    is_unchanged = is_unbroken and abs(trail.freq_hz - trail.mean_hz) < SAME_PLACE_BINS * trails.bin_hz
    return is_unchanged or (life.first_s - trail.start_s) * trails.bin_hz < HEAD_START_LENGTHS


@kernel
def enrol(harmonics: Harmonics, track: Track) -> None:
    """Make an announced track one of its family's signal, and announce that if this is its first."""
    trails, life = harmonics.trails, harmonics.lives[track.family]
    ledger, trail = trails.ledger, trails.rows[track.trail]
    is_usual = life.announced and ledger.entries[life.entry].novel == USUAL
    if is_usual and judge_line(trails, trail, trail.level) == NOVEL:
        _go_on(harmonics, life, track.summary.start_s, NOVEL)
        publish(ledger, life.entry, False)
    entry = ledger.entries[life.entry]
    goes_on = trail.entry != NONE and not life.announced and _shares_past(trails, trail, life)
    if goes_on:  # the tone signal has been announced, and goes on as the family
        earlier = ledger.entries[trail.entry]
        entry.signal, entry.novel = earlier.signal, earlier.novel
        entry.start_s = min(earlier.start_s, entry.start_s)
        life.energy += trail.energy / trail.sightings * max(life.first_s - trail.start_s, 0.0) / trails.hop_s
        life.first_s = min(life.first_s, trail.start_s)
        free_entry(ledger, trail.entry)
        trail.entry = NONE
    elif trail.entry != NONE:
        end_tone_signal(trails, track)
    track.signal = entry.signal
    entry.tracks += 1
    if not (life.announced or goes_on):
        entry.novel = _judge(harmonics, track.family)
        publish(ledger, life.entry, False)
    life.announced = True


@kernel
def end_unannounced(harmonics: Harmonics, index: int) -> None:
    """Publish only the end of a family whose tracks all had to wait."""
    life, ledger = harmonics.lives[index], harmonics.trails.ledger
    ledger.entries[life.entry].novel = _judge(harmonics, index)
    publish(ledger, life.entry, True)
    life.open = False


@kernel
def end_harmonic(harmonics: Harmonics, index: int) -> None:
    life, ledger = harmonics.lives[index], harmonics.trails.ledger
    if life.announced:
        publish(ledger, life.entry, True)
    elif life.open:
        free_entry(ledger, life.entry)
    life.open = life.announced = False


@kernel
def list_harmonic(harmonics: Harmonics, index: int, window: WindowRow, first_tone: int) -> None:
    """Sum up a family's tones in the window, and add that to its signal."""
    report, trails, life = harmonics.report, harmonics.trails, harmonics.lives[index]
    ledger, tracks, family = trails.ledger, harmonics.families.tracks, harmonics.families.rows[index]
    if life.announced and ledger.entries[life.entry].novel == USUAL:
        life.grown = life.grown + 1 if _judge(harmonics, index) == NOVEL else 0
    power = moment = snr = first = rest = 0.0
    low_hz, high_hz = np.inf, -np.inf
    for i in range(window.tone_count):
        track, tone = tracks.rows[report.owners[i]], report.tones[first_tone + i]
        if track.family == index and (tone.harmonic != -1 or (track.announced and not family.present)):
            own = trails.rows[track.trail].power * (tone.on_fraction if tone.on_fraction < 1.0 else 1.0)
            power, moment, snr = power + own, moment + own * tone.freq_hz, snr + math.exp(tone.snr_db / _DB)
            low_hz, high_hz = min(low_hz, tone.freq_hz), tone.freq_hz
            if family.present:
                tone.harmonic = reported_number(family, tone.harmonic) or -1
            if tone.harmonic == 1:
                first = tone.amplitude
            elif tone.harmonic > 1:
                rest = math.hypot(rest, tone.amplitude)
    if not snr:
        return
    if not life.open:
        _open(harmonics, life)
    is_renewed = life.announced and (family.leapt or life.grown >= GROWN_SIGHTINGS)
    if is_renewed:
        _go_on(harmonics, life, ledger.time_s, _judge(harmonics, index))
    if family.leapt:
        life.combs, family.leapt = 0, False
        if is_renewed:
            life.sightings, life.energy, life.first_s = 0, 0.0, ledger.time_s
            ledger.entries[life.entry].low_hz, ledger.entries[life.entry].high_hz = low_hz, high_hz
    entry, snr_db = ledger.entries[life.entry], _DB * math.log(snr)
    life.sightings, life.energy = life.sightings + 1, life.energy + power * trails.hop_s
    entry.low_hz, entry.high_hz = min(entry.low_hz, low_hz), max(entry.high_hz, high_hz)
    entry.end_s, entry.power = ledger.time_s, life.energy / (ledger.time_s - life.first_s + trails.hop_s)
    entry.freq_hz += ((moment / power if power else low_hz) - entry.freq_hz) / life.sightings
    entry.snr_db += (snr_db - entry.snr_db) / life.sightings
    freq, var = fundamental(family)
    unit_hz = family.octave * report.bin_hz
    if family.present:
        life.combs += 1
        entry.fundamental_hz += (freq * unit_hz - entry.fundamental_hz) / life.combs
    if is_renewed:
        publish(ledger, life.entry, False)
    if not family.present:  # one member alone keeps the signal on, but is no comb
        return
    list_in_window(ledger, life.entry, window, power, snr_db)
    part = ledger.parts[ledger.part_count - 1]
    part.signal = life.entry  # until the window is done, since it may yet inherit an id
    part.low_hz, part.high_hz, part.thd = low_hz, high_hz, rest / first if first and rest else np.nan
    part.fundamental_hz, part.fundamental_std_hz = freq * unit_hz, min(math.sqrt(var), abs(freq)) * unit_hz
    part.sinad_db, part.sfdr_db = family.sinad_db, family.sfdr_db
