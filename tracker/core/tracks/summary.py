"""A track's figures for the user, from its reported tones, in a fixed amount of memory.

It knows nothing of the search, so `batch` sums up the tracks that it has joined with the same code.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.tracks import tuning
from tracker.core.tracks.frequency import FREQUENCIES, add_frequency, mean_frequency
from tracker.core.tracks.ringing import RINGING, add_decay, leading_amplitude, rings_fast, rings_slowly
from tracker.core.tracks.trend import TREND, add_point, slope_of
from tracker.core.tuning import TINY
from tracker.results import columns

WindowRow = Annotated[Any, columns.WINDOW, 0]
ToneRow = Annotated[Any, columns.TONE, 0]
TrackRow = Annotated[Any, columns.TRACK, 0]

SUMMARY = np.dtype(
    [
        ("windows", "i8"),
        ("start_s", "f8"),
        ("first_s", "f8"),  # its first tone, which a weak line's start comes before
        ("bin_hz", "f8"),  # its unit throughout, though windows that follow a shaft change their length
        ("hop", "f8"),  # in window lengths
        # As last seen. The pairs hold the last tone, and the one before.
        ("time_s", "f8"),
        ("hop_s", "f8"),
        ("utc_ns", "i8"),
        ("center_hz", "f8"),
        ("freq_hz", "f8"),
        ("unwrapped_hz", "f8"),
        ("sum_laps", "f8"),  # of the band, from there to its tones
        ("lap_hz", "f8"),  # to the side of the band's edge on which most of them lie
        ("amplitudes", "f8", 2),
        ("snrs_db", "f8", 2),
        ("level_weight", "f8"),
        # Totals.
        ("low_hz", "f8"),
        ("high_hz", "f8"),
        ("peak_amplitude", "f8"),
        ("peak_snr_db", "f8"),
        ("on_s", "f8"),
        ("sum_decay", "f8"),
        ("level", TREND),  # ln amplitude against seconds
        ("ringing", RINGING),
        ("freq", FREQUENCIES),
        # A histogram of ln amplitude, about that of the first tone.
        ("first_level", "f8"),
        ("counts", "i8", tuning.LEVEL_CELLS),
        ("sums", "f8", tuning.LEVEL_CELLS),
    ],
    align=True,
)
Summary = Annotated[Any, SUMMARY, 0]

_LEVEL_VARIANCE = math.pi**2 / 3
"""A steady tone's variance of ln amplitude over that of its frequency in bins."""
_LEAST_VARIANCE = 1e-24
"""Of a frequency in bins: below this, rounding rules."""


@kernel
def _median(first: float, second: float, third: float) -> float:
    return max(min(first, second), min(max(first, second), third))


@kernel
def _add_level(summary: Summary, tone: ToneRow, variance: float) -> None:
    """The peaks and the decay take the median of each three tones in a row, and of two the lesser."""
    own = leading_amplitude(tone)
    amplitude = _median(own, summary.amplitudes[0], summary.amplitudes[1])
    snr_db = _median(tone.snr_db, summary.snrs_db[0], summary.snrs_db[1])
    if summary.windows > 2:
        summary.peak_amplitude = max(summary.peak_amplitude, amplitude)
        summary.peak_snr_db = max(summary.peak_snr_db, snr_db)
        level = math.log(amplitude + TINY)
        add_point(summary.level, summary.time_s - summary.first_s, level, summary.level_weight)
    else:
        summary.peak_amplitude = min(summary.peak_amplitude, own)
        summary.peak_snr_db = min(summary.peak_snr_db, tone.snr_db)
    summary.amplitudes[1], summary.amplitudes[0] = summary.amplitudes[0], own
    summary.snrs_db[1], summary.snrs_db[0] = summary.snrs_db[0], tone.snr_db
    summary.level_weight = 1.0 / (_LEVEL_VARIANCE * variance + tuning.LEVEL_SLACK**2)
    place = (math.log(own + TINY) - summary.first_level) / tuning.LEVEL_CELL
    cell = min(max(int(np.rint(place)) + tuning.LEVEL_CELLS // 2, 0), tuning.LEVEL_CELLS - 1)
    summary.counts[cell] += 1
    summary.sums[cell] += place


@kernel
def _median_amplitude(summary: Summary) -> float:
    """The levels in a cell are taken to lie evenly about their mean, as widely as the cell allows."""
    cell, rank = 0, 0.5 * summary.windows
    while summary.counts[cell] < rank:
        rank -= summary.counts[cell]
        cell += 1
    count = summary.counts[cell]
    mean = summary.sums[cell] / count
    reach = max(0.5 - abs(mean - (cell - tuning.LEVEL_CELLS // 2)), 0.0) * (1.0 - 1.0 / count)
    return math.exp(summary.first_level + tuning.LEVEL_CELL * (mean + reach * (2.0 * rank / count - 1.0)))


@kernel
def add_tone(
    summary: Summary, window: WindowRow, tone: ToneRow, bin_hz: float, hop: float, mixer_hz: float
) -> None:
    """Take in a track's next tone, whose phase lacks the turning of a mixer at `mixer_hz`."""
    if summary.windows == 0:
        summary.start_s = summary.first_s = window.time_s
        summary.low_hz = summary.high_hz = summary.unwrapped_hz = tone.freq_hz
        summary.peak_amplitude, summary.peak_snr_db = leading_amplitude(tone), tone.snr_db
        summary.first_level = math.log(summary.peak_amplitude + TINY)
        summary.bin_hz, summary.hop = bin_hz, hop
    summary.windows += 1
    summary.hop_s, bin_hz = hop / bin_hz, summary.bin_hz
    freq_hz, rate_hz = tone.freq_hz, window.sample_rate_hz
    if abs(freq_hz - summary.unwrapped_hz) > 0.5 * rate_hz:  # it has gone round the edge of the band
        freq_hz -= rate_hz * np.rint((freq_hz - summary.unwrapped_hz) / rate_hz)
    summary.sum_laps += (tone.freq_hz - freq_hz) / rate_hz
    summary.lap_hz = rate_hz * np.rint(summary.sum_laps / summary.windows)
    variance = max((tone.freq_std_hz / bin_hz) ** 2, _LEAST_VARIANCE)
    since_s, on = window.time_s - summary.first_s, tone.on_fraction if tone.on_fraction < 1.0 else 1.0
    phase = tone.phase_rad / (2.0 * np.pi) + mixer_hz * since_s
    _add_level(summary, tone, variance)
    add_decay(summary.ringing, tone, bin_hz)
    if tone.amplitude < tuning.WEAK_SIGMAS * tone.amplitude_std:
        summary.freq.sum_shared += tuning.SHARED_ERROR * variance
    add_frequency(summary.freq, since_s * bin_hz, freq_hz / bin_hz, variance, phase, on == 1.0, hop)
    summary.low_hz, summary.high_hz = min(summary.low_hz, freq_hz), max(summary.high_hz, freq_hz)
    summary.on_s += on * summary.hop_s
    summary.sum_decay += tone.decay_per_s
    summary.time_s, summary.utc_ns, summary.center_hz = window.time_s, window.utc_ns, window.center_hz
    summary.freq_hz, summary.unwrapped_hz = tone.freq_hz, freq_hz


@kernel
def _describe_decay(summary: Summary, row: TrackRow) -> None:
    ringing, level = summary.ringing, summary.level
    row.decay_per_s = -slope_of(level) if level.time_time else summary.sum_decay / summary.windows
    row.start_amplitude = row.damping_ratio = np.nan
    if rings_fast(ringing):
        row.decay_per_s, row.peak_amplitude = ringing.sum_decay / ringing.weight, ringing.highest
    elif not rings_slowly(level, summary.time_s - summary.first_s):
        return
    mode_hz = row.mean_freq_hz + (0.0 if math.isnan(summary.center_hz) else summary.center_hz)
    row.start_amplitude = ringing.highest
    row.damping_ratio = row.decay_per_s / math.hypot(row.decay_per_s, 2.0 * np.pi * mode_hz)


@kernel
def describe(summary: Summary, row: TrackRow) -> None:
    """Write the figures of a track that has had a tone."""
    row.windows, row.start_s, row.time_s = summary.windows, summary.start_s, summary.time_s
    row.utc_ns, row.center_hz, row.freq_hz = summary.utc_ns, summary.center_hz, summary.freq_hz
    row.amplitude, row.snr_db = summary.amplitudes[0], summary.snrs_db[0]
    row.low_hz, row.high_hz = summary.low_hz + summary.lap_hz, summary.high_hz + summary.lap_hz
    row.drift_hz_per_s = slope_of(summary.freq.trend) * summary.bin_hz**2
    row.peak_amplitude, row.peak_snr_db = summary.peak_amplitude, summary.peak_snr_db
    row.median_amplitude = min(_median_amplitude(summary), summary.peak_amplitude)
    on_s = summary.on_s + summary.first_s - summary.start_s
    row.duty = min(on_s / (summary.time_s - summary.start_s + summary.hop_s), 1.0)
    mean, variance = mean_frequency(summary.freq, summary.hop)
    row.mean_freq_hz = mean * summary.bin_hz + summary.lap_hz
    row.mean_freq_std_hz = math.sqrt(variance) * summary.bin_hz
    _describe_decay(summary, row)
