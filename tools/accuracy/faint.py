"""Measures tones that are too faint for one window: how long they are held, and their error bars."""

import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from tools.figures import Figure, Table, at_least, command_line, report, scaled
from tools.scenes.catalogue import seeded, white
from tracker import Tracker

N = 256
"""It is the rate too, so that hertz are bins and seconds are window lengths."""
BEFORE, ON = 40, 200
MOTIONS = {
    "steady": (1, 0.0, 0.0),
    "wanders by 0.1 bin": (1, 0.1, 0.0),
    "wanders by 0.3 bin": (3, 0.3, 0.0),
    "wanders by 1 bin": (6, 1.0, 0.0),
    "drifts by 0.1 bin": (2, 0.0, 0.1),
    "drifts by 0.4 bin": (2, 0.0, 0.4),
}
"""The level in dB over a bin's noise, and the walk and the drift in a length."""
_RUNS = 60


def faint_tone(seed: int, level_db: float, walk: float, drift: float) -> tuple[np.ndarray, np.ndarray]:
    """Noise with a tone in its last `ON` lengths, and that tone's frequency at each of those samples."""
    rng = seeded(f"faint {level_db} {walk} {drift}", seed)
    path = rng.uniform(-45, -35) + np.cumsum(rng.normal(drift / N, walk / np.sqrt(N), ON * N))
    tone = np.sqrt(10 ** (level_db / 10) / N) * np.exp(2j * np.pi * np.cumsum(path) / N)
    return np.pad(tone, (BEFORE * N, 0)) + white(rng, (BEFORE + ON) * N, False), path


def _run(seed: int, level_db: float, walk: float, drift: float) -> tuple[float, ...]:
    """The share of windows held; the delay, and the error of `start_s`; the shares that error bars cover."""
    samples, path = faint_tone(seed, level_db, walk, drift)
    results = Tracker(window=N, sample_rate_hz=N).push(samples)
    if not (starts := results.track_records()):
        return 0.0, ON, ON, np.nan, np.nan
    times = results.time_s[results.tone_window] - BEFORE
    own = np.isin(results.tones["track"], [start.track for start in starts])
    tones, times = results.tones[own], times[own]
    errors = abs(tones["freq_hz"] - np.interp(times, np.arange(path.size) / N, path))
    level_errors = abs(tones["amplitude"] - np.sqrt(10 ** (level_db / 10) / N))
    return (
        len(set(times[errors < 1])) / (2 * ON),
        starts[0].time_s - BEFORE,
        abs(starts[0].start_s - BEFORE),
        np.mean(errors < 2 * tones["freq_std_hz"]),
        np.mean(level_errors < 2 * tones["amplitude_std"]),
    )


def faint_tones(size: float) -> Table:
    rows, enough, covers = [], at_least(0.6), at_least(0.93)
    for name, motion in MOTIONS.items():
        held, delays, lates, *covered = np.transpose(
            [_run(seed, *motion) for seed in range(scaled(_RUNS, size))]
        )
        medians = (Figure(np.median(each), None, ".0f") for each in (delays, lates))
        shares = (Figure(np.nanmean(each), covers, ".2f") for each in covered)
        rows.append([name, motion[0], Figure(held.mean(), enough, ".2f"), *medians, *shares])
    times = ["Announced after", "Error of `start_s`"]
    bars = [f"Frequency covered ({covers})", f"Amplitude covered ({covers})"]
    return Table(["In each length it", "dB", f"Windows held ({enough})", *times, *bars], rows)


def sections(size: float) -> dict[str, Callable[[], Table]]:
    return {"faint-tones": partial(faint_tones, size)}


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, sections(1)).parse_args(argv)
    return report(sections(args.size), args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
