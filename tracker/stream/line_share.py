"""Measures how much of a signal's power a window of some length resolves into lines.

It reads Hann periodograms and fits nothing, so a dozen lengths cost less than fitting at one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from tracker.settings import DEFAULT_WINDOW
from tracker.stream.demodulation import Demodulator

_MOST_SAMPLES = 1 << 20
"""Transformed for one length, over all the excerpts."""
_REACH = 16
"""Bins on each side of a peak that give its floor."""
_FLOOR_RANK, _FLOOR_QUANTILE = 11, 0.43
"""The 12th of those 33 bins lies in the valleys of a comb, and at this share of the mean in noise."""
_LEAST_HEIGHT = 22.0
"""Over the floor. Chance peaks this high hold under 0.05 % of the power of white noise."""
_MOST_SPILL = 0.15
"""The power 2 and 3 bins from a line, over that within 1. A steady tone spills up to 0.02."""
_RISE_BINS = 10.0
"""Below this bin, noise that rises as 1 / f^2 towards 0 Hz stands above the floor of its neighbours."""
_GLIDE_BINS, _LIKE_POWER = 5, 0.15
"""A glide fills more bins than this. Keying by four tones, a bin or more apart, fills fewer."""
_DECILES = np.arange(1, 10) / 10
_NOISE_MISFIT = 0.08
"""How far the powers of a bin may be distributed from the exponential law, for it to hold only noise."""


class Excerpt(NamedTuple):
    """Consecutive samples of one channel, with a mean of 0 if `blind_at_zero`, and a power of 1."""

    samples: np.ndarray
    blind_at_zero: bool
    """Whether nothing at 0 Hz counts as a tone."""


class Resolved(NamedTuple):
    """What one length makes of the excerpts. All but `lines` are shares of the power."""

    share: float
    """In lines."""
    lasting_share: float
    """That, but no more than in the median window by power, where a rare or chance line is missing."""
    lines: float
    """In a window, on average."""
    signal_share: float
    """In lines, leaving out bins that vary as Gaussian noise does: any hump is a line to a short window."""
    signal: float
    """In all but those bins."""
    gliding_share: float
    """In those of its lines that range over many bins, where keyed ones keep coming back to a few."""


_NOTHING = Resolved(0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


def normalised(pieces: Sequence[np.ndarray], ignore_dc: bool) -> list[Excerpt]:
    """One channel's excerpts at a common power of 1, so that channels weigh alike. Silence gives none."""
    blind = ignore_dc or pieces[0].dtype.kind != "c"
    centred = []
    for piece in pieces:
        good = np.isfinite(piece)
        samples = np.where(good, piece, 0).astype(np.result_type(piece, float))
        centred.append(samples - good * (samples.sum() / max(good.sum(), 1)) if blind else samples)
    with np.errstate(over="ignore", invalid="ignore"):
        power = sum(np.vdot(each, each).real for each in centred) / sum(map(len, centred))
    if not 0 < power < np.inf:
        return []
    single = np.complex64 if pieces[0].dtype.kind == "c" else np.float32  # twice as fast, and ample here
    return [Excerpt((each / np.sqrt(power)).astype(single), blind) for each in centred]


def demodulated(
    channels: Sequence[Sequence[Excerpt]], kind: str, band: tuple[float, float] | None
) -> tuple[list[list[Excerpt]], int]:
    """What `--demod` makes of the longest excerpts, and by what factor it decimates them."""
    size = max((len(each.samples) for channel in channels for each in channel), default=0)
    outputs, factor = [], 1
    for channel in channels if size >= DEFAULT_WINDOW else ():
        if pieces := [each.samples for each in channel if len(each.samples) == size]:
            real = pieces[0].dtype.kind != "c"
            stage = Demodulator(kind, band, size, real)
            pieces = [stage.demodulate(each.astype(float if real else complex), 1.0) for each in pieces]
            outputs.append(normalised(pieces, True))
            factor = stage.factor
    return [each for each in outputs if each], factor


def resolve(channels: Sequence[Sequence[Excerpt]], length: int, band: tuple[float, float] | None) -> Resolved:
    """The mean over the channels. `band` is in cycles per sample, and only the power in it counts."""
    usable = [[each for each in channel if len(each.samples) >= length] for channel in channels]
    stride = max(2 * sum(len(each.samples) for channel in usable for each in channel) // _MOST_SAMPLES, 1)
    found = [_of_channel(channel, length, stride, band) for channel in usable if channel]
    return Resolved(*np.mean(found or [_NOTHING], axis=0).tolist())


def _of_channel(
    excerpts: list[Excerpt], length: int, stride: int, band: tuple[float, float] | None
) -> Resolved:
    hop, blind = length // 2, excerpts[0].blind_at_zero
    frames = np.concatenate([sliding_window_view(each.samples, length)[:: stride * hop] for each in excerpts])
    real = frames.dtype.kind != "c"
    frames *= (np.sin(np.pi * np.arange(length) / length) ** 2).astype(np.float32)
    spectra = scipy.fft.rfft(frames) if real else scipy.fft.fft(frames, overwrite_x=True)
    power = spectra.real**2 + spectra.imag**2

    bins = np.arange(length // 2 + 1) if real else np.arange(length) - length // 2
    if band:
        bins = bins[(round(band[0] * length) <= bins) & (bins <= round(band[1] * length))]
    totals = power[:, bins].sum(axis=1, dtype=float)
    if not (total := float(totals.sum())):
        return _NOTHING
    if blind:  # a window's own mean is no tone, and must not hide one beside it
        beside = [1] if real else [1, -1]
        power[:, 0], power[:, beside] = 0.0, abs(spectra[:, beside] + spectra[:, :1] / 2) ** 2

    around = np.arange(bins[0] - _REACH, bins[-1] + _REACH + 1) % length
    power = power.take(np.minimum(around, length - around) if real else around, axis=1)
    seen = abs(bins) >= 2 if blind else np.ones(len(bins), bool)
    rise = np.maximum(_RISE_BINS / np.maximum(abs(bins), 1), 1) ** 2 if blind else np.ones(len(bins))
    rows, columns, powers = _lines(power, np.where(seen, _LEAST_HEIGHT * rise, np.inf))
    inside = power[:, _REACH:-_REACH]
    signal = seen & ~_is_noise(inside)
    in_lines = np.bincount(columns, powers, len(bins)) / total
    shares = np.bincount(rows, powers, len(frames)) / np.where(totals, totals, 1.0)
    order = shares.argsort()
    median = shares[order[np.searchsorted(totals[order].cumsum(), total / 2)]]
    return Resolved(
        min(in_lines.sum(), 1.0),
        min(in_lines.sum(), median, 1.0),
        len(powers) / len(frames),
        min(in_lines[signal].sum(), 1.0),
        inside.sum(axis=0)[signal].sum() / total,
        min(in_lines[signal & _is_glided_through(in_lines)].sum(), 1.0),
    )


def _lines(power: np.ndarray, least_height: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The window, the bin and the power over the floor of each narrow, high peak.

    power  [window, bin], with `_REACH` more bins on each side than `least_height`
    """

    def beside(offset: int) -> np.ndarray:
        return power[:, _REACH + offset :][:, : len(least_height)]

    peak, lobe = beside(0), beside(-1) + beside(0) + beside(1)
    narrow = beside(-3) + beside(-2) + beside(2) + beside(3) < _MOST_SPILL * lobe
    rows, columns = np.nonzero(narrow & (peak > beside(-1)) & (peak >= beside(1)))
    near = sliding_window_view(power, 2 * _REACH + 1, axis=1)[rows, columns]
    floor = np.partition(near, _FLOOR_RANK, axis=1)[:, _FLOOR_RANK] / _FLOOR_QUANTILE
    high = near[:, _REACH] / least_height[columns] > floor
    return rows[high], columns[high], near[high, _REACH - 2 : _REACH + 3].sum(axis=1) - 5 * floor[high]


def _is_glided_through(in_lines: np.ndarray) -> np.ndarray:
    """Whether most bins around each one hold lines too, at some time, with a power like its own."""
    near = sliding_window_view(np.pad(in_lines, _GLIDE_BINS), 2 * _GLIDE_BINS + 1)
    glided: np.ndarray = (near > _LIKE_POWER * in_lines[:, np.newaxis]).sum(axis=1) > _GLIDE_BINS
    return glided


def _is_noise(power: np.ndarray) -> np.ndarray:
    """Which bins' powers are exponentially distributed over the windows, by Kolmogorov's distance."""
    power = power[:: max(len(power) // 1024, 1)]
    if len(power) < 64:  # too few to tell
        return np.zeros(power.shape[1], bool)
    mean = power.mean(axis=0)
    misfits = [abs((power < -np.log1p(-share) * mean).mean(axis=0) - share) for share in _DECILES]
    return np.max(misfits, axis=0) < _NOISE_MISFIT + 0.5 / np.sqrt(len(power))
