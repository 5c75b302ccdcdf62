"""How often the order is right, and how good the frequencies are, on seeded synthetic scenes."""

import sys
from collections.abc import Callable, Iterable, Iterator
from fnmatch import fnmatch
from functools import partial

import numpy as np

from tools.accuracy import tracks
from tools.accuracy.error_bars import error_bars
from tools.accuracy.mixtures import mixtures
from tools.figures import Figure, Table, Target, at_least, at_most, command_line, report, scaled, values
from tools.scenes.catalogue import CHANGING, DENSE, DISTURBED, FLOORS, SCENES, STEADY, draw, seeded, white
from tools.scenes.truth import NOT_JUDGED, Truth, holds, mean, nearest, rms, tones_by_window
from tracker import Tracker, fit

SEEDS = 20
LENGTH = 48
"""How many window lengths each seed lasts."""

JUDGED = STEADY | FLOORS | CHANGING | DISTURBED
WITHOUT_A_TRUE_FREQUENCY = ("wander", "wander-rough", "8-bit", "8-bit-real", "keyed-restart")


def runs(name: str, n: int, seeds: int) -> Iterator[tuple[np.ndarray, Truth]]:
    return (draw(name, seed, n, LENGTH * n) for seed in range(seeds))


def right_by_rule(samples: np.ndarray, truth: Truth, n: int, hop: int) -> np.ndarray:
    """For each judged window, whether `Tracker` has the right `order`, `q1` and `wmdl`: [rule, window]."""
    results = Tracker(window=n, hop=hop).push(samples)
    order = truth.order(results.start_sample, n)
    return (np.array([results.order, results.q1, results.wmdl]) == order)[:, order != NOT_JUDGED]


def right_in_stream(samples: np.ndarray, truth: Truth, n: int, hop: int) -> np.ndarray:
    return right_by_rule(samples, truth, n, hop)[0]


def right_alone(samples: np.ndarray, truth: Truth, n: int) -> np.ndarray:
    """The same for `fit`, on every other window."""
    starts = np.arange(0, len(samples) - n + 1, 2 * n)
    windows = zip(starts, truth.order(starts, n), strict=True)
    return np.array(
        [fit(samples[at : at + n]).order == order for at, order in windows if order != NOT_JUDGED]
    )


def orders(names: list[str], size: float) -> Table:
    rows, seeds = [], scaled(SEEDS, size)
    for name in names:
        scene = SCENES[name]
        drawn, n = list(runs(name, scene.n, seeds)), scene.n
        target = at_least(scene.target) if scene.target else None
        by_rule = [right_by_rule(*run, n, n) for run in drawn]
        by_hop = [[right[0] for right in by_rule], [right_in_stream(*run, n, n // 4) for run in drawn]]
        by_seed = np.min([[mean(right) for right in hop] for hop in by_hop], axis=0)
        alone = mean(np.concatenate([right_alone(*run, n) for run in drawn]))
        rows.append(
            [
                f"`{name}`",
                scene.text,
                target,
                *(Figure(mean(np.concatenate(hop)), target) for hop in by_hop),
                f"{by_seed.min():.2f} (seed {by_seed.argmin()})",
                Figure(alone, None if name == "weak" else target),  # only memory can find that tone
                *map(Figure, np.hstack(by_rule)[1:].mean(axis=1)),
            ]
        )
    *means, wmdl = np.mean([values(row) for row in rows], axis=0)
    hop, quarter, alone, q1 = map(Figure, means)
    rows.append(["mean", None, None, hop, quarter, None, alone, q1, Figure(wmdl, at_least(0.75))])
    columns = ["Scene", "Holds", "Target", "Hop N", "Hop N/4", "Worst seed", "`fit`", "`q1`", "`wmdl`"]
    note = (
        f"{seeds} seeds of {LENGTH} window lengths each. The last two columns are at hop N, and the "
        "others are for `order`. The mean of `wmdl` has a target of 0.75."
    )
    return Table(columns, rows, note)


def lengths(names: list[str], size: float) -> Table:
    seeds = {32: 6, 64: 6, 128: 4, 1024: 2, 4096: 1}

    def cell(name: str, n: int) -> Figure | None:
        if n < SCENES[name].shortest:
            return None
        drawn = list(runs(name, n, scaled(seeds[n], size)))
        by_hop = (np.concatenate([right_in_stream(*run, n, hop) for run in drawn]) for hop in (n, n // 4))
        return Figure(min(map(mean, by_hop)), format=".2f")

    rows = [[f"`{name}`", *(cell(name, n) for n in seeds)] for name in names]
    counts = ", ".join(str(scaled(count, size)) for count in seeds.values())
    note = f"The worse of hop N and hop N/4. Seeds by column: {counts}."
    return Table(["Scene", *(f"N = {n}" for n in seeds)], rows, note).folding(
        lambda row: min(values(row)) >= 0.97, "The {count} scenes not listed reach 0.97 at each length."
    )


def frequencies(names: list[str], size: float) -> Table:
    rows, honest = [], Target(0.93, 0.97)
    for name in names:
        n = SCENES[name].n
        count = len(draw(name, 0, n, LENGTH * n)[1].lines)
        if not count or name in WITHOUT_A_TRUE_FREQUENCY:
            continue
        over_bound, over_stated = [], []
        for samples, truth in runs(name, n, scaled(max(8, 48 // count), size)):
            results = Tracker(window=n, hop=n).push(samples)
            starts, tones = results.start_sample, tones_by_window(results)
            true = truth.freqs(starts, n)
            for i in np.flatnonzero((results.order == count) & (truth.order(starts, n) == count)):
                index, errors = nearest(tones[i]["freq_hz"], true[i])
                over_stated.extend(errors / tones[i]["freq_std_hz"][index])
                if name in STEADY | FLOORS:
                    over_bound.extend(errors / truth.bound(starts[i], n))
        efficient = at_most(1.1) if name in STEADY else None
        ratio = Figure(rms(over_bound), efficient, ".2f") if name in STEADY | FLOORS else None
        within = Figure(mean(np.abs(over_stated) <= 2), honest)
        rows.append([f"`{name}`", len(over_stated), ratio, within])
    note = f"Targets: ≤ 1.1 times the bound for steady tones in white noise, and a share of {honest}."
    return Table(["Scene", "Errors", "RMSE / bound", "Within 2 `freq_std_hz`"], rows, note)


def scaling(names: list[str], size: float) -> Table:
    def all_orders(samples: np.ndarray, n: int) -> np.ndarray:
        short = Tracker(window=n, hop=n).push(samples)
        full = Tracker(window=n, hop=n, full_ladder=True, max_order=12).push(samples)
        rules = [[order for rule, order in sorted(one.criteria.items()) if rule != "q2"] for one in full]
        return np.column_stack([short.order, short.q1, short.wmdl, rules])

    rows, unchanged = [], Target(1, 1)
    for name in names:
        n, same = SCENES[name].n, {1e-9: [], 1e9: []}
        for samples, _ in runs(name, n, scaled(2, size)):
            reference = all_orders(samples, n)
            for factor, matches in same.items():
                matches.extend((all_orders(samples * factor, n) == reference).all(axis=1))
        rows.append([f"`{name}`", *(Figure(mean(matches), unchanged) for matches in same.values())])
    return Table(["Scene", "Times 1e-9", "Times 1e9"], rows).folding(
        lambda row: True, "In {count} steady scenes, a factor of 1e-9 or 1e9 changes no order in any window."
    )


def dense(names: list[str], size: float) -> Table:
    rows = []
    for name in names:
        for n in (4096, 16384):
            found, false, right = [], [], []
            for seed in range(scaled(2, size)):
                samples, truth = draw(name, seed, n, 8 * n)
                true = np.array([line.freq for line in truth.lines])
                for tones in tones_by_window(Tracker(window=n).push(samples)):
                    found.extend(holds(tones["freq_hz"], true, 0.5 / n))
                    false.append(np.sum(~holds(true, tones["freq_hz"], 0.5 / n)))
                    right.append(len(tones) == len(true))
            rows.append(
                [f"`{name}`", SCENES[name].text, n, *(Figure(mean(x)) for x in (found, false, right))]
            )
    return Table(["Scene", "Holds", "N", "Lines found", "False tones per window", "Right order"], rows)


def false_alarms(size: float) -> Table:
    expected, target = scaled(30, size), Target(0.5, 2)

    def in_stream(n: int, real: bool, setting: float, hop: int) -> float:
        rng, windows = seeded(f"alarms {n} {real} {setting} {hop}", 0), round(expected / setting)
        tracker, alarms = Tracker(window=n, hop=hop, false_alarm=setting), []
        while len(alarms) < windows:
            alarms.extend(tracker.push(white(rng, 100 * n, real)).order > 0)
        return mean(alarms) / setting

    def alone(n: int, real: bool, setting: float) -> float:
        rng, windows = seeded(f"alarms {n} {real}", 0), range(round(expected / setting))
        return mean([fit(white(rng, n, real), false_alarm=setting).order > 0 for _ in windows]) / setting

    rows = []
    for n in (16, 32, 64, 256, 1024, 4096):
        for real in (False, True):
            # At the longest window the rare setting would take longer than all the rest together.
            rare = [in_stream(n, real, 1e-3, hop) if n < 4096 else None for hop in (n, n // 4)]
            ratios = [*rare, in_stream(n, real, 1e-2, n), alone(n, real, 1e-2)]
            figures = [None if ratio is None else Figure(ratio, target, ".2f") for ratio in ratios]
            rows.append([n, "real" if real else "complex", *figures])
    columns = ["N", "Samples", "0.001, hop N", "0.001, hop N/4", "0.01, hop N", "0.01, `fit`"]
    note = f"Each cell expects {expected} alarms, so it is good to {expected**-0.5:.0%}. Target: {target}."
    return Table(columns, rows, note, naming_columns=2)


BY_SCENE = {
    "orders": (orders, JUDGED),
    "lengths": (lengths, JUDGED),
    "frequencies": (frequencies, JUDGED),
    "scaling": (scaling, STEADY),
    "dense": (dense, DENSE),
}
OTHERS = {"error-bars": error_bars, "false-alarms": false_alarms, "mixtures": mixtures} | tracks.SECTIONS


def sections(size: float, chosen: Iterable[str] = (*JUDGED, *DENSE)) -> dict[str, Callable[[], Table]]:
    return {
        name: partial(study, [scene for scene in chosen if scene in scenes], size)
        for name, (study, scenes) in BY_SCENE.items()
    } | {name: partial(study, size) for name, study in OTHERS.items()}


def main(argv: list[str] | None = None) -> int:
    parser = command_line(__doc__, [*BY_SCENE, *OTHERS])
    parser.add_argument("--scenes", nargs="+", metavar="PATTERN", help="only these scenes, such as 'drift*'")
    args = parser.parse_args(argv)
    chosen = [
        name for name in JUDGED | DENSE if any(fnmatch(name, pattern) for pattern in args.scenes or "*")
    ]
    if not chosen:
        parser.error(f"no such scene: choose from {', '.join(JUDGED | DENSE)}")
    if args.scenes and args.write:
        parser.error("--write would replace whole tables with a few rows: leave out --scenes")
    if args.scenes:
        args.sections = args.sections or list(BY_SCENE)
    return report(sections(args.size, chosen), args, "accuracy.md")


if __name__ == "__main__":
    sys.exit(main())
