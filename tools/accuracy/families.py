"""Measures families of harmonics: their fundamentals, how faint they may be, and how often they are false."""

import sys
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from numpy.random import Generator

from tools.figures import Figure, Table, Target, at_least, at_most, command_line, report, scaled
from tools.scenes.catalogue import seeded
from tools.scenes.truth import rms
from tools.scenes.voices import harmonics
from tracker import Results, Tracker, fit

N = 1024
"""It is the rate too, so that hertz are bins and seconds are windows."""
PATTERNS = {"1 to 10": range(1, 11), "3 to 8": range(3, 9), "odd, to 11": range(1, 12, 2)}
_FITS, _RUNS = 600, 8
_LENGTH, _JUDGED = 100 * N, 80
"""A stream, and how many of its last windows count."""
_LEVELS_DB = np.arange(-3.0, 8.0)


def _amplitude(over_bin_db: float) -> float:
    """Of a real line with that much energy over the noise in one bin."""
    return 2 * np.sqrt(10 ** (over_bin_db / 10) / N)


def _comb(rng: Generator, bins: float, numbers: Iterable[int], amplitude: float, length: int) -> np.ndarray:
    return harmonics(rng, np.full(length, bins / N), dict.fromkeys(numbers, amplitude))


def _streamed(rng: Generator, samples: np.ndarray) -> Results:
    tracker = Tracker(window=N, sample_rate_hz=N)
    return Results.concatenate([tracker.push(samples + rng.normal(size=len(samples))), tracker.finish()])


def fundamental(size: float) -> Table:
    rows, targets = [], (at_least(0.97), at_most(1.1), Target(0.93, 0.97))
    for name, numbers in PATTERNS.items():
        for level_db in (20, 40, 60):
            errors, deviations, amplitude = [], [], _amplitude(level_db)
            for seed in range(trials := scaled(_FITS, size)):
                rng = seeded(f"{name} {level_db}", seed)
                bins = rng.uniform(12, 40)
                result = fit(_comb(rng, bins, numbers, amplitude, N) + rng.normal(size=N), sample_rate_hz=N)
                for family in result.signals[:1]:
                    if abs(family.fundamental_hz - bins) < 0.5:
                        errors.append(family.fundamental_hz - bins)
                        deviations.append(family.fundamental_std_hz)
            bound = np.sqrt(6 / (np.pi**2 * N * amplitude**2 * sum(k * k for k in numbers)))
            covered = np.mean(np.abs(errors) < 2 * np.array(deviations))
            figures = len(errors) / trials, rms(errors) / bound, covered
            rows.append([name, level_db, *map(Figure, figures, targets)])
    names = "Found", "Error over the bound", "Within 2 `fundamental_std_hz`"
    titles = [f"{name} ({target})" for name, target in zip(names, targets, strict=True)]
    return Table(["Members", "dB over a bin's noise", *titles], rows, naming_columns=2)


def _share_found(numbers: range, level_db: float, runs: int) -> float:
    """Of the last windows: those with the tone, or with the family's fundamental."""
    found = 0
    for seed in range(runs):
        rng = seeded(f"faint {level_db}", seed)
        bins = rng.uniform(12, 45)
        results = _streamed(rng, _comb(rng, bins, numbers, _amplitude(level_db), _LENGTH))[-_JUDGED:]
        if len(numbers) > 1:
            found += np.count_nonzero(abs(results.signals["fundamental_hz"] - bins) < 0.1)
        else:
            found += np.count_nonzero(abs(results.tones["freq_hz"] - numbers[0] * bins) < 1)
    return found / (runs * _JUDGED)


def faint(size: float) -> Table:
    levels_db = []
    for numbers in (range(5, 6), range(1, 11)):
        shares = [_share_found(numbers, level_db, scaled(_RUNS, size)) for level_db in _LEVELS_DB]
        levels_db.append(float(np.interp(0.5, np.maximum.accumulate(shares), _LEVELS_DB)))
    lone_db, comb_db = levels_db
    noise = _streamed(seeded("faint", 0), np.zeros(scaled(25_000, size) * N))
    rows = [
        ["A lone tone: dB over a bin's noise", Figure(lone_db, level := at_most(0), ".1f"), level],
        ["Each of ten harmonics", Figure(comb_db, level, ".1f"), level],
        ["Windows of noise with a tone", Figure(np.mean(noise.order > 0), None, ".5f"), None],
        [
            "Windows of noise with a family",
            Figure(np.mean(noise.signal_count > 0), rate := at_most(1e-3), ".5f"),
            rate,
        ],
    ]
    return Table(["Found in half the windows", "Figure", "Target"], rows)


def _lines(rng: Generator, count: int, length: int, sweep: float) -> np.ndarray:
    """Unrelated lines, each of which moves by up to `sweep` bins."""
    starts, moves = rng.uniform(30, 480, count), rng.uniform(-sweep, sweep, count)
    return sum(
        harmonics(rng, np.linspace(start, start + move, length) / N, {1: rng.uniform(0.6, 6)})
        for start, move in zip(starts, moves, strict=True)
    )


def false_families(size: float) -> Table:
    target, rngs = at_most(0.02), [seeded("unrelated", seed) for seed in range(scaled(_FITS, size))]
    fits = [fit(_lines(rng, rng.integers(2, 41), N, 0) + rng.normal(size=N)) for rng in rngs]
    rows = [
        [
            "2 to 40 steady lines, `fit`",
            len(fits),
            Figure(np.mean([bool(r.signals) for r in fits]), target),
            None,
        ]
    ]
    for name, sweep in ("steady", 0), ("drifting", 25):
        rngs = [seeded(name, seed) for seed in range(scaled(100, size))]
        runs = [_streamed(rng, _lines(rng, rng.integers(2, 21), _LENGTH // 2, sweep)) for rng in rngs]
        listed = np.mean([np.isfinite(run.signals["fundamental_hz"]).sum() / len(run) for run in runs])
        logged = np.mean([any(each.kind == "harmonic" for each in run.signal_records()) for run in runs])
        figures = Figure(listed, target), Figure(logged, at_most(0.05))
        rows.append([f"2 to 20 {name} lines, 100 windows", len(runs), *figures])
    return Table(
        ["Unrelated lines", "Runs", f"Windows with a family ({target})", "Runs that log one (≤ 0.05)"], rows
    )


def sections(size: float) -> dict[str, Callable[[], Table]]:
    studies = {"fundamental": fundamental, "faint-families": faint, "false-families": false_families}
    return {name: partial(study, size) for name, study in studies.items()}


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, sections(1)).parse_args(argv)
    return report(sections(args.size), args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
