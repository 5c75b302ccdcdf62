"""Rows as a microcontroller prints them and a serial monitor stamps them: `10:20:15.000 -> X:1, Y:2`."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sources.block import SourceError

_STAMP = re.compile(r"^\s*\[?((?:\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d:\d\d)(?:[.:](\d+))?(?:\](?=\s)| -?>)")
_VALUE = re.compile(r"(?<![\w.^/])[-+]?(?:\.?\d(?:[\w.]|(?<=\de)[-+])*|(?:nan|inf|ovf)\b)", re.IGNORECASE)
_NAME = r"(?!(?:nan|inf|ovf)\b)[^\W\d](?:(?!\b\d\d?:\d\d)[^,;|\t]){0,60}?"
"""Any words that hold no time of day."""
_LABEL = re.compile(
    rf"((?:^(?:[^\W\d]\w*, ?)+|(?<![\w.])){_NAME})\s*[:=]\s*(?={_VALUE.pattern})", re.IGNORECASE
)
"""The first may name several values, as `X,Y,Z=` does."""


class Shape(NamedTuple):
    stamped: bool = False
    labels: tuple[str, ...] = ()
    values: int = 0

    def fits(self, other: "Shape") -> bool:
        """In any letter case."""
        return str(self).casefold() == str(other).casefold()


class Printout:
    """Rewrites such text as a table with tabs, line for line. Its rows are the lines of the usual shape."""

    def __init__(self, name: str, lines: Sequence[str]) -> None:
        shapes = Counter(shape for shape, _ in map(_split, lines[-200:]) if shape.values)
        (shape, seen), (second, also_seen), *_ = [*shapes.most_common(2), (Shape(), 0), (Shape(), 0)]
        self._shape, self.found = shape, shape.stamped or bool(shape.labels)
        if shape.labels and second.labels and also_seen > max(0.9 * seen, 8):
            raise SourceError(
                f"{name} has {shape.labels[0]} and {second.labels[0]} on lines of their own: "
                "print each sample on one line"
            )
        self.preamble = next((k for k, line in enumerate(lines) if _split(line)[0].fits(shape)), 0)
        # With no labels, a row of several names may stand above the first row.
        above = _STAMP.sub("", lines[self.preamble - 1]) if self.preamble and shape.values > 1 else ""
        names = re.split(r"\s*[,;\t]\s*", ",".join(shape.labels) or above.strip())
        self.names = ["time"] * shape.stamped + names if len(names) == shape.values else None

    def as_table(self, text: str) -> str:
        return "\n".join(map(self._row, text.split("\n")))

    def _row(self, line: str) -> str:
        """A garbled row is a missing sample, and a message is a comment."""
        (shape, cells), usual = _split(line), self._shape
        if shape == usual or shape.fits(usual):
            return "\t".join(cells)
        if {*shape.labels} & {*usual.labels} or _VALUE.match(_STAMP.sub("", line).lstrip()):
            return "\t".join([cells[0] if shape.stamped else ""] * usual.stamped + ["nan"] * usual.values)
        return line and f"# {line}"


def _split(line: str) -> tuple[Shape, list[str]]:
    """Its shape, and its stamp and values."""
    line = unicodedata.normalize("NFKC", line.replace('"', ""))
    stamp = _STAMP.match(line)
    rest = line[stamp.end() if stamp else 0 :].lstrip(" \t>")
    labels = tuple(_LABEL.findall(rest)) if stamp or _LABEL.match(rest) else ()
    rest = _LABEL.sub(" ", rest) if labels else rest
    decimal_commas = re.search(r"[;\t]\s*\S", rest)  # as the comma does not part the values
    values = _VALUE.findall(re.sub(r",(?<=\d,)(?=\d)", ".", rest) if decimal_commas else rest)
    cells = [f"{stamp[1]}.{stamp[2] or 0}", *values] if stamp else values
    return Shape(bool(stamp), labels, len(values)), cells
