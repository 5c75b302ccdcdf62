"""Lines that belong to a comb but lie between its teeth: sidebands, and harmonics that have folded.

Such a line has its comb's `family`. Its `harmonic` is minus its number if it folded, and else 0.
"""

import math

import numpy as np

from tracker.core.families import tuning
from tracker.core.families.pool import Comb, Peak, Pool
from tracker.core.jit.compile import kernel


@kernel
def _saving(miss: float, spread: float, density: float) -> float:
    """In nats, for a line so near one of the places that have that density."""
    if miss * miss > tuning.GATE * spread:
        return 0.0
    return -0.5 * (miss * miss / spread + math.log(2.0 * np.pi * spread * density**2))


@kernel
def number_folded(pool: Pool, comb: Comb) -> float:
    """Number the strangers that are its harmonics, folded at half the rate. Return what they save."""
    families, total = pool.families, 0.0
    n = families.window.n
    if not families.window.real or families.high < 0.5 * n or comb.strongest_number != 1 or comb.stretch:
        return 0.0
    density = pool.listed * tuning.MOST_FOLDED / (0.5 * n)
    for number in range(int(0.5 * n / comb.freq) + 1, tuning.MOST_FOLDED + 1):
        folded = abs(number * comb.freq - n * np.rint(number * comb.freq / n))
        for i in range(pool.count):
            peak = pool.peaks[i]
            saving = _saving(peak.freq - folded, number**2 * comb.var + peak.var + comb.slack**2, density)
            if saving > 0.0 and not peak.number and peak.energy < tuning.FOLDED_SHARE * comb.strongest:
                peak.number, total, comb.power = -number, total + saving, comb.power + peak.energy
                break
    return total


@kernel
def _is_sideband(peak: Peak, carrier: Comb, lower: Comb) -> bool:
    """Whether it lies at k f + j b, for a member k f of the one and the fundamental b of the other."""
    if 2.0 * abs(lower.freq) >= abs(carrier.freq) or peak.energy > tuning.SIDEBAND_OVER * carrier.strongest:
        return False
    density = 2.0 * tuning.SIDEBANDS / abs(carrier.freq)
    for j in range(-tuning.SIDEBANDS, tuning.SIDEBANDS + 1):
        k = np.rint((peak.freq - j * lower.freq) / carrier.freq)
        if j and 1 <= k <= carrier.top:
            miss = peak.freq - j * lower.freq - k * carrier.freq
            spread = k * k * carrier.var + j * j * lower.var + peak.var + carrier.slack**2
            if _saving(miss, spread, density) > tuning.SIDEBAND_PRICE:
                return True
    return False


@kernel
def sideband_saving(pool: Pool, comb: Comb) -> float:
    """What its sidebands, by the combs found so far, say for a comb on trial. The first may be chance."""
    count = 0
    for i in range(pool.count):
        for other in range(pool.found if not 0 < pool.peaks[i].number <= comb.top else 0):
            count += _is_sideband(pool.peaks[i], comb, pool.combs[other])
    pool.families.saved_work -= pool.count * pool.found * tuning.SIDEBANDS
    return min(max(count - 1, 0) * tuning.SIDEBAND_PRICE, -math.log(tuning.LEAST_LEFT))


@kernel
def whole_of(pool: Pool) -> int:
    """1 + the index of an earlier comb whose gaps the newest only fills; or 0.

    Their ratio is whole. At a high one the newest must be sparse, or a shaft would join its gear's mesh.
    """
    newest = pool.combs[pool.found - 1]
    for other in range(pool.found - 1):
        comb = pool.combs[other]
        ratio = np.rint(comb.freq / newest.freq)
        spread = comb.var + ratio * ratio * newest.var + newest.slack**2
        is_finer = ratio >= 1 and (ratio <= tuning.MOST_RATIO or 2 * newest.members < newest.top)
        if is_finer and (comb.freq - ratio * newest.freq) ** 2 < tuning.GATE * spread:
            return other + 1
    return 0


@kernel
def carrier_of(pool: Pool, peak: Peak) -> int:
    """1 + the index of the comb whose sideband it is, given the newest comb and any other; or 0."""
    newest = pool.combs[pool.found - 1]
    for other in range(pool.found - 1):
        if _is_sideband(peak, pool.combs[other], newest):
            return other + 1
        if _is_sideband(peak, newest, pool.combs[other]):
            return pool.found
    return 0
