"""A track's mean frequency and its variance, from its coherent runs and the tones that are in none."""

from typing import Annotated, Any

import numpy as np

from tracker.core.jit.compile import kernel
from tracker.core.jit.state import copy_row
from tracker.core.tracks import tuning
from tracker.core.tracks.coherence import RUN, begin_run, extend_run, phase_slope, variance_of_mean
from tracker.core.tracks.trend import TREND, add_point

_RUNS = np.dtype(
    [
        ("count", "i8"),
        ("windows", "i8"),
        # Sums over their windows: of the tones' frequencies, and of the runs' own, with its variance.
        ("by_tones", "f8"),
        ("by_phase", "f8"),
        ("variance", "f8"),
        # Their frequencies pooled, with weights of 1 / variance.
        ("weight", "f8"),
        ("mean", "f8"),
        ("chi_squared", "f8"),
    ]
)
Runs = Annotated[Any, _RUNS, 0]

FREQUENCIES = np.dtype(
    [
        ("trend", TREND),
        ("sum_var", "f8"),
        ("sum_shared", "f8"),  # the part of that which no mean removes
        ("run", RUN),
        ("over", _RUNS),  # the runs before that one
        ("all", _RUNS),  # scratch
    ]
)
Frequencies = Annotated[Any, FREQUENCIES, 0]


@kernel
def _pool(runs: Runs, freq: float, variance: float) -> None:
    above, share = freq - runs.mean, 1.0 / (1.0 + runs.weight * variance)
    runs.chi_squared += runs.weight * share * above * above
    runs.mean += share * above
    runs.count, runs.weight = runs.count + 1, runs.weight + 1.0 / variance


@kernel
def _add_run(runs: Runs, seen: Frequencies, hop: float) -> None:
    run = seen.run
    freq, variance = phase_slope(run, hop, seen.sum_shared / seen.trend.count)
    if variance < np.inf:
        runs.windows += run.windows
        runs.by_tones += run.windows * run.freq + run.sum_freq
        runs.by_phase += run.windows * freq
        runs.variance += variance * run.windows * run.windows
        _pool(runs, freq, variance)


@kernel
def add_frequency(
    seen: Frequencies, time: float, freq: float, variance: float, phase: float, whole: bool, hop: float
) -> None:
    """Take in a tone, which may be on for the `whole` window. Its phase is in cycles."""
    add_point(seen.trend, time, freq, 1.0)
    seen.sum_var += variance
    if not (seen.run.windows and extend_run(seen.run, time, freq, phase, variance, whole, hop)):
        _add_run(seen.over, seen, hop)
        begin_run(seen.run, time, freq, phase, variance)


@kernel
def mean_frequency(seen: Frequencies, hop: float) -> tuple[float, float]:
    """The mean over its windows, each run at its phase's slope; or their best blend, if they all agree."""
    runs, count = seen.all, seen.trend.count
    copy_row(runs, seen.over)
    _add_run(runs, seen, hop)
    rest = count - runs.windows
    total, variance = runs.by_phase, runs.variance
    if rest:  # they answer for the noise, and for all the scatter about the trend that it does not explain
        noise, lengths = seen.sum_var / count, 1.0 + (rest - 1) * min(hop, 1.0)
        excess = max(seen.trend.misfit - (count - 2) * noise, 0.0) / rest if count > 2 else 0.0
        rest_sum = count * seen.trend.value - runs.by_tones
        rest_var = variance_of_mean(noise, rest, hop) + excess / lengths + seen.sum_shared / count
        total, variance = total + rest_sum, variance + rest_var * rest * rest
        _pool(runs, rest_sum / rest, rest_var)
    freedom = max(runs.count - 1, 1)
    agree = runs.chi_squared < freedom + tuning.GATE_SIGMAS * (2.0 * freedom) ** 0.5
    if agree and runs.windows > rest:
        return runs.mean, max(runs.chi_squared / freedom, 1.0) / runs.weight
    return total / count, variance / count / count
