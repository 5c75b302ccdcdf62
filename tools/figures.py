"""Markdown tables that hold each figure beside its target, and the command line that the tools share."""

import argparse
import math
import os
import platform
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


@dataclass(frozen=True)
class Target:
    """The range that a figure should lie in. NaN lies in none."""

    low: float = -math.inf
    high: float = math.inf

    def met_by(self, value: float) -> bool:
        return self.low <= value <= self.high

    def gap(self, value: float) -> float:
        """How far outside the range a value lies."""
        if self.met_by(value):
            return 0.0
        return max(self.low - value, value - self.high) if math.isfinite(value) else math.inf

    def __str__(self) -> str:
        if self.low == self.high:
            return f"{self.low:g}"
        if self.high == math.inf:
            return f"≥ {self.low:g}"
        return f"≤ {self.high:g}" if self.low == -math.inf else f"{self.low:g} to {self.high:g}"


def at_least(low: float) -> Target:
    return Target(low=low)


def at_most(high: float) -> Target:
    return Target(high=high)


@dataclass(frozen=True)
class Figure:
    """A measured cell. It is marked with ✗ when it misses its target."""

    value: float
    target: Target | None = None
    format: str = ".3f"

    @property
    def missed(self) -> bool:
        return self.target is not None and not self.target.met_by(self.value)

    def __str__(self) -> str:
        text = "n/a" if math.isnan(self.value) else format(self.value, self.format)
        return f"**{text} ✗**" if self.missed else text


@dataclass(frozen=True)
class Table:
    """Rows of cells: a `Figure`, None for a blank, or anything else that prints."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    naming_columns: int = 1
    """How many columns it takes to tell the rows apart."""
    unlisted: Sequence[Sequence[object]] = ()
    """Rows that the note stands for. They are not printed, but their figures are still judged."""

    def folding(self, alike: Callable[[Sequence], bool], remark: str) -> "Table":
        """The same table with one remark in place of the rows that are `alike`. A miss is always listed."""
        rows, unlisted = [], []
        for row in self.rows:
            missed = any(isinstance(cell, Figure) and cell.missed for cell in row)
            (unlisted if alike(row) and not missed else rows).append(row)
        if not unlisted:
            return self
        note = f"{self.note} {remark.format(count=len(unlisted))}".strip()
        return replace(self, rows=rows, unlisted=unlisted, note=note)

    def figures(self) -> Iterator[tuple[str, Figure]]:
        """Each figure, named after its row and column."""
        for row in (*self.rows, *self.unlisted):
            label = " ".join(map(str, row[: self.naming_columns]))
            for column, cell in zip(self.columns, row, strict=True):
                if isinstance(cell, Figure):
                    yield f"{label}: {column}", cell

    @property
    def misses(self) -> int:
        return sum(figure.missed for _, figure in self.figures())

    def __str__(self) -> str:
        if not self.rows:
            return self.note
        cells = [
            ["" if cell is None else str(cell).replace("|", r"\|") for cell in row]
            for row in (self.columns, *self.rows)
        ]
        widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        return "\n".join([*lines, "", self.note] if self.note else lines)


def values(row: Sequence[object]) -> list[float]:
    """A row's measured values."""
    return [cell.value for cell in row if isinstance(cell, Figure)]


def machine() -> str:
    """The hardware and versions, for the note under a table of timings."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else None
    return (
        f"Measured on {model[1] if model else platform.machine()} ({os.cpu_count()} cores), "
        f"Python {platform.python_version()}, NumPy {version('numpy')}, Numba {version('numba')}."
    )


def write_table(page: Path, name: str, table: Table | str) -> None:
    """Replace what stands between `<!-- name -->` and `<!-- /name -->` in a page."""
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(opening)
    _, found, after = rest.partition(closing)
    if not found:
        raise SystemExit(f"{page} has no place for this table: add the lines {opening} and {closing}")
    page.write_text(f"{before}{opening}\n\n{table}\n\n{closing}{after}", encoding="utf-8")


def scaled(count: int, size: float) -> int:
    """How many trials to run at `--size`."""
    return max(1, round(count * size))


def command_line(description: str | None, sections: Iterable[str] = ()) -> argparse.ArgumentParser:
    """A parser for `--write` and, if there are sections, their choice and `--size`. A tool adds its own."""
    names = list(sections)

    def section(name: str) -> str:
        if name not in names:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(names)}")
        return name

    parser = argparse.ArgumentParser(description=description)
    parser.set_defaults(sections=[])
    if names:
        listed = f"{', '.join(names)} (default: all)"
        parser.add_argument("sections", nargs="*", type=section, default=[], metavar="SECTION", help=listed)
        parser.add_argument("--size", type=float, default=1.0, help="multiplies the number of trials")
    parser.add_argument("--write", action="store_true", help="also replace the tables in docs/")
    return parser


def add_recordings_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--recordings", type=Path, metavar="FOLDER", help="holds the recordings; without it they are left out"
    )


def report(sections: Mapping[str, Callable[[], Table]], args: argparse.Namespace, page: str) -> int:
    """Print the chosen sections, write them into `page` if asked, and return 1 if a figure missed."""
    misses = 0
    for name in args.sections or sections:
        table = sections[name]()
        if not (table.rows or table.unlisted):
            continue
        print(f"### {name}\n\n{table}\n", flush=True)
        if args.write:
            write_table(DOCS / page, name, table)
        misses += table.misses
    print(f"Figures that miss their target (✗): {misses}", file=sys.stderr)
    return int(misses > 0)
