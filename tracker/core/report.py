"""Chooses the tones that the user asked for, and writes them and their tracks in the user's units."""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.arithmetic import norm
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Ints, State
from tracker.core.solver.errors import DECAY, LEVEL, PHASE, START, bound_errors
from tracker.core.solver.extent import (
    centre_amp,
    is_too_high,
    log_envelope,
    power_while_on,
    samples_on,
    start_time,
)
from tracker.core.solver.model import Fit, Line, distance, drift, freq_variance
from tracker.core.tracks.evidence import is_confirmed
from tracker.core.tracks.memory import Track, Tracks
from tracker.core.tracks.summary import add_tone, describe
from tracker.core.tuning import FARTHEST_TREND, LEAST_SNR, TREND_BINS, TREND_DEVIATIONS
from tracker.results import columns

WindowRow = Annotated[Any, columns.WINDOW, 0]
ToneRow = Annotated[Any, columns.TONE, 0]
ToneRows = Annotated[np.ndarray, columns.TONE, 1]
_DB = 10.0 / math.log(10.0)
_ANY_PHASE = np.pi / math.sqrt(3.0)
"""The deviation of a phase of which nothing is known."""
_ANY_LEVEL = 1e6
"""Keeps the error bar of a line of no energy finite."""


class Report(State):
    bin_hz: float
    shift_hz: float
    gain: float
    noise_gain: float
    low: float
    high: float
    """The band, in bins."""
    least_snr: float
    least_share: float
    """Of the strongest tone's power."""
    max_order: int
    min_duration_s: float
    order: Ints
    owners: Ints
    """The track of each of the last window's tones."""
    tones: ToneRows
    tone_count: int
    events: Annotated[np.ndarray, columns.TRACK, 1]
    event_count: int


@kernel
def _noise_scale(fit: Fit) -> float:
    """The true noise density over the floor, which is measured under the taper."""
    return fit.window.taper_noise if fit.tapered else 1.0


@kernel
def _snr(report: Report, fit: Fit, line: Line) -> float:
    return (
        power_while_on(fit.window, line)
        * report.gain**2
        / (line.clear_floor * _noise_scale(fit) * report.noise_gain)
    )


@kernel
def is_trend(fit: Fit, line: Line) -> bool:
    """Whether a tone cannot be told from the mean, or ignored DC, changing slowly."""
    if line.nuisance or not fit.lines[0].nuisance:
        return False
    apart = distance(fit.window, line.freq, fit.lines[0].freq)
    return (apart < 1.0 and is_too_high(fit.window, line)) or apart < min(
        TREND_BINS + TREND_DEVIATIONS * math.sqrt(line.freq_var * line.floor), FARTHEST_TREND
    )


@kernel
def choose(report: Report, fit: Fit) -> tuple[int, bool]:
    """Mark the tones to be `shown`. Return how many, and whether `max_order` was reached."""
    strongest, count = 0.0, 0
    for k in range(fit.count):
        line = fit.lines[k]
        line.shown = not (line.nuisance or is_trend(fit, line)) and report.low <= line.freq <= report.high
        if line.shown:
            strongest = max(strongest, power_while_on(fit.window, line))
    for k in range(fit.count):
        line = fit.lines[k]
        if report.least_snr or report.least_share:
            line.shown &= _snr(report, fit, line) >= report.least_snr
            line.shown &= power_while_on(fit.window, line) >= report.least_share * strongest
        count += line.shown
    saturated = count >= report.max_order
    for _ in range(count - report.max_order):
        weakest = -1
        for k in range(fit.count):
            line = fit.lines[k]
            if line.shown and (
                weakest < 0 or _snr(report, fit, line) < _snr(report, fit, fit.lines[weakest])
            ):
                weakest = k
        fit.lines[weakest].shown = False
    return min(count, report.max_order), saturated


@kernel
def _deviation(variance: float, most: float) -> float:
    return math.sqrt(variance) if 0.0 <= variance < most * most else most


@kernel
def write_tone(report: Report, fit: Fit, line: Line, row: ToneRow) -> None:
    """The fit has been through `bound_errors`."""
    window, amp = fit.window, centre_amp(fit.window, line)
    row.track = -1
    row.freq_hz = report.shift_hz + line.freq * report.bin_hz
    row.amplitude = report.gain * math.sqrt(norm(amp))
    row.phase_rad = math.atan2(amp.imag, amp.real)
    row.snr_db = _DB * math.log(max(_snr(report, fit, line), LEAST_SNR))
    variance = freq_variance(line) * (window.taper_spread if fit.tapered else 1.0)
    row.freq_std_hz = report.bin_hz * _deviation(variance, window.n)
    row.drift_hz_per_s = drift(line) * report.bin_hz**2
    row.decay_per_s = -2.0 * line.terms[1].real * report.bin_hz if line.envelope_degree else 0.0
    on = samples_on(window, line)
    row.on_fraction = on / window.n if on < window.n else np.nan
    row.amplitude_std = row.amplitude * _deviation(line.errors[LEVEL], _ANY_LEVEL)
    row.phase_std_rad = _deviation(line.errors[PHASE], _ANY_PHASE)
    row.decay_std_per_s = row.start_amplitude = row.start_amplitude_std = np.nan
    if line.envelope_degree:
        row.decay_std_per_s = 2.0 * report.bin_hz * _deviation(line.errors[DECAY], window.n)
        start = log_envelope(line, start_time(window, line))
        row.start_amplitude = report.gain * abs(line.amp) * math.exp(start)
        row.start_amplitude_std = row.start_amplitude * _deviation(line.errors[START], _ANY_LEVEL)


@kernel
def write_event(report: Report, track: Track, ended: bool) -> None:
    event = report.events[report.event_count]
    report.event_count += 1
    event.track, event.stream, event.ended, event.signal = track.id, 0, ended, track.signal
    describe(track.summary, event)


@kernel
def is_due(report: Report, track: Track) -> bool:
    """Whether a track has earned its announcement. The signals have the last word."""
    has_lasted = track.summary.time_s - track.summary.start_s >= report.min_duration_s
    return is_confirmed(track) and track.distinct and has_lasted


@kernel
def _log_sighting(report: Report, tracks: Tracks, track: Track, window: WindowRow, row: ToneRow) -> None:
    add_tone(track.summary, window, row, report.bin_hz, tracks.hop, report.shift_hz)
    if track.lead and not track.announced:
        track.summary.start_s = min(
            window.time_s - (track.age + track.lead) / report.bin_hz, track.summary.first_s
        )


@kernel
def write_shown(report: Report, fit: Fit, tracks: Tracks, window: WindowRow) -> None:
    """Write the shown tones in order of frequency, flag the window for them, and tell their tracks."""
    bound_errors(fit)
    order, count = report.order, 0
    for k in range(fit.count):
        if fit.lines[k].shown:
            i = count
            while i and fit.lines[order[i - 1]].freq > fit.lines[k].freq:
                order[i] = order[i - 1]
                i -= 1
            order[i], count = k, count + 1
    for i in range(count):
        line, row = fit.lines[order[i]], report.tones[report.tone_count + i]
        write_tone(report, fit, line, row)
        row.track, report.owners[i] = tracks.rows[line.track].id, line.track
        row.harmonic = abs(line.harmonic) if line.family else -1
        _log_sighting(report, tracks, tracks.rows[line.track], window, row)
        window.flags |= (columns.TRANSIENT if row.on_fraction < 1.0 else 0) | (
            columns.UNCONVERGED if line.unconverged else 0
        )
    report.tone_count += count
    window.order = window.tone_count = count
