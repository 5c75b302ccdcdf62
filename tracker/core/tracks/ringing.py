"""Whether a track rings down, and if so from what amplitude and how fast."""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.tracks.trend import Trend, slope_of
from tracker.core.tracks.tuning import FAST_DECAY, LEAST_FALL, RINGING_MISFIT
from tracker.core.tuning import TINY
from tracker.results import columns
from tracker.results.records import STEEP

ToneRow = Annotated[Any, columns.TONE, 0]

RINGING = np.dtype(
    [
        ("highest", "f8"),
        ("power", "f8"),  # the sum of its tones' SNR
        # The same for the tones that decay fast, and their decays weighted by inverse variance.
        ("fast_power", "f8"),
        ("weight", "f8"),
        ("sum_decay", "f8"),
    ]
)
Ringing = Annotated[Any, RINGING, 0]


@kernel
def leading_amplitude(tone: ToneRow) -> float:
    """`Tone.leading_amplitude`, of a row."""
    return tone.start_amplitude if tone.start_amplitude > STEEP * tone.amplitude else tone.amplitude


@kernel
def add_decay(ringing: Ringing, tone: ToneRow, bin_hz: float) -> None:
    power = 10.0 ** (0.1 * tone.snr_db)
    ringing.power += power
    ringing.highest = max(ringing.highest, tone.amplitude)
    if tone.decay_per_s > 0.0:
        ringing.highest = max(ringing.highest, tone.start_amplitude)
    if tone.decay_per_s > FAST_DECAY * bin_hz:
        weight = 1.0 / ((tone.decay_std_per_s / bin_hz) ** 2 + TINY)
        ringing.fast_power += power
        ringing.weight += weight
        ringing.sum_decay += weight * tone.decay_per_s


@kernel
def rings_fast(ringing: Ringing) -> bool:
    """Whether single windows show its decay. They then tell it best, however often it was struck."""
    return ringing.fast_power > 0.5 * ringing.power


@kernel
def rings_slowly(level: Trend, life_s: float) -> bool:
    """Whether ln amplitude falls far over its life, and along a straight line."""
    slope = slope_of(level)
    is_straight = level.count > 2 and level.misfit < RINGING_MISFIT * slope * level.time_value
    return is_straight and -slope * life_s > math.log(LEAST_FALL)
