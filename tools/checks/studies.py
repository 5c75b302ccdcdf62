"""The studies that the guard runs. Each gives its figures that have a target, by name."""

import re
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tools.accuracy import faint, families, paper, recordings, scenes, signals
from tools.figures import Figure, Table, Target, at_least, at_most
from tools.scenes.recorded import Recording

FIELD_GROUPS = (
    *("radio", "machines", "count", "tracks", "signals", "harmonics", "window", "files"),
    *("paper", "crowds", "stable", "streams", "faint", "choice", "misreads", "faults"),
)
"""All but `cost`, since timings vary from run to run."""
FIELD_SEED = 1
WITHOUT_TARGETS = ("lengths", "dense")
_TARGETS = {">=": at_least, "<=": at_most, "==": lambda bound: Target(bound, bound)}


@dataclass(frozen=True)
class Score:
    name: str
    """What is measured, and its target."""
    value: float
    target: Target
    holds: bool
    """As its study judged it, before any rounding."""


@dataclass(frozen=True)
class Study:
    measure: Callable[[], list[Score]]
    needs: Path | None = None


def _scores(figures: Iterable[tuple[str, Figure]]) -> list[Score]:
    return [
        Score(
            f"{name} ({figure.target})".replace("`", ""),
            float(figure.value),
            figure.target,
            not figure.missed,
        )
        for name, figure in figures
        if figure.target
    ]


def _section(table: Callable[[], Table]) -> list[Score]:
    return _scores(table().figures())


def _recording(folder: Path, name: str) -> list[Score]:
    checks = recordings.CHECKS[name](Recording(folder, name))
    # What ends a check's text in brackets was measured, and so is no part of its name.
    return _scores((re.sub(r" \([^(]*\)$", "", text), figure) for text, figure in checks)


def _field(script: Path, group: str) -> list[Score]:
    command = [sys.executable, script, "--seed", str(FIELD_SEED), group]
    done = subprocess.run(command, capture_output=True, text=True)
    lines = re.findall(rf"^(ok|SHORT) +{group}/(.*) (\S+) \(([<>=]=) (\S+)\)$", done.stdout, re.MULTILINE)
    # Its status is 1 for a miss and for a crash alike, but only a whole run ends with the count.
    if not re.search(rf"^\d+/{len(lines)} hold", done.stdout, re.MULTILINE):
        raise RuntimeError(f"{script} did not list all its figures:\n{done.stdout}{done.stderr}")
    return [
        Score(f"{name} ({sign} {bound})", float(value), _TARGETS[sign](float(bound)), mark == "ok")
        for mark, name, value, sign, bound in lines
    ]


def studies(shared: Path) -> dict[str, Study]:
    """By name, PART.SECTION. The long ones come first, so that the cores finish together."""
    script, folder = shared / "field" / "score.py", shared / "recordings"
    sections = {
        "scenes": scenes.sections(size=1),
        "paper": paper.sections(size=1),
        "signals": signals.sections(size=1),
        "faint": faint.sections(size=1),
        "families": families.sections(size=1),
    }
    return {
        **{f"field.{group}": Study(partial(_field, script, group), script) for group in FIELD_GROUPS},
        **{
            f"{part}.{name}": Study(partial(_section, table))
            for part, tables in sections.items()
            for name, table in tables.items()
            if name not in WITHOUT_TARGETS
        },
        **{
            f"recordings.{name}": Study(partial(_recording, folder, name), folder)
            for name in recordings.CHECKS
        },
    }
