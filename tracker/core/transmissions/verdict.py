"""Tells a transmission from the other things that stand over the floor: lines, sounds, clicks and noise."""

import numpy as np

from tracker.core.transmissions import tuning
from tracker.core.transmissions.gathering import Group
from tracker.core.transmissions.measures import band_holding, has_constant_envelope, line_shares, sum_frames
from tracker.core.transmissions.stretch import Stretch, pooled, ranked
from tracker.core.transmissions.tuning import CELL, FINE, PER_LONG

_LOOKS, _IDLE_LOOKS = 6, 4


def is_transmission(stretch: Stretch, group: Group) -> bool:
    if _is_faint(stretch, group) or (
        stretch.was_real and group.low - 0.5 - stretch.zero_bin < tuning.BASEBAND
    ):
        return False
    first, stop = group.span
    low, high = band_holding(group.energy, tuning.OCCUPIED)
    bins = slice(max(int(low) - 1, 0), int(high) + 2)
    own = group.energy.nonzero()[0]
    sums = np.empty((stop - first, 2))
    sum_frames(stretch.power, first, stop, bins.start, bins.stop, sums)
    is_constant = has_constant_envelope(stretch.power, first + 1, stop - 1, bins.start, bins.stop)
    if stretch.was_real and _is_sound(stretch, group, sums, is_constant):
        return False
    if len(group.pulses) >= tuning.LEAST_PULSES and (_has_onset(group) or not stretch.was_real):
        return not _are_strikes(group.pulses)
    on = np.count_nonzero(sums[:, 0] > group.top / tuning.DROP)
    if on < max(tuning.LEAST_FRAMES, min(len(sums) / 2, tuning.CLICKS * tuning.LEAST_FRAMES)):
        return False
    fine = fine_excess(stretch, first, stop, bins)
    fine[:, : FINE * max(own[0] - bins.start, 0)] = fine[:, FINE * (own[-1] + 1 - bins.start) :] = 0.0
    width = _core_width(stretch, group, fine, bins)
    if width < tuning.LEAST_WIDTH:
        # A longer window has had a closer look, and if it found no lines, no other row would tell of it.
        is_unexplained = _followed_shares(stretch, group, bins)[0] < tuning.SIDEBANDS
        is_resolved = stretch.window > tuning.LONG_FRAME and len(fine) >= _LOOKS
        return is_resolved and is_unexplained and width > tuning.RESOLVED_WIDTH
    return _is_modulated(stretch, group, bins, fine, sums, is_constant)


def _has_onset(group: Group) -> bool:
    """Whether it was seen to start, in this stretch or in one that gave it a row."""
    return bool(group.span[0] > tuning.TOGETHER or group.earlier.any())


def _are_strikes(pulses: list[tuple[int, int]]) -> bool:
    """Slow pulses that are all alike carry no data: they are something that is struck and rings."""
    periods = np.diff(pulses, axis=0)
    return bool(periods.min() >= tuning.PULSE and np.ptp(periods) <= 2)


def _core_noise(stretch: Stretch, group: Group) -> float:
    return float(stretch.floor[int(group.low) : int(group.high) + 1].sum())


def _is_faint(stretch: Stretch, group: Group) -> bool:
    noise = _core_noise(stretch, group)
    least_snr = tuning.NARROW_SNR if group.high - group.low < tuning.NARROW_BINS else tuning.LEAST_SNR
    evidence = sum(patch.evidence for patch in group.patches)
    return (
        evidence < tuning.LEAST_EVIDENCE or (group.top if group.pulses else group.power) < least_snr * noise
    )


def _is_modulated(
    stretch: Stretch, group: Group, bins: slice, fine: np.ndarray, sums: np.ndarray, is_constant: bool
) -> bool:
    """Whether a group that is wide enough is one carrier's modulation, and not lines or noise."""
    first, stop = group.span
    has_onset = _has_onset(group)
    between, strongest = _shares(stretch.power[first:stop, bins], fine)
    is_continuous = between > max(tuning.CONTINUUM * (1 - strongest), tuning.SIDEBANDS)
    may_be_idle = has_onset and (is_constant or len(fine) < 3)
    may_be_idle = may_be_idle and tuning.LEAST_CARRIER < strongest < tuning.FOLLOWED
    if not is_continuous and may_be_idle and _is_mirrored(fine):
        return True
    centres, width = _centres(sums), max(group.high - group.low - 2, 1.0)  # less what the taper adds
    moves = np.diff(centres)
    goes_to_and_fro = is_constant and _crossings(centres) >= tuning.CROSSINGS
    if goes_to_and_fro and abs(moves).mean() > max(tuning.HOPPING, tuning.HOPPING_SHARE * width):
        return True
    followed, beside_strongest, in_families = _followed_shares(stretch, group, bins)
    # What a sweep smears beside its line is that line's, up to the share that would be a continuum.
    is_one_line = strongest + min(between, tuning.SIDEBANDS) > tuning.ONE_LINE and beside_strongest < 0.5
    fills_its_core = group.high - group.low > tuning.LEAST_SWEEP and np.ptp(centres) > 2 * width / 3
    is_one_sweep = goes_to_and_fro and is_one_line and fills_its_core
    if followed > 0.5 and between < tuning.CONTINUUM * max(1.2 * followed, 1.0) and not is_one_sweep:
        return False
    # A comb too dense for a long frame looks continuous, but has no onset.
    may_be_lines = between < tuning.MOSTLY_BETWEEN or not has_onset
    if may_be_lines and min(followed, max(beside_strongest, in_families)) > tuning.FOLLOWED:
        return False
    if not has_onset and not goes_to_and_fro and followed > tuning.ONE_LINE and beside_strongest > 0.5:
        return False
    if (is_constant or stretch.was_real) and abs(moves.sum()) > max(abs(moves).sum(), width) / 2:  # a glide
        return False
    if not is_constant:
        is_resonance = stretch.was_real and not has_onset
        return is_continuous and not is_resonance and not _is_like_noise(stretch, group)
    return bool(is_continuous or is_one_sweep)


def _crossings(centres: np.ndarray) -> int:
    """How often they go from the lowest third of their range to the highest, or back, if that is wide."""
    low, high = ranked(centres, 0.05), ranked(centres, 0.95)
    if high - low < tuning.LEAST_SWING:
        return 0
    is_high = centres[abs(centres - (low + high) / 2) > (high - low) / 6] > (low + high) / 2
    return int(np.count_nonzero(is_high[1:] != is_high[:-1]))


def _is_mirrored(fine: np.ndarray) -> bool:
    """Whether its sidebands, the two strongest lines apart, are symmetric, as an idle pattern's are."""
    if not len(fine):
        return False
    points = np.maximum(fine[:_IDLE_LOOKS].min(axis=0), 0.0)  # lines that hop leave little
    total = fine[:_IDLE_LOOKS].mean(axis=0).sum()
    for _ in range(2):
        peak = int(points.argmax())
        points[max(peak - 3, 0) : peak + 4] = 0.0
    if (rest := points.sum()) <= tuning.MIRRORED_SIDEBANDS * abs(total):
        return False
    sizes = np.fft.rfft(np.sqrt(points), 2 * len(points))
    return bool(np.fft.irfft(sizes * sizes).max() > tuning.MIRRORED * rest)


def _is_sound(stretch: Stretch, group: Group, sums: np.ndarray, is_constant: bool) -> bool:
    """Whether it is more likely part of a sound or a vibration, which real samples may hold."""
    bins = slice(max(round(stretch.zero_bin) + tuning.SOUND_BINS, 0))
    lowest = stretch.cells[:, bins].sum() / len(stretch.cells)
    if lowest > tuning.SOUND_RANGE * group.power:
        return True
    if not is_constant and lowest - stretch.floor[bins].sum() > group.power:
        return True
    if not is_constant and not _is_switched(stretch, group):
        return True
    levels = pooled(sums[1 : 64 * CELL + 1], min(max(len(sums) // 8, 1), 4 * CELL))[:, 0]
    if group.pulses or len(levels) < 4:
        return False
    rise = np.inf if is_constant else 1 + group.power / _core_noise(stretch, group)
    return bool(
        ranked(levels, 0.85) > min(tuning.SOUND_SWELL, rise**tuning.SWELL_SHARE) * ranked(levels, 0.15)
    )


def _is_switched(stretch: Stretch, group: Group) -> bool:
    """Whether its band is quiet just before and after it. A sound swells, and leaves an echo."""
    first, stop = group.span
    core, noise = slice(int(group.low), int(group.high) + 1), _core_noise(stretch, group)
    quiet = noise + max(group.top / tuning.ECHO, min(noise, group.power / tuning.SAME_LEVEL))
    sides = (
        stretch.power[max(first - 3 * CELL, 0) : max(first - CELL, 0)],
        stretch.power[stop + CELL :][: 2 * CELL],
    )
    return all(side[:, core].sum() <= quiet * len(side) for side in sides)


def _followed_shares(stretch: Stretch, group: Group, bins: slice) -> tuple[float, float, float]:
    """The shares of its energy that tracks follow: of all, beside its strongest line, and in families."""
    first, stop = group.span
    rows, energy = slice(first // PER_LONG, (stop - 1) // PER_LONG + 1), group.energy.sum()
    followed = stretch.followed[rows, bins] / energy
    total, strongest = followed.sum(), (followed[:, 1:] + followed[:, :-1]).max(axis=1, initial=0.0).sum()
    beside = (total - strongest) / max(1 - strongest, tuning.SIDEBANDS)
    return float(total), float(beside), float(stretch.in_families[rows, bins].sum() / energy)


def fine_excess(stretch: Stretch, first: int, stop: int, bins: slice) -> np.ndarray:
    """The long frames that lie within those short ones but for their tapered ends, less the floor."""
    rows = stretch.fine[max(first + PER_LONG - 4, 0) // PER_LONG : (stop + 3) // PER_LONG]
    excess: np.ndarray = (
        rows[:, FINE * bins.start : FINE * bins.stop] - stretch.floor[bins].repeat(FINE) / FINE
    )
    return excess


def _core_width(stretch: Stretch, group: Group, fine: np.ndarray, bins: slice) -> float:
    """In bins. The short taper alone gives a line 2.5, and noise would widen a weak one."""
    if not len(fine):
        return group.high - group.low - 2.5
    points = fine.sum(axis=0)
    points[points < 3 * np.sqrt(len(fine)) * stretch.floor[bins].repeat(FINE) / FINE] = 0.0
    low, high = band_holding(points, tuning.CORE)
    return (high - low) / FINE if points.any() else 0.0


def _centres(sums: np.ndarray) -> np.ndarray:
    """Of the power in each cell, in bins. Where there are few cells, in each frame."""
    cells = pooled(sums, CELL) if len(sums) >= 16 * CELL else sums
    centres: np.ndarray = cells[:, 1] / np.maximum(cells[:, 0], 1e-300)
    return centres


def _shares(band: np.ndarray, fine: np.ndarray) -> tuple[float, float]:
    """Of its power at one time, the share between its lines, and that in the strongest."""
    if not len(fine):
        return float(ranked(band.T, 0.2).sum() < tuning.STEADY_BINS * band.sum() / len(band)), 0.0
    return line_shares(fine, -(-len(fine) // _LOOKS))


def _is_like_noise(stretch: Stretch, group: Group) -> bool:
    """Whether its flanks have risen with it, or all that has risen has the floor's own shape, or none."""
    first, stop = group.span
    cells = stretch.cells[first // CELL : -(-stop // CELL)]
    risen = np.maximum(cells.mean(axis=0) - stretch.floor, 0.0)
    if not (total := risen.sum()):
        return True
    low, high = int(group.low), int(group.high) + 1
    level, width = risen / stretch.floor, high - low
    flanks = level[max(low - width, 0) : low], level[high : high + width]
    if all(len(flank) and ranked(flank, 0.25) > tuning.FLANK * level[low:high].mean() for flank in flanks):
        return True
    shapes = stretch.floor / stretch.floor.sum(), 1 / len(risen)
    return any(np.minimum(risen / total, shape).sum() > tuning.LIKE_NOISE for shape in shapes)
