"""The measures that are taken of every stretch and group, compiled.

NumPy's calls would cost far more than the sums, on arrays so small.
A box is the frames from `first` to `stop` and the bins from `low` to `high`. All arrays are contiguous.
"""

import math

import numpy as np

from tracker.core.arithmetic import copy_floats, greatest, sum_of
from tracker.core.jit.compile import entry, inlined
from tracker.core.jit.state import Floats, Floats2D
from tracker.core.transmissions.tuning import CONSTANT, CONSTANT_FRAMES, LIVELY

_NEIGHBOURS, _RANK_OF_NOISE = 9, 0.38
"""The third least of nine points passes between lines five points apart. Of noise, it is that of the mean."""


@inlined
def _place_of(spectrum: Floats, amount: float) -> float:
    """Where the running sum passes that."""
    for k in range(len(spectrum)):
        if spectrum[k] > amount:
            return k + amount / spectrum[k]
        amount -= spectrum[k]
    return float(len(spectrum))


@entry
def band_holding(spectrum: Floats, share: float) -> tuple[float, float]:
    """The edges between which that share of the power lies. Point k reaches from k to k + 1."""
    half = sum_of(spectrum) / 2
    return _place_of(spectrum, half * (1 - share)), _place_of(spectrum, half * (1 + share))


@entry
def sum_frames(power: Floats2D, first: int, stop: int, low: int, high: int, sums: Floats2D) -> None:
    """Write each frame's power, and its first moment in bins."""
    for t in range(first, stop):
        band, total, moment = power[t][low:high], 0.0, 0.0
        for b in range(len(band)):
            total, moment = total + band[b], moment + b * band[b]
        sums[t - first, 0], sums[t - first, 1] = total, moment


@entry
def has_constant_envelope(power: Floats2D, first: int, stop: int, low: int, high: int) -> bool:
    """Whether power moves between the bins of a box while their sum stays, switching apart."""
    step = 2 * (1 + max(stop - first, 0) // 256)
    pairs = count = 0
    of_sum = of_bins = size = 0.0
    for t in range(first + step, stop, step):
        now, before = power[t][low:high], power[t - step][low:high]
        total, earlier = sum_of(now), sum_of(before)
        scale = 1 / (total + earlier + 1e-300)
        change, pairs = ((total - earlier) * scale) ** 2, pairs + 1
        if change < 0.25:
            of_sum, count = of_sum + change, count + 1
            for b in range(len(now)):
                of_bins, size = of_bins + ((now[b] - before[b]) * scale) ** 2, size + (now[b] * scale) ** 2
    limit = CONSTANT * count / (count + CONSTANT_FRAMES)
    return count >= max(3, 0.7 * pairs) and of_sum < limit * of_bins and of_bins > LIVELY * size


@inlined
def _extent(spectrum: Floats, least: float) -> tuple[int, int]:
    low, high = 0, len(spectrum)
    while low < high and not spectrum[low] > least:
        low += 1
    while low < high and not spectrum[high - 1] > least:
        high -= 1
    return low, high


@entry
def correlate_changes(
    power: Floats2D, first: int, stop: int, ours: Floats, theirs: Floats
) -> tuple[float, float, float]:
    """Of the power in two spectra's bins, in every other frame.

    Return it whole, without its four lowest terms, and without its highest. Four are what two unrelated
    bursts may share, if one starts as the other ends.
    """
    least, unit = greatest(ours) / 100, 1 / greatest(theirs)
    (low, high), (start, end) = _extent(ours, least), _extent(theirs, 0.0)
    own, overlap, other = ours[low:high], theirs[low:high], theirs[start:end]
    last_a = last_b = aa = bb = ab = 0.0
    lowest = second = third = fourth = np.inf
    highest = -np.inf
    for t in range(first, stop, 2):
        a, b, band, beside = 0.0, 0.0, power[t][low:high], power[t][start:end]
        for k in range(len(band)):
            a += band[k] * ((own[k] > least) & (overlap[k] <= 0.0))
        for k in range(len(beside)):
            b += beside[k] * (other[k] > 0.0)
        x, y, last_a, last_b = (a - last_a) * unit, (b - last_b) * unit, a, b
        if t > first:
            term = x * y
            aa, bb, ab, highest = aa + x * x, bb + y * y, ab + term, max(highest, term)
            fourth, third = min(fourth, max(third, term)), min(third, max(second, term))
            second, lowest = min(second, max(lowest, term)), min(lowest, term)
    scale = math.sqrt(aa) * math.sqrt(bb) + 1e-300
    return ab / scale, (ab - lowest - second - third - fourth) / scale, (ab - highest) / scale


@entry
def line_shares(fine: Floats2D, step: int) -> tuple[float, float]:
    """Of the power in every so many long frames, the share between their lines, and that in the strongest."""
    points = fine.shape[1]
    stride, between, strongest, total = 1 + points // 64, 0.0, 0.0, 0.0
    for t in range(0, len(fine), step):
        look, peak = fine[t], -np.inf
        for start in range(0, points - _NEIGHBOURS + 1, stride):
            lowest = second = third = np.inf
            for k in range(start, start + _NEIGHBOURS):
                third, second = min(third, max(second, look[k])), min(second, max(lowest, look[k]))
                lowest = min(lowest, look[k])
            between += stride * max(third, 0.0) / _RANK_OF_NOISE
        for k in range(points - 2):
            peak = max(peak, look[k] + look[k + 1] + look[k + 2])
        strongest, total = strongest + peak, total + sum_of(look)
    total = max(total, strongest, 1e-300)
    return between / total, strongest / total


@entry
def level_humps(spectrum: Floats, bins: int, real: bool, spare: Floats) -> None:
    """The running minimum over so many bins, and then its running maximum. `spare` is 2 * `bins` longer."""
    count, reach = len(spectrum), bins - 1
    for i in range(count + 2 * reach):
        k = i - reach
        spare[i] = spectrum[min(max(k, -1 - k), 2 * count - 1 - k) if real else k % count]
    for _ in range(2):
        done = 1
        while done < bins:  # each pass doubles the width
            step = min(done, bins - done)
            for i in range(count + 2 * reach - step):
                spare[i] = min(spare[i], spare[i + step])
            done += step
        for i in range(len(spare)):
            spare[i] = -spare[i]
    copy_floats(spectrum, spare[:count])


def load_measures() -> None:
    """Compile them, or load them from the cache."""
    rows = np.ones((2, 2))
    band_holding(rows[0], 0.5)
    sum_frames(rows, 0, 0, 0, 0, rows)
    has_constant_envelope(rows, 0, 0, 0, 0)
    correlate_changes(rows, 0, 0, rows[0], rows[0])
    line_shares(rows, 1)
    level_humps(rows[0], 1, True, rows[1])
