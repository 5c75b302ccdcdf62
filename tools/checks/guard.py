"""Runs the studies, and fails if a figure newly misses its target, misses it by clearly more, or is gone."""

import argparse
import os
import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from fnmatch import fnmatchcase
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from tools.checks.record import HELD, RECORD, Figures, read_record, write_record
from tools.checks.studies import Score, Study, studies

SHARED = Path(__file__).resolve().parents[3] / "shared"


class Outcome(NamedTuple):
    scores: list[Score]
    cpu_s: float = 0.0
    error: str = ""


def measure(study: Study) -> Outcome:
    """A study that breaks does not hide the others."""
    start, scores, error = sum(os.times()[:4]), [], ""
    try:
        scores = study.measure()
    except (Exception, SystemExit):
        error = traceback.format_exc()
    else:
        if not scores:
            error = "it gave no figure"
        elif twice := [name for name, count in Counter(score.name for score in scores).items() if count > 1]:
            error = f"two figures have one name: {twice[0]}"
    return Outcome(scores, sum(os.times()[:4]) - start, error)


def is_clearly_worse(score: Score, was: float) -> bool:
    """Whether a known miss has moved away from its target by more than another processor's rounding would.

    That is a quarter of the old gap, or of the old value if less, and at least 3 % of that value.
    A count may slip by 1.
    """
    gap = score.target.gap(was)
    leeway = max(0.25 * min(gap, abs(was)), 0.03 * abs(was), float(was != 0 and was % 1 == 0))
    return score.target.gap(score.value) > gap + leeway


def changes(outcome: Outcome, known: Figures) -> Iterator[tuple[str, str]]:
    """How a study differs from its record: a verdict and a line for each difference. Capitals fail."""
    if outcome.error:
        yield "BROKEN", outcome.error
        return
    for score in outcome.scores:
        was, line = known.get(score.name), f"{score.name}: {score.value:.4g}"
        if was is None or was == HELD:
            if not score.holds:
                yield "MISSED", line
            elif was is None:
                yield "new", line
        elif score.holds:
            yield "now met", f"{line}, was {was:.4g}"
        elif is_clearly_worse(score, was):
            yield "WORSE", f"{line}, was {was:.4g}"
    measured = {score.name for score in outcome.scores}
    yield from (("GONE", name) for name in known if name not in measured)


def outcomes(chosen: dict[str, Study | None], jobs: int) -> Iterator[tuple[str, Outcome]]:
    """None stands for a recorded study that no longer exists."""
    running = {name: study for name, study in chosen.items() if study}
    with ProcessPoolExecutor(jobs, get_context("spawn")) as pool:
        yield from zip(running, pool.map(measure, running.values()), strict=True)
    yield from ((name, Outcome([])) for name in chosen if name not in running)


def guard(chosen: dict[str, Study | None], path: Path, record: bool, jobs: int) -> int:
    """Run the studies, print how they differ from the record in `path`, and return the exit status."""
    known = read_record(path)
    absent = {name: s.needs for name, s in chosen.items() if s and s.needs and not s.needs.exists()}
    verdicts: Counter[str] = Counter()
    for name, outcome in outcomes({name: chosen[name] for name in chosen if name not in absent}, jobs):
        held = sum(score.holds for score in outcome.scores)
        print(f"{name:22} {held:3} of {len(outcome.scores):3} hold {outcome.cpu_s:5.0f} s of CPU")
        for verdict, line in changes(outcome, known.get(name, {})):
            print(f"    {verdict}: {line}")
            verdicts[verdict] += 1
        sys.stdout.flush()
        if record and not outcome.error:
            figures: Figures = {score.name: HELD if score.holds else score.value for score in outcome.scores}
            write_record(known := known | {name: known.get(name, {}) | figures}, path)
    for needed in dict.fromkeys(absent.values()):
        names = ", ".join(name for name in absent if absent[name] == needed)
        print(f"SKIPPED, for want of {needed}: {names}")
    print(
        f"{verdicts['MISSED']} newly missed, {verdicts['now met']} newly met, {verdicts['WORSE']} worse, "
        f"{verdicts['GONE']} gone, {verdicts['BROKEN']} broken."
    )
    if record:
        print(f"The figures are recorded in {path}.")
    elif verdicts["now met"] or verdicts["new"]:
        print("Run with --record, so that what now holds must go on holding.")
    if verdicts["GONE"]:
        print("If a figure was dropped on purpose, name it to --retire.")
    if unguarded := bool(absent) and os.environ.get("CI") == "true":
        print("With CI=true no study may be skipped.")
    regressed = not record and (verdicts["MISSED"] or verdicts["WORSE"])
    return int(bool(verdicts["BROKEN"] or verdicts["GONE"] or regressed or unguarded))


def retire(studies: Sequence[str], patterns: Sequence[str], path: Path) -> int:
    """Take the figures of these names out of the record, and return the exit status."""
    known = read_record(path)
    for pattern in patterns:
        named = [(study, name) for study in studies for name in known.get(study, {})]
        named = [(study, name) for study, name in named if name == pattern or fnmatchcase(name, pattern)]
        if not named:
            print(f"No recorded figure is named {pattern!r}, so none was retired.")
            return 2
        for study, name in named:
            del known[study][name]
            print(f"retired from {study}: {name}")
    write_record(known, path)
    return 0


def main(argv: list[str] | None = None, path: Path = RECORD) -> int:
    available: dict[str, Study | None] = {**studies(SHARED)}
    parser = argparse.ArgumentParser(description=__doc__, epilog=f"The studies: {', '.join(available)}.")
    parser.add_argument(
        "names", nargs="*", metavar="STUDY", help="such as paper or scenes.ids (default: all)"
    )
    parser.add_argument("--record", action="store_true", help="make their figures the known ones")
    parser.add_argument(
        "--retire", nargs="+", metavar="FIGURE", help="only take these out of the record; * is any text"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes (default: one a core)")
    args = parser.parse_args(argv)
    available |= {name: None for name in read_record(path) if name not in available}
    chosen = {}
    for wanted in args.names:
        named = {name: study for name, study in available.items() if wanted in (name, name.partition(".")[0])}
        if not named:
            parser.error(f"{wanted!r} is none of {', '.join(available)}")
        chosen |= named
    if args.retire:
        return retire(list(chosen or available), args.retire, path)
    return guard(chosen or available, path, args.record, args.jobs)


if __name__ == "__main__":
    sys.exit(main())
