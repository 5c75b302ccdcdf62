"""How often the count of a short or crowded record is right, beside other methods on the same records."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import hankel, svdvals

from tools.figures import Figure, Table, command_line, report, scaled
from tools.peers import valse
from tools.peers.methods import esprit_mdl, fft_picker
from tools.scenes.catalogue import seeded
from tools.scenes.crowds import CROWDS
from tools.scenes.truth import mean
from tracker import fit

TRIALS = 100


def pencil_order(samples: np.ndarray) -> int:
    """The matrix pencil's: the widest gap in the Hankel matrix's singular values, if it is a factor 2."""
    rows = len(samples) // 2
    values = svdvals(hankel(samples[:rows], samples[rows - 1 :]))[: 3 * rows // 4 + 1]
    gaps = values[:-1] / values[1:]
    return int(gaps.argmax() + 1) if gaps.max() > 2 else 0


def harminv_order(samples: np.ndarray) -> int:
    """Modes with an error under 0.001 and a tenth of the top amplitude: the best of a dozen filters tried.

    It works only within a quarter of the rate, so each half of the band is shifted there in turn.
    """
    filters = ["-Q", "0", "-e", "1e9", "-E", "0.001", "-f", str(len(samples) // 4)]
    command, heights = ["harminv", *filters, "--", "-0.25-0.25"], []
    for given in (samples, samples * (-1) ** np.arange(len(samples))):
        text = " ".join(f"{value.real:.12f}{value.imag:+.12f}i" for value in given)
        rows = subprocess.run(command, input=text, capture_output=True, text=True).stdout.splitlines()[1:]
        modes = [list(map(float, row.split(","))) for row in rows]
        heights += [height for freq, _, _, height, *_ in modes if abs(freq) <= 0.25]
    return sum(height > 0.1 * max(heights) for height in heights)


def counts(size: float) -> Table:
    methods: dict[str, Callable[[np.ndarray], int]] = {
        "Ours": lambda samples: fit(samples).order,
        "Ours at 0.05": lambda samples: fit(samples, false_alarm=0.05).order,
        "VALSE": valse.count_lines,
        "Matrix pencil": pencil_order,
        "ESPRIT, MDL": lambda samples: len(esprit_mdl(samples, 0)),
        **({"harminv": harminv_order} if shutil.which("harminv") else {}),
        "Hann peaks": lambda samples: len(fft_picker(samples, 0)),
    }
    rows, trials = [], scaled(TRIALS, size)
    for name, make in CROWDS.items():
        records = [make(seeded(name, seed)) for seed in range(trials)]
        shares = (mean([count(samples) == order for samples, order in records]) for count in methods.values())
        rows.append([name, *(Figure(share, format=".2f") for share in shares)])
    return Table(
        ["Record", *methods], rows, f"{trials} records each, of 256 samples unless they say otherwise."
    )


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, ["crowds"]).parse_args(argv)
    return report({"crowds": partial(counts, args.size)}, args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
