"""Whether real recordings give the same tones at another gain, on another processor, and by `batch`."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from tools.figures import Figure, Table, add_recordings_option, at_least, command_line, report, values
from tools.scenes.recorded import TIMED, first_channel
from tracker import Results, read_results

WINDOW, LENGTH, SEGMENT, CLEAR_DB = 1024, 1 << 21, 1 << 19, 25
FOUR_LANES = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}


def analysed(samples: np.ndarray, command: str, **environment: str) -> Results:
    with TemporaryDirectory() as folder:
        source, output = Path(folder, "input.npy"), Path(folder, "out", "input.jsonl")
        np.save(source, samples)
        output.parent.mkdir()
        flags = (
            ["--output", output] if command == "run" else ["--output", output.parent, "--segment", SEGMENT]
        )
        words = [sys.executable, "-m", "tracker", command, source, "--window", WINDOW, *flags]
        subprocess.run(list(map(str, words)), env=os.environ | environment, check=True, capture_output=True)
        return read_results(output)


def found_in(other: Results, one: Results, bins: float) -> np.ndarray:
    """For each tone of `one`, whether that window of `other` has one within so many bins."""
    wanted, places = (WINDOW * (4 * each.tone_window + each.tones["freq_hz"]) for each in (one, other))
    return np.searchsorted(places, wanted + bins, "right") > np.searchsorted(places, wanted - bins)


def agreement(one: Results, other: Results) -> tuple[float, float]:
    """Jaccard's index of all tones; and of the clear ones in either run, the share that the other has."""
    shared, total = found_in(other, one, 0.5).sum(), len(one.tones) + len(other.tones)
    least_db = CLEAR_DB - 10 * np.log10(WINDOW)
    clear = np.concatenate(
        [found_in(b, a, 1)[a.tones["snr_db"] > least_db] for a, b in ((one, other), (other, one))]
    )
    return shared / (total - shared) if total else 1.0, clear.mean() if len(clear) else 1.0


def stability(folder: Path | None) -> Table:
    if folder is None:
        return Table([], [])
    rows = []
    for name in TIMED:
        samples = np.resize(first_channel(folder, name)[0], LENGTH)
        samples = samples.astype(np.result_type(samples, float))
        usual = analysed(samples, "run")
        others = (
            analysed(3 * samples, "run"),
            analysed(samples, "run", **FOUR_LANES),
            analysed(samples, "batch"),
        )
        rows.append([name, *(Figure(share) for other in others for share in agreement(usual, other))])
    shares = np.array([values(row) for row in rows])
    # `batch` starts each segment afresh, so it is held to what another start is.
    targets = {"mean": (0.97, 0.94, 0.97, 0.94, 0.72, 0.94), "worst": (0.75, 0.8, 0.75, 0.8, None, 0.8)}
    summary = [
        [
            label,
            *(Figure(share, at_least(low) if low else None) for share, low in zip(row, lows, strict=True)),
        ]
        for (label, lows), row in zip(targets.items(), (shares.mean(axis=0), shares.min(axis=0)), strict=True)
    ]
    columns = [
        f"{change}: {tones}" for change in ("Times 3", "4 lanes", "`batch`") for tones in ("all", "clear")
    ]
    note = f"Each is repeated to {LENGTH:,} samples, which `batch` cuts into {LENGTH // SEGMENT} segments."
    return Table(["Recording", *columns], [*rows, *summary], note).folding(
        lambda row: row[0] in TIMED and min(values(row)) >= 0.97,
        "The {count} not listed reach 0.97 throughout.",
    )


def main(argv: list[str] | None = None) -> int:
    parser = command_line(__doc__)
    add_recordings_option(parser)
    args = parser.parse_args(argv)
    return report({"stability": partial(stability, args.recordings)}, args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
