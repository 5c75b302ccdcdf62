"""Learns how much power is usual at each frequency, and tells when a signal has far more."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.core.arithmetic import sum_of
from tracker.core.jit.compile import kernel
from tracker.core.jit.state import Floats, State
from tracker.core.signals.spectrogram import Spectrogram, point_at
from tracker.core.signals.tuning import GROUND_BINS, HANN_BINS, HIDDEN_SIGMAS

OFF, LEARNING, WATCHING = range(3)
USUAL, NOVEL, UNKNOWN = range(3)
"""`novel` as a row holds it."""
_LOBE = 3
_ALIKE = 1.5
_ROUNDING = 1e-6


class Novelty(State):
    gram: Spectrogram
    mode: int
    growth: float
    """The ratio to the usual power that is novel."""
    least: float
    """A newcomer with less power is ignored."""
    spectrum: Floats
    """While learning, the sum of the looks. Then, their mean over its floor."""
    looks: int
    tones: Floats
    """For each point, the most power that a line there had, or could have had unseen."""
    wides: Floats
    """The most power of a wide signal that covered it."""


def new_novelty(gram: Spectrogram) -> Novelty:
    points = len(gram.power)
    return Novelty(gram=gram, spectrum=np.zeros(points), tones=np.zeros(points), wides=np.zeros(points))


@kernel
def learn_look(novelty: Novelty) -> None:
    if novelty.mode == LEARNING:
        spectrum, power = novelty.spectrum, novelty.gram.power
        for i in range(novelty.gram.points):
            spectrum[i] += power[i]
        novelty.looks += 1


def learn_spectrum(novelty: Novelty, freq_hz: Floats, squared_amplitudes: Floats) -> None:
    """Take a Hann spectrum on another grid as the only look, for a stretch too short to have had one."""
    gram = novelty.gram
    n, size = len(gram.taper), gram.fourier.size
    sides = gram.scale * size * 3 / 8 * n  # 2 for real samples, whose power is half the squared amplitude
    powers = squared_amplitudes / sides * n / (size * 1.5)  # Hann's noise bandwidth is 1.5 bins
    points_hz = gram.first_hz + gram.point_hz * np.arange(gram.points)
    novelty.spectrum[: gram.points], novelty.looks = np.interp(points_hz, freq_hz, powers), 1


@kernel
def _points(novelty: Novelty, low_hz: float, high_hz: float, reach: float) -> tuple[int, int]:
    """Those within `reach` points of the range, and at least one."""
    last = max(novelty.gram.points - 1, 0)
    start = min(max(int(point_at(novelty.gram, low_hz) + 1.0 - reach), 0), last)
    return start, min(max(int(point_at(novelty.gram, high_hz) + reach), start), last) + 1


@kernel
def judge(novelty: Novelty, is_wide: bool, low_hz: float, high_hz: float, power: float) -> int:
    """Whether that much power there is novel. While learning, it becomes usual."""
    if novelty.mode == OFF:
        return UNKNOWN
    start, stop = _points(novelty, low_hz, high_hz, 1.0 if is_wide else 0.5)
    if novelty.mode == LEARNING:
        usual = novelty.wides if is_wide else novelty.tones
        for i in range(start, stop):
            usual[i] = max(usual[i], power)
        return USUAL
    most = max(novelty.wides[(start + stop) // 2], sum_of(novelty.spectrum[start:stop])) if is_wide else 0.0
    for i in range(start, start if is_wide else stop):
        most = max(most, novelty.tones[i])
    return NOVEL if power >= max(novelty.growth * most, novelty.least) else USUAL


def covered(novelty: Novelty) -> tuple[float, float, int]:
    """The frequency of the first point, the step to the next, and how many there are."""
    gram = novelty.gram
    return gram.first_hz, gram.point_hz, gram.points


def _as_lines(wides: Floats, over: Floats) -> Floats:
    """The power that a usual wide signal may put into a line at each point: all that it has.

    But one that was always on is the mean spectrum there, and can do so only where that peaks.
    """
    starts = np.flatnonzero(np.diff(wides, prepend=-1.0))
    widths = np.diff(starts, append=len(wides))
    held, peak = (np.repeat(each.reduceat(over, starts), widths) for each in (np.add, np.maximum))
    was_always_on = (held < _ALIKE * wides) & (wides < _ALIKE * held)
    return wides * np.divide(over, peak, out=np.ones(len(over)), where=was_always_on)


def watch(
    novelty: Novelty, first_hz: float, step_hz: float, looks: int, mean: Floats, tones: Floats, wides: Floats
) -> bool:
    """Take as usual what was learned on any grid of frequencies. Return whether it overlaps ours.

    A line that was never confirmed is still in the mean spectrum, in three bins, give or take their noise.
    The nearest holds a third of it or more, so little can hide at the foot of a strong line.
    """
    floor = np.median(sliding_window_view(np.pad(mean, GROUND_BINS // 2, "reflect"), GROUND_BINS), axis=1)
    over = np.maximum(mean - floor, 0.0)
    error = floor * np.sqrt(_LOBE * HANN_BINS / looks)
    hidden = np.clip(sliding_window_view(np.pad(mean - floor, 1), _LOBE).sum(axis=1), 0.0, _LOBE * over)
    tones = np.max([tones, hidden + HIDDEN_SIGMAS * error, _as_lines(wides, over)], axis=0)
    own_first_hz, own_step_hz, count = covered(novelty)
    # The learned points nearest to each of our points' two edges.
    edges = (own_first_hz + own_step_hz * (np.arange(count + 1) - 0.5) - first_hz) / step_hz + 0.5
    inside = np.flatnonzero((edges[1:] > 0) & (edges[:-1] < len(mean)))
    if not len(inside):
        return False
    starts = np.clip(edges[inside] + _ROUNDING, 0, len(mean) - 1).astype(int)
    stop = max(math.ceil(edges[inside[-1] + 1] - _ROUNDING), starts[-1] + 1)
    summed = np.interp(edges, np.arange(len(mean) + 1), np.r_[0.0, np.cumsum(over)])
    novelty.spectrum[:count] = np.maximum(novelty.spectrum[:count], np.diff(summed))
    for usual, learned in (novelty.tones, tones), (novelty.wides, wides):
        usual[inside] = np.maximum(usual[inside], np.maximum.reduceat(learned[:stop], starts))
    return True
