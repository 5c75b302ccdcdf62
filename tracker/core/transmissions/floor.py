"""Learns the spectrum when nothing is sent: the noise, the receiver's passband and the steady lines."""

from collections import deque

import numpy as np

from tracker.core.transmissions import tuning
from tracker.core.transmissions.measures import has_constant_envelope, level_humps
from tracker.core.transmissions.stretch import Stretch, pooled, ranked, runs, smoothed

_LOOKS = 6
_DISTANCES = np.maximum(abs(np.arange(-24, 25)) - 0.5, 1.2)
_LEAKAGE = np.minimum((np.pi * _DISTANCES * (_DISTANCES**2 - 1)) ** -2.0, 0.1) * (_DISTANCES > 1.2)
"""The most that Hann's taper spills from a line into the bins beyond its neighbours."""


class Floor:
    def __init__(self) -> None:
        self._quiet: deque[np.ndarray] = deque(maxlen=tuning.FLOOR_STRETCHES)
        self._is_line, self._noise = np.zeros(1, bool), np.zeros(0)
        self._floor, self._least, self._passband = np.zeros(0), 0.0, np.zeros(0, int)
        """As of the last stretch."""
        self._is_known = False

    def learn(self, stretch: Stretch, on_air: np.ndarray) -> bool:
        """Set the stretch's floor and gain, unless it is silent. `on_air` is what open rows hold."""
        heard = stretch.cells
        if not heard[:, 0].all():
            heard = heard[heard.any(axis=1)]
        if not len(heard):
            return False
        means = pooled(heard, min(tuning.PER_LONG // tuning.CELL, len(heard)))
        is_enough = len(means) >= tuning.LEAST_KEPT // tuning.LONG_FRAME
        if is_enough or not self._is_known:  # a stream's last few frames would only mislead it
            self._renew(stretch, means, on_air, is_enough)
        stretch.floor, stretch.noise = self._floor, np.maximum(self._noise, self._least)
        stretch.lines = runs(stretch.floor > tuning.ON * stretch.noise)
        stretch.gain = np.ones(len(stretch.cells))
        if len(self._passband):
            quartile = ranked(stretch.cells[:, self._passband] / stretch.floor[self._passband], 0.25)
            stretch.gain = np.where(quartile > tuning.RISEN_QUARTILE, quartile / tuning.NOISE_QUARTILE, 1.0)
        return bool(stretch.floor.min() > 0)

    def _renew(self, stretch: Stretch, means: np.ndarray, on_air: np.ndarray, is_enough: bool) -> None:
        quiet = _quiet_power(means, 1)
        if is_enough or not self._quiet:
            self._quiet.append(quiet)
        least, ordered = _quiet_power(np.array(self._quiet), 0), np.sort(means.T)
        is_line = self._is_line = self._steady_lines(stretch, quiet, ordered[:, len(means) // 2], on_air)
        lines = (
            np.minimum(quiet, tuning.LINE_MARGIN * ordered[:, int(tuning.QUIET_SHARE * len(means))]) * is_line
        )
        leakage = np.convolve(lines, _LEAKAGE, "same")
        smooth = _opened(stretch, least, 9)
        least = np.where(is_line | (leakage > smooth), smooth, least)
        noise = self._noise = self._without_signals(stretch, least, means, on_air)
        top = np.minimum(noise, smooth).max() or quiet.max()
        self._least, self._is_known = max(top / tuning.FLOOR_RANGE, stretch.rounding), is_enough
        self._floor = np.maximum(np.maximum(noise + leakage, lines), self._least)
        passband = np.flatnonzero((noise >= top / tuning.PASSBAND_RANGE) & ~is_line)
        self._passband = passband[:: 1 + len(passband) // 65]

    def _steady_lines(
        self, stretch: Stretch, quiet: np.ndarray, usual: np.ndarray, on_air: np.ndarray
    ) -> np.ndarray:
        """The bins whose power is mostly at points that no long frame lacks. A known line needs less."""
        if len(stretch.fine) < _LOOKS:
            return self._is_line & (quiet > 0)
        points = stretch.fine[:: len(stretch.fine) // _LOOKS].min(axis=0)
        totals = stretch.cells[: len(stretch.fine) * tuning.PER_LONG // tuning.CELL]
        totals = totals.reshape(len(stretch.fine), -1).sum(axis=1)
        if totals.max() > tuning.RISEN * totals.min():  # a packet over a line would hide it
            points = np.maximum(points, stretch.fine[np.argsort(totals)[:_LOOKS]].min(axis=0))
        lasting = points.reshape(-1, tuning.FINE).sum(axis=1)
        lasting, quiet, usual, sent = smoothed(np.array([lasting, quiet, usual, on_air]).T).T
        is_new = (
            (lasting > tuning.LINE_SHARE * quiet) & (usual < tuning.HUMP_FOOT * quiet) & (sent < 0.1 * quiet)
        )
        is_kept = self._is_line & (lasting > tuning.KNOWN_LINE_SHARE * quiet)
        return smoothed(1.0 * (is_new | is_kept)) > 0

    def _without_signals(
        self, stretch: Stretch, quiet: np.ndarray, means: np.ndarray, on_air: np.ndarray
    ) -> np.ndarray:
        """Level the humps that are signals, the widest first. The others are a passband or a resonance."""
        floor = quiet.copy()
        for scale in tuning.HUMP_SCALES:
            if floor.max() <= tuning.ON * floor.min():
                break
            ground = _opened(stretch, floor, int(scale * len(floor)) | 1)
            is_high = floor > tuning.ON * ground
            for low, high in runs(floor > tuning.HUMP_FOOT * ground) if is_high.any() else ():
                if not is_high[low:high].any():
                    continue
                power = floor[low:high].sum()
                was_floor = tuning.ON * self._noise[low:high].sum() > power
                # If far more is on than the hump, the envelope is that of something on top of it.
                most = power * (tuning.HUMP_FOOT if was_floor else tuning.QUIET_LOSS)
                if (
                    (not was_floor and power / 2 < on_air[low:high].sum() < most)
                    or _stands_alone(stretch, quiet, low, high)
                    or (
                        ranked(means[:, low:high].sum(axis=1), 0.5) < most
                        and has_constant_envelope(stretch.power, 0, len(stretch.power), low, high)
                    )
                ):
                    floor[low:high] = ground[low:high]
        return floor


def _quiet_power(means: np.ndarray, least_rank: int) -> np.ndarray:
    """For each bin, the mean of the rows that are not far over its lowest.

    A row that has risen as a whole is left out, and those of a lull are raised. Else each would be quiet in
    some bins and not in others.
    """
    some = means[:, ::4]
    gains = ranked(some / np.maximum(some.min(axis=0), 1e-100 * some.max() + 1e-300), 0.25)
    usual = ranked(gains, tuning.QUIET_SHARE)
    if usual > tuning.RISEN * gains.min() > 0:
        means = means * np.maximum(usual / gains, 1.0)[:, None]
    means = means[gains <= tuning.RISEN * usual]
    rank = max(int(tuning.QUIET_SHARE * len(means)), least_rank * (len(means) > 3))
    is_quiet = means <= tuning.QUIET_RANGE * np.sort(means.T)[:, rank]
    quiet: np.ndarray = (means * is_quiet).sum(axis=0) / is_quiet.sum(axis=0)
    return quiet


def _opened(stretch: Stretch, spectrum: np.ndarray, bins: int) -> np.ndarray:
    """The spectrum without its humps of under that width, which is odd."""
    opened = spectrum.copy()
    level_humps(opened, bins, stretch.real, np.empty(len(opened) + 2 * bins))
    return opened


def _stands_alone(stretch: Stretch, quiet: np.ndarray, low: int, high: int) -> bool:
    """Whether a hump is clear of 0 Hz, with the same floor on both its sides."""
    width = high - low
    clearance = width / 4 if stretch.was_real else 0
    if low - clearance <= stretch.zero_bin < high + clearance or low < 2 or high > len(quiet) - 2:
        return False
    reach = max(width // 2, 4)
    below, above = quiet[max(low - reach, 0) : low].min(), quiet[high : high + reach].min()
    return bool(max(below, above) < tuning.LEVEL_GROUND * min(below, above))
