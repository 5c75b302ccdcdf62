"""What `--demod`, level alarms and a folder of snapshots cost, over a plain `run` of the same samples."""

import subprocess
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from tools.figures import Figure, Table, at_most, command_line, machine, report, scaled
from tools.scenes.catalogue import seeded

RATE_HZ, SNAPSHOT, SNAPSHOTS = 25_600, 2560, 2000
WAYS = {
    "`--demod am`": ("whole.npy", "--demod=am"),
    "`--demod fm`": ("whole.npy", "--demod=fm"),
    "`--learn 10s`": ("whole.npy", "--window=1024", "--learn=10s"),
    "a file for each 0.1 s": ("snapshots", "--window=1024"),
}


def _vibration(length: int) -> np.ndarray:
    """A shaft, a mesh, and a fault's impacts on a resonance, in noise."""
    rng, t = seeded("vibration", 0), np.arange(length) / RATE_HZ
    impacts = np.diff(np.floor(107.3 * t), prepend=0)
    lines = np.cos(2 * np.pi * 29.9 * t) + 0.5 * np.cos(2 * np.pi * 687.7 * t)
    return (lines + lfilter([1], [1, -1.2, 0.9], impacts) + rng.normal(0, 0.2, length)).astype("f4")


def _seconds(folder: Path, *words: str) -> float:
    command = [
        sys.executable,
        "-m",
        "tracker",
        "run",
        *words,
        f"--rate={RATE_HZ}",
        "--output=o.jsonl",
        "--force",
    ]
    call = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
    return min(timeit.repeat(call, number=1, repeat=2))


def _ratios(samples: np.ndarray) -> list[float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "whole.npy", samples)
        (folder / "snapshots").mkdir()
        for number, snapshot in enumerate(samples.reshape(-1, SNAPSHOT)):
            np.save(folder / "snapshots" / f"{number}.npy", snapshot)
        plain_s = _seconds(folder, "whole.npy", "--window=1024")
        return [_seconds(folder, *words) / plain_s for words in WAYS.values()]


def costs(size: float) -> Table:
    length, target = scaled(SNAPSHOTS, size) * SNAPSHOT, at_most(1.5)
    noise = seeded("vibration", 1).standard_normal(length, "f4")
    columns = zip(WAYS, _ratios(_vibration(length)), _ratios(noise), strict=True)
    rows = [[way, *(Figure(ratio, target, ".2f") for ratio in ratios)] for way, *ratios in columns]
    return Table(
        ["Time over a plain run's, with", f"Vibration ({target})", f"Noise ({target})"], rows, machine()
    )


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, ["machines"]).parse_args(argv)
    return report({"machines": partial(costs, args.size)}, args, "speed.md")


if __name__ == "__main__":
    sys.exit(main())
