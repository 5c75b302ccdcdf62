"""The paper's experiment, and checks that the ladder is the maximum-likelihood one.

With --write it also draws the paper's figures into docs/images.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from tools.figures import DOCS, Figure, Table, Target, at_least, command_line, report, scaled, values
from tools.peers import reference
from tools.scenes.catalogue import SCENES, STEADY, draw, seeded, white
from tools.scenes.truth import mean
from tracker import Tracker, fit

N, ORDER, MAX_ORDER = 25, 2, 8
RULES = ("auto", "q1", "q2", "wmdl", "mdl", "waic", "aic", "wmap", "map")


def realisations(snr_db: int, count: int) -> np.ndarray:
    """[count, N]: two unit tones half a bin apart, each `snr_db` over the noise (the paper's section 3)."""
    t = np.arange(N)
    tones = np.exp(1j * (np.pi * t + np.pi / 4)) + np.exp(24j * np.pi / 25 * t)
    return tones + white(seeded(f"paper {snr_db}", 0), count * N).reshape(count, N) * 10 ** (-snr_db / 20)


def detection_target(rule: str, snr_db: int) -> Target | None:
    if snr_db >= 5:
        return {"auto": at_least(0.95), "q1": at_least(0.98), "wmdl": at_least(0.98)}.get(rule)
    return Target(0.7, 0.84) if snr_db == 0 and rule in ("q1", "wmdl") else None


def detection(size: float, plot: bool) -> Table:
    trials = scaled(500, size)
    fits = {
        snr_db: [fit(one, max_order=MAX_ORDER, full_ladder=True) for one in realisations(snr_db, trials)]
        for snr_db in range(-10, 21)
    }
    right = {
        rule: {snr_db: mean([one.criteria[rule] == ORDER for one in fits[snr_db]]) for snr_db in fits}
        for rule in RULES
    }
    if plot:
        from tools.accuracy.paper_plots import save_figures  # matplotlib is an extra

        save_figures(fits, right, N, DOCS / "images")

    def row(label: str, snrs: range | list[int]) -> list:
        worst = {rule: min(right[rule][snr_db] for snr_db in snrs) for rule in RULES}
        return [label, *(Figure(worst[rule], detection_target(rule, snrs[0]), ".2f") for rule in RULES)]

    rows = [row(f"{snr_db} dB", [snr_db]) for snr_db in range(-10, 21, 5)]
    note = (
        f"{trials} trials at each SNR. Targets: from 5 dB up, `q1` and `wmdl` ≥ 0.98 and `auto` ≥ 0.95; "
        "at 0 dB, `q1` and `wmdl` about 0.77 (0.70 to 0.84)."
    )
    return Table(
        ["SNR", *(f"`{rule}`" for rule in RULES)], [*rows, row("worst, 5 to 20 dB", range(5, 21))], note
    )


def streams(names: list[str], size: float) -> Iterator[tuple[str, int, int, list[np.ndarray]]]:
    """The paper's example, then each named scene that has a tone: label, window, order and a few streams."""
    for snr_db in (0, 5, 20):
        yield f"paper, {snr_db} dB", N, ORDER, [realisations(snr_db, scaled(300, size)).ravel()]
    for name in names:
        n = SCENES[name].n
        if order := len(draw(name, 0, n, 16 * n)[1].lines):
            seeds = scaled(16 if order < 8 else 4 if order < 40 else 1, size)
            yield f"`{name}`", n, order, [draw(name, seed, n, 8 * n)[0] for seed in range(seeds)]


def full_ladder(samples: np.ndarray, n: int, order: int, **settings):
    highest = min(n // 3, max(32, order + 8))  # the default, unless the knee lies beyond it
    return Tracker(window=n, hop=n, full_ladder=True, max_order=highest, **settings).push(samples)


def likelihood(size: float) -> Table:
    rows, target = [], at_least(0.99)
    for label, n, order, runs in streams(list(STEADY), size):
        expected = np.array([reference.ladder(one, order) for run in runs for one in run.reshape(-1, n)])
        shares = []
        for warm in (True, False):
            ours = [
                one.ladder[: order + 1] for run in runs for one in full_ladder(run, n, order, warm_start=warm)
            ]
            excess = np.array(ours) - expected
            # L(0) involves no search, so it must agree both ways: a ladder on another scale cannot pass.
            shares.append(Figure(mean((excess.max(axis=1) <= 0.1) & (excess[:, 0] >= -0.1)), target))
        rows.append([label, len(expected), *shares])
    return Table(["Scene", "Windows", "Warm", "Cold"], rows, f"Target: {target}.").folding(
        lambda row: row[0].strip("`") in STEADY and min(values(row)) == 1,
        "Every window passes in {count} steady scenes that are not listed.",
    )


def short_ladder(size: float) -> Table:
    rows, target = [], at_least(0.97)
    for label, n, order, runs in streams([*STEADY, "steps", "8-bit", "8-bit-real", "weak"], size):
        same_q1, same_wmdl = [], []
        for run in runs:
            short, full = Tracker(window=n, hop=n).push(run), full_ladder(run, n, order)
            same_q1.extend(short.q1 == full.q1)
            same_wmdl.extend(short.wmdl == full.wmdl)
        rows.append([label, len(same_q1), Figure(mean(same_q1), target), Figure(mean(same_wmdl), target)])
    return Table(["Scene", "Windows", "Same `q1`", "Same `wmdl`"], rows, f"Target: {target}.").folding(
        lambda row: values(row) == [1, 1], "Both agree in every window of the {count} scenes not listed."
    )


def sections(size: float, plot: bool = False) -> dict[str, Callable[[], Table]]:
    return {
        "detection": partial(detection, size, plot),
        "likelihood": partial(likelihood, size),
        "short-ladder": partial(short_ladder, size),
    }


def main(argv: list[str] | None = None) -> int:
    args = command_line(__doc__, sections(size=1)).parse_args(argv)
    return report(sections(args.size, args.write), args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
