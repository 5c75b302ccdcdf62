"""The mean frequency of a run of tones whose phases lie on one straight line. Times are in window lengths.

The slope of that line has a variance that falls as the cube of the run's length, as the bound for the whole
record does (Tretter's estimator). The mean of the windows' own frequencies gains only in proportion.
"""

import math
from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import clear_row
from tracker.core.tracks import tuning
from tracker.core.tracks.trend import TREND, add_point, slope_of

RUN = np.dtype(
    [
        # Its first tone, which the rest are relative to.
        ("origin", "f8"),
        ("freq", "f8"),
        ("phase", "f8"),  # in cycles
        # Every tone up to the last that was in phase.
        ("last", "f8"),
        ("windows", "i8"),
        ("sum_freq", "f8"),
        ("sum_squares", "f8"),
        ("sum_var", "f8"),
        # Those since, which count once the phase has come back.
        ("odd_windows", "i8"),
        ("odd_freq", "f8"),
        ("odd_squares", "f8"),
        ("line", TREND),  # phase against time
    ],
    align=True,
)
Run = Annotated[Any, RUN, 0]

_PHASE_VARIANCE = 1 / 12
"""A steady tone's variance of phase, in cycles, over that of frequency, in bins."""
_WANDER_VARIANCE = 18.0
"""A phase that walks by D t leaves D T / 15 about its line, whose slope then has the variance 6 D / 5 T."""


@kernel
def variance_of_mean(variance: float, windows: float, hop: float) -> float:
    """For the mean frequency of that many windows. The errors of overlapping windows partly cancel."""
    step = min(hop, 1.0)
    return variance * max(step / windows, 1.0 / (1.0 + (windows - 1.0) * step) ** 2)


@kernel
def _slope(run: Run, hop: float) -> tuple[float, float]:
    """The phase's slope and its variance, or else the tones' mean and its own, if that is less."""
    mean, mean_var = (
        run.sum_freq / run.windows,
        variance_of_mean(run.sum_var / run.line.count, run.line.count, hop),
    )
    if run.line.count < 2:
        return mean, mean_var
    overlap, freedom = max(1.0 / hop, 1.0), run.line.count - 2.0
    by_chance = freedom + 2.0 * math.sqrt(2.0 * freedom * overlap)  # chi-squared's mean and two sigmas
    wander = max(run.line.misfit - by_chance, 0.0) / run.line.weight
    slope_var = overlap / run.line.time_time + _WANDER_VARIANCE * wander / (run.last * run.last)
    return (slope_of(run.line), slope_var) if slope_var < mean_var else (mean, mean_var)


@kernel
def phase_slope(run: Run, hop: float, shared_var: float) -> tuple[float, float]:
    """The run's frequency by its phase, and the variance; infinite if its tones say more, or otherwise."""
    if run.line.count < tuning.LEAST_RUN:
        return 0.0, np.inf
    slope, variance = _slope(run, hop)
    mean = run.sum_freq / run.windows
    scatter = max(run.sum_squares / run.windows - mean * mean, run.sum_var / run.line.count)
    agrees = 0.0 < (slope - mean) ** 2 < tuning.GATE_SIGMAS**2 * (scatter / run.windows + shared_var)
    return run.freq + slope, variance if agrees else np.inf


@kernel
def _add_phase(run: Run, time: float, phase: float, freq_var: float) -> None:
    add_point(run.line, time, phase, 1.0 / (_PHASE_VARIANCE * freq_var))
    run.last = time
    run.sum_var += freq_var


@kernel
def begin_run(run: Run, time: float, freq: float, phase: float, freq_var: float) -> None:
    clear_row(run)
    run.origin, run.freq, run.phase, run.windows = time, freq, phase, 1
    _add_phase(run, 0.0, 0.0, freq_var)


@kernel
def extend_run(
    run: Run, time: float, freq: float, phase: float, freq_var: float, whole: bool, hop: float
) -> bool:
    """Take in a tone, which may be on for the `whole` window. False if the run is over instead."""
    time, freq = time - run.origin, freq - run.freq
    if time - run.last > max(tuning.PAUSE_SHARE * run.last, 2.0 * max(hop, 1.0)):
        return False
    slope, slope_var = _slope(run, hop)
    late = time - run.line.time
    expected = run.line.value + slope * late
    miss = phase - run.phase - run.freq * time - expected
    miss -= np.rint(miss)
    spread = _PHASE_VARIANCE * freq_var + (1.0 + run.line.misfit) / run.line.weight + slope_var * late * late
    run.odd_windows += 1
    run.odd_freq += freq
    run.odd_squares += freq * freq
    if (
        whole
        and miss * miss < min(tuning.GATE_SIGMAS**2 * spread, tuning.PHASE_SLIP**2)
        and slope_var * late * late < tuning.PHASE_SLIP**2
        and (freq - slope) ** 2 < tuning.GATE_SIGMAS**2 * (freq_var + slope_var) + tuning.RUN_SLACK**2
    ):
        run.windows += run.odd_windows
        run.sum_freq += run.odd_freq
        run.sum_squares += run.odd_squares
        run.odd_windows, run.odd_freq, run.odd_squares = 0, 0.0, 0.0
        _add_phase(run, time, expected + miss, freq_var)
    # A run is as patient as it is long, so that a bad start is soon given up.
    return run.odd_windows <= min(run.line.count - 1.0, tuning.RUN_PATIENCE * max(1.0 / hop, 1.0))
