"""Tells a transmission from the other things that stand over the floor: lines, sounds, clicks and noise."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tracker.core.transmissions import tuning
from tracker.core.transmissions.gathering import Group
from tracker.core.transmissions.stretch import Stretch, band_holding, has_constant_envelope, pooled, ranked
from tracker.core.transmissions.tuning import CELL, FINE, PER_LONG

_NEIGHBOURS, _RANK, _RANK_OF_NOISE = 9, 2, 0.38
"""The third least of nine points passes between lines five points apart. Of noise, it is that of the mean."""
_LOOKS = 6


def is_transmission(stretch: Stretch, group: Group) -> bool:
    if sum(patch.evidence for patch in group.patches) < tuning.LEAST_EVIDENCE:
        return False
    first, stop = group.span
    spectrum = group.energy / (stop - first)
    low, high = band_holding(spectrum, tuning.OCCUPIED)
    bins = slice(max(int(low) - 1, 0), int(high) + 2)
    band = stretch.power[first:stop, bins]
    core = slice(int(group.low), int(group.high) + 1)
    least_snr = tuning.NARROW_SNR if group.high - group.low < tuning.NARROW_BINS else tuning.LEAST_SNR
    if (group.top if group.pulses else group.power) < least_snr * stretch.floor[core].sum():
        return False
    if stretch.was_real and group.low - 0.5 - stretch.zero_bin < tuning.BASEBAND:
        return False
    is_constant = has_constant_envelope(band[1:-1])
    if stretch.was_real and _is_sound(stretch, group, band, is_constant):
        return False
    if len(group.pulses) >= tuning.LEAST_PULSES:
        return True
    if np.count_nonzero(band.sum(axis=1) > group.top / tuning.DROP) < tuning.LEAST_FRAMES:
        return False
    fine = fine_excess(stretch, first, stop, bins)
    if _is_narrow(stretch, spectrum, fine, bins):
        return False
    has_onset = first > tuning.TOGETHER or group.earlier.any()
    between, strongest = _shares(band, fine)
    is_continuous = between > max(tuning.CONTINUUM * (1 - strongest), tuning.SIDEBANDS)
    if not is_continuous and has_onset and (is_constant or len(fine) < 3) and _is_mirrored(fine):
        return True
    centres = _centres(band)
    is_moving = ranked(centres, 0.95) - ranked(centres, 0.05) > tuning.LEAST_WIDTH
    # A comb too dense for a long frame looks continuous, but has no onset.
    may_be_lines = between < tuning.MOSTLY_BETWEEN or not has_onset
    is_followed = may_be_lines and _is_followed(stretch, group, bins, is_moving)
    if not is_constant:
        return is_continuous and not (is_followed or _is_like_noise(stretch, first, stop))
    moves, width = np.diff(centres), max(group.high - group.low - 2, 1.0)  # less what the taper adds
    path, drift = abs(moves).sum(), abs(moves.sum())
    goes_to_and_fro = is_moving and path - drift > tuning.CROSSINGS * width
    if goes_to_and_fro and path / len(moves) > max(tuning.HOPPING, tuning.HOPPING_SHARE * width):
        return True
    if is_followed or drift > max(path, width) / 2:
        return False
    return bool(is_continuous or (goes_to_and_fro and strongest > 0.5))


def _is_mirrored(fine: np.ndarray) -> bool:
    """Whether it has sidebands on both sides alike, beside its two strongest lines, as an idle pattern has."""
    if not len(fine):
        return False
    points = np.maximum(fine.sum(axis=0), 0.0)
    total = points.sum()
    for _ in range(2):
        peak = int(points.argmax())
        points[max(peak - 3, 0) : peak + 4] = 0.0
    if (rest := points.sum()) < tuning.MIRRORED_SIDEBANDS * total:
        return False
    sizes = np.fft.rfft(np.sqrt(points), 2 * len(points))
    return bool(np.fft.irfft(sizes * sizes).max() > tuning.MIRRORED * rest)


def _is_sound(stretch: Stretch, group: Group, band: np.ndarray, is_constant: bool) -> bool:
    """Whether it is more likely part of a sound or a vibration, which real samples may hold."""
    lowest = stretch.cells[:, : max(round(stretch.zero_bin) + tuning.SOUND_BINS, 0)].sum() / len(
        stretch.cells
    )
    if lowest > group.power * (tuning.SOUND_RANGE if is_constant else 1.0):
        return True
    levels = pooled(band[1 : 64 * CELL + 1], min(max(len(band) // 8, 1), 4 * CELL)).sum(axis=1)
    if group.pulses or len(levels) < 4:
        return False
    return bool(ranked(levels, 0.85) > tuning.SOUND_SWELL * ranked(levels, 0.15))


def _is_followed(stretch: Stretch, group: Group, bins: slice, is_moving: bool) -> bool:
    """Whether it is a family, or lines that tracks follow. One line will not do if it sweeps or has sidebands."""
    first, stop = group.span
    rows, energy = slice(first // PER_LONG, (stop - 1) // PER_LONG + 1), group.energy.sum()
    followed = stretch.followed[rows, bins]
    if (total := followed.sum()) < tuning.FOLLOWED * energy:
        return False
    if total > (1 - tuning.MIRRORED_SIDEBANDS) * energy and not is_moving:
        return True
    strongest = (followed[:, 1:] + followed[:, :-1]).max(axis=1).sum()
    is_several = total - strongest > tuning.FOLLOWED * max(energy - strongest, tuning.SIDEBANDS * energy)
    return bool(is_several or stretch.in_families[rows, bins].sum() > tuning.FOLLOWED * energy)


def fine_excess(stretch: Stretch, first: int, stop: int, bins: slice) -> np.ndarray:
    """The long frames that lie within those short ones but for their tapered ends, less the floor."""
    rows = stretch.fine[max(first + PER_LONG - 4, 0) // PER_LONG : (stop + 3) // PER_LONG]
    excess: np.ndarray = (
        rows[:, FINE * bins.start : FINE * bins.stop] - stretch.floor[bins].repeat(FINE) / FINE
    )
    return excess


def _is_narrow(stretch: Stretch, spectrum: np.ndarray, fine: np.ndarray, bins: slice) -> bool:
    """Whether its core is. The short taper alone gives a line 2.5 bins, and noise would widen a weak one."""
    if not len(fine):
        low, high = band_holding(spectrum, tuning.CORE)
        return high - low - 2.5 < tuning.LEAST_WIDTH
    error = stretch.floor[bins].repeat(FINE) / FINE * np.sqrt(len(fine))
    points = fine.sum(axis=0)
    points[points < 3 * error] = 0.0
    low, high = band_holding(points, tuning.CORE)
    return high - low < tuning.LEAST_WIDTH * FINE or not points.any()


def _centres(band: np.ndarray) -> np.ndarray:
    """Of the power in each cell, in bins. Where there are few cells, in each frame."""
    cells = pooled(band, CELL) if len(band) >= 16 * CELL else band
    centres: np.ndarray = cells @ np.arange(band.shape[1]) / np.maximum(cells.sum(axis=1), 1e-300)
    return centres


def _shares(band: np.ndarray, fine: np.ndarray) -> tuple[float, float]:
    """Of its power at one time, the share between its lines, and that in the strongest."""
    if not len(fine):
        return float(ranked(band.T, 0.2).sum() < tuning.STEADY_BINS * band.sum() / len(band)), 0.0
    looks = fine[:: -(-len(fine) // _LOOKS)]
    stride = 1 + looks.shape[1] // 64
    around = sliding_window_view(looks, _NEIGHBOURS, axis=1)[:, ::stride]
    between = stride * np.maximum(np.sort(around)[..., _RANK], 0.0).sum() / _RANK_OF_NOISE
    strongest = (looks[:, 2:] + looks[:, 1:-1] + looks[:, :-2]).max(axis=1).sum()
    total = max(looks.sum(), strongest, 1e-300)
    return float(between / total), float(strongest / total)


def _is_like_noise(stretch: Stretch, first: int, stop: int) -> bool:
    """Whether all that has risen has the floor's own shape, or none."""
    cells = stretch.cells[first // CELL : -(-stop // CELL)]
    risen = np.maximum(cells.mean(axis=0) - stretch.floor, 0.0)
    if not (total := risen.sum()):
        return True
    shapes = stretch.floor / stretch.floor.sum(), 1 / len(risen)
    return any(np.minimum(risen / total, shape).sum() > tuning.LIKE_NOISE for shape in shapes)
