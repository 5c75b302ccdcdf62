"""One channel's results, with the axes and the columns that its panels share."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tracker.results import Results
from tracker.results.columns import leading_amplitudes
from tracker.views import units
from tracker.views.plots.boxes import HARMONIC, owners, signal_boxes
from tracker.views.stream_facts import Stream

Limits = tuple[float, float]
FEW_WINDOWS = 8
"""So few say little about time, and are drawn for their spectrum."""
_STRAY_SHARE = 0.005
"""Of the tones, weighed by their boldness: so many at either end may lie outside the picture."""


@dataclass(frozen=True, slots=True)
class Chart:
    results: Results
    stream: Stream
    clock: units.Unit
    span_s: Limits
    band_hz: Limits
    boxes: np.ndarray
    """BOX rows, in radio frequencies if the centre is known."""
    folded: np.ndarray
    """The signals that are too faint for a box or a colour."""
    freq_hz: np.ndarray
    """Of each tone, as a radio frequency if the centre is known."""
    level_db: np.ndarray
    """NaN for a tone outside the band."""
    owner: np.ndarray
    """Each tone's signal or -1; in results that have no signals, its track."""

    @classmethod
    def of(cls, results: Results, band: Limits | None, roomy: bool) -> Self:
        """Without a `band`, it takes the one that holds the tones. A `roomy` one shows some spectrum too."""
        stream = Stream.of(results.header, results[0])
        if stream.window_revs:  # their lengths vary, and only the shortest is sharp at every speed
            shortest = np.argmin(results.time_s * results.sample_rate_hz - results.start_sample)
            stream = replace(stream, window=Stream.of(results.header, results[shortest]).window)
        half_s = np.diff(results.time_s[:100]).min(initial=stream.window / stream.rate_hz) / 2
        span_s = (results.time_s.min() - half_s, results.time_s.max() + half_s)
        freq_hz = results.tones["freq_hz"] + np.nan_to_num(results.center_hz).repeat(results.tone_count)
        owner = owners(results.tones)
        boxes = signal_boxes(results, stream, owner, freq_hz, half_s)
        level_db = units.power_decibels(leading_amplitudes(results.tones) ** 2)
        if band is not None:
            band_hz = _absolute(band, freq_hz[np.isfinite(freq_hz)], stream)
            boxes = boxes[(boxes["high_hz"] >= band_hz[0]) & (boxes["low_hz"] <= band_hz[1])]
        is_faint = units.folded(boxes["level_db"], boxes["end_s"] - boxes["start_s"]) & ~boxes["novel"]
        folded, boxes = boxes["signal"][is_faint], boxes[~is_faint]
        owner[np.isin(owner, folded)] = -1
        if band is None:
            held_hz = _held(boxes, freq_hz, level_db, whole_families=len(results) <= FEW_WINDOWS)
            band_hz = _around(held_hz, stream, 24 if roomy else 1)
        level_db[(freq_hz < band_hz[0]) | (freq_hz > band_hz[1])] = np.nan
        clock = units.time_unit(span_s[1], stream.rate_known)
        owner = owner if (results.tones["signal"] >= 0).any() else results.tones["track"]
        return cls(results, stream, clock, span_s, band_hz, boxes, folded, freq_hz, level_db, owner)

    @property
    def x(self) -> np.ndarray:
        """Each window's place on the time axis."""
        return self.results.time_s / self.clock.size

    def time_label(self) -> str:
        """With the time of day at time 0, if it is known."""
        label, results = f"Time ({self.clock.name})", self.results
        if np.isnat(results.utc[0]):
            return label
        origin = results.utc[0] - np.timedelta64(round(results.time_s[0] * 1e9) - 500_000, "ns")
        return (
            f"{label} from {np.datetime_as_string(origin, 'ms').replace('T', ' ').removesuffix('.000')} UTC"
        )


def _held(boxes: np.ndarray, freq_hz: np.ndarray, level_db: np.ndarray, whole_families: bool) -> np.ndarray:
    """The frequencies that must show. A stray, or a family's faintest harmonics, must not set the scale."""
    weights, is_known = units.weight(level_db, units.top_level(level_db)), np.isfinite(freq_hz)
    tones_hz = freq_hz[is_known & ((weights > 0) | (not len(boxes)))]
    if len(boxes) and len(tones_hz):
        shares = (_STRAY_SHARE, 1 - _STRAY_SHARE)
        order = np.argsort(tones_hz)
        below = np.cumsum(weights[is_known & (weights > 0)][order])
        tones_hz = tones_hz[order[np.searchsorted(below, below[-1] * np.array(shares))]]
    held_hz = np.r_[tones_hz, boxes["low_hz"], boxes["high_hz"][(boxes["kind"] != HARMONIC) | whole_families]]
    return held_hz[np.isfinite(held_hz)]


def _around(freq_hz: np.ndarray, stream: Stream, least_bins: int) -> Limits:
    """The part of the spectrum that holds the tones, with some room."""
    if not len(freq_hz):
        return stream.band_hz
    low, high = freq_hz.min(), freq_hz.max()
    room = max(0.06 * (high - low), least_bins * stream.bin_hz)
    bottom, top = stream.band_hz
    # After a retune, tones lie beyond the band that the stream began with.
    return (
        max(low - room, bottom) if low >= bottom - room else low - room,
        min(high + room, top) if high <= top + room else high + room,
    )


def _absolute(band: Limits, freq_hz: np.ndarray, stream: Stream) -> Limits:
    """A band in offsets or in radio frequencies, in the latter."""
    bottom, top = freq_hz.min(initial=stream.band_hz[0]), freq_hz.max(initial=stream.band_hz[1])
    for origin in (0.0, stream.center_hz or 0.0):
        low, high = origin + band[0], origin + band[1]
        if low < high and low < top and high > bottom:
            return low, high
    raise ValueError(
        f"band {band[0]:.12g}:{band[1]:.12g} must run upwards, within {bottom:.12g}:{top:.12g} Hz"
    )
