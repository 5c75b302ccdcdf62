"""Finds how a table is written: its separator, its decimal marks, and where its data begin."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from sources.block import SourceError
from sources.decode import MAX_CHANNELS
from sources.files.table import cells
from sources.files.table.cells import Kind

SPACES = " "
"""As a separator: any run of spaces and tabs."""
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A|#+\s*(?:[,;\t]|$))|%|//)")
"""Begins a comment line, unless it is a spreadsheet's `#N/A` or `#DIV/0!`."""

# On a tie the first wins: in `1,5;2,5` the commas are decimal marks.
_SEPARATORS = ("\t", ";", "|", SPACES, ",", ":")
_COMPLEX = re.compile(r"\d ?[-+] ?\d[-+.\deE]{0,30}[ij]\b")
_SAMPLE_CELLS = 4000
_MAX_PREAMBLE = 2000
_LEAST_SHORT = 32
_MIN_FILLED = 0.05


@dataclass(frozen=True, slots=True)
class Dialect:
    separator: str
    kinds: tuple[Kind, ...]
    """Of each column."""
    decimals: dict[int, str]
    """The decimal mark of each column of numbers."""
    units: dict[int, str | None]
    """The unit that follows the numbers in each such column."""
    preamble: int
    """Lines before the first row of data."""
    skip_blank: bool
    """A blank line is no row. In a single column it is an empty cell, unless every other line is one."""
    wrapped: bool = False
    """Each whole line is in quotes, as after a spreadsheet took it for one cell."""
    doubts: tuple[str, ...] = ()
    """What the user should know about how the table is read."""


def split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """Each line's cells, trimmed and unquoted."""
    for line in lines:
        if separator == SPACES:
            line = line.replace("\t", " ").strip(" ,;")
        if '"' in line:
            row = next(
                csv.reader([line[: csv.field_size_limit()]], delimiter=separator, skipinitialspace=True)
            )
        else:
            row = (
                [cell for cell in line.split(SPACES) if cell]
                if separator == SPACES
                else line.split(separator)
            )
        yield [cell.strip() for cell in row]


def find_dialect(name: str, lines: Sequence[str], separator: str | None = None) -> Dialect:
    """Work it out from the first lines of the file, and its separator too unless that is known."""
    filled = [line for line in lines if line.strip(" \t,;") and not COMMENT.match(line)]
    # Titles may be many; the end of what we see is nearly all data.
    body = filled[min(len(filled) // 2, _MAX_PREAMBLE) :]
    if not body:
        raise _no_numbers(name)
    count = min(max(_SAMPLE_CELLS * 8 // len(body[len(body) // 2]), 5), 200)
    sample = body[:: -(-len(body) // count)]
    if all(re.fullmatch('"[^"]+"', line) and cells.kind_of(line[1:-1]) is Kind.TEXT for line in sample):
        return replace(find_dialect(name, [line.replace('"', "") for line in lines]), wrapped=True)
    separator = separator or max(_SEPARATORS, key=lambda separator: _score(sample[::2], separator))
    if all(re.fullmatch(r"\s*[-+]?\d+(,\d+([eE][-+]?\d+)?)?\s*", line) for line in sample):
        separator = _comma_or_column(name, filled, sample) or separator

    rows = list(split(sample, separator))
    widths = Counter(map(len, rows))
    width = max((size for size, seen in widths.items() if seen >= len(rows) / 4), default=max(widths))
    if width > 2 * MAX_CHANNELS:
        raise SourceError(
            f"{name} has rows of {width:,} cells: save one sample per row, a column for each channel"
        )
    columns = [[row[k] for row in rows if k < len(row)] for k in range(width)]
    kinds = tuple(_column_kind(column, len(rows)) for column in columns)
    if all(_COMPLEX.search(line) for line in sample):
        raise SourceError(
            f"{name} has complex numbers in single cells: save their parts as columns named I and Q"
        )
    if Kind.NUMBER not in kinds:
        raise _no_numbers(name)
    preamble = _count_preamble(name, lines, separator, kinds)
    top = list(split(filter(None, lines[preamble : preamble + max(count // 4, _LEAST_SHORT)]), separator))
    kinds = tuple(_short_kind(top, k) if kind is Kind.EMPTY else kind for k, kind in enumerate(kinds))
    rows += top
    numeric = {k: [row[k] for row in rows if k < len(row)] for k in range(width) if kinds[k] is Kind.NUMBER}
    decimals, doubts = _decimal_marks(name, numeric, separator)
    doubts += [
        f"ignoring column {k + 1}, whose cells, such as {column[0][:40]!r}, are neither numbers nor dates"
        for k, column in enumerate(columns)
        if kinds[k] is Kind.TEXT
        and sum(cells.is_mangled(cell) or cell[:1].isdigit() for cell in column) > len(column) / 2
    ]
    units = {
        k: Counter(cells.unit_of(c, decimals[k]) for c in numeric[k]).most_common(1)[0][0] for k in numeric
    }
    double_spaced = not any(a.strip() and b.strip() for a, b in pairwise(lines[preamble : preamble + 100]))
    return Dialect(
        separator, kinds, decimals, units, preamble, width > 1 or double_spaced, doubts=tuple(doubts)
    )


def _score(lines: list[str], separator: str) -> tuple[float, bool]:
    """The share of the text that a separator leaves in whole values, and whether it occurs at all."""
    rows = list(split(lines, separator))
    usual = Counter(map(len, rows)).most_common(1)[0][0]
    clean = 0.0
    for row in rows:
        kinds = list(map(cells.kind_of, row))
        sizes = [sum(map(str.isalnum, cell)) for cell in row]
        in_values = sum(count for count, kind in zip(sizes, kinds, strict=True) if kind is not Kind.TEXT)
        clean += (Kind.NUMBER in kinds) * in_values / max(sum(sizes), 1) * (1 if len(row) == usual else 0.9)
    return round(clean / len(rows), 2), usual > 1


def _comma_or_column(name: str, lines: list[str], sample: list[str]) -> str | None:
    """Rows like `12,5` are two columns of integers, or one column with decimal commas."""
    pairs = [line.strip().split(",") for line in sample if "," in line]
    if not pairs:
        return None
    titles = [line for line in lines[:100] if line not in sample and not re.match(r"\s*[-+]?\d", line)]
    if titles:
        return "," if len(next(split(titles[-1:], ","))) == 2 else ";"
    if len(pairs) < 0.9 * len(sample) or any(re.match(r"0\d|.*[eE]", b) or a == "-0" for a, b in pairs):
        return ";"
    # Of so many fractions, one would have begun with a zero.
    if sum(len(b) > 1 for _, b in pairs) >= 50 or all(int(a[0]) < int(b[0]) for a, b in pairwise(pairs)):
        return ","
    raise SourceError(
        f"{name}: {sample[0].strip()!r} may be two columns or one number with a decimal comma: "
        "add a first row that names the columns"
    )


def _column_kind(column: list[str], rows: int) -> Kind:
    seen = Counter(map(cells.kind_of, column))
    kind = max((Kind.NUMBER, Kind.DATE, Kind.TEXT), key=lambda kind: seen[kind])
    return kind if seen[kind] >= _MIN_FILLED * rows else Kind.EMPTY


def _short_kind(top: list[list[str]], k: int) -> Kind:
    """Of a column that ends early, as a slower channel's does. It must fill the `top` rows."""
    seen = {cells.kind_of(row[k]) if k < len(row) else Kind.EMPTY for row in top[:_LEAST_SHORT]}
    return seen.pop() if len(seen) == 1 and Kind.TEXT not in seen else Kind.EMPTY


def _decimal_marks(
    name: str, columns: dict[int, list[str]], separator: str
) -> tuple[dict[int, str], list[str]]:
    """A column's own cells decide; where `1,237` or `1.237` fits both marks, the other columns do."""
    own = {k: mark for k, column in columns.items() if (mark := _own_mark(column))}
    shared = set(own.values())
    if len(shared) == 1:
        return {k: own.get(k, next(iter(shared))) for k in columns}, []
    doubts = []
    for k, column in columns.items():
        doubtful = next((cell for cell in column if "," in cell or "." in cell), None)
        if k in own or doubtful is None:
            continue
        # Semicolons are used where the comma is the decimal mark.
        if "," in doubtful and separator != ";":
            raise SourceError(
                f"{name}: the comma of {doubtful!r} in column {k + 1} may mark decimals or thousands: "
                "save the table with decimal points and no thousands separators"
            )
        if "," in doubtful:
            own[k] = ","
        elif separator == ";":
            doubts.append(f"the point of {doubtful!r} in column {k + 1} is read as decimal, not as thousands")
    return {k: own.get(k, ".") for k in columns}, doubts


def _own_mark(column: list[str]) -> str | None:
    point, comma = (sum(bool(cells.NUMBER[mark].fullmatch(cell)) for cell in column) for mark in ".,")
    if point != comma:
        return "." if point > comma else ","
    # A writer of decimals that drops the zeros of 742.000 would also have dropped that of 3.220.
    if any(re.fullmatch(r"-?\d{1,3}", cell) for cell in column):
        for thousands, mark in (".,", ",."):
            if any(thousands in cell and cell.endswith("0") for cell in column):
                return mark
    return None


def _count_preamble(name: str, lines: Sequence[str], separator: str, kinds: tuple[Kind, ...]) -> int:
    """The data begin at the first row of values that no header follows closely."""
    used = [k for k, kind in enumerate(kinds) if kind in (Kind.NUMBER, Kind.DATE)]
    first, streak = None, 0
    for number, row in enumerate(split(lines[: 2 * _MAX_PREAMBLE], separator)):
        empty_cell = len(kinds) == 1 and lines[number] == '""'
        if not empty_cell and (not "".join(row).strip("-=_ ") or COMMENT.match(lines[number])):
            continue
        if len(row) <= used[-1]:
            continue
        found = [kinds[k] if cells.is_mangled(row[k]) else cells.kind_of(row[k]) for k in used]
        right = sum(kind is kinds[k] for kind, k in zip(found, used, strict=True))
        wrong = len(used) - right - found.count(Kind.EMPTY)
        if found[0] not in (kinds[used[0]], Kind.EMPTY) or wrong > right or _numbers_columns(row):
            if len(used) > 1 or streak < 2:
                first, streak = None, 0
            continue
        first, streak = number if first is None else first, streak + 1
        if streak == 3:
            break
    if first is None:
        raise _no_numbers(name)
    return first


def _numbers_columns(row: list[str]) -> bool:
    """pandas heads a table that has no names with `,0,1`."""
    return len(row) > 1 and row == ["", *map(str, range(len(row) - 1))]


def _no_numbers(name: str) -> SourceError:
    return SourceError(f"{name} holds no rows of numbers: check the export or, if it is binary, add --format")
